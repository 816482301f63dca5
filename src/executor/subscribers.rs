//! Hands snapshots to viewers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use tokio::sync::broadcast;

use super::run::Run;
use super::snapshot::{Entry, Snapshot};

/// How far a viewer may fall behind. It holds a whole burst of early ticks.
const BACKLOG: usize = 4096;

pub(super) struct Subscribers {
    sender: broadcast::Sender<Arc<Snapshot>>,
    latest: ArcSwapOption<Snapshot>,
}

impl Default for Subscribers {
    fn default() -> Self {
        Self { sender: broadcast::Sender::new(BACKLOG), latest: ArcSwapOption::empty() }
    }
}

impl Subscribers {
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Snapshot>> {
        self.sender.subscribe()
    }

    pub fn is_watched(&self) -> bool {
        self.sender.receiver_count() > 0
    }

    pub fn latest(&self) -> Option<Arc<Snapshot>> {
        self.latest.load_full()
    }

    pub fn publish(&self, snapshot: Arc<Snapshot>) {
        self.latest.store(Some(snapshot.clone()));
        // Fails only if nobody is watching.
        let _ = self.sender.send(snapshot);
    }
}

/// Takes a run's snapshots, reusing those that every viewer has let go of.
#[derive(Default)]
pub(super) struct SnapshotPool {
    taken: VecDeque<Arc<Snapshot>>,
    blackboard: Arc<Vec<Entry>>,
    /// When the entries were last looked at, and the blackboard's revision then.
    looked: Option<(Duration, u64)>,
}

impl SnapshotPool {
    const BLACKBOARD_PERIOD: Duration = Duration::from_millis(100);
    const KEPT: usize = 32;

    /// A snapshot of the nodes and entries, which `describe` completes.
    pub fn take(
        &mut self,
        run: &Run,
        elapsed: Duration,
        describe: impl FnOnce(&mut Snapshot),
    ) -> Arc<Snapshot> {
        if self.looked.is_none_or(|(then, _)| elapsed >= then + Self::BLACKBOARD_PERIOD) {
            let revision = run.tree().blackboard().revision();
            if self.looked.replace((elapsed, revision)).is_none_or(|(_, before)| before != revision) {
                self.blackboard = run.entries();
            }
        }
        let is_free =
            |oldest: &Arc<Snapshot>| Arc::strong_count(oldest) == 1 || self.taken.len() == Self::KEPT;
        let reused = if self.taken.front().is_some_and(is_free) { self.taken.pop_front() } else { None };
        let mut shared = reused.unwrap_or_else(|| Arc::new(Snapshot::idle(run.outline().clone())));
        let snapshot = Arc::make_mut(&mut shared);
        run.observe(snapshot);
        (snapshot.elapsed, snapshot.blackboard) = (elapsed, self.blackboard.clone());
        describe(snapshot);
        run.add_halted(snapshot);
        self.taken.push_back(shared.clone());
        shared
    }
}
