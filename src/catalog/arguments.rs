//! What a use of a manifest's node gives to its ports, and how the node's logic comes to see that.

use std::borrow::Cow;

use super::build_context::BuildContext;
use super::port::{Port, with_unit};
use crate::blackboard::{Scope, Slot, Text, Type};
use crate::source::xml::Attribute;
use crate::tree::Input;

/// What is left of the ports of a manifest's node, once its attributes are those of the node that it stands for.
#[derive(Default)]
pub(crate) struct Arguments {
    /// The ports that a ROS leaf's condition can name, with their values.
    pub locals: Vec<(Port, Attribute)>,
    /// The attributes whose bare numbers have a unit.
    pub units: Vec<(Text, &'static str)>,
    /// The field that each port stands for, if it stands for one.
    pub fields: Vec<(Text, Text)>,
    /// In a rehearsal, the stub that takes the node's place and keeps its ports.
    pub stub: Option<usize>,
}

impl BuildContext<'_> {
    /// `attributes`, in which each key that needs a unit is replaced by its value at load.
    pub(crate) fn with_units<'a>(
        &mut self,
        attributes: &'a [Attribute],
        arguments: Option<&Arguments>,
        scope: Scope,
    ) -> Cow<'a, [Attribute]> {
        let mut attributes = Cow::from(attributes);
        for (name, unit) in arguments.iter().flat_map(|arguments| &arguments.units) {
            let Some(attribute) = attributes.to_mut().iter_mut().find(|one| one.name == *name) else {
                continue;
            };
            let Some(slot) = attribute.key().map(|key| self.blackboard.resolve(scope, key)) else { continue };
            match self.blackboard.read::<Text>(slot) {
                Ok(value) => attribute.value = with_unit(&value, unit),
                Err(cause) if self.is_main => self
                    .faults
                    .error(attribute.fault(format_args!(
                        "a port with a unit must be known when the tree loads: {cause}"
                    ))),
                Err(_) => {}
            }
        }
        attributes
    }

    /// The values that a ROS leaf's condition has under the names of its ports.
    pub(crate) fn bind_locals(&mut self, arguments: Option<&Arguments>, scope: Scope) {
        for (port, given) in arguments.iter().flat_map(|arguments| &arguments.locals) {
            let input = match given.key() {
                Some(key) => Input::Key(self.blackboard.resolve(scope, key)),
                None => Input::Literal(port.literal(&given.value)),
            };
            self.locals.push((port.name.clone(), input));
        }
    }

    /// If `slot` holds a literal that a template was given, checks that against a `port` that reads it at `reader`.
    pub(crate) fn check_literal(&mut self, slot: Slot, port: &Port, reader: &Attribute) {
        let Some(given) = self.literals.get(&slot) else { return };
        if let Err(cause) = port.check_literal(&port.with_unit(&given.value)) {
            let given = Attribute { origin: Some(reader.place), ..given.clone() };
            self.faults.error(given.fault(format_args!("`{}`: {cause}", given.name)));
        }
    }

    /// Makes the scope of one use of a script or a piece of tree. Its ports are keys there, and all others are its own.
    pub(crate) fn enter(&mut self, ports: &[Port], attributes: &[Attribute], outer: Scope) -> Scope {
        let scope = self.blackboard.add_scope(outer, false);
        for port in ports {
            let given = attributes.iter().find(|attribute| attribute.name == port.name);
            if let Some(key) = given.and_then(Attribute::key) {
                let slot = self.blackboard.resolve(outer, key);
                self.blackboard.remap(scope, port.name.clone(), slot);
                continue;
            }
            let slot = self.blackboard.resolve(scope, &port.name);
            self.keys.write(slot);
            if let Some(text) = given.map(|given| &given.value).or(port.default.as_ref()) {
                // A new entry takes any type, and then any value.
                let _ = self.blackboard.declare(slot, Type::Any);
                let _ = self.blackboard.set(slot, port.literal(text));
                self.literals.extend(given.map(|given| (slot, given.clone())));
            }
        }
        scope
    }
}
