//! What the halting rules need to know of a tree: which branches run side by side, which have been halted, and
//! which cleanups are still to run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::node::{find_mut, position};
use super::{
    Behavior, Children, LeafContext, Node, NodeId, NodeState, Shown, State, Status, ThisNode, TickContext,
    TickError, TickResult, Tree,
};

/// Wraps a control node whose children run side by side, as those of Parallel do. While it runs, a worker in one of its
/// branches does not wait for the halt of a worker in another.
pub struct Concurrent<B>(pub B);

impl<B: Behavior> Behavior for Concurrent<B> {
    fn tick(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) -> TickResult {
        let status = self.0.tick(this, children, cx)?;
        match (this.was_running(), status == Status::Running) {
            (false, true) => cx.halts.is_concurrent[this.id.index()] = true,
            // One that ends in its first tick has launched nothing, but may have left a cleanup.
            (was_running, false) if was_running || !cx.halts.cleanups.is_empty() => {
                cx.halts.end_fork(this.id)
            }
            _ => {}
        }
        Ok(status)
    }

    fn halt(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) {
        self.0.halt(this, children, cx);
        cx.halts.end_fork(this.id);
    }

    fn deadline(&self) -> Option<Duration> {
        self.0.deadline()
    }

    fn state(&mut self, state: &mut State) {
        self.0.state(state);
    }

    fn forgets(&self) -> bool {
        self.0.forgets()
    }
}

/// Is set once a branch around a leaf has been halted.
#[derive(Clone, Default)]
pub struct BranchFlag(Arc<AtomicBool>);

impl BranchFlag {
    /// Whether that has happened.
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

pub(super) struct Halts {
    is_concurrent: Box<[bool]>,
    /// Whether each node has been ticked as the second child of a Finally.
    is_second: Box<[bool]>,
    /// The concurrent nodes that were running, and that the latest tick or a halt since has ended.
    pub ended: Vec<NodeId>,
    /// The Finally nodes that have been halted and whose second child is still to end, the oldest first.
    pub cleanups: Vec<NodeId>,
    /// By cleanup and concurrent node, the first end of that node since the cleanup began, as a count of `ends`.
    first_ends: FxHashMap<(NodeId, NodeId), u64>,
    ends: u64,
    /// The second child of the innermost Finally that is ticking one. Halts above it do not reach it.
    pub shield: NodeId,
    /// How many halts are under way.
    pub depth: u32,
    /// Each leaf's flag, with the shield that it was made under.
    flags: FxHashMap<NodeId, (BranchFlag, NodeId)>,
}

impl Halts {
    pub fn new(nodes: usize) -> Self {
        let (ended, cleanups, first_ends, ends, depth, flags) = Default::default();
        Self {
            is_concurrent: vec![false; nodes].into(),
            is_second: vec![false; nodes].into(),
            ended,
            cleanups,
            first_ends,
            ends,
            shield: NodeId(0),
            depth,
            flags,
        }
    }

    fn end_fork(&mut self, fork: NodeId) {
        self.ended.push(fork);
        self.ends += 1;
        for &cleanup in &self.cleanups {
            self.first_ends.entry((cleanup, fork)).or_insert(self.ends);
        }
    }

    /// Whether all that runs at or below the running `node` lies in second children of Finally.
    fn is_only_cleaning(&self, node: &Node) -> bool {
        let mut running = node.children.iter().filter(|child| child.is_running()).peekable();
        self.is_second[node.id().index()]
            || (running.peek().is_some() && running.all(|child| self.is_only_cleaning(child)))
    }

    pub fn set_flags_below(&mut self, halted: &Node) {
        if !self.flags.is_empty() {
            let last =
                std::iter::successors(Some(halted), |node| node.children.last()).last().unwrap_or(halted);
            let is_reached = |leaf: &NodeId, (_, shield): &mut (_, NodeId)| {
                (halted.id()..=last.id()).contains(leaf) && halted.id() >= *shield
            };
            self.flags
                .extract_if(is_reached)
                .for_each(|(_, (flag, _))| flag.0.store(true, Ordering::Release));
        }
    }
}

impl LeafContext<'_> {
    /// Whether this tick is part of a halt, as the one that `catch_on_halt` gives. No other will follow.
    pub fn is_halting(&self) -> bool {
        self.cx.halts.depth > 0
    }

