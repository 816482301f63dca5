//! Finds the entries that each tick writes.

use super::snapshot::EntryChange;
use crate::blackboard::Blackboard;

/// The most that one value may take as JSON. To share a larger one would make the tree copy it at its next change.
const VALUE_BYTES: usize = 4 << 10;
/// The same for all the values of one tick. It bounds the time that they take.
const TICK_BYTES: usize = 16 << 10;

/// How often each entry had been written at the last look.
#[derive(Default)]
pub(super) struct WriteCounts(Vec<u64>);

impl WriteCounts {
    /// Adds the entries that have been written since the last call to `changes`.
    pub fn find_changes(&mut self, blackboard: &Blackboard, changes: &mut Vec<EntryChange>) {
        self.0.resize(blackboard.slots(), 0);
        let mut left = TICK_BYTES;
        for (index, (writes, seen)) in blackboard.write_counts().zip(&mut self.0).enumerate() {
            if std::mem::replace(seen, writes) != writes
                && let Some((scope, key, held)) = blackboard.shown_entry(index)
            {
                let limit = VALUE_BYTES.min(left);
                let bytes = held.and_then(|value| value.json_bytes(limit));
                // Finding that a value is too large has its cost too.
                left -= bytes.unwrap_or(limit / 4);
                let (key, value, is_unset) = (key.clone(), bytes.and(held).cloned(), held.is_none());
                changes.push(EntryChange { scope, key, value, is_unset, bytes: bytes.unwrap_or(0) });
            }
        }
    }
}
