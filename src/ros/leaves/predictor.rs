//! A copy of a leaf's condition, for the thread that receives its messages.

use super::fields::Reading;
use super::size;
use crate::blackboard::{Blackboard, Scope, Slot, Text, Uses, Value};
use crate::script::{Names, Script};
use crate::tree::Condition;

/// Says what a condition would give, by the values that its keys had at the leaf's latest tick.
/// That decides only whether a tick is needed. The tick judges for itself.
pub(super) struct Predictor {
    script: Script,
    blackboard: Blackboard,
    subject: Slot,
    keys: Vec<CopiedKey>,
}

struct CopiedKey {
    original: Slot,
    copy: Slot,
    /// How often the original had been written when it was copied.
    writes: Option<u64>,
}

/// Gives names the meaning that they have in the original, on a blackboard of their own.
struct CopiedNames<'a>(&'a Condition, Blackboard);

impl Names for CopiedNames<'_> {
    fn slot(&mut self, name: &str, _written: bool) -> Slot {
        self.1.resolve(Scope::ROOT, name)
    }

    fn constant(&self, name: &str) -> Option<Value> {
        self.0.constants.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone())
    }
}

impl Predictor {
    /// `subject` is the name by which the condition knows the message.
    pub(super) fn of(condition: &Condition, subject: &str) -> Option<Self> {
        let mut names = CopiedNames(condition, Blackboard::default());
        let script = Script::compile(condition.text(), &mut names).ok()?;
        let key = |(name, original): &(Text, Slot)| CopiedKey {
            original: *original,
            copy: names.slot(name, false),
            writes: None,
        };
        let keys = condition.keys.iter().map(key).collect();
        Some(Self { script, subject: names.slot(subject, false), blackboard: names.1, keys })
    }

    /// Whether the condition depends on more than the message, so that the tick may judge otherwise.
    pub(super) fn can_err(&self) -> bool {
        !self.keys.is_empty() || self.script.uses() != Uses::default()
    }

    /// Copies the time, and the keys that have changed.
    pub(super) fn follow(&mut self, tree: &Blackboard) {
        self.blackboard.surroundings.now = tree.surroundings.now;
        for key in &mut self.keys {
            let writes = Some(tree.writes(key.original));
            if std::mem::replace(&mut key.writes, writes) != writes {
                if let Some(old) = self.blackboard.get(key.copy).cloned() {
                    self.blackboard.unset(key.copy);
                    let bytes = size::bytes(&old);
                    size::free(old, bytes);
                }
                // An entry without a type takes any value.
                let _ = tree.get(key.original).map(|value| self.blackboard.set(key.copy, value.clone()));
                if tree.is_untyped(key.original) {
                    self.blackboard.mark_untyped(key.copy);
                }
            }
        }
    }

    /// `None` if the script fails.
    pub(super) fn holds(&mut self, reading: &Reading) -> Option<bool> {
        // A leaf writes its outputs first, and its condition may read them.
        for (output, value) in &reading.outputs {
            for key in self.keys.iter().filter(|key| Some(key.original) == output.slot()) {
                self.blackboard.set(key.copy, value.clone()).ok()?;
            }
        }
        self.blackboard.set(self.subject, reading.subject.clone()?).ok()?;
        let holds = self.script.test(&mut self.blackboard).ok();
        self.blackboard.unset(self.subject);
        holds
    }
}
