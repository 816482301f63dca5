//! A goal of the served action, from its arrival to its result.

use std::sync::Arc;

use tokio::sync::watch;
use tracing::{info, warn};

use super::MissionServer;
use crate::blackboard::{Text, Value};
use crate::executor::{Permit, Snapshot};
use crate::ros::node::outcome::STOPPED;
use crate::ros::node::served_call::ServedCall;
use crate::ros::node::succession::Successor;
use crate::ros::rcl::{GoalStatus, ServerGoal};
use crate::runtime;

/// What is known of a goal when it arrives.
pub struct Arrival {
    pub server: Arc<MissionServer>,
    /// The ID of the tree that it names, if goals name theirs, or why it cannot have that one.
    pub tree: Result<Option<String>, String>,
    pub entries: Vec<(Text, Value)>,
    /// It has one unless another goal was on.
    pub permit: Option<Permit>,
    /// The executor's count of stops at that time.
    pub stops: u64,
    /// Says that it is on.
    pub turn: Arc<()>,
    /// Says that it has no result yet.
    pub unfinished: watch::Receiver<()>,
}

pub struct MissionGoal {
    pub handle: ServerGoal,
    pub arrival: Arrival,
    pub call: ServedCall,
}

impl MissionGoal {
    /// Whether a stop or a signal has come since it did.
    pub fn is_stopped(&self) -> bool {
        self.arrival.server.executor().stops() != self.arrival.stops
    }

    /// Sends the result, whose keys are read from `last`.
    pub fn finish(self, mut status: GoalStatus, mut reason: String, last: Option<Arc<Snapshot>>) {
        let Self { handle, call, arrival: Arrival { server, permit, turn, unfinished, .. } } = self;
        // The client may send its next goal the moment that it has this result.
        drop((permit, turn));
        runtime::handle().spawn_blocking(move || {
            let mapping = &server.action.result;
            let (mut result, misfit) =
                mapping.write(&mapping.values(last.as_deref()), server.mission.starter.clock.now());
            if let Some(misfit) = misfit {
                warn!("the result is incomplete: {misfit}");
                if status == GoalStatus::Succeeded {
                    (status, reason) = (GoalStatus::Aborted, misfit);
                }
            }
            mapping.fill_unmapped(&mut result, "success", &(status == GoalStatus::Succeeded).into());
            mapping.fill_unmapped(&mut result, "message", &reason.as_str().into());
            call.end(status, &reason, &result);
            handle.finish(status, result);
            drop(unfinished);
        });
    }
}

impl Successor for MissionGoal {
    fn is_unwanted(&self) -> bool {
        self.handle.is_canceling() || self.is_stopped()
    }

    fn give_up(self, reason: &str) {
        match (self.handle.is_canceling(), self.is_stopped()) {
            (true, _) => self.finish(GoalStatus::Canceled, "cancelled".into(), None),
            (false, is_stopped) => self.abort(if is_stopped { STOPPED } else { reason }),
        }
    }

    fn abort(self, reason: &str) {
        info!("a goal for {} did not run: {reason}", self.arrival.server.action.name);
        self.finish(GoalStatus::Aborted, reason.into(), None);
    }
}
