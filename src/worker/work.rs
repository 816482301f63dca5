//! One piece of work, and how it is launched.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::FutureExt;
use tokio::runtime::Handle;

use super::mailbox::Phase;
use super::{Job, pool};
use crate::blackboard::Text;
use crate::tree::{Failure, panic_reason};

/// How a worker ends: `Ok` is SUCCESS, and an error is FAILURE with its reason.
pub type Outcome = Result<(), Failure>;

/// What a worker is to do, with the inputs that it needs.
pub struct Work {
    spawn: Box<dyn FnOnce(Finisher) + Send>,
    pub(super) server: Option<Text>,
}

impl Work {
    /// Work that may block. It gets a thread from the pool.
    pub fn threaded(body: impl FnOnce(&Job) -> Outcome + Send + 'static) -> Self {
        Self::new(move |finisher| {
            pool::spawn(Box::new(move |done| {
                let outcome = outcome_of(catch_unwind(AssertUnwindSafe(|| body(&finisher.0))));
                done();
                finisher.finish(outcome);
            }));
        })
    }

    /// Work that runs as a task on `runtime`. A halt does not drop the task: it must watch [`Job::halted`].
    pub fn task<F>(runtime: &Handle, body: impl FnOnce(Job) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let runtime = runtime.clone();
        Self::new(move |finisher| {
            runtime.spawn(async move {
                let job = finisher.0.clone();
                finisher.finish(outcome_of(
                    AssertUnwindSafe(async move { body(job).await }).catch_unwind().await,
                ));
            });
        })
    }

    /// Names the server that the work uses. It fails instead of launching while an earlier run's worker is stuck there.
    pub fn on_server(self, server: impl Into<Text>) -> Self {
        Self { server: Some(server.into()), ..self }
    }

    fn new(spawn: impl FnOnce(Finisher) + Send + 'static) -> Self {
        Self { spawn: Box::new(spawn), server: None }
    }

    pub(super) fn launch(self, job: Job) {
        let finisher = Finisher(job);
        // The pool panics if the system refuses a thread. The finisher is then dropped, which fails the leaf.
        let _ = catch_unwind(AssertUnwindSafe(|| (self.spawn)(finisher)));
    }
}

fn outcome_of(result: std::thread::Result<Outcome>) -> Outcome {
    result.unwrap_or_else(|panic| Err(panic_reason(panic)))
}

/// Marks the worker as ended, even if its task is dropped unfinished.
struct Finisher(Job);

impl Finisher {
    fn finish(self, outcome: Outcome) {
        self.0.conclude(Some(Phase::Ended), outcome);
    }
}

impl Drop for Finisher {
    fn drop(&mut self) {
        if self.0.mailbox.peek(|phase, _| phase != Phase::Ended) {
            self.0.conclude(Some(Phase::Ended), Err("the worker could not be run to its end".into()));
        }
    }
}
