//! Turns the executor's snapshots into the outlines and states that are encoded.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;

use super::encode::RunEncoder;
use super::format::{OutlineNode, RunOutline, Summary};
use super::state::{TickState, is_busy};
use crate::blackboard::{Scope, Text, Value};
use crate::executor::{Entry, RunState, Snapshot};
use crate::tree::Scopes;
use crate::tree::{self, NodeId, NodeState, Shown};

const MAX_VALUE: usize = 300;
const MAX_NOTE: usize = 1000;

/// A subscription to an executor.
pub type Snapshots = Receiver<Arc<Snapshot>>;

/// The snapshots that are waiting now. Those that come meanwhile are left, so that this always ends.
pub fn drain(snapshots: &mut Snapshots) -> impl Iterator<Item = Arc<Snapshot>> {
    (0..snapshots.len()).map_while(|_| match snapshots.try_recv() {
        Err(TryRecvError::Lagged(_)) => snapshots.try_recv().ok(),
        result => result.ok(),
    })
}

pub fn microseconds(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

pub fn wall_time(snapshot: &Snapshot) -> u64 {
    microseconds(snapshot.time.duration_since(UNIX_EPOCH).unwrap_or_default())
}

/// Converts the snapshots of one run.
pub struct Capture {
    run: u64,
    tree: Arc<tree::Outline>,
    scopes: Scopes,
    /// The latest entries, and their text.
    blackboard: (Arc<Vec<Entry>>, Arc<BTreeMap<Text, Text>>),
}

impl Capture {
    pub fn new(snapshot: &Snapshot) -> Self {
        let tree = snapshot.outline.clone();
        Self { run: snapshot.run, scopes: Scopes::new(&tree), tree, blackboard: Default::default() }
    }

    pub fn covers(&self, snapshot: &Snapshot) -> bool {
        self.run == snapshot.run && Arc::ptr_eq(&self.tree, &snapshot.outline)
    }

    pub fn outline(&self) -> RunOutline {
        let last_part = |path: String| Text::from(path.rsplit('/').next().unwrap_or_default());
        let node = |(index, info): (u32, &tree::NodeInfo)| {
            let binding = |(port, (scope, key)): &(Text, (Scope, Text))| {
                (port.clone(), self.scopes.qualify(*scope, key).into())
            };
            OutlineNode {
                name: last_part(self.tree.path(NodeId(index))),
                id: info.id.clone(),
                kind: info.category.as_str().into(),
                parent: info.parent.map(NodeId::index),
                line: info.line,
                file: info
                    .parent
                    .is_none_or(|up| self.tree.nodes[up.index()].file != info.file)
                    .then(|| info.file.clone()),
                attributes: info.attributes.iter().cloned().collect(),
                bindings: info.entries.iter().map(binding).collect(),
            }
        };
        let nodes = (0..).zip(&self.tree.nodes).map(node).collect();
        RunOutline { tree: last_part(self.tree.root_path()), number: self.run, nodes }
    }

    /// A retry starts a branch again in the tick that finished it. Such a tick gets two states, so that viewers
    /// see the branch's result.
    pub fn encode(&mut self, snapshot: &Snapshot, encoder: &mut RunEncoder) {
        let state = self.state(snapshot);
        if !snapshot.replaced.is_empty() && state.tick > encoder.state().tick {
            encoder.push(before_restart(snapshot, encoder.state(), state.clone()));
        }
        encoder.push(state);
    }

    fn state(&mut self, snapshot: &Snapshot) -> TickState {
        if !Arc::ptr_eq(&self.blackboard.0, &snapshot.blackboard) {
            let entry = |entry: &Entry| {
                (self.scopes.qualify(entry.scope, &entry.key).into(), entry.value.abridged(MAX_VALUE).into())
            };
            self.blackboard =
                (snapshot.blackboard.clone(), Arc::new(snapshot.blackboard.iter().map(entry).collect()));
        }
        TickState {
            tick: snapshot.tick,
            time: microseconds(snapshot.elapsed),
            wall: wall_time(snapshot),
            overruns: snapshot.overruns,
            summary: Summary {
                state: snapshot.state.as_str().into(),
                message: snapshot.message.clone(),
                cause: snapshot.cause.map(NodeId::index),
            },
            nodes: snapshot.nodes.clone(),
            notes: snapshot.notes.iter().map(|(node, text)| (node.index(), abridged(text))).collect(),
            blackboard: self.blackboard.1.clone(),
        }
    }
}

fn abridged(note: &Text) -> Text {
    if note.len() > MAX_NOTE { Value::Text(note.clone()).abridged(MAX_NOTE).into() } else { note.clone() }
}

/// `state`, with the branches that were started again as they were when they finished.
fn before_restart(snapshot: &Snapshot, previous: &TickState, mut state: TickState) -> TickState {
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
    TickState {
        summary: Summary { state: RunState::Running.as_str().into(), ..previous.summary.clone() },
        ..state
    }
}
