//! What a node's builder returns.

use crate::tree::action::Always;
use crate::tree::{Behavior, Leaf, LeafNode, Status, Supervised};

/// How long a node is known to take, which some warnings depend on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Latency {
    /// No longer than its children, as far as is known.
    Instant,
    Unknown,
    Waiting,
    /// It starts its children only now and then.
    Occasional,
    Worker,
}

/// One instance of a node.
pub struct Built {
    pub(crate) behavior: Box<dyn Behavior>,
    pub(crate) latency: Latency,
    /// Whether it goes on trusting a topic that has fallen silent, which a guard must not.
    pub(crate) lacks_max_age: bool,
}

impl Built {
    /// A leaf that is called on the tick thread.
    pub fn leaf(leaf: impl Leaf) -> Self {
        Self::node(LeafNode(leaf))
    }

    /// A control node or a decorator. Children that it leaves running are halted, and a panic in it ends the run.
    pub fn parent(behavior: impl Behavior) -> Self {
        Self::node(Supervised(behavior))
    }

    /// A leaf of a tree that will not run. See [`Spec::will_run`](super::Spec::will_run).
    pub fn placeholder() -> Self {
        Self { latency: Latency::Unknown, ..Self::leaf(Always(Status::Failure)) }
    }

    /// Marks the node as one that returns RUNNING while it waits, so that its use as a guard draws a warning.
    pub fn waiting(self) -> Self {
        Self { latency: Latency::Waiting, ..self }
    }

    /// Marks a parent as one that starts its children only now and then, so that it is no asynchronous guard.
    pub fn occasional(self) -> Self {
        Self { latency: Latency::Occasional, ..self }
    }

    /// Marks a placeholder as standing for a worker.
    pub fn working(self) -> Self {
        Self { latency: Latency::Worker, ..self }
    }

    pub(crate) fn node(behavior: impl Behavior) -> Self {
        Self { behavior: Box::new(behavior), latency: Latency::Instant, lacks_max_age: false }
    }
}
