//! What a tick returns, and what a viewer is shown.

use std::fmt;

use crate::blackboard::{FromValue, Mismatch, Type, Value};

/// The result of ticking a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Not finished: tick again, or halt.
    Running,
    /// Finished well.
    Success,
    /// Finished badly.
    Failure,
    /// Not run, which the parent steps over.
    Skipped,
}

impl Status {
    /// In the order of their discriminants.
    pub(super) const ALL: [Self; 4] = [Self::Running, Self::Success, Self::Failure, Self::Skipped];

    /// Whether this is SUCCESS or FAILURE.
    #[inline]
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Success | Self::Failure)
    }

    /// The status in capitals.
    pub fn as_str(self) -> &'static str {
        Shown::from(self).as_str()
    }
}

impl From<bool> for Status {
    #[inline]
    fn from(success: bool) -> Self {
        if success { Self::Success } else { Self::Failure }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromValue for Status {
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        Self::ALL
            .into_iter()
            .find(|status| matches!(value, Value::Text(text) if text == status.as_str()))
            .ok_or_else(|| Mismatch::new(value, "SUCCESS, FAILURE, RUNNING or SKIPPED"))
    }
}

/// A node's latest result. It stays on show after the parent has reset the node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shown {
    /// Never ticked.
    #[default]
    Idle,
    /// Running.
    Running,
    /// Halted, but its worker has not ended yet.
    Halting,
    /// Idle, after a halt.
    Halted,
    /// Succeeded.
    Success,
    /// Failed.
    Failure,
    /// Skipped.
    Skipped,
}

impl Shown {
    /// The status in capitals. A halted node is IDLE.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle | Self::Halted => "IDLE",
            Self::Running => "RUNNING",
            Self::Halting => "HALTING",
            Self::Success => "SUCCESS",
            Self::Failure => "FAILURE",
            Self::Skipped => "SKIPPED",
        }
    }
}

impl From<Status> for Shown {
    fn from(status: Status) -> Self {
        match status {
            Status::Running => Self::Running,
            Status::Success => Self::Success,
            Status::Failure => Self::Failure,
            Status::Skipped => Self::Skipped,
        }
    }
}

/// One node, after a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeState {
    /// Its latest result.
    pub shown: Shown,
    /// Whether that tick reached it.
    pub ticked: bool,
}
