//! Counts what happened in a run.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::executor::{EventKind, RunState};
use crate::tree::Shown;
use crate::view::calls::{Call, LatestCalls};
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
    /// Whether it is known not to have run since then. A failure now only repeats that one.
    is_still_failed: bool,
}

/// The times that one node failed for one reason.
pub struct FailureCount {
    pub count: u64,
    pub last_tick: u64,
    pub last_time: u64,
    /// The number of the last frame that had one.
    pub frame: u64,
    /// The calls that the node, or those that it halted, were in then.
    pub calls: Vec<Call>,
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
    /// The goals that the run worked for, and their results.
    pub served: Vec<FrameEvent>,
    /// The answers that its leaves' calls got after its end.
    pub late: Vec<FrameEvent>,
    /// By the call's number, the answers that a failure came before.
    pub awaited: HashMap<u64, Option<FrameEvent>>,
    /// See [`RunOutline::ends`].
    pub ends: Vec<usize>,
    calls: LatestCalls,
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
            served: Vec::new(),
            late: Vec::new(),
            awaited: HashMap::new(),
            ends: step.outline.ends(),
            calls: LatestCalls::default(),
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
        // The ticks that repeat a frame come before this one's events.
        for (index, old) in before.nodes.iter().enumerate().filter(|(_, old)| old.ticked && repeats > 0) {
            let when = (after.tick - step.lost - 1, after.time);
            self.count(index, (old.shown, before.note(index)), before, repeats, when);
            self.nodes[index].ticks = self.nodes[index].ticks.saturating_add(repeats);
        }
        self.calls.add(step);
        step.details.events.iter().for_each(|event| self.add_event(event, before.summary.is_final()));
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
            node.is_still_failed &= !step.is_after_gap && !is_busy(new.shown);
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

    fn add_event(&mut self, event: &FrameEvent, has_ended: bool) {
        if event.is(EventKind::Intervention) {
            self.interventions.push(event.clone());
        } else if event.is_served() {
            self.served.push(event.clone());
        } else if event.is_answer() {
            self.awaited.entry(event.call).and_modify(|answer| *answer = Some(event.clone()));
            self.late.extend(has_ended.then(|| event.clone()));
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
        if status != Shown::Failure {
            self.calls.conclude(index..=index, |_| true);
            return;
        }
        node.failed_at = last_tick;
        let is_repeated = std::mem::replace(&mut node.is_still_failed, true);
        // A control node that only passes on its child's failure is not news.
        if self.outline.is_leaf(index) || !reason.is_empty() {
            let key = (index, reason.to_owned(), state.expects_failure(&self.outline, index));
            let (count, known) =
                self.failures.swap_remove(&key).map(|old| (old.count, old.calls)).unwrap_or_default();
            // A leaf below that has come to a result has not been halted.
            let is_own = |node: usize| {
                node == index || matches!(state.nodes[node].shown, Shown::Halting | Shown::Halted)
            };
            let calls = self.calls.conclude(index..=self.ends[index], is_own);
            self.awaited
                .extend(calls.iter().filter(|call| call.answer.is_none()).map(|call| (call.number, None)));
            let calls = if calls.is_empty() && is_repeated { known } else { calls };
            let count = count.saturating_add(times);
            self.failures
                .insert(key, FailureCount { count, last_tick, last_time, frame: self.frames, calls });
        }
    }
}
