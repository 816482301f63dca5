//! Delay.

use std::time::Duration;

use crate::tree::{Behavior, Children, Context, Input, Me, Status, Tick};

/// RUNNING for `delay_msec` without ticking its child, then passes the child's status through.
pub(crate) struct Delay {
    delay_msec: Input<u32>,
    end: Duration,
}

impl Delay {
    pub fn new(delay_msec: Input<u32>) -> Self {
        Self { delay_msec, end: Duration::ZERO }
    }
}

impl Behavior for Delay {
    fn tick(&mut self, me: Me, mut children: Children, cx: &mut Context) -> Tick {
        if !me.was_running() {
            self.end = Duration::from_millis(cx.read(me, &self.delay_msec)?.into()) + cx.now;
        }
        if cx.now < self.end {
            cx.wake_at(self.end);
            return Ok(Status::Running);
        }
        children.tick_and_reset(0, cx)
    }
}
