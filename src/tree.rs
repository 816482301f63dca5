//! Statuses, ticking and halting. Nothing here does I/O, and time is an argument.

pub(crate) mod action;
mod context;
pub(crate) mod control;
pub(crate) mod decorator;
pub(crate) mod hooks;
mod leaf;
mod node;
mod outline;
mod port;
mod status;

use std::time::Duration;

pub use context::TickError;
pub(crate) use context::{Abort, Context};
pub use leaf::{Failure, Leaf, LeafContext};
pub(crate) use leaf::{LeafNode, panic_reason};
pub(crate) use node::{Behavior, Children, Me, Node, Tick};
pub use outline::{Category, NodeId, NodeInfo, Outline};
pub(crate) use port::{Code, EntryName};
pub use port::{Condition, Input, Output};
pub use status::{NodeState, Shown, Status};

use crate::blackboard::{Blackboard, Text, Value};

/// A tree's nodes and blackboard.
pub struct Tree {
    /// The root, then what lies below it. See [`Children`] for the order.
    nodes: Box<[Node]>,
    context: Context,
}

impl Tree {
    pub(crate) fn new(nodes: Vec<Node>, blackboard: Blackboard) -> Self {
        Self { context: Context::new(blackboard, nodes.len()), nodes: nodes.into() }
    }

    /// Ticks the root once, at the time `now`. A finished tree starts again at its next tick.
    ///
    /// An error, such as a script's, has halted the whole tree by the time it is returned.
    #[inline]
    pub fn tick(&mut self, now: Duration) -> Result<Status, TickError> {
        let (mut root, context) = (Children::new(&mut self.nodes), &mut self.context);
        if context.begin_tick(now) {
            root.expire(context);
        }
        match root.tick_and_reset(0, context) {
            Ok(status) if !context.has_error() => Ok(status),
            _ => self.halt().map(|()| Status::Failure),
        }
    }

    /// Halts every running node, children before their parents. An error in a hook does not cut that short.
    pub fn halt(&mut self) -> Result<(), TickError> {
        Children::new(&mut self.nodes).reset_all(&mut self.context);
        self.context.take_error().map_or(Ok(()), Err)
    }

    /// Gives the leaves something of whatever ticks the tree, through [`LeafContext::host`].
    pub(crate) fn set_host(&mut self, host: impl std::any::Any + Send) {
        self.context.host = Box::new(host);
    }

    /// Drops the nodes, and with them whatever they still hold.
    pub(crate) fn dismantle(&mut self) {
        self.nodes = Box::default();
    }

    /// When the tree next wants a tick: the latest tick's time if a node yielded, or when a timer expires.
    #[inline]
    pub fn wake_time(&self) -> Option<Duration> {
        self.context.wake_time()
    }

    /// How many ticks there have been.
    pub fn ticks(&self) -> u64 {
        self.context.tick
    }

    /// The entries of the tree and its subtrees.
    pub fn blackboard(&self) -> &Blackboard {
        &self.context.blackboard
    }

    /// Fills `states` with each node's latest result, and `notes` with what the nodes said of those results.
    /// Both are in pre-order.
    pub fn observe(&self, states: &mut Vec<NodeState>, notes: &mut Vec<(NodeId, Text)>) {
        states.resize(self.nodes.len(), NodeState::default());
        notes.clear();
        for node in &self.nodes {
            let state = node.state(self.context.tick);
            states[node.id().index()] = state;
            notes.extend(self.context.note_on(node, state.shown).map(|text| (node.id(), text.clone())));
        }
        notes.sort_unstable_by_key(|(node, _)| *node);
    }

    /// The results, with their notes, that nodes reached in the latest tick before that tick started them again.
    pub fn replaced(&self) -> &[(NodeId, Shown, Option<Text>)] {
        &self.context.replaced
    }

    /// The nodes from the root down to the one that made it fail.
    pub fn failure_trail(&self) -> Vec<NodeId> {
        node::failure_trail(&self.nodes, &self.context)
    }

    /// Takes the failures that came with a reason. A node that fails alike on tick after tick counts once.
    pub(crate) fn take_failures(&mut self) -> impl Iterator<Item = (NodeId, Text)> {
        self.context.failures.drain(..)
    }

    /// Takes the large values that leaves have replaced, to be freed off the tick thread.
    #[inline]
    pub(crate) fn take_garbage(&mut self) -> Option<Vec<Value>> {
        (!self.context.garbage.is_empty()).then(|| std::mem::take(&mut self.context.garbage))
    }
}
