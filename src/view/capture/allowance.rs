//! Bounds the room that large values take, so that they cannot crowd the ticks out of a recording.

use std::time::Duration;

/// A store of bytes that fills again as the run goes on.
pub struct Allowance {
    full: f64,
    per_second: f64,
    left: f64,
    filled: Duration,
}

impl Allowance {
    /// For a recording of at most `run_bytes`: an eighth of that at once, and a thousandth each second.
    pub fn new(run_bytes: u64) -> Self {
        let (full, per_second) = (run_bytes as f64 / 8.0, run_bytes as f64 / 1000.0);
        Self { full, per_second, left: full, filled: Duration::ZERO }
    }

    pub fn fill(&mut self, elapsed: Duration) {
        let passed = elapsed.saturating_sub(std::mem::replace(&mut self.filled, elapsed));
        self.left = self.full.min(self.left + passed.as_secs_f64() * self.per_second);
    }

    pub fn is_half_full(&self) -> bool {
        self.left >= self.full / 2.0
    }

    /// Takes `bytes`, if there are that many.
    pub fn spend(&mut self, bytes: usize) -> bool {
        let fits = bytes as f64 <= self.left;
        self.left -= if fits { bytes as f64 } else { 0.0 };
        fits
    }
}
