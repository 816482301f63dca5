//! SkipUnlessUpdated and WaitValueUpdate.

use crate::blackboard::{Blackboard, Slot};
use crate::tree::{Behavior, Children, Context, Me, Status, Tick};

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
}

/// Starts its child only after the entry has been written, and returns `otherwise` until then.
pub(crate) struct UnlessUpdated {
    pub watch: EntryWatch,
    pub otherwise: Status,
}

impl Behavior for UnlessUpdated {
    fn tick(&mut self, _: Me, mut children: Children, cx: &mut Context) -> Tick {
        if children.is_running(0) || self.watch.take_update(&cx.blackboard) {
            children.tick_and_reset(0, cx)
        } else {
            Ok(self.otherwise)
        }
    }
}
