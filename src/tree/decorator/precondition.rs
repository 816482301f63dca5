//! Precondition.

use crate::blackboard::Text;
use crate::tree::{Behavior, Children, Code, Input, State, Status, ThisNode, TickContext, TickResult};

/// Starts its child only if the script `if` is true, and otherwise returns `else`. A running child is not rechecked.
pub(crate) struct Precondition {
    condition: Code,
    otherwise: Input<Status>,
    reason: Text,
}

impl Precondition {
    pub fn new(condition: Code, otherwise: Input<Status>) -> Self {
        Self { reason: condition.when_false(), condition, otherwise }
    }
}

impl Behavior for Precondition {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let otherwise = cx.read(this, &self.otherwise)?;
        if !children.is_running(0) && !self.condition.test(this, cx)? {
            return Ok(cx.explain(this, otherwise, &self.reason));
        }
        children.tick_and_reset(0, cx)
    }

    fn state(&mut self, _: &mut State) {}
}
