//! The one account of what may still be live. Stops, the exit code, served goals, viewers and launches all ask it.

mod rehearsal;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use super::events::{EventLog, RunEvent};
use super::halted::{HaltState, Halted, Owner, Worker};
use super::job::{Finisher, Job, Mailbox};
use super::mailbox::Phase;
use super::wakeup::Wakeup;
use super::work::Work;
use crate::tree::{NodeId, Outline};
use rehearsal::Rehearsal;
pub(crate) use rehearsal::Transition;

/// Knows every worker from the tick that asks for it until it has ended, whichever run it is of. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Tracker(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<TrackerState>,
    /// Whether a worker is waiting or halted. It lets a steady tick skip the lock.
    unsettled: AtomicBool,
    halts: AtomicU64,
    wakeup: Wakeup,
    events: EventLog,
}

#[derive(Default)]
struct TrackerState {
    waiting: Vec<Waiting>,
    /// By the address of the mailbox.
    running: FxHashMap<usize, Worker>,
    halted: Vec<Halted>,
    /// Grows whenever a halted worker is added, ends or changes its state.
    revision: u64,
    rehearsal: Option<Rehearsal>,
}

impl TrackerState {
    fn now(&self) -> Instant {
        self.rehearsal.as_ref().map_or_else(Instant::now, |rehearsal| rehearsal.now)
    }

    fn note(&mut self, transition: Transition, worker: &Worker) {
        self.rehearsal.iter_mut().for_each(|rehearsal| rehearsal.journal.push((transition, worker.clone())));
    }
}

/// Work that a tick has started and that has not been launched.
struct Waiting {
    worker: Worker,
    work: Work,
    urgent: bool,
    /// The worker that its note says it waits for.
    awaits: Option<usize>,
    /// Its place in the list, while that is being restored.
    rank: usize,
}

fn key(mailbox: &Arc<Mailbox>) -> usize {
    Arc::as_ptr(mailbox).addr()
}

impl Tracker {
    /// Is woken whenever a worker has a result, ends or changes its phase.
    pub fn wakeup(&self) -> &Wakeup {
        &self.0.wakeup
    }

    /// What its workers, and whoever ticks their tree, have to tell viewers.
    pub fn events(&self) -> &EventLog {
        &self.0.events
    }

    /// Whether any worker is waiting or halted.
    #[inline]
    pub fn is_unsettled(&self) -> bool {
        self.0.unsettled.load(Ordering::Acquire)
    }

    /// How many workers have had to be joined so far.
    #[inline]
    pub fn halts(&self) -> u64 {
        self.0.halts.load(Ordering::Relaxed)
    }

    /// Has the work launched by a later [`launch`](Self::launch).
    pub(super) fn request(&self, worker: Worker, mut work: Work, urgent: bool) {
        if let Some(exchange) = work.exchange.take() {
            worker.mailbox.post(None, |report| report.exchange = Some(exchange));
        }
        let mut state = self.0.state.lock();
        state.waiting.push(Waiting { worker, work, urgent, awaits: None, rank: 0 });
        self.0.unsettled.store(true, Ordering::Release);
    }

    /// Sets a worker's halt flag. It is forgotten if it has ended or was never launched.
    pub(super) fn halt(&self, mailbox: &Arc<Mailbox>) {
        let mut state = self.0.state.lock();
        if let (true, Some(worker)) = (mailbox.halt(), state.running.remove(&key(mailbox))) {
            self.add_halted(&mut state, worker);
        }
    }

    /// Halts the workers of the leaves that are `wanted`, behind the leaves' backs, and gives those leaves.
    pub fn interrupt(&self, outline: &Arc<Outline>, wanted: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let state = self.0.state.lock();
        let workers = state.waiting.iter().map(|waiting| &waiting.worker).chain(state.running.values());
        let of_leaves =
            workers.filter(|worker| matches!(worker.owner, Owner::Leaf(..)) && !worker.has_ended());
        let found: Vec<_> = of_leaves
            .filter_map(|worker| {
                Some((worker.node_in(outline).filter(|node| wanted(*node))?, worker.mailbox.clone()))
            })
            .collect();
        drop(state);
        found.iter().for_each(|(_, mailbox)| self.halt(mailbox));
        found.into_iter().map(|(node, _)| node).collect()
    }

