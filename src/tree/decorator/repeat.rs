//! Repeat and RetryUntilSuccessful.

use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Runs its child again while it returns `again_on`, `limit` times in all, or for ever if that is -1.
/// It yields after an instant child, and restarts one that had been running within the same tick.
pub(crate) struct Repeat {
    /// SUCCESS for Repeat, FAILURE for a retry.
    again_on: Status,
    limit: Input<i64>,
    count: i64,
}

impl Repeat {
    pub fn new(again_on: Status, limit: Input<i64>) -> Self {
        Self { again_on, limit, count: 0 }
    }
}

impl Behavior for Repeat {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if this.previous.is_none_or(Status::is_finished) {
            self.count = 0;
        }
        let mut limit = cx.read(this, &self.limit)?;
        let (mut instant, mut restarting) = (false, false);
        while limit == -1 || self.count < limit {
            if instant {
                return Ok(cx.yield_now());
            }
            if std::mem::replace(&mut restarting, true) {
                children.remember_results(cx);
            }
            instant = !children.is_running(0);
            let status = children.tick(0, cx)?;
            if status != Status::Running {
                children.clear(1);
            }
            if status != self.again_on {
                return Ok(status);
            }
            self.count += 1;
            if status == Status::Failure {
                limit = self.limit.get(&cx.blackboard).unwrap_or(limit);
            }
        }
        // The limit may have been lowered while the child was running.
        children.reset(0, cx);
        Ok(self.again_on)
    }

    fn state(&mut self, state: &mut State) {
        let is_endless = self.limit.literal() == Some(&-1);
        if !is_endless && state.status().is_some_and(|status| !status.is_finished()) {
            state.field(&mut self.count);
        }
    }
}
