//! When and how a served goal ends with its run.

use std::sync::Arc;

use super::starter::StartError;
use crate::executor::{Executor, Refusal, RunState, Snapshot};
use crate::ros::rcl::GoalStatus;
use crate::worker::{HaltState, Halted};

/// A run's last snapshot, or why there was no run.
pub type RunOutcome = Result<Arc<Snapshot>, StartError>;

/// Returns once none of the goals of the run that ended with `last` is known to be live. To a client, a goal that has
/// ended means that the robot has stopped.
pub async fn settled(executor: &Executor, last: &Snapshot) {
    let may_be_live =
        |one: &Halted| one.state != HaltState::Detached && one.worker.node_in(&last.outline).is_some();
    executor.tracker().wait_for(|halted| (!halted.iter().any(may_be_live)).then_some(())).await;
}

/// The goal's status, and the reason for it.
pub fn verdict(executor: &Executor, outcome: &RunOutcome, cancelled: bool) -> (GoalStatus, String) {
    let left = executor.left();
    let state = outcome.as_ref().map(|last| last.state);
    match state {
        Ok(RunState::Stopped) | Err(StartError::Refused(Refusal::Stopped)) if !left.is_empty() => {
            (GoalStatus::Aborted, format!("stopped, but {}", left.join("; ")))
        }
        Ok(RunState::Stopped) | Err(StartError::Refused(Refusal::Stopped)) if cancelled => {
            (GoalStatus::Canceled, "cancelled".into())
        }
        Ok(RunState::Stopped) => (GoalStatus::Aborted, "the run was stopped".into()),
        Ok(state) => (
            if state == RunState::Success { GoalStatus::Succeeded } else { GoalStatus::Aborted },
            outcome.iter().map(|last| last.message.as_str()).collect(),
        ),
        Err(refusal) => (GoalStatus::Aborted, refusal.to_string()),
    }
}
