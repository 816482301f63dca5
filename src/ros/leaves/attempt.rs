//! What a RosAction or a RosService shares with one of its workers.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::fields::{Draft, Reader};
use crate::blackboard::Value;
use crate::ros::client::{NoAnswerCause, Progress};
use crate::ros::rcl::{GoalStatus, Native};
use crate::worker::{Job, Wakeup};

/// One goal or one call.
#[derive(Default)]
pub(super) struct Attempt {
    stage: Mutex<AttemptPhase>,
    /// The first one stands, as the worker's first outcome does.
    ending: Mutex<Option<Result<GoalStatus, NoAnswerCause>>>,
    /// What the leaf's condition reads of the answer.
    pub subject: OnceLock<Value>,
}

enum AttemptPhase {
    /// With the goal that has taken the place of the worker's own, if one has.
    Unsent(Option<Draft>),
    /// With the tree to wake, if a newer goal waits.
    Sent(Option<Wakeup>),
    Answered,
}

impl Default for AttemptPhase {
    fn default() -> Self {
        Self::Unsent(None)
    }
}

/// What becomes of a newer goal.
pub(super) enum Offer {
    /// The worker sends it in place of its own.
    Taken,
    /// It must wait for the server's answer, or it might overtake this one. The tree is woken then.
    TooEarly,
    /// It needs a worker of its own.
    Replaces,
    /// The leaf fails, for a cause that lies not in the goal.
    TooLate,
}

impl Attempt {
    /// Forgets a worker that a pause has interrupted.
    pub fn begin(&self) {
        (*self.stage.lock(), *self.ending.lock()) = Default::default();
    }

    pub fn offer(&self, newer: &Draft, wakeup: Wakeup) -> Offer {
        match (&mut *self.stage.lock(), self.ending()) {
            (_, Some(Err(NoAnswerCause::TimedOut | NoAnswerCause::Lost | NoAnswerCause::Other))) => {
                Offer::TooLate
            }
            (AttemptPhase::Answered, _) | (_, Some(_)) => Offer::Replaces,
            (AttemptPhase::Unsent(draft), None) => {
                *draft = Some(newer.clone());
                Offer::Taken
            }
            (AttemptPhase::Sent(waiting), None) => {
                *waiting = Some(wakeup);
                Offer::TooEarly
            }
        }
    }

    pub fn end(&self, ending: Result<GoalStatus, NoAnswerCause>) {
        self.ending.lock().get_or_insert(ending);
    }

    pub fn ending(&self) -> Option<Result<GoalStatus, NoAnswerCause>> {
        *self.ending.lock()
    }

    /// The word for the port `outcome`, of a leaf that has failed.
    pub fn failure(&self) -> &'static str {
        match self.ending() {
            Some(Ok(GoalStatus::Succeeded)) => "failed",
            Some(Ok(GoalStatus::Canceled)) => "cancelled",
            Some(Ok(_)) => "aborted",
            Some(Err(NoAnswerCause::Rejected)) => "rejected",
            Some(Err(NoAnswerCause::TimedOut)) => "timed_out",
            Some(Err(NoAnswerCause::Lost)) => "lost",
            Some(Err(NoAnswerCause::Other)) | None => "error",
        }
    }
}

/// A worker's side of its attempt, which has ended once this is dropped.
pub(super) struct Reporter<'a> {
    pub attempt: &'a Attempt,
    pub job: &'a Job,
    pub feedback: Option<&'a Reader>,
    pub build: &'a (dyn Fn(&Draft) -> Result<Native, String> + Sync),
}

impl Progress for Reporter<'_> {
    fn sending(&self, goal: Native) -> Result<Native, String> {
        let before = std::mem::replace(&mut *self.attempt.stage.lock(), AttemptPhase::Sent(None));
        if let AttemptPhase::Unsent(Some(newer)) = before { (self.build)(&newer) } else { Ok(goal) }
    }

    fn answered(&self) {
        let before = std::mem::replace(&mut *self.attempt.stage.lock(), AttemptPhase::Answered);
        if let AttemptPhase::Sent(Some(tree)) = before {
            tree.wake();
        }
    }

    fn feedback(&self, feedback: &Native) {
        let outputs = self.feedback.into_iter().flat_map(|reader| reader.read(feedback).outputs);
        outputs.for_each(|(port, value)| self.job.feedback(port, value));
    }

    fn giving_up(&self, cause: NoAnswerCause) {
        self.attempt.end(Err(cause));
    }
}

impl Drop for Reporter<'_> {
    fn drop(&mut self) {
        self.attempt.end(Err(NoAnswerCause::Other));
    }
}
