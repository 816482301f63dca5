//! What a node says its state is. One method both saves and restores it, so the two cannot disagree.

use std::any::Any;
use std::time::Duration;

use super::save::KnownEntry;
use super::timers::{Timer, Timers};
use super::{NodeId, Status};
use crate::blackboard::{Blackboard, Slot, Text, Value};
use crate::numbering::Numbering;

/// The strings, long numbers, lists, messages and timers in a tree's saved states, which hold only an index for each.
#[derive(Default)]
pub(super) struct Tables {
    pub values: Numbering<Vec<u8>, Value>,
    /// Only while the tree is explored.
    pub timers: Option<Timers>,
    /// The entries that there were when that began.
    pub entries: Vec<KnownEntry>,
    key: Vec<u8>,
}

pub(super) enum Mode<'a> {
    Save(&'a mut Vec<u64>),
    Restore(&'a [u64]),
}

/// Saves or restores the fields that a node passes to it.
///
/// Which fields a node passes may depend only on its [`status`](Self::status), on fields that it has already passed,
/// and on what never changes. It should leave out a field that will be set before it is next read, so that states
/// which differ only there are equal.
pub struct State<'a> {
    mode: Mode<'a>,
    /// The word that is being written or read, and how many of its bits have been.
    word: u64,
    used: u32,
    /// All ones for a save, and 0 for a restore.
    writable: u64,
    pub(super) tables: &'a mut Tables,
    now: Duration,
    /// The number of the latest tick.
    tick: u64,
    host: &'a dyn Any,
    pub(super) blackboard: &'a mut Blackboard,
    pub(super) status: Option<Status>,
    pub(super) is_unknown: bool,
    /// The node whose timers are being passed, and whether the tree's owner passes them for it.
    pub(crate) holder: NodeId,
    pub(super) is_owner: bool,
}

impl Mode<'_> {
    /// The word to go on with, which is 0 for a save and past the end.
    fn next(&mut self) -> u64 {
        let Self::Restore(words) = self else { return 0 };
        words.split_off_first().copied().unwrap_or(0)
    }
}

impl<'a> State<'a> {
    #[inline]
    pub(super) fn new(
        mut mode: Mode<'a>,
        tables: &'a mut Tables,
        blackboard: &'a mut Blackboard,
        now: Duration,
        tick: u64,
        host: &'a dyn Any,
    ) -> Self {
        Self {
            word: mode.next(),
            used: 0,
            writable: if matches!(mode, Mode::Save(_)) { u64::MAX } else { 0 },
            mode,
            tables,
            holder: NodeId(0),
            is_owner: true,
            now,
            tick,
            host,
            blackboard,
            status: None,
            is_unknown: false,
        }
    }

    /// What the node's latest tick returned, or `None` if it has been reset since.
    pub fn status(&self) -> Option<Status> {
        self.status
    }

    /// Whether the node is running.
    pub fn is_running(&self) -> bool {
        self.status == Some(Status::Running)
    }

    /// Saves or restores a field.
    #[inline]
    pub fn field(&mut self, field: &mut impl StateField) {
        field.state(self);
    }

    /// Saves or restores a time on the tree's clock, as how far ahead it is. All times that have come are alike.
    pub fn timer(&mut self, time: &mut Duration) {
        let mut left = time.saturating_sub(self.now);
        self.countdown(&mut left, false);
        if self.is_restoring() {
            *time = self.now.saturating_add(left);
        }
    }

    /// Saves or restores the time that is left on a timer.
    pub(crate) fn countdown(&mut self, left: &mut Duration, is_paused: bool) {
        let (is_restoring, timer) =
            (self.is_restoring(), Timer { left: *left, is_paused, is_owners: self.is_owner });
        // One that is paused before it has run keeps its length.
        let mut is_plain = is_paused && Timers::restored_index(*left).is_none();
        self.field(&mut is_plain);
        let Some(timers) = self.tables.timers.as_mut().filter(|_| !is_plain) else { return self.field(left) };
        let number = if is_restoring { 0 } else { timers.save(self.holder.0, timer) };
        let number = self.number(number);
        if let (true, Some(timers)) = (is_restoring, &self.tables.timers) {
            *left = timers.restore(number);
        }
    }

