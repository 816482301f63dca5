//! Hands snapshots to viewers.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::changes::WriteCounts;
use super::run::Run;
use super::snapshot::{Entry, Snapshot};
use crate::blackboard::Excerpt;
use crate::worker::EventLog;

/// How far a viewer may fall behind. It holds a whole burst of early ticks.
const BACKLOG: usize = 4096;
/// How many states of the blackboard may wait for one viewer in full. Later ones have their long values abridged.
const WHOLE_BLACKBOARDS: usize = 8;
/// The bytes of text that are left of such a value. Viewers show less.
const ABRIDGED: usize = 512;
/// How many bytes of events and changes may wait for one viewer. Later ones lose their values.
const DETAIL_BYTES: usize = 4 << 20;

/// The viewers of an executor.
#[derive(Default)]
pub struct Subscribers {
    events: EventLog,
    all: Mutex<Vec<Subscriber>>,
    is_watched: AtomicBool,
    latest: Mutex<Option<Arc<Snapshot>>>,
}

/// Each has a queue of its own, so that one that stalls costs the others nothing.
struct Subscriber {
    sender: broadcast::Sender<Arc<Snapshot>>,
    wants_detail: bool,
    sent: usize,
    /// The snapshots with events or changes that may be in the queue: the number of each, and the bytes of their values.
    details: VecDeque<(usize, usize)>,
    detail_bytes: usize,
    /// The whole blackboards that may be in the queue, each with the number of the last snapshot that has it.
    whole: Vec<(Weak<Vec<Entry>>, usize)>,
    /// The latest blackboard that was abridged, and the outcome.
    abridged: (Weak<Vec<Entry>>, Arc<Vec<Entry>>),
}

impl Subscribers {
    pub(super) fn new(events: EventLog) -> Self {
        Self { events, ..Self::default() }
    }

    /// Adds a viewer, who leaves by dropping the receiver.
    pub fn subscribe(&self, wants_detail: bool) -> broadcast::Receiver<Arc<Snapshot>> {
        let (sender, receiver) = broadcast::channel(BACKLOG);
        let (sent, details, detail_bytes, whole, abridged) = Default::default();
        let mut all = self.all.lock();
        all.push(Subscriber { sender, wants_detail, sent, details, detail_bytes, whole, abridged });
        self.forget_departed(&mut all);
        receiver
    }

    fn forget_departed(&self, all: &mut Vec<Subscriber>) {
        all.retain(|one| one.sender.receiver_count() > 0);
        self.is_watched.store(!all.is_empty(), Ordering::Relaxed);
        self.events.set_detailed(all.iter().any(|one| one.wants_detail));
    }

    /// Whether there is a viewer. One that has left counts until the next snapshot.
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Relaxed)
    }

    pub(super) fn latest(&self) -> Option<Arc<Snapshot>> {
        self.latest.lock().clone()
    }

    /// Adds the events that have come since the last call. Only the viewers hold them, so it is they who free them.
    pub fn publish(&self, mut snapshot: Arc<Snapshot>) {
        let earlier = self.latest.lock().replace(snapshot.clone());
        // It may be the last to hold large values, so it is freed outside the lock.
        drop(earlier);
        let (events, late) = self.events.take(&snapshot.outline, snapshot.tick);
        if !events.is_empty() || !late.is_empty() {
            let snapshot = Arc::make_mut(&mut snapshot);
            (snapshot.events, snapshot.late_events) = (events, late);
        }
        let mut all = self.all.lock();
        let copies = std::iter::repeat_n(snapshot, all.len());
        let mut has_left = false;
        all.iter_mut().zip(copies).for_each(|(one, snapshot)| has_left |= !one.send(snapshot));
        if has_left {
            self.forget_departed(&mut all);
        }
    }
}

impl Subscriber {
    /// Returns whether the viewer is still there.
    fn send(&mut self, mut snapshot: Arc<Snapshot>) -> bool {
        self.sent += 1;
        self.limit_blackboards(&mut snapshot);
        self.limit_details(&mut snapshot);
        self.sender.send(snapshot).is_ok()
    }

