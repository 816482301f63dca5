//! Turns the executor's snapshots into the outlines and states that are encoded.

mod allowance;
mod entries;
mod restarts;

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;

use self::allowance::Allowance;
use self::entries::Entries;
use self::restarts::{Callers, before_restart, repeats};
use super::encode::RunEncoder;
use super::format::{Details, FrameEvent, OutlineNode, Payload, RunOutline, Summary};
use super::state::TickState;
use crate::blackboard::{Excerpt, Scope, Text, Value};
use crate::executor::{RunEvent, Snapshot};
use crate::tree::{self, NodeId, Scopes};

/// The size of recording for which a stream without a limit keeps its values.
pub const USUAL_RUN_BYTES: u64 = 16_000_000;
/// A message of a call that takes no more than this is always kept whole.
const SMALL_MESSAGE: usize = 2048;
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
    entries: Entries,
    /// For the messages of calls.
    calls: Allowance,
    callers: Callers,
}

impl Capture {
    /// The room for whole values grows with `run_bytes`, the limit for a recording.
    pub fn new(snapshot: &Snapshot, run_bytes: u64) -> Self {
        let tree = snapshot.outline.clone();
        let (entries, calls) = (Entries::new(Allowance::new(run_bytes)), Allowance::new(run_bytes));
        Self {
            run: snapshot.run,
            scopes: Scopes::new(&tree),
            tree,
            entries,
            calls,
            callers: Callers::default(),
        }
    }

    pub fn covers(&self, snapshot: &Snapshot) -> bool {
        self.run == snapshot.run && Arc::ptr_eq(&self.tree, &snapshot.outline)
    }

    pub fn outline(&self, executor: &Text) -> RunOutline {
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
        RunOutline {
            tree: last_part(self.tree.root_path()),
            number: self.run,
            executor: executor.clone(),
            rehearsal: false,
            nodes,
        }
    }

    /// A retry starts a branch again in the tick that finished it. Such a tick gets two states, so that viewers
    /// see the branch's result.
    pub fn encode(&mut self, snapshot: &Snapshot, encoder: &mut RunEncoder) {
        self.calls.fill(snapshot.elapsed);
        let values = self.entries.update(snapshot, &self.scopes);
        let events = snapshot.events.iter().map(|event| self.event(event)).collect();
        let (state, mut details) = (self.state(snapshot), Details { values, events, repeats: Vec::new() });
        let mut later = self.callers.take_later(snapshot, &mut details.events);
        if !snapshot.replaced.is_empty() && state.tick > encoder.state().tick {
            let first = before_restart(snapshot, encoder.state(), state.clone());
            let repeats = repeats(snapshot, &first, &state);
            encoder.push_always(first, details);
            details = Details { repeats, ..Details::default() };
        }
        details.events.append(&mut later);
        encoder.push(state, details);
    }

    fn event(&mut self, event: &RunEvent) -> FrameEvent {
        let payload = event.value.as_ref().map(|excerpt| match Payload::of(excerpt) {
            (payload, bytes) if bytes <= SMALL_MESSAGE || self.calls.spend(bytes) => payload,
            _ => Payload::of(&Excerpt::cut(&excerpt.value)).0,
        });
        frame_event(event, payload.unwrap_or_default())
    }

    fn state(&self, snapshot: &Snapshot) -> TickState {
        TickState {
            tick: snapshot.tick,
            time: microseconds(snapshot.elapsed),
            wall: wall_time(snapshot),
            overruns: snapshot.overruns,
            summary: Summary {
                state: snapshot.state.as_str().into(),
                pausing: snapshot.is_pausing,
                ending: snapshot.is_ending,
                message: snapshot.message.clone(),
                cause: snapshot.cause.map(NodeId::index),
                breakpoints: snapshot.breakpoints.iter().map(|node| node.index()).collect(),
            },
            nodes: snapshot.nodes.clone(),
            notes: snapshot.notes.iter().map(|(node, text)| (node.index(), abridged(text))).collect(),
            blackboard: self.entries.texts.clone(),
        }
    }
}

pub fn frame_event(event: &RunEvent, payload: Payload) -> FrameEvent {
    FrameEvent {
        kind: event.kind.as_str().into(),
        node: event.node.map(NodeId::index),
        call: event.call,
        tick: event.tick,
        time: microseconds(event.elapsed),
        text: abridged(&event.text),
        payload,
    }
}

fn abridged(note: &Text) -> Text {
    if note.len() > MAX_NOTE { Value::Text(note.clone()).abridged(MAX_NOTE).into() } else { note.clone() }
}
