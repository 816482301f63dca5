//! Bounds on the work that a script does, and on the values that a tree builds.

use std::cell::Cell;

use super::Value;

/// The steps that one run of a script may take. A step is about one operator, one item or 16 bytes of text.
const MAX_STEPS: usize = 10_000_000;
/// The values that a list or record may hold at all its levels, with 16 bytes of text counted as one.
/// A part that is held twice counts twice, since whoever prints or sends the value meets it twice.
const MAX_SIZE: usize = 4_000_000;
/// How deep lists and records may nest.
const MAX_NESTING: usize = 64;
/// The longest string, in bytes.
const MAX_TEXT: usize = 16 << 20;

/// A bound that has been passed.
#[derive(Debug, thiserror::Error)]
pub enum Limit {
    /// On the work of one run of a script.
    #[error("the work has grown past the limit of {MAX_STEPS} steps")]
    Steps,
    /// On all that a list or record holds.
    #[error("a list or record has grown past the limit of {MAX_SIZE} values")]
    Size,
    /// On lists and records within each other.
    #[error("lists and records nest deeper than the limit of {MAX_NESTING}")]
    Nesting,
    /// On a string's length.
    #[error("a string has grown past {MAX_TEXT} bytes")]
    Text,
}

/// The steps that are left. Work is paid for before it is done.
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    pub fn new() -> Self {
        Self(Cell::new(MAX_STEPS))
    }

    #[inline]
    pub fn spend(&self, steps: usize) -> Result<(), Limit> {
        self.0.set(self.0.get().checked_sub(steps).ok_or(Limit::Steps)?);
        Ok(())
    }

    /// Pays for one pass over `value`, if it is a string.
    #[inline]
    pub fn scan(&self, value: &Value) -> Result<(), Limit> {
        if let Value::Text(text) = value { self.spend(text.len() / 16) } else { Ok(()) }
    }

    /// Appends `part` to a string that is being built.
    #[inline]
    pub fn push(&self, text: &mut String, part: &str) -> Result<(), Limit> {
        if text.len() + part.len() > MAX_TEXT {
            return Err(Limit::Text);
        }
        self.spend(1 + part.len() / 16).map(|()| text.push_str(part))
    }

    /// The size of `value`, which is to lie within `levels` lists and records.
    pub fn measure(&self, value: &Value, levels: usize) -> Result<usize, Limit> {
        let mut size = 0;
        add_size(value, MAX_NESTING.checked_sub(levels).ok_or(Limit::Nesting)?, &mut size)?;
        self.spend(size).map(|()| size)
    }
}

/// `size`, if a value may have it.
pub(super) fn allowed(size: usize) -> Result<usize, Limit> {
    if size > MAX_SIZE { Err(Limit::Size) } else { Ok(size) }
}

#[inline(always)]
fn add_size(value: &Value, levels: usize, size: &mut usize) -> Result<(), Limit> {
    let (bytes, parts) = match value {
        Value::Text(text) => (text.len(), None),
        Value::Bytes(bytes) => (bytes.len(), None),
        Value::List(items) => (0, Some(items.as_slice())),
        // The names of a message's fields belong to its type.
        Value::Message(message) if !message.shape.type_name.is_empty() => (0, Some(&message.values[..])),
        Value::Message(record) => {
            (record.shape.fields.iter().map(|name| name.len() & !15).sum(), Some(&record.values[..]))
        }
        _ => (0, None),
    };
    *size = allowed(*size + 1 + bytes / 16)?;
    parts.map_or(Ok(()), |parts| add_sizes(parts, levels, size))
}

fn add_sizes(parts: &[Value], levels: usize, size: &mut usize) -> Result<(), Limit> {
    let levels = levels.checked_sub(1).ok_or(Limit::Nesting)?;
    for part in parts {
        add_size(part, levels, size)?;
    }
    Ok(())
}
