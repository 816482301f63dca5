//! When and how a served goal ends with its run.

use std::sync::Arc;

use super::starter::StartError;
use crate::executor::{Executor, Refusal, RunState, Snapshot};
use crate::ros::rcl::GoalStatus;
use crate::worker::{HaltState, Halted};

/// The reason for which a goal is aborted after a stop.
pub const STOPPED: &str = "the run was stopped";

/// A run's last snapshot, or why there was no run.
pub type RunOutcome = Result<Arc<Snapshot>, StartError>;

/// Returns once none of the goals of the run that ended with `last` is known to be live. To a client, a goal that has
/// ended means that the robot has stopped.
pub async fn settled(executor: &Executor, last: &Snapshot) {
    let may_be_live =
        |one: &Halted| one.state != HaltState::Detached && one.worker.node_in(&last.outline).is_some();
    executor.tracker().wait_for(|halted| (!halted.iter().any(may_be_live)).then_some(())).await;
}

/// What was `done`, and what fell short in it.
pub fn with_faults(done: &str, faults: &[String]) -> String {
    if faults.is_empty() { done.into() } else { format!("{done}, but {}", faults.join("; ")) }
}

/// How a goal ends with its run. The status speaks of that run alone.
pub struct Verdict {
    pub status: GoalStatus,
    /// It can be empty for a success.
    pub reason: String,
    /// The run's workers that are not known to have ended.
    left: Vec<String>,
    cleanup_faults: Vec<String>,
    /// The workers of earlier runs that are not known to have ended.
    earlier: Vec<String>,
    has_failed: bool,
}

impl Verdict {
    /// `halted` is the reason to give if the run was halted, unless the goal's client has `cancelled` it.
    pub fn new(executor: &Executor, outcome: &RunOutcome, cancelled: bool, halted: &str) -> Self {
        let last = outcome.as_ref().ok();
        let is_own = |one: &&Halted| last.is_some_and(|last| one.worker.node_in(&last.outline).is_some());
        let (left, earlier) = executor.tracker().halted(|all| {
            let (own, others): (Vec<_>, Vec<_>) = all.iter().partition(is_own);
            (Halted::describe_left(own), Halted::describe_left(others))
        });
        let state = outcome.as_ref().map(|last| last.state);
        let is_stopped = matches!(state, Ok(RunState::Stopped) | Err(StartError::Refused(Refusal::Stopped)));
        let (status, reason) = match outcome {
            _ if is_stopped && !left.is_empty() => (GoalStatus::Aborted, "stopped".into()),
            _ if is_stopped && cancelled => (GoalStatus::Canceled, "cancelled".into()),
            _ if is_stopped => (GoalStatus::Aborted, halted.into()),
            Ok(last) if last.state == RunState::Success => (GoalStatus::Succeeded, last.reason.to_string()),
            Ok(last) => (GoalStatus::Aborted, last.reason.to_string()),
            Err(refusal) => (GoalStatus::Aborted, refusal.to_string()),
        };
        let cleanup_faults = last.map(|last| last.cleanup_faults.clone()).unwrap_or_default();
        let has_failed = matches!(state, Ok(RunState::Failure));
        Self { status, reason, left, cleanup_faults, earlier, has_failed }
    }

    /// Whether the robot may still be at work for this run.
    pub fn is_left(&self) -> bool {
        !self.left.is_empty()
    }

    /// Whether the reason is all that there is to say.
    pub fn is_plain(&self) -> bool {
        self.left.is_empty() && self.cleanup_faults.is_empty() && self.earlier.is_empty()
    }

    /// The reason, what fell short in the run, and what earlier runs have left.
    pub fn message(&self) -> String {
        let reason = if self.reason.is_empty() && !self.is_plain() { "succeeded" } else { &self.reason };
        let faults = [&self.left[..], &self.cleanup_faults].concat();
        let mut message = match self.has_failed {
            true => faults.iter().fold(reason.to_owned(), |message, fault| message + "; " + fault),
            false => with_faults(reason, &faults),
        };
        if !self.earlier.is_empty() {
            message += &format!("; still unaccounted for from an earlier run: {}", self.earlier.join("; "));
        }
        message
    }
}
