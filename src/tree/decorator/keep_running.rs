//! KeepRunningUntilFailure.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// RUNNING until its child fails. A child that succeeds starts again at the next tick.
pub(crate) struct KeepRunningUntilFailure;

impl Behavior for KeepRunningUntilFailure {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        Ok(match (children.is_running(0), children.tick_and_reset(0, cx)?) {
            (_, Status::Failure) => Status::Failure,
            // The next goal need not wait for the next period. An instant child does, as it may be a poll.
            (true, Status::Success) => cx.yield_now(),
            _ => Status::Running,
        })
    }

    fn state(&mut self, _: &mut State) {}
}
