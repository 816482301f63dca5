//! Evaluates expressions in full.

use std::f64::consts::PI;
use std::fmt::Write;
use std::sync::Arc;

use super::expr::{Arithmetic, Comparison, Expr, Logic, Unary};
use super::{Cause, Result, ScriptError};
use crate::blackboard::{
    Blackboard, Budget, EntryError, FromValue, Message, Mismatch, PartError, Shape, Value, exact_integer,
};
use crate::geometry::{Form, Geometry};

/// What one evaluation can reach.
pub(super) struct Env<'a> {
    pub board: &'a mut Blackboard,
    pub budget: &'a Budget,
    pub bound: Option<&'a Bound<'a>>,
}

/// The value of a lambda's parameter, and those of the lambdas around it.
pub(super) struct Bound<'a> {
    pub value: &'a Value,
    pub next: Option<&'a Bound<'a>>,
}

impl<'a> Bound<'a> {
    #[inline]
    pub fn outer(&self, levels: usize) -> Option<&'a Value> {
        (0..levels).try_fold(self, |bound, _| bound.next).map(|bound| bound.value)
    }
}

/// NaN is neither true nor false.
#[inline]
pub(super) fn is_true(number: f64) -> bool {
    number.abs() > 0.0
}

impl Expr {
    /// Evaluates what must be a number.
    pub fn number(&self, env: &mut Env) -> Result<f64> {
        let value = self.value(env)?;
        self.to_number(&value, env)
    }

    /// `value`, which this has given, as a number.
    #[inline]
    pub fn to_number(&self, value: &Value, env: &Env) -> Result<f64> {
        value
            .as_number()
            .or_else(|| self.untyped_number(value, env))
            .ok_or_else(|| self.not_a_number(value, env))
    }

    #[cold]
    fn not_a_number(&self, value: &Value, env: &Env) -> ScriptError {
        let mismatch = Mismatch::new(value, "a number");
        match self {
            Self::Key(slot) => EntryError::Mismatch(env.board.key(*slot).clone(), mismatch).into(),
            _ => mismatch.into(),
        }
    }

    /// Whether this is a key whose entry holds text from an XML attribute.
    #[inline]
    pub fn is_untyped(&self, env: &Env) -> bool {
        matches!(self, Self::Key(slot) | Self::Pi(slot) if env.board.is_untyped(*slot))
    }

    /// The number that `value`, which this has given, spells as untyped text. A serial number that is too long to be
    /// held exactly is not one.
    #[inline]
    fn untyped_number(&self, value: &Value, env: &Env) -> Option<f64> {
        self.is_untyped(env).then(|| value.spelled_number())?.filter(|number| number.abs() < 1e15)
    }

    /// The value as a field or an item, in place of `replaced`.
    pub fn typed(&self, replaced: Option<&Value>, env: &mut Env) -> Result<Value> {
        let value = self.value(env)?;
        Ok(if self.is_untyped(env) { value.typed_like(replaced) } else { value })
    }

    #[inline]
    pub fn value(&self, env: &mut Env) -> Result<Value> {
        // Whoever gets a string may pass over it once.
        let value = match self {
            Self::Real(real) => return Ok(Value::Float(*real)),
            Self::Integer(int) => return Ok(Value::Int(*int as i64)),
            Self::Key(slot) => env.board.require(*slot)?.clone(),
            other => other.evaluate(env)?,
        };
        env.budget.scan(&value)?;
        Ok(value)
    }

    fn evaluate(&self, env: &mut Env) -> Result<Value> {
        match self {
            Self::Real(_) | Self::Integer(_) | Self::Key(_) => self.value(env),
            Self::Constant(value) => Ok(Value::clone(value)),
            Self::Pi(slot) => Ok(env.board.get(*slot).cloned().unwrap_or(PI.into())),
            Self::Parameter(levels) => {
                Ok(env.bound.and_then(|bound| bound.outer(*levels)).expect("a lambda binds it").clone())
            }
            Self::Field(_) | Self::Item(_) => self.part(env),
            Self::List(items) => values(items, env).map(Value::from),
            Self::Record(parts) => record(&parts.0, &parts.1, env),
            Self::Unary(operator, operand) => operand.number(env).map(|number| operator.apply(number).into()),
            Self::Arithmetic(operator, sides) => arithmetic(*operator, sides, env),
            Self::Logic(logic, sides) => logic.evaluate(sides, env).map(Value::Float),
            Self::Concat(parts) => concat(&parts.0, &parts.1, env),
            Self::Compare(comparison, sides) => chain(&sides[0], [(*comparison, &sides[1])], env),
            Self::Chain(parts) => chain(&parts.0, parts.1.iter().map(|(link, right)| (*link, right)), env),
            Self::Choice(parts) => choose(parts, env).and_then(|branch| branch.value(env)),
            Self::Call(call) => call.0.call(&call.1, env),
            Self::Lambda(_, body) => body.value(env),
            Self::Exists(read) => read.find(env).map(|found| f64::from(found.is_some()).into()),
            Self::Assign(_, slot, _) => self.run(env).and_then(|()| Self::Key(*slot).value(env)),
            Self::AssignPart(assignment, slot, sides) => assignment.to_part(*slot, sides, true, env),
        }
    }

