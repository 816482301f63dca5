//! A compiled expression.

use crate::blackboard::{Slot, Text, Value};

/// An operator from two numbers to a real number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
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
    /// `+=`, `-=`, `*=` and `/=`
    Update(Arithmetic),
}

#[derive(Debug)]
#[repr(u8)]
pub(super) enum Expr {
    Real(f64),
    /// An integer that a real number holds exactly.
    Integer(f64),
    /// Any other constant.
    Constant(Box<Value>),
    Key(Slot),
    Field(Box<(Expr, Text)>),
    Item(Box<[Expr; 2]>),
    Unary(Unary, Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    /// `+` on what may be two numbers or two strings.
    Plus(Box<[Expr; 2]>),
    Concat(Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `a < b < c`
    Chain(Box<(Expr, Vec<(Comparison, Expr)>)>),
    Choice(Box<[Expr; 3]>),
    Assign(Assignment, Slot, Box<Expr>),
}

impl Expr {
    pub fn constant(value: Value) -> Self {
        match value {
            Value::Float(real) => Self::Real(real),
            Value::Int(int) if int.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => Self::Integer(int as f64),
            other => Self::Constant(Box::new(other)),
        }
    }

    /// Whether the result is always a real number.
    #[inline]
    pub fn is_real(&self) -> bool {
        matches!(self, Self::Unary(..) | Self::Arithmetic(..) | Self::Compare(..) | Self::Chain(..))
    }

    /// Whether the result is always a number.
    pub fn is_number(&self) -> bool {
        match self {
            Self::Real(_) | Self::Integer(_) => true,
            Self::Choice(parts) => parts[1].is_number() && parts[2].is_number(),
            other => other.is_real(),
        }
    }
}
