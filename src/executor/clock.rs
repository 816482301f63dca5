//! Simulated time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::worker::Wakeup;

/// A clock that is set from outside. Timers count only the time that it has been seen to advance, so neither its
/// first reading nor a jump back disturbs them.
#[derive(Clone, Default)]
pub struct SimClock(Arc<Inner>);

#[derive(Default)]
struct Inner {
    elapsed_nanos: AtomicU64,
    state: Mutex<ClockState>,
}

#[derive(Default)]
struct ClockState {
    time: Option<Duration>,
    alarm: Option<(Duration, Wakeup)>,
}

impl SimClock {
    /// Sets the time, and wakes the tree if one of its timers expires.
    pub fn set(&self, time: Duration) {
        let mut state = self.0.state.lock();
        let step = state.time.replace(time).map_or(Duration::ZERO, |before| time.saturating_sub(before));
        let elapsed = self.elapsed() + step;
        self.0.elapsed_nanos.store(elapsed.as_nanos().try_into().unwrap_or(u64::MAX), Ordering::Release);
        if let Some((_, wakeup)) = state.alarm.take_if(|(due, _)| *due <= elapsed) {
            wakeup.wake();
        }
    }

    /// The time that was last set.
    pub fn time(&self) -> Option<Duration> {
        self.0.state.lock().time
    }

    pub(super) fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.0.elapsed_nanos.load(Ordering::Acquire))
    }

    /// Wakes `wakeup` when [`elapsed`](Self::elapsed) reaches `due`, in place of any earlier alarm.
    pub(super) fn set_alarm(&self, due: Duration, wakeup: &Wakeup) {
        let mut state = self.0.state.lock();
        state.alarm = (due > self.elapsed()).then(|| (due, wakeup.clone()));
        if state.alarm.is_none() {
            wakeup.wake();
        }
    }
}
