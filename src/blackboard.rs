//! Values, and the scoped entries that hold them.
//!
//! A key is resolved to a [`Slot`] once, when the tree loads, so a remapped key costs what a local one does.

mod convert;
mod excerpt;
mod fit;
mod key_type;
mod limits;
mod part;
mod path;
mod scope;
mod surroundings;
mod time;
mod unknown;
mod value;

pub(crate) use convert::exact_integer;
pub use convert::{FromValue, Mismatch, Type};
pub use excerpt::Excerpt;
pub(crate) use key_type::{KeyType, Layout, Need, ValueSource};
pub(crate) use limits::Budget;
pub use limits::Limit;
pub(crate) use part::Change;
pub use part::PartError;
pub use scope::Scope;
pub use surroundings::{Surroundings, Uses};
#[cfg(feature = "ros")]
pub(crate) use time::seconds_with_unit;
pub(crate) use time::{Milliseconds, ServerTimeout, TIME_UNITS};
pub(crate) use unknown::{UnknownUses, guess, guess_equal};
pub use value::{Message, Shape, Text, Value};

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use scope::ScopeTable;

/// The names that manifests give to values.
pub(crate) type Constants = rustc_hash::FxHashMap<Text, Value>;

/// Where a key's entry lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub(crate) u32);

/// Why an entry could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    /// Nothing has been written to the entry.
    #[error("`{0}` has no value")]
    Unset(Text),
    /// The value is not of the type that is needed.
    #[error("`{0}`: {1}")]
    Mismatch(Text, Mismatch),
    /// A field or an item of the entry cannot be changed.
    #[error("`{0}`: {1}")]
    Part(Text, Box<PartError>),
}

/// What gave an entry its type, before any value did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Declared {
    /// The first port that names the key.
    Port(Type),
    /// A number written as a subtree's attribute.
    Literal(Type),
}

impl Declared {
    pub const ALL: [Self; 8] = {
        use {Declared::*, Type::*};
        [
            Port(Any),
            Port(Bool),
            Port(Int),
            Port(Float),
            Port(Text),
            Literal(Any),
            Literal(Int),
            Literal(Float),
        ]
    };
}

/// Changes whenever an entry's content does.
pub(crate) type EntryStamp = (u64, Option<Declared>, bool);

#[derive(Debug, Default)]
struct StoredEntry {
    value: Option<Value>,
    declared: Option<Declared>,
    /// For a key that names a part of another entry, the way there.
    path: Option<Box<path::Path>>,
    /// The value is text from an XML attribute, where nothing says whether `8` is a string or a number.
    is_untyped: bool,
    /// Whether its key has been resolved for anything but an [outsider](Blackboard::is_outsiders).
    is_wanted: bool,
    /// At least the value's size as [`Budget::measure`] counts it, or 0 if that is not known.
    size: u32,
    writes: u64,
    /// Whether anything has asked for that count.
    is_watched: AtomicBool,
}

/// All entries of a tree and its subtrees.
#[derive(Debug, Default)]
pub struct Blackboard {
    entries: Vec<StoredEntry>,
    scopes: ScopeTable,
    /// What scripts can read besides the entries.
    pub surroundings: Surroundings,
    /// Whether keys are being resolved for a stub that does not look at their values.
    pub(crate) is_outsiders: bool,
    pub(crate) constants: Arc<Constants>,
}

impl Blackboard {
    /// The slot that `key` means in `scope`. A new key gets a slot without a value.
    pub fn resolve(&mut self, scope: Scope, key: &str) -> Slot {
        let slot = self.scopes.resolve(scope, key);
        if self.entries.len() < self.scopes.slots() {
            self.entries.push(StoredEntry::default());
            let (owner, key) = self.scopes.owner(slot).clone();
            let is_outsiders = std::mem::take(&mut self.is_outsiders);
            self.entries[slot.0 as usize].path = self.path(owner, &key).map(Box::new);
            self.is_outsiders = is_outsiders;
        }
        self.entries[slot.0 as usize].is_wanted |= !self.is_outsiders;
        slot
    }

    /// Whether only such stubs can reach the entry, so that its value changes nothing.
    pub(crate) fn is_opaque(&self, slot: Slot) -> bool {
        !self.entries[slot.0 as usize].is_wanted && self.whole(slot).is_none()
    }

    /// Adds a subtree's scope. With `autoremap`, its keys are the parent's, except those that start with `_`.
    pub(crate) fn add_scope(&mut self, parent: Scope, autoremap: bool) -> Scope {
        self.scopes.add(parent, autoremap)
    }

