//! The state machine of one goal: what is known of it, and what follows. There is no I/O here, and time is an argument.
//!
//! A goal goes from `AwaitingAcceptance` through `Executing` to `AwaitingResult`, and may skip a phase, since a
//! server's messages can be lost or overtake each other. It can be cancelled in any phase.

mod requests;
mod servers;

use std::time::Duration;

use tokio::time::Instant;

use self::requests::{Backoff, Requests, Sightings};
pub(super) use self::requests::{Channel, GoalCall};
use self::servers::GoalServers;
use super::timing::{
    CANCELED_RESULT, DENIAL_SPAN, FIRST_REPEAT, LOSS_GRACE, SECOND_SERVER, SILENCE, SLOWEST_CANCEL, Timeouts,
    UNCONFIRMED_SPAN, after,
};
use crate::ros::rcl::{CancelReply, Gid, GoalStatus, Listing, Native};
use crate::worker::Phase;

#[derive(Clone, Copy, PartialEq)]
enum GoalPhase {
    /// No server is known to have the goal.
    AwaitingAcceptance,
    /// Some server has the goal.
    Executing,
    /// Some server has ended the goal in this status, at this time.
    AwaitingResult(GoalStatus, Instant),
}

pub(super) enum GoalEvent {
    Reply {
        accepted: bool,
    },
    Cancel(i64, CancelReply),
    Result(i64, GoalStatus, Native),
    Feedback,
    /// What a server's status now says of the goal. `Unknown` means that it is listed no more.
    Listed(Listing),
    /// The servers in the graph have changed.
    Servers(Vec<Gid>),
}

/// A reason to fail the leaf while the goal may be live.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trouble {
    Unanswered,
    Duplicated,
    Lost,
}

/// How a goal is known to have ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum End {
    Rejected,
    Terminal(GoalStatus),
    Unknown,
}

enum GoalResult {
    Unasked,
    Asked,
    Received(Native),
    /// It cannot be asked for, as the action's type is not known.
    Unavailable,
}

struct CancelRequest {
    repeat: Backoff,
    refused: bool,
    /// Since when cancels have brought no word of the goal.
    unanswered_since: Option<Instant>,
}

pub(super) struct Goal {
    phase: GoalPhase,
    sent: Instant,
    timeouts: Timeouts,
    servers: GoalServers,
    requests: Requests,
    result: GoalResult,
    /// Further requests for the result, which show whether the servers still know the goal.
    probe: Backoff,
    cancel: Option<CancelRequest>,
    /// While all servers have denied a goal that one of them had.
    denied: Sightings,
    /// While the goal has not seemed to run: it was denied without an answer, or Nav2 may have parked it.
    doubted: Sightings,
    may_be_parked: bool,
}

impl Goal {
    /// A goal that is about to go to `servers`.
    pub fn new(servers: Vec<Gid>, timeouts: Timeouts, may_be_parked: bool, now: Instant) -> Self {
        Self {
            phase: GoalPhase::AwaitingAcceptance,
            sent: now,
            timeouts,
            servers: GoalServers::new(servers),
            requests: Requests::default(),
            result: GoalResult::Unasked,
            probe: Backoff::from(None),
            cancel: None,
            denied: Sightings::default(),
            doubted: Sightings::default(),
            may_be_parked,
        }
    }

    /// A goal that was found live.
    pub fn adopted(servers: Vec<Gid>, timeouts: Timeouts, now: Instant) -> Self {
        let mut goal = Self::new(servers, timeouts, false, now);
        (goal.phase, goal.result) = (GoalPhase::Executing, GoalResult::Unavailable);
        goal.requests.answers = goal.servers.asked.len();
        goal
    }

