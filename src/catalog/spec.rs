//! What a node's builder is given.

mod wiring;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::build_context::{BuildContext, Subject};
use super::built::Built;
use super::port::Port;
use super::ros_backend::RosBackend;
use crate::blackboard::{Blackboard, FromValue, Need, Scope, Slot, Text, Type, Value, ValueSource};
use crate::source::xml::Attribute;
use crate::source::{Fault, Place};
use crate::tf::Transforms;
use crate::tree::{Code, Condition, EntryName, Input, NodeInfo, Output, action};
use crate::worker::{Action, WorkerLeaf};
pub(crate) use wiring::Wire;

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
pub struct FieldAttribute {
    /// The whole attribute's name, such as `goal.pose.x`.
    pub attribute: Text,
    /// The part after the port's name and its dot. Empty for the whole message.
    pub path: Text,
    /// What it holds. For an output, that is always a key.
    pub binding: Binding,
    /// Whether the node's `optional` lists it.
    pub is_optional: bool,
}

/// One use of a kind of node, with the kind's ID and ports.
pub(crate) struct CheckedElement<'a> {
    pub id: &'a Text,
    pub ports: &'a [Port],
    pub name: &'a Text,
    pub attributes: &'a [Attribute],
    pub children: usize,
    pub place: Place,
    /// The nodes so far, of which it is the last.
    pub outline: &'a [NodeInfo],
}

impl<'a> CheckedElement<'a> {
    fn attribute(&self, name: &str) -> Option<&'a Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    fn port(&self, attribute: &str) -> Option<&'a Port> {
        self.ports.iter().find(|port| port.matches(attribute))
    }
}

/// The attributes of one instance of a node. Unknown ports, missing ones and literals of the wrong type have already
/// been refused.
pub struct Spec<'a, 'b> {
    node: CheckedElement<'a>,
    scope: Scope,
    context: &'a mut BuildContext<'b>,
}

impl<'a, 'b> Spec<'a, 'b> {
    pub(crate) fn new(node: CheckedElement<'a>, scope: Scope, context: &'a mut BuildContext<'b>) -> Self {
        Self { node, scope, context }
    }

    /// The node's `name`, or else its ID.
    pub fn name(&self) -> &Text {
        self.node.name
    }

    /// False if the node is built only to find faults, so that it should not connect to anything.
    pub fn will_run(&self) -> bool {
        self.context.will_run
    }

    /// Whether the tree gives the port.
    pub fn has(&self, port: &str) -> bool {
        self.node.attribute(port).is_some()
    }

