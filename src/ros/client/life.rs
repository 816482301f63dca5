//! What is known of one goal, and what follows from it. There is no I/O here, and time is an argument.
//!
//! Requests go to every server on the action's name, and replies do not say who sent them, so replies are counted.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::link::{LOSS_GRACE, after};
use crate::ros::rcl::{CancelReply, Gid, GoalStatus, Native};

/// How long after sending a goal a server that answers nothing is waited for, once another has answered. A killed server
/// stays in the graph until its lease runs out. If it does accept later, its status gives the goal away.
const SILENT_SERVER: Duration = Duration::from_secs(1);
/// How long servers must keep denying a goal. rclcpp accepts a goal a moment before it knows it.
const DENIAL_SPAN: Duration = Duration::from_millis(250);
/// How long a cancelled goal's result is awaited after its terminal status. A server may still be cleaning up.
const LAST_WORD: Duration = Duration::from_millis(50);
const FIRST_REPEAT: Duration = Duration::from_millis(100);
const SLOWEST_CANCEL: Duration = Duration::from_secs(1);
/// Replies to requests older than the last so many are ignored.
pub(super) const REMEMBERED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Channel {
    Goal,
    Cancel,
    Result,
}

pub(super) type Request = (Channel, i64);

pub(super) enum Event {
    Reply {
        accepted: bool,
    },
    Cancel(i64, CancelReply),
    Result(i64, GoalStatus, Native),
    /// What a server's status now says of the goal. `Unknown` means that it is listed no more.
    Listed(Gid, GoalStatus),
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

/// The replies to one request.
struct Tally {
    request: Request,
    /// It was sent late enough for "unknown" to mean something.
    timely: bool,
    replies: usize,
    unknown: usize,
    terminal: usize,
}

/// A request that is repeated, ever more slowly.
struct Repeat {
    due: Option<Instant>,
    period: Duration,
}

impl Repeat {
    const NEVER: Self = Self { due: None, period: FIRST_REPEAT };

    fn from(due: Instant) -> Self {
        Self { due: Some(due), period: FIRST_REPEAT }
    }
}

pub(super) struct Life {
    sent: Instant,
    timeout: Duration,
    /// The servers that were sent the goal.
    asked: Vec<Gid>,
    present: Vec<Gid>,
    replies: usize,
    accepts: usize,
    /// Some server has the goal, or had it.
    accepted: bool,
    listed: Vec<(Gid, GoalStatus)>,
    tallies: VecDeque<Tally>,
    /// The most servers that have replied to one request, and so are alive.
    responsive: usize,
    /// The first and the latest time at which all servers denied the goal.
    denied: Option<(Instant, Instant)>,
    terminal: Option<(GoalStatus, Instant)>,
    result: Option<Native>,
    result_asked: bool,
    unreachable_since: Option<Instant>,
    cancelling: bool,
    refused: bool,
    cancel: Repeat,
    probe: Repeat,
}

impl Life {
    /// A goal that has just gone to `servers`, which owe each answer within `timeout`.
    pub(super) fn new(servers: Vec<Gid>, timeout: Duration, now: Instant) -> Self {
        Self {
            sent: now,
            timeout,
            asked: servers.clone(),
            present: servers,
            replies: 0,
            accepts: 0,
            accepted: false,
            listed: Vec::new(),
            tallies: VecDeque::new(),
            responsive: 0,
            denied: None,
            terminal: None,
            result: None,
            result_asked: false,
            unreachable_since: None,
            cancelling: false,
            refused: false,
            cancel: Repeat::NEVER,
            probe: Repeat::NEVER,
        }
    }

    /// A goal that was found live. Until it is cancelled, only the status is watched.
    pub(super) fn adopted(servers: Vec<Gid>, now: Instant) -> Self {
        let replies = servers.len();
        Self { accepted: true, replies, result_asked: true, ..Self::new(servers, Duration::ZERO, now) }
    }

