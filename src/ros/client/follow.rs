//! Follows a goal from its sending to its end: does what its state machine asks, and tells its job.

use std::future::pending;
use std::pin::pin;

use futures::FutureExt;
use futures::future::{Fuse, FusedFuture};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::goal::{Channel, End, Goal, Trouble};
use super::goal_id::hex;
use super::goal_table::Tracked;
use super::progress::{NoAnswerCause, Progress};
use super::timing::{FEEDBACK_PERIOD, NOTE_PERIOD, REPEAT_HOLD, Timeouts, seconds};
use super::window::WindowPermit;
use crate::ros::message::summary;
use crate::ros::rcl::{GoalClient, Native};

/// What a goal that we sent has, and an adopted one lacks.
pub(super) struct SentGoal<'a> {
    pub client: &'a GoalClient,
    /// Its place in the window of unanswered goals.
    pub place: Option<WindowPermit<'a>>,
    pub progress: &'a dyn Progress,
}

struct Follower<'a> {
    tracked: &'a Tracked,
    sent: Option<SentGoal<'a>>,
    timeouts: Timeouts,
    /// The latest repeat's place in its window, when it gives that up, and how many replies there were before it.
    repeat: Option<(SemaphorePermit<'a>, Instant, usize)>,
    trouble: Option<Trouble>,
    feedback: Option<Native>,
    feedback_pause: Option<Instant>,
    noted: (&'static str, Instant),
    note_due: Option<Instant>,
}

/// Cancels the goal once its job is halted. Returns only when it is known to have ended, with its result if it has one.
pub(super) async fn follow<'a>(
    tracked: &'a Tracked,
    sent: Option<SentGoal<'a>>,
    timeouts: Timeouts,
) -> (End, Option<Native>) {
    let (repeat, trouble, feedback, feedback_pause, note_due) = Default::default();
    let noted = ("", Instant::now());
    let mut follower =
        Follower { tracked, sent, timeouts, repeat, trouble, feedback, feedback_pause, noted, note_due };
    let entry = &tracked.entry;
    let mut halted = pin!(entry.job.halted().fuse());
    // This outlives a pass of the loop, so as to keep its place in the queue.
    let mut queued = pin!(Fuse::terminated());
    loop {
        let now = Instant::now();
        follower.pass_feedback(now);
        let (is_due, deadline) = match follower.step(&mut entry.goal.lock(), now) {
            FollowStep::Wait { is_due, deadline } => (is_due, deadline),
            FollowStep::End(end, result) => break (end, result),
        };
        if is_due && queued.is_terminated() {
            follower.repeat = None;
            queued.set(tracked.table.repeats.place().fuse());
        }
        tokio::select! {
            biased;
            () = &mut halted => entry.goal.lock().cancel(Instant::now()),
            place = &mut queued => follower.repeat(place),
            () = entry.changed.notified() => {}
            () = async { match deadline { Some(deadline) => sleep_until(deadline).await, None => pending().await } } => {}
        }
    }
}

enum FollowStep {
    /// Says whether a request is to be repeated now, and when to look again.
    Wait {
        is_due: bool,
        deadline: Option<Instant>,
    },
    End(End, Option<Native>),
}

impl<'a> Follower<'a> {
    fn step(&mut self, goal: &mut Goal, now: Instant) -> FollowStep {
        if let Some(sent) = self.sent.as_mut().filter(|_| goal.is_answered()) {
            sent.place.take().into_iter().for_each(WindowPermit::answered);
            sent.progress.answered();
        }
        if let Some(end) = goal.end(now) {
            return FollowStep::End(end, goal.take_result());
        }
        if goal.must_ask_for_result() {
            self.request(goal, Channel::Result, now);
        }
        self.report_trouble(goal, now);
        self.tracked.entry.job.enter(goal.worker_phase(now));
        self.note(goal.describe(now), now);
        self.repeat.take_if(|(_, until, replies)| *until <= now || goal.replies() > *replies);
        let timers = [
            goal.next_deadline(now),
            self.repeat.as_ref().map(|held| held.1),
            // Later feedback wakes the task by itself.
            self.feedback_pause.filter(|_| self.tracked.entry.feedback.lock().is_some()),
            self.note_due,
        ];
        FollowStep::Wait { is_due: goal.due(now).is_some(), deadline: timers.into_iter().flatten().min() }
    }

    fn repeat(&mut self, place: SemaphorePermit<'a>) {
        let (mut goal, now) = (self.tracked.entry.goal.lock(), Instant::now());
        if let Some(channel) = goal.due(now) {
            self.request(&mut goal, channel, now);
            self.repeat = Some((place, now + REPEAT_HOLD, goal.replies()));
        }
    }

    fn request(&self, goal: &mut Goal, channel: Channel, now: Instant) {
        let Tracked { table, id, .. } = self.tracked;
        let sent = match channel {
            Channel::Cancel => table.client().map(|client| client.cancel(*id)),
            _ => self.sent.as_ref().map(|sent| sent.client.request_result(*id)),
        };
        let log = |error: &_| tracing::debug!("cannot reach {}: {error}", table.names.action);
        goal.requested(channel, sent.and_then(|sent| sent.inspect_err(log).ok()), now);
    }

    fn report_trouble(&mut self, goal: &mut Goal, now: Instant) {
        let before = std::mem::replace(&mut self.trouble, goal.trouble(now));
        let Some(trouble) = self.trouble.filter(|_| self.trouble != before) else { return };
        if let Some(sent) = &mut self.sent {
            sent.place = None;
            sent.progress.giving_up(match trouble {
                Trouble::Lost => NoAnswerCause::Lost,
                Trouble::Unanswered => NoAnswerCause::TimedOut,
                Trouble::Duplicated => NoAnswerCause::Other,
            });
        }
        goal.cancel(now);
        let (job, name, id) =
            (&self.tracked.entry.job, &self.tracked.table.names.action, hex(self.tracked.id));
        match trouble {
            Trouble::Lost => job.detach(format_args!(
                "action server {name} is gone: it left the ROS graph, and goal {id} may still be live"
            )),
            Trouble::Unanswered => job.give_up(format_args!(
                "action server {name} timed out: it did not accept the goal within {}",
                seconds(self.timeouts.server)
            )),
            Trouble::Duplicated => {
                job.give_up(format_args!("two servers on the name {name} accepted the goal"))
            }
        }
    }

    fn pass_feedback(&mut self, now: Instant) {
        self.feedback_pause.take_if(|until| *until <= now);
        let Some(sent) = self.sent.as_ref().filter(|_| self.feedback_pause.is_none()) else { return };
        let Some(feedback) = self.tracked.entry.feedback.lock().take() else { return };
        sent.progress.feedback(&feedback);
        self.note_due =
            Some(if self.feedback.replace(feedback).is_none() { now } else { self.noted.1 + NOTE_PERIOD });
        self.feedback_pause = Some(now + FEEDBACK_PERIOD);
    }

    fn note(&mut self, state: &'static str, now: Instant) {
        if state != self.noted.0 || self.note_due.is_some_and(|due| due <= now) {
            let feedback = self
                .feedback
                .as_ref()
                .map(|feedback| format!("; feedback {}", summary(feedback.view(), 300)));
            let name = &self.tracked.table.names.action;
            self.tracked.entry.job.note(format!("goal on {name} {state}{}", feedback.unwrap_or_default()));
            (self.noted, self.note_due) = ((state, now), None);
        }
    }
}
