//! Suspends a tick before a node starts, and gives nodes the results that an operator has chosen.
//!
//! The node at which a tick is suspended is RUNNING without having been ticked, and so is whatever that tick reaches later.
//! The next tick comes from the root as usual, so the guards are checked again before the node starts.
//! A tree pays for none of this until the first breakpoint, step or forced result wraps its nodes.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::node::{find_mut, wrap};
use super::{
    Behavior, Children, LeafContext, NodeId, State, Status, ThisNode, TickContext, TickResult, Tree,
};
use crate::blackboard::Text;

/// What a forced node says of its result.
pub(crate) const FORCED: Text = arcstr::literal!("forced by an operator");

#[derive(Default)]
pub(super) struct Debugger {
    is_attached: bool,
    /// Sorted.
    breakpoints: Vec<NodeId>,
    /// The nodes before which a step ends, sorted. It is empty unless a step is under way.
    step_ends: Vec<NodeId>,
    /// Whether every start suspends the tick, except in the second child of a Finally, where none does.
    is_finishing: bool,
    forced: FxHashMap<NodeId, Forced>,
    /// Whether the halt that is under way is that of a forced node.
    is_forcing: bool,
    suspended_at: Option<NodeId>,
    /// How many ticks in a row have been suspended just before this one.
    suspended_ticks: u64,
    level: Level,
    /// Whether the node that is being ticked may suspend the tick.
    may_suspend: bool,
    /// Whether that node is a guard that has been checked before.
    is_checked_again: bool,
    time_paused: Duration,
    /// The running leaves of which an operator has changed an input.
    edited: Vec<NodeId>,
}

/// Where a forced node stands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Forced {
    /// It stays RUNNING, unticked, while its workers end.
    Halting,
    /// Its next tick gives this.
    Due(Status),
}

/// What the node that is being ticked knows of the one above it.
#[derive(Clone, Copy, Default)]
struct Level {
    last_running_child: Option<NodeId>,
    /// Whether it is ticked only to check that a later branch, which is running, may go on.
    is_guard: bool,
}

impl TickContext {
    #[inline]
    pub(super) fn begin_debugged_tick(&mut self) {
        let debugger = &mut self.debugger;
        if debugger.is_attached {
            debugger.suspended_ticks =
                debugger.suspended_at.take().map_or(0, |_| debugger.suspended_ticks + 1);
            // Launches wait for a whole tick, so one is to follow at once.
            self.wake = (debugger.suspended_ticks > 0).then_some(self.now);
        }
    }

    /// Whether a breakpoint or a step has suspended this tick. A RUNNING child may then be one that has yet to start, so
    /// its parent should neither halt another child for it nor finish.
    #[inline]
    pub fn is_suspended(&self) -> bool {
        self.debugger.suspended_at.is_some()
    }

    /// Whether this halt makes way for a forced result. A library's node then leaves its outputs alone, since they are
    /// the operator's to set.
    pub(crate) fn is_forcing(&self) -> bool {
        self.debugger.is_forcing
    }

    /// The last tick that ran to its end.
    fn previous_tick(&self) -> u64 {
        self.tick.saturating_sub(1 + self.debugger.suspended_ticks)
    }
}

impl LeafContext<'_> {
    /// Whether no whole tick has come between the one with this [number](Self::tick_number) and this one.
    #[inline]
    pub fn follows(&self, tick: u64) -> bool {
        tick >= self.cx.previous_tick()
    }

    /// How long the tree has been paused in all. The tree's clock stands still by itself, but a leaf that has a
    /// deadline on another clock must add this.
    pub fn time_paused(&self) -> Duration {
        self.cx.debugger.time_paused
    }

    /// Whether an operator has changed one of the running leaf's inputs since this was last asked.
    pub(crate) fn take_edit(&mut self) -> bool {
        let edited = &mut self.cx.debugger.edited;
        edited.iter().position(|node| *node == self.this.id).map(|at| edited.swap_remove(at)).is_some()
    }
}

/// Lies around a node and its hooks, and keeps it from being ticked once the tick is suspended.
struct Held {
    inner: Box<dyn Behavior>,
    /// While it is RUNNING without having started, the status that it had before.
    before: Option<Option<Status>>,
    /// Whether a tick was suspended at it, so that it may start now.
    is_released: bool,
    ticked: Option<u64>,
}

