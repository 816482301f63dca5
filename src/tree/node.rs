//! Nodes, and how a parent ticks and resets its children.

use super::{Behavior, NodeId, NodeState, Shown, State, Status, ThisNode, TickContext, TickResult};
use crate::blackboard::Text;

/// Marks a node whose latest result is among those that its tick has [replaced](Children::remember_results).
const REMEMBERED: u64 = 1 << 63;

pub(crate) struct Node {
    pub(super) behavior: Box<dyn Behavior>,
    pub children: Box<[Node]>,
    id: NodeId,
    /// The tick that last reached it, with [`REMEMBERED`]. One field keeps that to one store in a tick.
    ticked: u64,
    /// Its status, until the parent resets it to IDLE, which is `None`.
    status: Option<Status>,
    latest: Option<Status>,
    /// Whether it and all below it [forget](Behavior::forgets). It is worked out only for a tree that is explored.
    forgets: bool,
}

impl Node {
    pub fn new(behavior: Box<dyn Behavior>, id: NodeId) -> Self {
        Self { behavior, children: Box::default(), id, ticked: 0, status: None, latest: None, forgets: false }
    }

    #[inline(always)]
    fn this(&self) -> ThisNode {
        ThisNode { id: self.id, previous: self.status }
    }

    /// Shows an error as a failure, but leaves the node running, so that the halt that follows reaches all below it.
    #[cold]
    #[inline(never)]
    fn abort(&mut self) {
        (self.status, self.latest) = (Some(Status::Running), Some(Status::Failure));
    }

    /// Passes all but its status to `state`, and then its children.
    #[inline(always)]
    fn pass_fields(&mut self, state: &mut State, only_running: bool) -> Result<(), NodeId> {
        (state.status, state.holder) = (self.status, self.id);
        self.behavior.state(state);
        if state.is_unknown {
            return Err(self.id);
        }
        if self.children.is_empty() {
            Ok(())
        } else {
            Children(&mut self.children).state(state, only_running)
        }
    }

    pub(super) fn id(&self) -> NodeId {
        self.id
    }

    pub(super) fn is_running(&self) -> bool {
        self.status == Some(Status::Running)
    }

    pub(super) fn was_ticked(&self) -> bool {
        self.latest.is_some()
    }

    pub(super) fn last_tick(&self) -> u32 {
        self.ticked as u32
    }

    /// The result that it has reached in `tick`, unless that has been remembered.
    pub(super) fn new_result(&self, tick: u64) -> Option<Status> {
        self.latest.filter(|status| self.ticked == tick && status.is_finished())
    }

    pub(super) fn state(&self, tick: u64) -> NodeState {
        let shown = match (self.latest, self.status) {
            (None, _) => Shown::Idle,
            (Some(Status::Running), None) => Shown::Halted,
            (Some(latest), _) => latest.into(),
        };
        NodeState { shown, ticked: self.latest.is_some() && self.last_tick() == tick as u32 }
    }
}

/// A node's children, by index from 0. An index past the last one is a panic, and so the run's error.
pub struct Children<'a>(pub(super) &'a mut [Node]);

