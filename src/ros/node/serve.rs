//! The tree as an action server: each goal is one run.

mod plan;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Mutex, watch};
use tracing::warn;

pub use self::plan::Plan;
use super::clock::RosClock;
use super::runner::{Refusal, Runner, Ticket};
use crate::blackboard::{Text, Value};
use crate::executor::{Busy, RunState, Snapshot};
use crate::ros::rcl::{ActionServer, GoalRequest, GoalStatus, Node, ServerGoal};
use crate::tree::Shown;

/// How often to look whether the goals that outlived a run have ended.
const LEFTOVER_POLL: Duration = Duration::from_millis(20);

/// The action, while it is offered.
pub struct Served {
    _action: ActionServer,
    server: Arc<Server>,
}

struct Server {
    plan: Plan,
    runner: Arc<Runner>,
    clock: RosClock,
    runtime: Handle,
    /// Held by the goal that is being served.
    turn: Arc<Mutex<()>>,
    /// Whether the process is about to exit. Each unfinished goal has a receiver.
    closing: watch::Sender<bool>,
}

/// How a goal's run ended.
struct Ending {
    status: GoalStatus,
    reason: String,
    last: Option<Arc<Snapshot>>,
}

impl Served {
    pub fn start(plan: Plan, node: &Node, runner: Arc<Runner>, clock: RosClock) -> Result<Self, String> {
        let (runtime, turn, closing) = (Handle::current(), Arc::default(), watch::Sender::new(false));
        let server = Arc::new(Server { plan, runner, clock, runtime, turn, closing });
        let receiver = server.clone();
        let action = ActionServer::new(
            node,
            &server.plan.action,
            server.plan.ty,
            server.clock.reader(),
            move |goal| {
                if let Err(cause) = receiver.receive(goal) {
                    warn!("rejected a goal for {}: {cause}", receiver.plan.action);
                }
            },
        );
        let action = action.map_err(|cause| format!("parameter `serve.action`: {cause}"))?;
        Ok(Self { _action: action, server })
    }

    /// Returns once the goal of a stopped run has its result, without waiting for what that run left.
    pub async fn close(&self) {
        self.server.closing.send_replace(true);
        self.server.closing.closed().await;
    }
}

impl Server {
    /// A goal is accepted before the tree loads, which may take longer than a client waits for that answer.
    fn receive(self: &Arc<Self>, request: GoalRequest) -> Result<(), super::Fault> {
        let turn = self.turn.clone().try_lock_owned().map_err(|_| Busy)?;
        let entries = self.plan.goal.read(request.goal())?;
        let (closing, ticket) = (self.closing.subscribe(), self.runner.reserve()?);
        let server = self.clone();
        self.runtime.spawn(async move {
            let goal = request.accept();
            let ending = server.perform(&goal, ticket, entries).await;
            // The client may send its next goal the moment that it has this result.
            drop(turn);
            server.finish(goal, ending);
            drop(closing);
        });
        Ok(())
    }

    async fn perform(&self, goal: &ServerGoal, ticket: Ticket, entries: Vec<(Text, Value)>) -> Ending {
        let number = ticket.number;
        let mut run = std::pin::pin!(self.run(goal, ticket, entries));
        let (outcome, cancelled) = tokio::select! {
            outcome = &mut run => (outcome, false),
            () = goal.cancel_requested() => {
                self.runner.stop_own(number);
                (run.await, true)
            }
        };
        let left = self.runner.left();
        let state = outcome.as_ref().map(|last| last.state);
        let (status, reason) = match state {
            Ok(RunState::Stopped) | Err(Refusal::Stopped) if !left.is_empty() => {
                (GoalStatus::Aborted, format!("stopped, but {}", left.join("; ")))
            }
            Ok(RunState::Stopped) | Err(Refusal::Stopped) if cancelled => {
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
        ticket: Ticket,
        entries: Vec<(Text, Value)>,
    ) -> Result<Arc<Snapshot>, Refusal> {
        let started = self.runner.start(ticket, entries).await?;
        let mut last = tokio::select! {
            last = started.ended => last.map_err(|_| Refusal::Closed)?,
            never = self.give_feedback(goal) => match never {},
        };
        // To the client, a goal that has ended means that the robot has stopped.
        while last.nodes.iter().any(|node| node.shown == Shown::Halting) && !*self.closing.borrow() {
            tokio::time::sleep(LEFTOVER_POLL).await;
            match self.runner.executor.latest().filter(|latest| latest.run == last.run) {
                Some(latest) => last = latest,
                None if self.runner.left().is_empty() => break,
                None => {}
            }
        }
        Ok(last)
    }

    /// Publishes the mapped entries whenever they change.
    async fn give_feedback(&self, goal: &ServerGoal) -> Infallible {
        if self.plan.feedback.is_empty() {
            return std::future::pending().await;
        }
        let mut feed = self.runner.executor.subscribe();
        let (mut entries, mut sent, mut warned) = (Arc::default(), self.plan.feedback.values(None), false);
        loop {
            let Ok(snapshot) = feed.recv().await else { continue };
            if Arc::ptr_eq(&entries, &snapshot.blackboard) {
                continue;
            }
            entries = snapshot.blackboard.clone();
            let values = self.plan.feedback.values(Some(&snapshot));
            if values != sent {
                let (feedback, misfit) = self.plan.feedback.write(&values, self.clock.now());
                let fault = misfit.or_else(|| goal.feedback(feedback).err().map(|cause| cause.to_string()));
                if let Some(fault) = fault.filter(|_| !warned) {
                    warned = true;
                    warn!("cannot give feedback: {fault}");
                }
                sent = values;
            }
        }
    }

    fn finish(&self, goal: ServerGoal, Ending { mut status, mut reason, last }: Ending) {
        let values = self.plan.result.values(last.as_deref());
        let (mut result, misfit) = self.plan.result.write(&values, self.clock.now());
        if let Some(misfit) = misfit {
            warn!("the result is incomplete: {misfit}");
            if status == GoalStatus::Succeeded {
                (status, reason) = (GoalStatus::Aborted, misfit);
            }
        }
        self.plan.result.fill_unmapped(&mut result, "success", &(status == GoalStatus::Succeeded).into());
        self.plan.result.fill_unmapped(&mut result, "message", &reason.into());
        goal.finish(status, result);
    }
}