    pub fn on(&mut self, event: GoalEvent, now: Instant) {
        match event {
            GoalEvent::Reply { accepted } => {
                self.requests.answers += 1;
                self.requests.accepts += usize::from(accepted);
                if accepted {
                    self.confirm(now);
                    self.hasten_cancel(now);
                } else if !self.is_accepted() {
                    // This shows whether the servers that have not answered are alive.
                    self.probe.by(now);
                }
            }
            GoalEvent::Cancel(number, CancelReply::UnknownGoal) => self.deny((Channel::Cancel, number), now),
            GoalEvent::Result(number, GoalStatus::Unknown, _) => self.deny((Channel::Result, number), now),
            GoalEvent::Cancel(number, reply) => {
                self.requests.reply((Channel::Cancel, number));
                if let Some(cancel) = &mut self.cancel {
                    (cancel.refused, cancel.unanswered_since) = (reply == CancelReply::Refused, None);
                }
                // A refusal proves nothing: some servers answer so for a goal that they do not know.
                if reply != CancelReply::Refused {
                    self.confirm(now);
                }
                if self.may_be_parked && reply != CancelReply::Refused {
                    self.doubted.extend(now);
                }
            }
            GoalEvent::Result(number, status, result) => {
                let tally = self.requests.reply((Channel::Result, number));
                if !status.is_terminal() {
                    self.probe.by(now + FIRST_REPEAT);
                } else if let Some(tally) = tally {
                    tally.terminal += 1;
                    if !matches!(self.result, GoalResult::Received(_)) {
                        (self.phase, self.result) =
                            (GoalPhase::AwaitingResult(status, now), GoalResult::Received(result));
                    }
                }
            }
            GoalEvent::Feedback => (self.may_be_parked, self.doubted) = (false, Sightings::default()),
            GoalEvent::Listed(Listing { status: GoalStatus::Unknown, .. }) => {
                self.probe.by(now + FIRST_REPEAT)
            }
            GoalEvent::Listed(listing @ Listing { status, .. }) => {
                self.servers.list(listing);
                self.confirm(now);
                if status.is_terminal() {
                    self.probe.by(now + FIRST_REPEAT);
                    if self.phase == GoalPhase::Executing {
                        self.phase = GoalPhase::AwaitingResult(status, now);
                    }
                }
            }
            GoalEvent::Servers(servers) => {
                let is_new = |server| !self.servers.present.contains(server);
                // What was sent while a server was away may never reach it.
                if !self.is_reachable() && servers.iter().any(is_new) {
                    self.probe = Backoff::from(Some(now + FIRST_REPEAT));
                    self.hasten_cancel(now);
                }
                self.servers.present = servers;
                // The answers show whether the one that has left had the goal.
                if self.servers.may_miss_holder() {
                    self.probe.by(now);
                }
            }
        }
        self.servers.update_reach(now);
    }

    /// A server has said that it has the goal.
    fn confirm(&mut self, now: Instant) {
        self.denied = Sightings::default();
        self.servers.ruled_out.clear();
        if !self.is_accepted() {
            (self.phase, self.doubted) = (GoalPhase::Executing, Sightings::default());
            // The cancels so far may have overtaken the goal.
            self.hasten_cancel(now);
        }
    }

    fn deny(&mut self, request: GoalCall, now: Instant) {
        let (is_answered, servers) = (self.is_answered(), &self.servers);
        // A server that never had the goal cannot speak for a lost one, unless it has taken that one's place.
        let credible = if self.is_reachable() { self.is_accepted() } else { servers.has_newcomer() };
        let Some(tally) = self.requests.reply(request) else { return };
        tally.unknown += 1;
        if tally.unknown + tally.terminal < servers.present.len() {
            return;
        }
        if self.servers.unreachable_since.is_none() && tally.timely && servers.may_miss_holder() {
            self.servers.ruled_out = self.servers.present.clone();
        } else if credible && tally.timely {
            self.denied.extend(now);
            self.probe.by(now + FIRST_REPEAT);
        } else if !is_answered && servers.unreachable_since.is_none() {
            self.doubted.extend(now);
        }
    }

    fn hasten_cancel(&mut self, now: Instant) {
        if let Some(cancel) = &mut self.cancel {
            cancel.repeat = Backoff::from(Some(now));
        }
    }

