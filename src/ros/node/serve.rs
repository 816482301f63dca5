//! The tree as an action server: each goal is one run.

mod feedback;
mod goal;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tracing::{info, warn};

use self::feedback::FeedbackPublisher;
use self::goal::{Arrival, MissionGoal};
use super::StartUpError;
use super::mapping::ServedAction;
use super::mission::Mission;
use super::outcome::{RunOutcome, STOPPED, Verdict, settled};
use super::succession::{CANCELLED, PREEMPTED, Successor, Successors, WAITING, accept};
use crate::executor::{Executor, Permit, Refusal};
use crate::ros::rcl::{ActionServer, GoalRequest, Node};
use crate::ros::vital;

/// How long a result is kept after its goal has ended, as in `rcl_action`.
const RESULT_EXPIRY: Duration = Duration::from_secs(10);

/// The action, while it is offered.
pub struct Served {
    _action: ActionServer,
    server: Arc<MissionServer>,
}

pub struct MissionServer {
    action: Arc<ServedAction>,
    mission: Mission,
    /// Each goal that is on, or waits to be, has a clone.
    turn: Arc<()>,
    /// Each unfinished goal has a receiver.
    unfinished: watch::Sender<()>,
}

impl Served {
    pub fn start(action: Arc<ServedAction>, node: &Node, mission: Mission) -> Result<Self, String> {
        let (clock, (turn, unfinished)) = (mission.starter.clock.reader(), Default::default());
        let server = Arc::new(MissionServer { action, mission, turn, unfinished });
        let (receiver, (arrivals, unanswered)) = (server.clone(), mpsc::channel(WAITING));
        let receive = move |request: GoalRequest| {
            let arrival = receiver.receive(&request);
            let queue = |arrival| arrivals.try_send((request, arrival)).map_err(|_| "too many wait".into());
            if let Err(cause) = arrival.and_then(queue) {
                warn!("rejected a goal for {}: {cause}", receiver.action.name);
            }
        };
        let action =
            ActionServer::new(node, &server.action.name, server.action.ty, clock, RESULT_EXPIRY, receive)
                .map_err(|cause| format!("parameter `serve.action`: {cause}"))?;
        let ((accepted, unchecked), (checked, goals)) = (mpsc::channel(WAITING), mpsc::channel(1));
        vital::spawn_task("the acceptance of goals", accept_in_order(unanswered, accepted));
        vital::spawn_task("the check of goals", check_in_order(unchecked, checked));
        vital::spawn_task("the served action", server.clone().work(goals));
        Ok(Self { _action: action, server })
    }

    /// Returns once each served goal has its result. It gets none while a goal of its run may be live, even at the exit:
    /// its client must take the server for lost, not the work for ended.
    pub async fn close(&self) {
        self.server.unfinished.closed().await;
    }
}

/// A goal is accepted before the tree loads, which may take longer than a client waits for that answer.
async fn accept_in_order(
    mut arrivals: mpsc::Receiver<(GoalRequest, Arrival)>,
    accepted: mpsc::Sender<MissionGoal>,
) {
    while let Some((request, arrival)) = arrivals.recv().await {
        if let Some(((), handle, call)) = accept(request, &arrival.server.action.name, |_| ()).await {
            // The receiver outlives this task.
            let _ = accepted.send(MissionGoal { handle, arrival, call }).await;
        }
    }
}

/// Passes on the goals that can run. One that would preempt another must first show that its tree loads.
async fn check_in_order(mut accepted: mpsc::Receiver<MissionGoal>, checked: mpsc::Sender<MissionGoal>) {
    while let Some(goal) = accepted.recv().await {
        let Arrival { server, tree, entries, permit, .. } = &goal.arrival;
        let fault = match tree {
            Err(fault) => Some(fault.clone()),
            Ok(_) if permit.is_some() => None,
            Ok(_) if goal.is_unwanted() => Some(String::new()),
            Ok(tree) => {
                let parameters = server.mission.starter.parameters.lock().clone();
                // The run loads it afresh, so that its leaves have heard nothing from before its start.
                tokio::select! {
                    loaded = server.mission.load(&parameters, tree.clone(), entries.clone()) => {
                        loaded.err().map(|fault| fault.to_string())
                    }
                    () = goal.handle.cancel_requested() => Some(String::new()),
                }
            }
        };
        match fault {
            Some(fault) => goal.give_up(&fault),
            // The receiver outlives this task.
            None => _ = checked.send(goal).await,
        }
    }
}

