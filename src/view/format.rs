//! The messages that describe a run, as docs/recording.md specifies them.
//!
//! Recordings outlive releases: add only optional fields, or raise [`VERSION`] and keep reading the old.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::blackboard::Text;

pub const VERSION: u64 = 1;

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

    pub fn is_leaf(&self, node: usize) -> bool {
        self.nodes.get(node + 1).is_none_or(|next| next.parent != Some(node))
    }
}

/// How the run as a whole stands.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Summary {
    pub state: Text,
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Text,
    /// The node that made the run fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<usize>,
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
}

impl Frame {
    /// Whether only time has passed.
    pub fn is_quiet(&self) -> bool {
        *self == Self { tick: self.tick, time: self.time, wall: self.wall, ..Self::default() }
    }
}
