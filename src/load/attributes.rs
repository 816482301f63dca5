//! Checks an element's attributes against its ports.

use super::format3;
use crate::blackboard::{Constants, Type};
use crate::catalog::{Body, Direction, Form, Kind, Port, is_port};
use crate::source::xml::{Attribute, Element};
use crate::source::{Fault, Faults};
use crate::text::nearest;
use crate::tree::hooks::Hook;

/// Drops the attributes that are not valid, and adds the defaults that name a key.
/// Returns whether enough is left to build the node.
pub(super) fn check(
    kind: &Kind,
    element: &mut Element,
    is_format3: bool,
    constants: &Constants,
    faults: &mut Faults,
) -> bool {
    for (port, also) in kind.ports.iter().filter_map(|port| Some((port, port.also.as_ref()?))) {
        let Some(mut attribute) = element.take_attribute(also) else { continue };
        if element.attribute(&port.name).is_some() {
            faults.error(attribute.fault(format_args!("`{also}` is another name for `{}`", port.name)));
            continue;
        }
        if let Some(key) = attribute.key() {
            attribute.value = arcstr::format!("{{{key}}}");
        }
        element.attributes.push(Attribute { name: port.name.clone(), ..attribute });
    }
    let mut refused = Vec::new();
    element.attributes.retain_mut(|attribute| {
        !is_port(&attribute.name)
            || check_one(kind, attribute, is_format3, constants).unwrap_or_else(|fault| {
                faults.error(fault);
                // A misspelt port is not reported as missing too.
                refused.extend(nearest(&attribute.name, kind.ports.iter().map(|port| &port.name)));
                false
            })
    });
    let mut is_complete = true;
    for port in &kind.ports {
        if port.default.as_ref().is_some_and(|default| default.starts_with('{')) {
            add_default(port, element);
        } else if port.required && element.attribute(&port.name).is_none() {
            is_complete = false;
            if !refused.contains(&&port.name) {
                faults.error(Fault::at(
                    element.place,
                    format_args!("`{}` needs the port `{}`", kind.id, port.name),
                ));
            }
        }
    }
    is_complete
}

/// Returns whether the attribute says anything.
fn check_one(
    kind: &Kind,
    attribute: &mut Attribute,
    is_format3: bool,
    constants: &Constants,
) -> Result<bool, Fault> {
    let name = attribute.name.clone();
    let Some(port) = kind.port(&name) else {
        let field = name.find('.').map_or("", |dot| &name[dot..]);
        let spell =
            |port: &Port| format!("{}{}", port.name, if port.form == Form::Message { field } else { "" });
        let names =
            kind.ports.iter().map(spell).chain(Hook::ALL.map(|(hook, _)| hook.into())).chain(["name".into()]);
        return Err(attribute
            .fault(format_args!("`{}` has no port `{name}`", kind.id))
            .suggest(&name, names));
    };
    if is_format3 {
        format3::translate_port(attribute, port);
    }
    if port.form != Form::Entry && (port.unit.is_some() || !constants.is_empty()) {
        attribute.value = port.with_unit(&port.with_constant(&attribute.value, constants));
    }
    // Editors write a port that is left blank as an empty attribute.
    let is_blank = attribute.value.is_empty() && !port.required;
    match (port.direction, port.value_type) {
        _ if attribute.key().is_some() || matches!(kind.body, Body::Declared) => Ok(true),
        _ if is_blank && port.unit.is_some() => Ok(false),
        (Direction::Output, _) | (_, Type::Bool | Type::Int | Type::Float) if is_blank => Ok(false),
        _ if is_blank && port.default.is_none() && kind.category.is_leaf() && name == port.name => Ok(false),
        (Direction::Output, _) => {
            let key = if attribute.value.is_empty() { "key" } else { &attribute.value };
            Err(attribute
                .fault(format_args!("`{name}` is an output, so it takes a key in braces: {{{key}}}")))
        }
        _ => match port.check_literal(&attribute.value) {
            Ok(()) => Ok(true),
            Err(cause) => Err(attribute.fault(format_args!("`{name}`: {cause}"))),
        },
    }
}

fn add_default(port: &Port, element: &mut Element) {
    if let (None, Some(default)) = (element.attribute(&port.name), &port.default) {
        let (name, value) = (port.name.clone(), default.clone());
        element.attributes.push(Attribute { name, value, place: element.place, origin: None });
    }
}

/// Applies a subtree's model: it supplies defaults, and makes the other ports mandatory.
pub(super) fn complete_subtree(id: &str, ports: &[Port], element: &mut Element, faults: &mut Faults) {
    for port in ports {
        add_default(port, element);
        if element.attribute(&port.name).is_none() {
            faults.error(Fault::at(
                element.place,
                format_args!("the model of `{id}` needs the port `{}`", port.name),
            ));
        }
    }
}

/// Drops editors' own attributes, with a warning for one that looks like a misspelt hook.
pub(super) fn check_hooks(element: &mut Element, faults: &mut Faults) {
    element.attributes.retain(|attribute| {
        let name = &attribute.name;
        let is_used = is_port(name) || Hook::named(name).is_some();
        let known = || Hook::ALL.map(|(hook, _)| hook).into_iter().chain(["_autoremap"]);
        if !is_used && let Some(meant) = nearest(name, known()).filter(|meant| meant != name) {
            faults.warn(attribute.fault(format_args!("`{name}` is ignored; did you mean `{meant}`?")));
        }
        is_used
    });
}
