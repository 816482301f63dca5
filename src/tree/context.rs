//! What all nodes share during a tick.

use std::fmt::Display;
use std::time::Duration;

use super::debugger::Debugger;
use super::events::Events;
use super::explore::Exploration;
use super::halts::Halts;
use super::{Failure, Input, LeafContext, Node, NodeId, Output, Shown, Status, ThisNode};
use crate::blackboard::{Blackboard, FromValue, Text, Value};

/// A fault that ends a run, such as a script's error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct TickError {
    /// The node at fault.
    pub node: NodeId,
    /// What went wrong.
    pub cause: Text,
    /// Whether that is the read of a key that has no value.
    pub(crate) is_unset: bool,
}

/// The sign that an error has ended the run. A node passes it up with `?`.
#[derive(Debug)]
pub struct Abort(pub(super) ());

/// What a node said about the status that it returned in one tick.
#[derive(Clone)]
struct Note {
    text: Text,
    tick: u32,
    status: Status,
}

/// What a control node or a decorator can reach during its tick.
pub struct TickContext {
    pub(super) blackboard: Blackboard,
    pub(super) now: Duration,
    pub(super) host: Box<dyn std::any::Any + Send>,
    pub(super) tick: u64,
    pub(super) failures: Vec<(NodeId, Text)>,
    pub(super) garbage: Vec<Value>,
    pub(super) replaced: Vec<(NodeId, Shown, Option<Text>)>,
    pub(super) halts: Halts,
    pub(super) events: Events,
    pub(super) debugger: Debugger,
    pub(super) exploration: Option<Box<Exploration>>,
    notes: Box<[Option<Note>]>,
    error: Option<TickError>,
    pub(super) wake: Option<Duration>,
    timeout: Option<Duration>,
}

impl TickContext {
    /// Bounds `failures` where nobody takes them.
    const MAX_FAILURES: usize = 1024;

    pub(super) fn new(blackboard: Blackboard, nodes: usize) -> Self {
        Self {
            blackboard,
            now: Duration::ZERO,
            host: Box::new(()),
            tick: 0,
            failures: Vec::new(),
            garbage: Vec::new(),
            replaced: Vec::new(),
            halts: Halts::new(nodes),
            events: Events::default(),
            debugger: Debugger::default(),
            exploration: None,
            notes: vec![None; nodes].into(),
            error: None,
            wake: None,
            timeout: None,
        }
    }

    /// Returns whether a Timeout may have expired.
    #[inline]
    pub(super) fn begin_tick(&mut self, now: Duration) -> bool {
        self.tick += 1;
        (self.now, self.blackboard.surroundings.now, self.wake) = (now, now, None);
        self.halts.ended.clear();
        self.begin_debugged_tick();
        if !self.replaced.is_empty() {
            self.replaced.clear();
        }
        self.timeout.take_if(|timeout| now >= *timeout).is_some()
    }

    /// Forgets the ticks so far, for a tree that has been restored.
    pub(super) fn rewind(&mut self, now: Duration, wake: Option<Duration>) {
        (self.now, self.wake, self.timeout) = (now, wake, None);
        self.blackboard.surroundings.now = now;
        self.halts.ended.clear();
        match &mut self.exploration {
            Some(exploration) => exploration.restored(&self.blackboard),
            None => self.notes.fill(None),
        }
        self.replaced.clear();
    }

