//! What a verification has found.

use crate::blackboard::Text;
use crate::rules::Rule;
use crate::tree::TickError;

/// A run that a rehearsal has been seen to take.
#[derive(Clone, Debug)]
pub struct Example {
    /// Each tick or stop, in words.
    pub steps: Vec<String>,
    /// The index of the step from which the rest is repeated for ever.
    pub repeats_from: Option<usize>,
    /// A file for [`Replay`](crate::sim::Replay). It goes round a cycle three times.
    pub replay: String,
    /// The error in its last step.
    pub(super) error: Option<TickError>,
}

/// What has become of a rule.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It holds of every run. A `possible` rule comes with a run that shows it.
    Proved(Option<Example>),
    /// With a run that breaks it, unless it is a `possible` rule that no run shows.
    Violated(Option<Example>),
    /// With the cause, and what would help.
    Undecided(String),
}

impl Verdict {
    /// `proved`, `violated` or `undecided`.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Proved(_) => "proved",
            Self::Violated(_) => "violated",
            Self::Undecided(_) => "undecided",
        }
    }

    /// The run that it comes with.
    pub fn example(&self) -> Option<&Example> {
        match self {
            Self::Proved(example) | Self::Violated(example) => example.as_ref(),
            Self::Undecided(_) => None,
        }
    }
}

/// Something that is looked for in every tree.
#[derive(Clone, Debug)]
pub struct Finding {
    /// `never_runs`, `never_succeeds`, `never_applies`, `can_hang`, `unset_key`, `script_error` or `two_goals`.
    pub kind: &'static str,
    /// Whether no tree is meant to be like that.
    pub is_error: bool,
    /// What was found, and where.
    pub message: String,
    /// A run that shows it, if it is about one.
    pub example: Option<Example>,
}

/// The result of [`Problem::verify`](super::Problem::verify).
#[derive(Clone, Debug)]
pub struct Report {
    /// In the order of their file.
    pub rules: Vec<(Rule, Verdict)>,
    /// What has been found besides.
    pub findings: Vec<Finding>,
    /// Why there may be more to find, if there may.
    pub incomplete: Option<String>,
    /// The leaves whose halted goals are assumed to end within their `halt_timeout`.
    pub assumed_to_halt: Vec<Text>,
    /// How many states the largest search had.
    pub states: usize,
    /// What is legal, but likely wrong.
    pub warnings: Vec<String>,
}
