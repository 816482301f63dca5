//! A tracker on virtual time, whose workers are played by its owner.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Tracker, TrackerState, Waiting, key};
use crate::blackboard::Text;
use crate::tree::{NodeId, Outline, State};
use crate::worker::exchange::pass_mailbox;
use crate::worker::{Finisher, HaltState, Halted, Job, Owner, Phase, Work, Worker};

pub(super) struct Rehearsal {
    /// The instant that stands for a virtual time of zero.
    epoch: Instant,
    pub now: Instant,
    /// Each launch, each refusal of one, and each halt of a worker that was live.
    pub journal: Vec<(Transition, Worker)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transition {
    Launched,
    /// It would have had to wait for a stuck worker.
    Refused,
    Halted,
}

impl TrackerState {
    /// The leaves' workers that have been launched, in no order.
    fn of_leaves(&self) -> impl Iterator<Item = (NodeId, &Worker)> {
        let all = self.halted.iter().map(|one| &one.worker).chain(self.running.values());
        all.filter_map(
            |worker| if let Owner::Leaf(_, node) = worker.owner { Some((node, worker)) } else { None },
        )
    }
}

impl Tracker {
    /// One whose time moves only by [`set_time`](Self::set_time).
    pub fn on_virtual_time() -> Self {
        let (tracker, epoch) = (Self::default(), Instant::now() + Duration::from_secs(3600));
        tracker.0.state.lock().rehearsal = Some(Rehearsal { epoch, now: epoch, journal: Vec::new() });
        tracker
    }

    pub fn set_time(&self, now: Duration) {
        self.0.state.lock().rehearsal.iter_mut().for_each(|it| it.now = it.epoch + now);
    }

    fn epoch(&self) -> Instant {
        self.0.state.lock().rehearsal.as_ref().map_or_else(Instant::now, |it| it.epoch)
    }

    /// [`deadline`](Self::deadline) on virtual time. A cleanup has its own.
    pub fn virtual_deadline(&self) -> Option<Duration> {
        let is_leaf = |one: &&Halted| matches!(one.worker.owner, Owner::Leaf(..));
        let first = self.halted(|halted| halted.iter().filter(is_leaf).filter_map(Halted::deadline).min());
        Some(first? - self.epoch())
    }

    /// The launches and halts since the previous call, in order.
    pub fn take_journal(&self) -> Vec<(Transition, NodeId, Job)> {
        let journal = self.0.state.lock().rehearsal.as_mut().map(|it| std::mem::take(&mut it.journal));
        let entry = |(transition, worker)| self.of_leaf(&worker).map(|(node, job)| (transition, node, job));
        journal.into_iter().flatten().filter_map(entry).collect()
    }

    /// The leaves' workers that have been launched and have not ended: the halted ones by age, and the others by node.
    pub fn launched(&self) -> Vec<(NodeId, Job, Option<HaltState>)> {
        let state = self.0.state.lock();
        let mut running: Vec<_> = state.running.values().filter_map(|worker| self.of_leaf(worker)).collect();
        running.sort_by_key(|(node, job)| (*node, job.exchange(|exchange| exchange.serial)));
        let halted = |one: &Halted| self.of_leaf(&one.worker).map(|(node, job)| (node, job, Some(one.state)));
        let running = running.into_iter().map(|(node, job)| (node, job, None));
        let all = state.halted.iter().filter_map(halted).chain(running);
        all.filter(|(_, job, _)| job.phase() != Phase::Ended).collect()
    }

    /// Whether one of those is a `wanted` leaf's.
    pub fn has_live(&self, wanted: impl Fn(NodeId) -> bool) -> bool {
        self.0.state.lock().of_leaves().any(|(node, worker)| wanted(node) && !worker.has_ended())
    }

