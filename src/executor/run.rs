//! A tree together with its workers.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::{Entry, Snapshot};
use crate::blackboard::{Text, Value};
use crate::load::Loaded;
use crate::tree::{NodeId, Outline, Shown, Status, TickError, Tree};
use crate::worker::{Crew, Wakeup, runtime};

/// A tree that its owner ticks. [`Executor`](super::Executor) does that on a thread, at a rate.
///
/// Dropping it halts the tree, and joins every worker that is not stuck.
pub struct Run {
    pub(super) tree: Tree,
    pub(super) crew: Crew,
    pub(super) wakeup: Wakeup,
    outline: Arc<Outline>,
}

impl Run {
    /// The longest that joining workers may hold a tick.
    pub const MAX_HOLD: Duration = Duration::from_millis(100);

    /// A halted worker counts as stuck after `halt_timeout`, unless its leaf says otherwise.
    pub fn new(loaded: Loaded, halt_timeout: Duration) -> Self {
        Self::woken_by(Wakeup::default(), loaded, halt_timeout)
    }

    pub(super) fn woken_by(wakeup: Wakeup, loaded: Loaded, halt_timeout: Duration) -> Self {
        let Loaded { mut tree, outline, .. } = loaded;
        let (sender, requests) = std::sync::mpsc::channel();
        tree.set_host((sender, wakeup.clone()));
        Self {
            tree,
            crew: Crew::new(outline.clone(), requests, wakeup.clone(), halt_timeout),
            wakeup,
            outline,
        }
    }

    /// Ticks the tree at the time `now`. Then it joins the workers that the tick halted, for [`MAX_HOLD`](Self::MAX_HOLD)
    /// at most, and launches those that the tick started, unless one is still halting.
    #[inline]
    pub fn tick(&mut self, now: Duration) -> Result<Status, TickError> {
        let (result, halted) = self.step(now);
        if halted {
            self.join(Some(Instant::now() + Self::MAX_HOLD), || false);
        }
        result
    }

    /// Halts the tree, and waits until every worker is joined or stuck.
    pub fn halt(&mut self) -> Result<(), TickError> {
        let result = self.tree.halt();
        self.join(None, || false);
        result
    }

    /// Waits until a worker has finished, for `timeout` at most. Returns whether one has.
    pub fn wait(&self, timeout: Duration) -> bool {
        self.wakeup.wait_until(Instant::now() + timeout)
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
    pub fn stragglers(&self) -> Vec<String> {
        self.crew.stragglers().iter().map(ToString::to_string).collect()
    }

    /// The nodes and entries as they are now. The fields that describe an executor's run are as in an idle snapshot.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot { blackboard: self.entries(), ..Snapshot::idle(self.outline.clone()) };
        self.observe(&mut snapshot);
        snapshot
    }

    /// The node that made the root fail, and its path, place and reason in one sentence.
    pub fn failure(&self) -> (NodeId, String) {
        let (snapshot, trail) = (self.snapshot(), self.tree.failure_trail());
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

    /// A tick without the join. The flag says whether it halted a worker.
    #[inline]
    pub(super) fn step(&mut self, now: Duration) -> (Result<Status, TickError>, bool) {
        let result = self.tree.tick(now);
        let halted = self.crew.settle();
        if let Some(garbage) = self.tree.take_garbage() {
            runtime().spawn_blocking(move || drop(garbage));
        }
        (result, halted)
    }

    /// Waits until no worker is halting, and returns true; or until `limit` or `interrupted`, and returns false.
    pub(super) fn join(&mut self, limit: Option<Instant>, interrupted: impl Fn() -> bool) -> bool {
        let mut rung = false;
        let joined = loop {
            self.crew.settle();
            let Some(deadline) = self.crew.deadline() else { break true };
            if interrupted() || limit.is_some_and(|limit| Instant::now() >= limit) {
                break false;
            }
            rung |= self.wakeup.wait_until(limit.map_or(deadline, |limit| limit.min(deadline)));
        };
        // The ring may have been another worker's result, which the next tick must fetch.
        if rung {
            self.wakeup.wake();
        }
        joined
    }

    pub(super) fn take_failures(&mut self) -> (&Outline, impl Iterator<Item = (NodeId, Text)>) {
        (&self.outline, self.tree.take_failures())
    }

    pub(super) fn entries(&self) -> Arc<Vec<Entry>> {
        let entry =
            |(scope, key, value): (_, &Text, &Value)| Entry { scope, key: key.clone(), value: value.clone() };
        Arc::new(self.tree.blackboard().entries().map(entry).collect())
    }

    pub(super) fn observe(&self, snapshot: &mut Snapshot) {
        (snapshot.tick, snapshot.time) = (self.tree.ticks(), SystemTime::now());
        self.tree.observe(&mut snapshot.nodes, &mut snapshot.notes);
        self.tree.replaced().clone_into(&mut snapshot.replaced);
        snapshot.replaced.sort_by_key(|(node, ..)| *node);
        snapshot.replaced.dedup_by_key(|(node, ..)| *node);
        for (node, note) in self.crew.stragglers().iter().filter_map(|straggler| straggler.shown()) {
            // A leaf that has failed or started again shows that instead.
            let shown = &mut snapshot.nodes[node.index()].shown;
            if *shown == Shown::Halted {
                *shown = Shown::Halting;
                snapshot.notes.extend(note.map(|note| (node, note)));
            }
        }
        snapshot.notes.sort_unstable_by_key(|(node, _)| *node);
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // A hook's error has no one left to hear it.
        let _ = self.tree.halt();
        self.tree.dismantle();
        self.join(None, || false);
    }
}
