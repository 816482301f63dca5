//! Assignments to entries, and to their fields and items.

use super::eval::{Env, part};
use super::expr::{Arithmetic, Assignment, Expr};
use super::{Cause, Result};
use crate::blackboard::{Change, Slot, Value};

impl Expr {
    /// Evaluates for the effect alone.
    #[inline(never)]
    pub fn run(&self, env: &mut Env) -> Result<()> {
        match env.board.surroundings.is_explored.then(|| self.guess(env)).flatten() {
            Some(guessed) => guessed.map(drop),
            None => self.assign(env),
        }
    }

    #[inline]
    pub fn assign(&self, env: &mut Env) -> Result<()> {
        match self {
            Self::Assign(assignment, slot, value) => assignment.to_entry(*slot, value, env),
            Self::AssignPart(assignment, slot, sides) => {
                assignment.to_part(*slot, sides, false, env).map(drop)
            }
            other => other.value(env).map(drop),
        }
    }

    /// Whether its value can be no larger than that of an entry.
    fn is_excerpt(&self) -> bool {
        match self {
            Self::Call(call) => call.0.selects() && call.1[0].is_excerpt(),
            other => other.entry().is_some(),
        }
    }

    /// Adds the steps from the entry to this field or item of it.
    fn steps(&self, steps: &mut Vec<Value>, env: &mut Env) -> Result<()> {
        if let Some(whole) = self.whole() {
            whole.steps(steps, env)?;
            steps.push(self.step(env)?);
        }
        Ok(())
    }
}

impl Assignment {
    #[inline]
    fn to_entry(self, slot: Slot, source: &Expr, env: &mut Env) -> Result<()> {
        if self != Self::Create && !env.board.exists(slot) {
            return Err(Cause::Undeclared(env.board.key(slot).clone()).into());
        }
        // A subtree's key may stand for a part of its parent's entry.
        if env.board.whole(slot).is_some() {
            return self.change(slot, &Expr::Key(slot), &[], source, env);
        }
        let mut value = source.value(env)?;
        let is_untyped = source.is_untyped(env) && !matches!(self, Self::Update(_));
        if let Self::Update(operator) = self {
            if operator == Arithmetic::Add && env.board.get(slot).is_some_and(|held| held.length().is_some())
            {
                return Ok(env.board.change(slot, &[], Change::Append(value), env.budget)?);
            }
            let target = Expr::Key(slot);
            value = operator.combine((&target, target.value(env)?), (source, value), env)?;
        }
        if value.has_parts() && !source.is_excerpt() {
            env.budget.measure(&value, 0)?;
        }
        env.board.assign(slot, value)?;
        if is_untyped {
            env.board.mark_untyped(slot);
        }
        Ok(())
    }

    /// Gives the part's new value if it is `wanted`.
    pub(super) fn to_part(
        self,
        slot: Slot,
        [target, source]: &[Expr; 2],
        wanted: bool,
        env: &mut Env,
    ) -> Result<Value> {
        let mut steps = Vec::new();
        target.steps(&mut steps, env)?;
        self.change(slot, target, &steps, source, env)?;
        if wanted { read(slot, &steps, env) } else { Ok(Value::Bool(true)) }
    }

    fn change(self, slot: Slot, target: &Expr, steps: &[Value], source: &Expr, env: &mut Env) -> Result<()> {
        let (value, is_untyped) = (source.value(env)?, source.is_untyped(env));
        // `=` refuses a field that is misspelled, but `table[name] = x` may add one.
        let needed = match (self, target) {
            (Self::Create, _) => None,
            (Self::Replace, Expr::Item(_)) => Some(&steps[..steps.len() - 1]),
            _ => Some(steps),
        };
        let held = needed.map(|steps| read(slot, steps, env)).transpose()?;
        let change = match (self, held) {
            (Self::Update(Arithmetic::Add), Some(held)) if held.length().is_some() => Change::Append(value),
            (Self::Update(operator), Some(held)) => {
                env.budget.scan(&held)?;
                Change::Put(operator.combine((target, held), (source, value), env)?)
            }
            _ if is_untyped => Change::Put(value.typed_like(read(slot, steps, env).ok().as_ref())),
            _ => Change::Put(value),
        };
        Ok(env.board.change(slot, steps, change, env.budget)?)
    }
}

fn read(slot: Slot, steps: &[Value], env: &Env) -> Result<Value> {
    steps.iter().try_fold(env.entry(slot)?.clone(), |whole, step| {
        Ok(part(&whole, step, env.budget)?.ok_or_else(|| whole.lacks(step))?)
    })
}
