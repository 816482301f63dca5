//! Nodes that nothing defines, and users' nodes that have the name of a built-in one.

use super::purpose::Purpose;
use crate::catalog::{Body, Kind, Provider, is_port, is_ros_leaf};
use crate::source::xml::Element;
use crate::source::{Fault, Faults};

/// Whether an element cannot be the built-in `kind`, and may be a user's node of that name. If so, a warning says why.
pub(super) fn is_namesake(kind: &Kind, element: &Element, is_format3: bool, faults: &mut Faults) -> bool {
    let id = &kind.id;
    let is_free = kind.provider != Provider::User && !kind.is_reserved(is_format3) && !is_ros_leaf(id);
    let Some(misfit) = is_free.then(|| misfit(kind, element)).flatten() else { return false };
    let message = format_args!("this `{id}` is taken as a node of your own, since the built-in one {misfit}");
    faults.warn(Fault::at(element.place, message));
    true
}

fn misfit(kind: &Kind, element: &Element) -> Option<String> {
    let mut names = element.attributes.iter().map(|attribute| &attribute.name);
    let extra = names.find(|name| is_port(name) && kind.port(name).is_none());
    let missing = kind.ports.iter().find(|port| port.required && element.attribute(&port.name).is_none());
    let count = element.children.len();
    (extra.map(|name| format!("has no port `{name}`")))
        .or_else(|| missing.map(|port| format!("needs the port `{}`", port.name)))
        .or_else(|| (!kind.children.contains(&count)).then(|| format!("cannot have {count} children")))
}

/// Whether there is nothing to check or to rehearse for a node that has no stub. A rehearsal says what it does instead.
pub(super) fn is_passed_over(
    id: &str,
    kind: Option<&Kind>,
    element: &Element,
    purpose: Purpose,
    faults: &mut Faults,
) -> bool {
    let Purpose::Rehearse(_) = purpose else { return kind.is_none() };
    let is_unknown = kind.is_none_or(|kind| matches!(kind.body, Body::Declared));
    if is_unknown && !faults.lenient {
        let instead = match element.children.len() {
            0 => "has no outcomes, so it succeeds",
            _ => "runs its children as a Sequence does",
        };
        faults.warn(Fault::at(element.place, format_args!("the unknown node `{id}` {instead}")));
    }
    is_unknown
}
