//! When the next tick may come.

use std::time::{Duration, Instant};

/// Keeps regular ticks on a grid, and rations early ones, so that an endless loop of instant nodes cannot occupy a core.
pub(super) struct Pace {
    period: Duration,
    /// When the next regular tick is due.
    due: Instant,
    /// Early ticks are paid for up to this time. It may run ahead of the clock by [`Pace::BURST`].
    paid_until: Instant,
    pub overruns: u64,
}

impl Pace {
    /// An early tick uses up this many times its own duration, which leaves them 5% of a core.
    const PRICE: u32 = 20;
    /// The least that a tick is charged as, since viewers have work to do for each one.
    const MIN_COST: Duration = Duration::from_micros(25);
    const BURST: Duration = Duration::from_secs(1);
    /// Rationed ticks come in batches, because sleeping before each one would cost more than the tick.
    const MIN_REST: Duration = Duration::from_millis(2);

    pub fn new(period: Duration, now: Instant) -> Self {
        Self { period, due: now, paid_until: now, overruns: 0 }
    }

    pub fn due(&self) -> Instant {
        self.due
    }

    /// Accounts for a tick. Returns true if it overran: if it ended more than a period after it began, or after it
    /// was due. The regular ticks that it covered are left out.
    pub fn record(&mut self, began: Instant, ended: Instant) -> bool {
        let overran = ended - began.min(self.due) > self.period;
        if began < self.due {
            let price = (ended - began).max(Self::MIN_COST) * Self::PRICE;
            self.paid_until = (self.paid_until.max(began) + price).min(ended + Self::BURST + self.period);
        }
        if began >= self.due || overran {
            let covered = (ended - self.due).as_nanos() / self.period.as_nanos() + 1;
            self.due += self.period.saturating_mul(u32::try_from(covered).unwrap_or(u32::MAX));
        }
        self.overruns += u64::from(overran);
        overran
    }

    /// The time before which no early tick may come, if they are being rationed.
    pub fn rest_until(&self, now: Instant) -> Option<Instant> {
        let debt = self.paid_until.checked_duration_since(now + Self::BURST)?;
        Some(self.due.min(now + debt.max(Self::MIN_REST)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(10);

    #[test]
    fn a_late_tick_is_one_overrun_and_keeps_the_grid() {
        let start = Instant::now();
        let mut pace = Pace::new(PERIOD, start);
        assert!(!pace.record(start, start + PERIOD / 2));
        assert!(pace.record(start + PERIOD, start + PERIOD * 7 / 2));
        assert_eq!((pace.overruns, pace.due()), (1, start + PERIOD * 4));
    }

    #[test]
    fn endless_early_ticks_get_a_burst_and_then_a_twentieth_of_the_time() {
        let (start, cost) = (Instant::now(), Duration::from_micros(100));
        let (mut pace, mut now, mut ticks) = (Pace::new(PERIOD, start), start, 0);
        while now < start + Duration::from_secs(10) {
            pace.record(now, now + cost);
            now += cost;
            ticks += 1;
            assert!(ticks > 500 || pace.rest_until(now).is_none(), "rationed after only {ticks} ticks");
            now = pace.rest_until(now).unwrap_or(now);
        }
        // 1000 regular ticks, a burst of 500, and 5000 in 5% of the time.
        assert!((6400..6600).contains(&ticks), "{ticks}");
    }
}
