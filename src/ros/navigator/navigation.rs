//! One navigation at a time: its run, the goals that take it over, and their results.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::feedback::NavigationFeedback;
use super::goal::Navigation;
use super::parameters::duration;
use super::robot::Robot;
use super::tree_log::TreeLog;
use super::trees::Trees;
use crate::blackboard::{FromValue, Text};
use crate::executor::{Executor, Refusal, RunLog, RunState, Snapshot};
use crate::ros::node::outcome::{RunOutcome, Verdict, settled};
use crate::ros::node::succession::{PREEMPTED, Successor, Successors};
use crate::ros::rcl::GoalStatus;
use crate::tree::{Category, FORCED, NodeId, Shown};

pub struct Navigations {
    pub trees: Arc<Trees>,
    pub robot: Arc<Robot>,
    pub log: TreeLog,
    pub goals: mpsc::Receiver<Navigation>,
}

/// The goals that have a part in one run, the oldest first. Only the newest can stop it.
struct Succession {
    /// The goal that the tree works for.
    current: Navigation,
    /// The goal that the tree is taking up.
    heir: Option<Navigation>,
    /// The goal that waits for that, or for the run's end. Were it written at once, a stream of goals would keep the
    /// planner from ever finishing.
    later: Successors<Navigation>,
}

impl Succession {
    fn newest(&self) -> &Navigation {
        self.later.next.as_ref().or(self.heir.as_ref()).unwrap_or(&self.current)
    }

    /// Ends the current goal, since the tree has taken up the heir.
    fn hand_over(&mut self, log: &RunLog) {
        let Some(mut heir) = self.heir.take() else { return };
        heir.call.begin(log);
        std::mem::replace(&mut self.current, heir).give_up(PREEMPTED);
    }

    /// Takes a goal as the newest, unless it would have to replace a running tree with another.
    fn add(&mut self, goal: Navigation, is_ending: bool) {
        let newest = self.newest();
        if !newest.is_unwanted() && (!is_ending || self.later.next.is_some()) {
            if goal.action.name != newest.action.name {
                return goal
                    .give_up(&format!("a goal of {} is running; cancel it first", newest.action.name));
            }
            if goal.tree != newest.tree {
                return goal
                    .give_up(&format!("a goal with the tree {} is running; cancel it first", newest.tree));
            }
        }
        self.later.add(goal);
    }

    /// Ends the unwanted goals that wait for a paused run.
    fn confirm_cancels(&mut self) {
        self.heir.take_if(|heir| heir.is_unwanted()).into_iter().for_each(|heir| heir.give_up(PREEMPTED));
        self.later.confirm_cancels();
    }
}

/// How far a run has been told to end.
#[derive(Default)]
struct Halt {
    /// The run takes up no further goal. A pause can still hold it.
    is_due: bool,
    is_stopped: bool,
    /// Completes once a pause holds the run with nothing live, after a goal that waits has been cancelled.
    held: Option<BoxFuture<'static, ()>>,
}

impl Halt {
    /// Ends the run since a goal is unwanted. Only the goal that it works for can end an operator's pause.
    fn ask(&mut self, executor: &Executor, number: u64, current: &Navigation) {
        self.is_due = true;
        if current.is_unwanted() {
            executor.stop_run(number, current.stop_reason());
            self.is_stopped = true;
        } else {
            let held = executor.preempt(number);
            self.held = Some(
                async {
                    if held.await.is_err() {
                        pending().await
                    }
                }
                .boxed(),
            );
        }
    }
}

