//! Threads and tasks without which the node is deaf or mute. If one fails, the node stops its run and exits.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::{io, thread};

use futures::FutureExt;
use tokio::sync::watch;

use crate::runtime;

static FAILURE: LazyLock<watch::Sender<Option<String>>> = LazyLock::new(watch::Sender::default);

/// Completes with the first failure, in words for the user.
pub async fn failure() -> String {
    let mut failure = FAILURE.subscribe();
    failure.wait_for(Option::is_some).await.ok().and_then(|failure| failure.clone()).unwrap_or_default()
}

/// Calls `body`, on a thread that does nothing else.
pub fn run<E: Display>(name: &str, body: impl FnOnce() -> Result<(), E>) {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => {}
        Ok(Err(cause)) => fail(name, cause),
        Err(_) => fail(name, "it panicked"),
    }
}

pub fn spawn_thread<E: Display>(
    name: &'static str,
    body: impl FnOnce() -> Result<(), E> + Send + 'static,
) -> io::Result<thread::JoinHandle<()>> {
    thread::Builder::new().name(name.into()).spawn(move || run(&format!("the thread {name}"), body))
}

pub fn spawn_task(
    name: &'static str,
    task: impl Future<Output = ()> + Send + 'static,
) -> tokio::task::JoinHandle<()> {
    let task = AssertUnwindSafe(task).catch_unwind();
    runtime::handle().spawn(async move { task.await.unwrap_or_else(|_| fail(name, "it panicked")) })
}

fn fail(name: &str, cause: impl Display) {
    FAILURE.send_modify(|first| _ = first.get_or_insert_with(|| format!("{name} has died: {cause}")));
}
