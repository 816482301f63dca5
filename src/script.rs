//! The script language of BehaviorTree.CPP, with lists, records, functions and poses.
//!
//! - [`Names`] gives a script's names their meaning. A name is a lambda's parameter, else a [`Names::constant`], which may
//!   be any value, else a [`Names::slot`], which may be a part of an entry. A name before `(` is a function's.
//! - [`Names::read`] hears of each path that is read. What goes to a function or a lambda is read whole.
//! - `flow` tells `check` what a script reads and assigns, with the types where they are plain.
//! - [`Script::uses`] says whether a script calls `now` or `random`. [`Surroundings::used`](crate::blackboard::Surroundings)
//!   says whether any has done so, also one that was compiled during the run.

mod assign;
mod claim;
mod compare;
mod concat;
mod eval;
mod expr;
mod flow;
mod functions;
mod guess;
mod lexer;
mod operators;
mod parser;
mod quick;

pub(crate) use compare::nearly_equal;
pub(crate) use flow::{Access, POSE_STAMPED, TRANSFORM_STAMPED};
pub use parser::MAX_DEPTH;

use crate::blackboard::{
    Blackboard, Budget, EntryError, Limit, Mismatch, PartError, Scope, Slot, Text, Uses, Value,
};
use eval::Env;
use expr::Expr;
use quick::{Number, Quick, QuickAssignment};

type Result<T, E = ScriptError> = std::result::Result<T, E>;

/// Why a script does not compile.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The cause.
    pub message: String,
    /// Where it lies in the script, in bytes.
    pub offset: usize,
}

/// Why a script could not be evaluated. Boxed, to keep results small.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ScriptError(Box<Cause>);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Entry(#[from] EntryError),
    #[error(transparent)]
    Operand(#[from] Mismatch),
    #[error("`{0}` does not exist yet; give it a first value with `:=`")]
    Undeclared(Text),
    #[error(transparent)]
    Part(#[from] PartError),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error("`{0}`: {1}")]
    Call(&'static str, ScriptError),
    #[error("{0}")]
    Other(String),
}

impl<T: Into<Cause>> From<T> for ScriptError {
    #[cold]
    fn from(cause: T) -> Self {
        Self(Box::new(cause.into()))
    }
}

/// Gives the names in a script their meaning.
pub trait Names {
    /// The entry that `name` stands for. `written` is true where the script gives it a new value.
    fn slot(&mut self, name: &str, written: bool) -> Slot;

    /// The constant that `name` stands for, if it is one.
    fn constant(&self, _name: &str) -> Option<Value> {
        None
    }

    /// Told of each read of `slot`, with the path that follows its name, in which every index is written `[0]`.
    fn read(&mut self, _slot: Slot, _path: &str) {}

    /// Told that the script does not need `slot` to have a value, as in `exists(key)`.
    fn optional(&mut self, _slot: Slot) {}

    /// Is told that the script assigns to the entry, or to a part of it, in any way.
    fn changed(&mut self, _slot: Slot) {}

    /// The names of the functions that it adds.
    fn functions(&self) -> &'static [&'static str] {
        &[]
    }

    /// The entry that will hold the result of a call of such a function, given the text of each argument.
    fn call(&mut self, name: &str, _arguments: &[&str]) -> Result<Slot, String> {
        Err(format!("there is no function `{name}`"))
    }
}

impl Names for (&mut Blackboard, Scope) {
    fn slot(&mut self, name: &str, _written: bool) -> Slot {
        self.0.resolve(self.1, name)
    }

    fn constant(&self, name: &str) -> Option<Value> {
        self.0.constants.get(name).cloned()
    }
}

/// A compiled script, bound to the entries of one blackboard.
pub struct Script {
    statements: Box<[(Expr, QuickAssignment)]>,
    /// The short cut to the number of a script that is one expression.
    test: Quick,
    text: Text,
    uses: Uses,
    reason: Option<Slot>,
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Script").field(&self.text).finish()
    }
}

impl Script {
    fn new(statements: Vec<Expr>, text: Text, uses: Uses, reason: Option<Slot>) -> Self {
        let test = if let [only] = &*statements { Quick::new(only) } else { Quick::none() };
        let with_short_cut = |statement| {
            let quick = QuickAssignment::new(&statement);
            (statement, quick)
        };
        Self { statements: statements.into_iter().map(with_short_cut).collect(), test, text, uses, reason }
    }

    /// Compiles `text`, which must hold at least one statement.
    pub fn compile(text: &Text, names: &mut dyn Names) -> Result<Self, SyntaxError> {
        parser::parse(text, names)
    }

    /// The script as it was written.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// Whether the script is written for what it assigns, and not for a verdict.
    pub(crate) fn ends_with_assignment(&self) -> bool {
        matches!(self.statements.last(), Some((Expr::Assign(..) | Expr::AssignPart(..), _)))
    }

    /// Says that `cause` arose in this script.
    #[cold]
    pub(crate) fn blame(&self, cause: &ScriptError) -> String {
        format!("{cause}, in the script `{}`", Value::Text(self.text.clone()).abridged(120))
    }

    /// What it may read besides the entries.
    pub fn uses(&self) -> Uses {
        self.uses
    }

    /// The entry `_reason`, if the script reads it.
    pub(crate) fn reason(&self) -> Option<Slot> {
        self.reason
    }

    /// Runs every statement.
    #[inline]
    pub fn run(&self, blackboard: &mut Blackboard) -> Result<()> {
        let mut rest = &*self.statements;
        while let [(_, quick), others @ ..] = rest {
            if !quick.0(blackboard) {
                return run_in_full(rest, blackboard, &Budget::new());
            }
            rest = others;
        }
        Ok(())
    }

    /// Runs every statement. The last must give a number, and any but 0 and NaN is true.
    #[inline]
    pub fn test(&self, blackboard: &mut Blackboard) -> Result<bool> {
        self.number(blackboard).map(eval::is_true)
    }

    /// Runs every statement, and gives the number that the last must give.
    #[inline]
    pub(crate) fn number(&self, blackboard: &mut Blackboard) -> Result<f64> {
        let number = self.test.get(blackboard, None);
        if number.is_nan() { self.number_in_full(blackboard) } else { Ok(number) }
    }

    #[inline(never)]
    fn number_in_full(&self, board: &mut Blackboard) -> Result<f64> {
        let Some(((last, _), others)) = self.statements.split_last() else { return Ok(0.0) };
        let budget = &Budget::new();
        run_in_full(others, board, budget)?;
        last.number(&mut Env { board, budget, bound: None })
    }
}

#[inline(never)]
fn run_in_full(
    statements: &[(Expr, QuickAssignment)],
    board: &mut Blackboard,
    budget: &Budget,
) -> Result<()> {
    for (statement, quick) in statements {
        if !quick.0(board) {
            statement.run(&mut Env { board, budget, bound: None })?;
        }
    }
    Ok(())
}
