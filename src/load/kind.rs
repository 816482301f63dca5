//! The description of a kind of node: its ports, its children and how to build it.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use super::manifest::Alias;
use super::{Built, Fault, Spec};
use crate::blackboard::{FromValue, Mismatch, Text, Type, Value};
use crate::tree::Category;

/// Which way a port's data flows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To the node: a literal or a `{key}`.
    Input,
    /// From the node: a `{key}`.
    Output,
    /// Both ways.
    InOut,
}

/// How a port's attribute is matched and read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    /// The port's name may be followed by the path of a message's field.
    Message,
    /// The value names an entry, which the node's builder looks up.
    Entry,
}

/// An attribute that a node takes.
#[derive(Clone)]
pub struct Port {
    pub(super) name: Text,
    pub(super) direction: Direction,
    pub(super) value_type: Type,
    pub(super) check: fn(&Value) -> Result<(), Mismatch>,
    pub(super) default: Option<Text>,
    pub(super) required: bool,
    pub(super) form: Form,
    pub(super) description: Text,
}

impl Port {
    /// An input, which a tree must give unless it has a default or is optional. A literal is checked at load.
    pub fn input<T: FromValue>(name: &str) -> Self {
        Self {
            name: name.into(),
            direction: Direction::Input,
            value_type: T::TYPE,
            check: |value| T::from_value(value).map(drop),
            default: None,
            required: true,
            form: Form::Plain,
            description: Text::new(),
        }
    }

    /// An output, which a tree may leave out.
    pub fn output<T: FromValue>(name: &str) -> Self {
        Self { direction: Direction::Output, ..Self::input::<T>(name).optional() }
    }

    /// A message: `name` stands for all of it, and `name.a.b` for a field.
    pub fn message(name: &str, direction: Direction) -> Self {
        Self { direction, form: Form::Message, ..Self::input::<Value>(name).optional() }
    }

    /// Lets a tree leave the port out, in which case it has this value, written as in the XML.
    pub fn default(self, value: &str) -> Self {
        Self { default: Some(value.into()), ..self.optional() }
    }

    /// Lets a tree leave the port out.
    pub fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    /// Describes the port, for editors.
    pub fn describe(self, description: &str) -> Self {
        Self { description: description.into(), ..self }
    }

    /// The ports that every worker has.
    pub(super) fn of_workers() -> [Self; 2] {
        [
            Self::input::<bool>("urgent")
                .default("false")
                .describe("Launch without waiting for halted workers to end"),
            Self::input::<Duration>("halt_timeout").optional().describe("Seconds that a halt may take"),
        ]
    }

    pub(super) fn matches(&self, attribute: &str) -> bool {
        match attribute.strip_prefix(self.name.as_str()) {
            Some(rest) => rest.is_empty() || (self.form == Form::Message && rest.starts_with('.')),
            None => false,
        }
    }
}

pub(super) type Builder = Arc<dyn Fn(&mut Spec) -> Result<Built, Fault> + Send + Sync>;

#[derive(Clone)]
pub(super) enum Body {
    Builder(Builder),
    /// A manifest's name for a ROS leaf.
    Alias(Alias),
    /// Known from a node model, with nothing to run.
    Declared,
}

/// Who provides a kind of node.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Provider {
    /// BehaviorTree.CPP has it too, so editors know it.
    Standard,
    /// Nav2 has it too.
    Nav2,
    /// Only this executor has it, so a user's own node may take its name.
    Extension,
    /// A program or a file.
    User,
}

/// A kind of node.
#[derive(Clone)]
pub struct Kind {
    pub(super) id: Text,
    pub(super) category: Category,
    pub(super) ports: Vec<Port>,
    pub(super) children: RangeInclusive<usize>,
    pub(super) description: Text,
    pub(super) provider: Provider,
    pub(super) body: Body,
}

impl Kind {
    /// A leaf that does something. `build` makes one instance, through [`Built::leaf`] or [`Spec::worker`].
    pub fn action(
        id: &str,
        ports: impl IntoIterator<Item = Port>,
        build: impl Fn(&mut Spec) -> Result<Built, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::new(id, Category::Action, ports, Body::Builder(Arc::new(build)))
    }

    /// Makes the leaf one that tests something.
    pub fn as_condition(self) -> Self {
        Self { category: Category::Condition, ..self }
    }

    /// Adds the ports `urgent` and `halt_timeout`, which [`Spec::worker`] reads.
    pub fn with_worker_ports(mut self) -> Self {
        self.ports.extend(Port::of_workers());
        self
    }

    /// Describes the node, for editors.
    pub fn describe(self, description: &str) -> Self {
        Self { description: description.into(), ..self }
    }

    pub(super) fn new(
        id: &str,
        category: Category,
        ports: impl IntoIterator<Item = Port>,
        body: Body,
    ) -> Self {
        let children = match category {
            Category::Control => 1..=usize::MAX,
            Category::Decorator => 1..=1,
            _ => 0..=0,
        };
        let ports = ports.into_iter().collect();
        Self {
            id: id.into(),
            category,
            ports,
            children,
            description: Text::new(),
            provider: Provider::User,
            body,
        }
    }

    pub(super) fn standard(
        id: &str,
        category: Category,
        ports: impl IntoIterator<Item = Port>,
        build: impl Fn(&mut Spec) -> Result<Built, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self {
            provider: Provider::Standard,
            ..Self::new(id, category, ports, Body::Builder(Arc::new(build)))
        }
    }

    pub(super) fn port(&self, attribute: &str) -> Option<&Port> {
        self.ports.iter().find(|port| port.matches(attribute))
    }
}
