//! Ticks that finish a branch and start it again.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::abridged;
use crate::blackboard::Text;
use crate::executor::{EventKind, RunState, Snapshot};
use crate::tree::{NodeId, NodeState, Shown};
use crate::view::format::{FrameEvent, Repeat, Summary};
use crate::view::state::{TickState, is_busy, is_reached_again};

/// `state`, with the branches that were started again as they were when they first finished.
pub fn before_restart(snapshot: &Snapshot, previous: &TickState, mut state: TickState) -> TickState {
    let mut results = snapshot.replaced.iter().peekable();
    let mut restarted = vec![false; state.nodes.len()];
    for (index, info) in snapshot.outline.nodes.iter().enumerate() {
        let (shown, ticked, note) = match results.next_if(|(node, ..)| node.index() == index) {
            Some((_, shown, note)) => (*shown, true, note.as_ref().map(abridged)),
            None if !info.parent.is_some_and(|parent| restarted[parent.index()]) => continue,
            None if is_busy(previous.nodes[index].shown) => (Shown::Halted, false, None),
            None => (previous.nodes[index].shown, false, previous.notes.get(&index).cloned()),
        };
        restarted[index] = true;
        state.nodes[index] = NodeState { shown, ticked };
        state.notes.remove(&index);
        state.notes.extend(note.map(|note| (index, note)));
    }
    let mut summary = Summary { state: RunState::Running.as_str().into(), ..previous.summary.clone() };
    // A tick ends a pause.
    if previous.summary.state == RunState::Paused.as_str() || summary.pausing {
        (summary.message, summary.cause, summary.pausing) = Default::default();
    }
    TickState { summary, ..state }
}

/// The results of the tick that neither its `first` state shows, nor the step from there to its `last`.
pub fn repeats(snapshot: &Snapshot, first: &TickState, last: &TickState) -> Vec<Repeat> {
    let mut counts = IndexMap::<_, u64>::new();
    for (node, shown, note) in &snapshot.repeated {
        let note = note.as_ref().map(abridged).unwrap_or_default();
        *counts.entry((node.index(), *shown == Shown::Failure, note)).or_default() += 1;
    }
    let repeat = |((node, failed, note), count): ((usize, bool, Text), u64)| {
        let (old, new) = (first.nodes[node], last.nodes[node]);
        let result = if failed { Shown::Failure } else { Shown::Success };
        let is_shown = is_reached_again(old, new) && new.shown == result && last.note(node) == note;
        Some(Repeat { node, failed, count: count - u64::from(is_shown), note }).filter(|one| one.count > 0)
    };
    counts.into_iter().filter_map(repeat).collect()
}

/// The nodes that have sent a goal or a request since they last started.
#[derive(Default)]
pub struct Callers(HashSet<usize>);

impl Callers {
    /// Takes out of a tick's `events` those of the calls that followed a restart. A quick worker has sent its next
    /// goal by the time of the snapshot, and that goal had no part in the result before it.
    pub fn take_later(&mut self, snapshot: &Snapshot, events: &mut Vec<FrameEvent>) -> Vec<FrameEvent> {
        // A leaf that a Timeout has halted has no result of its own.
        let is_restarted = |node: usize| {
            snapshot.replaced.iter().any(|(id, ..)| snapshot.outline.is_within(NodeId(node as u32), *id))
        };
        let mut again = HashSet::new();
        let is_later = |event: &mut FrameEvent| {
            let Some(node) = event.node else { return false };
            // An answer shows a call too, to a viewer that came after its goal.
            let is_call = !event.is(EventKind::Intervention);
            if is_call && !self.0.insert(node) && event.is_sent() && is_restarted(node) {
                again.insert(node);
            }
            again.contains(&node)
        };
        let later = events.extract_if(.., is_later).collect();
        self.0.retain(|&node| {
            is_busy(snapshot.nodes[node].shown) && (!is_restarted(node) || again.contains(&node))
        });
        later
    }
}
