//! A navigation goal, from its acceptance to its result.

use std::time::Duration;

use tokio::sync::watch;
use tracing::{info, warn};

use super::actions::NavigateAction;
use super::compose;
use crate::blackboard::Value;
use crate::ros::node::served_call::ServedCall;
use crate::ros::node::succession::{CANCELLED, PREEMPTED, Successor};
use crate::ros::rcl::{ActionType, GoalStatus, ServerGoal};
use crate::runtime;
use crate::text::printable;

pub struct Navigation {
    pub action: &'static NavigateAction,
    pub ty: ActionType,
    pub handle: ServerGoal,
    pub call: ServedCall,
    /// Its pose or poses.
    pub target: Value,
    /// The tree that it names, or else the default one.
    pub tree: String,
    /// The ROS time of its acceptance.
    pub accepted: Duration,
    /// It changes when the navigator stops taking goals, and then says why. Dropping it says that the goal has ended.
    pub admission: watch::Receiver<GoalAdmission>,
}

/// Whether goals are taken, or why not.
pub type GoalAdmission = Result<(), &'static str>;

impl Navigation {
    /// Why it may not go on, if the navigator has stopped taking goals since it came.
    pub fn revoked(&self) -> Option<&'static str> {
        let has_changed = self.admission.has_changed().unwrap_or(true);
        has_changed.then(|| self.admission.borrow().err().unwrap_or("the navigator was deactivated"))
    }

    /// Why it is unwanted.
    pub fn stop_reason(&self) -> &'static str {
        self.revoked().unwrap_or(CANCELLED)
    }

    /// Returns once its client or the navigator wants it to end.
    pub async fn unwanted(&self) {
        let mut admission = self.admission.clone();
        tokio::select! {
            () = self.handle.cancel_requested() => {}
            _ = admission.changed() => {}
        }
    }

    pub fn finish(self, status: GoalStatus, error_code: u16, reason: &str) {
        let reason = reason.lines().map(printable).collect::<Vec<_>>().join("\n");
        match status {
            GoalStatus::Aborted if reason != PREEMPTED => warn!("{} aborted: {reason}", self.action.name),
            GoalStatus::Aborted => info!("{} was {PREEMPTED}", self.action.name),
            _ if !reason.is_empty() => warn!("{} {reason}", self.action.name),
            GoalStatus::Canceled => info!("{} was cancelled", self.action.name),
            _ => info!("{} succeeded", self.action.name),
        }
        let result = compose(
            self.ty.result,
            [("error_code", error_code.into()), ("error_msg", reason.as_str().into())],
        );
        self.call.end(status, &reason, &result);
        runtime::handle().spawn_blocking(move || (self.handle.finish(status, result), drop(self.admission)));
    }
}

impl Successor for Navigation {
    fn is_unwanted(&self) -> bool {
        self.handle.is_canceling() || self.revoked().is_some()
    }

    fn give_up(self, reason: &str) {
        match self.handle.is_canceling() {
            true => self.finish(GoalStatus::Canceled, 0, ""),
            false => {
                let reason = self.revoked().unwrap_or(reason);
                self.finish(GoalStatus::Aborted, 0, reason);
            }
        }
    }

    fn abort(self, reason: &str) {
        self.finish(GoalStatus::Aborted, 0, reason);
    }
}
