//! The tree as an action server: each goal is one run.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tracing::warn;

use super::mapping::ServedAction;
use super::mission::Mission;
use super::outcome::{settled, verdict};
use super::starter::StartError;
use crate::blackboard::{Text, Value};
use crate::executor::{Permit, Refusal, RunState, Snapshot};
use crate::ros::rcl::{ActionServer, GoalRequest, GoalStatus, Node, ServerGoal};
use crate::ros::vital;

/// How long a result is kept after its goal has ended, as in `rcl_action`.
const RESULT_EXPIRY: Duration = Duration::from_secs(10);

/// The action, while it is offered.
pub struct Served {
    _action: ActionServer,
    server: Arc<MissionServer>,
}

struct MissionServer {
    action: Arc<ServedAction>,
    mission: Mission,
    /// Held by the goal that is being served.
    turn: Arc<Mutex<()>>,
    /// Each unfinished goal has a receiver.
    unfinished: watch::Sender<()>,
}

/// How a goal's run ended.
struct GoalEnd {
    status: GoalStatus,
    reason: String,
    last: Option<Arc<Snapshot>>,
}

impl Served {
    pub fn start(action: Arc<ServedAction>, node: &Node, mission: Mission) -> Result<Self, String> {
        let server = Arc::new(MissionServer {
            action,
            mission,
            turn: Arc::default(),
            unfinished: watch::Sender::default(),
        });
        let receiver = server.clone();
        let action = ActionServer::new(
            node,
            &server.action.name,
            server.action.ty,
            server.mission.starter.clock.reader(),
            RESULT_EXPIRY,
            move |goal| {
                if let Err(cause) = receiver.receive(goal) {
                    warn!("rejected a goal for {}: {cause}", receiver.action.name);
                }
            },
        );
        let action = action.map_err(|cause| format!("parameter `serve.action`: {cause}"))?;
        Ok(Self { _action: action, server })
    }

    /// Returns once the served goal has its result. It gets none while a goal of its run may be live, even at the exit:
    /// its client must take the server for lost, not the work for ended.
    pub async fn close(&self) {
        self.server.unfinished.closed().await;
    }
}

impl MissionServer {
    /// A goal is accepted before the tree loads, which may take longer than a client waits for that answer.
    fn receive(self: &Arc<Self>, request: GoalRequest) -> Result<(), super::StartUpError> {
        let turn = self.turn.clone().try_lock_owned().map_err(|_| Refusal::Busy)?;
        let entries = self.action.goal.read(request.goal())?;
        let (unfinished, permit) = (self.unfinished.subscribe(), self.mission.starter.executor.admit()?);
        let server = self.clone();
        vital::spawn_task("the served action", async move {
            // A goal whose client has no handle to cancel it with must not run.
            let goal = match tokio::task::spawn_blocking(|| request.accept()).await {
                Ok(Ok(goal)) => goal,
                _ => {
                    return warn!(
                        "dropped a goal for {}, since its acceptance could not be sent",
                        server.action.name
                    );
                }
            };
            let ending = server.perform(&goal, permit, entries).await;
            // The client may send its next goal the moment that it has this result.
            drop(turn);
            tokio::task::spawn_blocking(move || (server.finish(goal, ending), drop(unfinished)));
        });
        Ok(())
    }

    async fn perform(&self, goal: &ServerGoal, permit: Permit, entries: Vec<(Text, Value)>) -> GoalEnd {
        let number = permit.number();
        let mut run = std::pin::pin!(self.run(goal, permit, entries));
        let (outcome, cancelled) = tokio::select! {
            outcome = &mut run => (outcome, false),
            () = goal.cancel_requested() => {
                self.mission.starter.executor.stop_run(number);
                (run.await, true)
            }
        };
        let (status, reason) = verdict(&self.mission.starter.executor, &outcome, cancelled);
        GoalEnd { status, reason, last: outcome.ok() }
    }

    /// Does the run, and returns its last snapshot once none of its goals is known to be live.
    async fn run(
        &self,
        goal: &ServerGoal,
        permit: Permit,
        entries: Vec<(Text, Value)>,
    ) -> Result<Arc<Snapshot>, StartError> {
        let (started, executor) =
            (self.mission.start(permit, entries).await?, &self.mission.starter.executor);
        let mut feedback =
            FeedbackPublisher { server: self, goal, sent: self.action.feedback.values(None), warned: false };
        let last = tokio::select! {
            last = started.ended => last.map_err(|_| Refusal::Closed)?,
            never = feedback.follow() => match never {},
        };
        feedback.give(&last);
        settled(executor, &last).await;
        Ok(last)
    }

    fn finish(&self, goal: ServerGoal, GoalEnd { mut status, mut reason, last }: GoalEnd) {
        let values = self.action.result.values(last.as_deref());
        let (mut result, misfit) = self.action.result.write(&values, self.mission.starter.clock.now());
        if let Some(misfit) = misfit {
            warn!("the result is incomplete: {misfit}");
            if status == GoalStatus::Succeeded {
                (status, reason) = (GoalStatus::Aborted, misfit);
            }
        }
        self.action.result.fill_unmapped(&mut result, "success", &(status == GoalStatus::Succeeded).into());
        self.action.result.fill_unmapped(&mut result, "message", &reason.into());
        goal.finish(status, result);
    }
}

/// Publishes the mapped entries whenever they change.
struct FeedbackPublisher<'a> {
    server: &'a MissionServer,
    goal: &'a ServerGoal,
    sent: Vec<Option<Value>>,
    warned: bool,
}

impl FeedbackPublisher<'_> {
    async fn follow(&mut self) -> Infallible {
        if self.sent.is_empty() {
            return std::future::pending().await;
        }
        let (mut snapshots, mut entries) = (self.server.mission.starter.executor.subscribe(), Arc::default());
        loop {
            // One that has waited in the queue may be abridged, or be of the run before.
            let _ = snapshots.recv().await;
            let latest = self.server.mission.starter.executor.latest();
            let Some(snapshot) = latest.filter(|latest| latest.state == RunState::Running) else { continue };
            if !Arc::ptr_eq(
                &std::mem::replace(&mut entries, snapshot.blackboard.clone()),
                &snapshot.blackboard,
            ) {
                self.give(&snapshot);
            }
        }
    }

    fn give(&mut self, snapshot: &Snapshot) {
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
