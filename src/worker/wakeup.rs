//! Wakes the tick thread.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

/// A wake-up that is not lost if it comes before the wait.
#[derive(Clone, Default)]
pub struct Wakeup(Arc<(Mutex<bool>, Condvar)>);

impl Wakeup {
    /// Ends the current wait, or else the next one.
    pub fn wake(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_one();
    }

    /// Waits for a ring until `deadline`, and returns whether one came.
    pub(crate) fn wait_until(&self, deadline: Instant) -> bool {
        let mut rung = self.0.0.lock();
        if !*rung && deadline > Instant::now() {
            self.0.1.wait_while_until(&mut rung, |rung| !*rung, deadline);
        }
        std::mem::take(&mut *rung)
    }
}
