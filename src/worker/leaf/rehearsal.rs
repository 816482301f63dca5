//! Saving and restoring a leaf whose workers are rehearsed.

use super::{HaltOnDrop, Host, WorkerLeaf};
use crate::blackboard::Text;
use crate::tree::{NodeId, State, Status};
use crate::worker::{Job, Owner};

impl<A> WorkerLeaf<A> {
    /// The action, with the worker whose result counts.
    pub fn parts(&mut self) -> (&mut A, Option<Job>) {
        (&mut self.action, self.worker.as_ref().map(|held| held.tracker.job(&held.worker)))
    }

    /// Passes `state` the workers of the leaf at `node`.
    pub fn pass_workers(&mut self, node: NodeId, state: &mut State) {
        let mut count = self.replaced.len() + usize::from(self.worker.is_some());
        state.field(&mut count);
        if state.is_restoring() {
            (self.worker, self.replaced, self.note) = (None, Vec::new(), None);
        }
        if state.status() == Some(Status::Failure) {
            state.option(&mut self.note, Text::new(), State::field);
        }
        let Some(Host { tracker, outline, .. }) = state.host().filter(|_| count > 0) else { return };
        for index in 0..count {
            let held = self.replaced.get(index).or(self.worker.as_ref()).map(|held| held.worker.clone());
            let worker = tracker.pass_held(held, Owner::Leaf(outline.clone(), node), state);
            if state.is_restoring() {
                self.replaced.push(HaltOnDrop { worker, tracker: tracker.clone() });
            }
        }
        if state.is_restoring() {
            self.worker = self.replaced.pop();
        }
    }
}
