//! The leaf that stands for a worker in the tree.

mod rehearsal;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::halted::{Owner, Worker};
use super::job::{Job, Outcome};
use super::mailbox::Phase;
use super::tracker::Tracker;
use super::wakeup::Wakeup;
use super::work::Work;
use crate::blackboard::Text;
use crate::tree::{Failure, Leaf, LeafContext, Outline, Status};

/// How many replaced workers of one leaf may be live. Beyond that the oldest is halted.
const MAX_REPLACED: usize = 8;

/// What a run gives the leaves of its tree.
pub(crate) struct Host {
    pub tracker: Tracker,
    pub outline: Arc<Outline>,
    /// For the leaves that set none.
    pub halt_timeout: Duration,
    pub rerun: Option<Instant>,
}

impl LeafContext<'_> {
    /// Wakes the tree for an early tick, from any thread.
    pub fn wakeup(&self) -> Result<Wakeup, Failure> {
        self.host::<Host>().map(|host| host.tracker.wakeup().clone())
    }

    /// When this run began, if the tree has been kept from an earlier one.
    pub fn rerun(&self) -> Option<Instant> {
        self.host::<Host>().ok()?.rerun
    }

    /// Has the end of the run, and so a stop, wait until the result is dropped, for `halt_timeout` at most.
    /// It is for messages that the leaf has left to be sent on `name`.
    pub fn hold_run(&self, name: Text) -> Result<RunHold, Failure> {
        let Host { tracker, outline, halt_timeout, .. } = self.host()?;
        let job = tracker.add_running(Worker::new(
            Owner::Backlog(outline.clone(), self.node()),
            Some(name),
            *halt_timeout,
        ));
        job.note(arcstr::literal!("its messages are still being sent"));
        Ok(RunHold { job, tracker: tracker.clone() })
    }
}

/// See [`LeafContext::hold_run`].
pub struct RunHold {
    job: Job,
    tracker: Tracker,
}

impl Drop for RunHold {
    fn drop(&mut self) {
        self.job.enter(Phase::Ended);
        self.tracker.halt(&self.job.mailbox);
    }
}

/// A leaf whose work runs off the tick thread.
pub trait Action: Send + 'static {
    /// Reads the inputs, on the tick thread, and says what the worker is to do. The work may be dropped unlaunched.
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure>;

    /// Gives the leaf's status, on the tick thread, once the worker's outputs have been written.
    fn conclude(&mut self, outcome: Outcome, _cx: &mut LeafContext) -> Result<Status, Failure> {
        outcome.map(|()| Status::Success)
    }

    /// Says whether the worker is still the right one, at each tick while it runs. An error halts it.
    fn update(&mut self, _cx: &mut LeafContext) -> Result<Update, Failure> {
        Ok(Update::Keep)
    }

    /// Is told that the leaf was halted while it ran.
    fn halted(&mut self, _cx: &mut LeafContext) {}
}

/// What is to become of a running leaf's worker.
pub enum Update {
    /// It goes on, and its result is the leaf's.
    Keep,
    /// It goes on, but is not listened to in this tick.
    Outdated,
    /// This work is launched beside it, and it is not listened to again. It is halted when the leaf ends.
    Replace(Work),
}

/// Ticked while IDLE, it asks for a worker, and is RUNNING until that has a result, which it keeps until it is reset.
pub(crate) struct WorkerLeaf<A> {
    action: A,
    urgent: bool,
    halt_timeout: Option<Duration>,
    worker: Option<HaltOnDrop>,
    /// Makes that worker's work once more.
    again: Option<Box<dyn Fn() -> Work + Send>>,
    /// The oldest comes first.
    replaced: Vec<HaltOnDrop>,
    /// What the worker is doing, or why it failed.
    note: Option<Text>,
}

/// A worker that the leaf has asked for. Dropping this halts it, so no path can leave one running unowned.
struct HaltOnDrop {
    worker: Worker,
    tracker: Tracker,
}

impl Drop for HaltOnDrop {
    fn drop(&mut self) {
        self.tracker.halt(&self.worker.mailbox);
    }
}