    /// Takes on a worker that is halted from its start. It lasts until the result is dropped.
    pub fn adopt(&self, worker: Worker) -> Finisher {
        let job = self.job(&worker);
        job.mailbox.launch();
        job.mailbox.halt();
        self.add_halted(&mut self.0.state.lock(), worker);
        self.0.wakeup.wake();
        Finisher(job)
    }

    /// Takes on a worker that is running already. It lasts until it has ended and been [halted](Self::halt).
    pub(super) fn add_running(&self, worker: Worker) -> Job {
        let job = self.job(&worker);
        job.mailbox.launch();
        self.0.state.lock().running.insert(key(&job.mailbox), worker);
        job
    }

    /// From now on, waits for what the leaves of the run that has `outline` have left to be sent.
    pub fn await_backlogs(&self, outline: &Arc<Outline>) {
        let mut state = self.0.state.lock();
        let is_backlog =
            |worker: &Worker| matches!(worker.owner, Owner::Backlog(..)) && worker.node_in(outline).is_some();
        for (_, worker) in state.running.extract_if(|_, worker| is_backlog(worker)).collect::<Vec<_>>() {
            worker.mailbox.halt();
            self.add_halted(&mut state, worker);
        }
    }

    /// Notes that these concurrent nodes, of the run that has `outline`, have finished or been halted.
    pub fn end_forks(&self, outline: &Arc<Outline>, forks: &[NodeId]) {
        for one in &mut self.0.state.lock().halted {
            let Some(node) = one.worker.node_in(outline) else { continue };
            one.ended_fork = forks
                .iter()
                .copied()
                .filter(|fork| outline.is_within(node, *fork))
                .chain(one.ended_fork)
                .min();
        }
    }

    /// Among the pairs of a waiting worker and the halted one that it waits for which are `wanted`, the first state.
    pub fn awaited(&self, wanted: impl Fn(&Worker, &Worker) -> bool) -> Option<HaltState> {
        let state = self.0.state.lock();
        let awaited = |waiting: &Waiting| {
            let other =
                state.halted.iter().find(|other| waiting.awaits == Some(key(&other.worker.mailbox)))?;
            wanted(&waiting.worker, &other.worker).then_some(other.state)
        };
        state.waiting.iter().filter_map(awaited).min()
    }

    /// Launches the waiting work that nothing holds up, and fails the work that would wait for a stuck worker.
    /// `replaces` says whether a worker at a node is to wait for a halted one of the same run.
    pub fn launch(&self, replaces: impl Fn(NodeId, &Halted) -> bool) {
        let mut state = self.refreshed();
        let mut ready = Vec::new();
        for mut waiting in std::mem::take(&mut state.waiting) {
            let (worker, job) = (&waiting.worker, self.job(&waiting.worker));
            let awaited =
                state.halted.iter().filter(|other| !waiting.urgent && holds_up(other, worker, &replaces));
            match obstacle(awaited) {
                _ if job.mailbox.is_halted() => {}
                Err(reason) => {
                    job.conclude(Some(Phase::Ended), Err(reason.into()));
                    state.note(Transition::Refused, worker);
                }
                Ok(Some(other)) => {
                    let other = &other.worker;
                    if waiting.awaits.replace(key(&other.mailbox)) != Some(key(&other.mailbox)) {
                        job.note(format!("waiting for {other} to halt"));
                    }
                    state.waiting.push(waiting);
                }
                Ok(None) => {
                    job.mailbox.launch();
                    job.mailbox.post(None, |report| report.note = None);
                    state.note(Transition::Launched, worker);
                    let events = match &worker.owner {
                        Owner::Leaf(outline, node) => {
                            Some((self.0.events.clone(), outline.clone(), *node, RunEvent::next_call()))
                        }
                        _ => None,
                    };
                    state.running.insert(key(&job.mailbox), waiting.worker);
                    ready.push((waiting.work, Job { events, ..job }));
                }
            }
        }
        self.note_if_settled(&state);
        drop(state);
        ready.into_iter().for_each(|(work, job)| work.launch(job));
    }

    /// Looks at the workers that have been halted and have not ended.
    pub fn halted<T>(&self, look: impl FnOnce(&[Halted]) -> T) -> T {
        look(&self.refreshed().halted)
    }

