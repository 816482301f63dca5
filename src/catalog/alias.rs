//! A manifest's node, as another node with some attributes set and others renamed.

use super::port::{Form, Port};
use crate::blackboard::Text;
use crate::source::Place;
use crate::source::xml::{Attribute, Element};

/// What a manifest's node stands for.
#[derive(Clone)]
pub(crate) struct Alias {
    /// The ID of the ROS leaf.
    pub leaf: &'static str,
    pub place: Place,
    /// Attributes of the leaf that the manifest sets.
    pub(super) fixed: Vec<Attribute>,
    /// Each port, with the leaf's attribute that it stands for, holding the port's default.
    pub(super) ports: Vec<(Text, Attribute, bool)>,
}

impl Alias {
    /// Turns the attributes of a use of the node into those of its leaf.
    pub fn expand(&self, element: &mut Element) {
        let mut written = std::mem::take(&mut element.attributes);
        let mut expanded = self.fixed.clone();
        for (port, target, has_default) in &self.ports {
            let given =
                written.iter().position(|attribute| attribute.name == *port).map(|at| written.remove(at));
            let Some(given) =
                given.or_else(|| has_default.then(|| Attribute { name: port.clone(), ..target.clone() }))
            else {
                continue;
            };
            // `{=}` means the port's name, not the field's.
            let value = given.key().map_or(given.value.clone(), |key| arcstr::format!("{{{key}}}"));
            expanded.retain(|fixed| fixed.name != target.name);
            expanded.push(Attribute { value, place: given.place, ..target.clone() });
        }
        expanded.retain(|attribute| !written.iter().any(|other| other.name == attribute.name));
        expanded.append(&mut written);
        element.attributes = expanded;
    }

    /// The leaf's attributes in a use of the node with every port connected, by which its type and fields can be checked.
    pub fn sample(&self, leaf_ports: &[Port]) -> Option<Vec<Attribute>> {
        let connect = |(index, (_, target, has_default)): (usize, &(Text, Attribute, bool))| {
            let is_field = leaf_ports.iter().find(|port| port.matches(&target.name))?.form == Form::Message;
            let value = if *has_default { target.value.clone() } else { arcstr::format!("{{port_{index}}}") };
            (is_field || *has_default).then(|| Attribute { value, ..target.clone() })
        };
        let attributes: Vec<_> =
            self.ports.iter().enumerate().filter_map(connect).chain(self.fixed.clone()).collect();
        let is_given = |port: &Port| {
            attributes.iter().any(|attribute| attribute.name == port.name && attribute.key().is_none())
        };
        leaf_ports.iter().filter(|port| port.required).all(is_given).then_some(attributes)
    }
}
