//! One piece of work, and how it is launched.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use futures::FutureExt;
use tokio::runtime::{Handle, Runtime};

use super::exchange::Exchange;
use super::job::{Finisher, Job, Outcome};
use crate::blackboard::{Text, Value};
use crate::runtime;
use crate::tree::panic_reason;

/// The runtime of a program's own async leaves, which starts with the first of them.
///
/// It is not the node's, so that a leaf which blocks cannot delay a cancel.
pub fn runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| runtime::build("bt_tasks", 1));
    RUNTIME.handle()
}

/// What a worker is to do, with the inputs that it needs.
pub struct Work {
    spawn: Option<Box<dyn FnOnce(Finisher) + Send>>,
    pub(super) server: Option<Text>,
    pub(super) again: Option<Box<dyn Fn() -> Work + Send>>,
    pub(super) exchange: Option<Box<Exchange>>,
}

impl Work {
    /// Work that may block. It gets a thread from the pool.
    pub fn threaded(body: impl FnOnce(&Job) -> Outcome + Send + 'static) -> Self {
        Self::new(move |finisher| {
            runtime::handle().spawn_blocking(move || {
                finisher.finish(outcome_of(catch_unwind(AssertUnwindSafe(|| body(&finisher)))));
            });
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
                let job = finisher.clone();
                let task = AssertUnwindSafe(async move { body(job).await });
                finisher.finish(outcome_of(task.catch_unwind().await));
            });
        })
    }

    /// The work that `make` gives. If a pause interrupts it, `make` is called again, so that it starts with the same
    /// inputs. Other work is [prepared](super::Action::prepare) again, from the entries as they are then.
    pub fn repeatable(make: impl FnOnce() -> Self + Clone + Send + 'static) -> Self {
        let again = make.clone();
        Self { again: Some(Box::new(move || Self::repeatable(again.clone()))), ..make() }
    }

    /// Names the server that the work uses. It waits for every halted worker on that server, of any branch or run.
    pub fn on_server(self, server: impl Into<Text>) -> Self {
        Self { server: Some(server.into()), ..self }
    }

    /// Work that runs nowhere. Whoever owns the tracker plays its part.
    pub(crate) fn rehearsed(request: Option<Value>) -> Self {
        Self { spawn: None, server: None, again: None, exchange: Some(Exchange::new(request)) }
    }

    fn new(spawn: impl FnOnce(Finisher) + Send + 'static) -> Self {
        Self { spawn: Some(Box::new(spawn)), server: None, again: None, exchange: None }
    }

    pub(super) fn launch(self, job: Job) {
        // The pool panics if the system refuses a thread. The finisher is then dropped, which fails the leaf.
        let _ = catch_unwind(AssertUnwindSafe(|| self.spawn.map(|spawn| spawn(Finisher(job)))));
    }
}

fn outcome_of(result: std::thread::Result<Outcome>) -> Outcome {
    result.unwrap_or_else(|panic| Err(panic_reason(panic)))
}