    /// Restores blank fields with `pass`, and reads nothing.
    pub(super) fn blank(&mut self, pass: impl FnOnce(&mut Self)) {
        let mode = std::mem::replace(&mut self.mode, Mode::Restore(&[]));
        let (word, used) = (std::mem::take(&mut self.word), self.used);
        pass(self);
        (self.mode, self.word, self.used) = (mode, word, used);
    }

    /// Ends a save. Its words end in one that is not 0.
    #[inline]
    pub(super) fn finish(self) {
        if let Mode::Save(words) = self.mode {
            words.push(self.word);
            while words.pop_if(|word| *word == 0).is_some() {}
        }
    }

    /// [`timer`](Self::timer) for a time that may not be set.
    pub fn optional_timer(&mut self, time: &mut Option<Duration>) {
        self.option(time, Duration::ZERO, Self::timer);
    }

    /// Saves or restores a [tick's number](super::LeafContext::tick_number), as whether it is the latest tick's. Any other
    /// becomes `None`.
    pub fn latest_tick(&mut self, tick: &mut Option<u64>) {
        let mut is_latest = *tick == Some(self.tick);
        self.field(&mut is_latest);
        *tick = is_latest.then_some(self.tick);
    }

    /// Saves or restores a count from [`Blackboard::writes`], as whether the entry has been written since.
    pub fn writes_seen(&mut self, slot: Slot, seen: &mut u64) {
        let writes = self.blackboard.writes(slot);
        // An empty entry gets a value only by a further write, unless it is a part of another.
        let is_empty = self.blackboard.get(slot).is_none() && self.blackboard.whole(slot).is_none();
        let mut updated = *seen != writes && !is_empty;
        self.field(&mut updated);
        if self.is_restoring() {
            *seen = writes.wrapping_sub(updated.into());
        }
    }

    /// Says that the node has state that cannot be saved, such as work on another thread.
    pub fn unknown(&mut self) {
        self.is_unknown = true;
    }

    /// The time of the latest tick.
    pub(crate) fn now(&self) -> Duration {
        self.now
    }

    /// What the tree's owner has given it for its leaves.
    pub(crate) fn host<T: Any>(&self) -> Option<&'a T> {
        self.host.downcast_ref()
    }

    /// Saves or restores a field that is one of `all`.
    pub(crate) fn one_of<T: Copy + PartialEq>(&mut self, field: &mut T, all: &[T]) {
        let index = all.iter().position(|other| other == field).unwrap_or(0);
        *field = all[self.bits(index as u64, all.len().next_power_of_two().ilog2()) as usize];
    }

    #[inline]
    pub(crate) fn is_restoring(&self) -> bool {
        self.writable == 0
    }

    /// `blank` is what a restore starts from if `option` is `None`.
    #[inline]
    pub(crate) fn option<T>(
        &mut self,
        option: &mut Option<T>,
        blank: T,
        some: impl FnOnce(&mut Self, &mut T),
    ) {
        match self.bits(option.is_some().into(), 1) {
            0 => *option = None,
            _ => some(self, option.get_or_insert(blank)),
        }
    }

    /// Writes the lowest `count` bits of `bits`, or reads as many, which are fewer than 64. Returns those that the saved
    /// state holds.
    #[inline(always)]
    pub(super) fn bits(&mut self, bits: u64, count: u32) -> u64 {
        let (used, mask) = (self.used, (1 << count) - 1);
        let bits = bits & mask & self.writable;
        (self.word, self.used) = (self.word | bits << used, used + count);
        let low = self.word >> used;
        (if self.used < 64 { low } else { low | self.next_word(bits >> (64 - used)) << (64 - used) }) & mask
    }

    /// The bits that a restore reads next.
    #[inline(always)]
    pub(super) fn peek(&self) -> u64 {
        let next = if let Mode::Restore([next, ..]) = self.mode { *next } else { 0 };
        self.word >> self.used | next << 1 << (63 - self.used)
    }

    /// Goes on to a word that in a save begins with `rest`, and gives it.
    #[cold]
    #[inline(never)]
    fn next_word(&mut self, rest: u64) -> u64 {
        if let Mode::Save(words) = &mut self.mode {
            words.push(self.word);
        }
        (self.word, self.used) = (self.mode.next() | rest, self.used - 64);
        self.word
    }

    /// As [`bits`](Self::bits), in one bit for 0, and otherwise as its length and its digits.
    #[inline(always)]
    pub(super) fn number(&mut self, number: u64) -> u64 {
        if self.bits((number != 0).into(), 1) == 0 {
            return 0;
        }
        self.digits(number)
    }

    #[inline(never)]
    fn digits(&mut self, number: u64) -> u64 {
        let top = self.bits(number.checked_ilog2().unwrap_or(0).into(), 6) as u32;
        1 << top | self.bits(number, top)
    }
}

