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

/// Whether a stop ended the run, or came while its tree was loading.
pub fn was_stopped(outcome: &RunOutcome) -> bool {
    let state = outcome.as_ref().map(|last| last.state);
    matches!(state, Ok(RunState::Stopped) | Err(StartError::Refused(Refusal::Stopped)))
}

/// The goal's status, and the reason for it.
pub fn verdict(executor: &Executor, outcome: &RunOutcome, cancelled: bool) -> (GoalStatus, String) {
    let (left, is_stopped) = (executor.left(), was_stopped(outcome));
    match outcome {
        _ if is_stopped && !left.is_empty() => {
            (GoalStatus::Aborted, format!("stopped, but {}", left.join("; ")))
        }
        _ if is_stopped && cancelled => (GoalStatus::Canceled, "cancelled".into()),
        Ok(_) if is_stopped => (GoalStatus::Aborted, STOPPED.into()),
        Ok(last) if last.state == RunState::Success => (GoalStatus::Succeeded, last.message.to_string()),
        Ok(last) => (GoalStatus::Aborted, last.message.to_string()),
        Err(refusal) => (GoalStatus::Aborted, refusal.to_string()),
    }
}