    /// A number that grows whenever those change.
    pub fn revision(&self) -> u64 {
        self.refreshed().revision
    }

    /// When time alone will next change them.
    pub fn deadline(&self) -> Option<Instant> {
        self.is_unsettled().then(|| self.0.state.lock().halted.iter().filter_map(Halted::deadline).min())?
    }

    /// One sentence for each worker that has not ended, halted or not.
    pub fn live(&self) -> Vec<String> {
        let state = self.refreshed();
        let running = state.running.values().filter(|worker| !worker.has_ended());
        let running = running.map(|worker| format!("{worker:#} is running"));
        state.halted.iter().map(ToString::to_string).chain(running).collect()
    }

    pub(super) fn job(&self, worker: &Worker) -> Job {
        Job { mailbox: worker.mailbox.clone(), wakeup: self.0.wakeup.clone(), events: None }
    }

    fn add_halted(&self, state: &mut TrackerState, worker: Worker) {
        state.note(Transition::Halted, &worker);
        state.halted.push(Halted::new(worker, state.now()));
        state.revision += 1;
        self.0.halts.fetch_add(1, Ordering::Relaxed);
        self.0.unsettled.store(true, Ordering::Release);
    }

    fn refreshed(&self) -> MutexGuard<'_, TrackerState> {
        let mut state = self.0.state.lock();
        let (now, TrackerState { halted, revision, .. }) = (state.now(), &mut *state);
        halted.retain_mut(|halted| {
            let (before, is_live) = (halted.state, halted.refresh(now));
            *revision += u64::from(!is_live || halted.state != before);
            if halted.state != before {
                // The tick thread may have been about to sleep until this deadline.
                self.0.wakeup.wake();
            }
            is_live
        });
        self.note_if_settled(&state);
        state
    }

    fn note_if_settled(&self, state: &TrackerState) {
        self.0.unsettled.store(!state.waiting.is_empty() || !state.halted.is_empty(), Ordering::Release);
    }

    /// Waits until `look` finds what it wants among the halted workers.
    pub async fn wait_for<T>(&self, mut look: impl FnMut(&[Halted]) -> Option<T>) -> T {
        loop {
            let changed = self.0.wakeup.next();
            if let Some(found) = self.halted(&mut look) {
                return found;
            }
            match self.deadline() {
                Some(deadline) => _ = tokio::time::timeout_at(deadline.into(), changed).await,
                None => changed.await,
            }
        }
    }

    /// For a worker that has had to wait for `server` since its launch: waits for the orphans that have been found
    /// meanwhile, and for the workers that have come back with that server.
    pub async fn cleared(&self, job: &Job, server: &str) -> Result<(), String> {
        let is_awaited = |other: &&Halted| {
            let is_orphan = matches!(other.worker.owner, Owner::Orphan(_));
            other.worker.server.as_deref() == Some(server) || (is_orphan && other.state != HaltState::Stuck)
        };
        self.wait_for(|halted| match obstacle(halted.iter().filter(is_awaited)) {
            Ok(Some(other)) => {
                job.note(format!("waiting for {:#} to halt", other.worker));
                None
            }
            verdict => Some(verdict.map(drop)),
        })
        .await
    }
}

/// Whether the state of `other` matters to the launch of `worker`.
fn holds_up(other: &Halted, worker: &Worker, replaces: impl Fn(NodeId, &Halted) -> bool) -> bool {
    match (&other.worker.owner, &worker.owner) {
        (Owner::Executor(_) | Owner::Backlog(..), _) => false,
        _ if worker.server.is_some() && worker.server == other.worker.server => true,
        (_, Owner::Leaf(outline, node)) if other.worker.node_in(outline).is_some() => replaces(*node, other),
        // Whoever started this run was told of it.
        _ => other.state != HaltState::Stuck,
    }
}

/// The one of `awaited` that a launch is to wait for, or the reason to fail it.
fn obstacle<'a>(awaited: impl Iterator<Item = &'a Halted>) -> Result<Option<&'a Halted>, String> {
    let mut first: Option<&Halted> = None;
    for other in awaited {
        if other.state == HaltState::Stuck {
            return Err(format!("not launched, because {other}"));
        }
        if other.state.is_awaited() && first.is_none_or(|first| other.state < first.state) {
            first = Some(other);
        }
    }
    Ok(first)
}
