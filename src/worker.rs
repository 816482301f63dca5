//! Work that runs off the tick thread, on a pooled thread or as a tokio task, and the rules for halting it.
//!
//! 1. A halt only signals. All signalled workers are joined together, after the tick.
//! 2. Work that a tick starts is launched after it, once the workers that it replaces have ended. Urgent work does
//!    not wait.
//! 3. A worker that is still halting after its `halt_timeout` is stuck: it is reported, and fails the work that
//!    waits for it.

// Only the ROS leaves use all of it.
#![cfg_attr(not(feature = "ros"), allow(dead_code, unused_imports))]

mod events;
mod exchange;
mod halted;
mod job;
mod leaf;
mod mailbox;
mod tracker;
mod wakeup;
mod work;

pub(crate) use events::EventLog;
pub use events::{EventKind, LateEvent, RunEvent};
pub use exchange::Memo;
pub(crate) use halted::{HaltState, Halted, Owner, Worker};
pub(crate) use job::Finisher;
pub use job::{Job, Outcome};
pub use leaf::{Action, RunHold, Update};
pub(crate) use leaf::{Host, WorkerLeaf};
pub(crate) use mailbox::Phase;
pub(crate) use tracker::{Tracker, Transition};
pub use wakeup::Wakeup;
pub use work::{Work, runtime};

/// The primitives that [`mailbox`] is built on, which its model check replaces.
mod sync {
    pub use std::sync::atomic::{AtomicBool, Ordering};
    pub use std::sync::{Condvar, Mutex, MutexGuard};
}
