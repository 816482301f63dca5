//! Hands snapshots to viewers.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::run::Run;
use super::snapshot::{Entry, Snapshot};

/// How far a viewer may fall behind. It holds a whole burst of early ticks.
const BACKLOG: usize = 4096;
/// How many states of the blackboard may wait for one viewer in full. Later ones have their long values abridged.
const WHOLE_BLACKBOARDS: usize = 8;
/// The bytes of text that are left of such a value. Viewers show less.
const ABRIDGED: usize = 512;

#[derive(Default)]
pub(super) struct Subscribers {
    all: Mutex<Vec<Subscriber>>,
    latest: ArcSwapOption<Snapshot>,
}

/// Each has a queue of its own, so that one that stalls costs the others nothing.
struct Subscriber {
    sender: broadcast::Sender<Arc<Snapshot>>,
    sent: usize,
    /// The whole blackboards that may be in the queue, each with the number of the last snapshot that has it.
    whole: Vec<(Weak<Vec<Entry>>, usize)>,
    /// The latest blackboard that was abridged, and the outcome.
    abridged: (Weak<Vec<Entry>>, Arc<Vec<Entry>>),
}

impl Subscribers {
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Snapshot>> {
        let ((sender, receiver), (sent, whole, abridged)) = (broadcast::channel(BACKLOG), Default::default());
        self.all.lock().push(Subscriber { sender, sent, whole, abridged });
        receiver
    }

    pub fn is_watched(&self) -> bool {
        self.all.lock().iter().any(|one| one.sender.receiver_count() > 0)
    }

    pub fn latest(&self) -> Option<Arc<Snapshot>> {
        self.latest.load_full()
    }

    pub fn publish(&self, snapshot: Arc<Snapshot>) {
        self.latest.store(Some(snapshot.clone()));
        self.all.lock().retain_mut(|one| one.send(&snapshot));
    }
}

impl Subscriber {
    /// Returns whether the viewer is still there.
    fn send(&mut self, snapshot: &Arc<Snapshot>) -> bool {
        let entries = Arc::downgrade(&snapshot.blackboard);
        self.sent += 1;
        if self.whole.pop_if(|(latest, _)| latest.ptr_eq(&entries)).is_none() {
            let unread = self.sent - self.sender.len();
            self.whole.retain(|(_, last)| *last >= unread);
        }
        if self.whole.len() < WHOLE_BLACKBOARDS {
            self.whole.push((entries, self.sent));
            return self.sender.send(snapshot.clone()).is_ok();
        }
        if !self.abridged.0.ptr_eq(&entries) {
            self.abridged = (entries, Arc::new(snapshot.blackboard.iter().map(abridge).collect()));
        }
        self.sender
            .send(Arc::new(Snapshot { blackboard: self.abridged.1.clone(), ..(**snapshot).clone() }))
            .is_ok()
    }
}

fn abridge(entry: &Entry) -> Entry {
    let text = entry.value.abridged(ABRIDGED);
    Entry { value: if text.len() > ABRIDGED { text.into() } else { entry.value.clone() }, ..entry.clone() }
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
                // Those that wait to be reused must not keep old values.
                for free in self.taken.iter_mut().filter_map(Arc::get_mut) {
                    free.blackboard = self.blackboard.clone();
                }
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
