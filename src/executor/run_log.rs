//! Lets whoever asked for a run add events to it.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::tree::Outline;
use crate::worker::{RunEvent, Tracker};

/// Takes events for one run from any thread: before its start, while it is on, and after its end. Clones share it.
#[derive(Clone, Default)]
pub struct RunLog(Arc<Mutex<LogState>>);

#[derive(Default)]
struct LogState {
    early: Vec<RunEvent>,
    run: Option<(Tracker, Arc<Outline>)>,
}

impl RunLog {
    /// The event is dropped if the run never starts.
    pub fn add(&self, event: RunEvent) {
        let mut state = self.0.lock();
        let Some((tracker, outline)) = &state.run else { return state.early.push(event) };
        tracker.events().add(outline, event);
        tracker.wakeup().wake();
    }

    pub(super) fn begin(&self, tracker: &Tracker, outline: &Arc<Outline>) {
        let mut state = self.0.lock();
        tracker.events().begin(outline);
        state.early.drain(..).for_each(|event| tracker.events().add(outline, event));
        state.run = Some((tracker.clone(), outline.clone()));
    }
}
