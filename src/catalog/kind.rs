//! The description of a kind of node: its ports, its children and how to build it.

use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::sync::Arc;

use super::alias::Alias;
use super::built::Built;
use super::formats::{ONLY_FORMAT3, ONLY_FORMAT4};
use super::port::Port;
use super::spec::Spec;
use super::template::Template;
use crate::blackboard::Text;
use crate::source::Fault;
use crate::source::xml::Attribute;
use crate::tree::Category;

pub(crate) type Builder = Arc<dyn Fn(&mut Spec) -> Result<Built, Fault> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Body {
    Builder(Builder),
    /// A manifest's name for a ROS leaf.
    Alias(Alias),
    /// A manifest's name for a script.
    Script(Attribute),
    /// A manifest's name for a piece of tree.
    Template(Arc<Template>),
    /// Known from a node model, with nothing to run.
    Declared,
}

/// Who provides a kind of node.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Provider {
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
    pub(crate) id: Text,
    pub(crate) category: Category,
    pub(crate) ports: Vec<Port>,
    pub(crate) children: RangeInclusive<usize>,
    pub(crate) description: Text,
    pub(crate) provider: Provider,
    pub(crate) body: Body,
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

    /// A node with one child. `build` makes one instance, through [`Built::parent`].
    pub fn decorator(
        id: &str,
        ports: impl IntoIterator<Item = Port>,
        build: impl Fn(&mut Spec) -> Result<Built, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::new(id, Category::Decorator, ports, Body::Builder(Arc::new(build)))
    }

    /// A node with as many `children` as the range allows, such as `2..=3` or `2..`, and at least one.
    /// `build` makes one instance, through [`Built::parent`].
    pub fn control(
        id: &str,
        children: impl RangeBounds<usize>,
        ports: impl IntoIterator<Item = Port>,
        build: impl Fn(&mut Spec) -> Result<Built, Fault> + Send + Sync + 'static,
    ) -> Self {
        let least = match children.start_bound() {
            Bound::Included(&least) => least.max(1),
            Bound::Excluded(below) => below.saturating_add(1),
            Bound::Unbounded => 1,
        };
        let most = match children.end_bound() {
            Bound::Included(&most) => most,
            Bound::Excluded(above) => above.saturating_sub(1),
            Bound::Unbounded => usize::MAX,
        };
        Self { category: Category::Control, children: least..=most, ..Self::decorator(id, ports, build) }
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

    pub(crate) fn new(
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

    /// Whether the engine alone decides what it does, so that a rehearsal needs no outcomes for it.
    pub(crate) fn is_logic(&self) -> bool {
        matches!(self.body, Body::Script(_) | Body::Template(_))
    }

    /// Whether BehaviorTree.CPP has this node in that format, so that no user's node may take its name there.
    pub(crate) fn is_reserved(&self, is_format3: bool) -> bool {
        let absent: &[_] = if is_format3 { &ONLY_FORMAT4 } else { &ONLY_FORMAT3 };
        self.provider == Provider::Standard && !absent.contains(&self.id.as_str())
    }

    pub(crate) fn port(&self, attribute: &str) -> Option<&Port> {
        self.ports.iter().find(|port| port.matches(attribute))
    }
}
