//! What is known of a worker from its halt to its end.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::job::Mailbox;
use super::mailbox::Phase;
use crate::blackboard::Text;
use crate::tree::{NodeId, Outline, State};

/// How much longer than `halt_timeout` a silent server is waited for. It outlasts Fast DDS's default lease of 20 s.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

/// On whose behalf a worker runs.
#[derive(Clone)]
pub(crate) enum Owner {
    /// A node of a run. Each run has an outline of its own.
    Leaf(Arc<Outline>, NodeId),
    /// The second child of this Finally, after a halt.
    Cleanup(Arc<Outline>, NodeId),
    /// What this leaf has left to be sent. The end of its run waits for it, and a launch does not.
    Backlog(Arc<Outline>, NodeId),
    /// Nobody's: a goal, with this description, that was found live.
    Orphan(Text),
    /// The executor's: a stop waits for it, and a launch does not.
    Executor(Text),
}

#[derive(Clone)]
pub(crate) struct Worker {
    pub owner: Owner,
    pub server: Option<Text>,
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) halt_timeout: Duration,
}

impl Worker {
    pub fn new(owner: Owner, server: Option<Text>, halt_timeout: Duration) -> Self {
        // The bound keeps sums with a clock's reading from overflowing.
        let halt_timeout = halt_timeout.min(Duration::from_secs(u32::MAX.into()));
        Self { owner, server, mailbox: Arc::default(), halt_timeout }
    }

    /// Its node, if it belongs to the run that has `outline`.
    pub fn node_in(&self, outline: &Arc<Outline>) -> Option<NodeId> {
        match &self.owner {
            Owner::Leaf(own, node) | Owner::Cleanup(own, node) | Owner::Backlog(own, node)
                if Arc::ptr_eq(own, outline) =>
            {
                Some(*node)
            }
            _ => None,
        }
    }

    pub fn note(&self) -> Option<Text> {
        self.mailbox.peek(|_, report| report.note.clone())
    }

    pub(super) fn has_ended(&self) -> bool {
        self.mailbox.peek(|phase, _| phase == Phase::Ended)
    }
}

/// Its name, or with `{:#}` also its server.
impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.owner {
            Owner::Leaf(outline, node) | Owner::Cleanup(outline, node) | Owner::Backlog(outline, node) => {
                f.write_str(&outline.path(*node))?
            }
            Owner::Orphan(name) | Owner::Executor(name) => f.write_str(name)?,
        }
        self.server.as_ref().filter(|_| f.alternate()).map_or(Ok(()), |server| write!(f, " on {server}"))
    }
}

/// Who waits for a halted worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HaltState {
    /// Within its `halt_timeout`. Stops and launches wait for it.
    Halting,
    /// Overdue, but its server has been silent. Only launches wait for it.
    Silent,
    /// Overdue. The launches that would wait for it fail.
    Stuck,
    /// Overdue, but unlikely to be at work. Nothing waits for it.
    Unconfirmed,
    /// Its server is out of reach. Nothing waits for it.
    Detached,
}

impl HaltState {
    /// Whether launches wait for a worker in this state.
    pub fn is_awaited(self) -> bool {
        matches!(self, Self::Halting | Self::Silent)
    }
}

/// A worker that has been halted and has not ended.
pub(crate) struct Halted {
    pub worker: Worker,
    pub state: HaltState,
    /// The outermost concurrent node above it that has finished or been halted since its launch.
    pub ended_fork: Option<NodeId>,
    /// When it becomes overdue.
    due: Instant,
    /// When it becomes stuck, which a silence puts off.
    stuck: Instant,
    was_silent: bool,
}

impl Halted {
    pub(super) fn new(worker: Worker, now: Instant) -> Self {
        let due = now + worker.halt_timeout;
        Self { worker, state: HaltState::Halting, ended_fork: None, due, stuck: due, was_silent: false }
    }

