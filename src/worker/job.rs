//! A worker's side of its mailbox.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::events::{EventKind, EventLog, RunEvent};
use super::exchange::Exchange;
use super::mailbox::{self, Phase};
use super::wakeup::Wakeup;
use crate::blackboard::{Excerpt, Text, Value};
use crate::tree::{Failure, NodeId, Outline, Output};

/// How a worker ends: `Ok` is SUCCESS, and an error is FAILURE with its reason.
pub type Outcome = Result<(), Failure>;

/// What a worker has to tell its leaf.
#[derive(Default)]
pub(super) struct WorkerReport {
    /// The leaf's result. The first one stands.
    pub outcome: Option<Outcome>,
    /// Written with the result.
    pub outputs: Vec<(Output, Value)>,
    /// Written at the next tick.
    pub feedback: Vec<(Output, Value)>,
    pub note: Option<Text>,
    /// Only in a rehearsal.
    pub exchange: Option<Box<Exchange>>,
}

pub(super) type Mailbox = mailbox::Mailbox<WorkerReport>;

/// A running worker's link to its leaf. Once the leaf is halted, whatever is sent through it is discarded.
#[derive(Clone)]
pub struct Job {
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) wakeup: Wakeup,
    /// Where the events of a leaf's launched worker go, and the number of its call.
    pub(super) events: Option<(EventLog, Arc<Outline>, NodeId, u64)>,
}

impl Job {
    /// Whether the leaf has been halted. The worker should then stop what it is doing, and return.
    pub fn is_halted(&self) -> bool {
        self.heed(self.mailbox.is_halted())
    }

    /// Blocks the thread until the leaf is halted or `timeout` has passed. Returns whether it was halted.
    pub fn wait_for_halt(&self, timeout: Duration) -> bool {
        self.heed(self.mailbox.wait_for_halt(timeout))
    }

    /// Completes when the leaf is halted.
    pub async fn halted(&self) {
        std::future::poll_fn(|cx| self.mailbox.poll_halted(cx.waker())).await;
        self.heed(true);
    }

    /// Says that the work is complete, although the worker has seen a halt.
    ///
    /// A pause halts a worker too. If the worker sees that, its result is dropped and its work is started again after
    /// the pause, unless it calls this.
    pub fn keep_result(&self) {
        self.mailbox.is_cut_short.store(false, Relaxed);
    }

    fn heed(&self, is_halted: bool) -> bool {
        if is_halted {
            self.mailbox.is_cut_short.store(true, Relaxed);
        }
        is_halted
    }

    /// Sets an output, to be written when the leaf gets its result, whether that is SUCCESS or FAILURE.
    pub fn output(&self, port: Output, value: impl Into<Value>) {
        self.put(port, value.into(), |report| &mut report.outputs);
    }

    /// Sets an output that is written at the next tick, while the worker goes on. Only the newest value is kept.
    pub fn feedback(&self, port: Output, value: impl Into<Value>) {
        self.put(port, value.into(), |report| &mut report.feedback);
    }

    /// Says what the worker is doing, for viewers, and for the report if it gets stuck.
    pub fn note(&self, text: impl Into<Text>) {
        let text = text.into();
        self.mailbox.post(None, |report| report.note = Some(text));
    }

    /// Tells recordings and live viewers what the worker has sent or got, even after a halt. `describe` gives the
    /// event's text and value, and is called only while there is such a viewer.
    pub fn add_event(&self, kind: EventKind, describe: impl FnOnce() -> (Text, Option<Excerpt>)) {
        if let Some((log, outline, node, call)) = self.events.as_ref().filter(|(log, ..)| log.is_detailed()) {
            let (text, value) = describe();
            log.add(outline, RunEvent { call: *call, ..RunEvent::new(Some(*node), kind, text, value) });
        }
    }

    /// Fails the leaf now, while the worker goes on to undo what it began. The leaf then halts the worker, which
    /// holds up later ones until it returns.
    pub fn give_up(&self, reason: impl Into<Failure>) {
        self.conclude(None, Err(reason.into()));
    }

    /// Fails the leaf now, unless it has a result or has been halted. The worker goes on but holds nothing up, as
    /// it waits for something that may never come back. Until it returns, it is reported as not known to have ended.
    pub fn detach(&self, reason: impl Into<Failure>) {
        let failure = reason.into();
        self.note(failure.reason());
        self.conclude(Some(Phase::Detached), Err(failure));
    }

    /// Undoes [`detach`](Self::detach), when what the worker waited for is back: the worker is halting again.
    pub fn reattach(&self) {
        self.enter(Phase::Working);
    }

    /// Tells the halting rules how things stand with the worker's server.
    pub(crate) fn enter(&self, phase: Phase) {
        if self.mailbox.peek(|known, _| known != phase) {
            self.mailbox.post(Some(phase), |_| {});
            // Only a halted worker's phase concerns anyone.
            if self.mailbox.is_halted() {
                self.wakeup.wake();
            }
        }
    }

    pub(super) fn conclude(&self, phase: Option<Phase>, outcome: Outcome) {
        self.mailbox.post(phase, |report| _ = report.outcome.get_or_insert(outcome));
        self.wakeup.wake();
    }

    fn put(
        &self,
        port: Output,
        value: Value,
        list: impl FnOnce(&mut WorkerReport) -> &mut Vec<(Output, Value)>,
    ) {
        // Freed after the lock is released, since it may be large.
        let mut replaced = None;
        self.mailbox.post(None, |report| {
            let list = list(report);
            match list.iter_mut().find(|(known, _)| *known == port) {
                Some((_, held)) => replaced = Some(std::mem::replace(held, value)),
                None => list.push((port, value)),
            }
        });
    }
}

/// A job that is marked as ended when this is dropped, even if its task never ran.
pub(crate) struct Finisher(pub(super) Job);

impl Finisher {
    pub(super) fn finish(&self, outcome: Outcome) {
        if self.mailbox.is_cut_short.load(Relaxed) {
            self.enter(Phase::Ended);
        } else {
            self.conclude(Some(Phase::Ended), outcome);
        }
    }
}

impl std::ops::Deref for Finisher {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.0
    }
}

impl Drop for Finisher {
    fn drop(&mut self) {
        if self.mailbox.peek(|phase, _| phase != Phase::Ended) {
            self.finish(Err("the worker could not be run to its end".into()));
        }
    }
}
