//! Runs the second child of each halted Finally, as halting work.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::tree::{NodeId, Outline, State, Status, TickError, Tree};
use crate::worker::{Finisher, HaltState, Halted, Owner, Phase, Tracker, Worker};

struct Cleanup {
    finally: NodeId,
    /// Its entry in the tracker, which whatever replaces the branch waits for.
    entry: Finisher,
    stage: CleanupPhase,
}

#[derive(Clone, Copy)]
enum CleanupPhase {
    /// Until the first child's workers have ended.
    Waiting,
    /// It has `left` of its time as of `at`. Time in which it `is_held` by other branches' halts does not count.
    Running { left: Duration, at: Duration, is_held: bool },
    /// Until the workers that it halted have ended.
    Ending,
}

/// How a cleanup fell short.
pub(super) enum CleanupFault {
    Failed,
    /// It was halted after this time.
    Late(Duration),
    Error(TickError),
}

pub(super) struct Cleanups {
    /// In the order of the tree's list.
    all: Vec<Cleanup>,
    /// By second child, until the run's owner takes them.
    pub faults: BTreeMap<NodeId, CleanupFault>,
    tracker: Tracker,
    outline: Arc<Outline>,
    halt_timeout: Duration,
}

impl Cleanups {
    pub fn new(tracker: Tracker, outline: Arc<Outline>, halt_timeout: Duration) -> Self {
        Self { all: Vec::new(), faults: BTreeMap::new(), tracker, outline, halt_timeout }
    }

    /// Gives the tracker the cleanups that the tree has gained.
    pub fn register(&mut self, tree: &Tree) {
        for &finally in &tree.cleanups()[self.all.len()..] {
            let entry = self.tracker.adopt(Worker::new(
                Owner::Cleanup(self.outline.clone(), finally),
                None,
                Duration::MAX,
            ));
            self.all.push(Cleanup { finally, entry, stage: CleanupPhase::Waiting });
        }
    }

    /// Ticks, halts and ends the cleanups, as part of the tree's latest tick. `now` is on a clock that never stands still.
    pub fn advance(&mut self, tree: &mut Tree, now: Duration) -> Result<(), TickError> {
        let (mut index, mut result) = (0, Ok(()));
        // Inner ones come first, so an outer one starts in the tick in which they end.
        while index < tree.cleanups().len() {
            self.register(tree);
            let (finally, root) = (self.all[index].finally, tree.cleanup_root(self.all[index].finally));
            let mut stage = self.all[index].stage;
            if matches!(stage, CleanupPhase::Waiting)
                && (tree.is_running(root) || self.awaited_below(finally).is_none())
            {
                stage = CleanupPhase::Running { left: self.halt_timeout, at: now, is_held: true };
            }
            if let CleanupPhase::Running { left, at, is_held } = stage {
                let left = if is_held { left } else { left.saturating_sub(now.saturating_sub(at)) };
                let is_late = left.is_zero() && !is_held;
                if is_late {
                    tracing::warn!(
                        "{} was halted: it did not end within {:?}",
                        self.outline.path(root),
                        self.halt_timeout
                    );
                }
                let stepped = tree.step_cleanup(finally, is_late);
                let fault = match &stepped {
                    Ok(Some(status)) => (*status == Status::Failure).then_some(CleanupFault::Failed),
                    Ok(None) => Some(CleanupFault::Late(self.halt_timeout)),
                    Err(error) => Some(CleanupFault::Error(error.clone())),
                };
                self.faults.extend(fault.map(|fault| (root, fault)));
                stage = if matches!(stepped, Ok(Some(Status::Running))) {
                    CleanupPhase::Running { left, at: now, is_held: false }
                } else {
                    CleanupPhase::Ending
                };
                result = result.and(stepped.map(drop));
                self.register(tree);
            }
            self.all[index].stage = stage;
            if matches!(stage, CleanupPhase::Ending) && self.awaited_below(finally).is_none() {
                tree.end_cleanup(finally);
                self.all.remove(index);
            } else {
                index += 1;
            }
        }
        result
    }

