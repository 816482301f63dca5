//! What a tree does differently while all of its runs are explored.

use std::time::Duration;

use super::state::{Mode, Tables};
use super::timers::Timers;
use super::{Behavior, Children, NodeId, State, Status, ThisNode, TickContext, TickResult, Tree};
use crate::blackboard::Slot;
use crate::choice;

/// What the context keeps for an explorer.
#[derive(Default)]
pub(super) struct Exploration {
    /// The times at which ticks have been asked for, since the latest restore.
    wakes: Vec<Duration>,
    /// Each entry's count of writes, as of the latest restore. Only where calls are told of.
    writes: Option<Vec<u64>>,
    tables: Tables,
    words: Vec<u64>,
}

impl Tree {
    /// From now on, scripts go both ways on what they cannot know, events are [marks](choice::mark), saved states leave
    /// their [`Timers`] to the caller, and a restore leaves what is shown to viewers as it is.
    pub(crate) fn explore(&mut self) {
        self.context.exploration = Some(Box::default());
        self.context.blackboard.surroundings.is_explored = true;
        self.saves.tables.timers = Some(Timers::default());
        self.saves.tables.know_entries(&self.context.blackboard);
        Children(&mut self.nodes).find_forgetful();
    }

    /// Lets this tree, which has not been ticked, and another load of it restore each other's states.
    pub(crate) fn share_values(&mut self, other: &Self) {
        self.saves.tables.values = other.saves.tables.values.clone();
        self.saves.tables.know_entries(&self.context.blackboard);
    }

    /// A word that only a key with the same value has, if that is also as untyped.
    pub(crate) fn key_code(&mut self, slot: Slot) -> u64 {
        let board = &self.context.blackboard;
        let code = |value| self.saves.tables.encode(value) << 2 | u64::from(board.is_untyped(slot)) << 1 | 1;
        board.get(slot).map_or(0, code)
    }

    /// What the tree's owner has given it for its leaves.
    pub(crate) fn host<T: std::any::Any>(&self) -> Option<&T> {
        self.context.host.downcast_ref()
    }

    pub(crate) fn timers(&mut self) -> &mut Timers {
        self.saves.tables.timers.get_or_insert_default()
    }

    pub(crate) fn saved_timers(&self) -> Option<&Timers> {
        self.saves.tables.timers.as_ref()
    }

    /// Whether a node has asked for a tick at `time`, since the latest restore.
    pub(crate) fn wakes_at(&self, time: Duration) -> bool {
        self.context.exploration.as_ref().is_some_and(|exploration| exploration.wakes.contains(&time))
    }

    /// Has every node tell of its calls, so that equal choices within a tick can be merged.
    pub(crate) fn tell_calls(&mut self) {
        if self.context.exploration.get_or_insert_default().writes.replace(Vec::new()).is_some() {
            return;
        }
        self.context.exploration.get_or_insert_default().tables.know_entries(&self.context.blackboard);
        let outline = self.outline.clone();
        let is_blind = |node: NodeId| {
            const BLIND: [&str; 8] = [
                "Sequence",
                "Fallback",
                "ReactiveSequence",
                "ReactiveFallback",
                "Parallel",
                "Inverter",
                "ForceSuccess",
                "ForceFailure",
            ];
            let info = &outline.nodes[node.index()];
            let has_hooks = info.attributes.iter().any(|(name, _)| super::hooks::Hook::named(name).is_some());
            !has_hooks
                && (info.category == super::Category::SubTree
                    || (BLIND.contains(&&*info.id) && info.entries.is_empty()))
        };
        for (id, info) in (0..).map(NodeId).zip(&outline.nodes) {
            let (sees, parent_sees) = (!is_blind(id), !info.parent.is_some_and(is_blind));
            self.wrap(id, |inner| Telling { inner, sees, parent_sees });
        }
    }

    /// For each node, whether any tick has reached it.
    pub(crate) fn reached(&self) -> Vec<bool> {
        let mut reached = Vec::new();
        super::node::walk(&self.nodes, &mut |node| reached.push(node.was_ticked()));
        reached
    }
}

impl Exploration {
    #[cold]
    pub fn wake_at(&mut self, time: Duration) {
        self.wakes.push(time);
    }

    pub fn restored(&mut self, blackboard: &crate::blackboard::Blackboard) {
        self.wakes.clear();
        if let Some(writes) = &mut self.writes {
            writes.clear();
            writes.extend(blackboard.write_counts());
        }
    }
}