    /// When one of those first needs a tick.
    pub fn first_due(&self) -> Option<Duration> {
        let due = |(_, worker): (_, &Worker)| {
            worker
                .mailbox
                .peek(|phase, report| report.exchange.as_ref()?.memo.due.filter(|_| phase != Phase::Ended))
        };
        self.0.state.lock().of_leaves().filter_map(due).min()
    }

    fn of_leaf(&self, worker: &Worker) -> Option<(NodeId, Job)> {
        if let Owner::Leaf(_, node) = worker.owner { Some((node, self.job(worker))) } else { None }
    }

    /// Forgets every worker.
    pub fn forget_all(&self) {
        let mut state = self.0.state.lock();
        state.waiting.clear();
        state.running.clear();
        state.halted.clear();
        state.rehearsal.iter_mut().for_each(|it| it.journal.clear());
        self.note_if_settled(&state);
    }

    /// Saves or restores the halted workers. A restore forgets all others, for their leaves to restore.
    pub fn pass_halted(&self, outline: &Arc<Outline>, state: &mut State) {
        if state.is_restoring() {
            self.forget_all();
            self.set_time(state.now());
        }
        let (epoch, mut own) = (self.epoch(), self.refreshed());
        let mut count = own.halted.len();
        state.field(&mut count);
        for index in 0..count {
            let saved = own.halted.get(index).map(|one| &one.worker);
            let mut is_cleanup = saved.is_some_and(|worker| matches!(worker.owner, Owner::Cleanup(..)));
            let mut node = saved.and_then(|worker| worker.node_in(outline)).unwrap_or(NodeId(0));
            state.field(&mut is_cleanup);
            state.field(&mut node.0);
            state.holder = node;
            let owner = if is_cleanup { Owner::Cleanup } else { Owner::Leaf };
            let worker = pass_worker(saved.cloned(), owner(outline.clone(), node), true, state);
            if state.is_restoring() {
                worker.mailbox.halt();
                own.halted.push(Halted::new(worker, epoch + state.now()));
            }
            own.halted[index].state(epoch, state);
        }
        self.note_if_settled(&own);
    }

    /// The entry of a Finally's cleanup, after a restore.
    pub fn cleanup_entry(&self, finally: NodeId) -> Option<Finisher> {
        let is_own = |one: &&Halted| matches!(one.worker.owner, Owner::Cleanup(_, node) if node == finally);
        self.0.state.lock().halted.iter().find(is_own).map(|one| Finisher(self.job(&one.worker)))
    }

    /// Saves a worker that a leaf holds, or restores it and takes it on.
    pub(in crate::worker) fn pass_held(
        &self,
        held: Option<Worker>,
        owner: Owner,
        state: &mut State,
    ) -> Worker {
        let worker = pass_worker(held, owner, false, state);
        let (mut own, phase) = (self.0.state.lock(), self.job(&worker).phase());
        if phase == Phase::Waiting {
            let is_own = |other: &Waiting| key(&other.worker.mailbox) == key(&worker.mailbox);
            let mut rank = own.waiting.iter().position(is_own).unwrap_or(0);
            state.field(&mut rank);
            if state.is_restoring() {
                // One that waits after a tick is not urgent.
                let (worker, work) = (worker.clone(), Work::rehearsed(None));
                own.waiting.push(Waiting { worker, work, urgent: false, awaits: None, rank });
                own.waiting.sort_by_key(|waiting| waiting.rank);
                self.note_if_settled(&own);
            }
        } else if state.is_restoring() {
            own.running.insert(key(&worker.mailbox), worker.clone());
        }
        worker
    }
}

fn pass_worker(saved: Option<Worker>, owner: Owner, is_halted: bool, state: &mut State) -> Worker {
    let mut worker = saved.unwrap_or_else(|| Worker::new(owner, None, Duration::ZERO));
    state.option(&mut worker.server, Text::new(), State::field);
    state.field(&mut worker.halt_timeout);
    pass_mailbox(&worker.mailbox, is_halted, state);
    worker
}
