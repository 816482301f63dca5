//! Timeout.

use std::time::Duration;

use crate::blackboard::Milliseconds;
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Halts its child and fails once `msec` have passed since its first tick. 0 never expires.
pub(crate) struct Timeout {
    msec: Input<Milliseconds>,
    limit: Duration,
    deadline: Option<Duration>,
}

impl Timeout {
    pub fn new(msec: Input<Milliseconds>) -> Self {
        Self { msec, limit: Duration::ZERO, deadline: None }
    }
}

impl Behavior for Timeout {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if !this.was_running() {
            self.limit = cx.read(this, &self.msec)?.0;
            self.deadline = (!self.limit.is_zero()).then(|| cx.now + self.limit);
        } else if self.deadline.is_some_and(|deadline| cx.now >= deadline) {
            children.reset(0, cx);
            let reason = arcstr::format!("timed out after {} ms", self.limit.as_millis());
            return Ok(cx.explain(this, Status::Failure, &reason));
        }
        let status = children.tick_and_reset(0, cx)?;
        if let (Status::Running, Some(deadline)) = (status, self.deadline) {
            cx.expire_at(deadline);
        }
        Ok(status)
    }

    fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    fn state(&mut self, state: &mut State) {
        if state.is_running() {
            state.field(&mut self.limit);
            state.optional_timer(&mut self.deadline);
        }
    }
}
