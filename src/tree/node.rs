//! Nodes in flat storage, and how a parent ticks and resets its children.

use super::{Abort, Context, NodeId, NodeState, Shown, Status};

pub(crate) type Tick = Result<Status, Abort>;

/// The node whose behavior is being called.
#[derive(Clone, Copy)]
pub(crate) struct Me {
    pub id: NodeId,
    /// What its previous tick returned, unless it has been reset since.
    pub previous: Option<Status>,
}

impl Me {
    #[inline]
    pub fn was_running(self) -> bool {
        self.previous == Some(Status::Running)
    }
}

/// What one kind of node does. A node that does not return RUNNING leaves no child running.
/// A leaf must not touch `children`.
pub(crate) trait Behavior: Send {
    fn tick(&mut self, me: Me, children: Children, cx: &mut Context) -> Tick;

    /// Stops a node that is running.
    fn halt(&mut self, _me: Me, mut children: Children, cx: &mut Context) {
        children.reset_all(cx);
    }

    /// Lets each running Timeout halt its child, even one that the coming tick will not reach.
    fn expire(&mut self, mut children: Children, cx: &mut Context) {
        children.expire(cx);
    }
}

pub(crate) struct Node {
    behavior: Box<dyn Behavior>,
    id: NodeId,
    /// How many nodes lie between this one and its first child.
    gap: u32,
    has_children: bool,
    /// How many children its parent has.
    siblings: u32,
    /// The tick that last reached it, wrapped.
    ticked: u32,
    /// Its status, until the parent resets it to IDLE, which is `None`.
    status: Option<Status>,
    latest: Option<Status>,
}

impl Node {
    /// `gap` counts the nodes that are stored between this one and its first child, if it has children.
    pub fn new(behavior: Box<dyn Behavior>, id: NodeId, siblings: usize, gap: Option<usize>) -> Self {
        let (has_children, gap) = (gap.is_some(), gap.unwrap_or(0) as u32);
        Self {
            behavior,
            id,
            gap,
            has_children,
            siblings: siblings as u32,
            ticked: 0,
            status: None,
            latest: None,
        }
    }

    /// Shows an error as a failure, but leaves the node running, so that the halt that follows reaches all below it.
    #[cold]
    #[inline(never)]
    fn abort(&mut self) {
        (self.status, self.latest) = (Some(Status::Running), Some(Status::Failure));
    }

    pub(super) fn id(&self) -> NodeId {
        self.id
    }

    pub(super) fn last_tick(&self) -> u32 {
        self.ticked
    }

    pub(super) fn state(&self, tick: u64) -> NodeState {
        let shown = match (self.latest, self.status) {
            (None, _) => Shown::Idle,
            (Some(Status::Running), None) => Shown::Halted,
            (Some(latest), _) => latest.into(),
        };
        NodeState { shown, ticked: self.latest.is_some() && self.ticked == tick as u32 }
    }
}

/// A node's children, side by side, followed in storage by all that lies below them.
pub(crate) struct Children<'a>(&'a mut [Node]);

impl<'a> Children<'a> {
    pub(super) fn new(nodes: &'a mut [Node]) -> Self {
        Self(nodes)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.first().map_or(0, |first| first.siblings as usize)
    }

    /// The child's status, or `None` if it is IDLE.
    #[inline]
    pub fn status(&self, index: usize) -> Option<Status> {
        self.0[index].status
    }

    #[inline]
    pub fn is_running(&self, index: usize) -> bool {
        self.status(index) == Some(Status::Running)
    }

    /// A child and its children. For a leaf those are unrelated nodes, which saves a test in every tick.
    #[inline(always)]
    fn child(&mut self, index: usize) -> (&mut Node, Children<'_>) {
        let (node, after) = self.0[index..].split_first_mut().expect("a child's index is in range");
        let below = &mut after[node.gap as usize..];
        (node, Children(below))
    }

    #[inline(always)]
    pub fn tick(&mut self, index: usize, cx: &mut Context) -> Tick {
        let (node, children) = self.child(index);
        node.ticked = cx.tick as u32;
        let status = node
            .behavior
            .tick(Me { id: node.id, previous: node.status }, children, cx)
            .inspect_err(|_| node.abort())?;
        (node.status, node.latest) = (Some(status), Some(status));
        Ok(status)
    }

    /// Ticks a child, and resets it if it finishes, as decorators do.
    #[inline(always)]
    pub fn tick_and_reset(&mut self, index: usize, cx: &mut Context) -> Tick {
        let status = self.tick(index, cx)?;
        if status.is_finished() {
            self.0[index].status = None;
        }
        Ok(status)
    }

    /// Halts the child if it is running, and makes it IDLE.
    #[inline]
    pub fn reset(&mut self, index: usize, cx: &mut Context) {
        if self.is_running(index) {
            self.halt(index, cx);
        }
        self.0[index].status = None;
    }

    /// Resets the children in `range`, left to right.
    #[inline]
    pub fn reset_range(&mut self, range: std::ops::Range<usize>, cx: &mut Context) {
        range.for_each(|index| self.reset(index, cx));
    }

    #[inline]
    pub fn reset_all(&mut self, cx: &mut Context) {
        self.reset_range(0..self.len(), cx);
    }

    /// Keeps the results that the children and all below them have reached in this tick, before it reaches them again.
    pub fn remember_results(&mut self, cx: &mut Context) {
        for index in 0..self.len() {
            let (node, mut children) = self.child(index);
            if node.ticked == cx.tick as u32 {
                if let Some(status) = node.latest.filter(|status| status.is_finished()) {
                    let note = cx.note_on(node, status.into()).cloned();
                    cx.replaced.push((node.id, status.into(), note));
                }
                if node.has_children {
                    children.remember_results(cx);
                }
            }
        }
    }

    /// Makes the first `count` children IDLE. None of them may be running.
    #[inline]
    pub fn clear(&mut self, count: usize) {
        self.0[..count].iter_mut().for_each(|child| child.status = None);
    }

    #[cold]
    fn halt(&mut self, index: usize, cx: &mut Context) {
        let (node, children) = self.child(index);
        node.behavior.halt(Me { id: node.id, previous: node.status }, children, cx);
    }

    pub fn expire(&mut self, cx: &mut Context) {
        for index in 0..self.len() {
            if self.is_running(index) && self.0[index].has_children {
                let (node, children) = self.child(index);
                node.behavior.expire(children, cx);
            }
        }
    }
}

/// Follows failures down from the root, taking at each level the child that failed last, until a node has a reason
/// of its own. Under a Timeout, it goes on to the leaf that was halted.
pub(super) fn failure_trail(nodes: &[Node], cx: &Context) -> Vec<NodeId> {
    let shown = |node: &Node| node.state(cx.tick).shown;
    let (mut trail, mut at, mut wanted) = (Vec::new(), 0, Shown::Failure);
    loop {
        let node = &nodes[at];
        trail.push(node.id);
        if !node.has_children {
            return trail;
        }
        if cx.note_on(node, Shown::Failure).is_some() {
            wanted = Shown::Halted;
        }
        let first = at + 1 + node.gap as usize;
        let children = first..first + nodes[first].siblings as usize;
        let age = |child: usize| node.ticked.wrapping_sub(nodes[child].ticked);
        // Halted just now, not in an earlier pass through this branch.
        let is_cause =
            |&child: &usize| shown(&nodes[child]) == wanted && (wanted == Shown::Failure || age(child) <= 1);
        match children.rev().filter(is_cause).min_by_key(|&child| age(child)) {
            Some(child) => at = child,
            None => return trail,
        }
    }
}
