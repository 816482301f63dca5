//! What happens in a run besides its statuses: the messages of its calls, and what operators do to it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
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
    /// The run was stopped, or an operator changed its course.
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
    /// The same for a goal or a request and for its answer, and greater for later ones. Other events have 0.
    pub call: u64,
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
        Self { node, kind, call: 0, tick: 0, elapsed: Duration::ZERO, text: text.into(), value }
    }

    /// The event of a run's being stopped.
    pub(crate) fn stop(reason: &str) -> Self {
        Self::new(None, EventKind::Intervention, format!("stopped, since {reason}"), None)
    }

    /// A number for [`call`](Self::call).
    pub(crate) fn next_call() -> u64 {
        static CALLS: AtomicU64 = AtomicU64::new(1);
        CALLS.fetch_add(1, Ordering::Relaxed)
    }
}

/// An event with the outline of its run.
pub type LateEvent = (Arc<Outline>, RunEvent);

/// The events that no snapshot has carried yet, from any thread. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct EventLog(Arc<LogInner>);

#[derive(Default)]
struct LogInner {
    is_detailed: AtomicBool,
    /// Lets a steady tick skip the lock.
    has_waiting: AtomicBool,
    waiting: Mutex<Vec<LateEvent>>,
    /// When each run began that can still have events.
    starts: Mutex<Vec<(Weak<Outline>, Instant)>>,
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

    /// Starts the clock of the run that has `outline`.
    pub fn begin(&self, outline: &Arc<Outline>) {
        let mut starts = self.0.starts.lock();
        starts.retain(|(run, _)| run.strong_count() > 0);
        starts.push((Arc::downgrade(outline), Instant::now()));
    }

    /// Adds an event to the run that has `outline`, with the time of this call.
    pub fn add(&self, outline: &Arc<Outline>, event: RunEvent) {
        let is_own = |(run, _): &&(Weak<Outline>, _)| run.as_ptr() == Arc::as_ptr(outline);
        let elapsed = self.0.starts.lock().iter().rfind(is_own).map(|(_, start)| start.elapsed());
        let mut waiting = self.0.waiting.lock();
        if waiting.len() < MAX_WAITING {
            waiting.push((outline.clone(), RunEvent { elapsed: elapsed.unwrap_or_default(), ..event }));
            self.0.has_waiting.store(true, Ordering::Release);
        }
    }

    pub fn has_waiting(&self) -> bool {
        self.0.has_waiting.load(Ordering::Acquire)
    }

    /// Takes the events of the run that has `outline`, which is at `tick`, and those of earlier runs.
    pub fn take(&self, outline: &Arc<Outline>, tick: u64) -> (Vec<RunEvent>, Vec<LateEvent>) {
        if !self.has_waiting() {
            return Default::default();
        }
        let mut waiting = self.0.waiting.lock();
        self.0.has_waiting.store(false, Ordering::Relaxed);
        let late = waiting.extract_if(.., |(run, _)| !Arc::ptr_eq(run, outline)).collect();
        let dated = |(_, event): LateEvent| if event.tick == 0 { RunEvent { tick, ..event } } else { event };
        (waiting.drain(..).map(dated).collect(), late)
    }
}
