//! What viewers are told of a run.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::blackboard::{Scope, Text, Value};
use crate::tree::{NodeId, NodeState, Outline, Shown};
use crate::worker::{HaltState, Halted, LateEvent, RunEvent};

/// The note of a leaf whose worker a pause has ended.
pub(super) const INTERRUPTED: Text = arcstr::literal!("interrupted by the pause");

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    /// No run has been started.
    Idle,
    /// Ticking, or joining its workers.
    Running,
    /// An operator or a breakpoint has paused it, and its workers have ended or are stuck.
    Paused,
    /// The root succeeded, or was skipped.
    Success,
    /// The root failed, or an error ended the run.
    Failure,
    /// Halted by a stop.
    Stopped,
}

impl RunState {
    /// Whether the run has begun and has not ended.
    pub fn is_on(self) -> bool {
        matches!(self, Self::Running | Self::Paused)
    }

    /// The state in capitals.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "IDLE",
            Self::Running => "RUNNING",
            Self::Paused => "PAUSED",
            Self::Success => "SUCCESS",
            Self::Failure => "FAILURE",
            Self::Stopped => "STOPPED",
        }
    }
}

/// A blackboard entry that holds a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The scope that owns it.
    pub scope: Scope,
    /// Its key in that scope.
    pub key: Text,
    /// Its value.
    pub value: Value,
}

/// An entry that has been written or unset since the snapshot before.
#[derive(Clone, Debug, PartialEq)]
pub struct EntryChange {
    /// The scope that owns it.
    pub scope: Scope,
    /// Its key in that scope.
    pub key: Text,
    /// Its value now. It is `None` if it has none, or if the value is too large to be taken at every tick.
    pub value: Option<Value>,
    /// Whether it has no value.
    pub is_unset: bool,
    /// The least that `value` takes as JSON.
    pub(crate) bytes: usize,
}

/// A run, after one tick. While a run joins its last workers, and after its end, snapshots repeat its last `tick`.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The tree.
    pub outline: Arc<Outline>,
    /// Counts runs from 1. It is 0 before the first.
    pub run: u64,
    /// Where the run stands.
    pub state: RunState,
    /// Whether a pause waits for the workers to end.
    pub is_pausing: bool,
    /// Whether the run is on, but only until its halt and its cleanups are over. It takes no intervention then.
    pub is_ending: bool,
    /// What there is to add to `state`: the `reason`, the `cleanup_faults` and the workers that are left. Often empty.
    pub message: Text,
    /// In a run's last snapshot, what there is to say of the way it ended, such as the cause of a failure.
    pub reason: Text,
    /// In a run's last snapshot, one sentence for each Finally whose cleanup after a halt has failed or run out of time.
    pub cleanup_faults: Vec<String>,
    /// Whether `message` names a goal or another worker that was left behind.
    pub is_left: bool,
    /// The node that made the run fail, or before which it is paused.
    pub cause: Option<NodeId>,
    /// The nodes that have a breakpoint, sorted.
    pub breakpoints: Vec<NodeId>,
    /// Counts the run's ticks from 1.
    pub tick: u64,
    /// How many ticks ended more than a period after they began or were due.
    pub overruns: u64,
    /// When the snapshot was taken.
    pub time: SystemTime,
    /// How long the run has lasted, on the steady clock.
    pub elapsed: Duration,
    /// Every node, in pre-order.
    pub nodes: Vec<NodeState>,
    /// What nodes say of their status: why they failed, or what they are doing. Sorted by node.
    pub notes: Vec<(NodeId, Text)>,
    /// The first result, with its note, of each node in a branch that this tick finished and then started again, as a
    /// retry does. Sorted by node. Where the branch did not get as far again, `nodes` still shows the same result.
    pub replaced: Vec<(NodeId, Shown, Option<Text>)>,
    /// Every further result that those nodes reached in this tick, the last one included.
    pub repeated: Vec<(NodeId, Shown, Option<Text>)>,
    /// What has happened since the snapshot before. Each subscriber gets each event once, and
    /// [`latest`](super::Executor::latest) has none.
    pub events: Vec<RunEvent>,
    /// The same for earlier runs, such as the result of a goal that was stuck.
    pub late_events: Vec<LateEvent>,
    /// Empty unless a viewer has [asked for detail](super::Executor::subscribe_in_detail).
    pub changes: Vec<EntryChange>,
    /// Whether the long values in `blackboard` are only the start of their text, since the subscriber is behind.
    pub is_abridged: bool,
    /// The entries, at most 0.1 s old, and current in a run's last snapshot. It is the same `Arc` until they change.
    pub blackboard: Arc<Vec<Entry>>,
}

impl Snapshot {
    /// A tree that has not been started.
    pub fn idle(outline: Arc<Outline>) -> Self {
        Self {
            nodes: vec![NodeState::default(); outline.nodes.len()],
            outline,
            run: 0,
            state: RunState::Idle,
            is_pausing: false,
            is_ending: false,
            message: Text::new(),
            reason: Text::new(),
            cleanup_faults: Vec::new(),
            is_left: false,
            cause: None,
            breakpoints: Vec::new(),
            tick: 0,
            overruns: 0,
            time: SystemTime::now(),
            elapsed: Duration::ZERO,
            notes: Vec::new(),
            replaced: Vec::new(),
            repeated: Vec::new(),
            events: Vec::new(),
            late_events: Vec::new(),
            changes: Vec::new(),
            is_abridged: false,
            blackboard: Arc::default(),
        }
    }

    /// Shows the leaves whose workers are still halting, and names the workers that are left.
    pub(super) fn add_halted(&mut self, halted: &[Halted]) {
        let mut left = Halted::describe_left(halted);
        self.is_left = !left.is_empty();
        if self.is_left {
            left.splice(..0, (!self.message.is_empty()).then(|| self.message.to_string()));
            self.message = left.join("; ").into();
        }
        for one in halted {
            let node = one.worker.node_in(&self.outline).filter(|_| one.state != HaltState::Detached);
            // A leaf that has failed or started again shows that instead.
            let is_shown = |node: &NodeId| {
                self.nodes[node.index()].shown == Shown::Halted || self.note(*node) == Some(&INTERRUPTED)
            };
            if let Some(node) = node.filter(is_shown) {
                let shown = &mut self.nodes[node.index()].shown;
                *shown = if *shown == Shown::Halted { Shown::Halting } else { *shown };
                let note = match (one.state, one.worker.note()) {
                    (HaltState::Halting, note) => note,
                    (_, note) => Some(note.map_or("stuck".into(), |note| arcstr::format!("stuck: {note}"))),
                };
                note.into_iter().for_each(|note| self.set_note(node, note));
            }
        }
    }

    pub(super) fn set_note(&mut self, node: NodeId, note: Text) {
        match self.notes.binary_search_by_key(&node, |(node, _)| *node) {
            Ok(at) => self.notes[at].1 = note,
            Err(at) => self.notes.insert(at, (node, note)),
        }
    }

    /// What `node` says of its status.
    pub fn note(&self, node: NodeId) -> Option<&Text> {
        self.notes.binary_search_by_key(&node, |(node, _)| *node).ok().map(|index| &self.notes[index].1)
    }

    /// The value of a key of the main tree.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.blackboard
            .iter()
            .find(|entry| entry.scope == Scope::ROOT && entry.key == key)
            .map(|entry| &entry.value)
    }
}