    /// A port's text as it was written, or its default.
    pub fn text(&self, port: &str) -> Option<&'a Text> {
        let written = self.node.attribute(port).map(|attribute| &attribute.value);
        written.or_else(|| self.node.port(port)?.default.as_ref())
    }

    /// An input that is mandatory or has a default.
    pub fn input<T: FromValue>(&mut self, port: &str) -> Result<Input<T>, Fault> {
        self.optional(port)?.ok_or_else(|| self.missing(port))
    }

    /// An input that may be left out.
    pub fn optional<T: FromValue>(&mut self, port: &str) -> Result<Option<Input<T>>, Fault> {
        if let Some(slot) = self.slot(port) {
            self.needs(port, slot, if T::TYPE == Type::Any { Need::Value } else { Need::Scalar });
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
        let value = self.optional(port)?.map(|input| input.get(&self.context.blackboard)).transpose();
        value.map_err(|cause| {
            self.fault(port, format_args!("`{port}` must be known when the tree loads: {cause}"))
        })
    }

    /// An output. It is not connected if the tree leaves it out.
    pub fn output(&mut self, port: &str) -> Output {
        self.slot(port).map(Output::from).unwrap_or_default()
    }

    /// An entry that the node uses without a port. `@key` is the main tree's. It draws no warning if nothing writes it.
    pub fn key(&mut self, key: &str) -> Slot {
        self.context.blackboard.resolve(self.scope, key)
    }

    /// The IDs of the nodes above this one, from its parent to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &'a Text> + use<'a> {
        let outline = self.node.outline;
        let nodes = std::iter::successors(outline.last(), |node| Some(&outline[node.parent?.index()]));
        nodes.skip(1).map(|node| &node.id)
    }

    /// The attributes of a message port, in the order in which they were written.
    pub fn fields(&mut self, port: &str) -> Vec<FieldAttribute> {
        let Some(port) = self.node.port(port) else { return Vec::new() };
        let optional = self.text("optional").map_or("", Text::as_str);
        let field = |attribute: &Attribute| FieldAttribute {
            is_optional: optional.split_whitespace().any(|name| name == attribute.name),
            attribute: attribute.name.clone(),
            path: attribute.name.get(port.name.len() + 1..).unwrap_or_default().into(),
            binding: match attribute.key() {
                Some(key) => Binding::Key(self.context.blackboard.resolve(self.scope, key)),
                None => Binding::Literal(attribute.value.clone()),
            },
        };
        self.node.attributes.iter().filter(|attribute| port.matches(&attribute.name)).map(field).collect()
    }

    /// A script that tests a value, which it knows as `subject`. Other names are `constants`, or else keys.
    pub fn condition(
        &mut self,
        port: &str,
        subject: &str,
        constants: impl Fn(&str) -> Option<Value>,
    ) -> Result<Option<Condition>, Fault> {
        let Some(attribute) = self.node.attribute(port) else { return Ok(None) };
        let slot = self.context.blackboard.add_private(self.scope, subject);
        let mut subject = Subject {
            name: subject,
            slot,
            constants: &constants,
            reads: Vec::new(),
            keys: Vec::new(),
            named: Default::default(),
        };
        let script = self.context.compile(attribute, self.scope, Some(&mut subject), true)?;
        Ok(Some(Condition {
            script,
            subject: slot,
            reads: subject.reads,
            keys: subject.keys,
            constants: subject.named.into_inner(),
        }))
    }

    /// Makes `action` a worker, by the halting rules. The kind needs [its ports](super::Kind::with_worker_ports).
    pub fn worker(&mut self, action: impl Action) -> Result<Built, Fault> {
        let (urgent, halt_timeout) = (self.constant("urgent")?, self.constant::<Duration>("halt_timeout")?);
        Ok(Built::leaf(WorkerLeaf::new(action, urgent == Some(true), halt_timeout)).working())
    }

    /// The node's TF, which it listens to for as long as a tree holds this. It is empty in a tree that will not run.
    pub fn transforms(&mut self) -> Result<Arc<Transforms>, Fault> {
        let heard = self.backend().transforms(self)?;
        Ok(heard.unwrap_or_else(|| Arc::new(Transforms::new(Duration::default, Instant::now()))))
    }

    /// The folder of the file in which a port is written, from which a path in it starts.
    pub fn folder(&self, port: &str) -> PathBuf {
        let place = self.node.attribute(port).map_or(self.node.place, |attribute| attribute.place);
        let file = Path::new(self.context.faults.sources[place.source].name.as_str());
        file.parent().unwrap_or(file).into()
    }

    pub(crate) fn backend(&self) -> Arc<dyn RosBackend> {
        self.context.ros.clone()
    }

    /// A fault at an attribute, or at the node if it has no such attribute.
    pub fn fault(&self, attribute: &str, message: impl Display) -> Fault {
        match self.node.attribute(attribute) {
            Some(attribute) => attribute.fault(message),
            None => Fault::at(self.node.place, message),
        }
    }

    /// Records a fault, and lets the builder go on to find more.
    pub fn report(&mut self, fault: Fault) {
        self.context.faults.error(fault);
    }

    /// Records a warning.
    pub fn warn(&mut self, fault: Fault) {
        self.context.faults.warn(fault);
    }

    /// How many children the node has.
    pub fn children(&self) -> usize {
        self.node.children
    }

    /// Says that the keys of a message port are read only when the node starts.
    pub(super) fn sends_once(&mut self, port: &str) {
        for FieldAttribute { attribute, binding, .. } in self.fields(port) {
            if let (Binding::Key(slot), Some(node), Some(attribute)) =
                (binding, self.context.keys.node, self.node.attribute(&attribute))
            {
                self.context.keys.sent_once.push((slot, node, attribute.place));
            }
        }
    }

    /// Says that the node passes each change of its inputs on to its work.
    pub(super) fn updates(&mut self) {
        self.context.keys.updating.extend(self.context.keys.node);
    }

    pub(crate) fn id(&self) -> &Text {
        self.node.id
    }

    /// Whether a fault in the node would keep the tree from loading, as it does in the main tree and in any of a check.
    pub(super) fn is_checked(&self) -> bool {
        !self.context.faults.lenient
    }

    pub(super) fn is_in_main_tree(&self) -> bool {
        self.context.is_main
    }

    pub(crate) fn code(&mut self, port: &str) -> Result<Code, Fault> {
        if let Some(slot) = self.slot(port) {
            self.context.keys.write_any();
            return Ok(Code::Indirect(slot, self.scope, None));
        }
        self.context
            .compile(self.attribute(port)?, self.scope, None, self.node.id != "Script")
            .map(Code::Fixed)
    }

    /// The leaf for a manifest's script, whose keys are its ports and its own.
    pub(crate) fn script_leaf(&mut self, code: &Attribute) -> Result<Built, Fault> {
        let scope = self.context.enter(self.node.ports, self.node.attributes, self.scope);
        self.context.blackboard.hide(scope);
        Ok(match self.context.compile(code, scope, None, true)? {
            script if script.ends_with_assignment() => Built::leaf(action::RunScript(Code::Fixed(script))),
            script => Built::leaf(action::ScriptCondition::new(Code::Fixed(script))),
        })
    }

    pub(crate) fn blackboard(&self) -> &Blackboard {
        &self.context.blackboard
    }

    /// The entry that a port names, with or without braces.
    pub(crate) fn entry(&mut self, port: &str) -> Result<Slot, Fault> {
        let attribute = self.attribute(port)?;
        Ok(self.read_key(port, attribute.key().unwrap_or(&attribute.value)))
    }

    /// The entry that a port names. With braces, it is the one whose name the key holds.
    pub(crate) fn entry_name(&mut self, port: &str, written: bool) -> Result<EntryName, Fault> {
        let attribute = self.attribute(port)?;
        let Some(key) = attribute.key() else {
            let slot = self.context.blackboard.resolve(self.scope, &attribute.value);
            // To unset a part changes its entry.
            if written || self.context.blackboard.whole(slot).is_some() {
                self.context.keys.write(slot);
            }
            return Ok(EntryName::Fixed(slot));
        };
        let holder = self.read_key(port, key);
        // Only a clash of two types can fail.
        let _ = self.context.blackboard.declare(holder, Type::Any);
        if written {
            self.context.keys.write_named_by(holder);
        }
        Ok(EntryName::Indirect(holder, self.scope))
    }

    /// If `slot` holds a literal that a piece of tree was given, reports there what `check` finds wrong with it.
    #[cfg_attr(not(feature = "ros"), expect(dead_code))]
    pub(crate) fn check_given<E: Display>(&mut self, slot: Slot, check: impl FnOnce(&Text) -> Result<(), E>) {
        let Some(given) = self.context.literals.get(&slot) else { return };
        if let Err(cause) = check(&given.value) {
            self.context.faults.error(given.fault(format_args!("`{}`: {cause}", given.name)));
        }
    }

    /// Says what `attribute` needs of the key that it reads.
    pub(crate) fn needs(&mut self, attribute: &str, slot: Slot, need: Need) {
        if let Some(attribute) = self.node.attribute(attribute) {
            self.context.keys.types.read(ValueSource::Key(slot), need, attribute);
        }
    }

    /// Says what an output without a type of its own writes. Call it once for each.
    pub(crate) fn gives(&mut self, slot: Slot, source: ValueSource) {
        self.context.keys.types.explain(slot, source);
    }

    /// The slot of a key that `port` reads.
    pub(crate) fn read_key(&mut self, port: &str, key: &str) -> Slot {
        let slot = self.context.blackboard.resolve(self.scope, key);
        self.context.keys.read(slot, self.node.attribute(port).map_or(self.node.place, |found| found.place));
        slot
    }

    fn slot(&mut self, port: &str) -> Option<Slot> {
        Some(self.context.blackboard.resolve(self.scope, self.node.attribute(port)?.key()?))
    }

    fn attribute(&self, port: &str) -> Result<&'a Attribute, Fault> {
        self.node
            .attribute(port)
            .filter(|attribute| !attribute.value.is_empty())
            .ok_or_else(|| self.missing(port))
    }

    fn missing(&self, port: &str) -> Fault {
        self.fault(port, format_args!("`{}` needs a value for the port `{port}`", self.node.id))
    }
}
