//! Timeout.

use std::time::Duration;

use crate::tree::{Behavior, Children, Context, Input, Me, Status, Tick};

/// Halts its child and fails once `msec` have passed since its first tick. 0 never expires.
pub(crate) struct Timeout {
    msec: Input<u32>,
    limit: Duration,
    deadline: Option<Duration>,
}

impl Timeout {
    pub fn new(msec: Input<u32>) -> Self {
        Self { msec, limit: Duration::ZERO, deadline: None }
    }

    fn has_expired(&self, cx: &Context) -> bool {
        self.deadline.is_some_and(|deadline| cx.now >= deadline)
    }
}

impl Behavior for Timeout {
    fn tick(&mut self, me: Me, mut children: Children, cx: &mut Context) -> Tick {
        if !me.was_running() {
            self.limit = Duration::from_millis(cx.read(me, &self.msec)?.into());
            self.deadline = (!self.limit.is_zero()).then(|| cx.now + self.limit);
        } else if self.has_expired(cx) {
            children.reset(0, cx);
            let reason = arcstr::format!("timed out after {} ms", self.limit.as_millis());
            return Ok(cx.explain(me, Status::Failure, &reason));
        }
        let status = children.tick_and_reset(0, cx)?;
        if let (Status::Running, Some(deadline)) = (status, self.deadline) {
            cx.expire_at(deadline);
        }
        Ok(status)
    }

    fn expire(&mut self, mut children: Children, cx: &mut Context) {
        if self.has_expired(cx) {
            return children.reset(0, cx);
        }
        if let Some(deadline) = self.deadline {
            cx.expire_at(deadline);
        }
        children.expire(cx);
    }
}
