//! Evaluates a script that says something about a tree, at a time when its keys may have no value yet.

use super::eval::{Env, is_true};
use super::expr::{Expr, Unary};
use super::quick::Number;
use super::{Cause, Result, Script, ScriptError};
use crate::blackboard::{Blackboard, Budget, EntryError};

impl Script {
    /// Whether the last statement is true. Each test between `&&`, `||` and `!` is false if it reads a key that has
    /// no value.
    pub(crate) fn holds(&self, board: &mut Blackboard) -> Result<bool> {
        let number = self.test.get(board, None);
        if !number.is_nan() {
            return Ok(is_true(number));
        }
        let env = &mut Env { board, budget: &Budget::new(), bound: None };
        self.statements.last().map_or(Ok(false), |(last, _)| last.holds(env))
    }

    /// Whether it has one statement.
    pub(crate) fn is_expression(&self) -> bool {
        self.statements.len() == 1
    }
}

impl Expr {
    fn holds(&self, env: &mut Env) -> Result<bool> {
        match self {
            Self::Unary(Unary::Not, operand) => operand.holds(env).map(|holds| !holds),
            Self::Logic(logic, sides) if sides[0].holds(env)? == logic.decisive => Ok(logic.decisive),
            Self::Logic(_, sides) => sides[1].holds(env),
            test => {
                test.number(env).map(is_true).or_else(|cause| cause.is_unset().then_some(false).ok_or(cause))
            }
        }
    }
}

impl ScriptError {
    /// Whether it is that of reading an entry that has no value.
    pub(crate) fn is_unset(&self) -> bool {
        match &*self.0 {
            Cause::Call(_, cause) => cause.is_unset(),
            cause => matches!(cause, Cause::Entry(EntryError::Unset(_))),
        }
    }
}
