//! Format 3: its names, ports and remaps, translated to format 4.

use crate::blackboard::{FromValue, Value};
use crate::catalog::{Direction, Port};
use crate::source::xml::{Attribute, Element};
use crate::source::{Fault, Faults};
use crate::tree::Category;

const NODES: [(&str, &str); 3] = [
    ("SequenceStar", "SequenceWithMemory"),
    ("RetryUntilSuccesful", "RetryUntilSuccessful"),
    ("SubTreePlus", "SubTree"),
];

/// A node's ID in format 4, an old name of one of its attributes, and the new name.
const ATTRIBUTES: [(&str, &str, &str); 5] = [
    ("Parallel", "success_threshold", "success_count"),
    ("Parallel", "threshold", "success_count"),
    ("Parallel", "failure_threshold", "failure_count"),
    ("SubTree", "__autoremap", "_autoremap"),
    ("SubTree", "__shared_blackboard", "_autoremap"),
];

/// Brings an element to format 4, where `is_tree` says whether an ID is a tree's and no node's.
/// In a file of format 4 the same old spellings are faults, but are translated too, so that each is reported once.
/// Returns whether the element is a subtree that shares its parent's whole blackboard.
pub(super) fn translate(
    element: &mut Element,
    is_format3: bool,
    is_tree: impl Fn(&str) -> bool,
    faults: &mut Faults,
) -> bool {
    let mut outdated = |place, old: &str, new: &str| {
        if !is_format3 {
            faults
                .malformed(Fault::at(place, format_args!("`{old}` is format 3; in format 4, write `{new}`")));
        }
    };
    let (place, was_subtree) = (element.place, element.tag == "SubTree");
    let is_explicit = !was_subtree && Category::from_tag(&element.tag).is_some();
    let id = match element.attributes.iter_mut().find(|attribute| is_explicit && attribute.name == "ID") {
        Some(attribute) => &mut attribute.value,
        None => &mut element.tag,
    };
    if let Some((old, new)) = NODES.iter().find(|(old, _)| id == old) {
        outdated(place, old, new);
        *id = (*new).into();
    } else if matches!(id.strip_prefix("BlackboardCheck"), Some("Int" | "Double" | "String" | "Bool")) {
        outdated(place, id, "<Precondition if=\"a == b\" else=\"FAILURE\">");
    }
    let mut id = id.clone();
    // A tree's ID could be used like a node's.
    let is_implicit_subtree = is_format3 && !was_subtree && is_tree(&id);
    if is_implicit_subtree {
        element.take_attribute("ID");
        element.attributes.push(Attribute { name: "ID".into(), value: id, place, origin: None });
        id = "SubTree".into();
        element.tag = id.clone();
    }
    let mut shares_blackboard = false;
    for attribute in &mut element.attributes {
        if let Some((_, old, new)) =
            ATTRIBUTES.iter().find(|(node, old, _)| attribute.name == *old && id == *node)
        {
            outdated(attribute.place, old, new);
            shares_blackboard |= *old == "__shared_blackboard" && is_true(attribute);
            attribute.name = (*new).into();
        }
        if attribute.value == "=" && id != "SubTree" {
            attribute.value = "{=}".into();
        }
        if is_format3 {
            translate_value(attribute, &id, was_subtree || is_implicit_subtree);
        }
    }
    shares_blackboard
}

fn is_true(attribute: &Attribute) -> bool {
    bool::from_value(&Value::Text(attribute.value.clone())).unwrap_or(false)
}

fn translate_value(attribute: &mut Attribute, id: &str, is_plain_subtree: bool) {
    if attribute.value.starts_with("${") && attribute.value.ends_with('}') {
        attribute.value = attribute.value[1..].into();
    }
    if is_plain_subtree
        && !attribute.name.starts_with('_')
        && !matches!(attribute.name.as_str(), "ID" | "name")
    {
        as_key(attribute);
    } else if let ("SetBlackboard", "output_key", Some(key)) = (id, attribute.name.as_str(), attribute.key())
    {
        // The braces did not make the key indirect.
        attribute.value = key.into();
    }
}

/// An output could name its key without braces.
pub(super) fn translate_port(attribute: &mut Attribute, port: &Port) {
    if port.direction == Direction::Output {
        as_key(attribute);
    }
}

fn as_key(attribute: &mut Attribute) {
    if attribute.key().is_none() && !attribute.value.is_empty() {
        attribute.value = arcstr::format!("{{{}}}", attribute.value);
    }
}
