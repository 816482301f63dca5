//! Counts what happened in a run.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::tree::Shown;
use crate::view::decode::DecodedFrame;
use crate::view::format::RunOutline;
use crate::view::state::{TickState, is_busy};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeTally {
    pub ticks: u64,
    pub successes: u64,
    pub failures: u64,
    pub halts: u64,
    /// Microseconds spent RUNNING or HALTING.
    pub busy: u64,
    /// The longest unbroken stretch of that.
    pub longest: u64,
    stretch: u64,
}

/// The times that one node failed for one reason.
pub struct FailureCount {
    pub count: u64,
    pub last_tick: u64,
    pub last_time: u64,
}

pub struct RunStatistics {
    pub outline: Arc<RunOutline>,
    pub first_tick: u64,
    pub last: TickState,
    /// Unknown ticks after the first.
    pub lost: u64,
    pub nodes: Vec<NodeTally>,
    pub failures: IndexMap<(usize, String), FailureCount>,
}

impl RunStatistics {
    pub fn new(step: &DecodedFrame<'_>) -> Self {
        Self {
            outline: step.outline.clone(),
            first_tick: step.after.tick,
            last: TickState::default(),
            lost: 0,
            nodes: vec![NodeTally::default(); step.outline.nodes.len()],
            failures: IndexMap::new(),
        }
    }

    pub fn add(&mut self, step: &DecodedFrame<'_>) {
        let (before, after) = (step.before, step.after);
        let passed = after.tick - before.tick;
        let repeats = passed.saturating_sub(1) - step.lost;
        let elapsed = after.time.saturating_sub(before.time);
        if !step.first {
            self.lost += step.lost;
        }
        for (index, (&old, &new)) in before.nodes.iter().zip(&after.nodes).enumerate() {
            let node = &mut self.nodes[index];
            if is_busy(old.shown) {
                node.busy = node.busy.saturating_add(elapsed);
                node.stretch = node.stretch.saturating_add(elapsed);
                node.longest = node.longest.max(node.stretch);
            }
            if !is_busy(new.shown) {
                node.stretch = 0;
            }
            if old.ticked && repeats > 0 {
                self.count(index, before, repeats, (after.tick - step.lost - 1, after.time));
                self.nodes[index].ticks += repeats;
            }
            let ticked = new.ticked && passed > 0;
            // A result that is there from the start of a trimmed recording was reached in the part that is gone.
            if ticked || (new.shown != old.shown && !(step.first && step.lost > 0)) {
                self.count(index, after, 1, (after.tick, after.time));
                self.nodes[index].ticks += u64::from(ticked);
            }
        }
        self.last.clone_from(after);
    }

    fn count(&mut self, index: usize, state: &TickState, times: u64, (last_tick, last_time): (u64, u64)) {
        let node = &mut self.nodes[index];
        let status = state.nodes[index].shown;
        let counter = match status {
            Shown::Success => &mut node.successes,
            Shown::Failure => &mut node.failures,
            Shown::Halted => &mut node.halts,
            _ => return,
        };
        *counter = counter.saturating_add(times);
        let reason = state.note(index);
        // A control node that only passes on its child's failure is not news.
        if status == Shown::Failure && (self.outline.is_leaf(index) || !reason.is_empty()) {
            let key = (index, reason.to_owned());
            let count = self.failures.get(&key).map_or(0, |failure| failure.count).saturating_add(times);
            self.failures.insert(key, FailureCount { count, last_tick, last_time });
        }
    }
}