/// Never completes if there is no future.
async fn if_any<T>(future: &mut Option<BoxFuture<'static, T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

impl Navigations {
    pub async fn work(mut self) {
        let mut next = None;
        while let Some(goal) = if next.is_some() { next } else { self.goals.recv().await } {
            next = self.navigate(goal).await;
        }
    }

    /// Does one run, and returns the goal that needs the next.
    async fn navigate(&mut self, mut goal: Navigation) -> Option<Navigation> {
        let (trees, action, tree) = (self.trees.clone(), goal.action, goal.tree.clone());
        let (starter, parameters) = (&trees.starter, &trees.parameters);
        let executor = &starter.executor;
        let mut permit = match executor.admit() {
            Ok(permit) if !goal.is_unwanted() => permit,
            refused => {
                goal.give_up(&refused.err().map(|refusal| refusal.to_string()).unwrap_or_default());
                return None;
            }
        };
        let (number, period) = (permit.number(), duration(parameters, "bt_loop_duration"));
        let mut feedback = NavigationFeedback::new(&mut permit, action, parameters);
        let run_log = permit.log();
        goal.call.begin(&run_log);
        let mut kept = permit.keep_tree();
        let prepare = trees.prepare(action, &tree, goal.target.clone());
        self.log.listen(executor);
        let mut run = std::pin::pin!(async {
            let last = starter.start(permit, parameters, period, prepare).await?.ended.await;
            let last = last.map_err(|_| Refusal::Closed)?;
            settled(executor, &last).await;
            RunOutcome::Ok(last)
        });

        let mut goals = Succession { current: goal, heir: None, later: Successors::new() };
        let (mut amendment, mut halt) = (None, Halt::default());
        // The first comes once the first goals are on their way.
        let pause = Duration::from_secs_f64(parameters.number("feedback_rate").recip());
        let mut reports = interval_at(Instant::now() + period.min(pause), pause);
        reports.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let outcome = loop {
            let (may_stop, may_hold) = (!halt.is_stopped, !halt.is_stopped && halt.held.is_none());
            tokio::select! {
                biased;
                () = goals.current.unwanted(), if may_stop && halt.is_due => halt.ask(executor, number, &goals.current),
                () = goals.newest().unwanted(), if may_hold => halt.ask(executor, number, &goals.current),
                is_taken_up = if_any(&mut amendment) => {
                    amendment = None;
                    if is_taken_up { goals.hand_over(&run_log) } else { halt.is_due = true }
                }
                () = if_any(&mut halt.held) => {
                    halt.held = None;
                    goals.confirm_cancels();
                }
                outcome = &mut run => break outcome,
                Some(goal) = self.goals.recv() => {
                    // A goal that is unwanted ends with its run, whatever comes after it.
                    if may_hold && goals.newest().is_unwanted() {
                        halt.ask(executor, number, &goals.current);
                    }
                    let is_over = goals.heir.is_none() && !executor.is_running();
                    goals.add(goal, is_over);
                }
                _ = reports.tick() => {
                    feedback.give(goals.newest(), &self.robot, starter.clock.now());
                    self.log.publish(executor);
                }
            }
            if !halt.is_due
                && goals.heir.is_none()
                && let Some(goal) = goals.later.next.take_if(|goal| !goal.is_unwanted())
            {
                let input = (parameters.text(action.key).into(), goal.target.clone());
                amendment = Some(executor.amend(number, input, trees.counters()).boxed());
                goals.heir = Some(goal);
            }
        };

        self.log.end(executor);
        if let Ok(loaded) = kept.try_recv() {
            trees.keep(action, tree.clone(), loaded);
        }
        // The tree can take a goal up and end before either is heard of here.
        if amendment.and_then(FutureExt::now_or_never) == Some(true) {
            goals.hand_over(&run_log);
        }
        self.conclude(goals, &outcome)
    }

    /// Gives their results to the goals of a run that has nothing live, and returns the one that is still to run.
    fn conclude(
        &self,
        Succession { current, heir, later }: Succession,
        outcome: &RunOutcome,
    ) -> Option<Navigation> {
        let executor = &self.trees.starter.executor;
        let halted = current.revoked().unwrap_or(PREEMPTED);
        let mut verdict = Verdict::new(executor, outcome, current.handle.is_canceling(), halted);
        let failed = outcome.as_ref().ok().filter(|last| last.state == RunState::Failure);
        failed.inspect(|last| verdict.reason = explain(last));
        match verdict.status {
            _ if outcome.is_err() => current.give_up(&verdict.message()),
            GoalStatus::Succeeded | GoalStatus::Canceled if verdict.is_plain() => {
                current.finish(verdict.status, 0, "")
            }
            status => {
                current.finish(status, failed.map_or(0, |last| self.error_code(last)), &verdict.message())
            }
        }
        later.conclude(heir, &verdict)
    }

    /// The smallest code above 0, since Nav2 numbers its errors by their importance.
    fn error_code(&self, last: &Snapshot) -> u16 {
        let keys = self.trees.parameters.texts("error_code_names");
        let codes = keys.iter().filter_map(|key| u32::from_value(last.get(key)?).ok()?.try_into().ok());
        codes.filter(|&code| code != 0).min().unwrap_or(0)
    }
}

/// Why the tree failed. Its last word is often a condition that gave up on recovering, and starts with a long path, so
/// the actions whose latest try failed come first, with the nodes that were forced to fail.
fn explain(last: &Snapshot) -> String {
    const MOST: usize = 4;
    let is_failed_action = |(node, note): &&(NodeId, Text)| {
        (last.outline.nodes[node.index()].category == Category::Action || *note == FORCED)
            && last.nodes[node.index()].shown == Shown::Failure
    };
    let (mut reasons, mut end) = (Vec::new(), &*last.reason);
    for (node, note) in last.notes.iter().filter(is_failed_action).take(MOST) {
        reasons.push(format!("{}: {note}", last.outline.nodes[node.index()].name));
        if Some(*node) == last.cause {
            end = end.strip_suffix(&format!(": {note}")).unwrap_or(end);
        }
    }
    reasons.push(format!("the tree gave up at {end}"));
    reasons.join("; ")
}
