//! A tree as Groot2 is sent it: a block for each subtree instance, then a model of the nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesEnd, BytesStart, Event};

use crate::catalog::model::port_tag;
use crate::catalog::{Direction, Registry, is_portable};
use crate::source::xml::is_name;
use crate::text::printable;
use crate::tree::Scopes;
use crate::tree::{Category, NodeInfo, Outline};

type Xml = Writer<Vec<u8>>;

pub fn write(outline: &Outline) -> Vec<u8> {
    let mut xml = Writer::new(Vec::new());
    let root = xml.create_element("root").with_attribute(("BTCPP_format", "4"));
    root.write_inner_content(|xml| blocks(xml, outline).and_then(|()| model(xml, outline)))
        .expect("a Vec takes every write");
    xml.into_inner()
}

fn blocks(xml: &mut Xml, outline: &Outline) -> io::Result<()> {
    let (nodes, scopes) = (&outline.nodes, Scopes::new(outline));
    // The nodes of each block, by the SubTree node that it belongs to.
    let (mut owners, mut blocks) = (Vec::<Option<usize>>::new(), BTreeMap::<_, Vec<usize>>::new());
    for (index, node) in nodes.iter().enumerate() {
        let parent = node.parent.map(|parent| parent.index());
        owners.push(
            parent.and_then(|up| if nodes[up].category == Category::SubTree { Some(up) } else { owners[up] }),
        );
        blocks.entry(owners[index]).or_default().push(index);
    }
    for (owner, members) in blocks {
        let (id, path) =
            owner.map_or((&outline.tree_id, ""), |owner| (&nodes[owner].id, scopes.instance(owner)));
        xml.write_event(Event::Start(element("BehaviorTree", [("ID", id.as_str()), ("_fullpath", path)])))?;
        let mut open: Vec<usize> = Vec::new();
        for index in members {
            let (node, uid) = (&nodes[index], (index + 1).to_string());
            while let Some(done) = open.pop_if(|last| node.parent.is_some_and(|up| up.index() != *last)) {
                xml.write_event(Event::End(BytesEnd::new(tag(&nodes[done]))))?;
            }
            let is_subtree = node.category == Category::SubTree;
            let own = [
                (tag(node) == node.category.as_str()).then_some(("ID", node.id.as_str())),
                Some(if is_subtree {
                    ("_fullpath", scopes.instance(index))
                } else {
                    ("name", node.name.as_str())
                }),
                Some(("_uid", uid.as_str())),
            ];
            xml.write_event(Event::Start(element(tag(node), own.into_iter().flatten().chain(ports(node)))))?;
            open.push(index);
        }
        for name in open.into_iter().rev().map(|index| tag(&nodes[index])).chain(["BehaviorTree"]) {
            xml.write_event(Event::End(BytesEnd::new(name)))?;
        }
    }
    Ok(())
}

/// The outline does not say which way a port goes, so those of users' nodes are declared as going both ways.
fn model(xml: &mut Xml, outline: &Outline) -> io::Result<()> {
    let built_in = Registry::new();
    let mut kinds = BTreeMap::<_, BTreeSet<_>>::new();
    for node in outline.nodes.iter().filter(|node| node.category != Category::SubTree) {
        let names = ports(node).map(|(name, _)| name).filter(|name| is_portable(name));
        kinds.entry((node.id.as_str(), node.category.as_str())).or_default().extend(names);
    }
    xml.write_event(Event::Start(BytesStart::new("TreeNodesModel")))?;
    for ((id, category), ports) in kinds {
        xml.write_event(Event::Start(element(category, [("ID", id)])))?;
        for port in ports {
            let direction = built_in
                .get(id)
                .and_then(|kind| kind.port(port))
                .map_or(Direction::InOut, |port| port.direction);
            xml.write_event(Event::Empty(element(port_tag(direction), [("name", port)])))?;
        }
        xml.write_event(Event::End(BytesEnd::new(category)))?;
    }
    xml.write_event(Event::End(BytesEnd::new("TreeNodesModel")))
}

fn element<'a>(tag: &'a str, attributes: impl IntoIterator<Item = (&'a str, &'a str)>) -> BytesStart<'a> {
    let mut element = BytesStart::new(tag);
    for (name, text) in attributes {
        element.push_attribute((name, printable(&text.replace(['\n', '\r', '\t'], " ")).as_ref()));
    }
    element
}

/// An ID that is no XML name goes in the explicit form, `<Action ID="...">`.
fn tag(node: &NodeInfo) -> &str {
    if node.category != Category::SubTree && is_name(&node.id) { &node.id } else { node.category.as_str() }
}

fn ports(node: &NodeInfo) -> impl Iterator<Item = (&str, &str)> {
    let written = node.attributes.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    written.filter(|(name, _)| is_name(name) && !matches!(*name, "_uid" | "_fullpath"))
}
