//! BlackboardCheckInt, -Double, -String and -Bool, of format 3.

use crate::blackboard::{Blackboard, FromValue, Text, Value, guess_equal};
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Ticks its child while two values are equal. Otherwise it halts the child and returns `on_mismatch`.
pub(crate) struct BlackboardCheck<T> {
    pub values: [Input<T>; 2],
    pub on_mismatch: Input<Status>,
}

impl<T: Clone + Into<Value>> BlackboardCheck<T> {
    /// Goes both ways if either value is unknown.
    fn guess(&self, blackboard: &Blackboard) -> Option<bool> {
        let value = |input: &Input<T>| match input {
            Input::Literal(value) => Some(value.clone().into()),
            Input::Key(slot) => blackboard.get(*slot).cloned(),
        };
        blackboard
            .surroundings
            .is_explored
            .then(|| guess_equal(&value(&self.values[0])?, &value(&self.values[1])?))?
    }
}

impl<T: FromValue + PartialEq + Into<Value>> Behavior for BlackboardCheck<T> {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        const REASON: Text = arcstr::literal!("value_A and value_B differ");
        let is_equal = || matches!(self.values.each_ref().map(|value| value.get(&cx.blackboard)), [Ok(a), Ok(b)] if a == b);
        if self.guess(&cx.blackboard).unwrap_or_else(is_equal) {
            return children.tick_and_reset(0, cx);
        }
        children.reset(0, cx);
        let status = cx.read(this, &self.on_mismatch)?;
        Ok(cx.explain(this, status, &REASON))
    }

    fn state(&mut self, _: &mut State) {}
}
