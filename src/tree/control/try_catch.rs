//! TryCatch.

use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// A sequence of all children but the last. If one fails, the last runs, and the result is FAILURE.
/// With `catch_on_halt`, a halt before that ticks the last child once.
pub(crate) struct TryCatch {
    catch_on_halt: Input<bool>,
    position: usize,
    skipped: usize,
}

impl TryCatch {
    pub fn new(catch_on_halt: Input<bool>) -> Self {
        Self { catch_on_halt, position: 0, skipped: 0 }
    }

    fn finish(&mut self, mut children: Children, cx: &mut TickContext) {
        children.reset_all(cx);
        (self.position, self.skipped) = (0, 0);
    }
}

impl Behavior for TryCatch {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let catch = children.len() - 1;
        while self.position < catch {
            match children.tick(self.position, cx)? {
                Status::Running => return Ok(Status::Running),
                Status::Failure => break,
                status => self.skipped += usize::from(status == Status::Skipped),
            }
            self.position += 1;
            if self.position == catch {
                let status = if self.skipped == catch { Status::Skipped } else { Status::Success };
                self.finish(children, cx);
                return Ok(status);
            }
        }
        self.position = catch;
        if children.tick(catch, cx)? == Status::Running {
            return Ok(Status::Running);
        }
        self.finish(children, cx);
        Ok(Status::Failure)
    }

    fn halt(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) {
        let catch = children.len() - 1;
        if self.position < catch && self.catch_on_halt.get(&cx.blackboard).unwrap_or(false) {
            children.reset_range(0..catch, cx);
            // The context keeps an error, and the halt goes on.
            let _ = children.tick(catch, cx);
        }
        self.finish(children, cx);
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.position);
        state.field(&mut self.skipped);
    }
}
