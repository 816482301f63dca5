//! What a node's builder is given.

use std::fmt::Display;
use std::time::Duration;

use super::build::Site;
use super::definition::Definition;
use super::names::Subject;
use super::xml::Attribute;
use super::{Built, Fault, Kind, Purpose};
use crate::blackboard::{FromValue, Scope, Slot, Text, Type, Value};
use crate::tree::{Code, Condition, EntryName, Input, Output};
use crate::worker::{Action, WorkerLeaf};

/// What an attribute holds.
#[derive(Clone, Debug)]
pub enum Binding {
    /// A value, as it was written.
    Literal(Text),
    /// A `{key}`.
    Key(Slot),
}

/// An attribute of a [message port](super::Port::message).
#[derive(Clone, Debug)]
pub struct Field {
    /// The whole attribute's name, such as `goal.pose.x`.
    pub attribute: Text,
    /// The part after the port's name and its dot. Empty for the whole message.
    pub path: Text,
    /// What it holds. For an output, that is always a key.
    pub binding: Binding,
}

/// The attributes of one instance of a node. Unknown ports, missing ones and literals of the wrong type have already
/// been refused.
pub struct Spec<'a, 'b> {
    definition: &'a Definition<'a>,
    kind: &'a Kind,
    scope: Scope,
    site: &'a mut Site<'b>,
}

impl<'a, 'b> Spec<'a, 'b> {
    pub(super) fn new(
        definition: &'a Definition,
        kind: &'a Kind,
        scope: Scope,
        site: &'a mut Site<'b>,
    ) -> Self {
        Self { definition, kind, scope, site }
    }

    /// The node's `name`, or else its ID.
    pub fn name(&self) -> &Text {
        &self.definition.name
    }

    /// False if the node is built only to find faults, so that it should not connect to anything.
    pub fn will_run(&self) -> bool {
        self.site.is_main && matches!(self.site.purpose, Purpose::Run)
    }

    /// Whether the tree gives the port.
    pub fn has(&self, port: &str) -> bool {
        self.definition.attribute(port).is_some()
    }

