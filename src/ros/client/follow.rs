//! Follows a goal from its sending to its end: feeds its `Life` with events, and does what that asks.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{Fuse, FusedFuture};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::identity::hex;
use super::ledger::Tracked;
use super::life::{Channel, End, Event, Life, Trouble};
use super::link::{Link, seconds};
use super::strays::Listing;
use super::{Action, Caller};
use crate::ros::message::summary;
use crate::ros::rcl::Native;

/// The least time between two feedback messages that are passed on. Of those in between, the last one counts.
const FEEDBACK_PERIOD: Duration = Duration::from_millis(5);
/// The least time between two notes that differ only in their feedback.
const NOTE_PERIOD: Duration = Duration::from_millis(200);
/// How long an unanswered reminder keeps others waiting.
const REMINDER_HOLD: Duration = Duration::from_millis(50);

pub(super) struct Follower<'a> {
    action: &'a Action,
    tracked: Tracked,
    life: Life,
    /// The goal's place in the window of unanswered goals.
    place: Option<SemaphorePermit<'a>>,
    /// The latest reminder's place in its window, and when it gives that up.
    reminder: Option<(SemaphorePermit<'a>, Instant)>,
    gave_up: bool,
    /// The caller has been told that the server is lost, and not yet that it is back.
    detached: bool,
    /// Once the server is lost, this has new goals wait from the moment of its return.
    lost: Option<Listing>,
    feedback: Option<Arc<Native>>,
    feedback_pause: Option<Instant>,
    noted: (&'static str, Instant),
    note_due: Option<Instant>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(
        action: &'a Action,
        tracked: Tracked,
        life: Life,
        place: Option<SemaphorePermit<'a>>,
    ) -> Self {
        Self {
            action,
            tracked,
            life,
            place,
            reminder: None,
            gave_up: false,
            detached: false,
            lost: None,
            feedback: None,
            feedback_pause: None,
            noted: ("", Instant::now()),
            note_due: None,
        }
    }

    pub(super) async fn follow(mut self, caller: &impl Caller, timeout: Duration) -> (End, Option<Native>) {
        let reminders = &self.action.reminders;
        let mut halted = pin!(caller.halted().fuse());
        // This outlives a pass of the loop, so as to keep its place in the queue.
        let mut queued = pin!(Fuse::terminated());
        loop {
            let now = Instant::now();
            while let Ok(event) = self.tracked.events.try_recv() {
                self.on(event, now);
            }
            if let Some(end) = self.life.end(now) {
                // The last feedback was sent before the result, but comes by another thread.
                self.action.client.drain_feedback();
                if self.tracked.feedback.has_changed().unwrap_or(false) {
                    self.pass_feedback(caller, now);
                }
                return (end, self.life.take_result());
            }
            if self.life.must_ask_for_result() {
                self.request(Channel::Result, now);
            }
            self.report_trouble(caller, timeout, now);
            self.reminder.take_if(|(_, until)| *until <= now);
            self.feedback_pause.take_if(|until| *until <= now);
            if queued.is_terminated() && self.life.due(now).is_some() {
                self.reminder = None;
                queued.set(reminders.place().fuse());
            }
            self.note(caller, now);
            let timers = [
                self.life.next_deadline(now),
                self.reminder.as_ref().map(|(_, until)| *until),
                self.feedback_pause,
                self.note_due,
            ];
            tokio::select! {
                biased;
                () = &mut halted => self.life.cancel(Instant::now()),
                place = &mut queued => self.remind(place),
                Some(event) = self.tracked.events.recv() => self.on(event, Instant::now()),
                Ok(()) = self.tracked.feedback.changed(), if self.feedback_pause.is_none() => self.pass_feedback(caller, Instant::now()),
                () = sleep_until_some(timers.into_iter().flatten().min()) => {}
            }
        }
    }

    fn on(&mut self, event: Event, now: Instant) {
        if matches!(event, Event::Cancel(..) | Event::Result(..)) {
            self.reminder = None;
        }
        self.life.on(event, now);
        if self.life.is_answered() && self.place.take().is_some() {
            self.action.goals.answered();
        }
    }

    fn remind(&mut self, place: SemaphorePermit<'a>) {
        let now = Instant::now();
        if let Some(channel) = self.life.due(now) {
            self.request(channel, now);
            self.reminder = Some((place, now + REMINDER_HOLD));
        }
    }

    fn request(&mut self, channel: Channel, now: Instant) {
        let (client, id) = (&self.action.client, self.tracked.id);
        let send = || if channel == Channel::Cancel { client.cancel(id) } else { client.request_result(id) };
        let sent = self
            .tracked
            .request(channel, send)
            .inspect_err(|error| tracing::debug!("cannot reach {}: {error}", self.action.server()));
        self.life.requested(channel, sent.ok(), now);
    }

    fn report_trouble(&mut self, caller: &impl Caller, timeout: Duration, now: Instant) {
        if self.detached && self.life.is_reachable() {
            self.detached = false;
            caller.regain();
        }
        let Some(trouble) = self.life.trouble(now) else { return };
        self.place = None;
        self.life.cancel(now);
        let (action, id) = (self.action, self.tracked.id);
        match trouble {
            Trouble::Lost if !self.detached => {
                self.detached = true;
                self.lost =
                    Some(action.ledger.shared.strays.list_lost(action.name(), id, self.life.holders()));
                caller.lose(format!(
                    "{} is gone: it left the ROS graph, and goal {} may still be live",
                    action.server(),
                    hex(id)
                ));
            }
            Trouble::Unanswered if !self.gave_up => {
                caller.give_up(format!(
                    "{} timed out: it did not accept the goal within {}",
                    action.server(),
                    seconds(timeout)
                ));
            }
            Trouble::Duplicated if !self.gave_up => {
                caller.give_up(format!("two servers on the name {} accepted the goal", action.name()));
            }
            _ => {}
        }
        self.gave_up = true;
    }

    fn pass_feedback(&mut self, caller: &impl Caller, now: Instant) {
        let first = self.feedback.is_none();
        self.feedback = self.tracked.feedback.borrow_and_update().clone();
        if let Some(feedback) = &self.feedback {
            caller.feedback(feedback);
        }
        self.feedback_pause = Some(now + FEEDBACK_PERIOD);
        self.note_due = Some(if first { now } else { self.noted.1 + NOTE_PERIOD });
    }

    fn note(&mut self, caller: &impl Caller, now: Instant) {
        let state = self.life.state();
        if state != self.noted.0 || self.note_due.is_some_and(|due| due <= now) {
            let feedback = self
                .feedback
                .as_ref()
                .map(|feedback| format!("; feedback {}", summary(feedback.view(), 300)));
            caller.note(format!("goal on {} {state}{}", self.action.name(), feedback.unwrap_or_default()));
            (self.noted, self.note_due) = ((state, now), None);
        }
    }
}

async fn sleep_until_some(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}