    /// The number of the oldest snapshot that the viewer has not read.
    fn unread(&self) -> usize {
        self.sent - self.sender.len()
    }

    fn limit_blackboards(&mut self, snapshot: &mut Arc<Snapshot>) {
        if let Some((latest, last)) = self.whole.last_mut()
            && latest.as_ptr() == Arc::as_ptr(&snapshot.blackboard)
        {
            return *last = self.sent;
        }
        let (entries, unread) = (Arc::downgrade(&snapshot.blackboard), self.unread());
        self.whole.retain(|(_, last)| *last >= unread);
        if self.whole.len() < WHOLE_BLACKBOARDS {
            return self.whole.push((entries, self.sent));
        }
        if !self.abridged.0.ptr_eq(&entries) {
            self.abridged = (entries, Arc::new(snapshot.blackboard.iter().map(abridge).collect()));
        }
        let snapshot = Arc::make_mut(snapshot);
        (snapshot.blackboard, snapshot.is_abridged) = (self.abridged.1.clone(), true);
    }

    fn limit_details(&mut self, snapshot: &mut Arc<Snapshot>) {
        let values = snapshot.events.iter().filter_map(|event| Some(event.value.as_ref()?.bytes));
        let bytes = values.chain(snapshot.changes.iter().map(|change| change.bytes)).sum();
        if bytes == 0 {
            return;
        }
        let unread = self.unread();
        while let Some(&(_, read)) = self.details.front().filter(|(number, _)| *number < unread) {
            self.detail_bytes -= read;
            self.details.pop_front();
        }
        if self.detail_bytes < DETAIL_BYTES && self.details.len() < BACKLOG {
            self.detail_bytes += bytes;
            return self.details.push_back((self.sent, bytes));
        }
        let Snapshot { events, changes, .. } = Arc::make_mut(snapshot);
        events.iter_mut().flat_map(|event| &mut event.value).for_each(|value| *value = Excerpt::missing());
        changes.iter_mut().for_each(|change| (change.value, change.bytes) = (None, 0));
    }
}

fn abridge(entry: &Entry) -> Entry {
    let text = entry.value.abridged(ABRIDGED);
    Entry { value: if text.len() > ABRIDGED { text.into() } else { entry.value.clone() }, ..entry.clone() }
}

/// Takes a run's snapshots, reusing those that every viewer has let go of.
#[derive(Default)]
pub struct SnapshotPool {
    taken: VecDeque<Arc<Snapshot>>,
    blackboard: Arc<Vec<Entry>>,
    /// When the entries were last looked at, and the blackboard's revision then.
    looked: Option<(Duration, u64)>,
    writes: WriteCounts,
    is_due: bool,
}

impl SnapshotPool {
    const BLACKBOARD_PERIOD: Duration = Duration::from_millis(100);
    const KEPT: usize = 32;

    /// Makes the entries of the next snapshot current.
    pub fn look_again(&mut self) {
        self.is_due = true;
    }

    /// A snapshot of the nodes and entries, which `describe` completes.
    pub fn take(
        &mut self,
        run: &Run,
        elapsed: Duration,
        describe: impl FnOnce(&mut Snapshot),
    ) -> Arc<Snapshot> {
        if std::mem::take(&mut self.is_due)
            || self.looked.is_none_or(|(then, _)| elapsed >= then + Self::BLACKBOARD_PERIOD)
        {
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
        snapshot.elapsed = elapsed;
        if !Arc::ptr_eq(&snapshot.blackboard, &self.blackboard) {
            snapshot.blackboard = self.blackboard.clone();
        }
        snapshot.changes.clear();
        if run.is_detailed() {
            self.writes.find_changes(run.tree().blackboard(), &mut snapshot.changes);
        }
        describe(snapshot);
        run.add_halted(snapshot);
        self.taken.push_back(shared.clone());
        shared
    }
}
