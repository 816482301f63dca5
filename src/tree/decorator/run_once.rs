//! RunOnce.

use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Runs its child to its end once. After that it is SKIPPED, or without `then_skip` repeats the result.
pub(crate) struct RunOnce {
    then_skip: Input<bool>,
    result: Option<Status>,
}

impl RunOnce {
    pub fn new(then_skip: Input<bool>) -> Self {
        Self { then_skip, result: None }
    }
}

impl Behavior for RunOnce {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if let Some(result) = self.result {
            return Ok(if self.then_skip.get(&cx.blackboard).unwrap_or(true) {
                Status::Skipped
            } else {
                result
            });
        }
        let status = children.tick_and_reset(0, cx)?;
        self.result = status.is_finished().then_some(status);
        Ok(status)
    }

    fn state(&mut self, state: &mut State) {
        if self.then_skip.literal() == Some(&true) {
            // The result is never repeated.
            self.result = self.result.and(Some(Status::Skipped));
        }
        state.field(&mut self.result);
    }
}