impl Children<'_> {
    pub(super) fn reborrow(&mut self) -> Children<'_> {
        Children(self.0)
    }

    /// How many there are.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a control node or decorator has a child")]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The child's status, or `None` if it is IDLE.
    #[inline]
    pub fn status(&self, index: usize) -> Option<Status> {
        self.0[index].status
    }

    /// Whether the child is running.
    #[inline]
    pub fn is_running(&self, index: usize) -> bool {
        self.status(index) == Some(Status::Running)
    }

    /// Ticks a child. It keeps its status until it is reset, and a worker that has finished starts again only then.
    #[inline(always)]
    pub fn tick(&mut self, index: usize, cx: &mut TickContext) -> TickResult {
        let node = &mut self.0[index];
        node.ticked = cx.tick;
        let status = node
            .behavior
            .tick(node.this(), Children(&mut node.children), cx)
            .inspect_err(|_| node.abort())?;
        (node.status, node.latest) = (Some(status), Some(status));
        Ok(status)
    }

    /// Ticks a child, and resets it if it finishes, as decorators do.
    #[inline(always)]
    pub fn tick_and_reset(&mut self, index: usize, cx: &mut TickContext) -> TickResult {
        let status = self.tick(index, cx)?;
        if status.is_finished() {
            self.0[index].status = None;
        }
        Ok(status)
    }

    /// [`tick_and_reset`](Self::tick_and_reset) for a child that fails in ordinary use, such as by having no message.
    /// Its failure is not logged, and viewers show it as SKIPPED.
    pub fn tick_optional(&mut self, index: usize, cx: &mut TickContext) -> TickResult {
        let logged = cx.failures.len();
        let status = self.tick_and_reset(index, cx)?;
        if status == Status::Failure {
            cx.failures.truncate(logged);
            cx.excuse(self.0[index].id);
            self.0[index].latest = Some(Status::Skipped);
        }
        Ok(status)
    }

    /// Ticks a child, and resets it unless it is running.
    #[inline(always)]
    pub(super) fn tick_and_clear(&mut self, index: usize, cx: &mut TickContext) -> TickResult {
        let status = self.tick(index, cx)?;
        if status != Status::Running {
            self.0[index].status = None;
        }
        Ok(status)
    }

    /// Halts the child if it is running, and makes it IDLE.
    #[inline]
    pub fn reset(&mut self, index: usize, cx: &mut TickContext) {
        if self.is_running(index) {
            self.halt(index, cx);
        }
        self.0[index].status = None;
    }

    /// Resets the children in `range`, left to right.
    #[inline]
    pub fn reset_range(&mut self, range: std::ops::Range<usize>, cx: &mut TickContext) {
        range.for_each(|index| self.reset(index, cx));
    }

    /// Resets all children, left to right.
    #[inline]
    pub fn reset_all(&mut self, cx: &mut TickContext) {
        self.reset_range(0..self.len(), cx);
    }

    /// Keeps for viewers the results that the children and all below them have reached in this tick. A node calls it
    /// before it ticks a child for the second time in one tick.
    pub fn remember_results(&mut self, cx: &mut TickContext) {
        let tick = cx.tick as u32;
        for node in self.0.iter_mut().filter(|node| node.last_tick() == tick) {
            if let Some(status) = node.new_result(cx.tick) {
                node.ticked |= REMEMBERED;
                let note = cx.note_on(node, status.into()).cloned();
                cx.replaced.push((node.id, status.into(), note));
            }
            if !node.children.is_empty() {
                Children(&mut node.children).remember_results(cx);
            }
        }
    }

    /// Why their parent, `this`, has just failed: its own reason, or else that of the failure below it that it passes on.
    #[cold]
    pub(super) fn failure_reason(&self, this: ThisNode, cx: &TickContext) -> Text {
        let (mut reason, mut nodes, mut tick) = (cx.own_reason(this), &*self.0, cx.tick as u32);
        while reason.is_none() {
            let failed = last_of(nodes, tick, |node| node.latest == Some(Status::Failure));
            let Some(node) = failed else { break };
            (reason, nodes, tick) = (cx.note_on(node, Shown::Failure), &node.children, node.last_tick());
        }
        reason.cloned().unwrap_or(arcstr::literal!("returned FAILURE"))
    }

    /// Makes the first `count` children IDLE. None of them may be running.
    #[inline]
    pub(super) fn clear(&mut self, count: usize) {
        self.0[..count].iter_mut().for_each(|child| child.status = None);
    }

    #[cold]
    fn halt(&mut self, index: usize, cx: &mut TickContext) {
        let node = &mut self.0[index];
        cx.halts.set_flags_below(node);
        cx.halts.depth += 1;
        node.behavior.halt(node.this(), Children(&mut node.children), cx);
        cx.halts.depth -= 1;
    }

    /// Halts what runs below each node whose deadline has come, and asks for a tick at the other deadlines.
    pub(super) fn expire(&mut self, cx: &mut TickContext) {
        for node in self.0.iter_mut().filter(|node| node.status == Some(Status::Running)) {
            let mut children = Children(&mut node.children);
            match node.behavior.deadline() {
                Some(deadline) if cx.now >= deadline => children.reset_all(cx),
                deadline => {
                    deadline.inspect(|&deadline| cx.expire_at(deadline));
                    children.expire(cx);
                }
            }
        }
    }

    /// Passes the children and all below them to `state`. The error is the first node whose state is unknown.
    pub(super) fn state(&mut self, state: &mut State, only_running: bool) -> Result<(), NodeId> {
        for node in self.0.iter_mut().filter(|node| !only_running || node.status == Some(Status::Running)) {
            let was_idle = node.status.is_none();
            state.field(&mut node.status);
            match node.forgets && node.status.is_none() {
                false => node.pass_fields(state, only_running)?,
                true if !was_idle => state.blank(|state| _ = node.pass_fields(state, false)),
                true => {}
            }
        }
        Ok(())
    }

    /// Finds the branches that a save need not enter while they are IDLE. Returns whether all are such.
    pub(super) fn find_forgetful(&mut self) -> bool {
        self.0.iter_mut().fold(true, |all, node| {
            node.forgets = Children(&mut node.children).find_forgetful() && node.behavior.forgets();
            all && node.forgets
        })
    }

    /// Shows the children and all below them as IDLE, even those whose parents reset them only at their next start.
    pub(super) fn forget_results(&mut self) {
        for node in self.0.iter_mut() {
            (node.latest, node.ticked) = (None, 0);
            Children(&mut node.children).forget_results();
        }
    }

    /// Shows the statuses that a restore has set, and asks for a tick at the deadlines that are still to come.
    pub(super) fn restored(&mut self, cx: &mut TickContext) {
        let only_running = cx.exploration.is_some() && cx.halts.cleanups.is_empty();
        for node in self.0.iter_mut().filter(|node| !only_running || node.is_running()) {
            if cx.exploration.is_none() {
                (node.latest, node.ticked) = (node.status, cx.tick.wrapping_sub(1));
            }
            if node.status == Some(Status::Running) {
                let now = cx.now;
                node.behavior.deadline().filter(|&time| time > now).inspect(|&time| cx.expire_at(time));
            }
            Children(&mut node.children).restored(cx);
        }
    }
}

