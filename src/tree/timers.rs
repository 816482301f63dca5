//! The timers of a tree that is being explored. Its saved states say only which timers run, and not for how long.

use std::time::Duration;

/// Longer than any time that a port takes. A timer that has not expired is restored with this and its index.
const RESTORED: Duration = Duration::from_secs(2_000_000_000);
const NEVER: Duration = Duration::from_secs(3_000_000_000);

#[derive(Clone, Copy)]
pub(crate) struct Timer {
    pub left: Duration,
    /// Whether it stands still.
    pub is_paused: bool,
    /// Whether the tree's owner holds it, and so ticks the tree when it expires.
    pub is_owners: bool,
}

#[derive(Default)]
pub(crate) struct Timers {
    /// Those that the latest save found. Timers that expire together count as one.
    pub running: Vec<Timer>,
    /// Each node that holds one, with its index.
    pub holders: Vec<(u32, usize)>,
    /// For each timer of the state that is restored next, whether it is to have expired.
    pub expired: Vec<bool>,
}

impl Timers {
    /// The index that a timer had when it was restored, unless it has been set since.
    pub fn restored_index(left: Duration) -> Option<usize> {
        left.checked_sub(RESTORED).map(|index| index.subsec_nanos() as usize)
    }

    /// The number that stands for the timer in a saved state.
    pub(super) fn save(&mut self, holder: u32, timer: Timer) -> u64 {
        if timer.left.is_zero() || timer.left >= NEVER {
            return (!timer.left.is_zero()).into();
        }
        let is_same = |other: &Timer| (other.left, other.is_paused) == (timer.left, timer.is_paused);
        let index = self.running.iter().position(is_same).unwrap_or_else(|| {
            self.running.push(timer);
            self.running.len() - 1
        });
        self.running[index].is_owners |= timer.is_owners;
        self.holders.push((holder, index));
        index as u64 + 2
    }

    /// The time left on the timer that a number stands for.
    pub(super) fn restore(&self, number: u64) -> Duration {
        match number.checked_sub(2) {
            None if number == 1 => NEVER,
            Some(index) if !self.expired[index as usize] => RESTORED + Duration::from_nanos(index),
            _ => Duration::ZERO,
        }
    }
}
