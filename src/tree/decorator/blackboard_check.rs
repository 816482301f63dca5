//! BlackboardCheckInt, -Double, -String and -Bool, of format 3.

use crate::blackboard::{FromValue, Text};
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Ticks its child while two values are equal. Otherwise it halts the child and returns `on_mismatch`.
pub(crate) struct BlackboardCheck<T> {
    pub values: [Input<T>; 2],
    pub on_mismatch: Input<Status>,
}

impl<T: FromValue + PartialEq> Behavior for BlackboardCheck<T> {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        const REASON: Text = arcstr::literal!("value_A and value_B differ");
        if matches!(self.values.each_ref().map(|value| value.get(&cx.blackboard)), [Ok(a), Ok(b)] if a == b) {
            return children.tick_and_reset(0, cx);
        }
        children.reset(0, cx);
        let status = cx.read(this, &self.on_mismatch)?;
        Ok(cx.explain(this, status, &REASON))
    }

    fn state(&mut self, _: &mut State) {}
}