impl Behavior for Held {
    fn tick(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) -> TickResult {
        let this = ThisNode { previous: self.before.take().unwrap_or(this.previous), ..this };
        // No other tick follows one that is part of a halt.
        let may_wait = cx.halts.depth == 0;
        if may_wait && cx.is_suspended() {
            self.before =
                this.previous.is_none_or(|status| status == Status::Skipped).then_some(this.previous);
            return Ok(this.previous.filter(|status| status.is_finished()).unwrap_or(Status::Running));
        }
        let mut above = cx.debugger.level;
        let is_guard = above.is_guard || (!this.was_running() && above.last_running_child > Some(this.id));
        let is_checked_again = is_guard && self.ticked.is_some_and(|tick| tick >= cx.previous_tick());
        let is_released = std::mem::take(&mut self.is_released) && !cx.debugger.is_finishing;
        cx.debugger.may_suspend = may_wait && !this.was_running() && !is_checked_again && !is_released;
        cx.debugger.is_checked_again = is_checked_again;
        let last_running_child = children.0.iter().rfind(|child| child.is_running()).map(|child| child.id());
        cx.debugger.level = Level { last_running_child, is_guard };
        let result = self.inner.tick(this, children, cx);
        if cx.debugger.suspended_at == Some(this.id) {
            (self.before, self.is_released) = (Some(this.previous), true);
        } else {
            self.ticked = Some(cx.tick);
        }
        above.last_running_child.take_if(|last| *last == this.id && !matches!(result, Ok(Status::Running)));
        cx.debugger.level = above;
        result
    }

    fn halt(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) {
        cx.debugger.forced.remove(&this.id);
        cx.debugger.level.last_running_child.take_if(|last| *last == this.id);
        self.is_released = false;
        if self.before.take().is_none() {
            self.inner.halt(this, children, cx);
        }
    }

    fn deadline(&self) -> Option<Duration> {
        self.inner.deadline().filter(|_| self.before.is_none())
    }

    fn state(&mut self, state: &mut State) {
        state.unknown();
    }
}

/// Lies between a node and its hooks. So a node that a precondition skips suspends no tick, and post-conditions run on a
/// forced result.
struct Debugged {
    inner: Box<dyn Behavior>,
    /// Whether its latest result was forced. It keeps that until it is reset.
    was_forced: bool,
    /// Its latest result with the number of the tick, if another tick would not give it again.
    once: Option<(Status, u64)>,
}

impl Behavior for Debugged {
    fn tick(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) -> TickResult {
        let is_of_suspended_tick = |(_, tick): &(_, u64)| (cx.previous_tick() + 1..cx.tick).contains(tick);
        let once = self.once.filter(is_of_suspended_tick).filter(|_| cx.debugger.is_checked_again);
        let debugger = &mut cx.debugger;
        let has = |nodes: &[NodeId]| nodes.binary_search(&this.id).is_ok();
        let is_held = || match debugger.is_finishing {
            true => cx.halts.shield == NodeId(0),
            false => has(&debugger.breakpoints) || has(&debugger.step_ends),
        };
        if debugger.may_suspend && is_held() {
            debugger.suspended_at = Some(this.id);
            return Ok(Status::Running);
        }
        let kept = this.previous.filter(|status| self.was_forced && status.is_finished());
        let status = match (debugger.forced.get(&this.id).copied(), kept) {
            (Some(Forced::Halting), _) => return Ok(Status::Running),
            (Some(Forced::Due(status)), _) | (None, Some(status)) => status,
            (None, None) => {
                if let Some((status, _)) = once {
                    return Ok(status);
                }
                let status = self.inner.tick(this, children, cx)?;
                let is_event = status == Status::Success && self.inner.reports_events();
                (self.was_forced, self.once) = (false, is_event.then_some((status, cx.tick)));
                return Ok(status);
            }
        };
        debugger.forced.remove(&this.id);
        (self.was_forced, self.once) = (true, Some((status, cx.tick)));
        if this.was_running() {
            cx.halts.depth += 1;
            let was_forcing = std::mem::replace(&mut cx.debugger.is_forcing, true);
            self.inner.halt(this, children, cx);
            cx.debugger.is_forcing = was_forcing;
            cx.halts.depth -= 1;
        }
        Ok(cx.explain(this, status, &FORCED))
    }

