//! Counts what happened in a run.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::executor::{EventKind, RunState};
use crate::tree::Shown;
use crate::view::decode::DecodedFrame;
use crate::view::format::{FrameEvent, RunOutline};
use crate::view::state::{TickState, is_busy, is_reached_again};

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
    /// The ticks in which it last started, and last failed.
    pub started_at: u64,
    pub failed_at: u64,
    /// Its latest goal or request, and the answer if one has come.
    call: Vec<Arc<FrameEvent>>,
}

/// The times that one node failed for one reason.
pub struct FailureCount {
    pub count: u64,
    pub last_tick: u64,
    pub last_time: u64,
    /// The number of the last frame that had one.
    pub frame: u64,
    /// What the node had sent and got then.
    pub call: Vec<Arc<FrameEvent>>,
}

pub struct RunStatistics {
    pub outline: Arc<RunOutline>,
    pub first_tick: u64,
    pub last: TickState,
    /// Unknown ticks after the first.
    pub lost: u64,
    pub nodes: Vec<NodeTally>,
    /// By node, reason, and whether the tree expected it.
    pub failures: IndexMap<(usize, String, bool), FailureCount>,
    pub interventions: Vec<FrameEvent>,
    frames: u64,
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
            interventions: Vec::new(),
            frames: 0,
        }
    }

    pub fn add(&mut self, step: &DecodedFrame<'_>) {
        let (before, after) = (step.before, step.after);
        let passed = after.tick - before.tick;
        let repeats = passed.saturating_sub(1) - step.lost;
        let was_paused = before.summary.state == RunState::Paused.as_str();
        let elapsed = if was_paused { 0 } else { after.time.saturating_sub(before.time) };
        if !step.first {
            self.lost += step.lost;
        }
        self.frames += 1;
        step.details.events.iter().for_each(|event| self.add_event(event));
        for (index, (&old, &new)) in before.nodes.iter().zip(&after.nodes).enumerate() {
            let node = &mut self.nodes[index];
            if is_busy(old.shown) {
                node.busy = node.busy.saturating_add(elapsed);
                node.stretch = node.stretch.saturating_add(elapsed);
                node.longest = node.longest.max(node.stretch);
            } else if new.ticked && (passed > 0 || is_reached_again(old, new)) {
                node.started_at = after.tick;
            }
            if !is_busy(new.shown) {
                node.stretch = 0;
            }
            if old.ticked && repeats > 0 {
                let when = (after.tick - step.lost - 1, after.time);
                self.count(index, (old.shown, before.note(index)), before, repeats, when);
                self.nodes[index].ticks = self.nodes[index].ticks.saturating_add(repeats);
            }
            let ticked = new.ticked && (passed > 0 || !old.ticked);
            // A result that is there from the start was reached in a part that was trimmed, or in an earlier run.
            if ticked || (new.shown != old.shown && !step.first) {
                self.count(index, (new.shown, after.note(index)), after, 1, (after.tick, after.time));
                self.nodes[index].ticks = self.nodes[index].ticks.saturating_add(ticked.into());
            }
        }
        for one in &step.details.repeats {
            let status = if one.failed { Shown::Failure } else { Shown::Success };
            self.count(one.node, (status, &one.note), before, one.count, (after.tick, after.time));
        }
        self.last.clone_from(after);
    }

    fn add_event(&mut self, event: &FrameEvent) {
        if event.is(EventKind::Intervention) {
            self.interventions.push(event.clone());
        } else if let Some(node) = event.node {
            let call = &mut self.nodes[node].call;
            // An answer without its goal is to one that was halted, or that has failed its leaf already.
            if event.is_sent() {
                *call = vec![Arc::new(event.clone())];
            } else if !call.is_empty() {
                call.truncate(1);
                call.push(Arc::new(event.clone()));
            }
        }
    }

    /// Counts a status with its reason. `state` tells what became of it further up.
    fn count(
        &mut self,
        index: usize,
        (status, reason): (Shown, &str),
        state: &TickState,
        times: u64,
        (last_tick, last_time): (u64, u64),
    ) {
        let node = &mut self.nodes[index];
        let counter = match status {
            Shown::Success => &mut node.successes,
            Shown::Failure => &mut node.failures,
            Shown::Halted => &mut node.halts,
            _ => return,
        };
        *counter = counter.saturating_add(times);
        // A later failure may come without a call.
        let call = std::mem::take(&mut node.call);
        if status != Shown::Failure {
            return;
        }
        node.failed_at = last_tick;
        // A control node that only passes on its child's failure is not news.
        if self.outline.is_leaf(index) || !reason.is_empty() {
            let key = (index, reason.to_owned(), state.expects_failure(&self.outline, index));
            let (count, known) =
                self.failures.swap_remove(&key).map(|old| (old.count, old.call)).unwrap_or_default();
            let (count, call) = (count.saturating_add(times), if call.is_empty() { known } else { call });
            self.failures.insert(key, FailureCount { count, last_tick, last_time, frame: self.frames, call });
        }
    }
}
