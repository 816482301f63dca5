//! Statuses, ticking and halting. Nothing here does I/O, and time is an argument.

pub(crate) mod action;
mod behavior;
mod context;
pub(crate) mod control;
mod debugger;
pub(crate) mod decorator;
mod events;
mod explore;
mod failure;
mod halts;
pub(crate) mod hooks;
mod leaf;
mod node;
mod outline;
mod port;
mod save;
mod scopes;
mod state;
mod status;
mod timers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use behavior::Supervised;
pub use behavior::{Behavior, ThisNode, TickResult};
pub use context::{Abort, TickContext, TickError};
#[cfg(feature = "ros")]
pub(crate) use debugger::FORCED;
pub(crate) use debugger::Forced;
pub use decorator::Period;
pub(crate) use events::Event;
pub use failure::Failure;
pub(crate) use failure::panic_reason;
pub use halts::{BranchFlag, Concurrent};
pub(crate) use leaf::LeafNode;
pub use leaf::{Leaf, LeafContext};
pub use node::Children;
pub(crate) use node::Node;
pub use outline::{Category, NodeId, NodeInfo, Outline};
pub(crate) use port::{Code, EntryName};
pub use port::{Condition, Input, Output};
pub use save::{SavedState, UnknownState};
pub(crate) use scopes::Scopes;
pub use state::{State, StateField};
pub use status::{NodeState, Shown, Status};
pub(crate) use timers::Timers;

use crate::blackboard::{Blackboard, Text, Value};

/// A tree's nodes and blackboard.
pub struct Tree {
    /// The root, until the tree is dismantled.
    nodes: Box<[Node]>,
    context: TickContext,
    outline: Arc<Outline>,
    saves: save::Saves,
    /// The number of the last tick before this run.
    earlier_ticks: u64,
}

impl Tree {
    pub(crate) fn new(root: Node, outline: Arc<Outline>, blackboard: Blackboard) -> Self {
        let context = TickContext::new(blackboard, outline.nodes.len());
        Self { nodes: Box::new([root]), context, outline, saves: save::Saves::new(), earlier_ticks: 0 }
    }

    /// Ticks the root once, at the time `now`. A finished tree starts again at its next tick.
    ///
    /// An error, such as a script's, has halted the whole tree by the time it is returned.
    #[inline(always)]
    pub fn tick(&mut self, now: Duration) -> Result<Status, TickError> {
        let (mut root, context) = (Children(&mut self.nodes), &mut self.context);
        if context.begin_tick(now) {
            root.expire(context);
        }
        match root.tick_and_reset(0, context) {
            Ok(status) if !context.has_error() => Ok(status),
            _ => self.halt().map(|()| Status::Failure),
        }
    }

    /// Halts every running node, children before their parents. An error in a hook does not cut that short.
    #[inline(never)]
    pub fn halt(&mut self) -> Result<(), TickError> {
        Children(&mut self.nodes).reset_all(&mut self.context);
        self.context.take_error().map_or(Ok(()), Err)
    }

    /// Makes a halted tree look unticked, for another run. Its entries stay, and so does what its nodes remember.
    pub(crate) fn begin_again(&mut self) {
        // No node is to take the next tick for the one after its last.
        self.context.tick += 1;
        self.earlier_ticks = self.context.tick;
        self.context.rewind(self.context.now, None);
        Children(&mut self.nodes).forget_results();
    }

    pub(crate) fn has_run_before(&self) -> bool {
        self.earlier_ticks > 0
    }

    /// Gives the leaves something of whatever ticks the tree, through [`LeafContext::host`].
    pub(crate) fn set_host(&mut self, host: impl std::any::Any + Send) {
        self.context.host = Box::new(host);
    }

    /// Moves the tree out, and leaves one without nodes.
    pub(crate) fn take(&mut self) -> Self {
        let (context, saves) = (TickContext::new(Blackboard::default(), 0), save::Saves::new());
        let outline = self.outline.clone();
        std::mem::replace(self, Self { nodes: Box::default(), context, outline, saves, earlier_ticks: 0 })
    }

    /// Drops the nodes, and with them whatever they still hold.
    pub(crate) fn dismantle(&mut self) {
        self.context.halts.cleanups.clear();
        // A program's own node may panic as it is dropped.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(std::mem::take(&mut self.nodes))));
    }

    /// When the tree next wants a tick: the latest tick's time if a node yielded, or when a timer expires.
    #[inline]
    pub fn wake_time(&self) -> Option<Duration> {
        self.context.wake_time()
    }

    /// The time of the latest tick.
    pub fn now(&self) -> Duration {
        self.context.now
    }

    /// How many ticks there have been.
    pub fn ticks(&self) -> u64 {
        self.context.tick - self.earlier_ticks
    }

    /// The entries of the tree and its subtrees.
    pub fn blackboard(&self) -> &Blackboard {
        &self.context.blackboard
    }

    pub(crate) fn blackboard_mut(&mut self) -> &mut Blackboard {
        &mut self.context.blackboard
    }

    pub(crate) fn outline(&self) -> &Arc<Outline> {
        &self.outline
    }

    /// Fills `states` with each node's latest result, and `notes` with what the nodes said of those results.
    /// Both are in pre-order.
    pub fn observe(&self, states: &mut Vec<NodeState>, notes: &mut Vec<(NodeId, Text)>) {
        states.resize(self.outline.nodes.len(), NodeState::default());
        notes.clear();
        let (states, context) = (states.as_mut_slice(), &self.context);
        let mut observe = move |node: &Node| {
            let state = node.state(context.tick);
            states[node.id().index()] = state;
            if let Some(text) = context.note_on(node, state.shown) {
                notes.push((node.id(), text.clone()));
            }
        };
        node::walk(&self.nodes, &mut observe);
    }

    /// The results, with their notes, that nodes reached in the latest tick before that tick started them again.
    pub fn replaced(&self) -> &[(NodeId, Shown, Option<Text>)] {
        &self.context.replaced
    }

    /// Shows `visit` the results of the latest tick that are not among [those](Self::replaced), with their notes.
    pub(crate) fn last_results(&self, mut visit: impl FnMut(NodeId, Shown, Option<&Text>)) {
        let mut observe = |node: &Node| {
            if let Some(status) = node.new_result(self.context.tick) {
                visit(node.id(), status.into(), self.context.note_on(node, status.into()));
            }
        };
        node::walk(&self.nodes, &mut observe);
    }

    /// The nodes from the root down to the one that made it fail.
    pub fn failure_trail(&self) -> Vec<NodeId> {
        self.failure_trail_from(NodeId(0))
    }

    /// The same from a node that has just failed.
    pub(crate) fn failure_trail_from(&self, failed: NodeId) -> Vec<NodeId> {
        self.node(failed).map_or(vec![failed], |node| node::failure_trail(node, &self.context))
    }

    /// Takes the failures that came with a reason. A node that fails alike on tick after tick counts once.
    pub(crate) fn take_failures(&mut self) -> impl Iterator<Item = (NodeId, Text)> {
        self.context.failures.drain(..)
    }

    #[inline]
    pub(crate) fn has_garbage(&self) -> bool {
        !self.context.garbage.is_empty()
    }

    /// Takes the large values that leaves have replaced, to be freed off the tick thread.
    pub(crate) fn take_garbage(&mut self) -> Option<Vec<Value>> {
        self.has_garbage().then(|| std::mem::take(&mut self.context.garbage))
    }
}
