//! Rehearses a tree on virtual time: the real engine, halting rules, ports and conditions, and a [`World`] for the rest.
//!
//! [`Sim::load`] takes the world from [`Outcomes`]. To explore every run instead:
//!
//! - Implement [`World`], and load with [`Sim::with_world`]. It is asked a [`Question`] wherever the other side has a
//!   choice. A [`Reply`] without data decides a leaf's condition by itself, and [`Answer::set`] writes entries.
//!   [`Sim::stubs`] lists the leaves, with the entries that each reads and writes.
//! - Choose each tick's time with [`Sim::tick_at`]. Time may stand still, and [`Sim::next_timer`] says when it next
//!   matters, be it for a Timeout, a `wait`, a halt that gets stuck or a cleanup that runs out of time.
//! - [`Sim::stop`] halts the tree. After that, or once the root has finished, the run goes on by
//!   [`Sim::wind_down_at`] while it [is halting](Sim::is_halting). [`Sim::live`] lists the goals that are live.
//! - Between any two of those steps, [`Sim::save`] gives a state that can be compared, hashed and
//!   [restored](Sim::restore). It covers the tree, the workers, the tracker, the cleanups and [`World::state`].
//! - To hand a run to a user, take its steps once more in a new `Sim` that records, and write its
//!   [`transcript`](Sim::transcript). `bt_exec sim --replay FILE` plays that, and `--record` makes a recording of it.

mod agreement;
mod calls;
mod context;
pub(crate) mod fields;
pub(crate) mod file;
mod letters;
mod load;
mod outcomes;
mod play;
mod replay;
mod scripted;
pub(crate) mod steps;
mod stub;
mod stub_leaves;
mod stubbing;
mod transform;
mod workers;
mod world;

use std::sync::Arc;
use std::time::Duration;

pub use context::{LeafEvent, LeafEventKind, Sent};
pub use outcomes::Outcomes;
pub use play::{Ending, Length, MAX_TICKS};
pub use replay::{Move, Replay};
pub use stub::Stub;
pub use world::{Answer, Ask, Manner, Question, Reply, World};

use crate::executor::Run;
use crate::names;
use crate::source::Diagnostics;
use crate::tree::{NodeId, SavedState, Status, TickError, Tree, UnknownState};
pub use crate::worker::Memo;
use crate::worker::{Phase, Tracker};
use context::SimContext;

/// A run whose leaves are answered by a world.
///
/// Its clock moves as an executor's does: to the next regular tick, or to a timer that expires before that.
pub struct Sim {
    run: Run,
    tracker: Tracker,
    context: Arc<SimContext>,
    /// In pre-order.
    played: Vec<Arc<Stub>>,
    /// Whether a tick needs nothing but the tree.
    is_plain: bool,
    /// Whether the tracker can have anything to track: a worker, or the cleanup of a Finally.
    is_tracked: bool,
    /// Whether a launch has failed after the latest tick. Its leaf is then ticked at once.
    is_woken: bool,
    warnings: Diagnostics,
    /// Each with whether it is harmless.
    unmatched: Vec<(String, bool)>,
    /// The stubs that no outcome covers.
    unscripted: Vec<NodeId>,
    period: Duration,
    /// The time of the latest tick, of the next one, and of the next regular one.
    now: Duration,
    next: Duration,
    due: Duration,
}

impl Sim {
    /// How far time moves when a node yields, so that a Timeout can end an endless loop of instant nodes.
    const YIELD: Duration = Duration::from_micros(100);

    /// What the load found legal, but likely wrong.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Ticks the root once, at the time that is next. A finished tree starts again.
    #[inline(always)]
    pub fn tick(&mut self) -> Result<Status, TickError> {
        self.tick_at(self.next)
    }

    /// Ticks the root at `now`, which must not be before the latest tick.
    #[inline(always)]
    pub fn tick_at(&mut self, now: Duration) -> Result<Status, TickError> {
        self.before(Move::Tick, now);
        let result = self.run.step(now, now);
        self.after();
        result
    }

    /// Halts the tree, at the time of the latest tick. Workers and cleanups may [go on](Self::is_halting).
    pub fn stop(&mut self) -> Result<(), TickError> {
        self.advance(Move::Stop, self.now, Run::halt_tree)
    }

