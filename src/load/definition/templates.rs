//! Expands the nodes that stand for a piece of tree, and makes the uses by which a manifest's nodes are checked.

use super::{Definer, Definition, Role};
use crate::blackboard::Text;
use crate::catalog::{Body, Direction, Kind, Port, Template};
use crate::source::xml::{Attribute, Element};
use crate::source::{Fault, Place, limits};

/// The tag of an element that holds one child that a template was given. XML cannot spell it.
const GIVEN: Text = arcstr::literal!("<given");
/// The tags of a child in a sample, and of one that stands for any number of them.
const ONE: Text = arcstr::literal!("<one");
const MANY: Text = arcstr::literal!("<many");

/// A use of a template that is being expanded.
pub(super) struct Expansion {
    id: Text,
    place: Place,
    depth: usize,
    /// Of the file that the use is written in.
    is_format3: bool,
}

/// What all expansions of a load have made, in elements and in bytes of attributes.
#[derive(Default)]
pub(super) struct Expanded(usize, usize);

fn element(tag: Text, place: Place, children: Vec<Element>) -> Element {
    Element { tag, attributes: Vec::new(), children, place, line: 0 }
}

/// Whether a sample can say nothing of an element: it is one of the sample's children, or has an unknown number of
/// them. `own` is its kind, if a manifest declares that.
pub(super) fn is_open(element: &Element, own: Option<&Kind>) -> bool {
    fn is_many(child: &Element) -> bool {
        child.tag == MANY || (child.tag == GIVEN && child.children.iter().any(is_many))
    }
    let fits = own.is_some_and(|kind| kind.children.contains(&element.children.len()));
    [ONE, MANY].contains(&element.tag) || (!fits && element.children.iter().any(is_many))
}

impl<'a> Definer<'a, '_> {
    /// Replaces the children of a use of `template` with the piece of tree. The caller ends the expansion.
    pub(super) fn expand(
        &mut self,
        kind: &Kind,
        template: &Template,
        used: &mut Element,
    ) -> Result<(), Fault> {
        let id = &kind.id;
        let outermost = self.expansions.first().map_or((id, used.place), |first| (&first.id, first.place));
        let past = |what: &str, limit: usize, unit: &str| {
            let message = format_args!("expanding `{}` {what} than the limit of {limit}{unit}", outermost.0);
            Err(Fault::at(outermost.1, message))
        };
        if let Some(at) = self.expansions.iter().position(|expansion| expansion.id == *id) {
            let chain: Vec<_> =
                self.expansions[at..].iter().map(|one| one.id.as_str()).chain([id.as_str()]).collect();
            return Err(Fault::at(used.place, format_args!("`{id}` uses itself: {}", chain.join(" > "))));
        }
        let Expanded(elements, bytes) = &mut self.expanded;
        (*elements, *bytes) = (*elements + template.elements, *bytes + template.bytes);
        let nested: usize = self.expansions.iter().map(|expansion| expansion.depth).sum();
        match () {
            () if *elements > limits::NODES => return past("gives more nodes", limits::NODES, ""),
            () if *bytes > limits::EXPANDED_BYTES => {
                return past("gives more attribute text", limits::EXPANDED_BYTES >> 20, " MiB");
            }
            () if self.depth.max(nested) + template.depth > limits::DEPTH => {
                return past("nests deeper", limits::DEPTH, "");
            }
            () => {}
        }
        let given = used.children.drain(..).map(|child| element(GIVEN, child.place, vec![child])).collect();
        let is_unset = |key: &str| {
            let is_optional = |port: &Port| port.direction == Direction::Input && port.default.is_none();
            kind.port(key).is_some_and(is_optional) && used.attribute(key).is_none()
        };
        used.children = template.instantiate(given, &is_unset);
        let is_format3 = std::mem::replace(&mut self.is_format3, false);
        self.expansions.push(Expansion {
            id: id.clone(),
            place: used.place,
            depth: template.depth,
            is_format3,
        });
        Ok(())
    }

    /// Goes back to where the innermost expansion was begun.
    pub(super) fn leave(&mut self) -> Option<Expansion> {
        self.expansions.pop().inspect(|expansion| self.is_format3 = expansion.is_format3)
    }

    /// If `element` is a child that a template was given, unwraps it, and leaves the expansions that it is outside of.
    pub(super) fn leave_for(&mut self, element: &mut Element) -> Vec<Expansion> {
        let mut left = Vec::new();
        while let Some(child) = (element.tag == GIVEN).then(|| element.children.pop()).flatten() {
            *element = child;
            left.extend(self.leave());
        }
        left
    }

    pub(super) fn resume(&mut self, left: Vec<Expansion>) {
        self.is_format3 &= left.is_empty();
        self.expansions.extend(left.into_iter().rev());
    }

    /// A fault in how many children `element` has. If a use of a template gave them, that is at fault.
    pub(super) fn count_fault(&self, element: &Element, message: impl std::fmt::Display) -> Fault {
        match self.expansions.last().filter(|_| element.children.iter().any(|child| child.tag == GIVEN)) {
            Some(Expansion { id, place, .. }) => {
                let mut fault = Fault::at(*place, format_args!("in `{id}`, {message}"));
                fault.origin = Some(element.place);
                fault
            }
            None => Fault::at(element.place, message),
        }
    }

    /// A use of a manifest's node, by which it is checked even if no tree uses it.
    pub(super) fn sample(&mut self, kind: &'a Kind) -> Option<Definition<'a>> {
        let place = self.catalog.place(&kind.id)?;
        let tag = if kind.children.start() == kind.children.end() { ONE } else { MANY };
        let name = Attribute { name: "name".into(), value: "Child".into(), place, origin: None };
        let child = |_| Element { attributes: vec![name.clone()], ..element(tag.clone(), place, Vec::new()) };
        let children = (0..*kind.children.start()).map(child);
        let mut used = element(kind.id.clone(), place, children.collect());
        for (index, port) in kind.ports.iter().enumerate().filter(|(_, port)| port.default.is_none()) {
            if !matches!(&kind.body, Body::Alias(alias) if !alias.lists(&port.name)) {
                let value = arcstr::format!("{{port_{index}}}");
                used.attributes.push(Attribute { name: port.name.clone(), value, place, origin: None });
            }
        }
        (self.is_sample, self.is_format3) = (true, self.catalog.own(&kind.id, false).is_none());
        self.definitions(vec![used]).pop().filter(|sample| matches!(sample.role, Role::Node(_)))
    }
}
