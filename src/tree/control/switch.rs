//! Switch2 to Switch6.

use crate::blackboard::{Blackboard, Value, guess_equal};
use crate::script::nearly_equal;
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Ticks the child of the first case that equals `variable`, or else the last child.
/// A branch that was running is halted before another is ticked.
pub(crate) struct Switch {
    variable: Option<Input<Value>>,
    /// Each value that selects a child, with that child's index.
    cases: Vec<(usize, Input<Value>)>,
    chosen: usize,
}

impl Switch {
    pub fn new(variable: Option<Input<Value>>, cases: Vec<(usize, Input<Value>)>) -> Self {
        Self { variable, cases, chosen: 0 }
    }

    fn matching_case(&self, blackboard: &Blackboard) -> Option<usize> {
        let variable = self.variable.as_ref()?.peek(blackboard)?;
        let matches = |case: &Input<Value>| case.peek(blackboard).is_some_and(|case| same(variable, case));
        self.cases.iter().find(|(_, case)| matches(case)).map(|(child, _)| *child)
    }
}

/// Equal as text, or as numbers.
fn same(left: &Value, right: &Value) -> bool {
    let number = |value: &Value| match value {
        Value::Text(text) => text.parse().ok(),
        other => other.as_number(),
    };
    if let Some(is_same) = guess_equal(left, right) {
        return is_same;
    }
    match (left, right) {
        (Value::Text(left), Value::Text(right)) if left == right => true,
        (Value::Bool(bit), Value::Text(text)) if text == if *bit { "true" } else { "false" } => true,
        _ => number(left).is_some_and(|left| number(right).is_some_and(|right| nearly_equal(left, right))),
    }
}

impl Behavior for Switch {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let chosen = self.matching_case(&cx.blackboard).unwrap_or(children.len() - 1);
        let earlier = std::mem::replace(&mut self.chosen, chosen);
        if earlier != chosen && children.is_running(earlier) {
            children.reset(earlier, cx);
        }
        let status: Status = children.tick(chosen, cx)?;
        if status.is_finished() {
            children.clear(children.len());
        }
        Ok(status)
    }

    fn state(&mut self, state: &mut State) {
        if state.is_running() {
            state.field(&mut self.chosen);
        }
    }
}
