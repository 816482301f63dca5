//! Follows a run's blackboard, from each tick's changes and from the samples of all of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::allowance::Allowance;
use crate::blackboard::{Excerpt, Text, Value};
use crate::executor::{Entry, Snapshot};
use crate::tree::Scopes;
use crate::view::format::{EntryDetail, MAX_ENTRY_TEXT, Payload};

pub struct Entries {
    /// Each entry as text, cut short.
    pub texts: Arc<BTreeMap<Text, Text>>,
    sample: Arc<Vec<Entry>>,
    /// For the entries whose text is cut: the latest value, and what is kept of it.
    long: HashMap<Text, (Value, Payload)>,
    /// In how many ticks each entry has been written since its value was last taken.
    missed: HashMap<Text, u64>,
    allowance: Allowance,
    details: BTreeMap<Text, EntryDetail>,
}

impl Entries {
    pub fn new(allowance: Allowance) -> Self {
        let (texts, sample, long, missed, details) = Default::default();
        Self { texts, sample, long, missed, allowance, details }
    }

    /// Brings `texts` up to date, and gives what there is to add about the entries that have changed.
    pub fn update(&mut self, snapshot: &Snapshot, scopes: &Scopes) -> BTreeMap<Text, EntryDetail> {
        self.allowance.fill(snapshot.elapsed);
        for change in &snapshot.changes {
            let key = Text::from(scopes.qualify(change.scope, &change.key));
            match &change.value {
                _ if change.is_unset => self.remove(&key),
                // The other half is kept for the samples' whole values.
                Some(value) if self.allowance.is_half_full() => {
                    let skipped = self.missed.remove(&key).unwrap_or(0);
                    let bytes = self.set(key, value, skipped, true);
                    self.allowance.spend(bytes);
                }
                _ => *self.missed.entry(key).or_default() += 1,
            }
        }
        if !Arc::ptr_eq(&self.sample, &snapshot.blackboard) {
            self.sample = snapshot.blackboard.clone();
            let mut gone: HashSet<_> = self.texts.keys().cloned().collect();
            for entry in snapshot.blackboard.iter() {
                let key = Text::from(scopes.qualify(entry.scope, &entry.key));
                gone.remove(&key);
                // The last of those writes gave this value.
                let skipped = self.missed.remove(&key).map_or(0, |writes| writes - 1);
                self.set(key, &entry.value, skipped, !snapshot.is_abridged);
            }
            gone.iter().for_each(|key| self.remove(key));
        }
        std::mem::take(&mut self.details)
    }

    fn remove(&mut self, key: &Text) {
        Arc::make_mut(&mut self.texts).remove(key);
        self.long.remove(key);
        self.missed.remove(key);
    }

    /// Returns the bytes that a new text takes.
    fn set(&mut self, key: Text, value: &Value, skipped: u64, is_whole: bool) -> usize {
        if self.long.get(&key).is_some_and(|(known, _)| is_shared(known, value)) {
            return 0;
        }
        let text = value.abridged(MAX_ENTRY_TEXT);
        let is_new_text = self.texts.get(&key).is_none_or(|known| *known != text);
        let (before, mut payload) = (self.long.remove(&key), None);
        if is_whole && text.len() > MAX_ENTRY_TEXT {
            let (kept, bytes) = Payload::of(&Excerpt::of(value.clone()));
            if is_new_text || before.is_none_or(|(_, known)| known != kept) {
                payload = Some(if self.allowance.spend(bytes) { kept.clone() } else { Payload::MISSING });
            }
            self.long.insert(key.clone(), (value.clone(), kept));
        }
        if payload.is_some() || (is_new_text && skipped > 0) {
            self.details.insert(key.clone(), EntryDetail { payload: payload.unwrap_or_default(), skipped });
        }
        if !is_new_text {
            return 0;
        }
        let bytes = key.len() + text.len();
        Arc::make_mut(&mut self.texts).insert(key, text.into());
        bytes
    }
}

/// Whether they are plainly the same, without a look at their parts.
fn is_shared(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => Text::ptr_eq(a, b),
        (Value::Bytes(a), Value::Bytes(b)) => Arc::ptr_eq(a, b),
        (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b),
        (Value::Message(a), Value::Message(b)) => Arc::ptr_eq(a, b),
        _ => false,
    }
}
