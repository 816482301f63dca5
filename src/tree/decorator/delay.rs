//! Delay.

use std::time::Duration;

use crate::blackboard::Milliseconds;
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// RUNNING for `delay_msec` without ticking its child, then passes the child's status through.
pub(crate) struct Delay {
    delay_msec: Input<Milliseconds>,
    end: Duration,
}

impl Delay {
    pub fn new(delay_msec: Input<Milliseconds>) -> Self {
        Self { delay_msec, end: Duration::ZERO }
    }
}

impl Behavior for Delay {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if !this.was_running() {
            self.end = cx.read(this, &self.delay_msec)?.0 + cx.now;
        }
        if cx.now < self.end {
            cx.wake_at(self.end);
            return Ok(Status::Running);
        }
        children.tick_and_reset(0, cx)
    }

    fn state(&mut self, state: &mut State) {
        if state.is_running() {
            state.timer(&mut self.end);
        }
    }
}
