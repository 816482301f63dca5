//! The messages that describe a run, as docs/recording.md specifies them.
//!
//! Recordings outlive releases: add only optional fields, or raise [`VERSION`] and keep reading the old.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::blackboard::Text;
use crate::executor::EventKind;

pub const VERSION: u64 = 1;
/// The bytes after which the text of an entry is cut.
pub const MAX_ENTRY_TEXT: usize = 300;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A message on a topic, or a line of a recording: a run's outline, or a batch of its frames.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(expecting = "a JSON object")]
pub struct ViewMessage {
    #[serde(rename = "bt_exec")]
    pub version: u64,
    /// Unique to the run, across processes too.
    pub run: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outline: Option<RunOutline>,
    /// Counts a run's batches, so that a reader notices a missing one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<Frame>,
}

/// What does not change in a run.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RunOutline {
    pub tree: Text,
    pub number: u64,
    /// The full name of the node that did the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub executor: Text,
    /// Whether `sim` did it, on virtual time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rehearsal: bool,
    /// In pre-order.
    pub nodes: Vec<OutlineNode>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct OutlineNode {
    /// The last part of the node's path.
    pub name: Text,
    pub id: Text,
    pub kind: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// Left out where it is the parent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    pub line: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attributes: IndexMap<Text, Text>,
    /// For an attribute that names a blackboard entry, the entry's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bindings: IndexMap<Text, Text>,
}

impl RunOutline {
    /// The node and its ancestors, up to the root.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    pub fn path(&self, node: usize) -> String {
        let mut names: Vec<_> = self.lineage(node).map(|node| self.nodes[node].name.as_str()).collect();
        names.extend([self.tree.as_str(), ""]);
        names.reverse();
        names.join("/")
    }

    pub fn depths(&self) -> Vec<usize> {
        let mut depths: Vec<usize> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            depths.push(node.parent.map_or(0, |parent| depths[parent] + 1));
        }
        depths
    }

    /// For each node, the last node that is it or lies below it.
    pub fn ends(&self) -> Vec<usize> {
        let mut ends: Vec<_> = (0..self.nodes.len()).collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            node.parent.inspect(|&parent| ends[parent] = ends[parent].max(ends[index]));
        }
        ends
    }

    /// Whether the node is a condition whose failure only picks another branch.
    pub fn is_choice(&self, node: usize) -> bool {
        let Some(parent) = self.nodes[node].parent else { return false };
        let mut later = self.nodes[node + 1..].iter().take_while(|later| later.parent >= Some(parent));
        match self.nodes[parent].id.as_str() {
            "IfThenElse" | "WhileDoElse" => node == parent + 1,
            id if id.ends_with("Fallback") && self.nodes[node].kind == "Condition" => {
                later.any(|later| later.parent == Some(parent))
            }
            _ => false,
        }
    }

    pub fn is_leaf(&self, node: usize) -> bool {
        self.nodes.get(node + 1).is_none_or(|next| next.parent != Some(node))
    }
}

/// How the run as a whole stands.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Summary {
    pub state: Text,
    /// Whether a pause waits for the workers to end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pausing: bool,
    /// Whether the run only waits for its halt and its cleanups.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ending: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Text,
    /// The node that made the run fail, or before which it is paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<usize>,
    /// The nodes that have a breakpoint.
    #[serde(default, skip_serializing_if = "is_default")]
    pub breakpoints: Vec<usize>,
}

impl Summary {
    pub fn is_final(&self) -> bool {
        matches!(self.state.as_str(), "SUCCESS" | "FAILURE" | "STOPPED")
    }
}

/// What a tick changed. Ticks between two frames changed nothing, unless they are `lost`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Frame {
    /// The changes are from a blank state, so a reader can start here. Only a batch's first frame can be one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: bool,
    pub tick: u64,
    /// Microseconds since the run began.
    pub time: u64,
    /// Microseconds since the Unix epoch.
    pub wall: u64,
    /// How many ticks just before this one were not captured.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overruns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// A node's index, and the letters of the nodes from there on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub statuses: Vec<(usize, String)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: BTreeMap<usize, Option<Text>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub blackboard: BTreeMap<Text, Option<Text>>,
    #[serde(flatten)]
    pub details: Details,
}

/// What a frame tells once. Unlike the rest it is no part of the run's state, so a key frame does not repeat it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Details {
    #[serde(default, skip_serializing_if = "is_default")]
    pub values: BTreeMap<Text, EntryDetail>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeats: Vec<Repeat>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub events: Vec<FrameEvent>,
}

/// A message or a value, as structured data.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Payload {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<serde_json::Value>,
    /// Some or all of it is missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: bool,
}

/// What the text of an entry that has changed leaves out.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct EntryDetail {
    #[serde(flatten)]
    pub payload: Payload,
    /// In how many ticks the entry was written, since its last change, without its value being taken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: u64,
}

/// Results that a node reached in this tick, besides those that the tick's statuses show.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Repeat {
    pub node: usize,
    /// Otherwise they are successes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: bool,
    pub count: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: Text,
}

/// A [`RunEvent`](crate::executor::RunEvent). A later release may have more kinds.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct FrameEvent {
    pub kind: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: u64,
    pub tick: u64,
    pub time: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub text: Text,
    #[serde(flatten)]
    pub payload: Payload,
}

impl FrameEvent {
    pub fn is(&self, kind: EventKind) -> bool {
        self.kind == kind.as_str()
    }

    /// Whether it begins a call.
    pub fn is_sent(&self) -> bool {
        self.is(EventKind::Goal) || self.is(EventKind::Request)
    }

    /// Whether it is a goal that the run works for, or the result that its client got.
    pub fn is_served(&self) -> bool {
        self.node.is_none() && (self.is_sent() || self.is_answer())
    }

    /// Whether it ends a call.
    pub fn is_answer(&self) -> bool {
        self.is(EventKind::Result) || self.is(EventKind::Reply)
    }
}

impl Frame {
    /// Whether only time has passed.
    pub fn is_quiet(&self) -> bool {
        *self == Self { tick: self.tick, time: self.time, wall: self.wall, ..Self::default() }
    }
}
