//! ReactiveSequence and ReactiveFallback.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Starts at its first child on every tick, and goes on for as long as they succeed, or without `ON_SUCCESS` fail, or
/// are skipped. The first other result is its own, and a later child that was running is then halted.
#[derive(Default)]
pub(crate) struct Reactive<const ON_SUCCESS: bool> {
    /// The child that the previous tick ended at. No later one can be running.
    reached: usize,
}

impl<const ON_SUCCESS: bool> Reactive<ON_SUCCESS> {
    /// Halts what runs after the child at `index`, unless a breakpoint has only kept that child from finishing.
    #[inline]
    fn leave_for(&mut self, index: usize, mut children: Children, cx: &mut TickContext) {
        if index > self.reached || !cx.is_suspended() {
            children.reset_range(index + 1..self.reached + 1, cx);
            self.reached = index;
        }
    }
}

impl<const ON_SUCCESS: bool> Behavior for Reactive<ON_SUCCESS> {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        let mut result = Status::Skipped;
        for index in 0..count {
            let status = children.tick_and_clear(index, cx)?;
            if status == ON_SUCCESS.into() {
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
