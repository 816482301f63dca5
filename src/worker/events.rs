//! What happens in a run besides its statuses: the messages of its calls, and what operators do to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::blackboard::{Excerpt, Text};
use crate::tree::{NodeId, Outline};

/// How many events may wait for a snapshot. Later ones are dropped.
const MAX_WAITING: usize = 4096;

/// What an event tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A goal was sent to an action server.
    Goal,
    /// A goal ended.
    Result,
    /// A service or a function was called.
    Request,
    /// A call ended.
    Reply,
    /// An operator changed the course of the run.
    Intervention,
}

impl EventKind {
    /// The kind in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Goal => "goal",
            Self::Result => "result",
            Self::Request => "request",
            Self::Reply => "reply",
            Self::Intervention => "intervention",
        }
    }
}

/// Something that happened once in a run.
#[derive(Clone, Debug, PartialEq)]
pub struct RunEvent {
    /// The node that it concerns, if there is one.
    pub node: Option<NodeId>,
    /// What it tells of.
    pub kind: EventKind,
    /// The run's latest tick, when the tick thread learnt of it.
    pub tick: u64,
    /// How long the run had lasted.
    pub elapsed: Duration,
    /// Whom a goal or a request went to, how it ended, or what an operator did.
    pub text: Text,
    /// The message, or the value that an operator wrote.
    pub value: Option<Excerpt>,
}

impl RunEvent {
    /// An event whose tick and time the executor will fill in.
    pub fn new(node: Option<NodeId>, kind: EventKind, text: impl Into<Text>, value: Option<Excerpt>) -> Self {
        Self { node, kind, tick: 0, elapsed: Duration::ZERO, text: text.into(), value }
    }
}

/// The events that no snapshot has carried yet, from any thread. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct EventLog(Arc<LogInner>);

#[derive(Default)]
struct LogInner {
    is_detailed: AtomicBool,
    /// Lets a steady tick skip the lock.
    has_waiting: AtomicBool,
    waiting: Mutex<Vec<(Arc<Outline>, Instant, RunEvent)>>,
}

impl EventLog {
    /// Whether a viewer wants the messages of calls, and each change of an entry.
    #[inline]
    pub fn is_detailed(&self) -> bool {
        self.0.is_detailed.load(Ordering::Relaxed)
    }

    pub fn set_detailed(&self, is_detailed: bool) {
        self.0.is_detailed.store(is_detailed, Ordering::Relaxed);
    }

    /// Adds an event to the run that has `outline`.
    pub fn add(&self, outline: &Arc<Outline>, event: RunEvent) {
        let mut waiting = self.0.waiting.lock();
        if waiting.len() < MAX_WAITING {
            waiting.push((outline.clone(), Instant::now(), event));
            self.0.has_waiting.store(true, Ordering::Release);
        }
    }

    /// Takes the events of the run that has `outline`, which is at `tick` and has lasted for `elapsed`. Those of
    /// earlier runs are dropped.
    pub fn take(&self, outline: &Arc<Outline>, tick: u64, elapsed: Duration) -> Vec<RunEvent> {
        if !self.0.has_waiting.load(Ordering::Acquire) {
            return Vec::new();
        }
        let mut waiting = self.0.waiting.lock();
        self.0.has_waiting.store(false, Ordering::Relaxed);
        let (now, own) = (Instant::now(), waiting.drain(..).filter(|(run, ..)| Arc::ptr_eq(run, outline)));
        own.map(|(_, time, event)| RunEvent {
            tick: if event.tick == 0 { tick } else { event.tick },
            elapsed: elapsed.saturating_sub(now - time),
            ..event
        })
        .collect()
    }
}
