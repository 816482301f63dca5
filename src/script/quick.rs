//! A short cut for the usual case: numbers in, a number out, and nothing else.
//!
//! It changes nothing, makes no [`Value`] and takes a bounded time for each operator. It gives NaN for all that it does
//! not cover, errors included, and the caller then evaluates in full. Any other result is that of the full evaluation.

use super::eval::Bound;
use super::expr::{Arithmetic, Assignment, Comparison, Expr, Logic, Unary};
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

    /// Only jumps, so that each operator saves no more registers than it needs itself.
    #[inline(never)]
    fn operate(&self, board: &Blackboard, bound: Option<&Bound>) -> f64 {
        match self {
            Self::Arithmetic(operator, sides) => arithmetic(sides, board, bound, *operator),
            Self::Compare(comparison, sides) => match &sides[1] {
                Self::Constant(right) => compare_text(&sides[0], board, bound, *comparison, right),
                _ => compare_sides(sides, board, bound, *comparison),
            },
            Self::Chain(parts) => chain(parts, board, bound),
            Self::Logic(logic, sides) => combine(sides, board, bound, *logic),
            Self::Choice(parts) => choose(parts, board, bound),
            Self::Unary(operator, operand) => unary(operand, board, bound, *operator),
            Self::Parameter(0) => bound.and_then(|bound| bound.value.as_number()).unwrap_or(UNKNOWN),
            other => read(other, board, bound),
        }
    }

    /// The value that a name, or a field or item of one, stands for, without a copy.
    #[inline(always)]
    pub fn peek<'a>(&'a self, board: &'a Blackboard, bound: Option<&'a Bound>) -> Option<&'a Value> {
        match self {
            Self::Key(slot) => board.own_value(*slot),
            Self::Parameter(0) => Some(bound?.value),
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

#[inline(never)]
fn read(expr: &Expr, board: &Blackboard, bound: Option<&Bound>) -> f64 {
    expr.peek(board, bound).and_then(Value::as_number).unwrap_or(UNKNOWN)
}

#[inline(never)]
fn unary(operand: &Expr, board: &Blackboard, bound: Option<&Bound>, operator: Unary) -> f64 {
    operator.apply(operand.quick(board, bound))
}

#[inline(never)]
fn arithmetic(
    [left, right]: &[Expr; 2],
    board: &Blackboard,
    bound: Option<&Bound>,
    operator: Arithmetic,
) -> f64 {
    operator.apply(left.quick(board, bound), right.quick(board, bound)).unwrap_or(UNKNOWN)
}

#[inline(never)]
fn combine([left, right]: &[Expr; 2], board: &Blackboard, bound: Option<&Bound>, logic: Logic) -> f64 {
    let last = match left.quick(board, bound) {
        left if left.is_nan() || logic.is_eager => return UNKNOWN,
        left if logic.decides(left) => left,
        _ => right.quick(board, bound),
    };
    if last.is_nan() { UNKNOWN } else { (last != 0.0).into() }
}

#[inline(never)]
fn choose([condition, then, otherwise]: &[Expr; 3], board: &Blackboard, bound: Option<&Bound>) -> f64 {
    match condition.quick(board, bound) {
        condition if condition.is_nan() => UNKNOWN,
        condition => if condition != 0.0 { then } else { otherwise }.quick(board, bound),
    }
}

#[inline(always)]
fn compare(comparison: Comparison, left: f64, right: f64) -> f64 {
    if left.is_nan() || right.is_nan() { UNKNOWN } else { comparison.of_numbers(left, right).into() }
}

#[inline(never)]
fn compare_sides(
    [left, right]: &[Expr; 2],
    board: &Blackboard,
    bound: Option<&Bound>,
    comparison: Comparison,
) -> f64 {
    compare(comparison, left.quick(board, bound), right.quick(board, bound))
}

#[inline(never)]
fn chain((first, links): &(Expr, Vec<(Comparison, Expr)>), board: &Blackboard, bound: Option<&Bound>) -> f64 {
    let mut left = first.quick(board, bound);
    for (comparison, right) in links {
        let right = right.quick(board, bound);
        let holds = compare(*comparison, left, right);
        if holds != 1.0 {
            return holds;
        }
        left = right;
    }
    1.0
}

#[inline(never)]
fn compare_text(
    left: &Expr,
    board: &Blackboard,
    bound: Option<&Bound>,
    comparison: Comparison,
    right: &Value,
) -> f64 {
    match (left.peek(board, bound), right) {
        (Some(Value::Text(left)), Value::Text(right)) if right.len() <= SHORT => {
            comparison.of_texts(left, right).into()
        }
        _ => UNKNOWN,
    }
}
