//! While.

use crate::tree::{Behavior, Children, Code, State, Status, ThisNode, TickContext, TickResult};

/// Runs its child again and again, and tests `condition` before each start. It succeeds once that is false, and fails
/// when the child does.
pub(crate) struct While(pub Code);

impl Behavior for While {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if !children.is_running(0) && !self.0.test(this, cx)? {
            return Ok(Status::Success);
        }
        Ok(match children.tick_and_reset(0, cx)? {
            Status::Success => cx.yield_now(),
            Status::Failure => Status::Failure,
            Status::Running | Status::Skipped => Status::Running,
        })
    }

    fn state(&mut self, _: &mut State) {}
}