    /// A port's text as it was written, or its default.
    pub fn text(&self, port: &str) -> Option<&'a Text> {
        let written = self.definition.attribute(port).map(|attribute| &attribute.value);
        written.or_else(|| self.kind.port(port)?.default.as_ref())
    }

    /// An input that is mandatory or has a default.
    pub fn input<T: FromValue>(&mut self, port: &str) -> Result<Input<T>, Fault> {
        self.optional(port)?.ok_or_else(|| self.missing(port))
    }

    /// An input that may be left out.
    pub fn optional<T: FromValue>(&mut self, port: &str) -> Result<Option<Input<T>>, Fault> {
        if let Some(slot) = self.slot(port) {
            return Ok(Some(Input::Key(slot)));
        }
        let parse = |text: &Text| T::from_value(&Value::Text(text.clone())).map(Input::Literal);
        self.text(port)
            .map(parse)
            .transpose()
            .map_err(|cause| self.fault(port, format_args!("`{port}`: {cause}")))
    }

    /// An input that is needed at load: a literal, or a key that a subtree's attribute or an initial entry has set.
    pub fn constant<T: FromValue>(&mut self, port: &str) -> Result<Option<T>, Fault> {
        let value = self.optional(port)?.map(|input| input.get(&self.site.blackboard)).transpose();
        value.map_err(|cause| {
            self.fault(port, format_args!("`{port}` must be known when the tree loads: {cause}"))
        })
    }

    /// An output. It is not connected if the tree leaves it out.
    pub fn output(&mut self, port: &str) -> Output {
        self.slot(port).map(Output::from).unwrap_or_default()
    }

    /// The attributes of a message port, in the order in which they were written.
    pub fn fields(&mut self, port: &str) -> Vec<Field> {
        let Some(port) = self.kind.port(port) else { return Vec::new() };
        let field = |attribute: &Attribute| Field {
            attribute: attribute.name.clone(),
            path: attribute.name.get(port.name.len() + 1..).unwrap_or_default().into(),
            binding: match attribute.key() {
                Some(key) => Binding::Key(self.site.blackboard.resolve(self.scope, key)),
                None => Binding::Literal(attribute.value.clone()),
            },
        };
        self.definition
            .attributes
            .iter()
            .filter(|attribute| port.matches(&attribute.name))
            .map(field)
            .collect()
    }

    /// A script that tests a value, which it knows as `subject`. Other names are `constants`, or else keys.
    pub fn condition(
        &mut self,
        port: &str,
        subject: &str,
        constants: impl Fn(&str) -> Option<Value>,
    ) -> Result<Option<Condition>, Fault> {
        let Some(attribute) = self.definition.attribute(port) else { return Ok(None) };
        let slot = self.site.blackboard.add_private(self.scope, subject);
        let mut subject = Subject { name: subject, slot, constants: &constants, reads: Vec::new() };
        let script = self.site.compile(attribute, self.scope, Some(&mut subject))?;
        Ok(Some(Condition { script, subject: slot, reads: subject.reads }))
    }

    /// Makes `action` a worker, by the halting rules. The kind needs [its ports](Kind::with_worker_ports).
    pub fn worker(&mut self, action: impl Action) -> Result<Built, Fault> {
        let (urgent, halt_timeout) = (self.constant("urgent")?, self.constant::<Duration>("halt_timeout")?);
        Ok(Built::leaf(WorkerLeaf::new(action, urgent == Some(true), halt_timeout)).working())
    }

    /// Holds back the run's first tick, for 1 s at most, until `is_ready` has returned true. It is polled.
    pub fn ready_when(&mut self, is_ready: impl FnMut() -> bool + Send + 'static) {
        self.site.readiness.push(Box::new(is_ready));
    }

    /// A fault at an attribute, or at the node if it has no such attribute.
    pub fn fault(&self, attribute: &str, message: impl Display) -> Fault {
        match self.definition.attribute(attribute) {
            Some(attribute) => attribute.fault(message),
            None => Fault::at(self.definition.place, message),
        }
    }

    /// Records a fault, and lets the builder go on to find more.
    pub fn report(&mut self, fault: Fault) {
        self.site.faults.error(fault);
    }

    /// Records a warning.
    pub fn warn(&mut self, fault: Fault) {
        self.site.faults.warn(fault);
    }

    pub(super) fn children(&self) -> usize {
        self.definition.children.len()
    }

    pub(super) fn without_ros(&self) -> Result<Built, Fault> {
        match self.will_run() {
            true => Err(self.fault("", format_args!("`{}` needs the ROS node", self.kind.id))),
            false => Ok(Built::placeholder()),
        }
    }

    pub(super) fn code(&mut self, port: &str) -> Result<Code, Fault> {
        if let Some(slot) = self.slot(port) {
            self.site.keys.write_any();
            return Ok(Code::Indirect(slot, self.scope, None));
        }
        self.site.compile(self.attribute(port)?, self.scope, None).map(Code::Fixed)
    }

    /// The entry that a port names, with or without braces.
    pub(super) fn entry(&mut self, port: &str) -> Result<Slot, Fault> {
        let attribute = self.attribute(port)?;
        Ok(self.read_key(port, attribute.key().unwrap_or(&attribute.value)))
    }

    /// The entry that a port names. With braces, it is the one whose name the key holds.
    pub(super) fn entry_name(&mut self, port: &str, written: bool) -> Result<EntryName, Fault> {
        let attribute = self.attribute(port)?;
        let Some(key) = attribute.key() else {
            let slot = self.site.blackboard.resolve(self.scope, &attribute.value);
            if written {
                self.site.keys.write(slot);
            }
            return Ok(EntryName::Fixed(slot));
        };
        let holder = self.read_key(port, key);
        // Only a clash of two types can fail.
        let _ = self.site.blackboard.declare(holder, Type::Any);
        if written {
            self.site.keys.write_named_by(holder);
        }
        Ok(EntryName::Indirect(holder, self.scope))
    }

    /// The slot of a key that `port` reads.
    pub(super) fn read_key(&mut self, port: &str, key: &str) -> Slot {
        let slot = self.site.blackboard.resolve(self.scope, key);
        self.site
            .keys
            .read(slot, self.definition.attribute(port).map_or(self.definition.place, |found| found.place));
        slot
    }

    fn slot(&mut self, port: &str) -> Option<Slot> {
        Some(self.site.blackboard.resolve(self.scope, self.definition.attribute(port)?.key()?))
    }

    fn attribute(&self, port: &str) -> Result<&'a Attribute, Fault> {
        self.definition
            .attribute(port)
            .filter(|attribute| !attribute.value.is_empty())
            .ok_or_else(|| self.missing(port))
    }

    fn missing(&self, port: &str) -> Fault {
        self.fault(port, format_args!("`{}` needs a value for the port `{port}`", self.kind.id))
    }
}