    /// Leaves the scope's entries out of [`entries`](Self::entries), since they are the inside of one leaf.
    pub(crate) fn hide(&mut self, scope: Scope) {
        self.scopes.hide(scope);
    }

    /// Makes `key` in `scope` another name for `slot`.
    pub(crate) fn remap(&mut self, scope: Scope, key: Text, slot: Slot) {
        self.scopes.bind(scope, key, slot);
    }

    /// Gives `scope` an entry of its own that holds `text`, as a number if it reads as one.
    pub(crate) fn add_literal(&mut self, scope: Scope, key: Text, text: &Text) -> Slot {
        let slot = self.scopes.add_slot(scope, key);
        let (value, declared) = match (text.parse(), text.parse::<f64>()) {
            (Ok(int), _) => (Value::Int(int), Type::Int),
            (_, Ok(float)) if float.is_finite() => (Value::Float(float), Type::Float),
            _ => (Value::Text(text.clone()), Type::Any),
        };
        self.entries.push(StoredEntry {
            is_untyped: declared == Type::Any,
            value: Some(value),
            declared: Some(Declared::Literal(declared)),
            writes: 1,
            ..StoredEntry::default()
        });
        slot
    }

    /// Adds an entry that no key leads to, for a node's own use.
    pub(crate) fn add_private(&mut self, scope: Scope, name: &str) -> Slot {
        self.entries.push(StoredEntry::default());
        self.scopes.add_unbound(scope, name.into())
    }

    /// Creates the entry for a port. The first port decides the type; a later one that disagrees gets it back.
    pub(crate) fn declare(&mut self, slot: Slot, port: Type) -> Result<(), Type> {
        let entry = &mut self.entries[slot.0 as usize];
        match *entry.declared.get_or_insert(Declared::Port(port)) {
            Declared::Port(first) if ![port, Type::Any, Type::Text].contains(&first) && port != Type::Any => {
                Err(first)
            }
            _ => Ok(()),
        }
    }

    /// The scope that owns `slot`, and its key there.
    pub(crate) fn owner(&self, slot: Slot) -> &(Scope, Text) {
        self.scopes.owner(slot)
    }

    /// The key of `slot`, as the scope that owns it spells it.
    pub fn key(&self, slot: Slot) -> &Text {
        &self.scopes.owner(slot).1
    }

    /// The entry's value, if it has one. A key such as `path.poses[0].x` is that part of `path`.
    #[inline]
    pub fn get(&self, slot: Slot) -> Option<&Value> {
        self.own_value(slot).or_else(|| self.part(slot))
    }

    #[inline]
    pub(crate) fn own_value(&self, slot: Slot) -> Option<&Value> {
        self.entries.get(slot.0 as usize)?.value.as_ref()
    }

    /// The entry's value.
    #[inline]
    pub fn require(&self, slot: Slot) -> Result<&Value, EntryError> {
        self.get(slot).ok_or_else(|| self.lacks(slot))
    }

    /// The error for reading an entry that has no value.
    #[cold]
    #[inline(never)]
    pub(crate) fn lacks(&self, slot: Slot) -> EntryError {
        if self.surroundings.marks_unset {
            crate::choice::mark(crate::choice::Mark::Unset(slot.0));
        }
        EntryError::Unset(self.key(slot).clone())
    }

    /// The entry's value as a `T`.
    #[inline(always)]
    pub fn read<T: FromValue>(&self, slot: Slot) -> Result<T, EntryError> {
        T::from_value(self.require(slot)?).map_err(|cause| self.mismatch(slot, cause))
    }

    /// Whether a port or a write has created the entry.
    #[inline]
    pub(crate) fn exists(&self, slot: Slot) -> bool {
        let entry = &self.entries[slot.0 as usize];
        entry.value.is_some() || entry.declared.is_some() || self.part(slot).is_some()
    }

    /// Whether the entry holds text from an XML attribute, which a script may take as the number that it spells.
    #[inline]
    pub(crate) fn is_untyped(&self, slot: Slot) -> bool {
        self.entries[slot.0 as usize].is_untyped
    }

    /// Says that the entry's value, if it is text, comes from an XML attribute.
    #[inline]
    pub(crate) fn mark_untyped(&mut self, slot: Slot) {
        let entry = &mut self.entries[slot.0 as usize];
        entry.is_untyped = matches!(entry.value, Some(Value::Text(_)));
    }

