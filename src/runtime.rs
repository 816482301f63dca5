//! The tokio runtime of the process.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};

/// Where goals are followed and the node's tasks run. Nothing may block its workers, since they send cancels.
/// Its blocking pool runs threaded leaves, and whatever else can take long.
pub fn handle() -> &'static Handle {
    // With two workers, the conversion of one large message holds up no other goal.
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| build("bt_runtime", 2));
    RUNTIME.handle()
}

/// The caller keeps the runtime for the life of the process, because dropping it would wait for a stuck thread.
pub fn build(name: &str, workers: usize) -> Runtime {
    Builder::new_multi_thread()
        .worker_threads(workers)
        .thread_name(name)
        // Every running action needs a thread of its own, or it could not be halted.
        .max_blocking_threads(1 << 20)
        .thread_keep_alive(Duration::from_secs(2))
        .enable_all()
        .build()
        .expect("the system can start a thread")
}
