//! What a rehearsal needs of a run besides its ticks.

use std::time::Duration;

use super::Run;
use crate::tree::{State, UnknownState};

impl Run {
    /// See [`Loaded::keys_read`](crate::load::Loaded::keys_read).
    pub(crate) fn keys_read(&self) -> Vec<crate::Text> {
        self.keys.root_reads(self.tree().blackboard())
    }

    /// Saves the tree, with `is_tracked` its workers and its cleanups, and whatever `more` passes.
    pub(crate) fn save(
        &mut self,
        is_tracked: bool,
        more: impl FnOnce(&mut State),
    ) -> Result<&[u64], UnknownState> {
        self.tree.save_with(|state| {
            if is_tracked {
                self.cleanups.state(state);
            }
            more(state);
        })
    }

    pub(crate) fn restore(
        &mut self,
        saved: &[u64],
        now: Duration,
        is_tracked: bool,
        more: impl FnOnce(&mut State),
    ) -> Result<(), UnknownState> {
        self.tree.restore_with(saved, now, |state| {
            if is_tracked {
                self.cleanups.state(state);
            }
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