    /// How often the entry has been written or unset. For a part, it is the count of the entry that holds it.
    #[inline]
    pub fn writes(&self, mut slot: Slot) -> u64 {
        while let Some(whole) = self.whole(slot) {
            slot = whole;
        }
        let entry = &self.entries[slot.0 as usize];
        entry.is_watched.store(true, Ordering::Relaxed);
        entry.writes
    }

    /// A number that grows with every change to any entry.
    pub fn revision(&self) -> u64 {
        self.write_counts().sum()
    }

    /// Writes as a port does: the value takes the type that a port has given the entry, if any.
    /// Returns the value that it replaces.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) -> Result<Option<Value>, EntryError> {
        let value = self.converted(slot, value).map_err(|cause| self.mismatch(slot, cause))?;
        if self.whole(slot).is_some() {
            return self.set_part(slot, value);
        }
        Ok(self.store(slot, value))
    }

    /// [`set`](Self::set), or with `None` [`unset`](Self::unset).
    pub(crate) fn put(&mut self, slot: Slot, value: Option<Value>) -> Result<(), EntryError> {
        match value {
            Some(value) => drop(self.set(slot, value)?),
            None => self.unset(slot),
        }
        Ok(())
    }

    /// `value` in the type that a port has given the entry.
    #[inline(always)]
    pub(crate) fn converted(&self, slot: Slot, value: Value) -> Result<Value, Mismatch> {
        match (self.entries[slot.0 as usize].declared, &value) {
            (Some(Declared::Port(Type::Text)), _) => Ok(value),
            (Some(Declared::Port(declared)), _) | (Some(Declared::Literal(declared)), Value::Text(_))
                if !value.is_unknown() =>
            {
                declared.convert(value)
            }
            _ => Ok(value),
        }
    }

    #[cold]
    #[inline(never)]
    fn set_part(&mut self, slot: Slot, value: Value) -> Result<Option<Value>, EntryError> {
        let replaced = self.get(slot).cloned();
        self.change(slot, &[], Change::Put(value), &Budget::new()).map(|()| replaced)
    }

    /// [`set`](Self::set) for a value from an XML attribute.
    #[inline]
    pub(crate) fn set_untyped(&mut self, slot: Slot, value: Value) -> Result<Option<Value>, EntryError> {
        let value = if self.whole(slot).is_some() { value.typed_like(self.get(slot)) } else { value };
        self.set(slot, value).inspect(|_| self.mark_untyped(slot))
    }

    /// Writes a whole entry as a script does: the first value locks its type.
    pub(crate) fn assign(&mut self, slot: Slot, value: Value) -> Result<(), EntryError> {
        let entry = &self.entries[slot.0 as usize];
        let declared = match entry.declared {
            Some(Declared::Port(declared) | Declared::Literal(declared)) => declared,
            None => Type::Any,
        };
        let held = entry.value.as_ref().map_or(Type::Any, Type::of);
        let converted = match (&value, held) {
            (Value::Text(_), Type::Text) => Ok(value),
            _ if value.is_unknown() => Ok(value),
            (Value::Text(_), _) if declared != Type::Any => declared.convert(value),
            (Value::Text(_), Type::Bool | Type::Int | Type::Float) => value.to_number().map(Value::Float),
            (_, Type::Text) if entry.is_untyped => Ok(value),
            (_, Type::Text) => Err(Mismatch::new(&value, "a string")),
            (_, Type::Bool) => Type::Int.convert(value).map(|int| match int {
                Value::Int(bit @ (0 | 1)) => Value::Bool(bit == 1),
                other => other,
            }),
            _ => held.convert(value),
        };
        let value = converted.map_err(|cause| self.mismatch(slot, cause))?;
        self.store(slot, value);
        Ok(())
    }

    /// [`assign`](Self::assign) for the result of arithmetic, in place. Returns false, having done nothing, unless
    /// the entry holds a number that can take it.
    #[inline(always)]
    pub(crate) fn assign_in_place(&mut self, slot: Slot, number: f64) -> bool {
        let Some(entry) = self.entries.get_mut(slot.0 as usize) else { return false };
        match &mut entry.value {
            Some(Value::Float(held)) if !number.is_nan() => *held = number,
            Some(Value::Int(held)) => match exact_integer(number) {
                Some(int) => *held = int,
                None => return false,
            },
            Some(Value::Bool(held)) if number == 0.0 || number == 1.0 => *held = number == 1.0,
            _ => return false,
        }
        entry.writes += 1;
        true
    }

    /// The entry's string, unless a port or a literal has given it another type.
    #[inline]
    pub(crate) fn plain_text(&self, slot: Slot) -> Option<&Text> {
        use {Declared::*, Type::Any};
        let entry = &self.entries[slot.0 as usize];
        match (&entry.value, entry.declared) {
            (Some(Value::Text(text)), None | Some(Port(Any | Type::Text) | Literal(Any))) => Some(text),
            _ => None,
        }
    }

    /// Writes a string to an entry that holds one. With `None`, it is the same string again.
    #[inline]
    pub(crate) fn assign_text(&mut self, slot: Slot, changed: Option<Text>, is_untyped: bool) {
        let entry = &mut self.entries[slot.0 as usize];
        if let (Some(Value::Text(held)), Some(text)) = (&mut entry.value, changed) {
            *held = text;
        }
        (entry.writes, entry.is_untyped, entry.size) = (entry.writes + 1, is_untyped, 0);
    }

    /// Removes the entry's value and frees its type. A field or an item is taken out of its record or list.
    pub fn unset(&mut self, slot: Slot) {
        if self.whole(slot).is_some() {
            // It fails only where there is no such part.
            let _ = self.change(slot, &[], Change::Remove, &Budget::new());
        }
        let entry = &mut self.entries[slot.0 as usize];
        entry.writes += u64::from(entry.value.is_some());
        (entry.value, entry.declared, entry.is_untyped, entry.size) = (None, None, false, 0);
    }

    /// Every entry that holds a value, under the scope that owns it.
    pub fn entries(&self) -> impl Iterator<Item = (Scope, &Text, &Value)> {
        self.entries.iter().zip(0..).filter_map(|(entry, index)| {
            let (scope, key) = self.scopes.owner(Slot(index));
            Some((*scope, key, entry.value.as_ref().filter(|_| !self.scopes.is_hidden(*scope))?))
        })
    }

    /// The scope and key of the slot with this index, and its value, unless [`entries`](Self::entries) hides it.
    pub(crate) fn shown_entry(&self, index: usize) -> Option<(Scope, &Text, Option<&Value>)> {
        let (scope, key) = self.scopes.owner(Slot(index as u32));
        (!self.scopes.is_hidden(*scope)).then(|| (*scope, key, self.entries[index].value.as_ref()))
    }

    pub(crate) fn slots(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(crate) fn stamp(&self, index: usize) -> EntryStamp {
        let entry = &self.entries[index];
        (entry.writes, entry.declared, entry.is_untyped)
    }

    /// Puts back an entry's types, and gives the place for its value. That counts as a write.
    #[inline]
    pub(crate) fn restore(
        &mut self,
        index: usize,
        declared: Option<Declared>,
        is_untyped: bool,
    ) -> &mut Option<Value> {
        let entry = &mut self.entries[index];
        (entry.declared, entry.is_untyped, entry.size, entry.writes) =
            (declared, is_untyped, 0, entry.writes + 1);
        &mut entry.value
    }

    /// Each entry's count of writes.
    pub(crate) fn write_counts(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().map(|entry| entry.writes)
    }

    /// The same, for the entries whose counts anything has asked for.
    pub(crate) fn watched_writes(&self) -> impl Iterator<Item = Option<u64>> {
        self.entries.iter().map(|entry| entry.is_watched.load(Ordering::Relaxed).then_some(entry.writes))
    }

    /// The keys that `scope` owns, with a value or not.
    pub(crate) fn keys(&self, scope: Scope) -> impl Iterator<Item = &str> {
        let owners = (0..self.slots() as u32).map(|index| self.owner(Slot(index)));
        owners.filter(move |(owner, _)| *owner == scope).map(|(_, key)| key.as_str())
    }

    /// Writes a value of any type to a whole entry.
    #[inline]
    pub(crate) fn store(&mut self, slot: Slot, value: Value) -> Option<Value> {
        let entry = &mut self.entries[slot.0 as usize];
        (entry.writes, entry.is_untyped, entry.size) = (entry.writes + 1, false, 0);
        entry.value.replace(value)
    }

    #[cold]
    #[inline(never)]
    fn mismatch(&self, slot: Slot, cause: Mismatch) -> EntryError {
        EntryError::Mismatch(self.key(slot).clone(), cause)
    }
}
