//! A short cut for the usual case: numbers in, a number out, and nothing else.
//!
//! It changes nothing, makes no [`Value`] and takes a bounded time for each operator. It gives NaN for all that it does
//! not cover, errors included, and the caller then evaluates in full. Any other result is that of the full evaluation.

use super::eval::Bound;
use super::expr::{Assignment, Comparison, Expr};
use crate::blackboard::{Blackboard, Value, exact_integer};

const UNKNOWN: f64 = f64::NAN;
/// The most fields that it searches, and the most bytes that it compares.
const SHORT: usize = 64;

impl Expr {
    /// Carries out an assignment of a number to an entry that holds one. Returns false if it has done nothing.
    #[inline(always)]
    pub fn run_quickly(&self, board: &mut Blackboard) -> bool {
        let Self::Assign(assignment, slot, value) = self else { return false };
        let Some(held) = board.own_value(*slot).and_then(plain_number) else { return false };
        let mut number = value.quick(board, None);
        if let Assignment::Update(operator) = assignment {
            number = operator.apply(held, number).unwrap_or(UNKNOWN);
        }
        !number.is_nan() && board.assign_in_place(*slot, number)
    }

    #[inline(always)]
    pub fn quick(&self, board: &Blackboard, bound: Option<&Bound>) -> f64 {
        if let Self::Real(number) | Self::Integer(number) = self {
            return *number;
        }
        if let Self::Key(slot) = self
            && let Some(number) = board.own_value(*slot).and_then(plain_number)
        {
            return number;
        }
        self.operate(board, bound)
    }

    fn operate(&self, board: &Blackboard, bound: Option<&Bound>) -> f64 {
        match self {
            Self::Arithmetic(operator, sides) => {
                let left = sides[0].quick(board, bound);
                operator.apply(left, sides[1].quick(board, bound)).unwrap_or(UNKNOWN)
            }
            Self::Compare(comparison, sides) => {
                if let Self::Constant(right) = &sides[1] {
                    return compare_text(*comparison, sides[0].peek(board, bound), right);
                }
                let left = sides[0].quick(board, bound);
                compare(*comparison, left, sides[1].quick(board, bound))
            }
            Self::Chain(parts) => {
                let mut left = parts.0.quick(board, bound);
                for (comparison, right) in &parts.1 {
                    let right = right.quick(board, bound);
                    let holds = compare(*comparison, left, right);
                    if holds != 1.0 {
                        return holds;
                    }
                    left = right;
                }
                1.0
            }
            Self::Logic(logic, sides) if !logic.is_eager => match sides[0].quick(board, bound) {
                left if left.is_nan() => UNKNOWN,
                left if logic.decides(left) => logic.decisive.into(),
                _ => truth(sides[1].quick(board, bound)),
            },
            Self::Choice(parts) => match parts[0].quick(board, bound) {
                condition if condition.is_nan() => UNKNOWN,
                condition => parts[if condition != 0.0 { 1 } else { 2 }].quick(board, bound),
            },
            Self::Unary(operator, operand) => match operand.quick(board, bound) {
                operand if operand.is_nan() => UNKNOWN,
                operand => operator.apply(operand),
            },
            Self::Parameter(0) => bound.and_then(|bound| bound.value.as_number()).unwrap_or(UNKNOWN),
            other => other.peek(board, bound).and_then(Value::as_number).unwrap_or(UNKNOWN),
        }
    }

    /// The value that a name, or a field or item of one, stands for, without a copy.
    #[inline(always)]
    pub fn peek<'a>(&'a self, board: &'a Blackboard, bound: Option<&'a Bound>) -> Option<&'a Value> {
        match self {
            Self::Key(slot) => board.own_value(*slot),
            other => other.peek_further(board, bound),
        }
    }

    fn peek_further<'a>(&'a self, board: &'a Blackboard, bound: Option<&'a Bound>) -> Option<&'a Value> {
        match self {
            Self::Constant(value) => Some(value),
            Self::Parameter(levels) => bound?.outer(*levels),
            Self::Field(parts) => match (parts.0.peek(board, bound)?, &parts.1) {
                (Value::Message(message), Value::Text(name))
                    if message.values.len().max(name.len()) <= SHORT =>
                {
                    message.get(name)
                }
                _ => None,
            },
            Self::Item(parts) => match parts[0].peek(board, bound)? {
                Value::List(items) => {
                    items.get(usize::try_from(exact_integer(parts[1].quick(board, bound))?).ok()?)
                }
                _ => None,
            },
            _ => None,
        }
    }
}

#[inline(always)]
fn plain_number(value: &Value) -> Option<f64> {
    match *value {
        Value::Float(float) => Some(float),
        Value::Int(int) => Some(int as f64),
        _ => None,
    }
}

#[inline(always)]
fn truth(number: f64) -> f64 {
    if number.is_nan() { UNKNOWN } else { (number != 0.0).into() }
}

#[inline(always)]
fn compare(comparison: Comparison, left: f64, right: f64) -> f64 {
    if left.is_nan() || right.is_nan() { UNKNOWN } else { comparison.of_numbers(left, right).into() }
}

#[inline(never)]
fn compare_text(comparison: Comparison, left: Option<&Value>, right: &Value) -> f64 {
    match (left, right) {
        (Some(Value::Text(left)), Value::Text(right)) if right.len() <= SHORT => {
            comparison.of_texts(left, right).into()
        }
        _ => UNKNOWN,
    }
}
