//! Explores every run of a tree, on the engine that will run it.
//!
//! A rehearsal is saved between ticks, and from each saved state every way through the next tick is taken. That gives
//! one graph, on which each rule is then searched for a shortest run that settles it.
//!
//! The first graph has more runs than are real: timers expire in any order, and each test of an unknown value goes
//! both ways. What holds there is proved. A run that is found there counts only once a fresh rehearsal has taken it.
//! If it does not, the rule is tried on a graph with the timers' lengths, and on one with samples for unknown values.

mod assumptions;
mod clocks;
mod cycles;
mod findings;
mod graph;
mod limits;
mod machine;
mod options;
mod passes;
mod report;
mod samples;
mod search;
mod store;
mod story;
mod task;
mod threads;
mod views;
mod waits;
mod warnings;
mod watcher;
mod witness;
mod world;
mod zone;

use std::time::Duration;

pub use assumptions::RulesFile;
pub use limits::Limits;
pub use report::{Example, Finding, Report, Verdict};

use crate::load::Loader;

/// A tree, and what is asked of it.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// Loads the tree.
    pub loader: &'a Loader<'a>,
    /// A path, `package://pkg/path`, or the XML itself.
    pub tree: &'a str,
    /// The assumptions and the rules.
    pub rules: &'a RulesFile,
    /// Whether the root starts again whenever it finishes.
    pub repeat: bool,
    /// Where to give up.
    pub limits: Limits,
}

impl Problem<'_> {
    /// Decides the rules. `progress` is told the number of states and the time so far, every two seconds.
    /// An error in the tree or the rules is ready to be printed.
    pub fn verify(&self, progress: &dyn Fn(usize, Duration)) -> Result<Report, String> {
        passes::verify(self, limits::Meter::new(self.limits, progress))
    }
}
