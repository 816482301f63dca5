//! Served goals that take one another's place.

use tracing::warn;

use super::outcome::Verdict;
use super::served_call::ServedCall;
use crate::ros::rcl::{GoalRequest, Native, ServerGoal};

/// The reason for which a goal is aborted when another has taken its place.
pub const PREEMPTED: &str = "preempted by a newer goal";

/// The reason for which a run is stopped when a client asks for that.
pub const CANCELLED: &str = "its goal was cancelled";

/// How many goals may await their acceptance. A further one is rejected.
pub const WAITING: usize = 64;

/// Accepts a goal for `action`, and gives what `read` takes from it. A goal whose client has no handle to cancel it
/// with must not run, so one whose acceptance cannot be sent is dropped.
pub async fn accept<T: Send + 'static>(
    request: GoalRequest,
    action: &str,
    read: impl FnOnce(&Native) -> T + Send + 'static,
) -> Option<(T, ServerGoal, ServedCall)> {
    let name = action.to_owned();
    let take = move || (read(request.goal()), ServedCall::new(&name, request.goal()), request.accept());
    let Ok((fields, call, Ok(handle))) = tokio::task::spawn_blocking(take).await else {
        warn!("dropped a goal for {action}, since its acceptance could not be sent");
        return None;
    };
    Some((fields, handle, call))
}

/// A goal that has been accepted, and may have to wait for an earlier one's run to end.
pub trait Successor {
    /// Whether its client or the node wants it to end.
    fn is_unwanted(&self) -> bool;
    /// Ends a goal that has nothing live: as cancelled if its client has asked for that, and otherwise as aborted.
    fn give_up(self, reason: &str);
    /// Ends it as aborted, even if its client has cancelled it.
    fn abort(self, reason: &str);
}

/// The goals that have come during a run.
pub struct Successors<G> {
    /// The newest, which is to run next.
    pub next: Option<G>,
    /// Those that were cancelled while they waited. Their clients hear of that only once the run's goals have ended.
    cancelled: Vec<G>,
}

impl<G: Successor> Successors<G> {
    pub fn new() -> Self {
        Self { next: None, cancelled: Vec::new() }
    }

    /// Takes a goal as the newest, in place of the one that was.
    pub fn add(&mut self, goal: G) {
        self.note_cancel();
        self.next.replace(goal).into_iter().for_each(|waiting| waiting.give_up(PREEMPTED));
    }

    /// Sets the newest aside if it is unwanted.
    pub fn note_cancel(&mut self) {
        self.cancelled.extend(self.next.take_if(|goal| goal.is_unwanted()));
    }

    /// Ends the unwanted ones before the run has ended, since a pause holds it.
    pub fn confirm_cancels(&mut self) {
        self.note_cancel();
        self.cancelled.drain(..).for_each(|goal| goal.give_up(PREEMPTED));
    }

    /// Once the run has settled, gives the goal that is still to run, and ends the others. Among them
    /// is `earlier`, which came before the rest.
    pub fn conclude(self, earlier: Option<G>, verdict: &Verdict) -> Option<G> {
        let mut later: Vec<_> = earlier.into_iter().chain(self.next).collect();
        let newest = later.pop_if(|goal| !goal.is_unwanted());
        for goal in later.into_iter().chain(self.cancelled) {
            match verdict.is_left() && goal.is_unwanted() {
                // Its client must not take the robot for stopped.
                true => goal.abort(&verdict.message()),
                false => goal.give_up(PREEMPTED),
            }
        }
        newest
    }
}
