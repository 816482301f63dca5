//! Nav2's RoundRobin.

use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Tries its children in turn until one succeeds, and starts after that one the next time.
/// It fails once all have failed or been skipped.
/// Without `wrap_around` it also fails once the last child has finished, whatever that child's result.
pub(crate) struct RoundRobin {
    wrap_around: Input<bool>,
    position: usize,
    failures: usize,
}

impl RoundRobin {
    pub fn new(wrap_around: Input<bool>) -> Self {
        Self { wrap_around, position: 0, failures: 0 }
    }
}

impl Behavior for RoundRobin {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let (count, mut skips) = (children.len(), 0);
        while self.failures + skips < count {
            let status = children.tick(self.position, cx)?;
            if status == Status::Running {
                return Ok(status);
            }
            children.reset(self.position, cx);
            self.position = (self.position + 1) % count;
            if self.position == 0 && !cx.read(this, &self.wrap_around)? {
                skips += usize::from(status == Status::Skipped);
                if status == Status::Success {
                    let reason =
                        arcstr::literal!("its last child has had its turn, and `wrap_around` is false");
                    cx.explain(this, Status::Failure, &reason);
                }
                break;
            }
            match status {
                Status::Failure => self.failures += 1,
                Status::Skipped => skips += 1,
                _ => {
                    self.failures = 0;
                    return Ok(status);
                }
            }
        }
        self.halt(this, children, cx);
        Ok(if skips == count { Status::Skipped } else { Status::Failure })
    }

    fn halt(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) {
        children.reset_all(cx);
        (self.position, self.failures) = (0, 0);
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.position);
        state.field(&mut self.failures);
    }
}
