//! A short cut for the usual cases: numbers in and a number out, and strings that are compared, copied or joined.
//!
//! Each operator becomes a closure that is specialised for its kinds of operand, and takes a bounded time. For all that
//! it does not cover, errors included, it changes nothing and says so, and the caller then evaluates in full. Any other
//! result is that of the full evaluation.

mod assignment;
mod place;

pub(super) use assignment::QuickAssignment;
pub(super) use place::ValuePlace;

use super::eval::Bound;
use super::expr::{Arithmetic, Comparison, Expr, Logic};
use crate::blackboard::{Blackboard, Slot, Value};

const UNKNOWN: f64 = f64::NAN;
/// The most fields that it searches, and the most bytes that it compares or joins at once.
const SHORT: usize = 128;

type Evaluate = dyn Fn(&Blackboard, Option<&Bound>) -> f64 + Send + Sync;

/// Gives an expression's number, or NaN if it cannot.
pub(super) struct Quick(Box<Evaluate>);

/// What a closure can take a number from.
pub(super) trait Number {
    fn get(&self, board: &Blackboard, bound: Option<&Bound>) -> f64;
}

impl Number for f64 {
    #[inline(always)]
    fn get(&self, _: &Blackboard, _: Option<&Bound>) -> f64 {
        *self
    }
}

/// A key as an operand or a condition, where untyped text is the number that it spells.
impl Number for Slot {
    #[inline(always)]
    fn get(&self, board: &Blackboard, _: Option<&Bound>) -> f64 {
        match board.own_value(*self) {
            Some(&Value::Float(float)) => float,
            Some(&Value::Int(int)) => int as f64,
            _ => other_number(board, *self),
        }
    }
}

#[cold]
#[inline(never)]
fn other_number(board: &Blackboard, slot: Slot) -> f64 {
    match board.own_value(slot) {
        Some(text) if board.is_untyped(slot) => text.untyped_number().unwrap_or(UNKNOWN),
        other => number(other),
    }
}

impl Number for Quick {
    #[inline(always)]
    fn get(&self, board: &Blackboard, bound: Option<&Bound>) -> f64 {
        (self.0)(board, bound)
    }
}

#[inline(always)]
fn number(value: Option<&Value>) -> f64 {
    match value {
        Some(&Value::Float(float)) => float,
        Some(&Value::Int(int)) => int as f64,
        Some(&Value::Bool(bit)) => bit.into(),
        _ => UNKNOWN,
    }
}

pub(super) enum Operand {
    Constant(f64),
    Key(Slot),
    Other(Quick),
}

/// Compiles `$body` once for each kind of operand, so that constants and keys are read without a call.
macro_rules! specialise {
    ($operand:ident => $body:expr) => {
        match $operand {
            Operand::Constant($operand) => $body,
            Operand::Key($operand) => $body,
            Operand::Other($operand) => $body,
        }
    };
}
use specialise;

impl Operand {
    fn new(expr: &Expr) -> Self {
        match *expr {
            Expr::Real(number) | Expr::Integer(number) => Self::Constant(number),
            Expr::Key(slot) => Self::Key(slot),
            _ => Self::Other(Quick::new(expr)),
        }
    }

    /// For a value that is passed on as it is, so that untyped text stays text.
    fn passed_on(expr: &Expr) -> Self {
        if let Expr::Key(slot) = expr { Self::Other(read(ValuePlace::Key(*slot))) } else { Self::new(expr) }
    }
}

impl Quick {
    pub fn new(expr: &Expr) -> Self {
        match expr {
            Expr::Real(_) | Expr::Integer(_) | Expr::Key(_) => unary(Operand::new(expr), |number| number),
            &Expr::Unary(operator, ref operand) => {
                unary(Operand::new(operand), move |number| operator.apply(number))
            }
            Expr::Arithmetic(operator, sides) => {
                arithmetic(*operator, Operand::new(&sides[0]), Operand::new(&sides[1]))
            }
            Expr::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual), sides)
                if sides.iter().all(ValuePlace::covers) =>
            {
                equality(*comparison, ValuePlace::new(&sides[0]), ValuePlace::new(&sides[1]))
            }
            Expr::Compare(comparison, sides) => {
                compare(*comparison, Operand::new(&sides[0]), Operand::new(&sides[1]))
            }
            Expr::Chain(parts) => chain(&parts.0, &parts.1),
            Expr::Logic(logic, sides) if !logic.is_eager => {
                combine(*logic, Operand::new(&sides[0]), Operand::new(&sides[1]))
            }
            Expr::Choice(parts) => {
                choose(Self::new(&parts[0]), Operand::passed_on(&parts[1]), Operand::passed_on(&parts[2]))
            }
            place if ValuePlace::covers(place) => read(ValuePlace::new(place)),
            _ => Self::none(),
        }
    }

    /// One that covers nothing.
    pub fn none() -> Self {
        quick(|_, _| UNKNOWN)
    }
}

