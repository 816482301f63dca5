//! What a rehearsal's leaves share with it: the world, and the log of what they do.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::replay::Transcript;
use super::stub::Stub;
use super::world::{Answer, Ask, Question, World};
use crate::blackboard::{Text, Value};
use crate::tree::{NodeId, Status};
use crate::worker::Memo;

/// Something that a scripted leaf or its worker did. It is displayed as `name:S`, `name:halt`, `name:send` and so on.
#[derive(Clone, Debug, PartialEq)]
pub struct LeafEvent {
    /// The leaf's name.
    pub leaf: Text,
    /// Its place in the tree.
    pub node: NodeId,
    /// What happened.
    pub event: LeafEventKind,
}

/// What a [`LeafEvent`] is.
#[derive(Clone, Debug, PartialEq)]
pub enum LeafEventKind {
    /// The leaf was ticked, and gave this.
    Ticked(Status),
    /// The leaf is about to give RUNNING, since its topic has not connected.
    Connecting,
    /// The leaf was halted.
    Halted,
    /// A worker was launched, a message was published, or another action was started.
    Sent(Sent),
    /// A worker that was live was told to stop.
    Cancelled,
    /// The server of that worker has left the graph.
    Lost,
    /// That worker has ended.
    Ended,
}

/// What a call asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Sent {
    /// The inputs, under the names that the tree gives them.
    pub given: Vec<(Text, Value)>,
    /// The record of its ports, such as `{goal: {...}}`. Installed types have completed it.
    pub message: Value,
}

/// The inputs, as in `{x: 1, y: 2}`.
impl fmt::Display for Sent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Value::mapping(self.given.clone()).abridged(2000))
    }
}

impl fmt::Display for LeafEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.event {
            LeafEventKind::Ticked(status) => &status.as_str()[..1],
            LeafEventKind::Connecting => "connect",
            LeafEventKind::Halted => "halt",
            LeafEventKind::Sent(_) => "send",
            LeafEventKind::Cancelled => "cancel",
            LeafEventKind::Lost => "lost",
            LeafEventKind::Ended => "end",
        };
        write!(f, "{}:{word}", self.leaf)
    }
}

pub(super) struct SimContext {
    /// Whether events and the transcript are kept.
    pub record: bool,
    pub world: Mutex<Box<dyn World>>,
    pub transcript: Mutex<Transcript>,
    /// As of the latest tick that launched or halted a worker.
    pub is_root_running: AtomicBool,
    leaf_ticks: AtomicU64,
    events: Mutex<Vec<LeafEvent>>,
}

impl SimContext {
    pub fn new(world: Box<dyn World>, record: bool) -> Self {
        let (transcript, is_root_running, leaf_ticks, events) = Default::default();
        Self { record, world: Mutex::new(world), transcript, is_root_running, leaf_ticks, events }
    }

    pub fn leaf_ticks(&self) -> u64 {
        self.leaf_ticks.load(Ordering::Relaxed)
    }

    /// Only the tick thread counts, so this need not be one atomic step.
    #[inline]
    pub fn count_tick(&self) {
        self.leaf_ticks.store(self.leaf_ticks() + 1, Ordering::Relaxed);
    }

    pub fn log(&self, leaf: &Text, node: NodeId, event: LeafEventKind) {
        if self.record {
            self.events.lock().push(LeafEvent { leaf: leaf.clone(), node, event });
        }
    }

    pub fn take_events(&self) -> Vec<LeafEvent> {
        std::mem::take(&mut self.events.lock())
    }

    pub fn ask(&self, leaf: &Stub, question: Question, now: Duration, memo: &mut Memo) -> Answer {
        let answer = self.world.lock().answer(Ask {
            leaf,
            question,
            now,
            is_root_running: self.is_root_running.load(Ordering::Relaxed),
            memo,
        });
        if self.record && question != Question::Launch {
            self.transcript.lock().answered(leaf, &answer);
        }
        answer
    }

    /// Has the world decide whether what `leaf` has read fits its fields, where no type can.
    pub fn guess_fit(&self, leaf: &Stub, read: &Value) -> Result<(), String> {
        let misfits = leaf.has_unchecked(read) && self.world.lock().misfits(leaf);
        if misfits { Err("a value does not fit its field".into()) } else { Ok(()) }
    }

    /// Makes the message of what `leaf` has read, if it is to be logged or can be checked. It fails if a value does not
    /// fit its field.
    pub fn compose(&self, leaf: &Stub, read: &Value, now: Duration) -> Result<Option<LeafEventKind>, String> {
        if !self.record && leaf.interface(super::stub::message_ports(leaf.operation).0).is_none() {
            return Ok(None);
        }
        let message = leaf.message(read, now)?;
        Ok(Some(LeafEventKind::Sent(Sent { given: leaf.given(read, &message), message })))
    }

    /// [Composes](Self::compose) the message, and logs it.
    pub fn send(&self, leaf: &Stub, read: &Value, now: Duration) -> Result<(), String> {
        self.compose(leaf, read, now)?.into_iter().for_each(|sent| self.log(&leaf.name, leaf.node, sent));
        Ok(())
    }
}