    fn halt(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) {
        self.inner.halt(this, children, cx);
    }

    fn deadline(&self) -> Option<Duration> {
        self.inner.deadline()
    }

    fn state(&mut self, state: &mut State) {
        state.unknown();
    }
}

impl Tree {
    /// The node before which the latest tick was suspended.
    #[inline]
    pub(crate) fn suspended_at(&self) -> Option<NodeId> {
        self.context.debugger.suspended_at
    }

    /// Whether the latest tick was suspended, or has gone on from one that was. Not every guard has been checked in it.
    #[inline]
    pub(crate) fn is_partly_ticked(&self) -> bool {
        let debugger = &self.context.debugger;
        debugger.suspended_at.is_some() || debugger.suspended_ticks > 0
    }

    /// Suspends each tick that would start one of these nodes, which must be sorted.
    pub(crate) fn set_breakpoints(&mut self, nodes: Vec<NodeId>) {
        if !nodes.is_empty() {
            self.attach_debugger();
        }
        self.context.debugger.breakpoints = nodes;
    }

    pub(crate) fn breakpoints(&self) -> &[NodeId] {
        &self.context.debugger.breakpoints
    }

    /// Suspends the next tick that would start a leaf, or no longer.
    pub(crate) fn set_stepping(&mut self, is_stepping: bool) {
        self.context.debugger.step_ends.clear();
        if is_stepping {
            self.attach_debugger();
            self.context.debugger.step_ends = self.outline.visible_leaves();
        }
    }

    /// Lets what is running finish, but suspends each tick that would start a node outside the second child of a Finally.
    pub(crate) fn start_nothing_new(&mut self) {
        self.attach_debugger();
        self.context.debugger.is_finishing = true;
    }

    /// Ends a pause that has lasted for `time`.
    pub(crate) fn resume(&mut self, time: Duration) {
        self.context.debugger.time_paused += time;
    }

    /// How the node is being forced.
    pub(crate) fn forced(&self, node: NodeId) -> Option<Forced> {
        self.context.debugger.forced.get(&node).copied()
    }

    /// The nodes whose next ticks give forced results, with those results.
    pub(crate) fn forced_results(&self) -> impl Iterator<Item = (NodeId, Status)> {
        let due = |(node, forced): (&NodeId, &Forced)| {
            if let Forced::Due(status) = forced { Some((*node, *status)) } else { None }
        };
        self.context.debugger.forced.iter().filter_map(due)
    }

    /// Forces the node, or with `None` no longer. A halt of the node ends that too.
    pub(crate) fn force(&mut self, node: NodeId, forced: Option<Forced>) {
        self.attach_debugger();
        let all = &mut self.context.debugger.forced;
        all.remove(&node);
        all.extend(forced.map(|forced| (node, forced)));
    }

    /// Has a running leaf read its inputs again if its work is started again after a pause.
    pub(crate) fn note_edit(&mut self, leaf: NodeId) {
        if self.is_running(leaf) && !self.context.debugger.edited.contains(&leaf) {
            self.context.debugger.edited.push(leaf);
        }
    }

    /// Forgets all that an operator has asked for.
    pub(crate) fn clear_debugger(&mut self) {
        let Debugger { is_attached, time_paused, .. } = self.context.debugger;
        self.context.debugger = Debugger { is_attached, time_paused, ..Debugger::default() };
    }

    fn attach_debugger(&mut self) {
        if std::mem::replace(&mut self.context.debugger.is_attached, true) {
            return;
        }
        for id in (0..self.outline.nodes.len() as u32).map(NodeId) {
            let node = find_mut(&mut self.nodes, id);
            let ticked = node.state(self.context.tick).ticked.then_some(self.context.tick);
            let debugged = |inner| Debugged { inner, was_forced: false, once: None };
            match node.behavior.within_hooks() {
                Some(own) => wrap(own, debugged),
                None => wrap(&mut node.behavior, debugged),
            }
            wrap(&mut node.behavior, |inner| Held { inner, before: None, is_released: false, ticked });
        }
    }
}