/// A type that [`State::field`] takes.
pub trait StateField {
    /// Passes each of its parts to `state`.
    fn state(&mut self, state: &mut State);
}

macro_rules! state_field {
    ($($type:ty: |$field:ident, $state:ident| $saved:expr;)+) => {$(
        impl StateField for $type {
            #[inline]
            fn state(&mut self, $state: &mut State) {
                let $field = *self;
                *self = $saved;
            }
        }
    )+};
}
state_field! {
    bool: |flag, state| state.bits(flag.into(), 1) == 1;
    u32: |number, state| state.number(number.into()) as u32;
    u64: |number, state| state.number(number);
    usize: |number, state| state.number(number as u64) as usize;
    i64: |number, state| {
        let sign = -(state.bits((number < 0).into(), 1) as i64);
        state.number((number ^ sign) as u64) as i64 ^ sign
    };
    // Round numbers end in zeros.
    f64: |number, state| f64::from_bits(state.number(number.to_bits().reverse_bits()).reverse_bits());
    Duration: |time, state| {
        Duration::new(state.number(time.as_secs()), state.number(time.subsec_nanos().into()) as u32)
    };
    Status: |status, state| Status::ALL[state.bits(status as u64, 2) as usize];
}

impl StateField for Option<Status> {
    #[inline(always)]
    fn state(&mut self, state: &mut State) {
        *self = (state.bits(self.is_some().into(), 1) == 1)
            .then(|| Status::ALL[state.bits(self.unwrap_or(Status::Running) as u64, 2) as usize]);
    }
}

impl StateField for Option<Value> {
    fn state(&mut self, state: &mut State) {
        state.option(self, Value::Int(0), State::field);
    }
}

impl StateField for Text {
    fn state(&mut self, state: &mut State) {
        let mut value = Value::Text(self.clone());
        state.field(&mut value);
        if let Value::Text(text) = value {
            *self = text;
        }
    }
}

impl StateField for Value {
    fn state(&mut self, state: &mut State) {
        let code = if state.is_restoring() { 0 } else { state.tables.encode(self) };
        let code = state.number(code);
        if state.is_restoring() {
            state.tables.decode(code, self);
        }
    }
}

impl Tables {
    /// The most bits that a value's code has.
    pub const CODE_BITS: u32 = 50;

    /// Its lowest two bits give the kind of value. It is small for a common one.
    #[inline]
    pub fn encode(&mut self, value: &Value) -> u64 {
        let (kind, number) = match *value {
            Value::Bool(flag) => (0, flag.into()),
            Value::Int(int) => (1, (int << 1 ^ int >> 63) as u64),
            // Round numbers end in zeros.
            Value::Float(float) => (2, float.to_bits().reverse_bits()),
            _ => (3, u64::MAX),
        };
        if number >> (Self::CODE_BITS - 2) == 0 {
            number << 2 | kind
        } else {
            u64::from(self.index_of(value)) << 2 | 3
        }
    }

    #[inline]
    pub fn decode(&mut self, code: u64, value: &mut Value) {
        let number = code >> 2;
        let (int, float) =
            ((number >> 1) as i64 ^ -(number as i64 & 1), || f64::from_bits(number.reverse_bits()));
        match (code & 3, value) {
            // In place, that is several times faster.
            (1, Value::Int(held)) => *held = int,
            (2, Value::Float(held)) => *held = float(),
            (0, value) => *value = Value::Bool(number == 1),
            (1, value) => *value = Value::Int(int),
            (2, value) => *value = Value::Float(float()),
            (_, value) => value.clone_from(&self.values.get(number as u32).1),
        }
    }

    #[inline(never)]
    fn index_of(&mut self, value: &Value) -> u32 {
        let Self { values, key, .. } = self;
        key.clear();
        value.identify(key);
        values.number(&key[..], || value.clone())
    }
}
