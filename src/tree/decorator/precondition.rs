//! Precondition.

use crate::blackboard::Text;
use crate::tree::{Behavior, Children, Code, Context, Input, Me, Status, Tick};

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
    fn tick(&mut self, me: Me, mut children: Children, cx: &mut Context) -> Tick {
        let otherwise = cx.read(me, &self.otherwise)?;
        if !children.is_running(0) {
            let script =
                self.condition.script(&mut cx.blackboard).map_err(|cause| cx.abort(me, cause.reason()))?;
            if !script.test(&mut cx.blackboard).map_err(|cause| cx.abort(me, script.blame(&cause)))? {
                return Ok(cx.explain(me, otherwise, &self.reason));
            }
        }
        children.tick_and_reset(0, cx)
    }
}
