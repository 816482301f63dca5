//! A manifest's node that stands for a script or a piece of tree.

use super::NodeDeclaration;
use super::entry::MappingEntry;
use crate::blackboard::{Blackboard, Scope};
use crate::catalog::build_context::compile;
use crate::catalog::kind::{Body, Kind};
use crate::catalog::template::Template;
use crate::source::{Fault, Faults, xml};
use crate::tree::Category;

/// A script that ends with an assignment is an action, and any other is a condition.
pub(super) fn script(declaration: &NodeDeclaration, faults: &mut Faults) -> Result<Kind, Fault> {
    let code = declaration.body.attribute("script", declaration.body.text()?);
    let is_action = compile(&code, &mut (&mut Blackboard::default(), Scope::ROOT))?.ends_with_assignment();
    let category = if is_action { Category::Action } else { Category::Condition };
    Ok(Kind::new(
        &declaration.id.name,
        category,
        declaration.plain_ports(&code.value, faults),
        Body::Script(code),
    ))
}

pub(super) fn tree(declaration: &NodeDeclaration, faults: &mut Faults) -> Result<Kind, Fault> {
    let body @ MappingEntry { place, value, .. } = &declaration.body;
    let text = body.text()?;
    let root = xml::parse_embedded(&text, place.source, value.offset, &mut faults.sources)?;
    // Only values can name a port.
    let (mut values, mut pending) = (String::new(), vec![&root]);
    while let Some(element) = pending.pop() {
        for attribute in element.attributes.iter().filter(|attribute| attribute.name != "name") {
            values.extend([attribute.key().unwrap_or(&attribute.value), " "]);
        }
        pending.extend(&element.children);
    }
    let template = Template::new(root)?;
    let children = template.children();
    let category = match children.end() {
        0 => Category::Action,
        1 => Category::Decorator,
        _ => Category::Control,
    };
    let (ports, body) = (declaration.plain_ports(&values, faults), Body::Template(template.into()));
    Ok(Kind { children, ..Kind::new(&declaration.id.name, category, ports, body) })
}