impl<A: Action> WorkerLeaf<A> {
    pub fn new(action: A, urgent: bool, halt_timeout: Option<Duration>) -> Self {
        Self { action, urgent, halt_timeout, worker: None, again: None, replaced: Vec::new(), note: None }
    }

    fn start(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        self.note = None;
        let work = match (cx.take_edit(), self.again.take()) {
            (false, Some(again)) => again(),
            _ => self.action.prepare(cx)?,
        };
        self.request(work, self.urgent, cx)
    }

    fn request(&mut self, mut work: Work, urgent: bool, cx: &mut LeafContext) -> Result<Status, Failure> {
        self.again = work.again.take();
        let Host { tracker, outline, halt_timeout, .. } = cx.host()?;
        let owner = Owner::Leaf(outline.clone(), cx.node());
        let worker = Worker::new(owner, work.server.clone(), self.halt_timeout.unwrap_or(*halt_timeout));
        self.worker = Some(HaltOnDrop { worker: worker.clone(), tracker: tracker.clone() });
        tracker.request(worker, work, urgent);
        Ok(Status::Running)
    }

    fn replace(&mut self, worker: HaltOnDrop, work: Work, cx: &mut LeafContext) -> Result<Status, Failure> {
        self.replaced.push(worker);
        self.replaced.retain(|held| !held.worker.has_ended());
        let has_room = self.replaced.len() <= MAX_REPLACED;
        if !has_room {
            self.replaced.remove(0);
        }
        // Waiting for the worker that was just halted keeps their number bounded.
        self.request(work, has_room, cx)
    }

    fn poll(&mut self, worker: HaltOnDrop, cx: &mut LeafContext) -> Result<Status, Failure> {
        // A worker that its leaf still holds has been halted by a pause.
        let mailbox = &worker.worker.mailbox;
        if mailbox.is_halted() {
            match mailbox.peek(|phase, report| (phase, report.outcome.is_some(), report.note.clone())) {
                (_, true, _) => {}
                (Phase::Ended, ..) => return self.start(cx),
                (.., note) => {
                    (self.worker, self.note) = (Some(worker), note);
                    return Ok(self.repeat(Status::Running, cx));
                }
            }
        }
        match self.action.update(cx)? {
            Update::Keep => {}
            Update::Outdated => {
                self.worker = Some(worker);
                return Ok(self.repeat(Status::Running, cx));
            }
            Update::Replace(work) => return self.replace(worker, work, cx),
        }
        let news = worker.worker.mailbox.collect(|report| {
            let mut writes = std::mem::take(&mut report.feedback);
            if report.outcome.is_some() {
                writes.append(&mut report.outputs);
            }
            (writes, report.note.clone(), report.outcome.clone())
        });
        if let Some((writes, note, outcome)) = news {
            self.note = note;
            writes.into_iter().try_for_each(|(port, value)| cx.set(port, value))?;
            if let Some(outcome) = outcome {
                self.note = None;
                return self.action.conclude(outcome, cx);
            }
        }
        self.worker = Some(worker);
        Ok(self.repeat(Status::Running, cx))
    }

    fn repeat(&self, status: Status, cx: &mut LeafContext) -> Status {
        self.note.as_ref().map_or(status, |note| cx.explain(status, note))
    }
}

impl<A: Action> Leaf for WorkerLeaf<A> {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let result = match (self.worker.take(), cx.previous()) {
            (Some(worker), _) => self.poll(worker, cx),
            (None, Some(status)) if status.is_finished() => Ok(self.repeat(status, cx)),
            (None, _) => self.start(cx),
        };
        if self.worker.is_none() {
            self.again = None;
            self.replaced.clear();
        }
        result.inspect_err(|failure| self.note = Some(failure.reason().clone()))
    }

    fn halt(&mut self, cx: &mut LeafContext) {
        self.again = None;
        self.replaced.clear();
        if self.worker.take().is_some() {
            self.action.halted(cx);
        }
    }
}
