//! What scripts can read besides the entries: the tree's clock, and random numbers.

use std::time::Duration;

/// Which of the surroundings something depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// `now()`
    pub clock: bool,
    /// `random()`
    pub random: bool,
}

/// The clock and the random numbers of one tree.
#[derive(Debug, Default)]
pub struct Surroundings {
    /// The time of the latest tick.
    pub(crate) now: Duration,
    /// Decides the random numbers to come. Without one, they are the same in every run.
    pub seed: Option<u64>,
    /// What scripts have read so far.
    pub used: Uses,
    /// Whether all runs are being explored, so that the clock and random numbers are unknown values.
    pub(crate) is_explored: bool,
    /// Whether a read of an entry that has no value leaves a mark.
    pub(crate) marks_unset: bool,
    /// An empty buffer in which to build a string.
    scratch: String,
}

impl Surroundings {
    #[inline]
    pub(crate) fn take_scratch(&mut self) -> String {
        std::mem::take(&mut self.scratch)
    }

    /// Keeps the buffer for the next string, unless it has grown large.
    #[inline]
    pub(crate) fn return_scratch(&mut self, mut scratch: String) {
        if scratch.capacity() <= 1024 {
            scratch.clear();
            self.scratch = scratch;
        }
    }

    /// The time of this tick, in seconds.
    pub(crate) fn read_clock(&mut self) -> f64 {
        self.used.clock = true;
        self.now.as_secs_f64()
    }

    /// The next random number, from 0 up to 1.
    pub(crate) fn draw(&mut self) -> f64 {
        let mut generator = fastrand::Rng::with_seed(self.seed.unwrap_or(0));
        let number = generator.f64();
        (self.seed, self.used.random) = (Some(generator.get_seed()), true);
        number
    }
}
