//! The value that stands for any value, while all runs of a tree are explored.
//!
//! It is copied like any other. Scripts and the nodes that compare values test it both ways. Whatever else tries to
//! read it fails, and is [noted](UnknownUses::was_needed), since the runs that follow such a read have then been left out.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use indexmap::{IndexMap, IndexSet};

use super::{Message, Shape, Text, Value};
use crate::choice;

static SHAPE: LazyLock<Arc<Shape>> =
    LazyLock::new(|| Arc::new(Shape { type_name: "an unknown value".into(), fields: vec!["?".into()] }));

/// What has been done with one unknown value.
#[derive(Default)]
pub(crate) struct UnknownUse {
    /// The parts of it that have been looked at. The whole is the empty path.
    pub paths: IndexSet<Text>,
    /// What it has been compared or combined with, by its text.
    pub others: IndexMap<String, Value>,
    /// Whether something could not do without its value, and whether that wanted a list.
    pub is_needed: bool,
    pub is_list: bool,
}

/// What has been done with unknown values on this thread, by their origins.
#[derive(Default)]
pub(crate) struct UnknownUses(pub IndexMap<Text, UnknownUse>);

thread_local! {
    static USES: RefCell<UnknownUses> = RefCell::default();
}

impl UnknownUses {
    /// The most values that are kept in `others`.
    const OTHERS: usize = 12;

    pub fn take() -> Self {
        USES.take()
    }

    /// Adds what has been [taken](Self::take) on another thread, as if it had been done on this one.
    pub fn put_back(self) {
        USES.with_borrow_mut(|uses| {
            for (origin, UnknownUse { paths, others, is_needed, is_list }) in self.0 {
                let used = uses.0.entry(origin).or_default();
                used.paths.extend(paths);
                used.others.extend(others);
                used.others.truncate(Self::OTHERS);
                (used.is_needed, used.is_list) = (used.is_needed || is_needed, used.is_list || is_list);
            }
        });
    }

    pub fn look<T>(look: impl FnOnce(&Self) -> T) -> T {
        USES.with_borrow(look)
    }

    /// The origin of the first value that something could not do without.
    pub fn needed() -> Option<Text> {
        USES.with_borrow(|uses| {
            uses.0.iter().find(|(_, used)| used.is_needed).map(|(origin, _)| origin.clone())
        })
    }

    /// The origins of the values that have been looked at.
    pub fn origins() -> Vec<Text> {
        USES.with_borrow(|uses| uses.0.keys().cloned().collect())
    }

    fn note(value: &Value, note: impl FnOnce(&mut UnknownUse)) {
        if let Some(origin) = value.origin().filter(|origin| !origin.is_empty()) {
            USES.with_borrow_mut(|uses| note(uses.0.entry(origin.clone()).or_default()));
        }
    }

    pub fn read(value: &Value, path: &str) {
        Self::note(value, |used| _ = used.paths.insert(path.into()));
    }

    pub fn is_list(value: &Value) {
        Self::note(value, |used| used.is_list = true);
    }

    pub fn compared(value: &Value, other: &Value) {
        // Any item will do for a list that it is looked for in.
        let other = &other.item(0).unwrap_or_else(|| other.clone());
        Self::note(value, |used| {
            if !other.has_parts() && used.others.len() < Self::OTHERS {
                used.others.insert(other.to_string(), other.clone());
            }
        });
    }

    /// Notes that `value` could not be read as what was `wanted`, if that is because it is unknown.
    pub fn was_needed(value: &Value, wanted: &str) {
        Self::note(value, |used| (used.is_needed, used.is_list) = (true, used.is_list || wanted == "a list"));
    }
}

/// Goes both ways, for a test of an unknown value.
pub(crate) fn guess() -> bool {
    choice::choose(2) == 0
}

/// Guesses whether two values are equal, if either is unknown.
#[inline]
pub(crate) fn guess_equal(left: &Value, right: &Value) -> Option<bool> {
    (left.is_unknown() || right.is_unknown()).then(|| {
        UnknownUses::compared(left, right);
        UnknownUses::compared(right, left);
        guess()
    })
}

impl Value {
    /// `origin` is the key or the function that it comes from. Uses of one with an empty origin are not noted.
    pub(crate) fn unknown(origin: Text) -> Self {
        Self::Message(Arc::new(Message { shape: SHAPE.clone(), values: vec![origin.into()] }))
    }

    /// A list of this many items, of which nothing is known but that they come from this unknown value.
    pub(crate) fn unknown_list(&self, length: usize) -> Self {
        let item = self.unknown_part().clone();
        let origin = item.origin().cloned().unwrap_or_default();
        let values = vec![origin.into(), Self::Int(length as i64), item];
        Self::Message(Arc::new(Message { shape: SHAPE.clone(), values }))
    }

    /// The length of an [unknown list](Self::unknown_list).
    pub(crate) fn unknown_length(&self) -> Option<usize> {
        match self {
            Self::Message(message) if self.is_unknown() => match message.values.get(1)? {
                Self::Int(length) => Some(*length as usize),
                _ => None,
            },
            _ => None,
        }
    }

    /// What stands for a part of this unknown value, or for anything else that is made from it.
    pub(crate) fn unknown_part(&self) -> &Self {
        if let Self::Message(message) = self { message.values.get(2).unwrap_or(self) } else { self }
    }

    #[inline]
    pub(crate) fn is_unknown(&self) -> bool {
        self.origin().is_some()
    }

    /// Where it comes from, if it is unknown.
    #[inline]
    pub(crate) fn origin(&self) -> Option<&Text> {
        let Self::Message(message) = self else { return None };
        match message.values.as_slice() {
            [Self::Text(origin), ..] if Arc::ptr_eq(&message.shape, &SHAPE) => Some(origin),
            _ => None,
        }
    }
}
