//! Turns a run's states into messages.

use super::format::{Details, Frame, RunOutline, VERSION, ViewMessage};
use super::state::TickState;

/// An encoded batch of frames.
pub struct Batch {
    pub json: String,
    /// A reader can start here.
    pub key: bool,
}

/// Encodes one run.
pub struct RunEncoder {
    run: String,
    state: TickState,
    frames: Vec<Frame>,
    batches: u64,
    key_due: bool,
}

impl RunEncoder {
    /// An encoder, and the message that readers need before any of its batches.
    pub fn new(outline: RunOutline) -> (Self, String) {
        let run = format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1);
        let state = TickState::blank(outline.nodes.len());
        let encoder = Self { run, state, frames: Vec::new(), batches: 0, key_due: true };
        let json = encoder.json(ViewMessage { outline: Some(outline), ..ViewMessage::default() });
        (encoder, json)
    }

    pub fn run(&self) -> &str {
        &self.run
    }

    /// The latest state pushed.
    pub fn state(&self) -> &TickState {
        &self.state
    }

    /// Adds a frame, unless only time has passed.
    pub fn push(&mut self, state: TickState, details: Details) {
        self.push_always(state, details);
        self.frames.pop_if(|frame| frame.is_quiet());
    }

    /// For a state that another of the same tick will follow. Readers could not tell that it had been there.
    pub fn push_always(&mut self, state: TickState, details: Details) {
        let lost = state.tick.saturating_sub(self.state.tick + 1);
        let frame = Frame { lost, details, ..self.frame_to(&state) };
        self.frames.push(frame);
        self.state = state;
    }

    /// Whether more than time has passed since the last batch.
    pub fn has_news(&self) -> bool {
        !self.frames.is_empty()
    }

    /// Makes the next batch that has not been begun start with a key frame.
    pub fn request_key(&mut self) {
        self.key_due = true;
    }

    /// The frames since the last batch. It always reaches up to the latest tick.
    pub fn batch(&mut self) -> Batch {
        if self.frames.last().is_none_or(|frame| frame.tick != self.state.tick) {
            let frame = self.frame_to(&self.state.clone());
            self.frames.push(frame);
        }
        let (key, frames) = (self.frames[0].key, std::mem::take(&mut self.frames));
        self.batches += 1;
        Batch {
            key,
            json: self.json(ViewMessage { batch: Some(self.batches), frames, ..ViewMessage::default() }),
        }
    }

    fn frame_to(&mut self, state: &TickState) -> Frame {
        if self.frames.is_empty() && std::mem::take(&mut self.key_due) {
            Frame { key: true, ..state.since(&TickState::blank(state.nodes.len())) }
        } else {
            state.since(&self.state)
        }
    }

    fn json(&self, message: ViewMessage) -> String {
        let message = ViewMessage { version: VERSION, run: self.run.clone(), ..message };
        serde_json::to_string(&message).expect("a message has only string and integer keys")
    }
}
