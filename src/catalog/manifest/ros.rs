//! A manifest's node that stands for a ROS leaf.

use super::entry::MappingEntry;
use super::ports::{PortEntry, check};
use super::{COMMON_KEYS, NodeDeclaration};
use crate::blackboard::Constants;
use crate::catalog::alias::{Alias, AliasPort};
use crate::catalog::kind::{Body, Kind};
use crate::catalog::port::{Form, Port};
use crate::catalog::ros_leaves::RosLeafKind;
use crate::source::{Fault, Faults};

pub(super) fn kind(
    declaration: &NodeDeclaration,
    &RosLeafKind { id, name_port, .. }: &RosLeafKind,
    leaf: &Kind,
    constants: &Constants,
    faults: &mut Faults,
) -> Result<Kind, Fault> {
    let mut reader = AliasReader {
        leaf,
        alias: Alias { leaf: id, fixed: Vec::new(), ports: Vec::new() },
        kind: Kind::new(&declaration.id.name, leaf.category, [], Body::Declared),
    };
    let others = declaration.others.iter().map(|entry| (entry.name.as_str(), entry));
    for (name, entry) in others.chain([(name_port, &declaration.body)]) {
        reader.fixed(name, entry, constants).unwrap_or_else(|fault| faults.malformed(fault));
    }
    for port in &declaration.ports {
        reader.port(port).unwrap_or_else(|fault| faults.malformed(fault));
    }
    reader.finish(declaration.id)
}

struct AliasReader<'a> {
    leaf: &'a Kind,
    alias: Alias,
    kind: Kind,
}

impl<'a> AliasReader<'a> {
    /// The leaf's port that `attribute` belongs to.
    fn target(&self, attribute: &str, entry: &MappingEntry, also: &[&str]) -> Result<&'a Port, Fault> {
        self.leaf.port(attribute).ok_or_else(|| {
            let head = attribute.split('.').next().unwrap_or(attribute);
            let names = self.leaf.ports.iter().map(|port| port.name.as_str()).chain(also.iter().copied());
            entry.fault(format_args!("{} has no attribute `{attribute}`", self.leaf.id)).suggest(head, names)
        })
    }

    fn fixed(&mut self, name: &str, entry: &MappingEntry, constants: &Constants) -> Result<(), Fault> {
        let port = self.target(name, entry, &COMMON_KEYS)?;
        let value = port.with_constant(&entry.text()?, constants);
        check(entry, name, &value, port)?;
        self.alias.fixed.push(entry.attribute(name, value));
        Ok(())
    }

    fn port(&mut self, written: &PortEntry) -> Result<(), Fault> {
        let (entry, name) = (&written.entry, &written.entry.name);
        let is_attribute = self.leaf.port(name).is_some_and(|port| port.form == Form::Plain);
        let field = written.field.as_ref().or(is_attribute.then_some(name));
        let port = match field {
            Some(field) => {
                let stands_for = |port: &&AliasPort| port.field.as_ref() == Some(field);
                if let Some(other) = self.alias.ports.iter().find(stands_for) {
                    let message = format_args!("the port `{}` already stands for `{field}`", other.name);
                    return Err(entry.fault(message));
                }
                written.standing_for(self.target(field, entry, &[])?, field)?
            }
            None => {
                let condition = self.alias.fixed.iter().find(|attribute| attribute.name == "condition");
                written.plain(condition.map_or("", |condition| &condition.value))?
            }
        };
        self.alias.ports.push(AliasPort { name: name.clone(), field: field.cloned(), place: entry.place });
        self.kind.ports.push(port);
        Ok(())
    }

    /// A tree may also set the leaf's own attributes, such as its timeouts, but not its type or fields.
    fn finish(self, id: &MappingEntry) -> Result<Kind, Fault> {
        let Self { leaf, alias, mut kind } = self;
        let fixed = |port: &Port| alias.fixed.iter().find(|attribute| attribute.name == port.name);
        let is_taken = |port: &Port| {
            alias.ports.iter().any(|own| own.name == port.name || own.field.as_ref() == Some(&port.name))
        };
        for port in leaf.ports.iter().filter(|port| port.form == Form::Plain && !is_taken(port)) {
            match fixed(port) {
                None if port.required => {
                    return Err(id.fault(format_args!("`{}` needs `{}`", id.name, port.name)));
                }
                _ if port.name == "type" => {}
                Some(attribute) if attribute.key().is_none() => {
                    kind.ports.push(port.clone().default(&attribute.value))
                }
                _ => kind.ports.push(port.clone().optional()),
            }
        }
        Ok(Kind { body: Body::Alias(alias), ..kind })
    }
}
