//! Saving and restoring a whole tree.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use smallvec::SmallVec;

use super::state::{Mode, Tables};
use super::{Children, NodeId, State, Tree};
use crate::blackboard::{Blackboard, Declared, EntryStamp, Slot, Value};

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
    /// The tree keeps one copy of each string, long number, list and message that it has ever saved.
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
        if !is_explored {
            state.number(*id);
        }
        owner(&mut state);
        let wake = (!is_explored).then_some(&mut cx.wake);
        let result = pass(Children(&mut self.nodes), wake, &mut cx.halts.cleanups, &mut state);
        state.finish();
        result.map(|()| &self.saves.words[..]).map_err(|node| self.unknown(node))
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
        // An explorer has saved every state that the tree can be in, though perhaps from a copy of it.
        let is_explored = cx.exploration.is_some();
        let mut trial = || {
            words.clear();
            let save = Mode::Save(words);
            root.state(&mut State::new(save, tables, &mut cx.blackboard, cx.now, cx.tick, &*cx.host), true)
        };
        let result = if is_explored { Ok(()) } else { trial() }.and_then(|()| {
            let mut state =
                State::new(Mode::Restore(saved), tables, &mut cx.blackboard, now, cx.tick, &*cx.host);
            assert!(is_explored || state.number(0) == *id, "another tree saved this state");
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

/// An entry's content, as the bits that are saved for it. From the lowest, they are a 1, whether it has a value, whether
/// that is untyped, four for its declared type, six for the length of its value's [code](Tables::encode), and that code.
#[derive(Clone, Copy, PartialEq)]
struct EntryCode(u64);

/// What spares a look at an entry's value, which in most steps does not change.
pub(super) struct KnownEntry {
    /// Most entries stay as they were at first, and then take one bit.
    first: EntryCode,
    /// As of the latest save or restore.
    latest: EntryCode,
    stamp: EntryStamp,
}

impl Tables {
    pub fn know_entries(&mut self, board: &Blackboard) {
        let known = |index| {
            let first = self.encode_entry(board, index);
            KnownEntry { first, latest: first, stamp: board.stamp(index) }
        };
        self.entries = (0..board.slots()).map(known).collect();
    }

    #[inline]
    fn encode_entry(&mut self, board: &Blackboard, index: usize) -> EntryCode {
        let (_, declared, is_untyped) = board.stamp(index);
        let declared =
            declared.and_then(|declared| Declared::ALL.iter().position(|other| *other == declared));
        let types = declared.map_or(0, |index| 8 | index as u64) << 3 | u64::from(is_untyped) << 2;
        let code = board.own_value(Slot(index as u32)).map(|value| self.encode(value));
        let value =
            code.map_or(0, |code| code << EntryCode::HEAD | u64::from(64 - code.leading_zeros()) << 7 | 2);
        EntryCode(value | types | 1)
    }

    #[inline]
    fn restore_entry(
        &mut self,
        board: &mut Blackboard,
        index: usize,
        EntryCode(bits): EntryCode,
    ) -> EntryStamp {
        let declared = (bits & 64 != 0).then(|| Declared::ALL[bits as usize >> 3 & 7]);
        let is_untyped = bits & 4 != 0;
        match board.restore(index, declared, is_untyped) {
            value if bits & 2 == 0 => *value = None,
            value => self.decode(bits >> EntryCode::HEAD, value.get_or_insert_with(|| Value::Int(0))),
        }
        (board.stamp(index).0, declared, is_untyped)
    }
}

impl EntryCode {
    const EMPTY: Self = Self(1);
    const HEAD: u32 = 63 - Tables::CODE_BITS;

    /// Passes only a 0 if it is the `usual` one.
    #[inline(always)]
    fn pass(self, usual: Self, is_restoring: bool, state: &mut State) -> Self {
        let bits = if is_restoring {
            state.peek()
        } else if self == usual {
            0
        } else {
            self.0
        };
        if bits & 1 == 0 {
            state.bits(0, 1);
            return usual;
        }
        Self(state.bits(bits, Self::HEAD + (bits >> 7 & 63) as u32))
    }
}

pub(super) fn entries(state: &mut State) {
    let mut known = std::mem::take(&mut state.tables.entries);
    if state.is_restoring() {
        for (index, KnownEntry { first, latest, stamp }) in known.iter_mut().enumerate() {
            let code = latest.pass(*first, true, state);
            if code != *latest || *stamp != state.blackboard.stamp(index) {
                (*latest, *stamp) = (code, state.tables.restore_entry(state.blackboard, index, code));
            }
        }
    } else {
        for (index, KnownEntry { first, latest, stamp }) in known.iter_mut().enumerate() {
            let present = state.blackboard.stamp(index);
            if *stamp != present {
                (*latest, *stamp) = (state.tables.encode_entry(state.blackboard, index), present);
            }
            latest.pass(*first, false, state);
        }
    }
    // A run can add keys, so the unused ones at the end are left out.
    let others = known.len()..state.blackboard.slots();
    state.tables.entries = known;
    let last = others.clone().rposition(|index| state.blackboard.exists(Slot(index as u32)));
    let used = others.start + state.number(last.map_or(0, |last| last as u64 + 1)) as usize;
    for index in others {
        let (mut code, is_restoring) = (EntryCode::EMPTY, state.is_restoring());
        if index < used {
            let own = if is_restoring { code } else { state.tables.encode_entry(state.blackboard, index) };
            code = own.pass(code, is_restoring, state);
        }
        if is_restoring {
            state.tables.restore_entry(state.blackboard, index, code);
        }
    }
    let mut seed = state.blackboard.surroundings.seed;
    state.option(&mut seed, 0, |state, seed| *seed = state.number(*seed));
    state.blackboard.surroundings.seed = seed;
}
