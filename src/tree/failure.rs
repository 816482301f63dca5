//! The error of a leaf.

use std::any::Any;
use std::fmt::Display;

use crate::blackboard::{EntryError, Text};
use crate::script::{Script, ScriptError};

/// Why a leaf failed. Anything that can be displayed converts to one, so `?` works on any error.
#[derive(Clone, Debug)]
pub struct Failure {
    pub(super) reason: Text,
    pub(super) fatal: bool,
    pub(super) is_unset: bool,
}

impl Failure {
    /// An error that no Fallback may recover from: it halts the tree and ends the run.
    #[cold]
    pub fn fatal(cause: impl Display) -> Self {
        Self { fatal: true, ..cause.into() }
    }

    /// The [fatal](Self::fatal) error of a script.
    #[cold]
    #[inline(never)]
    pub(super) fn of_script(script: &Script, cause: &ScriptError) -> Self {
        Self { is_unset: cause.is_unset(), ..Self::fatal(script.blame(cause)) }
    }

    /// The same for an entry.
    #[cold]
    pub(super) fn of_entry(cause: EntryError) -> Self {
        Self { is_unset: matches!(cause, EntryError::Unset(_)), ..Self::fatal(cause) }
    }

    /// The reason, as it is shown.
    pub fn reason(&self) -> &Text {
        &self.reason
    }
}

impl<E: Display> From<E> for Failure {
    #[cold]
    fn from(cause: E) -> Self {
        Self { reason: arcstr::format!("{cause}"), fatal: false, is_unset: false }
    }
}

#[cold]
pub(crate) fn panic_reason(panic: Box<dyn Any + Send>) -> Failure {
    let text =
        panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    format_args!("panicked: {}", text.unwrap_or("no message")).into()
}
