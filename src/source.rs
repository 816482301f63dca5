//! The files that users write: their text, places in them, their XML, and the faults that are found there.

mod diagnostic;
mod files;
pub mod limits;
pub(crate) mod xml;

pub(crate) use diagnostic::Faults;
pub use diagnostic::{Diagnostic, Diagnostics, Fault, Severity};
pub(crate) use files::{Place, Source, decode_file};