    /// Notes what each cleanup waits for, once the tick's launches have been tried. A stop does not wait for one that
    /// waits only for a silent server.
    pub fn observe(&mut self, tree: &Tree) {
        for index in 0..self.all.len() {
            let finally = self.all[index].finally;
            let (awaited, note) = match self.all[index].stage {
                CleanupPhase::Running { left, at, .. } => {
                    let root = tree.cleanup_root(finally);
                    let is_inside = |worker: &Worker| self.is_below(worker, root);
                    let awaited =
                        self.tracker.awaited(|waiting, other| is_inside(waiting) && !is_inside(other));
                    self.all[index].stage = CleanupPhase::Running { left, at, is_held: awaited.is_some() };
                    (awaited, arcstr::literal!("its second child is running"))
                }
                CleanupPhase::Waiting => (
                    self.awaited_below(finally),
                    arcstr::literal!("its second child waits for the first to end"),
                ),
                CleanupPhase::Ending => {
                    (self.awaited_below(finally), arcstr::literal!("its second child is halting"))
                }
            };
            let entry = &self.all[index].entry;
            entry.note(note);
            entry.enter(if awaited == Some(HaltState::Silent) { Phase::Silent } else { Phase::Working });
        }
    }

    /// Saves or restores the halted workers, and the cleanups that are among them.
    pub fn state(&mut self, state: &mut State) {
        self.tracker.pass_halted(&self.outline, state);
        let mut all: Vec<_> = self.all.iter().map(|cleanup| (cleanup.finally, cleanup.stage)).collect();
        let mut count = all.len();
        state.field(&mut count);
        all.resize(count, (NodeId(0), CleanupPhase::Waiting));
        for (finally, stage) in &mut all {
            state.field(&mut finally.0);
            let (mut index, mut left, mut is_held) = match *stage {
                CleanupPhase::Waiting => (0u32, Duration::ZERO, false),
                CleanupPhase::Running { left, is_held, .. } => (1, left, is_held),
                CleanupPhase::Ending => (2, Duration::ZERO, false),
            };
            state.field(&mut index);
            state.field(&mut is_held);
            state.holder = *finally;
            state.countdown(&mut left, is_held);
            *stage = [
                CleanupPhase::Waiting,
                CleanupPhase::Running { left, at: state.now(), is_held },
                CleanupPhase::Ending,
            ][index as usize];
        }
        if state.is_restoring() {
            let cleanup = |(finally, stage)| {
                Some(Cleanup { finally, entry: self.tracker.cleanup_entry(finally)?, stage })
            };
            self.all = all.into_iter().filter_map(cleanup).collect();
        }
    }

    pub fn abandon(&mut self) {
        self.all.clear();
    }

    /// When the first running cleanup is out of time.
    pub fn deadline(&self) -> Option<Duration> {
        let deadline = |cleanup: &Cleanup| match cleanup.stage {
            CleanupPhase::Running { left, at, is_held: false } => at.checked_add(left),
            _ => None,
        };
        self.all.iter().filter_map(deadline).min()
    }

    /// Whether a worker at `node` is to wait for the cleanup of `finally`. Where each is part of a cleanup that the
    /// other is not, the outermost two of those decide: the younger waits, unless they were left side by side.
    /// So no two wait for each other.
    pub fn holds_up(&self, tree: &Tree, finally: NodeId, node: NodeId) -> bool {
        let has = |cleanup: NodeId, node| self.outline.is_within(node, tree.cleanup_root(cleanup));
        let outermost = |with, without| {
            let aged = self.all.iter().map(|cleanup| cleanup.finally).zip(0..);
            aged.filter(|&(cleanup, _)| has(cleanup, with) && !has(cleanup, without)).min()
        };
        let root = tree.cleanup_root(finally);
        match (outermost(root, node), outermost(node, root)) {
            (Some((theirs, their_turn)), Some((own, own_turn))) => {
                their_turn < own_turn && !tree.are_side_by_side(theirs, own)
            }
            (theirs, _) => theirs.is_some(),
        }
    }

    fn is_below(&self, worker: &Worker, root: NodeId) -> bool {
        worker.node_in(&self.outline).is_some_and(|node| self.outline.is_within(node, root))
    }

    /// The state of the halted workers below `finally` that a launch would wait for: `Silent` only if all are.
    fn awaited_below(&self, finally: NodeId) -> Option<HaltState> {
        let is_below = |one: &&Halted| {
            let is_work = !matches!(one.worker.owner, Owner::Backlog(..))
                && one.worker.node_in(&self.outline) != Some(finally);
            is_work && one.state.is_awaited() && self.is_below(&one.worker, finally)
        };
        self.tracker.halted(|halted| halted.iter().filter(is_below).map(|one| one.state).min())
    }
}