    /// A tick of a run that has finished or been stopped. It reaches only halted workers and cleanups.
    pub fn wind_down_at(&mut self, now: Duration) -> Result<(), TickError> {
        self.advance(Move::WindDown, now, |run| run.step_cleanups(now, now))
    }

    fn advance<T>(&mut self, kind: Move, now: Duration, step: impl FnOnce(&mut Run) -> T) -> T {
        self.before(kind, now);
        let result = step(&mut self.run);
        self.after();
        result
    }

    #[inline(always)]
    fn before(&mut self, kind: Move, now: Duration) {
        self.now = now;
        if now >= self.due {
            self.due = now + self.period;
        }
        if !self.is_plain {
            self.begin(kind);
        }
    }

    #[inline(always)]
    fn after(&mut self) {
        if (!self.is_plain && self.is_tracked) || self.tracker.is_unsettled() {
            self.join_workers();
        }
        self.schedule();
    }

    #[inline(never)]
    fn begin(&mut self, kind: Move) {
        self.is_woken = false;
        if self.context.record {
            self.context.transcript.lock().moved(kind, self.now);
        }
        if kind != Move::Stop && self.is_tracked {
            self.poll_workers();
        }
    }

    #[inline]
    fn schedule(&mut self) {
        self.next = match self.next_timer() {
            Some(time) if time <= self.now => self.due.min(self.now + Self::YIELD),
            Some(time) => self.due.min(time),
            None => self.due,
        };
    }

    /// When a tick is next wanted. That is the latest tick's time if a node yielded.
    #[inline]
    pub fn next_timer(&self) -> Option<Duration> {
        let tree = self.run.tree().wake_time();
        if (self.is_plain || !self.is_tracked) && !self.run.has_cleanups() {
            tree
        } else {
            self.with_workers_timers(tree)
        }
    }

    #[inline(never)]
    fn with_workers_timers(&self, tree: Option<Duration>) -> Option<Duration> {
        let Self { tracker, run, .. } = self;
        let woken = self.is_woken.then_some(self.now);
        [tree, tracker.virtual_deadline(), tracker.first_due(), run.cleanup_deadline(), woken]
            .into_iter()
            .flatten()
            .min()
    }

    /// Whether the next tick is wanted at once, by a node that has yielded or by a launch that has failed.
    pub(crate) fn wants_tick(&self) -> bool {
        self.is_woken || self.run.tree().wake_time().is_some_and(|time| time <= self.now)
    }

    /// The time of the tick that is next.
    pub fn next_tick(&self) -> Duration {
        self.next
    }

    /// Moves the next tick on to the next timer's expiry, if a timer is running.
    pub fn skip_to_timer(&mut self) {
        self.next = self.next.max(self.next_timer().unwrap_or_default());
    }

    /// Whether a cleanup, or a halted worker that is not overdue, has yet to end.
    pub fn is_halting(&self) -> bool {
        self.run.has_cleanups() || (self.tracker.is_unsettled() && self.run.is_halting())
    }

    /// Stops the run, and winds it down to its end.
    pub fn halt(&mut self) -> Result<(), TickError> {
        let mut result = self.stop();
        while self.is_halting() {
            result = result.and(self.wind_down_at(self.next));
        }
        result
    }

    /// Saves all that later steps depend on, with timers counted from the latest tick.
    pub fn save(&mut self) -> Result<SavedState, UnknownState> {
        self.run.save(self.is_tracked, |state| self.context.world.lock().state(state)).map(SavedState::of)
    }

    /// The same, but for the world's state.
    pub(crate) fn save_words(&mut self) -> Result<&[u64], UnknownState> {
        self.run.save(self.is_tracked, |_| {})
    }

    /// Goes back to a state, as if that had been saved after a tick at `now`.
    ///
    /// # Panics
    /// If another rehearsal saved the state.
    pub fn restore(&mut self, saved: &SavedState, now: Duration) -> Result<(), UnknownState> {
        self.run
            .restore(saved.words(), now, self.is_tracked, |state| self.context.world.lock().state(state))?;
        self.rewind(now);
        self.schedule();
        Ok(())
    }

