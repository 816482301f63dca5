//! One run that is being recorded, and the answers that it is still owed when the next one starts.

use std::collections::HashSet;
use std::sync::Arc;

use super::folder::Folder;
use super::writer::RunWriter;
use crate::executor::{EventKind, RunEvent};
use crate::tree::Outline;
use crate::view::capture::frame_event;
use crate::view::format::{Details, FrameEvent, Payload};

pub struct RecordedRun {
    pub outline: Arc<Outline>,
    pub writer: RunWriter,
    unanswered: HashSet<u64>,
}

impl RecordedRun {
    pub fn new(outline: Arc<Outline>, writer: RunWriter) -> Self {
        Self { outline, writer, unanswered: HashSet::new() }
    }

    pub fn awaits_answer(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub fn note(&mut self, event: &RunEvent) {
        match event.kind {
            EventKind::Goal | EventKind::Request => self.unanswered.insert(event.call),
            _ => self.unanswered.remove(&event.call),
        };
    }

    /// Adds an event to a run whose file has been closed, unless that has been deleted or changed since.
    pub fn add_late(&mut self, event: &RunEvent, folder: &mut Folder) {
        self.note(event);
        if self.writer.reopen().is_ok() {
            let payload = event.value.as_ref().map(|value| Payload::of(value).0).unwrap_or_default();
            let state = self.writer.encoder().state().clone();
            let events = vec![FrameEvent { tick: state.tick, ..frame_event(event, payload) }];
            self.writer.encoder().push(state, Details { events, ..Details::default() });
            self.writer.flush(folder);
            self.writer.close();
        }
    }
}
