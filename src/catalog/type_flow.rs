//! Follows types from the writers of each key to its readers.
//!
//! A key has a type only if all its writers are known to agree on one, so the order of the writes does not matter.

use rustc_hash::FxHashMap;

use crate::blackboard::{Blackboard, KeyType, Need, Slot, Text, ValueSource};
use crate::source::xml::Attribute;
use crate::source::{Fault, Faults, Place};

/// How many copies and parts a type is followed through.
const MAX_STEPS: usize = 200;

#[derive(Default)]
struct Writes {
    unknown: usize,
    whole: Vec<ValueSource>,
    /// The parts that are given new values. A number or a string in a message keeps its type.
    parts: Vec<ValueSource>,
}

struct Read {
    source: ValueSource,
    need: Need,
    attribute: Text,
    place: Place,
    declared_at: Option<Place>,
}

/// What is written to each key, and what is needed of it.
#[derive(Default)]
pub(crate) struct TypeFlow {
    writes: FxHashMap<Slot, Writes>,
    reads: Vec<Read>,
    /// Whether something may write keys that it does not name.
    pub has_hidden_writes: bool,
}

impl TypeFlow {
    pub fn write(&mut self, slot: Slot, source: ValueSource) {
        let writes = self.writes.entry(slot).or_default();
        match source {
            ValueSource::Unknown => writes.unknown += 1,
            known => writes.whole.push(known),
        }
    }

    /// Says what the latest write of an unknown value to `slot` writes.
    pub fn explain(&mut self, slot: Slot, source: ValueSource) {
        self.writes.entry(slot).and_modify(|writes| writes.unknown = writes.unknown.saturating_sub(1));
        self.write(slot, source);
    }

    pub fn change(&mut self, slot: Slot, part: ValueSource) {
        self.writes.entry(slot).or_default().parts.push(part);
    }

    pub fn read(&mut self, source: ValueSource, need: Need, attribute: &Attribute) {
        if !matches!(source, ValueSource::Unknown) {
            let Attribute { name, place, origin: declared_at, .. } = attribute;
            self.reads.push(Read {
                source,
                need,
                attribute: name.clone(),
                place: *place,
                declared_at: *declared_at,
            });
        }
    }

    /// Reports each read that no value of its key's type can satisfy.
    pub fn check(&self, blackboard: &Blackboard, faults: &mut Faults) {
        if self.has_hidden_writes {
            return;
        }
        let parts = self.writes.keys().filter(|slot| blackboard.whole(**slot).is_some());
        let changed =
            parts.flat_map(|&part| std::iter::successors(Some(part), |&slot| blackboard.whole(slot)).last());
        let mut solver = Solver { flow: self, blackboard, types: changed.map(|slot| (slot, None)).collect() };
        for Read { source, need, attribute, place, declared_at } in &self.reads {
            let met = solver.type_of(source, 0).and_then(|found| match found {
                Some(found) => found.meets(*need).map_err(|cause| solver.blame(source, found, &cause)),
                None => Ok(()),
            });
            if let Err(cause) = met {
                let mut fault = Fault::at(*place, format_args!("`{attribute}`: {cause}"));
                fault.origin = declared_at.filter(|declared_at| declared_at != place);
                faults.error(fault);
                if faults.is_hopeless() {
                    return;
                }
            }
        }
    }
}

struct Solver<'a> {
    flow: &'a TypeFlow,
    blackboard: &'a Blackboard,
    /// The type of each entry that has been asked for. It is unknown while it is being found.
    types: FxHashMap<Slot, Option<KeyType>>,
}

impl Solver<'_> {
    /// Fails if `source` is a part that cannot exist.
    fn type_of(&mut self, source: &ValueSource, steps: usize) -> Result<Option<KeyType>, String> {
        Ok(match source {
            _ if steps > MAX_STEPS => None,
            ValueSource::Unknown => None,
            ValueSource::Of(known) => Some(*known),
            ValueSource::Key(slot) => match self.blackboard.as_part(*slot) {
                Some(part) => self.type_of(&part, steps + 1)?,
                None => self.entry(*slot, steps + 1),
            },
            ValueSource::Part(whole, field) => match self.type_of(whole, steps + 1)? {
                Some(found) => {
                    found.part(field.as_deref()).map_err(|cause| self.blame(whole, found, &cause))?
                }
                None => None,
            },
            ValueSource::Sum(sides) => {
                let is_number = |side| self.type_of(side, steps + 1) == Ok(Some(KeyType::Number));
                sides.iter().rev().any(is_number).then_some(KeyType::Number)
            }
        })
    }

    fn entry(&mut self, slot: Slot, steps: usize) -> Option<KeyType> {
        let writes = self.flow.writes.get(&slot).filter(|writes| writes.unknown == 0)?;
        if let Some(known) = self.types.get(&slot) {
            return *known;
        }
        self.types.insert(slot, None);
        let mut written = writes.whole.iter().map(|source| self.type_of(source, steps).ok().flatten());
        let first = written.next()??;
        let agreed = written.all(|other| other == Some(first)).then_some(first);
        self.types.insert(slot, agreed);
        // A part that cannot exist is reported where it is assigned.
        let is_kept =
            |part| self.type_of(part, steps).map_or(true, |found| found.is_some_and(KeyType::is_scalar));
        let kept = writes.parts.iter().all(is_kept).then_some(agreed).flatten();
        self.types.insert(slot, kept);
        kept
    }

    fn blame(&self, source: &ValueSource, found: KeyType, cause: &str) -> String {
        let name = self.spell(source).map_or("the value".into(), |name| format!("`{name}`"));
        format!("{name} is {found}, which {cause}")
    }

    fn spell(&self, source: &ValueSource) -> Option<String> {
        match source {
            ValueSource::Key(slot) => Some(self.blackboard.key(*slot).to_string()),
            ValueSource::Part(whole, Some(field)) => Some(format!("{}.{field}", self.spell(whole)?)),
            ValueSource::Part(whole, None) => Some(format!("{}[]", self.spell(whole)?)),
            _ => None,
        }
    }
}
