//! A compiled expression.

use std::sync::Arc;

use super::functions::ScriptFunction;
use super::quick::{Quick, ValuePlace};
use crate::blackboard::{Shape, Slot, Value};

/// An operator from two numbers to a real number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unary {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Assignment {
    /// `:=`
    Create,
    /// `=`
    Replace,
    /// `+=`, `-=`, `*=`, `/=` and `%=`
    Update(Arithmetic),
}

/// `&&` or `||`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Logic {
    /// The truth that one side needs to decide the result: true for `||`.
    pub decisive: bool,
    /// The right side assigns, so it is evaluated in any case.
    pub is_eager: bool,
}

#[derive(PartialEq)]
#[repr(u8)]
pub(super) enum Expr {
    Real(f64),
    /// An integer that a real number holds exactly.
    Integer(f64),
    Key(Slot),
    /// Any other constant.
    Constant(Box<Value>),
    /// The entry `pi` if it has a value, and otherwise the number.
    Pi(Slot),
    /// The parameter of the lambda that lies this many lambdas further out.
    Parameter(usize),
    /// The value, and the field's name as text.
    Field(Box<(Expr, Value)>),
    Item(Box<[Expr; 2]>),
    List(Box<Box<[Expr]>>),
    Record(Box<(Arc<Shape>, Vec<Expr>)>),
    Unary(Unary, Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Logic(Logic, Box<[Expr; 2]>),
    /// `a .. b .. c`
    Concat(Box<(Expr, Vec<Expr>)>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `a < b < c`
    Chain(Box<(Expr, Vec<(Comparison, Expr)>)>),
    Choice(Box<[Expr; 3]>),
    Call(Box<(&'static ScriptFunction, Vec<Expr>)>),
    Lambda(Box<Lambda>),
    Exists(Box<Expr>),
    Assign(Assignment, Slot, Box<Expr>),
    /// To a field or an item of the slot: the target, and the value.
    AssignPart(Assignment, Slot, Box<[Expr; 2]>),
}

/// `item -> body`
pub(super) struct Lambda {
    pub body: Expr,
    /// The steps that one evaluation of the body takes.
    pub steps: u32,
    /// The short cuts to the body's value, if that is a real number or lies somewhere already.
    pub number: Quick,
    pub place: ValuePlace,
}

impl Lambda {
    pub fn new(body: Expr, steps: u32) -> Self {
        let number = if body.is_operation() { Quick::new(&body) } else { Quick::none() };
        Self { number, place: ValuePlace::new(&body), body, steps }
    }
}

impl PartialEq for Lambda {
    fn eq(&self, other: &Self) -> bool {
        self.body == other.body
    }
}

impl Expr {
    pub fn constant(value: Value) -> Self {
        match value {
            Value::Float(real) => Self::Real(real),
            Value::Int(int) if int.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => Self::Integer(int as f64),
            other => Self::Constant(Box::new(other)),
        }
    }

    /// Whether a result that is a number is always a real one.
    fn is_operation(&self) -> bool {
        matches!(
            self,
            Self::Unary(..) | Self::Arithmetic(..) | Self::Logic(..) | Self::Compare(..) | Self::Chain(..)
        )
    }

    /// Whether it only reads, so that evaluating it twice gives the same.
    pub fn is_stable(&self) -> bool {
        match self {
            Self::Real(_) | Self::Integer(_) | Self::Constant(_) | Self::Key(_) => true,
            Self::Field(parts) => parts.0.is_stable(),
            Self::Item(parts) | Self::Arithmetic(_, parts) => parts.iter().all(Self::is_stable),
            _ => false,
        }
    }

    /// What a field or an item is taken from.
    pub fn whole(&self) -> Option<&Self> {
        match self {
            Self::Field(parts) => Some(&parts.0),
            Self::Item(parts) => Some(&parts[0]),
            _ => None,
        }
    }

    /// The entry that this is, or is a part of.
    pub fn entry(&self) -> Option<Slot> {
        match self {
            Self::Key(slot) => Some(*slot),
            other => other.whole()?.entry(),
        }
    }
}
