//! What a rehearsal needs of a run besides its ticks.

use std::time::Duration;

use super::Run;
use crate::tree::{SavedState, State, UnknownState};

impl Run {
    /// Saves the tree, its workers and its cleanups, and whatever `more` passes.
    pub(crate) fn save(&mut self, more: impl FnOnce(&mut State)) -> Result<SavedState, UnknownState> {
        self.tree.save_with(|state| {
            self.cleanups.state(state);
            more(state);
        })
    }

    pub(crate) fn restore(
        &mut self,
        saved: &SavedState,
        now: Duration,
        more: impl FnOnce(&mut State),
    ) -> Result<(), UnknownState> {
        self.tree.restore_with(saved, now, |state| {
            self.cleanups.state(state);
            more(state);
        })
    }

    /// Drops the nodes and forgets the workers, so that dropping the run waits for nothing.
    pub(crate) fn abandon(&mut self) {
        self.tree.dismantle();
        self.cleanups.abandon();
        self.tracker.forget_all();
    }
}
