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
    /// A number, with the value that it is stored as.
    Number(f64, Value),
    /// Any other constant.
    Constant(Value),
    Key(Slot),
    Field(Box<Expr>, Text),
    Item(Box<[Expr; 2]>),
    Unary(Unary, Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    /// `+` on what may be two numbers or two strings.
    Plus(Box<[Expr; 2]>),
    Concat(Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `a < b < c`
    Chain(Box<Expr>, Box<[(Comparison, Expr)]>),
    Choice(Box<[Expr; 3]>),
    Assign(Assignment, Slot, Box<Expr>),
}

impl Expr {
    pub fn constant(value: Value) -> Self {
        match value.as_number() {
            Some(number) => Self::Number(number, value),
            None => Self::Constant(value),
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
            Self::Number(..) => true,
            Self::Choice(parts) => parts[1].is_number() && parts[2].is_number(),
            other => other.is_real(),
        }
    }
}
