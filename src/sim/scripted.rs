//! Leaves that play their outcomes.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::Outcomes;
use super::outcomes::Letters;
use crate::blackboard::{Scope, Text, Value};
use crate::load::{Built, Cast};
use crate::tree::{Failure, Leaf, LeafContext, Status};

/// A tick of a scripted leaf, or a halt. It is displayed as `name:S`, `name:F`, `name:R` or `name:halt`.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The leaf's name.
    pub leaf: Text,
    /// What it returned, or `None` for a halt.
    pub status: Option<Status>,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.leaf, self.status.map_or("halt", |status| &status.as_str()[..1]))
    }
}

#[derive(Default)]
pub(super) struct Journal {
    leaf_ticks: AtomicU64,
    events: Mutex<Vec<Event>>,
}

impl Journal {
    pub fn leaf_ticks(&self) -> u64 {
        self.leaf_ticks.load(Ordering::Relaxed)
    }

    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.events.lock())
    }
}

pub(super) struct Troupe<'a> {
    pub outcomes: &'a Outcomes,
    pub journal: &'a Arc<Journal>,
    pub record: bool,
}

impl Cast for Troupe<'_> {
    fn part(&self, id: &str, name: &str, built_in: bool) -> Option<usize> {
        let parts = &self.outcomes.0;
        parts
            .get_index_of(name)
            .or_else(|| parts.get_index_of(id))
            .or_else(|| parts.get_index_of("*").filter(|_| !built_in))
    }

    fn stand_in(&self, part: usize, name: &Text) -> Built {
        let part = &self.outcomes.0[part];
        let player = Player { steps: part.letters.clone(), position: 0, journal: self.journal.clone() };
        if !self.record && part.writes.is_empty() {
            return Built::leaf(player);
        }
        let writes = part.writes.clone().into_iter().collect();
        Built::leaf(Performer { player, writes, name: self.record.then(|| name.clone()) })
    }
}

/// Returns its next letter at every tick. Its position is never reset.
struct Player {
    steps: Letters,
    position: usize,
    journal: Arc<Journal>,
}

impl Leaf for Player {
    fn tick(&mut self, _: &mut LeafContext) -> Result<Status, Failure> {
        let (status, next) = self.steps.get(self.position).copied().unwrap_or((Status::Failure, 0));
        self.position = next as usize;
        // Only the tick thread counts, so this need not be one atomic step.
        self.journal.leaf_ticks.store(self.journal.leaf_ticks() + 1, Ordering::Relaxed);
        Ok(status)
    }
}

/// A player that also writes entries, or records its events under `name`.
struct Performer {
    player: Player,
    writes: Vec<(Text, Value)>,
    name: Option<Text>,
}

impl Performer {
    fn record(&self, status: Option<Status>) {
        self.player.journal.events.lock().extend(self.name.clone().map(|leaf| Event { leaf, status }));
    }
}

impl Leaf for Performer {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let status = self.player.tick(cx)?;
        self.record(Some(status));
        for (key, value) in self.writes.iter().filter(|_| status.is_finished()) {
            let slot = cx.blackboard().resolve(Scope::ROOT, key);
            cx.set(slot.into(), value.clone()).map_err(Failure::fatal)?;
        }
        Ok(status)
    }

    fn halt(&mut self, _: &mut LeafContext) {
        self.record(None);
    }
}
