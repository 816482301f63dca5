//! Where one frame has been.

use std::collections::VecDeque;
use std::time::Duration;

use crate::geometry::Isometry;

/// How far a frame's history reaches back from its newest transform.
pub const CACHE_LENGTH: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(super) struct TfSample {
    pub stamp: Duration,
    pub parent: usize,
    pub isometry: Isometry,
}

#[derive(Default)]
pub(super) struct History {
    /// The oldest comes first. A static frame has one.
    samples: VecDeque<TfSample>,
    /// The newest sample's stamp. With it, storing a newer one reads none of the samples, which are seldom in the cache.
    reach: Option<Duration>,
    /// Samples from before this time do not count. They are dropped when their room is needed.
    horizon: Duration,
    pub is_static: bool,
}

impl History {
    /// Returns false if the sample is too old to keep. It takes the place of one with the same stamp.
    pub fn insert(&mut self, sample: TfSample, is_static: bool) -> bool {
        if std::mem::replace(&mut self.is_static, is_static) || is_static {
            self.forget();
        }
        self.horizon = self.reach.unwrap_or_default().saturating_sub(CACHE_LENGTH);
        if self.samples.len() == self.samples.capacity() {
            let (Ok(expired) | Err(expired)) = self.search(self.horizon);
            self.samples.drain(..expired);
            // A ring comes to use all of its room, so it grows by less than the usual doubling.
            self.samples.reserve_exact(self.samples.len() / 16 + 1);
        }
        if self.reach < Some(sample.stamp) {
            self.reach = Some(sample.stamp);
            self.samples.push_back(sample);
        } else if sample.stamp >= self.horizon {
            match self.search(sample.stamp) {
                Ok(index) => self.samples[index] = sample,
                Err(index) => self.samples.insert(index, sample),
            }
        }
        sample.stamp >= self.horizon
    }

    pub fn clear(&mut self) {
        if !self.is_static {
            self.forget();
        }
    }

    fn forget(&mut self) {
        self.samples.clear();
        self.reach = None;
    }

    pub fn newest(&self) -> Option<TfSample> {
        self.samples.back().copied()
    }

    /// Interpolates, and never extrapolates. Between two parents, the older one holds. Zero means the newest.
    pub fn at(&self, time: Duration) -> Option<TfSample> {
        if self.is_static || time.is_zero() {
            return self.newest();
        }
        let counting = |index| self.samples.get(index).copied().filter(|sample| sample.stamp >= self.horizon);
        let index = match self.search(time) {
            Ok(index) => return counting(index),
            Err(index) => index,
        };
        let (before, after) = (counting(index.checked_sub(1)?)?, counting(index)?);
        if before.parent != after.parent {
            return Some(before);
        }
        let share = (time - before.stamp).div_duration_f64(after.stamp - before.stamp);
        let (from, to) = (before.isometry, after.isometry);
        let translation = from.translation.lerp(to.translation, share);
        let rotation = from.rotation.slerp(to.rotation, share).normalize();
        Some(TfSample { stamp: time, isometry: Isometry { translation, rotation }, ..before })
    }

    /// As a binary search answers. It starts from the newest, since most times are recent and a history can be longer
    /// than the processor's caches.
    fn search(&self, stamp: Duration) -> Result<usize, usize> {
        // The samples before `low` are earlier than the stamp, and those from `high` on are not.
        let (mut low, mut high, mut step) = (0, self.samples.len(), 1_usize);
        while low < high {
            let probe = high.saturating_sub(step).max(low.midpoint(high));
            if self.samples[probe].stamp < stamp {
                low = probe + 1;
            } else {
                (high, step) = (probe, step * 2);
            }
        }
        if self.samples.get(low).is_some_and(|sample| sample.stamp == stamp) { Ok(low) } else { Err(low) }
    }
}