/// Puts another behavior around `behavior`.
pub(super) fn wrap<B: Behavior>(
    behavior: &mut Box<dyn Behavior>,
    wrapper: impl FnOnce(Box<dyn Behavior>) -> B,
) {
    let inner =
        std::mem::replace(behavior, Box::new(super::LeafNode(super::action::Always(Status::Failure))));
    *behavior = Box::new(wrapper(inner));
}

/// Calls `visit` for the nodes and all below them, in pre-order. It recurses neither for a leaf nor for a last child.
pub(super) fn walk(mut nodes: &[Node], visit: &mut impl FnMut(&Node)) {
    while let [node, later @ ..] = nodes {
        visit(node);
        if !later.is_empty() && !node.children.is_empty() {
            walk(&node.children, visit);
        }
        nodes = if later.is_empty() { &node.children } else { later };
    }
}

/// The one of `siblings` that is `id`, or has it below.
pub(super) fn position(siblings: &[Node], id: NodeId) -> Option<usize> {
    siblings.partition_point(|node| node.id() <= id).checked_sub(1)
}

/// The node `id`, which is one of `siblings` or lies below one.
pub(super) fn find_mut(siblings: &mut [Node], id: NodeId) -> &mut Node {
    let node = &mut siblings[position(siblings, id).unwrap_or(0)];
    if node.id == id { node } else { find_mut(&mut node.children, id) }
}

/// Of the `nodes` that are `wanted`, the one that was ticked last, up to `tick`.
fn last_of(nodes: &[Node], tick: u32, wanted: impl Fn(&Node) -> bool) -> Option<&Node> {
    nodes.iter().rev().filter(|node| wanted(node)).min_by_key(|node| tick.wrapping_sub(node.last_tick()))
}

/// Follows failures down from `node`, taking at each level the child that failed last, until a node has a reason
/// of its own. Under a Timeout, it goes on to the leaf that was halted.
pub(super) fn failure_trail(mut node: &Node, cx: &TickContext) -> Vec<NodeId> {
    let (mut trail, mut wanted) = (Vec::new(), Shown::Failure);
    loop {
        trail.push(node.id);
        if cx.note_on(node, Shown::Failure).is_some() {
            wanted = Shown::Halted;
        }
        let age = |child: &Node| node.last_tick().wrapping_sub(child.last_tick());
        // Halted just now, not in an earlier pass through this branch.
        let is_cause = |child: &Node| {
            child.state(cx.tick).shown == wanted && (wanted == Shown::Failure || age(child) <= 1)
        };
        match last_of(&node.children, node.last_tick(), is_cause) {
            Some(child) => node = child,
            None => return trail,
        }
    }
}