    /// For work that outlasts the leaf's tick: a flag that the next halt of a branch around the leaf sets. No halt
    /// reaches what is ticked during a halt, and none from outside reaches the second child of a Finally.
    pub fn branch_flag(&mut self) -> BranchFlag {
        if self.is_halting() {
            return BranchFlag::default();
        }
        let Halts { flags, shield, .. } = &mut self.cx.halts;
        flags.entry(self.this.id).or_insert_with(|| (BranchFlag::default(), *shield)).0.clone()
    }
}

impl Children<'_> {
    /// Ticks the second child of a Finally.
    pub(super) fn tick_cleanup(&mut self, cx: &mut TickContext) -> TickResult {
        let outer = std::mem::replace(&mut cx.halts.shield, self.0[1].id());
        cx.halts.is_second[self.0[1].id().index()] = true;
        let result = self.tick(1, cx);
        cx.halts.shield = outer;
        result
    }
}

impl Tree {
    /// The innermost node above both `a` and `b`, if it is concurrent and they lie in different branches of it.
    pub(crate) fn fork(&self, a: NodeId, b: NodeId) -> Option<NodeId> {
        let common = self.outline.common_ancestor(a, b);
        (common != a && common != b && self.context.halts.is_concurrent[common.index()]).then_some(common)
    }

    /// Whether two cleanups come from different branches of one start of a concurrent node.
    pub(crate) fn are_side_by_side(&self, a: NodeId, b: NodeId) -> bool {
        let ends = &self.context.halts.first_ends;
        self.fork(a, b).is_some_and(|fork| ends.get(&(a, fork)) == ends.get(&(b, fork)))
    }

    pub(crate) fn is_running(&self, id: NodeId) -> bool {
        self.node(id).is_some_and(Node::is_running)
    }

    pub(crate) fn has_just_succeeded(&self, id: NodeId) -> bool {
        let succeeded = NodeState { shown: Shown::Success, ticked: true };
        self.node(id).is_some_and(|node| node.state(self.context.tick) == succeeded)
    }

    /// Resets a node between ticks, as its parent would. An error in a hook ends the next tick.
    pub(crate) fn reset(&mut self, id: NodeId) {
        let mut nodes = &mut self.nodes;
        while let Some(at) = position(nodes, id) {
            if nodes[at].id() == id {
                return Children(nodes).reset(at, &mut self.context);
            }
            nodes = &mut nodes[at].children;
        }
    }

    /// Takes the concurrent nodes that have finished or been halted since the latest tick began.
    pub(crate) fn take_ended_forks(&mut self) -> Vec<NodeId> {
        std::mem::take(&mut self.context.halts.ended)
    }

    /// The Finally nodes that have been halted and whose cleanup has not been [ended](Self::end_cleanup), oldest first.
    #[inline]
    pub(crate) fn cleanups(&self) -> &[NodeId] {
        &self.context.halts.cleanups
    }

    /// Whether a halt would interrupt nothing, since only second children of Finally are running.
    pub(crate) fn is_only_cleaning(&self) -> bool {
        let halts = &self.context.halts;
        self.suspended_at().is_none()
            && halts.cleanups.is_empty()
            && self.nodes.first().is_some_and(|root| halts.is_only_cleaning(root))
    }

    /// The second child of a Finally.
    pub(crate) fn cleanup_root(&self, finally: NodeId) -> NodeId {
        self.node(finally).map_or(finally, |node| node.children[1].id())
    }

    /// Begins a tick that is only for cleanups.
    pub(crate) fn tick_without_root(&mut self, now: Duration) {
        self.context.begin_tick(now);
    }

    /// Ticks a cleanup as part of the latest tick and gives its status, or with `halt` halts it.
    /// An error has halted it and the tree by the time it is returned.
    pub(crate) fn step_cleanup(&mut self, finally: NodeId, halt: bool) -> Result<Option<Status>, TickError> {
        let (mut children, cx) =
            (Children(&mut find_mut(&mut self.nodes, finally).children), &mut self.context);
        let status = if halt { None } else { children.tick_cleanup(cx).ok() };
        if status != Some(Status::Running) || cx.has_error() {
            children.reset(1, cx);
        }
        if cx.has_error() { self.halt().map(|()| None) } else { Ok(status) }
    }

    /// Lets the Finally start again, for which it asks for a tick.
    pub(crate) fn end_cleanup(&mut self, finally: NodeId) {
        self.context.halts.cleanups.retain(|other| *other != finally);
        self.context.halts.first_ends.retain(|(other, _), _| *other != finally);
        self.context.yield_now();
    }

    pub(super) fn node(&self, id: NodeId) -> Option<&Node> {
        let mut node = self.nodes.first()?;
        while node.id() != id {
            node = &node.children[position(&node.children, id)?];
        }
        Some(node)
    }
}
