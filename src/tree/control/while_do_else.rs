//! WhileDoElse.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Ticks its first child on every tick, then the second if that succeeded and the third if it failed, after halting
/// the other. While the condition is RUNNING, the branch is neither ticked nor halted.
pub(crate) struct WhileDoElse;

impl Behavior for WhileDoElse {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        let status = match children.tick_and_reset(0, cx)? {
            Status::Success => {
                children.reset_range(2..count, cx);
                children.tick(1, cx)?
            }
            Status::Failure if count == 3 => {
                children.reset(1, cx);
                children.tick(2, cx)?
            }
            other => other,
        };
        if status != Status::Running {
            children.reset_all(cx);
        }
        Ok(status)
    }

    fn state(&mut self, _: &mut State) {}
}
