//! Switch2 to Switch6.

use crate::blackboard::{Blackboard, Value, guess_equal};
use crate::script::nearly_equal;
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Ticks the child of the first case that equals `variable`, or else the last child.
/// A branch that was running is halted before another is ticked.
pub(crate) struct Switch {
    variable: Option<Input<Value>>,
    cases: Box<[Case]>,
    chosen: usize,
}

/// A value that selects a child.
struct Case {
    child: usize,
    value: Input<Value>,
    /// The number that a literal is or spells.
    number: Option<f64>,
}

impl Switch {
    /// `cases` has each value that selects a child, after that child's index.
    pub fn new(variable: Option<Input<Value>>, cases: Vec<(usize, Input<Value>)>) -> Self {
        let case =
            |(child, value): (_, Input<_>)| Case { child, number: value.literal().and_then(number), value };
        Self { variable, cases: cases.into_iter().map(case).collect(), chosen: 0 }
    }

    fn matching_case(&self, blackboard: &Blackboard) -> Option<usize> {
        let variable = self.variable.as_ref()?.peek(blackboard)?;
        self.cases.iter().find(|case| case.matches(variable, blackboard)).map(|case| case.child)
    }
}

impl Case {
    #[inline]
    fn matches(&self, variable: &Value, blackboard: &Blackboard) -> bool {
        match (&self.value, self.number, variable) {
            (Input::Literal(Value::Text(case)), None, Value::Text(text)) => case == text,
            (_, Some(case), &Value::Int(int)) => nearly_equal(int as f64, case),
            (case, ..) => case.peek(blackboard).is_some_and(|case| same(variable, case)),
        }
    }
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Text(text) => text.parse().ok(),
        other => other.as_number(),
    }
}

/// Equal as text, or as numbers.
#[inline(never)]
fn same(left: &Value, right: &Value) -> bool {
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
