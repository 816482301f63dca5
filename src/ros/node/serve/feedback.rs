//! The feedback of a served goal.

use std::convert::Infallible;
use std::sync::Arc;

use tracing::warn;

use super::MissionServer;
use crate::blackboard::Value;
use crate::executor::{RunState, Snapshot};
use crate::ros::rcl::ServerGoal;

/// Publishes the mapped entries whenever they change.
pub struct FeedbackPublisher<'a> {
    server: &'a MissionServer,
    goal: &'a ServerGoal,
    sent: Vec<Option<Value>>,
    warned: bool,
}

impl<'a> FeedbackPublisher<'a> {
    pub fn new(server: &'a MissionServer, goal: &'a ServerGoal) -> Self {
        Self { server, goal, sent: server.action.feedback.values(None), warned: false }
    }

    pub async fn follow(&mut self) -> Infallible {
        if self.sent.is_empty() {
            return std::future::pending().await;
        }
        let (mut snapshots, mut entries) = (self.server.executor().subscribe(), Arc::default());
        loop {
            // One that has waited in the queue may be abridged, or be of the run before.
            let _ = snapshots.recv().await;
            let latest = self.server.executor().latest();
            let Some(snapshot) = latest.filter(|latest| latest.state == RunState::Running) else { continue };
            if !Arc::ptr_eq(
                &std::mem::replace(&mut entries, snapshot.blackboard.clone()),
                &snapshot.blackboard,
            ) {
                self.give(&snapshot);
            }
        }
    }

    pub fn give(&mut self, snapshot: &Snapshot) {
        let mapping = &self.server.action.feedback;
        let values = mapping.values(Some(snapshot));
        if values != self.sent {
            let (feedback, misfit) = mapping.write(&values, self.server.mission.starter.clock.now());
            let fault = misfit.or_else(|| self.goal.feedback(feedback).err().map(|cause| cause.to_string()));
            if let Some(fault) = fault.filter(|_| !std::mem::replace(&mut self.warned, true)) {
                warn!("cannot give feedback: {fault}");
            }
            self.sent = values;
        }
    }
}
