//! ReactiveSequence and ReactiveFallback.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Starts at its first child on every tick, and goes on for as long as they return `proceed_on` or are skipped.
/// The first other result is its own, and a later child that was running is then halted.
pub(crate) struct Reactive {
    /// SUCCESS for a sequence, FAILURE for a fallback.
    proceed_on: Status,
    /// The child that the previous tick ended at. No later one can be running.
    reached: usize,
}

impl Reactive {
    pub fn new(proceed_on: Status) -> Self {
        Self { proceed_on, reached: 0 }
    }

    /// Halts what runs after the child at `index`, unless a breakpoint has only kept that child from finishing.
    #[inline]
    fn leave_for(&mut self, index: usize, mut children: Children, cx: &mut TickContext) {
        if index > self.reached || !cx.is_suspended() {
            children.reset_range(index + 1..self.reached + 1, cx);
            self.reached = index;
        }
    }
}

impl Behavior for Reactive {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        let mut result = Status::Skipped;
        for index in 0..count {
            let status = children.tick(index, cx)?;
            if status != Status::Running {
                children.reset(index, cx);
            }
            if status == self.proceed_on {
                result = status;
            } else if status != Status::Skipped {
                if self.reached != index {
                    self.leave_for(index, children, cx);
                }
                return Ok(status);
            }
        }
        Ok(result)
    }

    fn state(&mut self, state: &mut State) {
        if state.is_running() {
            state.field(&mut self.reached);
        }
    }

    fn forgets(&self) -> bool {
        true
    }
}
