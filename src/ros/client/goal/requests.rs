//! The requests that have been sent about a goal, and their replies.
//!
//! A request goes to every server on the action's name, and replies do not say who sent them, so they are counted.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::ros::client::timing::{FIRST_REPEAT, after};

/// Replies to requests older than the last so many are ignored.
const REMEMBERED: usize = 32;

/// One of an action's three services.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    Goal,
    Cancel,
    Result,
}

pub type GoalCall = (Channel, i64);

/// The replies to one request.
#[derive(Default)]
pub(super) struct Tally {
    /// It was sent late enough for "unknown" to mean something.
    pub timely: bool,
    pub replies: usize,
    pub unknown: usize,
    pub terminal: usize,
}

#[derive(Default)]
pub(super) struct Requests {
    pub goal: Option<i64>,
    /// How many servers have answered the goal, and how many of those have accepted it.
    pub answers: usize,
    pub accepts: usize,
    /// The most servers that have replied to one later request, and so are alive.
    pub responsive: usize,
    /// The replies to all later requests.
    pub replies: usize,
    tallies: VecDeque<(GoalCall, Tally)>,
}

impl Requests {
    pub fn add(&mut self, request: GoalCall, timely: bool) {
        self.tallies.truncate(REMEMBERED - 1);
        self.tallies.push_front((request, Tally { timely, ..Tally::default() }));
    }

    pub fn contains(&self, request: GoalCall) -> bool {
        self.goal.is_some_and(|number| request == (Channel::Goal, number))
            || self.tallies.iter().any(|(known, _)| *known == request)
    }

    pub fn is_empty(&self) -> bool {
        self.tallies.is_empty()
    }

    /// Counts a reply, and gives its request's tally.
    pub fn reply(&mut self, request: GoalCall) -> Option<&mut Tally> {
        let (_, tally) = self.tallies.iter_mut().find(|(known, _)| *known == request)?;
        (tally.replies, self.replies) = (tally.replies + 1, self.replies + 1);
        self.responsive = self.responsive.max(tally.replies);
        Some(tally)
    }

    /// How many servers have given a result.
    pub fn results(&self) -> usize {
        self.tallies.iter().map(|(_, tally)| tally.terminal).max().unwrap_or(0)
    }
}

/// When a request is next to be sent. It is repeated ever more slowly.
pub(super) struct Backoff {
    pub due: Option<Instant>,
    period: Duration,
}

impl Backoff {
    pub fn from(due: Option<Instant>) -> Self {
        Self { due, period: FIRST_REPEAT }
    }

    /// Starts afresh at `due`, unless it is due sooner.
    pub fn by(&mut self, due: Instant) {
        if self.due.is_none_or(|planned| planned > due) {
            *self = Self::from(Some(due));
        }
    }

    pub fn advance(&mut self, now: Instant, slowest: Duration) {
        *self =
            Self { due: Some(after(now, self.period)), period: self.period.saturating_mul(2).min(slowest) };
    }
}

/// The first and the latest time at which something was seen.
#[derive(Default)]
pub(super) struct Sightings(Option<(Instant, Instant)>);

impl Sightings {
    pub fn extend(&mut self, now: Instant) {
        self.0 = Some((self.0.map_or(now, |(first, _)| first), now));
    }

    pub fn lasts(&self, least: Duration) -> bool {
        self.0.is_some_and(|(first, latest)| latest >= first + least)
    }
}
