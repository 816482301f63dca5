//! The script language of BehaviorTree.CPP, with access to a message's fields and a list's items.

mod eval;
mod expr;
mod lexer;
mod parser;

pub(crate) use eval::nearly_equal;
pub use parser::MAX_DEPTH;

use crate::blackboard::{Blackboard, EntryError, Mismatch, Scope, Slot, Text, Value};
use expr::Expr;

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
    #[error("`{0}` does not exist yet; `:=` creates it")]
    Undeclared(Text),
    #[error("{0} has no field `{1}`")]
    NoField(Text, Text),
    #[error("index {0} is outside a list of {1}")]
    OutOfRange(f64, usize),
    #[error("a string has grown past {} bytes", eval::MAX_TEXT)]
    TextTooLong,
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
#[derive(Debug)]
pub struct Script {
    statements: Box<[Expr]>,
    text: Text,
}

impl Script {
    /// Compiles `text`, which must hold at least one statement.
    pub fn compile(text: &Text, names: &mut dyn Names) -> Result<Self, SyntaxError> {
        Ok(Self { statements: parser::parse(text, names)?, text: text.clone() })
    }

    /// The script as it was written.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// Whether the script is written for what it assigns, and not for a verdict.
    pub(crate) fn ends_with_assignment(&self) -> bool {
        matches!(self.statements.last(), Some(Expr::Assign(..)))
    }

    /// Says that `cause` arose in this script.
    #[cold]
    pub(crate) fn blame(&self, cause: &ScriptError) -> String {
        format!("{cause}, in the script `{}`", Value::Text(self.text.clone()).abridged(120))
    }

    /// Runs every statement.
    #[inline]
    pub fn run(&self, blackboard: &mut Blackboard) -> Result<(), ScriptError> {
        self.statements.iter().try_for_each(|statement| statement.run(blackboard))
    }

    /// Runs every statement. The last must give a number, and any but 0 is true.
    #[inline]
    pub fn test(&self, blackboard: &mut Blackboard) -> Result<bool, ScriptError> {
        let Some((last, others)) = self.statements.split_last() else { return Ok(false) };
        others.iter().try_for_each(|statement| statement.run(blackboard))?;
        Ok(last.number(blackboard)? != 0.0)
    }
}
