//! Wakes the tick thread.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

/// A wake-up that is not lost if it comes before the wait.
#[derive(Clone, Default)]
pub struct Wakeup(Arc<WakeupInner>);

#[derive(Default)]
struct WakeupInner {
    woken: Mutex<bool>,
    thread: Condvar,
    tasks: Notify,
}

impl Wakeup {
    /// Ends the current wait, or else the next one.
    pub fn wake(&self) {
        *self.0.woken.lock() = true;
        self.0.thread.notify_one();
        self.0.tasks.notify_waiters();
    }

    /// Waits for a wake-up, until `deadline` if there is one, and returns whether one came.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut woken = self.0.woken.lock();
        match deadline {
            Some(deadline) if *woken || deadline <= Instant::now() => {}
            Some(deadline) => _ = self.0.thread.wait_while_until(&mut woken, |woken| !*woken, deadline),
            None => self.0.thread.wait_while(&mut woken, |woken| !*woken),
        }
        std::mem::take(&mut *woken)
    }

    /// Forgets a wake-up that has come, and returns whether one had.
    pub(crate) fn take(&self) -> bool {
        std::mem::take(&mut *self.0.woken.lock())
    }

    /// Completes at the first wake-up after this call, which it leaves for the tick thread.
    pub(super) fn next(&self) -> Notified<'_> {
        self.0.tasks.notified()
    }
}