    pub(super) fn on(&mut self, event: Event, now: Instant) {
        let request = match event {
            Event::Cancel(number, _) => Some((Channel::Cancel, number)),
            Event::Result(number, ..) => Some((Channel::Result, number)),
            _ => None,
        };
        if let Some(tally) = request.and_then(|request| self.tally(request)) {
            tally.replies += 1;
            self.responsive = { tally.replies }.max(self.responsive);
        }
        match event {
            Event::Reply { accepted } => {
                self.replies += 1;
                self.accepts += usize::from(accepted);
                if accepted {
                    (self.accepted, self.denied) = (true, None);
                    self.hasten_cancel(now);
                } else if !self.accepted {
                    // This shows whether the servers that have not answered are alive.
                    self.probe_by(now);
                }
            }
            Event::Cancel(number, CancelReply::UnknownGoal) => self.deny((Channel::Cancel, number), now),
            Event::Cancel(_, reply) => {
                self.refused = reply == CancelReply::Refused;
                // A refusal proves nothing: some servers answer so for a goal that they do not know.
                if !self.refused {
                    self.denied = None;
                    self.accept(now);
                }
            }
            Event::Result(number, status, result) if status.is_terminal() => {
                self.tally((Channel::Result, number)).into_iter().for_each(|tally| tally.terminal += 1);
                self.accepted = true;
                if self.result.is_none() {
                    self.terminal = Some((status, now));
                    self.result = Some(result);
                }
            }
            Event::Result(number, GoalStatus::Unknown, _) => self.deny((Channel::Result, number), now),
            Event::Result(..) | Event::Listed(_, GoalStatus::Unknown) => self.probe_by(now + FIRST_REPEAT),
            Event::Listed(server, status) => {
                self.listed.retain(|(known, _)| *known != server);
                self.listed.push((server, status));
                self.denied = None;
                self.accept(now);
                if status.is_terminal() {
                    self.terminal.get_or_insert((status, now));
                    self.probe_by(now + FIRST_REPEAT);
                }
            }
            Event::Servers(servers) => {
                let returned = self.unreachable_since.is_some()
                    && servers.iter().any(|server| !self.present.contains(server));
                self.present = servers;
                // What was sent while a server was away may never reach it.
                if returned {
                    self.probe = Repeat::from(now + FIRST_REPEAT);
                    self.hasten_cancel(now);
                }
            }
        }
        let reachable = self.holders().iter().any(|server| self.present.contains(server));
        self.unreachable_since = if reachable { None } else { self.unreachable_since.or(Some(now)) };
    }

    fn accept(&mut self, now: Instant) {
        if !std::mem::replace(&mut self.accepted, true) {
            // The cancels so far may have overtaken the goal.
            self.hasten_cancel(now);
        }
    }

    fn hasten_cancel(&mut self, now: Instant) {
        if self.cancelling {
            self.cancel = Repeat::from(now);
        }
    }

    fn probe_by(&mut self, due: Instant) {
        if self.probe.due.is_none_or(|planned| planned > due) {
            self.probe = Repeat::from(due);
        }
    }

    fn tally(&mut self, request: Request) -> Option<&mut Tally> {
        self.tallies.iter_mut().find(|tally| tally.request == request)
    }

    fn deny(&mut self, request: Request, now: Instant) {
        // A server that never had the goal cannot speak for a lost one, unless it has taken that one's place.
        let replaced = self.present.iter().any(|server| !self.asked.contains(server));
        let credible = if self.unreachable_since.is_some() { replaced } else { self.accepted };
        let servers = self.present.len();
        let Some(tally) = self.tally(request) else { return };
        tally.unknown += 1;
        if credible && tally.timely && tally.unknown + tally.terminal >= servers {
            self.denied = Some((self.denied.map_or(now, |(first, _)| first), now));
            self.probe_by(now + FIRST_REPEAT);
        }
    }

    /// The servers on which the goal may be live.
    pub(super) fn holders(&self) -> Vec<Gid> {
        let live = self
            .listed
            .iter()
            .filter(|(server, status)| !status.is_terminal() && self.asked.contains(server));
        let live: Vec<_> = live.map(|(server, _)| *server).collect();
        if live.is_empty() { self.asked.clone() } else { live }
    }

    /// On how many servers the goal has run.
    fn copies(&self) -> usize {
        self.accepts.max(self.listed.len()).max(self.accepted.into())
    }

    /// From now on, the goal is to be cancelled.
    pub(super) fn cancel(&mut self, now: Instant) {
        if !std::mem::replace(&mut self.cancelling, true) {
            self.hasten_cancel(now);
            self.probe_by(now + if self.tallies.is_empty() { FIRST_REPEAT } else { SLOWEST_CANCEL });
        }
    }

    pub(super) fn is_reachable(&self) -> bool {
        self.unreachable_since.is_none()
    }

    pub(super) fn is_answered(&self) -> bool {
        self.accepted || self.replies > 0
    }

    /// The first request for the result, which is answered only when the goal ends.
    pub(super) fn must_ask_for_result(&self) -> bool {
        self.accepted && !self.result_asked
    }

    /// When a cancel, and when another request for the result, should next go out.
    fn plan(&self) -> [(Channel, Option<Instant>); 2] {
        let can_probe = self.is_answered() || self.unreachable_since.is_some();
        let heard = !self.present.is_empty();
        [
            (Channel::Cancel, self.cancel.due.filter(|_| heard && !self.all_ended())),
            (Channel::Result, self.probe.due.filter(|_| heard && can_probe)),
        ]
    }