    /// The time of this tick, on the tree's clock.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// What a leaf in the node's place could reach, such as the blackboard and a wake-up for other threads.
    pub fn leaf_context(&mut self, this: ThisNode) -> LeafContext<'_> {
        LeafContext { this, cx: self }
    }

    /// Asks for a tick at `time`. The request lasts until the next tick.
    #[inline]
    pub fn wake_at(&mut self, time: Duration) {
        self.wake = earliest(self.wake, time);
        self.exploration.iter_mut().for_each(|exploration| exploration.wake_at(time));
    }

    /// Asks for another tick at once, and gives the status to return meanwhile.
    #[inline]
    pub fn yield_now(&mut self) -> Status {
        self.wake_at(self.now);
        Status::Running
    }

    /// Asks for a tick at `time`, and for the nodes' deadlines to be enforced before it.
    pub(super) fn expire_at(&mut self, time: Duration) {
        self.timeout = earliest(self.timeout, time);
        self.exploration.iter_mut().for_each(|exploration| exploration.wake_at(time));
    }

    pub(super) fn wake_time(&self) -> Option<Duration> {
        self.timeout.map_or(self.wake, |timeout| earliest(self.wake, timeout))
    }

    /// Reads an input port. A missing or bad value ends the run.
    #[inline(always)]
    pub fn read<T: FromValue>(&mut self, this: ThisNode, input: &Input<T>) -> Result<T, Abort> {
        input.get(&self.blackboard).map_err(|cause| self.abort_with(this, Failure::of_entry(cause)))
    }

    /// Writes an output port, unless the XML leaves it out. A value of the wrong type ends the run.
    pub fn write(&mut self, this: ThisNode, output: Output, value: impl Into<Value>) -> Result<(), Abort> {
        self.leaf_context(this).set(output, value).map_err(|cause| self.abort(this, cause))
    }

    /// Gives `status` a reason, and returns it. Repeating a text costs no allocation.
    #[inline(always)]
    pub fn explain(&mut self, this: ThisNode, status: Status, text: &Text) -> Status {
        let tick = self.tick as u32;
        match &mut self.notes[this.id.index()] {
            Some(note) if note.status == status && Text::ptr_eq(&note.text, text) => {
                let is_new = tick.wrapping_sub(std::mem::replace(&mut note.tick, tick)) > 1;
                if is_new && status == Status::Failure {
                    self.log_failure(this.id, text);
                }
            }
            _ => self.replace_note(this.id, status, text),
        }
        status
    }

    #[inline(never)]
    fn replace_note(&mut self, node: NodeId, status: Status, text: &Text) {
        let tick = self.tick as u32;
        let old = self.notes[node.index()].replace(Note { text: text.clone(), tick, status });
        let is_repeated =
            |old: Note| old.status == status && tick.wrapping_sub(old.tick) <= 1 && old.text == *text;
        if status == Status::Failure && !old.is_some_and(is_repeated) {
            self.log_failure(node, text);
        }
    }

    #[inline(never)]
    fn log_failure(&mut self, node: NodeId, text: &Text) {
        if self.failures.len() < Self::MAX_FAILURES {
            self.failures.push((node, text.clone()));
        }
    }

    /// Makes what `node` has said of its failure a note on its being skipped.
    pub(super) fn excuse(&mut self, node: NodeId) {
        self.notes[node.index()].iter_mut().for_each(|note| note.status = Status::Skipped);
    }

    /// What `node` said in its latest tick, if it said it of the status `shown`.
    pub(super) fn note_on(&self, node: &Node, shown: Shown) -> Option<&Text> {
        let note = self.notes[node.id().index()].as_ref()?;
        (note.tick == node.last_tick() && shown == note.status.into()).then_some(&note.text)
    }

    /// The reason that the node has given, in this tick, for failing.
    pub(super) fn own_reason(&self, this: ThisNode) -> Option<&Text> {
        let note = self.notes[this.id.index()].as_ref()?;
        (note.tick == self.tick as u32 && note.status == Status::Failure).then_some(&note.text)
    }

    /// Ends the run with an error, and halts the tree once this tick has returned. The first error is kept.
    #[cold]
    pub fn abort(&mut self, this: ThisNode, cause: impl Display) -> Abort {
        self.abort_with(this, cause.into())
    }

    #[cold]
    #[inline(never)]
    pub(super) fn abort_with(&mut self, this: ThisNode, failure: Failure) -> Abort {
        let (cause, is_unset) = (failure.reason().clone(), failure.is_unset);
        self.notes[this.id.index()] =
            Some(Note { text: cause.clone(), tick: self.tick as u32, status: Status::Failure });
        self.error.get_or_insert(TickError { node: this.id, cause, is_unset });
        Abort(())
    }

    #[inline]
    pub(super) fn has_error(&self) -> bool {
        self.error.is_some()
    }

    pub(super) fn take_error(&mut self) -> Option<TickError> {
        self.error.take()
    }
}

#[inline]
fn earliest(known: Option<Duration>, time: Duration) -> Option<Duration> {
    Some(known.map_or(time, |known| known.min(time)))
}