    /// From now on, the goal is to be cancelled.
    pub fn cancel(&mut self, now: Instant) {
        if self.cancel.is_none() {
            self.cancel = Some(CancelRequest {
                repeat: Backoff::from(Some(now)),
                refused: false,
                unanswered_since: Some(now),
            });
            self.probe.by(now + if self.requests.is_empty() { FIRST_REPEAT } else { SLOWEST_CANCEL });
        }
    }

    fn is_accepted(&self) -> bool {
        self.phase != GoalPhase::AwaitingAcceptance
    }

    fn is_reachable(&self) -> bool {
        self.servers.unreachable_since.is_none()
    }

    pub fn is_answered(&self) -> bool {
        self.is_accepted() || self.requests.answers > 0
    }

    /// The first request for the result, which is answered only when the goal ends.
    pub fn must_ask_for_result(&self) -> bool {
        self.is_accepted() && matches!(self.result, GoalResult::Unasked)
    }

    /// When a cancel, and when another request for the result, should next go out.
    fn repeats(&self) -> [(Channel, Option<Instant>); 2] {
        let is_heard = !self.servers.present.is_empty();
        let can_probe =
            (self.is_answered() || !self.is_reachable()) && !matches!(self.result, GoalResult::Unavailable);
        let cancel = self.cancel.as_ref().and_then(|cancel| cancel.repeat.due);
        [
            (Channel::Cancel, cancel.filter(|_| is_heard && !self.all_ended())),
            (Channel::Result, self.probe.due.filter(|_| is_heard && can_probe)),
        ]
    }

    /// The request that should go out now. It will be answered at once, if at all.
    pub fn due(&self, now: Instant) -> Option<Channel> {
        self.repeats()
            .into_iter()
            .find(|(_, due)| due.is_some_and(|due| due <= now))
            .map(|(channel, _)| channel)
    }

    /// Records a request, which has no number if it could not be sent.
    pub fn requested(&mut self, channel: Channel, number: Option<i64>, now: Instant) {
        if channel == Channel::Result && self.must_ask_for_result() {
            self.result = GoalResult::Asked;
        }
        let timely = self.is_accepted() || !self.is_reachable();
        let (repeat, slowest) = match (channel, &mut self.cancel) {
            (Channel::Goal, _) => return self.requests.goal = number,
            (Channel::Cancel, Some(cancel)) => {
                cancel.unanswered_since.get_or_insert(now);
                (&mut cancel.repeat, SLOWEST_CANCEL)
            }
            // A server holds on to each request for a live goal's result, so those get rarer without limit.
            _ => (&mut self.probe, Duration::MAX),
        };
        if repeat.due.is_some_and(|due| due <= now) || number.is_none() {
            repeat.advance(now, slowest);
        }
        number.into_iter().for_each(|number| self.requests.add((channel, number), timely));
    }

    /// How many replies to cancels and to requests for the result there have been.
    pub fn replies(&self) -> usize {
        self.requests.replies
    }

    pub fn has_sent(&self, request: GoalCall) -> bool {
        self.requests.contains(request)
    }

    /// On how many servers the goal has run.
    fn copies(&self) -> usize {
        self.requests.accepts.max(self.servers.listed.len()).max(self.is_accepted().into())
    }

    fn terminal(&self) -> Option<(GoalStatus, Instant)> {
        if let GoalPhase::AwaitingResult(status, since) = self.phase { Some((status, since)) } else { None }
    }

    fn all_ended(&self) -> bool {
        let ended = self.servers.count(GoalStatus::is_terminal).max(self.requests.results());
        self.terminal().is_some() && ended.max(1) >= self.copies()
    }

    fn result_deadline(&self) -> Option<Instant> {
        let patience = if self.cancel.is_some() { CANCELED_RESULT } else { self.timeouts.server };
        self.terminal().map(|(_, since)| after(since, patience))
    }

    fn answer_deadline(&self) -> Instant {
        after(self.sent, self.timeouts.server)
    }

    /// When the server counts as silent. That is before the goal could count as stuck.
    fn silent_from(&self) -> Option<Instant> {
        Some(self.cancel.as_ref()?.unanswered_since? + SILENCE.min(self.timeouts.halt / 2))
    }