    /// The name of a field, or the index of an item.
    pub fn step(&self, env: &mut Env) -> Result<Value> {
        match self {
            Self::Field(parts) => Ok(parts.1.clone()),
            Self::Item(parts) => parts[1].value(env),
            other => other.value(env),
        }
    }

    fn part(&self, env: &mut Env) -> Result<Value> {
        let whole = self.whole().unwrap_or(self).value(env)?;
        let step = self.step(env)?;
        Ok(part(&whole, &step, env.budget)?.ok_or_else(|| whole.lacks(&step))?)
    }

    /// The value, unless the key, field or item is missing.
    fn find(&self, env: &mut Env) -> Result<Option<Value>> {
        match (self, self.whole()) {
            (Self::Key(slot), _) => Ok(env.board.get(*slot).cloned()),
            (_, Some(whole)) => match whole.find(env)? {
                Some(whole) => Ok(part(&whole, &self.step(env)?, env.budget)?),
                None => Ok(None),
            },
            _ => self.value(env).map(Some),
        }
    }
}

/// A field or an item. A list also has a `length`, and a quaternion a `yaw`.
pub(super) fn part(whole: &Value, step: &Value, budget: &Budget) -> Result<Option<Value>, PartError> {
    Ok(whole.child(step, budget)?.cloned().or_else(|| match step {
        Value::Text(name) if name == "length" => Some((whole.length()? as u64).into()),
        Value::Text(name) if name == "yaw" => {
            let Value::Message(message) = whole else { return None };
            let turn = (message.values.len() == 4).then(|| Geometry::from_value(whole).ok())??;
            (turn.form == Form::Quaternion).then(|| turn.isometry.yaw().into())
        }
        _ => None,
    }))
}

fn values(items: &[Expr], env: &mut Env) -> Result<Vec<Value>> {
    // An allocation takes as long as several operators.
    env.budget.spend(4)?;
    let mut values = Vec::with_capacity(items.len());
    for item in items {
        values.push(item.typed(None, env)?);
    }
    Ok(values)
}

fn record(shape: &Arc<Shape>, fields: &[Expr], env: &mut Env) -> Result<Value> {
    Ok(Value::Message(Arc::new(Message { shape: shape.clone(), values: values(fields, env)? })))
}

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
    fn evaluate(self, [left, right]: &[Expr; 2], env: &mut Env) -> Result<f64> {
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
    fn large(number: f64) -> Option<i64> {
        Some(number as i64).filter(|&int| int as f64 == number)
    }
    exact_integer(number).or_else(|| large(number)).ok_or(number)
}

fn arithmetic(operator: Arithmetic, [left, right]: &[Expr; 2], env: &mut Env) -> Result<Value> {
    operator.combine((left, left.value(env)?), (right, right.value(env)?), env)
}

/// The numbers that two strings spell, if both are untyped.
fn both_untyped(left: (&Expr, &Value), right: (&Expr, &Value), env: &Env) -> Option<(f64, f64)> {
    Some((left.0.untyped_number(left.1, env)?, right.0.untyped_number(right.1, env)?))
}

/// Stops at the first comparison that fails.
fn chain<'a>(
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

fn choose<'a>([condition, then, otherwise]: &'a [Expr; 3], env: &mut Env) -> Result<&'a Expr> {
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

/// Joins values, of which the first or the second must be a string.
fn concat(first: &Expr, rest: &[Expr], env: &mut Env) -> Result<Value> {
    let mut joined = std::mem::take(&mut env.board.surroundings.scratch);
    let mut has_text = false;
    for (index, part) in [first].into_iter().chain(rest).enumerate() {
        let owned;
        let value = match part {
            Expr::Key(slot) => env.board.require(*slot)?,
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
    if joined.capacity() <= 1024 {
        joined.clear();
        env.board.surroundings.scratch = joined;
    }
    Ok(value)
}

/// A real number gets six decimals.
#[inline]
fn push_joined(joined: &mut String, value: &Value, budget: &Budget) -> Result<()> {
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
