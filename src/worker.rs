//! Work that runs off the tick thread, on a pooled thread or as a tokio task, and the rules for halting it.
//!
//! 1. A halt only signals. The run's crew joins all signalled workers together, after the tick.
//! 2. Work that a tick starts is launched after it, once no worker is halting. Urgent work does not wait.
//! 3. A worker that is still halting after its `halt_timeout` is stuck: it is reported, and never waited for again.

mod crew;
mod job;
mod leaf;
mod mailbox;
mod pool;
mod straggler;
mod wakeup;
mod work;

pub(crate) use crew::{Crew, Request};
pub use job::Job;
pub use leaf::Action;
pub(crate) use leaf::WorkerLeaf;
pub use pool::runtime;
pub(crate) use straggler::Straggler;
pub use wakeup::Wakeup;
pub use work::{Outcome, Work};

/// The primitives that [`mailbox`] is built on, which its model check replaces.
mod sync {
    pub use std::sync::atomic::{AtomicBool, Ordering};
    pub use std::sync::{Condvar, Mutex, MutexGuard};
}