impl Number for Operand {
    #[inline(always)]
    fn get(&self, board: &Blackboard, bound: Option<&Bound>) -> f64 {
        let operand = self;
        specialise!(operand => operand.get(board, bound))
    }
}

fn quick(evaluate: impl Fn(&Blackboard, Option<&Bound>) -> f64 + Send + Sync + 'static) -> Quick {
    Quick(Box::new(evaluate))
}

fn read(place: ValuePlace) -> Quick {
    quick(move |board, bound| number(place.get(board, bound)))
}

fn unary(operand: Operand, apply: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Quick {
    specialise!(operand => quick(move |board, bound| apply(operand.get(board, bound))))
}

fn binary(left: Operand, right: Operand, apply: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Quick {
    specialise!(left => specialise!(right => {
        quick(move |board, bound| apply(left.get(board, bound), right.get(board, bound)))
    }))
}

fn arithmetic(operator: Arithmetic, left: Operand, right: Operand) -> Quick {
    macro_rules! each {
        ($($name:ident)+) => {
            match operator {
                $(Arithmetic::$name => binary(left, right, |a, b| Arithmetic::$name.apply(a, b).unwrap_or(UNKNOWN)),)+
            }
        };
    }
    each!(Add Subtract Multiply Divide Remainder BitAnd BitOr BitXor)
}

#[inline(always)]
fn verdict(comparison: Comparison, left: f64, right: f64) -> f64 {
    if left.is_nan() || right.is_nan() { UNKNOWN } else { comparison.of_numbers(left, right).into() }
}

fn compare(comparison: Comparison, left: Operand, right: Operand) -> Quick {
    macro_rules! each {
        ($($name:ident)+) => {
            match comparison {
                $(Comparison::$name => binary(left, right, |a, b| verdict(Comparison::$name, a, b)),)+
            }
        };
    }
    each!(Equal NotEqual Less LessOrEqual Greater GreaterOrEqual)
}

/// `==` or `!=` between what may be strings.
fn equality(comparison: Comparison, left: ValuePlace, right: ValuePlace) -> Quick {
    let wanted = comparison == Comparison::Equal;
    if let (&ValuePlace::Key(slot), ValuePlace::Constant(Value::Text(text))) = (&left, &right)
        && text.len() <= SHORT
    {
        let text = text.clone();
        return quick(move |board, _| match board.own_value(slot) {
            Some(Value::Text(held)) => ((*held == text) == wanted).into(),
            _ => UNKNOWN,
        });
    }
    quick(move |board, bound| match (left.get(board, bound), right.get(board, bound)) {
        // Two untyped strings may be compared as numbers.
        (Some(Value::Text(first)), Some(Value::Text(second)))
            if second.len() <= SHORT && !(left.is_untyped(board) && right.is_untyped(board)) =>
        {
            ((first == second) == wanted).into()
        }
        (first, second) => verdict(comparison, number(first), number(second)),
    })
}

fn chain(first: &Expr, links: &[(Comparison, Expr)]) -> Quick {
    let first = Operand::new(first);
    let links: Box<[_]> =
        links.iter().map(|(comparison, right)| (*comparison, Operand::new(right))).collect();
    specialise!(first => quick(move |board, bound| {
        let mut left = first.get(board, bound);
        for (comparison, right) in &links {
            let right = right.get(board, bound);
            let holds = verdict(*comparison, left, right);
            if holds != 1.0 {
                return holds;
            }
            left = right;
        }
        1.0
    }))
}

fn combine(logic: Logic, left: Operand, right: Operand) -> Quick {
    specialise!(left => specialise!(right => quick(move |board, bound| {
        let last = match left.get(board, bound) {
            left if left.is_nan() => return UNKNOWN,
            left if (left != 0.0) == logic.decisive => left,
            _ => right.get(board, bound),
        };
        if last.is_nan() { UNKNOWN } else { (last != 0.0).into() }
    })))
}

fn choose(condition: Quick, then: Operand, otherwise: Operand) -> Quick {
    specialise!(then => specialise!(otherwise => quick(move |board, bound| match condition.get(board, bound) {
        condition if condition.is_nan() => UNKNOWN,
        0.0 => otherwise.get(board, bound),
        _ => then.get(board, bound),
    })))
}
