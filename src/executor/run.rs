//! A tree together with its workers.

mod rehearsal;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::cleanups::{CleanupFault, Cleanups};
use super::snapshot::{Entry, Snapshot};
use crate::blackboard::{Excerpt, Text, Value};
use crate::catalog::KeyUse;
use crate::load::Loaded;
use crate::runtime;
use crate::tree::{NodeId, Outline, Shown, Status, TickError, Tree};
use crate::worker::{EventKind, HaltState, Halted, Host, Owner, RunEvent, Tracker};

/// A tree that its owner ticks. [`Executor`](super::Executor) does that on a thread, at a rate.
///
/// Dropping it halts the tree, and joins every worker that is not stuck.
pub struct Run {
    tree: Tree,
    tracker: Tracker,
    outline: Arc<Outline>,
    cleanups: Cleanups,
    pub(super) keys: KeyUse,
}

impl Run {
    /// The longest that joining workers may hold a tick.
    pub const MAX_HOLD: Duration = Duration::from_millis(100);

    /// How often [`halt`](Self::halt) ticks a cleanup that asks for no tick.
    const CLEANUP_PERIOD: Duration = Duration::from_millis(10);

    /// A halted worker counts as stuck after `halt_timeout`, unless its leaf says otherwise.
    pub fn new(loaded: Loaded, halt_timeout: Duration) -> Self {
        Self::tracked_by(Tracker::default(), loaded, halt_timeout)
    }

    pub(crate) fn tracked_by(tracker: Tracker, loaded: Loaded, halt_timeout: Duration) -> Self {
        let Loaded { mut tree, outline, keys, .. } = loaded;
        let rerun = tree.has_run_before().then(Instant::now);
        tree.set_host(Host { tracker: tracker.clone(), outline: outline.clone(), halt_timeout, rerun });
        Self {
            cleanups: Cleanups::new(tracker.clone(), outline.clone(), halt_timeout),
            tree,
            tracker,
            outline,
            keys,
        }
    }

    /// The tree of a run that has ended, for another.
    pub(super) fn into_loaded(mut self) -> Loaded {
        let (mut tree, keys) = (self.tree.take(), std::mem::take(&mut self.keys));
        tree.begin_again();
        let outline = Arc::new(Outline::new(self.outline.tree_id.clone(), self.outline.nodes.clone()));
        Loaded { outline, warnings: Default::default(), tree, keys }
    }

    /// Ticks the tree at the time `now`. Then it joins the workers that the tick halted, for [`MAX_HOLD`](Self::MAX_HOLD)
    /// at most, and launches those that the tick started, unless they replace one that is still halting.
    #[inline]
    pub fn tick(&mut self, now: Duration) -> Result<Status, TickError> {
        let halts = self.tracker.halts();
        let result = self.step(now, now);
        if self.tracker.halts() != halts {
            self.join(Some(Instant::now() + Self::MAX_HOLD));
        }
        result
    }

    /// Halts the tree, runs the second child of each halted Finally, and waits until every worker is joined or stuck.
    pub fn halt(&mut self) -> Result<(), TickError> {
        let (mut result, since, began) = (self.halt_tree(), self.tree.now(), Instant::now());
        while self.has_cleanups() {
            let now = since + began.elapsed();
            result = result.and(self.step_cleanups(now, now));
            let until_timer = self.tree.wake_time().map_or(Duration::MAX, |time| time.saturating_sub(now));
            self.wait(until_timer.min(Self::CLEANUP_PERIOD));
        }
        self.join(None);
        result
    }

    /// Waits until a worker has finished, for `timeout` at most. Returns whether one has.
    pub fn wait(&self, timeout: Duration) -> bool {
        self.tracker.wakeup().wait(Instant::now().checked_add(timeout))
    }

