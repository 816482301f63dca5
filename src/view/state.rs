//! A run after one tick, and the frames that lead from one such state to the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::format::{Frame, OutlineNode, RunOutline, Summary};
use crate::blackboard::Text;
use crate::tree::{NodeState, Shown};

/// Unchanged letters that cost less to repeat than a new span does to start.
const SPAN_GAP: usize = 8;

/// Each status's letter, which is in upper case for a node that was ticked.
const LETTERS: [(Shown, u8); 7] = [
    (Shown::Idle, b'i'),
    (Shown::Running, b'r'),
    (Shown::Halting, b'c'),
    (Shown::Success, b's'),
    (Shown::Failure, b'f'),
    (Shown::Skipped, b'k'),
    (Shown::Halted, b'h'),
];

fn letter(node: &NodeState) -> char {
    let (_, letter) =
        LETTERS.into_iter().find(|(shown, _)| *shown == node.shown).expect("every status has a letter");
    char::from(if node.ticked { letter.to_ascii_uppercase() } else { letter })
}

fn parse(letter: u8) -> Result<NodeState, String> {
    let found = LETTERS.into_iter().find(|(_, known)| *known == letter.to_ascii_lowercase());
    let (shown, _) = found.ok_or_else(|| format!("{:?} is no status", char::from(letter)))?;
    Ok(NodeState { shown, ticked: letter.is_ascii_uppercase() })
}

pub fn status_name(shown: Shown) -> &'static str {
    if shown == Shown::Halted { "HALTED" } else { shown.as_str() }
}

pub fn is_busy(shown: Shown) -> bool {
    matches!(shown, Shown::Running | Shown::Halting)
}

/// Whether a further frame of one tick shows that the node has come to a status anew.
pub fn is_reached_again(old: NodeState, new: NodeState) -> bool {
    new.shown != old.shown || (new.ticked && !old.ticked)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TickState {
    pub tick: u64,
    pub time: u64,
    pub wall: u64,
    pub overruns: u64,
    pub summary: Summary,
    pub nodes: Vec<NodeState>,
    pub notes: BTreeMap<usize, Text>,
    pub blackboard: Arc<BTreeMap<Text, Text>>,
}

impl TickState {
    pub fn blank(nodes: usize) -> Self {
        Self { nodes: vec![NodeState::default(); nodes], ..Self::default() }
    }

    pub fn note(&self, node: usize) -> &str {
        self.notes.get(&node).map_or("", Text::as_str)
    }

    /// Whether the tree plainly expects the node's failure: it only picks another branch, or a decorator such as
    /// ForceSuccess has made a success of it.
    pub fn expects_failure(&self, outline: &RunOutline, node: usize) -> bool {
        let has_failed = |node: &usize| self.nodes[*node].shown == Shown::Failure;
        let mut failed = outline.lineage(node).take_while(|above| *above == node || has_failed(above));
        let is_ignored = |node: usize| {
            outline.nodes[node].parent.is_some_and(|parent| {
                let OutlineNode { id, kind, .. } = &outline.nodes[parent];
                kind == "Decorator"
                    && id != "RetryUntilSuccessful"
                    && self.nodes[parent].shown == Shown::Success
            })
        };
        failed.any(|node| outline.is_choice(node) || is_ignored(node))
    }

    /// The frame that turns `old` into this state.
    pub fn since(&self, old: &Self) -> Frame {
        let mut statuses: Vec<(usize, String)> = Vec::new();
        for index in (0..self.nodes.len()).filter(|&index| self.nodes[index] != old.nodes[index]) {
            match statuses.last_mut() {
                Some((start, letters)) if index <= *start + letters.len() + SPAN_GAP => {
                    letters.extend(self.nodes[*start + letters.len()..=index].iter().map(letter));
                }
                _ => statuses.push((index, letter(&self.nodes[index]).into())),
            }
        }
        let same_board = Arc::ptr_eq(&old.blackboard, &self.blackboard);
        Frame {
            tick: self.tick,
            time: self.time,
            wall: self.wall,
            overruns: (self.overruns != old.overruns).then_some(self.overruns),
            summary: (self.summary != old.summary).then(|| self.summary.clone()),
            statuses,
            notes: changes(&old.notes, &self.notes),
            blackboard: if same_board { BTreeMap::new() } else { changes(&old.blackboard, &self.blackboard) },
            ..Frame::default()
        }
    }

    /// The state that `frame` leads to. The error says what does not fit the outline.
    pub fn after(&self, frame: Frame, outline: &RunOutline) -> Result<Self, String> {
        let count = outline.nodes.len();
        if frame.tick < self.tick {
            return Err(format!("tick {} follows tick {}", frame.tick, self.tick));
        }
        let cause = frame.summary.as_ref().and_then(|summary| summary.cause);
        let span_ends =
            frame.statuses.iter().map(|(start, letters)| start.saturating_add(letters.len().max(1) - 1));
        if let Some(node) =
            span_ends.chain(cause).chain(frame.notes.keys().copied()).find(|&node| node >= count)
        {
            return Err(format!("the tree has no node {node}"));
        }

        let mut state = if frame.key { Self::blank(count) } else { self.clone() };
        (state.tick, state.time, state.wall) = (frame.tick, frame.time, frame.wall);
        state.overruns = frame.overruns.unwrap_or(state.overruns);
        state.summary = frame.summary.unwrap_or(state.summary);
        for (start, letters) in &frame.statuses {
            for (node, letter) in state.nodes[*start..].iter_mut().zip(letters.bytes()) {
                *node = parse(letter)?;
            }
        }
        merge(&mut state.notes, frame.notes);
        if !frame.blackboard.is_empty() {
            merge(Arc::make_mut(&mut state.blackboard), frame.blackboard);
        }
        Ok(state)
    }
}

fn changes<K: Clone + Ord>(old: &BTreeMap<K, Text>, new: &BTreeMap<K, Text>) -> BTreeMap<K, Option<Text>> {
    let removed = old.keys().filter(|key| !new.contains_key(key)).map(|key| (key.clone(), None));
    let changed = new.iter().filter(|&(key, text)| old.get(key) != Some(text));
    changed.map(|(key, text)| (key.clone(), Some(text.clone()))).chain(removed).collect()
}

fn merge<K: Ord>(map: &mut BTreeMap<K, Text>, changes: BTreeMap<K, Option<Text>>) {
    for (key, text) in changes {
        match text {
            Some(text) => map.insert(key, text),
            None => map.remove(&key),
        };
    }
}
