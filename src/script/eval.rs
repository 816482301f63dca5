//! Evaluates expressions in full.

use std::f64::consts::PI;
use std::sync::Arc;

use super::concat::concat;
use super::expr::Expr;
use super::operators::{arithmetic, chain, choose};
use super::{Result, ScriptError};
use crate::blackboard::{
    Blackboard, Budget, EntryError, FromValue, Message, Mismatch, PartError, Shape, Slot, Value,
};
use crate::geometry::{Geometry, GeometryType};

/// What one evaluation can reach.
pub(super) struct Env<'a> {
    pub board: &'a mut Blackboard,
    pub budget: &'a Budget,
    pub bound: Option<&'a Bound<'a>>,
}

impl Env<'_> {
    #[inline(always)]
    pub fn entry(&self, slot: Slot) -> Result<&Value> {
        if let Some(value) = self.board.own_value(slot) {
            return Ok(value);
        }
        Ok(self.board.get_within(slot, self.budget)?.ok_or_else(|| self.board.lacks(slot))?)
    }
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
            .or_else(|| value.is_unknown().then(|| self.guess_truth(value, env)))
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

    /// The number that `value`, which this has given, spells as untyped text.
    #[inline]
    pub fn untyped_number(&self, value: &Value, env: &Env) -> Option<f64> {
        self.is_untyped(env).then(|| value.untyped_number())?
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
            Self::Key(slot) => env.entry(*slot)?.clone(),
            other => other.evaluate(env)?,
        };
        env.budget.scan(&value)?;
        Ok(value)
    }

    fn evaluate(&self, env: &mut Env) -> Result<Value> {
        if let Some(guessed) = env.board.surroundings.is_explored.then(|| self.guess(env)).flatten() {
            return guessed;
        }
        match self {
            Self::Real(_) | Self::Integer(_) | Self::Key(_) => self.value(env),
            Self::Constant(value) => Ok(Value::clone(value)),
            Self::Pi(slot) => Ok(env.board.get_within(*slot, env.budget)?.cloned().unwrap_or(PI.into())),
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
            Self::Lambda(lambda) => lambda.body.value(env),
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
            (Self::Key(slot), _) => Ok(env.board.get_within(*slot, env.budget)?.cloned()),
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
            (turn.form == GeometryType::Quaternion).then(|| turn.isometry.yaw().into())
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