    /// The tree.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(crate) fn tree_mut(&mut self) -> &mut Tree {
        &mut self.tree
    }

    /// The tree's nodes.
    pub fn outline(&self) -> &Arc<Outline> {
        &self.outline
    }

    /// One sentence for each halted worker that has not ended.
    pub fn halted(&self) -> Vec<String> {
        self.tracker.halted(|halted| halted.iter().map(ToString::to_string).collect())
    }

    /// The nodes and entries as they are now. The fields that describe an executor's run are as in an idle snapshot.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.tree_snapshot();
        self.add_halted(&mut snapshot);
        snapshot
    }

    /// Has the executor's next snapshot carry `event` to every subscriber, with the tick and the time of this call.
    pub fn add_event(&self, event: RunEvent) {
        self.tracker.events().add(&self.outline, RunEvent { tick: self.tree.ticks(), ..event });
    }

    /// Whether a viewer wants each change of an entry.
    pub(super) fn is_detailed(&self) -> bool {
        self.tracker.events().is_detailed()
    }

    /// The node that made the root fail, and its path, place and reason in one sentence.
    pub fn failure(&self) -> (NodeId, String) {
        self.failure_of(NodeId(0))
    }

    fn failure_of(&self, root: NodeId) -> (NodeId, String) {
        let (snapshot, trail) = (self.snapshot(), self.tree.failure_trail_from(root));
        let node = trail[trail.len() - 1];
        let shown = |node: NodeId| snapshot.nodes.get(node.index()).map(|state| state.shown);
        let failed =
            trail.iter().rev().copied().find(|&node| shown(node) == Some(Shown::Failure)).unwrap_or(node);
        let name = |node: NodeId| &self.outline.nodes[node.index()].name;
        let child = NodeId(node.0 + 1);
        let reason = match snapshot.note(failed) {
            Some(note) if failed == node => note.to_string(),
            Some(note) => format!("halted by {}: {note}", name(failed)),
            None if !self.outline.nodes[node.index()].category.is_leaf()
                && shown(child) == Some(Shown::Success) =>
            {
                format!("failed after {} succeeded", name(child))
            }
            None => "returned FAILURE".to_owned(),
        };
        (node, format!("{}: {reason}", self.outline.locate(node)))
    }

    /// Takes one sentence for each cleanup that has fallen short in the latest tick, with the cleanup's root.
    pub(super) fn take_cleanup_faults(&mut self) -> impl Iterator<Item = (NodeId, String)> {
        let faults = std::mem::take(&mut self.cleanups.faults);
        let describe = |(root, fault)| match fault {
            CleanupFault::Failed => (root, format!("a cleanup failed at {}", self.failure_of(root).1)),
            CleanupFault::Error(error) => {
                (root, format!("a cleanup failed at {}: {error}", self.outline.locate(error.node)))
            }
            CleanupFault::Late(limit) => {
                let place = self.outline.locate(root);
                (root, format!("a cleanup was halted at {place}: it did not end within {limit:?}"))
            }
        };
        faults.into_iter().map(describe)
    }

    /// A tick that starts nothing but second children of Finally. It gives `None`, and has launched nothing, if the
    /// tree has more than those to do. The tree must then be halted.
    pub(super) fn step_to_finish(
        &mut self,
        now: Duration,
        steady: Duration,
    ) -> Option<Result<Status, TickError>> {
        self.tree.start_nothing_new();
        match self.tree.tick(now) {
            Ok(Status::Running) if !self.tree.is_only_cleaning() => None,
            result => Some(self.follow_tick(result, steady)),
        }
    }

    /// A tick without the join. Cleanups are timed by `steady`, since the tree's clock may stand still.
    #[inline(always)]
    pub(crate) fn step(&mut self, now: Duration, steady: Duration) -> Result<Status, TickError> {
        match self.tree.tick(now) {
            Ok(status)
                if !(self.has_cleanups() || self.tracker.is_unsettled() || self.tree.has_garbage()) =>
            {
                Ok(status)
            }
            result => self.follow_tick(result, steady),
        }
    }

    /// What only some ticks leave to do.
    #[inline(never)]
    fn follow_tick(
        &mut self,
        mut result: Result<Status, TickError>,
        steady: Duration,
    ) -> Result<Status, TickError> {
        if self.has_cleanups() {
            let cleaned = self.cleanups.advance(&mut self.tree, steady);
            result = result.and_then(|status| cleaned.map(|()| status));
        }
        self.settle();
        if let Some(garbage) = self.tree.take_garbage() {
            runtime::handle().spawn_blocking(move || drop(garbage));
        }
        result
    }

    /// A halt without the join and the cleanups.
    pub(crate) fn halt_tree(&mut self) -> Result<(), TickError> {
        let result = self.tree.halt();
        self.cleanups.register(&self.tree);
        self.settle();
        result
    }

    /// Resets one node between ticks.
    pub(super) fn reset(&mut self, node: NodeId) {
        self.tree.reset(node);
        self.cleanups.register(&self.tree);
        self.settle();
    }

    /// A tick of a tree that has finished or been halted. It reaches only the cleanups.
    pub(crate) fn step_cleanups(&mut self, now: Duration, steady: Duration) -> Result<(), TickError> {
        self.tree.tick_without_root(now);
        let result = self.cleanups.advance(&mut self.tree, steady);
        self.settle();
        result
    }

    /// Whether the second child of a halted Finally has yet to end.
    #[inline]
    pub(crate) fn has_cleanups(&self) -> bool {
        !self.tree.cleanups().is_empty()
    }

    /// When the first cleanup is out of time.
    pub(crate) fn cleanup_deadline(&self) -> Option<Duration> {
        self.cleanups.deadline()
    }

    /// Launches what may be launched. It never blocks.
    #[inline]
    pub(crate) fn settle(&mut self) {
        if self.tracker.is_unsettled() {
            self.launch();
        }
    }

    fn launch(&mut self) {
        self.tracker.end_forks(&self.outline, &self.tree.take_ended_forks());
        if self.tree.is_partly_ticked() {
            return;
        }
        self.tracker.launch(|node, halted| self.replaces(node, halted));
        self.cleanups.observe(&self.tree);
    }

    /// Whether a worker at `node` waits for a halted one. It does, unless they lie in different branches of a
    /// concurrent node that has neither finished nor been halted since.
    fn replaces(&self, node: NodeId, halted: &Halted) -> bool {
        let Some(other) = halted.worker.node_in(&self.outline) else { return true };
        let has_gone_on =
            |fork| self.tree.is_running(fork) && halted.ended_fork.is_none_or(|ended| fork < ended);
        let is_cleanup = matches!(halted.worker.owner, Owner::Cleanup(..));
        !self.tree.fork(node, other).is_some_and(has_gone_on)
            && (!is_cleanup || self.cleanups.holds_up(&self.tree, other, node))
    }

    /// Has the end of the run wait for what its leaves have left to be sent.
    pub(super) fn await_backlogs(&self) {
        self.tracker.await_backlogs(&self.outline);
    }

    /// Whether one of its workers has been halted, and is neither joined nor overdue.
    pub(crate) fn is_halting(&self) -> bool {
        let is_own =
            |one: &Halted| one.state == HaltState::Halting && one.worker.node_in(&self.outline).is_some();
        self.tracker.halted(|halted| halted.iter().any(is_own))
    }

    /// Halts the workers at and below `root`, whose leaves keep their places. Gives those leaves, sorted.
    pub(super) fn interrupt(&mut self, root: NodeId) -> Vec<NodeId> {
        let mut leaves = self.tracker.interrupt(&self.outline, |node| self.outline.is_within(node, root));
        leaves.sort_unstable();
        leaves.dedup();
        leaves
    }

    /// Once no worker at or below `root` is halting, one sentence for each that is not known to have ended. Without a
    /// root, that covers other runs too. A cleanup counts only by its own workers.
    pub(super) fn left_within(&self, root: Option<NodeId>) -> Option<Vec<String>> {
        let counts = |one: &&Halted| match (one.worker.node_in(&self.outline), root) {
            (Some(_), _) if matches!(one.worker.owner, Owner::Cleanup(..)) => false,
            (node, Some(root)) => node.is_some_and(|node| self.outline.is_within(node, root)),
            (_, None) => true,
        };
        self.tracker.halted(|halted| {
            let left = |one: &Halted| (one.state != HaltState::Halting).then(|| one.to_string());
            halted.iter().filter(counts).map(left).collect()
        })
    }

    /// Logs and records what an operator has done, with the value that was written.
    pub(super) fn log_intervention(&self, node: Option<NodeId>, text: &str, value: Option<Value>) {
        tracing::info!("{text}");
        self.add_event(RunEvent::new(node, EventKind::Intervention, text, value.map(Excerpt::of)));
    }

    /// Waits until no worker is halting, or until `limit`.
    fn join(&mut self, limit: Option<Instant>) {
        let mut woken = false;
        // A cleanup ends only by being ticked.
        while self.is_halting() && !self.has_cleanups() && limit.is_none_or(|limit| Instant::now() < limit) {
            woken |= self.tracker.wakeup().wait(limit.into_iter().chain(self.tracker.deadline()).min());
        }
        self.settle();
        // That may have been another worker's result, which the next tick must fetch.
        if woken {
            self.tracker.wakeup().wake();
        }
    }

    pub(super) fn take_failures(&mut self) -> (&Outline, impl Iterator<Item = (NodeId, Text)>) {
        (&self.outline, self.tree.take_failures())
    }

    pub(super) fn entries(&self) -> Arc<Vec<Entry>> {
        let entry =
            |(scope, key, value): (_, &Text, &Value)| Entry { scope, key: key.clone(), value: value.clone() };
        Arc::new(self.tree.blackboard().entries().map(entry).collect())
    }

    /// A snapshot without the halted workers.
    pub(super) fn tree_snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot { blackboard: self.entries(), ..Snapshot::idle(self.outline.clone()) };
        self.observe(&mut snapshot);
        snapshot
    }

    pub(super) fn observe(&self, snapshot: &mut Snapshot) {
        (snapshot.tick, snapshot.time) = (self.tree.ticks(), SystemTime::now());
        self.tree.observe(&mut snapshot.nodes, &mut snapshot.notes);
        self.tree.breakpoints().clone_into(&mut snapshot.breakpoints);
        let Snapshot { replaced, repeated, .. } = snapshot;
        self.tree.replaced().clone_into(replaced);
        repeated.clear();
        if replaced.is_empty() {
            return;
        }
        replaced.sort_by_key(|(node, ..)| *node);
        replaced.dedup_by(|later, first| {
            repeated.extend((later.0 == first.0).then(|| later.clone()));
            later.0 == first.0
        });
        self.tree.last_results(|node, shown, note| {
            if replaced.binary_search_by_key(&node, |(node, ..)| *node).is_ok() {
                repeated.push((node, shown, note.cloned()));
            }
        });
    }

    pub(super) fn add_halted(&self, snapshot: &mut Snapshot) {
        snapshot.is_left = false;
        if self.tracker.is_unsettled() {
            self.tracker.halted(|halted| snapshot.add_halted(halted));
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // After a panic the nodes are not called again. Dropping them halts their workers.
        if !std::thread::panicking() {
            // A hook's error has no one left to hear it.
            let _ = self.halt();
        }
        self.tree.dismantle();
        self.cleanups.abandon();
        self.join(None);
    }
}
