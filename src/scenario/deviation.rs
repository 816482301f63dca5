//! How a scenario is told to have failed.

use std::fmt;

use crate::text::printable;

/// One thing that was not as expected.
pub struct Deviation {
    what: String,
    expected: String,
    got: String,
}

impl Deviation {
    pub(super) fn new(what: impl Into<String>, expected: impl Into<String>, got: impl Into<String>) -> Self {
        Self { what: what.into(), expected: expected.into(), got: got.into() }
    }
}

/// Three lines or, with `{:#}`, one.
impl fmt::Display for Deviation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [what, expected, got] = [&self.what, &self.expected, &self.got].map(|text| printable(text));
        match f.alternate() {
            true => write!(f, "{what}: expected {expected}, got {got}"),
            false => write!(f, "{what}\n  expected: {expected}\n       got: {got}"),
        }
    }
}
