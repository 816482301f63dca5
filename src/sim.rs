//! Rehearses a tree on virtual time, with scripted leaves.

mod outcomes;
mod scripted;

use std::sync::Arc;
use std::time::Duration;

pub use outcomes::Outcomes;
pub use scripted::LeafEvent;

use crate::executor::{Run, Settings};
use crate::load::Loader;
use crate::source::Diagnostics;
use crate::tree::{Status, TickError, Tree};
use scripted::{EventLog, ScriptedLeaves};

/// A tree whose leaves play their outcomes.
///
/// Its clock moves as an executor's does: to the next regular tick, or to a timer that expires before that.
pub struct Sim {
    run: Run,
    warnings: Diagnostics,
    log: Arc<EventLog>,
    period: Duration,
    /// The time of the latest tick, of the next one, and of the next regular one.
    now: Duration,
    next: Duration,
    due: Duration,
}

impl Sim {
    /// How far time moves when a node yields, so that a Timeout can end an endless loop of instant nodes.
    const YIELD: Duration = Duration::from_micros(100);

    /// Loads `tree`. With `record`, the leaves' events are kept for [`take_events`](Self::take_events).
    pub fn load(
        loader: &Loader,
        tree: &str,
        outcomes: &Outcomes,
        period: Duration,
        record: bool,
    ) -> Result<Self, Diagnostics> {
        let log = Arc::new(EventLog::default());
        let written = outcomes.0.values().flat_map(|script| &script.writes).map(|(key, _)| key.clone());
        let loader = loader.clone().supplied_keys(written);
        let mut loaded = loader.rehearse(tree, &ScriptedLeaves { outcomes, log: &log, record })?;
        let (zero, warnings) = (Duration::ZERO, std::mem::take(&mut loaded.warnings));
        Ok(Self {
            run: Run::new(loaded, Settings::default().halt_timeout),
            warnings,
            log,
            period,
            now: zero,
            next: zero,
            due: period,
        })
    }

    /// What the load found legal, but likely wrong.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Ticks the root once. A finished tree starts again.
    #[inline]
    pub fn tick(&mut self) -> Result<Status, TickError> {
        self.advance(Run::tick)
    }

    #[inline]
    fn advance<T>(&mut self, tick: impl FnOnce(&mut Run, Duration) -> T) -> T {
        self.now = self.next;
        if self.now >= self.due {
            self.due = self.now + self.period;
        }
        let result = tick(&mut self.run, self.now);
        self.next = match self.run.tree().wake_time() {
            Some(time) if time <= self.now => self.due.min(self.now + Self::YIELD),
            Some(time) => self.due.min(time),
            None => self.due,
        };
        result
    }

    /// Moves the next tick on to the next timer's expiry, if a timer is running.
    pub fn skip_to_timer(&mut self) {
        self.next = self.next.max(self.run.tree().wake_time().unwrap_or_default());
    }

    /// Halts the tree, and ticks the second child of each halted Finally to its end.
    pub fn halt(&mut self) -> Result<(), TickError> {
        let mut result = self.run.halt_tree();
        while self.run.has_cleanups() {
            result = result.and(self.advance(|run, now| run.step_cleanups(now, now)));
        }
        result
    }

    /// The time of the latest tick.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The tree, with its outline and blackboard.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The tree, to save or restore it, or to tick it at times of your own.
    pub fn tree_mut(&mut self) -> &mut Tree {
        self.run.tree_mut()
    }

    /// How often scripted leaves have been ticked.
    pub fn leaf_ticks(&self) -> u64 {
        self.log.leaf_ticks()
    }

    /// What the scripted leaves have done since the previous call.
    pub fn take_events(&mut self) -> Vec<LeafEvent> {
        self.log.take_events()
    }
}

impl Drop for Sim {
    /// The run's own halt would tick cleanups in real time.
    fn drop(&mut self) {
        let _ = self.halt();
    }
}