impl Children<'_> {
    /// Says that the rest of their parent's tick depends only on `locals`, on them and on what all nodes share, so
    /// that it is merged however the tick has come here.
    #[cold]
    pub(super) fn sum_up(&mut self, this: ThisNode, cx: &mut TickContext, locals: &[u32]) {
        if choice::tells_calls() {
            let is_all = this.id == NodeId(0) && cx.halts.cleanups.is_empty();
            let own = |state: &mut State| {
                [this.id.0, this.was_running().into()]
                    .iter()
                    .chain(locals)
                    .for_each(|&local| _ = state.number(local.into()));
                let _ = self.state(state, false);
            };
            describe(cx, true, own, if is_all { choice::sum_up_all } else { choice::sum_up });
        }
    }
}

/// Tells of each call of a node: what it is given, and what its parent gets back.
struct Telling {
    inner: Box<dyn Behavior>,
    /// Whether the node, or its parent, may look at more than its own fields and its children's statuses.
    sees: bool,
    parent_sees: bool,
}

/// Calls `tell` with the words that say what `own` passes, and with `sees` all that the nodes share.
fn describe(cx: &mut TickContext, sees: bool, own: impl FnOnce(&mut State), tell: fn(&[u64])) {
    let (has_error, Some(exploration)) = (cx.has_error(), cx.exploration.as_deref_mut()) else { return };
    let Exploration { wakes, writes, tables, words } = exploration;
    words.clear();
    let mut state = State::new(Mode::Save(words), tables, &mut cx.blackboard, cx.now, cx.tick, &*cx.host);
    own(&mut state);
    if sees {
        super::save::entries(&mut state);
        let before = writes.iter().flatten().chain(std::iter::repeat(&0));
        let counts = state.blackboard.watched_writes().zip(before).zip(1u64..);
        let counts: Vec<_> =
            counts.filter_map(|((count, before), place)| Some([place, count? - before])).collect();
        counts.into_iter().flatten().chain([0]).for_each(|number| _ = state.number(number));
        state.number(has_error.into());
        for list in [&cx.halts.cleanups, &cx.halts.ended] {
            state.number(list.len() as u64);
            list.iter().for_each(|node| _ = state.number(node.0.into()));
        }
        wakes.sort_unstable();
        wakes.dedup();
        state.number(wakes.len() as u64);
        wakes.iter_mut().for_each(|time| state.field(time));
    }
    state.finish();
    // Sets it apart from the one word of a choice.
    words.extend([0; 2]);
    tell(words);
}

impl Telling {
    /// `status` gives the node's status after the call.
    fn call<T>(
        &mut self,
        (this, is_halt): (ThisNode, bool),
        mut children: Children,
        cx: &mut TickContext,
        call: impl FnOnce(&mut dyn Behavior, Children, &mut TickContext) -> T,
        status: impl FnOnce(&T) -> Option<Status>,
    ) -> T {
        let name = u64::from(this.id.0) << 1 | u64::from(is_halt);
        if choice::tells_calls() {
            describe(cx, self.sees, |state| _ = state.number(name), choice::enter);
        }
        let result = call(&mut *self.inner, children.reborrow(), cx);
        if choice::tells_calls() {
            let mut status = status(&result);
            let own = |state: &mut State| {
                state.number(name);
                state.field(&mut status);
                state.status = status.or((!is_halt).then_some(Status::Running));
                self.inner.state(state);
                // A tree with a node whose state is unknown is refused when it is saved.
                let _ = children.state(state, false);
            };
            describe(cx, self.parent_sees, own, choice::leave);
        }
        result
    }
}

impl Behavior for Telling {
    fn tick(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) -> TickResult {
        let tick = |inner: &mut dyn Behavior, children: Children, cx: &mut TickContext| {
            inner.tick(this, children, cx)
        };
        self.call((this, false), children, cx, tick, |result| result.as_ref().ok().copied())
    }

    fn halt(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) {
        let halt = |inner: &mut dyn Behavior, children: Children, cx: &mut TickContext| {
            inner.halt(this, children, cx)
        };
        self.call((this, true), children, cx, halt, |()| None);
    }

    fn deadline(&self) -> Option<Duration> {
        self.inner.deadline()
    }

    fn state(&mut self, state: &mut State) {
        self.inner.state(state);
    }
}
