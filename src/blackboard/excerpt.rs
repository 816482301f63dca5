//! As much of a value as viewers keep.

use std::sync::Arc;

use super::{Message, Value};

/// A value that is whole up to [`Excerpt::MAX_BYTES`], and beyond that has its long lists and strings cut short.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// What is kept.
    pub value: Value,
    /// Whether anything is missing.
    pub is_cut: bool,
    /// The least that it takes as JSON.
    pub(crate) bytes: usize,
}

impl Excerpt {
    /// The most that a whole value may take as JSON.
    pub const MAX_BYTES: usize = 64 << 10;
    /// How many items are left of a list that is cut.
    pub(crate) const ITEMS: usize = 3;
    /// How many bytes are left of a string that is cut.
    const TEXT: usize = 300;
    /// What is left of a value whose parts are too many even so.
    const LAST_RESORT: usize = 2048;

    /// The cost is bounded, however large `value` is.
    pub fn of(value: Value) -> Self {
        match value.json_bytes(Self::MAX_BYTES) {
            Some(bytes) => Self { value, is_cut: false, bytes },
            None => Self::cut(&value),
        }
    }

    /// The start of each list and string in `value`, in at most about 2 KiB.
    pub(crate) fn cut(value: &Value) -> Self {
        let mut parts = Self::LAST_RESORT;
        let short =
            shorten(value, &mut parts).and_then(|short| Some((short.json_bytes(Self::LAST_RESORT)?, short)));
        let (bytes, value) = short.unwrap_or_else(|| (Self::TEXT, value.abridged(Self::TEXT).into()));
        Self { value, is_cut: true, bytes }
    }

    /// Stands for a value of which nothing could be kept.
    pub(crate) fn missing() -> Self {
        Self { value: arcstr::literal!("…").into(), is_cut: true, bytes: 0 }
    }
}

/// Gives up after visiting that many `parts`.
fn shorten(value: &Value, parts: &mut usize) -> Option<Value> {
    *parts = parts.checked_sub(1)?;
    let mut all = |values: &[Value]| values.iter().map(|one| shorten(one, parts)).collect::<Option<Vec<_>>>();
    Some(match value {
        Value::Text(_) => value.abridged(Excerpt::TEXT).into(),
        Value::Bytes(bytes) => Value::Bytes(Arc::new(bytes[..bytes.len().min(Excerpt::ITEMS)].to_vec())),
        Value::List(items) => all(&items[..items.len().min(Excerpt::ITEMS)])?.into(),
        Value::Message(message) => {
            Value::Message(Arc::new(Message { shape: message.shape.clone(), values: all(&message.values)? }))
        }
        scalar => scalar.clone(),
    })
}

impl Value {
    /// The least that the value takes as JSON, unless that is above `limit`, which also bounds the cost.
    pub(crate) fn json_bytes(&self, limit: usize) -> Option<usize> {
        fn left_after(value: &Value, left: usize) -> Option<usize> {
            match value {
                Value::Text(text) => left.checked_sub(text.len() + 2),
                Value::Bytes(bytes) => left.checked_sub(2 * bytes.len()),
                Value::List(items) => {
                    items.iter().try_fold(left.checked_sub(items.len())?, |left, item| left_after(item, left))
                }
                Value::Message(message) => message
                    .fields()
                    .try_fold(left, |left, (name, part)| left_after(part, left.checked_sub(name.len() + 4)?)),
                _ => left.checked_sub(1),
            }
        }
        left_after(self, limit).map(|left| limit - left)
    }
}