impl MissionServer {
    fn executor(&self) -> &Executor {
        &self.mission.starter.executor
    }

    fn receive(self: &Arc<Self>, request: &GoalRequest) -> Result<Arrival, StartUpError> {
        let (stops, entries) = (self.executor().stops(), self.action.goal.read(request.goal())?);
        let permit = match Arc::strong_count(&self.turn) > 1 {
            false => Some(self.executor().admit()?),
            true if self.action.preempts => None,
            true => return Err(Refusal::Busy.into()),
        };
        let (turn, unfinished) = (self.turn.clone(), self.unfinished.subscribe());
        let tree = self.action.choice.as_ref().map(|choice| choice.of(request.goal())).transpose();
        Ok(Arrival { server: self.clone(), tree, entries, permit, stops, turn, unfinished })
    }

    async fn work(self: Arc<Self>, mut goals: mpsc::Receiver<MissionGoal>) {
        let mut next = None;
        while let Some(goal) = if next.is_some() { next } else { goals.recv().await } {
            next = self.perform(goal, &mut goals).await;
        }
    }

    /// Does one goal's run, and returns the goal that needs the next.
    async fn perform(
        &self,
        mut goal: MissionGoal,
        goals: &mut mpsc::Receiver<MissionGoal>,
    ) -> Option<MissionGoal> {
        let executor = self.executor();
        // The permit comes first. A stop has then either been counted, or will revoke it.
        let permit = match goal.arrival.permit.take().map_or_else(|| executor.admit(), Ok) {
            Ok(permit) if !goal.is_stopped() => permit,
            refused => {
                let reason = refused.err().map(|refusal| refusal.to_string());
                goal.give_up(&reason.unwrap_or_default());
                return None;
            }
        };
        let (number, mut successors) = (permit.number(), Successors::<MissionGoal>::new());
        goal.call.begin(&permit.log());
        let mut is_stopped = false;
        let outcome = {
            let mut run = std::pin::pin!(self.run(&goal, permit));
            loop {
                let cancel_of_next = async {
                    let Some(next) = &successors.next else { return pending().await };
                    next.handle.cancel_requested().await
                };
                tokio::select! {
                    biased;
                    () = goal.handle.cancel_requested(), if !is_stopped => {
                        executor.stop_run(number, CANCELLED);
                        is_stopped = true;
                    }
                    // Unless a pause has held the preemption up, the run is ending already.
                    () = cancel_of_next => match executor.withdraw_preemption().await {
                        true => successors.confirm_cancels(),
                        false => successors.note_cancel(),
                    },
                    outcome = &mut run => break outcome,
                    Some(newer) = goals.recv() => match newer.is_unwanted() {
                        true => newer.give_up(""),
                        false => {
                            executor.preempt(number);
                            successors.add(newer);
                        }
                    },
                }
            }
        };
        let halted = if goal.is_stopped() { STOPPED } else { PREEMPTED };
        let verdict = Verdict::new(executor, &outcome, goal.handle.is_canceling(), halted);
        if verdict.reason == PREEMPTED {
            info!("a goal for {} was {PREEMPTED}", self.action.name);
        }
        goal.finish(verdict.status, verdict.message(), outcome.ok());
        successors.conclude(None, &verdict)
    }

    /// Does the run, and returns its last snapshot once none of its goals is known to be live.
    async fn run(&self, goal: &MissionGoal, permit: Permit) -> RunOutcome {
        let (tree, entries) = (goal.arrival.tree.clone().unwrap_or_default(), goal.arrival.entries.clone());
        let started = self.mission.start_tree(permit, tree, entries).await?;
        let mut feedback = FeedbackPublisher::new(self, &goal.handle);
        let last = tokio::select! {
            last = started.ended => last.map_err(|_| Refusal::Closed)?,
            never = feedback.follow() => match never {},
        };
        feedback.give(&last);
        settled(self.executor(), &last).await;
        Ok(last)
    }
}
