//! Saving and restoring a whole tree.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use smallvec::SmallVec;

use super::state::{Mode, Tables};
use super::{Children, NodeId, State, Tree};
use crate::blackboard::{Declared, EntryStamp, Slot};

/// All that a tree's later ticks depend on, in a few words. From equal states, a tree does the same.
///
/// It has meaning only for the [`Tree`] that saved it. What is only shown to viewers is not in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SavedState(SmallVec<[u64; 3]>);

impl SavedState {
    pub(crate) fn of(words: &[u64]) -> Self {
        Self(words.into())
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.0
    }
}

/// A node that keeps a tree from being saved or restored.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place} does not say what its state is")]
pub struct UnknownState {
    /// The node.
    pub node: NodeId,
    /// Its path, file and line.
    pub place: String,
}

/// What a tree keeps from one save to the next.
pub(super) struct Saves {
    /// Tells its states from another tree's.
    id: u64,
    pub tables: Tables,
    words: Vec<u64>,
}

impl Saves {
    pub fn new() -> Self {
        static TREES: AtomicU64 = AtomicU64::new(0);
        Self { id: TREES.fetch_add(1, Ordering::Relaxed), tables: Tables::default(), words: Vec::new() }
    }
}

impl Tree {
    /// Saves the nodes and the blackboard, with timers counted from the latest tick.
    /// The tree keeps one copy of each string, list and message that it has ever saved.
    pub fn save(&mut self) -> Result<SavedState, UnknownState> {
        self.save_with(|_| {}).map(SavedState::of)
    }

    /// Also saves what `owner` passes, ahead of the nodes.
    pub(crate) fn save_with(&mut self, owner: impl FnOnce(&mut State)) -> Result<&[u64], UnknownState> {
        let (Saves { id, tables, words }, cx) = (&mut self.saves, &mut self.context);
        words.clear();
        if let Some(timers) = &mut tables.timers {
            timers.running.clear();
            timers.holders.clear();
        }
        let is_explored = cx.exploration.is_some();
        let mut state = State::new(Mode::Save(words), tables, &mut cx.blackboard, cx.now, cx.tick, &*cx.host);
        state.number(*id);
        owner(&mut state);
        let wake = (!is_explored).then_some(&mut cx.wake);
        let result = pass(Children(&mut self.nodes), wake, &mut cx.halts.cleanups, &mut state);
        let length = words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        result.map(|()| &self.saves.words[..length]).map_err(|node| self.unknown(node))
    }

    /// Puts the tree back into a state, as if that had been saved after a tick at `now`. No node is halted, and so it
    /// refuses, with nothing changed, while a node runs whose state is unknown.
    ///
    /// # Panics
    /// If another tree saved the state.
    pub fn restore(&mut self, saved: &SavedState, now: Duration) -> Result<(), UnknownState> {
        self.restore_with(&saved.0, now, |_| {})
    }

    pub(crate) fn restore_with(
        &mut self,
        saved: &[u64],
        now: Duration,
        owner: impl FnOnce(&mut State),
    ) -> Result<(), UnknownState> {
        let (Saves { id, tables, words }, cx) = (&mut self.saves, &mut self.context);
        let mut root = Children(&mut self.nodes);
        words.clear();
        let mut trial = State::new(Mode::Save(words), tables, &mut cx.blackboard, cx.now, cx.tick, &*cx.host);
        // An explorer has saved every state that the tree can be in.
        let is_explored = cx.exploration.is_some();
        let result = if is_explored { Ok(()) } else { root.state(&mut trial, true) }.and_then(|()| {
            let mut state =
                State::new(Mode::Restore(saved), tables, &mut cx.blackboard, now, cx.tick, &*cx.host);
            assert!(state.number(0) == *id, "another tree saved this state");
            owner(&mut state);
            let mut wake = None;
            pass(root.reborrow(), (!is_explored).then_some(&mut wake), &mut cx.halts.cleanups, &mut state)?;
            cx.rewind(now, wake);
            root.restored(cx);
            Ok(())
        });
        result.map_err(|node| self.unknown(node))
    }

    fn unknown(&self, node: NodeId) -> UnknownState {
        UnknownState { node, place: self.outline.locate(node) }
    }
}

/// Passes all of a tree to `state`. The entries come first, since nodes compare their counts of writes with them.
fn pass(
    mut root: Children,
    wake: Option<&mut Option<Duration>>,
    cleanups: &mut Vec<NodeId>,
    state: &mut State,
) -> Result<(), NodeId> {
    entries(state);
    state.is_owner = false;
    root.state(state, false)?;
    cleanups.resize(state.number(cleanups.len() as u64) as usize, NodeId(0));
    cleanups.iter_mut().for_each(|finally| state.field(&mut finally.0));
    if let Some(wake) = wake.filter(|_| root.is_running(0)) {
        state.optional_timer(wake);
    }
    Ok(())
}

/// The bits that an entry was last saved or restored as. Most entries do not change in a step, and are then passed
/// without a look at their values.
#[derive(Clone, Copy)]
pub(super) struct EntryBits {
    stamp: EntryStamp,
    bits: u64,
    count: u32,
}

pub(super) fn entries(state: &mut State) {
    // A run can add keys, so the unused ones at the end are left out.
    let used = state.number(state.blackboard.used_slots() as u64) as usize;
    for index in 0..used {
        let Some(&known) = state.tables.entry_bits.get(index) else {
            entry(index, state);
            continue;
        };
        let is_unchanged = |known: &EntryBits| known.stamp == state.blackboard.stamp(index);
        if known.filter(is_unchanged).is_some_and(|known| state.repeat(known.bits, known.count)) {
            continue;
        }
        let passed = state.passed(|state| entry(index, state));
        let stamp = state.blackboard.stamp(index);
        state.tables.entry_bits[index] = passed.map(|(bits, count)| EntryBits { stamp, bits, count });
    }
    if state.is_restoring() {
        (used..state.blackboard.slots())
            .for_each(|index| state.blackboard.restore(index, Default::default()));
    }
    let mut seed = state.blackboard.surroundings.seed;
    state.option(&mut seed, 0, |state, seed| *seed = state.number(*seed));
    state.blackboard.surroundings.seed = seed;
}

fn entry(index: usize, state: &mut State) {
    if let Some(first) = state.tables.first_entries.get(index) {
        let is_same = state.blackboard.holds(index, first);
        if state.bits(is_same.into(), 1) == 1 {
            if !is_same {
                state.blackboard.restore(index, state.tables.first_entries[index].clone());
            }
            return;
        }
    }
    let (_, mut declared, mut is_untyped) = state.blackboard.stamp(index);
    let held = state.blackboard.own_value(Slot(index as u32)).filter(|_| !state.is_restoring());
    let mut code = held.map(|value| state.tables.encode(value));
    state.option(&mut code, (0, 0), |state, code| *code = (state.bits(code.0, 2), state.number(code.1)));
    state.field(&mut is_untyped);
    state.option(&mut declared, Declared::ALL[0], |state, declared| state.one_of(declared, &Declared::ALL));
    if state.is_restoring() {
        let value = code.map(|(variant, number)| state.tables.decode(variant, number));
        state.blackboard.restore(index, (value, declared, is_untyped));
    }
}
