//! Finds the keys that a tree reads and never writes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::type_flow::TypeFlow;
use crate::blackboard::{Blackboard, Scope, Slot, Text, ValueSource};
use crate::source::{Fault, Faults, Place, Severity};
use crate::tree::NodeId;

/// Which keys a tree reads and writes.
#[derive(Default)]
pub(crate) struct KeyUse {
    first_reads: FxHashMap<Slot, Place>,
    written: FxHashSet<Slot>,
    /// Keys that hold the name of another key to write.
    holders: Vec<Slot>,
    has_unknown_writes: bool,
    /// The node that is being built.
    pub node: Option<NodeId>,
    pub readers: Vec<(Slot, NodeId)>,
    pub writers: Vec<(Slot, NodeId)>,
    /// The leaves that send their goals again when those change.
    pub updating: Vec<NodeId>,
    /// The keys in goals that are not updated.
    pub sent_once: Vec<(Slot, NodeId, Place)>,
    pub types: TypeFlow,
}

impl KeyUse {
    pub fn read(&mut self, slot: Slot, place: Place) {
        self.first_reads.entry(slot).or_insert(place);
        let reader = self.node.map(|node| (slot, node));
        self.readers.extend(reader.filter(|reader| self.readers.last() != Some(reader)));
    }

    /// Notes the write of a value of unknown type.
    pub fn write(&mut self, slot: Slot) {
        self.types.write(slot, ValueSource::Unknown);
        self.mark_written(slot);
    }

    /// Notes a write whose type [`types`](Self::types) is told of separately.
    pub fn mark_written(&mut self, slot: Slot) {
        self.written.insert(slot);
        self.change(slot);
    }

    /// A write that may need the entry to have a value.
    pub fn change(&mut self, slot: Slot) {
        let writer = self.node.map(|node| (slot, node));
        self.writers.extend(writer.filter(|writer| self.writers.last() != Some(writer)));
    }

    pub fn write_named_by(&mut self, holder: Slot) {
        self.holders.push(holder);
        self.types.has_hidden_writes = true;
    }

    pub fn write_any(&mut self) {
        self.has_unknown_writes = true;
        self.types.has_hidden_writes = true;
    }

    fn may_write_any(&self) -> bool {
        self.has_unknown_writes || self.holders.iter().any(|holder| self.written.contains(holder))
    }

    pub fn root_reads(&self, blackboard: &Blackboard) -> Vec<Text> {
        root_keys(self.first_reads.keys(), blackboard)
    }

    pub fn root_writes(&self, blackboard: &Blackboard) -> Option<Vec<Text>> {
        (!self.may_write_any()).then(|| root_keys(self.written.iter(), blackboard))
    }

    pub fn warn_of_unwritten(&self, blackboard: &Blackboard, faults: &mut Faults) {
        if self.may_write_any() {
            return;
        }
        // Writing a part writes the entry that holds it.
        let entry = |slot| std::iter::successors(Some(slot), |&slot| blackboard.whole(slot)).last();
        let written: FxHashSet<_> = self.written.iter().map(|&slot| entry(slot)).collect();
        let is_written = |slot| written.contains(&entry(slot));
        let mut unwritten: Vec<_> = self.first_reads.iter().filter(|(slot, _)| !is_written(**slot)).collect();
        unwritten.sort_by_key(|(slot, place)| (**place, blackboard.key(**slot)));
        unwritten.dedup_by_key(|(slot, place)| (**place, blackboard.key(**slot)));
        for (&slot, &place) in unwritten {
            if faults.is_full(Severity::Warning) {
                return;
            }
            let key = blackboard.key(slot);
            let others = || self.written.iter().map(|&slot| blackboard.key(slot));
            let fault = Fault::at(place, format_args!("`{key}` is read but never written"));
            faults.warn(match others().take(1000).any(|other| other == key) {
                true => Fault::at(
                    place,
                    format_args!(
                        "`{key}` is read but never written here; another tree's `{key}` needs a remap or a port"
                    ),
                ),
                false => fault.suggest(key, others()),
            });
        }
    }
}

/// The main tree's keys among `slots`, and among the entries of which those are fields.
fn root_keys<'a>(slots: impl Iterator<Item = &'a Slot>, blackboard: &Blackboard) -> Vec<Text> {
    let owners = slots
        .flat_map(|&slot| [Some(slot), blackboard.whole(slot)])
        .flatten()
        .map(|slot| blackboard.owner(slot));
    owners.filter(|(scope, _)| *scope == Scope::ROOT).map(|(_, key)| key.clone()).collect()
}