    /// Whether, of several servers, one that has not answered the goal may yet accept it.
    fn is_undecided(&self, now: Instant) -> bool {
        let answered = self.requests.answers.max(self.copies());
        // A goal that ends by itself does not wait for a server that has shown no sign of life.
        let patient = now < self.sent + SECOND_SERVER && (self.cancel.is_some() || self.terminal().is_none());
        answered < self.servers.expected()
            && (patient || self.requests.responsive.min(self.servers.asked.len()) > answered)
    }

    pub fn end(&self, now: Instant) -> Option<End> {
        match self.phase {
            _ if self.doubted.lasts(UNCONFIRMED_SPAN) && now >= self.answer_deadline() => Some(End::Unknown),
            _ if self.is_undecided(now) => None,
            GoalPhase::AwaitingResult(status, _) if self.all_ended() => {
                let is_overdue = self.result_deadline().is_some_and(|deadline| now >= deadline);
                let is_received = matches!(self.result, GoalResult::Received(_));
                (is_received || self.servers.is_lost(now) || is_overdue).then_some(End::Terminal(status))
            }
            GoalPhase::AwaitingAcceptance if self.requests.answers > 0 => Some(End::Rejected),
            _ => self.denied.lasts(DENIAL_SPAN).then_some(End::Unknown),
        }
    }

    pub fn trouble(&self, now: Instant) -> Option<Trouble> {
        if self.servers.is_lost(now) && !self.all_ended() {
            Some(Trouble::Lost)
        } else if self.copies() > 1 {
            Some(Trouble::Duplicated)
        } else {
            let awaited =
                !self.is_answered() || (self.is_undecided(now) && self.phase != GoalPhase::Executing);
            (awaited && now >= self.answer_deadline()).then_some(Trouble::Unanswered)
        }
    }

    /// How the halting rules are to treat the goal's worker.
    pub fn worker_phase(&self, now: Instant) -> Phase {
        match () {
            () if self.trouble(now) == Some(Trouble::Lost) => Phase::Detached,
            () if self.doubted.lasts(DENIAL_SPAN)
                && (self.is_accepted() || now >= self.answer_deadline()) =>
            {
                Phase::Unconfirmed
            }
            () if self.silent_from().is_some_and(|from| now >= from) => Phase::Silent,
            () => Phase::Working,
        }
    }

    /// The next time at which something can change without an event.
    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let has_several = self.servers.asked.len() > 1;
        let fixed = [
            (!self.is_answered() || has_several).then(|| self.answer_deadline()),
            has_several.then(|| self.sent + SECOND_SERVER),
            self.servers.unreachable_since.map(|since| since + LOSS_GRACE),
            self.result_deadline(),
            self.silent_from(),
        ];
        fixed.into_iter().chain(self.repeats().map(|(_, due)| due)).flatten().filter(|time| *time > now).min()
    }

    pub fn take_result(&mut self) -> Option<Native> {
        match std::mem::replace(&mut self.result, GoalResult::Asked) {
            GoalResult::Received(result) => Some(result),
            _ => None,
        }
    }

    /// The goal's state, for people.
    pub fn describe(&self, now: Instant) -> &'static str {
        match (self.phase, self.worker_phase(now), &self.cancel) {
            (GoalPhase::AwaitingResult(..), ..) => "has ended, and its result is awaited",
            _ if !self.is_reachable() => "is out of reach",
            (GoalPhase::AwaitingAcceptance, Phase::Unconfirmed, _) => {
                "got no answer, and its server does not know it"
            }
            (GoalPhase::AwaitingAcceptance, ..) => "awaits acceptance",
            (_, Phase::Silent, _) => "was executing, and its server does not answer the cancel",
            _ if self.servers.count(|status| status == GoalStatus::Canceling) > 0 => "is canceling",
            (.., Some(CancelRequest { refused: true, .. })) => {
                "is executing, and its server refuses to cancel it"
            }
            (.., Some(_)) => "is executing, and a cancel was sent",
            (.., None) => "is executing",
        }
    }
}

#[cfg(test)]
mod tests;
