//! The tree as an action server: each goal is one run.

use std::convert::Infallible;
use std::sync::Arc;

use tokio::sync::{Mutex, watch};
use tracing::warn;

use super::mapping::ServedAction;
use super::starter::{StartError, Starter};
use crate::blackboard::{Text, Value};
use crate::executor::{Permit, Refusal, RunState, Snapshot};
use crate::ros::rcl::{ActionServer, GoalRequest, GoalStatus, Node, ServerGoal};
use crate::ros::vital;
use crate::worker::{HaltState, Halted};

/// The action, while it is offered.
pub struct Served {
    _action: ActionServer,
    server: Arc<Server>,
}

struct Server {
    action: Arc<ServedAction>,
    starter: Arc<Starter>,
    /// Held by the goal that is being served.
    turn: Arc<Mutex<()>>,
    /// Each unfinished goal has a receiver.
    unfinished: watch::Sender<()>,
}

/// How a goal's run ended.
struct Ending {
    status: GoalStatus,
    reason: String,
    last: Option<Arc<Snapshot>>,
}

impl Served {
    pub fn start(action: Arc<ServedAction>, node: &Node, starter: Arc<Starter>) -> Result<Self, String> {
        let server =
            Arc::new(Server { action, starter, turn: Arc::default(), unfinished: watch::Sender::default() });
        let receiver = server.clone();
        let action = ActionServer::new(
            node,
            &server.action.name,
            server.action.ty,
            server.starter.clock.reader(),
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

impl Server {
    /// A goal is accepted before the tree loads, which may take longer than a client waits for that answer.
    fn receive(self: &Arc<Self>, request: GoalRequest) -> Result<(), super::StartUpError> {
        let turn = self.turn.clone().try_lock_owned().map_err(|_| Refusal::Busy)?;
        let entries = self.action.goal.read(request.goal())?;
        let (unfinished, permit) = (self.unfinished.subscribe(), self.starter.executor.admit()?);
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

    async fn perform(&self, goal: &ServerGoal, permit: Permit, entries: Vec<(Text, Value)>) -> Ending {
        let number = permit.number();
        let mut run = std::pin::pin!(self.run(goal, permit, entries));
        let (outcome, cancelled) = tokio::select! {
            outcome = &mut run => (outcome, false),
            () = goal.cancel_requested() => {
                self.starter.executor.stop_run(number);
                (run.await, true)
            }
        };
        let left = self.starter.executor.left();
        let state = outcome.as_ref().map(|last| last.state);
        let (status, reason) = match state {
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
        };
        Ending { status, reason, last: outcome.ok() }
    }

    /// Does the run, and returns its last snapshot once none of its goals is known to be live.
    async fn run(
        &self,
        goal: &ServerGoal,
        permit: Permit,
        entries: Vec<(Text, Value)>,
    ) -> Result<Arc<Snapshot>, StartError> {
        let (started, executor) = (self.starter.start(permit, entries).await?, &self.starter.executor);
        let mut feedback =
            Feedback { server: self, goal, sent: self.action.feedback.values(None), warned: false };
        let last = tokio::select! {
            last = started.ended => last.map_err(|_| Refusal::Closed)?,
            never = feedback.follow() => match never {},
        };
        feedback.give(&last);
        // To the client, a goal that has ended means that the robot has stopped.
        let may_be_live =
            |one: &Halted| one.state != HaltState::Detached && one.worker.node_in(&last.outline).is_some();
        executor.tracker().wait_for(|halted| (!halted.iter().any(may_be_live)).then_some(())).await;
        Ok(last)
    }

    fn finish(&self, goal: ServerGoal, Ending { mut status, mut reason, last }: Ending) {
        let values = self.action.result.values(last.as_deref());
        let (mut result, misfit) = self.action.result.write(&values, self.starter.clock.now());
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
struct Feedback<'a> {
    server: &'a Server,
    goal: &'a ServerGoal,
    sent: Vec<Option<Value>>,
    warned: bool,
}

impl Feedback<'_> {
    async fn follow(&mut self) -> Infallible {
        if self.sent.is_empty() {
            return std::future::pending().await;
        }
        let (mut snapshots, mut entries) = (self.server.starter.executor.subscribe(), Arc::default());
        loop {
            // One that has waited in the queue may be abridged, or be of the run before.
            let _ = snapshots.recv().await;
            let latest = self.server.starter.executor.latest();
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
            let (feedback, misfit) = mapping.write(&values, self.server.starter.clock.now());
            let fault = misfit.or_else(|| self.goal.feedback(feedback).err().map(|cause| cause.to_string()));
            if let Some(fault) = fault.filter(|_| !std::mem::replace(&mut self.warned, true)) {
                warn!("cannot give feedback: {fault}");
            }
            self.sent = values;
        }
    }
}
