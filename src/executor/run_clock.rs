//! The two times of a run, which both stand still while it is paused.

use std::time::{Duration, Instant};

use super::clock::SimClock;
use crate::worker::Wakeup;

pub(super) struct RunClock {
    /// When the steady time was 0, had there been no pause.
    origin: Instant,
    /// The tree's clock, if it is not the steady one, and how far it has advanced during pauses.
    sim: Option<(SimClock, Duration)>,
    /// When the pause began, on both clocks.
    paused: Option<(Instant, Duration)>,
}

impl RunClock {
    /// The steady time goes on from `time`.
    pub fn new(started: Instant, time: Duration, sim: Option<SimClock>) -> Self {
        let origin = started.checked_sub(time).unwrap_or(started);
        Self { origin, sim: sim.map(|clock| (clock, Duration::ZERO)), paused: None }
    }

    /// The tree's time and the steady time, at the moment `now`.
    pub fn read(&self, now: Instant) -> (Duration, Duration) {
        let steady = now.saturating_duration_since(self.origin);
        (self.sim.as_ref().map_or(steady, |(clock, paused)| clock.elapsed() - *paused), steady)
    }

    /// The moment of a steady time.
    pub fn moment(&self, steady: Duration) -> Option<Instant> {
        self.origin.checked_add(steady)
    }

    /// The moment of a time on the tree's clock. If that clock is simulated, it wakes `wakeup` then instead.
    pub fn alarm(&self, time: Duration, wakeup: &Wakeup) -> Option<Instant> {
        let Some((clock, paused)) = &self.sim else { return self.moment(time) };
        clock.set_alarm(time.saturating_add(*paused), wakeup);
        None
    }

    pub fn pause(&mut self) {
        let sim = self.sim.as_ref().map_or(Duration::ZERO, |(clock, _)| clock.elapsed());
        self.paused.get_or_insert((Instant::now(), sim));
    }

    /// Gives the length of the pause, if there was one.
    pub fn resume(&mut self) -> Option<Duration> {
        let (since, sim) = self.paused.take()?;
        self.sim.iter_mut().for_each(|(clock, paused)| *paused += clock.elapsed() - sim);
        let length = since.elapsed();
        self.origin += length;
        Some(length)
    }
}
