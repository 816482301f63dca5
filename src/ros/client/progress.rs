//! What a client tells a leaf of its request.

use crate::blackboard::{Excerpt, Text};
use crate::ros::message::excerpt;
use crate::ros::rcl::Native;

/// Why a request has no answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoAnswerCause {
    Rejected,
    /// The server did not appear, or owed an answer for too long.
    TimedOut,
    /// The server left, or forgot the goal.
    Lost,
    Other,
}

/// A request's end without an answer.
pub struct NoAnswer {
    pub cause: NoAnswerCause,
    pub reason: String,
}

impl NoAnswerCause {
    pub fn because(self, reason: String) -> NoAnswer {
        NoAnswer { cause: self, reason }
    }
}

impl<T: Into<String>> From<T> for NoAnswer {
    fn from(reason: T) -> Self {
        Self { cause: NoAnswerCause::Other, reason: reason.into() }
    }
}

/// The text and the value of the event for a request's end. An answer comes with a word for it.
pub(super) fn describe_end(end: Result<(&str, &Native), &NoAnswer>) -> (Text, Option<Excerpt>) {
    match end {
        Ok((word, answer)) => (word.into(), Some(excerpt(answer.view()))),
        Err(failure) => (failure.reason.as_str().into(), None),
    }
}

/// Hears of one goal's progress. It must not block.
pub trait Progress: Sync {
    /// The goal is about to be sent. Returns the one to send, which may be newer.
    fn sending(&self, goal: Native) -> Result<Native, String>;
    /// The server has accepted or rejected the goal.
    fn answered(&self);
    /// It is not called more than a few hundred times a second.
    fn feedback(&self, feedback: &Native);
    /// The leaf is about to fail, while the goal may be live.
    fn giving_up(&self, cause: NoAnswerCause);
}
