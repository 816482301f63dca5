//! Leaves that play their outcomes.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::outcomes::{Letters, Outcomes};
use crate::blackboard::{Scope, Text, Value};
use crate::catalog::Built;
use crate::load::StandIns;
use crate::tree::{Failure, Leaf, LeafContext, State, Status};

/// A tick of a scripted leaf, or a halt. It is displayed as `name:S`, `name:F`, `name:R` or `name:halt`.
#[derive(Clone, Debug, PartialEq)]
pub struct LeafEvent {
    /// The leaf's name.
    pub leaf: Text,
    /// What it returned, or `None` for a halt.
    pub status: Option<Status>,
}

impl fmt::Display for LeafEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.leaf, self.status.map_or("halt", |status| &status.as_str()[..1]))
    }
}

#[derive(Default)]
pub(super) struct EventLog {
    leaf_ticks: AtomicU64,
    events: Mutex<Vec<LeafEvent>>,
}

impl EventLog {
    pub fn leaf_ticks(&self) -> u64 {
        self.leaf_ticks.load(Ordering::Relaxed)
    }

    pub fn take_events(&self) -> Vec<LeafEvent> {
        std::mem::take(&mut self.events.lock())
    }
}

pub(super) struct ScriptedLeaves<'a> {
    pub outcomes: &'a Outcomes,
    pub log: &'a Arc<EventLog>,
    pub record: bool,
}

impl StandIns for ScriptedLeaves<'_> {
    fn find(&self, id: &str, name: &str, built_in: bool) -> Option<usize> {
        let scripts = &self.outcomes.0;
        scripts
            .get_index_of(name)
            .or_else(|| scripts.get_index_of(id))
            .or_else(|| scripts.get_index_of("*").filter(|_| !built_in))
    }

    fn build(&self, index: usize, name: &Text) -> Built {
        let script = &self.outcomes.0[index];
        let leaf = ScriptedLeaf { steps: script.letters.clone(), position: 0, log: self.log.clone() };
        if !self.record && script.writes.is_empty() {
            return Built::leaf(leaf);
        }
        let writes = script.writes.clone();
        Built::leaf(LoggedLeaf { leaf, writes, name: self.record.then(|| name.clone()) })
    }
}

/// Returns its next letter at every tick. Its position is never reset.
struct ScriptedLeaf {
    steps: Letters,
    position: usize,
    log: Arc<EventLog>,
}

impl Leaf for ScriptedLeaf {
    fn tick(&mut self, _: &mut LeafContext) -> Result<Status, Failure> {
        let (status, next) = self.steps.get(self.position).copied().unwrap_or((Status::Failure, 0));
        self.position = next as usize;
        // Only the tick thread counts, so this need not be one atomic step.
        self.log.leaf_ticks.store(self.log.leaf_ticks() + 1, Ordering::Relaxed);
        Ok(status)
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.position);
    }
}

/// A scripted leaf that also writes entries, or records its events under `name`.
struct LoggedLeaf {
    leaf: ScriptedLeaf,
    writes: Vec<(Text, Value)>,
    name: Option<Text>,
}

impl LoggedLeaf {
    fn record(&self, status: Option<Status>) {
        self.leaf.log.events.lock().extend(self.name.clone().map(|leaf| LeafEvent { leaf, status }));
    }
}

impl Leaf for LoggedLeaf {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let status = self.leaf.tick(cx)?;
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

    fn state(&mut self, state: &mut State) {
        self.leaf.state(state);
    }
}
