//! Compiles an attribute's script, giving its names their meaning.

use super::Fault;
use super::build::Site;
use super::source::Place;
use super::xml::Attribute;
use crate::blackboard::{Scope, Slot, Value};
use crate::script::{Names, Script};

/// The value that a condition tests.
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub slot: Slot,
    pub constants: &'a dyn Fn(&str) -> Option<Value>,
    pub reads: Vec<String>,
}

/// The names that one script can see.
struct Visible<'a, 'b, 'c> {
    site: &'a mut Site<'b>,
    scope: Scope,
    place: Place,
    subject: Option<&'a mut Subject<'c>>,
}

impl Names for Visible<'_, '_, '_> {
    fn slot(&mut self, name: &str, written: bool) -> Slot {
        if let Some(subject) = self.subject.as_ref().filter(|subject| subject.name == name) {
            return subject.slot;
        }
        let slot = self.site.blackboard.resolve(self.scope, name);
        if written {
            self.site.keys.write(slot)
        } else {
            self.site.keys.read(slot, self.place)
        }
        slot
    }

    fn constant(&self, name: &str) -> Option<Value> {
        (self.subject.as_ref()?.constants)(name)
    }

    fn read(&mut self, slot: Slot, path: &str) {
        if let Some(subject) = self.subject.as_mut().filter(|subject| subject.slot == slot) {
            subject.reads.push(path.to_owned());
        }
    }
}

impl Site<'_> {
    pub(super) fn compile(
        &mut self,
        attribute: &Attribute,
        scope: Scope,
        subject: Option<&mut Subject>,
    ) -> Result<Script, Fault> {
        let mut names = Visible { site: self, scope, place: attribute.place, subject };
        Script::compile(&attribute.value, &mut names).map_err(|error| {
            let column = attribute.value[..error.offset].chars().count() + 1;
            attribute
                .fault(format_args!("`{}`: {error}, at character {column} of the script", attribute.name))
        })
    }
}
