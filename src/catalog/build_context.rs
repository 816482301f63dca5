//! What the nodes of one tree are built against, and what the names in their scripts mean there.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::key_use::KeyUse;
use crate::blackboard::{Blackboard, Scope, Slot, Text, Value};
use crate::script::{Access, Names, Script};
use crate::source::xml::Attribute;
use crate::source::{Fault, Faults, Place};
use crate::tree::Input;

/// What the builders of one tree's nodes share.
pub(crate) struct BuildContext<'a> {
    /// False for a tree that the main one does not use, which is built only to find its faults.
    pub is_main: bool,
    /// False for a tree that is only checked or rehearsed.
    pub will_run: bool,
    pub faults: &'a mut Faults,
    pub blackboard: Blackboard,
    pub keys: KeyUse,
    pub ros: std::sync::Arc<dyn super::RosBackend>,
    /// The ports of the manifest's ROS leaf that is being built, which its condition can name.
    pub locals: Vec<(Text, Input<Value>)>,
    /// The attribute that each entry was given by, if it holds a literal for a port of a manifest's node.
    pub literals: FxHashMap<Slot, Attribute>,
}

/// The value that a condition tests.
pub(crate) struct Subject<'a> {
    pub name: &'a str,
    pub slot: Slot,
    pub constants: &'a dyn Fn(&str) -> Option<Value>,
    pub reads: Vec<String>,
    /// The keys and the constants that the condition names.
    pub keys: Vec<(Text, Slot)>,
    pub named: RefCell<Vec<(Text, Value)>>,
}

/// The names that one script can see.
struct ScriptNames<'a, 'b, 'c> {
    context: &'a mut BuildContext<'b>,
    scope: Scope,
    place: Place,
    subject: Option<&'a mut Subject<'c>>,
}

impl ScriptNames<'_, '_, '_> {
    fn local(&self, name: &str) -> Option<&Input<Value>> {
        self.context.locals.iter().find(|(port, _)| port == name).map(|(_, input)| input)
    }
}

impl Names for ScriptNames<'_, '_, '_> {
    fn slot(&mut self, name: &str, written: bool) -> Slot {
        if let Some(subject) = self.subject.as_ref().filter(|subject| subject.name == name) {
            return subject.slot;
        }
        let slot = match self.local(name) {
            Some(Input::Key(slot)) => *slot,
            _ => self.context.blackboard.resolve(self.scope, name),
        };
        self.subject.iter_mut().for_each(|subject| subject.keys.push((name.into(), slot)));
        if written {
            self.context.keys.mark_written(slot)
        } else {
            self.context.keys.read(slot, self.place)
        }
        slot
    }

    fn constant(&self, name: &str) -> Option<Value> {
        let value = match (self.local(name), &self.subject) {
            (_, Some(subject)) if subject.name == name => None,
            (Some(local), _) => local.literal().cloned(),
            (None, subject) => (subject.as_ref().and_then(|subject| (subject.constants)(name)))
                .or_else(|| self.context.blackboard.constants.get(name).cloned()),
        }?;
        self.subject.iter().for_each(|subject| subject.named.borrow_mut().push((name.into(), value.clone())));
        Some(value)
    }

    fn read(&mut self, slot: Slot, path: &str) {
        if let Some(subject) = self.subject.as_mut().filter(|subject| subject.slot == slot) {
            subject.reads.push(path.to_owned());
        }
    }

    fn changed(&mut self, slot: Slot) {
        self.context.keys.change(slot);
    }

    fn optional(&mut self, slot: Slot) {
        self.context.keys.mark_written(slot);
    }
}

impl BuildContext<'_> {
    /// With `is_test`, the script is run for its verdict.
    pub(crate) fn compile(
        &mut self,
        attribute: &Attribute,
        scope: Scope,
        subject: Option<&mut Subject>,
        is_test: bool,
    ) -> Result<Script, Fault> {
        let script =
            compile(attribute, &mut ScriptNames { context: self, scope, place: attribute.place, subject })?;
        if let Some(reason) = script.reason().filter(|_| attribute.name == "_onFailure") {
            self.keys.write(reason);
        }
        let types = &mut self.keys.types;
        script.accesses(is_test, &mut |access| match access {
            Access::Write(slot, source) => types.write(slot, source),
            Access::Change(slot, part) => types.change(slot, part),
            Access::Read(source, need) => types.read(source, need, attribute),
        });
        Ok(script)
    }
}

pub(super) fn compile(attribute: &Attribute, names: &mut dyn Names) -> Result<Script, Fault> {
    Script::compile(&attribute.value, names).map_err(|error| {
        let column = attribute.value[..error.offset].chars().count() + 1;
        attribute.fault(format_args!("`{}`: {error} (at character {column} of the script)", attribute.name))
    })
}
