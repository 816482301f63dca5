//! IfThenElse.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Runs its first child to its end, then the second if that succeeded and the third if it failed.
/// Without a third, it then fails. A skipped condition skips the whole node.
pub(crate) struct IfThenElse;

impl Behavior for IfThenElse {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        // The condition keeps its result while the branch runs.
        let condition = match children.status(0) {
            Some(status) if status.is_finished() => status,
            _ => children.tick(0, cx)?,
        };
        let status = match condition {
            Status::Success => children.tick(1, cx)?,
            Status::Failure if count == 3 => children.tick(2, cx)?,
            other => other,
        };
        if status != Status::Running {
            children.clear(count);
        }
        Ok(status)
    }

    fn state(&mut self, _: &mut State) {}
}
