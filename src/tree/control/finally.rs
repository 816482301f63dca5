//! Finally.

use crate::blackboard::Text;
use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Runs its first child, and then its second, however the first ends. It gives the first's result, or FAILURE if the
/// second fails. After a halt, the second child is a cleanup: the tree's owner ticks it to its end.
#[derive(Default)]
pub(crate) struct Finally {
    /// Whether the first child has been started, and the second has neither ended nor become a cleanup.
    owes_second: bool,
}

impl Behavior for Finally {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        const CLEANING: Text = arcstr::literal!("waiting for the cleanup after its halt");
        if cx.halts.cleanups.contains(&this.id) {
            return Ok(cx.explain(this, Status::Running, &CLEANING));
        }
        self.owes_second = true;
        // The first child keeps its result while the second runs.
        let first = match children.status(0) {
            Some(status) if status.is_finished() => status,
            _ => children.tick(0, cx)?,
        };
        let status = match first {
            Status::Running | Status::Skipped => first,
            // After an error in it, the second child is not run again.
            _ => match children.tick_cleanup(cx).inspect_err(|_| self.owes_second = false)? {
                Status::Success | Status::Skipped => first,
                other => other,
            },
        };
        if status != Status::Running {
            self.owes_second = false;
            children.clear(2);
        }
        Ok(status)
    }

    fn halt(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) {
        children.reset(0, cx);
        if std::mem::take(&mut self.owes_second) {
            cx.halts.cleanups.push(this.id);
        } else if !cx.halts.cleanups.contains(&this.id) {
            children.reset(1, cx);
        }
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.owes_second);
    }
}
