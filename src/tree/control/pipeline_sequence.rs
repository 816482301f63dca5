//! Nav2's PipelineSequence.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// A sequence that starts at its first child on every tick and does not reset those that have finished.
/// A child that runs again does not hold up the later one that has been reached.
#[derive(Default)]
pub(crate) struct PipelineSequence {
    /// The furthest child that has returned RUNNING.
    furthest: usize,
}

impl Behavior for PipelineSequence {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if !this.was_running() {
            self.furthest = 0;
        }
        let mut result = Status::Skipped;
        for index in 0..children.len() {
            match children.tick(index, cx)? {
                Status::Running if index >= self.furthest => {
                    self.furthest = index;
                    return Ok(Status::Running);
                }
                Status::Running | Status::Success => result = Status::Success,
                Status::Skipped => {}
                Status::Failure => {
                    result = Status::Failure;
                    break;
                }
            }
        }
        children.reset_all(cx);
        Ok(result)
    }

    fn state(&mut self, state: &mut State) {
        if state.is_running() {
            state.field(&mut self.furthest);
        }
    }
}
