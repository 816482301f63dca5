//! When the next tick may come.

use std::time::{Duration, Instant};

/// Keeps regular ticks on a grid, and rations early ones, so that an endless loop of instant nodes cannot occupy a core.
pub(super) struct Schedule {
    period: Duration,
    /// When the next regular tick is due.
    due: Instant,
    /// Early ticks are paid for up to this time. It may run ahead of the clock by [`Schedule::BURST`].
    paid_until: Instant,
    pub overruns: u64,
    /// When an overrun was last logged.
    logged: Option<Instant>,
}

impl Schedule {
    /// An early tick uses up this many times its own duration, which leaves them 5% of a core.
    const PRICE: u32 = 20;
    /// The least that a tick is charged as, since viewers have work to do for each one.
    const MIN_COST: Duration = Duration::from_micros(25);
    const BURST: Duration = Duration::from_secs(1);
    /// Rationed ticks come in batches, because sleeping before each one would cost more than the tick.
    const MIN_REST: Duration = Duration::from_millis(2);

    const LOG_PERIOD: Duration = Duration::from_secs(10);

    pub fn new(period: Duration, now: Instant) -> Self {
        Self { period, due: now, paid_until: now, overruns: 0, logged: None }
    }

    /// Begins a new grid, after a pause.
    pub fn restart(&mut self, now: Instant) {
        self.due = now;
    }

    pub fn due(&self) -> Instant {
        self.due
    }

    /// Accounts for a tick. Returns true if it overran: if it ended more than a period after it began, or after it
    /// was due. The regular ticks that it covered are left out.
    pub fn record(&mut self, began: Instant, ended: Instant) -> bool {
        let overran = ended - began.min(self.due) > self.period;
        self.overruns += u64::from(overran);
        if overran && self.logged.is_none_or(|then| ended >= then + Self::LOG_PERIOD) {
            self.logged = Some(ended);
            let (Self { period, overruns, .. }, late, took) =
                (&self, began.saturating_duration_since(self.due), ended - began);
            tracing::warn!(
                "a tick overran its period of {period:.1?}: it began {late:.1?} late and took {took:.1?} ({overruns} so far)"
            );
        }
        if began < self.due {
            let price = (ended - began).max(Self::MIN_COST) * Self::PRICE;
            self.paid_until = (self.paid_until.max(began) + price).min(ended + Self::BURST + self.period);
        }
        if began >= self.due || overran {
            let covered = (ended - self.due).as_nanos() / self.period.as_nanos() + 1;
            self.due += self.period.saturating_mul(u32::try_from(covered).unwrap_or(u32::MAX));
        }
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
        let mut schedule = Schedule::new(PERIOD, start);
        assert!(!schedule.record(start, start + PERIOD / 2));
        assert!(schedule.record(start + PERIOD, start + PERIOD * 7 / 2));
        assert_eq!((schedule.overruns, schedule.due()), (1, start + PERIOD * 4));
    }

    #[test]
    fn endless_early_ticks_get_a_burst_and_then_a_twentieth_of_the_time() {
        let (start, cost) = (Instant::now(), Duration::from_micros(100));
        let (mut schedule, mut now, mut ticks) = (Schedule::new(PERIOD, start), start, 0);
        while now < start + Duration::from_secs(10) {
            schedule.record(now, now + cost);
            now += cost;
            ticks += 1;
            assert!(ticks > 500 || schedule.rest_until(now).is_none(), "rationed after only {ticks} ticks");
            now = schedule.rest_until(now).unwrap_or(now);
        }
        // 1000 regular ticks, a burst of 500, and 5000 in 5% of the time.
        assert!((6400..6600).contains(&ticks), "{ticks}");
    }
}