    /// The request that should go out now. It will be answered at once, if at all.
    pub(super) fn due(&self, now: Instant) -> Option<Channel> {
        self.plan().into_iter().find(|(_, due)| due.is_some_and(|due| due <= now)).map(|(channel, _)| channel)
    }

    /// Records a request, which has no number if it could not be sent.
    pub(super) fn requested(&mut self, channel: Channel, number: Option<i64>, now: Instant) {
        let timely = self.accepted || self.unreachable_since.is_some();
        if let Some(number) = number {
            self.tallies.truncate(REMEMBERED - 1);
            self.tallies.push_front(Tally {
                request: (channel, number),
                timely,
                replies: 0,
                unknown: 0,
                terminal: 0,
            });
        }
        // A server holds on to each request for a live goal's result, so those get rarer without limit.
        let (repeat, slowest) = match channel {
            Channel::Cancel => (&mut self.cancel, SLOWEST_CANCEL),
            _ => (&mut self.probe, Duration::MAX),
        };
        if repeat.due.is_some_and(|due| due <= now) || number.is_none() {
            *repeat = Repeat {
                due: Some(after(now, repeat.period)),
                period: repeat.period.saturating_mul(2).min(slowest),
            };
        }
        self.result_asked |= channel == Channel::Result && self.accepted;
    }

    fn all_ended(&self) -> bool {
        let listed = self.listed.iter().filter(|(_, status)| status.is_terminal()).count();
        let ended = self.tallies.iter().map(|tally| tally.terminal).fold(listed, usize::max);
        self.terminal.is_some() && ended.max(1) >= self.copies()
    }

    fn is_lost(&self, now: Instant) -> bool {
        self.unreachable_since.is_some_and(|since| now >= since + LOSS_GRACE)
    }

    fn result_deadline(&self) -> Option<Instant> {
        self.terminal.map(|(_, since)| after(since, if self.cancelling { LAST_WORD } else { self.timeout }))
    }

    /// Whether, of several servers, one that has not answered the goal may yet accept it.
    fn is_undecided(&self, now: Instant) -> bool {
        let expected = self.asked.iter().filter(|server| self.present.contains(server)).count();
        let answered = self.replies.max(self.copies());
        // A goal that ends by itself does not wait for a server that has shown no sign of life.
        let patient = now < self.sent + SILENT_SERVER && (self.cancelling || self.terminal.is_none());
        answered < expected && (patient || self.responsive.min(self.asked.len()) > answered)
    }

    pub(super) fn end(&self, now: Instant) -> Option<End> {
        match self.terminal {
            _ if self.is_undecided(now) => None,
            Some((status, _)) if self.all_ended() => {
                let overdue = self.result_deadline().is_some_and(|deadline| now >= deadline);
                (self.result.is_some() || self.is_lost(now) || overdue).then_some(End::Terminal(status))
            }
            _ if !self.accepted && self.replies > 0 => Some(End::Rejected),
            _ => self.denied.filter(|(first, latest)| *latest >= *first + DENIAL_SPAN).map(|_| End::Unknown),
        }
    }

    pub(super) fn trouble(&self, now: Instant) -> Option<Trouble> {
        if self.is_lost(now) && !self.all_ended() {
            Some(Trouble::Lost)
        } else if self.copies() > 1 {
            Some(Trouble::Duplicated)
        } else {
            let awaited = !self.is_answered()
                || (self.is_undecided(now) && (!self.accepted || self.terminal.is_some()));
            (awaited && now >= after(self.sent, self.timeout)).then_some(Trouble::Unanswered)
        }
    }

    /// The next time at which something can change without an event.
    pub(super) fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let fixed = [
            (!self.is_answered() || self.asked.len() > 1).then(|| after(self.sent, self.timeout)),
            (self.asked.len() > 1).then(|| self.sent + SILENT_SERVER),
            self.unreachable_since.map(|since| since + LOSS_GRACE),
            self.result_deadline(),
        ];
        fixed.into_iter().chain(self.plan().map(|(_, due)| due)).flatten().filter(|time| *time > now).min()
    }

    pub(super) fn take_result(&mut self) -> Option<Native> {
        self.result.take()
    }

    /// The goal's state, for people.
    pub(super) fn state(&self) -> &'static str {
        let canceling = self.listed.iter().any(|(_, status)| *status == GoalStatus::Canceling);
        match () {
            () if self.terminal.is_some() => "has ended, and its result is awaited",
            () if self.unreachable_since.is_some() => "is out of reach",
            () if !self.accepted => "awaits acceptance",
            () if canceling => "is canceling",
            () if self.refused => "is executing, and its server refuses to cancel it",
            () if self.cancelling => "is executing, and a cancel was sent",
            () => "is executing",
        }
    }
}

#[cfg(test)]
mod tests;