    /// Restores what [`save_words`](Self::save_words) gave. The caller must choose the next tick's time.
    pub(crate) fn restore_words(&mut self, saved: &[u64], now: Duration) -> Result<(), UnknownState> {
        self.run.restore(saved, now, self.is_tracked, |_| {}).map(|()| self.rewind(now))
    }

    fn rewind(&mut self, now: Duration) {
        (self.now, self.due, self.is_woken) = (now, now + self.period, false);
    }

    /// The leaves that the world answers for, in pre-order.
    pub fn stubs(&self) -> impl Iterator<Item = &Stub> {
        self.played.iter().map(|leaf| &**leaf)
    }

    /// The one of those at `node`.
    pub fn stub(&self, node: NodeId) -> Option<&Stub> {
        self.played.binary_search_by_key(&node, |leaf| leaf.node).ok().map(|index| &*self.played[index])
    }

    /// Whether `name` is the node's name, ID or path, or that of its server.
    pub(crate) fn is_named(&self, node: NodeId, name: &str) -> bool {
        names::closeness(self.run.outline(), node, name).is_some()
            || self.stub(node).is_some_and(|leaf| leaf.has_server(name))
    }

    /// The conditions that no outcome covers, and for which no answer is usual.
    pub(crate) fn unanswered(&self) -> impl Iterator<Item = &Stub> {
        let unscripted = self.unscripted.iter().filter_map(|node| self.stub(*node));
        unscripted.filter(|leaf| leaf.needs_answer)
    }

    /// Refuses a key of the main tree that no node reads or writes.
    pub(crate) fn check_key(&self, key: &str) -> Result<(), String> {
        let keys_read = self.run.keys_read();
        let words = || {
            let attributes = self.run.outline().nodes.iter().flat_map(|node| node.attributes.iter());
            attributes
                .flat_map(|(_, text)| text.split(|c: char| !c.is_alphanumeric() && c != '_'))
                .chain(keys_read.iter().map(|key| key.as_str()))
        };
        let own = key.rsplit('/').next().unwrap_or(key);
        if words().any(|word| word == own.split(['.', '[']).next().unwrap_or(own)) {
            return Ok(());
        }
        let hint = crate::text::nearest(own, &keys_read).map(|near| format!("; did you mean `{near}`?"));
        Err(format!("no node uses the key `{key:.100}`{}", hint.unwrap_or_default()))
    }

    /// The leaf of each worker that has been launched and has not ended, with whether it has been halted.
    pub fn live(&self) -> Vec<(NodeId, bool)> {
        self.tracker.launched().into_iter().map(|(node, _, halt)| (node, halt.is_some())).collect()
    }

    /// Those of the leaves whose servers are in reach.
    pub(crate) fn live_in_reach(&self) -> impl Iterator<Item = NodeId> {
        let launched = self.tracker.launched().into_iter();
        launched.filter(|(_, job, _)| job.phase() != Phase::Detached).map(|(node, ..)| node)
    }

    /// Why none of `nodes` can ever be live, if that is so.
    pub(crate) fn never_live(&self, nodes: &[NodeId]) -> Option<String> {
        let outline = self.run.outline();
        let mut leaves = self.stubs().filter(|leaf| leaf.is_worker || !leaf.is_known);
        let name = &outline.nodes[nodes.first()?.index()].name;
        (!leaves.any(|leaf| nodes.iter().any(|node| outline.is_within(leaf.node, *node)))).then(|| {
            format!(
                "`{name}` has no goal, call or threaded action, so it is never live; did you mean `running`?"
            )
        })
    }

    /// Every step and answer so far, as a file for [`Replay`]. It is of no use after a restore.
    pub fn transcript(&self) -> String {
        self.context.transcript.lock().json()
    }

    /// The time of the latest tick.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The tree, with its outline and blackboard.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The tree. What is done to it directly passes the workers by.
    pub fn tree_mut(&mut self) -> &mut Tree {
        self.run.tree_mut()
    }

    /// How often scripted leaves have been ticked.
    pub fn leaf_ticks(&self) -> u64 {
        self.context.leaf_ticks()
    }

    /// What the scripted leaves have done since the previous call.
    pub fn take_events(&mut self) -> Vec<LeafEvent> {
        self.context.take_events()
    }
}

impl Drop for Sim {
    /// The run's own halt would wait in real time.
    fn drop(&mut self) {
        self.run.abandon();
    }
}
