//! What the operators do.

use super::eval::{Env, is_true};
use super::expr::{Arithmetic, Comparison, Expr, Logic, Unary};
use super::{Cause, Result};
use crate::blackboard::{Mismatch, Value, exact_integer};

impl Unary {
    #[inline(always)]
    pub(super) fn apply(self, operand: f64) -> f64 {
        match self {
            _ if operand.is_nan() => operand,
            Self::Negate => -operand,
            Self::Not => (operand == 0.0).into(),
            Self::Complement => !(operand as i64) as f64,
        }
    }
}

impl Logic {
    #[inline(always)]
    pub(super) fn decides(self, side: f64) -> bool {
        if self.decisive { is_true(side) } else { side == 0.0 }
    }

    /// The result is NaN if it depends on a side that is.
    pub(super) fn evaluate(self, [left, right]: &[Expr; 2], env: &mut Env) -> Result<f64> {
        let left = left.number(env)?;
        let right = if self.decides(left) && !self.is_eager { left } else { right.number(env)? };
        Ok(if self.decides(left) || self.decides(right) {
            self.decisive.into()
        } else if left.is_nan() || right.is_nan() {
            f64::NAN
        } else {
            (!self.decisive).into()
        })
    }
}

impl Arithmetic {
    /// The error is an operand of a bit operator that is not whole.
    #[inline(always)]
    pub(super) fn apply(self, left: f64, right: f64) -> Result<f64, f64> {
        Ok(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => remainder(left, right),
            Self::BitAnd => (bits(left)? & bits(right)?) as f64,
            Self::BitOr => (bits(left)? | bits(right)?) as f64,
            Self::BitXor => (bits(left)? ^ bits(right)?) as f64,
        })
    }

    /// Applies it to the values that two expressions have given. `+` also joins two strings or two lists.
    pub(super) fn combine(self, left: (&Expr, Value), right: (&Expr, Value), env: &Env) -> Result<Value> {
        let ((left_expr, mut left), (right_expr, right)) = (left, right);
        match (&left, &right) {
            (Value::Text(first), Value::Text(second))
                if self == Self::Add
                    && both_untyped((left_expr, &left), (right_expr, &right), env).is_none() =>
            {
                let mut joined = String::new();
                [first, second].iter().try_for_each(|part| env.budget.push(&mut joined, part))?;
                Ok(joined.into())
            }
            _ if self == Self::Add && left.length().is_some() => {
                left.append(&right, env.budget)?;
                Ok(left)
            }
            _ => {
                let result = self.apply(left_expr.to_number(&left, env)?, right_expr.to_number(&right, env)?);
                Ok(result.map_err(|fraction| Mismatch::new(&fraction.into(), "an integer"))?.into())
            }
        }
    }
}

/// It has the sign of `right`, so that `(i - 1) % n` is an index.
#[inline(never)]
fn remainder(left: f64, right: f64) -> f64 {
    let rest = match (exact_integer(left), exact_integer(right)) {
        (Some(left), Some(right)) if right != 0 => (left % right) as f64,
        _ => left % right,
    };
    if rest != 0.0 && (rest < 0.0) != (right < 0.0) { rest + right } else { rest }
}

#[inline(always)]
fn bits(number: f64) -> Result<i64, f64> {
    #[cold]
    #[inline(never)]
    fn large(number: f64) -> Option<i64> {
        Some(number as i64).filter(|&int| int as f64 == number)
    }
    exact_integer(number).or_else(|| large(number)).ok_or(number)
}

pub(super) fn arithmetic(operator: Arithmetic, [left, right]: &[Expr; 2], env: &mut Env) -> Result<Value> {
    operator.combine((left, left.value(env)?), (right, right.value(env)?), env)
}

/// The numbers that two strings spell, if both are untyped.
fn both_untyped(left: (&Expr, &Value), right: (&Expr, &Value), env: &Env) -> Option<(f64, f64)> {
    Some((left.0.untyped_number(left.1, env)?, right.0.untyped_number(right.1, env)?))
}

/// Stops at the first comparison that fails.
pub(super) fn chain<'a>(
    first: &'a Expr,
    links: impl IntoIterator<Item = (Comparison, &'a Expr)>,
    env: &mut Env,
) -> Result<Value> {
    let mut left = (first, first.value(env)?);
    for (comparison, right) in links {
        let right = (right, right.value(env)?);
        let holds = match both_untyped((left.0, &left.1), (right.0, &right.1), env) {
            Some((left, right)) => comparison.of_numbers(left, right),
            None => comparison.of_values(&left.1, &right.1, env.budget)?,
        };
        if !holds {
            return Ok(0.0.into());
        }
        left = right;
    }
    Ok(1.0.into())
}

pub(super) fn choose<'a>([condition, then, otherwise]: &'a [Expr; 3], env: &mut Env) -> Result<&'a Expr> {
    let number = match &condition.value(env)? {
        value @ Value::Text(text) => condition.untyped_number(value, env).unwrap_or(text.len() as f64),
        value => condition.to_number(value, env)?,
    };
    if number.is_nan() {
        return Err(
            Cause::Other("the condition before `?` is NaN, which is neither true nor false".into()).into()
        );
    }
    Ok(if number != 0.0 { then } else { otherwise })
}
