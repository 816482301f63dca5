//! `<TreeNodesModel>`: the XML that tells editors which nodes there are.

use quick_xml::Writer;
use quick_xml::events::BytesText;

use super::kind::{Body, Kind, Provider};
use super::port::{Direction, Port, is_portable};
use crate::blackboard::{Text, Type, Value};
use crate::source::xml::{self, Element};
use crate::source::{Fault, Faults, Place};
use crate::tree::Category;

const PORT_TAGS: [(&str, Direction); 4] = [
    ("input_port", Direction::Input),
    ("output_port", Direction::Output),
    ("inout_port", Direction::InOut),
    ("bidirectional_port", Direction::InOut),
];

/// The kinds that a file of models declares.
pub(crate) fn read(source: u32, faults: &mut Faults) -> Result<Vec<(Kind, Place)>, Fault> {
    let top = xml::parse(source, &mut faults.sources)?;
    let models: Vec<_> = std::iter::once(&top)
        .chain(&top.children)
        .filter(|element| element.tag == "TreeNodesModel")
        .collect();
    if models.is_empty() {
        return Err(Fault::at(top.place, "there is no <TreeNodesModel>"));
    }
    let kind = |entry: &Element| {
        let category = Category::from_tag(&entry.tag).filter(|&category| category != Category::SubTree)?;
        let id = entry.require("ID").map_err(|fault| faults.malformed(fault)).ok()?;
        Some((Kind::new(&id.value, category, ports(entry), Body::Declared), id.place))
    };
    Ok(models.into_iter().flat_map(|model| &model.children).filter_map(kind).collect())
}

/// The ports that a model gives to subtrees.
pub(crate) fn subtree_ports(model: &Element) -> impl Iterator<Item = (Text, Vec<Port>)> {
    let subtrees = model.children.iter().filter(|entry| entry.tag == "SubTree");
    // Editors list `_autoremap` and its forerunners as ports.
    let own = |entry| ports(entry).filter(|port| !port.name.starts_with('_')).collect();
    subtrees.filter_map(move |entry| Some((entry.attribute("ID")?.value.clone(), own(entry))))
}

/// The types are C++'s, so they are not checked.
fn ports(entry: &Element) -> impl Iterator<Item = Port> {
    entry.children.iter().filter_map(|element| {
        let (_, direction) = PORT_TAGS.into_iter().find(|(tag, _)| element.tag == *tag)?;
        let default = element.require("default").ok().map(|default| default.value.clone());
        Some(Port {
            direction,
            default,
            ..Port::input::<Value>(&element.attribute("name")?.value).optional()
        })
    })
}

/// A file for Groot2 to import, with the kinds that it does not know by itself.
pub(crate) fn write<'a>(kinds: impl Iterator<Item = &'a Kind>) -> String {
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    let root = writer.create_element("root").with_attribute(("BTCPP_format", "4"));
    root.write_inner_content(|writer| {
        let mut kinds = kinds.filter(|kind| kind.provider != Provider::Standard);
        let model = writer.create_element("TreeNodesModel");
        model.write_inner_content(|writer| kinds.try_for_each(|kind| write_kind(writer, kind))).map(drop)
    })
    .expect("writing to memory cannot fail");
    String::from_utf8_lossy(&writer.into_inner()).into_owned()
}

fn write_kind(writer: &mut Writer<Vec<u8>>, kind: &Kind) -> std::io::Result<()> {
    let entry = writer.create_element(kind.category.as_str()).with_attribute(("ID", kind.id.as_str()));
    if kind.ports.is_empty() && kind.description.is_empty() {
        return entry.write_empty().map(drop);
    }
    entry
        .write_inner_content(|writer| {
            kind.ports
                .iter()
                .filter(|port| is_portable(&port.name))
                .try_for_each(|port| write_port(writer, port))?;
            if !kind.description.is_empty() {
                writer.create_element("MetadataFields").write_inner_content(|writer| {
                    let metadata = writer.create_element("Metadata");
                    metadata
                        .with_attribute(("description", kind.description.as_str()))
                        .write_empty()
                        .map(drop)
                })?;
            }
            Ok(())
        })
        .map(drop)
}

pub(crate) fn port_tag(direction: Direction) -> &'static str {
    PORT_TAGS.into_iter().find(|(_, other)| *other == direction).map_or("", |(tag, _)| tag)
}

fn write_port(writer: &mut Writer<Vec<u8>>, port: &Port) -> std::io::Result<()> {
    let type_name = match port.value_type {
        Type::Any => None,
        Type::Bool => Some("bool"),
        Type::Int => Some("int"),
        Type::Float => Some("double"),
        Type::Text => Some("std::string"),
    };
    let attributes =
        [("name", Some(port.name.as_str())), ("type", type_name), ("default", port.default.as_deref())];
    let element = writer
        .create_element(port_tag(port.direction))
        .with_attributes(attributes.into_iter().filter_map(|(name, value)| Some((name, value?))));
    if port.description.is_empty() {
        element.write_empty()
    } else {
        element.write_text_content(BytesText::new(&port.description))
    }
    .map(drop)
}