    /// When the state will change, unless the worker changes it sooner.
    pub fn deadline(&self) -> Option<Instant> {
        match self.state {
            HaltState::Halting => Some(self.due),
            HaltState::Silent => Some(self.stuck),
            _ => None,
        }
    }

    /// One sentence for each that users are told of as left behind.
    pub fn describe_left<'a>(halted: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let is_left =
            |one: &&Self| one.state != HaltState::Halting || matches!(one.worker.owner, Owner::Orphan(_));
        halted.into_iter().filter(is_left).map(ToString::to_string).collect()
    }

    /// Saves or restores it, on a virtual clock that began at `epoch`.
    pub(super) fn state(&mut self, epoch: Instant, state: &mut State) {
        use HaltState::*;
        state.one_of(&mut self.state, &[Halting, Silent, Stuck, Unconfirmed, Detached]);
        state.option(&mut self.ended_fork, NodeId(0), |state, fork| state.field(&mut fork.0));
        if !self.state.is_awaited() {
            // In a rehearsal, only its end is still to come.
            self.due = self.due.min(epoch + state.now());
            self.stuck = self.stuck.min(self.due);
        } else if !matches!(self.worker.owner, Owner::Cleanup(..)) {
            // When it became overdue counts only while a silence has put off its getting stuck.
            let mut is_put_off = self.stuck != self.due;
            state.field(&mut is_put_off);
            let offset = if is_put_off { SILENCE_LIMIT } else { Duration::ZERO };
            let mut times = [self.due + offset - epoch, self.stuck - epoch];
            times.iter_mut().for_each(|time| state.timer(time));
            (self.due, self.stuck) = (epoch + times[0] - offset, epoch + times[1]);
            state.field(&mut self.was_silent);
        }
    }

    /// Catches up with the worker and the time. Returns false once the worker has ended.
    pub(super) fn refresh(&mut self, now: Instant) -> bool {
        let (phase, before) = (self.worker.mailbox.peek(|phase, _| phase), self.state);
        if phase == Phase::Ended {
            if before != HaltState::Halting {
                tracing::info!("{} has ended at last", self.worker);
            }
            return false;
        }
        let is_back = match before {
            HaltState::Detached => phase != Phase::Detached,
            HaltState::Unconfirmed => phase == Phase::Working,
            _ => false,
        };
        if is_back {
            *self = Self { ended_fork: self.ended_fork, ..Self::new(self.worker.clone(), now) };
        }
        let limit = self.due + SILENCE_LIMIT;
        match (std::mem::replace(&mut self.was_silent, phase == Phase::Silent), phase) {
            (_, Phase::Silent) => self.stuck = limit,
            // A server that answers again has all its time from then on.
            (true, _) => self.stuck = limit.min(now + self.worker.halt_timeout),
            _ => {}
        }
        self.state = match phase {
            Phase::Detached => HaltState::Detached,
            Phase::Silent if matches!(self.worker.owner, Owner::Cleanup(..)) => HaltState::Silent,
            _ if now < self.due => HaltState::Halting,
            Phase::Unconfirmed => HaltState::Unconfirmed,
            _ if now < self.stuck => HaltState::Silent,
            _ => HaltState::Stuck,
        };
        if self.state != before && self.state != HaltState::Halting {
            tracing::error!("{self}");
        }
        true
    }
}

impl fmt::Display for Halted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let worker = &self.worker;
        match self.state {
            _ if matches!(worker.owner, Owner::Cleanup(..)) => {
                write!(f, "{worker} has not finished its cleanup")
            }
            HaltState::Halting => write!(f, "{worker:#} is still halting"),
            HaltState::Silent | HaltState::Stuck => {
                write!(f, "{worker:#} is stuck: it did not end within {:?} of its halt", worker.halt_timeout)
            }
            HaltState::Unconfirmed | HaltState::Detached => {
                write!(f, "{worker:#} is not known to have ended")
            }
        }?;
        worker.note().map_or(Ok(()), |note| write!(f, " ({note})"))
    }
}
