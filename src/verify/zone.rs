//! The times that may be left on some timers, as a bound on each and on the difference of each two.

use std::time::Duration;

/// Twice a number of nanoseconds, plus 1 if the bound itself is included.
type DifferenceBound = i64;

const NONE: DifferenceBound = DifferenceBound::MAX;
const UP_TO_ZERO: DifferenceBound = 1;
const BELOW_ZERO: DifferenceBound = 0;

fn sum(a: DifferenceBound, b: DifferenceBound) -> DifferenceBound {
    if a == NONE || b == NONE { NONE } else { (a & !1).saturating_add(b & !1) | (a & b & 1) }
}

fn up_to(nanoseconds: i64) -> DifferenceBound {
    nanoseconds * 2 + 1
}

/// Where a timer of the next zone comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TimerOrigin {
    /// The timer with this index.
    Kept(usize),
    /// It has just been set.
    Set(Duration),
    /// It stands still, for any length of time.
    Paused,
}

/// `bounds[a * size + b]` bounds the time left on `a` less that on `b`. Timers count from 1, and 0 has no time left.
/// Every bound is as tight as it can be, so equal zones are equal in every field.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Zone {
    size: usize,
    bounds: Vec<DifferenceBound>,
}

impl Default for Zone {
    fn default() -> Self {
        Self { size: 1, bounds: vec![UP_TO_ZERO] }
    }
}

impl Zone {
    /// The two timers and the bound which say that `timer` has expired, or that it has not.
    fn condition(timer: usize, has_expired: bool) -> (usize, usize, DifferenceBound) {
        if has_expired { (timer + 1, 0, UP_TO_ZERO) } else { (0, timer + 1, BELOW_ZERO) }
    }

    pub fn allows(&self, timer: usize, has_expired: bool) -> bool {
        let (a, b, bound) = Self::condition(timer, has_expired);
        sum(self.bounds[b * self.size + a], bound) >= UP_TO_ZERO
    }

    /// Keeps only the times with which `timer` has expired, or has not. It must [allow](Self::allows) that.
    pub fn assume(&mut self, timer: usize, has_expired: bool) {
        let (a, b, bound) = Self::condition(timer, has_expired);
        self.tighten(a, b, bound);
    }

    fn tighten(&mut self, a: usize, b: usize, bound: DifferenceBound) {
        let Self { size, ref mut bounds } = *self;
        for (from, to) in (0..size).flat_map(|from| (0..size).map(move |to| (from, to))) {
            let through = sum(sum(bounds[from * size + a], bound), bounds[b * size + to]);
            bounds[from * size + to] = bounds[from * size + to].min(through);
        }
    }

    /// The zone at the next tick, which comes within `limit`, and no later than the expiry of a timer that wakes the tree.
    pub fn next(&self, timers: &[(TimerOrigin, bool)], limit: Option<Duration>) -> Self {
        // Each is one of the old timers, and an offset from it.
        let base = |index: usize| match index.checked_sub(1).map(|timer| timers[timer].0) {
            None => Some((0, 0)),
            Some(TimerOrigin::Kept(timer)) => Some((timer + 1, 0)),
            Some(TimerOrigin::Set(left)) => Some((0, left.as_nanos() as i64)),
            Some(TimerOrigin::Paused) => None,
        };
        let size = timers.len() + 1;
        let bound = |at: usize| match (at / size, at % size) {
            (a, b) if a == b => UP_TO_ZERO,
            (a, b) => base(a).zip(base(b)).map_or(NONE, |((old_a, more), (old_b, less))| {
                let now = sum(self.bounds[old_a * self.size + old_b], up_to(more - less));
                if a > 0 { now } else { sum(now, limit.map_or(NONE, |limit| up_to(limit.as_nanos() as i64))) }
            }),
        };
        let mut next = Self { size, bounds: (0..size * size).map(bound).collect() };
        for (index, _) in (1..).zip(timers).filter(|(_, (_, wakes))| *wakes) {
            next.tighten(0, index, UP_TO_ZERO);
        }
        next
    }
}
