//! SkipUnlessUpdated and WaitValueUpdate.

use crate::blackboard::{Blackboard, Slot};
use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Notices writes to an entry, whether or not they change it. A halt does not make it forget.
pub(crate) struct EntryWatch {
    slot: Slot,
    seen: u64,
}

impl EntryWatch {
    pub fn new(slot: Slot) -> Self {
        Self { slot, seen: 0 }
    }

    /// Whether the entry holds a value that was written since the previous call.
    pub fn take_update(&mut self, blackboard: &Blackboard) -> bool {
        let writes = blackboard.writes(self.slot);
        blackboard.get(self.slot).is_some() && std::mem::replace(&mut self.seen, writes) != writes
    }

    pub fn state(&mut self, state: &mut State) {
        state.writes_seen(self.slot, &mut self.seen);
    }
}

/// Starts its child only after the entry has been written, and returns `otherwise` until then.
pub(crate) struct UnlessUpdated {
    pub watch: EntryWatch,
    pub otherwise: Status,
}

impl Behavior for UnlessUpdated {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if children.is_running(0) || self.watch.take_update(&cx.blackboard) {
            children.tick_and_reset(0, cx)
        } else {
            Ok(self.otherwise)
        }
    }

    fn state(&mut self, state: &mut State) {
        self.watch.state(state);
    }
}
