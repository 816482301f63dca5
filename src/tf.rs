//! Transforms between frames, by the rules of tf2. It needs no ROS: the node feeds it from `/tf` and `/tf_static`.
//!
//! A leaf gets the node's [`Transforms`] from [`Spec::transforms`](crate::catalog::Spec::transforms).

mod buffer;
mod history;

use std::time::{Duration, Instant};

pub(crate) use buffer::unslashed;
pub use buffer::{Buffer, Link, LookupError, Transform};
pub use history::CACHE_LENGTH;
use parking_lot::{Mutex, MutexGuard};

/// A [`Buffer`] that threads share, on a clock. Times are ROS times, and a lookup's time of zero means the latest.
pub struct Transforms {
    /// With the clock's latest reading.
    state: Mutex<(Buffer, Duration)>,
    clock: Box<dyn Fn() -> Duration + Send + Sync>,
    connected: Instant,
}

impl Transforms {
    /// An empty one, which has heard its publishers by `connected`.
    pub fn new(clock: impl Fn() -> Duration + Send + Sync + 'static, connected: Instant) -> Self {
        Self { state: Mutex::default(), clock: Box::new(clock), connected }
    }

    /// The ROS time.
    pub fn now(&self) -> Duration {
        (self.clock)()
    }

    /// Until this time, a lookup may fail only because the node has just begun to listen.
    pub fn connected(&self) -> Instant {
        self.connected
    }

    /// Stores links, and says why the first that is ignored is so. A lookup waits for one link at most.
    pub fn insert<'a>(&self, links: impl IntoIterator<Item = Link<'a>>) -> Result<(), String> {
        let (mut state, mut outcome) = (self.synchronized(), Ok(()));
        for link in links {
            outcome = outcome.and(state.0.insert(link));
            // This lets in a thread that waits, and costs nothing if none does.
            MutexGuard::bump(&mut state);
        }
        outcome
    }

    /// Where `source` is in `target`. It never waits for data. The latest transform must be no older than `max_age`.
    pub fn lookup(
        &self,
        target: &str,
        source: &str,
        time: Duration,
        max_age: Duration,
    ) -> Result<Transform, LookupError> {
        let (buffer, now) = &*self.synchronized();
        match time {
            Duration::ZERO => buffer.latest(target, source, *now, max_age),
            _ => buffer.at(target, source, time),
        }
    }

    /// The clock is read under the lock, so that no other thread's reading can pass for a jump back.
    fn synchronized(&self) -> MutexGuard<'_, (Buffer, Duration)> {
        let (mut state, now) = (self.state.lock(), self.now());
        if now < std::mem::replace(&mut state.1, now) {
            state.0.clear();
        }
        state
    }
}
