//! The functions that scripts can call.

mod lists;
mod numbers;
mod poses;
mod text;

use super::eval::{Bound, Env};
use super::expr::Expr;
use super::quick::Number;
use super::{Cause, Result, ScriptError};
use crate::blackboard::{Budget, FromValue, Value};

/// A function, of which all that is checked at load follows from how it is written.
#[derive(Debug)]
pub(super) struct ScriptFunction {
    /// Each way to call it, as in `slice(list, from)`. A last parameter `...` is any number of further arguments.
    forms: &'static [&'static str],
    body: fn(&mut CallArguments) -> Result<Value>,
}

impl PartialEq for ScriptFunction {
    fn eq(&self, other: &Self) -> bool {
        self.forms == other.forms
    }
}

const fn function(
    forms: &'static [&'static str],
    body: fn(&mut CallArguments) -> Result<Value>,
) -> ScriptFunction {
    ScriptFunction { forms, body }
}

pub(super) fn all() -> impl Iterator<Item = &'static ScriptFunction> {
    [numbers::FUNCTIONS, lists::FUNCTIONS, text::FUNCTIONS, poses::FUNCTIONS].into_iter().flatten()
}

/// Whether the function gives a number, whatever it is given.
pub(super) fn is_numeric(name: &str) -> bool {
    numbers::FUNCTIONS.iter().any(|function| function.name() == name)
}

impl ScriptFunction {
    pub fn name(&self) -> &'static str {
        self.forms[0].split_once('(').map_or("", |(name, _)| name)
    }

    /// Whether its second argument is a lambda.
    pub fn takes_lambda(&self) -> bool {
        self.forms.iter().any(|form| form.contains("->"))
    }

    /// Whether it gives items of its first argument, and none of them twice.
    pub fn selects(&self) -> bool {
        matches!(self.name(), "filter" | "slice" | "reverse" | "sort_by" | "min_by" | "max_by")
    }

    pub fn usage(&self) -> String {
        format!("`{}`", self.forms.join("` or `"))
    }

    /// Finds what is wrong with a call before it is made.
    pub fn check(&self, arguments: &[Expr]) -> Result<(), String> {
        let given = arguments.len();
        let fits = |form: &&str| match form.matches(',').count() {
            commas if form.ends_with(", ...)") => given >= commas,
            _ if form.ends_with("()") => given == 0,
            commas => given == commas + 1,
        };
        if !self.forms.iter().any(fits) {
            let plural = if given == 1 { "" } else { "s" };
            return Err(format!(
                "`{}` cannot take {given} argument{plural}; write {}",
                self.name(),
                self.usage()
            ));
        }
        match (self.name(), arguments) {
            ("format", [Expr::Constant(template), rest @ ..]) => text::check_format(template, rest.len()),
            _ => Ok(()),
        }
    }

    pub fn call(&self, arguments: &[Expr], env: &mut Env) -> Result<Value> {
        let budget = env.budget;
        (self.body)(&mut CallArguments { arguments, env, budget }).map_err(|error| match *error.0 {
            Cause::Call(..) => error,
            _ => Cause::Call(self.name(), error).into(),
        })
    }
}

/// A call's arguments, which the function evaluates once each, from left to right.
struct CallArguments<'a, 'b> {
    arguments: &'a [Expr],
    env: &'a mut Env<'b>,
    budget: &'a Budget,
}

impl CallArguments<'_, '_> {
    fn count(&self) -> usize {
        self.arguments.len()
    }

    fn value(&mut self, index: usize) -> Result<Value> {
        self.arguments[index].value(self.env)
    }

    fn get<T: FromValue>(&mut self, index: usize) -> Result<T> {
        Ok(T::from_value(&self.value(index)?)?)
    }

    /// A string that spells a number is one.
    fn number(&mut self, index: usize) -> Result<f64> {
        Ok(self.value(index)?.to_number()?)
    }

    /// What the lambda gives for `item`. Without a lambda, that is the item.
    #[inline(always)]
    fn apply(&mut self, item: &Value) -> Result<Value> {
        match self.apply_quickly(item)? {
            number if number.is_nan() => self.apply_in_full(item),
            number => Ok(number.into()),
        }
    }

    /// [`apply`](Self::apply) for what must be a number.
    #[inline(always)]
    fn number_for(&mut self, item: &Value) -> Result<f64> {
        match self.apply_quickly(item)? {
            number if number.is_nan() => Ok(self.apply_in_full(item)?.to_number()?),
            number => Ok(number),
        }
    }

    /// Pays for the lambda, and tries the short cut.
    #[inline(always)]
    fn apply_quickly(&self, item: &Value) -> Result<f64> {
        let Some(Expr::Lambda(lambda)) = self.arguments.get(1) else {
            self.budget.spend(1)?;
            return Ok(if let Value::Float(real) = item { *real } else { f64::NAN });
        };
        self.budget.spend(lambda.steps as usize)?;
        Ok(lambda.number.get(self.env.board, Some(&Bound { value: item, next: self.env.bound })))
    }

    fn apply_in_full(&mut self, item: &Value) -> Result<Value> {
        let bound = Some(&Bound { value: item, next: self.env.bound });
        let value = match self.arguments.get(1) {
            Some(Expr::Lambda(lambda)) => match lambda.place.get(self.env.board, bound) {
                Some(part) => part,
                None => {
                    return lambda.body.value(&mut Env { board: self.env.board, budget: self.budget, bound });
                }
            },
            _ => item,
        };
        self.budget.scan(value)?;
        Ok(value.clone())
    }
}

#[cold]
fn refuse(cause: impl Into<String>) -> ScriptError {
    Cause::Other(cause.into()).into()
}

/// True and false are the numbers that comparisons give.
fn truth(holds: bool) -> Value {
    f64::from(holds).into()
}
