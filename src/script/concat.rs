//! The operator `..`.

use std::fmt::Write;

use super::Result;
use super::eval::Env;
use super::expr::Expr;
use crate::blackboard::{Budget, Mismatch, Value};

/// Joins values, of which the first or the second must be a string.
pub(super) fn concat(first: &Expr, rest: &[Expr], env: &mut Env) -> Result<Value> {
    let mut joined = env.board.surroundings.take_scratch();
    let mut has_text = false;
    for (index, part) in [first].into_iter().chain(rest).enumerate() {
        let owned;
        let value = match part {
            Expr::Key(slot) => env.entry(*slot)?,
            Expr::Constant(value) => value,
            other => {
                owned = other.value(env)?;
                &owned
            }
        };
        has_text |= matches!(value, Value::Text(_));
        if index == 1 && !has_text {
            return Err(Mismatch::new(value, "a string on one side of `..`").into());
        }
        push_joined(&mut joined, value, env.budget)?;
    }
    let value = joined.as_str().into();
    env.board.surroundings.return_scratch(joined);
    Ok(value)
}

/// A real number gets six decimals.
#[inline(always)]
pub(super) fn push_joined(joined: &mut String, value: &Value, budget: &Budget) -> Result<()> {
    match *value {
        Value::Text(ref text) => budget.push(joined, text)?,
        Value::Int(int) => budget.push(joined, itoa::Buffer::new().format(int))?,
        Value::UInt(int) => budget.push(joined, itoa::Buffer::new().format(int))?,
        Value::Bool(bit) => budget.push(joined, if bit { "1" } else { "0" })?,
        Value::Float(real) => {
            let start = joined.len();
            let _ = write!(joined, "{real:.6}");
            budget.spend(4 * (joined.len() - start))?;
        }
        _ => return Err(Mismatch::new(value, "a string or a number").into()),
    }
    Ok(())
}
