//! How a node is connected, for a stub that takes its place.

use super::{Binding, Spec};
use crate::blackboard::{Text, Value};
use crate::catalog::{Direction, is_port};
use crate::tree::{Input, NodeId};

/// A port, or a field of a message port, with what it holds.
pub(crate) struct Wire {
    pub attribute: Text,
    /// `InOut` for a node whose ports are not known.
    pub direction: Direction,
    pub binding: Binding,
}

impl Spec<'_, '_> {
    /// The node's place in the tree that runs.
    pub(crate) fn node_id(&self) -> Option<NodeId> {
        self.context.keys.node.filter(|_| self.context.is_main)
    }

    /// Every attribute that is a port, and then the defaults.
    pub(crate) fn wires(&mut self) -> Vec<Wire> {
        let written = self.node.attributes.iter().map(|attribute| &attribute.name);
        let defaults = self.node.ports.iter().filter(|port| port.default.is_some() && !self.has(&port.name));
        let names: Vec<_> = written.chain(defaults.map(|port| &port.name)).collect();
        let wire = |name: &Text| {
            let literal = Binding::Literal(self.text(name)?.clone());
            let direction = self.node.port(name).map_or(Direction::InOut, |port| port.direction);
            Some(Wire {
                attribute: name.clone(),
                direction,
                binding: self.slot(name).map_or(literal, Binding::Key),
            })
        };
        names.into_iter().filter(|name| is_port(name)).filter_map(wire).collect()
    }

    /// The names of the ports that can be written.
    pub(crate) fn output_ports(&self) -> impl Iterator<Item = &Text> {
        self.node.ports.iter().filter(|port| port.direction != Direction::Input).map(|port| &port.name)
    }

    /// The ports of the manifest's node that this ROS leaf stands for.
    pub(crate) fn locals(&self) -> &[(Text, Input<Value>)] {
        &self.context.locals
    }
}
