//! Manifests: YAML that gives a ROS leaf a name and ports.

use super::alias::Alias;
use super::kind::{Body, Kind};
use super::port::{Direction, Form, Port, is_port};
use super::registry::Registry;
use super::ros_leaves::{self, RosLeafKind};
use crate::blackboard::Text;
use crate::source::xml::Attribute;
use crate::source::{Fault, Faults, Place, Source};
use crate::tree::Category;
use crate::yaml::{self, Content, Yaml};

/// A key of a mapping, which is where faults in its value are shown.
struct ManifestKey {
    name: Text,
    place: Place,
}

impl ManifestKey {
    fn fault(&self, message: impl std::fmt::Display) -> Fault {
        Fault::at(self.place, message)
    }

    /// The entries of the key's `value`, which must be a mapping.
    fn entries<'a>(&self, value: &'a Yaml) -> Result<Vec<(ManifestKey, &'a Yaml)>, Fault> {
        let entries = value
            .entries()
            .ok_or_else(|| self.fault(format_args!("expected a mapping for {}", self.name)))?;
        let place =
            |key: &yaml::Key| Place { start: key.offset as u32, length: key.name.len() as u32, ..self.place };
        Ok(entries
            .iter()
            .map(|(key, value)| (ManifestKey { name: key.name.clone(), place: place(key) }, value))
            .collect())
    }

    /// The key's `value`, as an XML attribute would spell it.
    fn text(&self, value: &Yaml) -> Result<Text, Fault> {
        match (&value.content, value.entries(), value.value()) {
            // YAML reads an unquoted `{key}` as a mapping.
            (_, Some([(key, only)]), _) if only.is_null() => Ok(arcstr::format!("{{{}}}", key.name)),
            (.., Err(_)) => Err(self.fault(format_args!("`{}` needs a value", self.name))),
            (Content::Scalar { .. }, _, Ok(value)) => Ok(value.to_string().into()),
            (.., Ok(value)) => {
                serde_json::to_string(&value).map(Text::from).map_err(|cause| self.fault(cause))
            }
        }
    }
}

/// The kinds that a manifest declares.
pub(crate) fn read(
    source: u32,
    registry: &Registry,
    faults: &mut Faults,
) -> Result<Vec<(Kind, Place)>, Fault> {
    let Source { text, damaged, .. } = &faults.sources[source];
    let at = |offset: usize| Place { source, start: offset as u32, length: 1 };
    if let Some(offset) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| *damaged) {
        return Err(Fault::at(at(offset), "this is not valid UTF-8"));
    }
    let top = yaml::parse(text, yaml::LOAD_BYTES).map_err(|cause| Fault::at(at(cause.offset), cause))?;
    let start = ManifestKey { name: "a manifest".into(), place: at(0) };
    let mut kinds = Vec::new();
    for (id, entry) in &start.entries(&top)? {
        match kind(id, entry, registry, faults) {
            Ok(kind) => kinds.push((kind, id.place)),
            Err(_) if faults.is_hopeless() => break,
            Err(fault) => faults.malformed(fault),
        }
    }
    Ok(kinds)
}

fn kind(id: &ManifestKey, entry: &Yaml, registry: &Registry, faults: &mut Faults) -> Result<Kind, Fault> {
    let entries = id.entries(entry)?;
    if !is_name(&id.name) || Category::from_tag(&id.name).is_some() || ros_leaves::is_ros_leaf(&id.name) {
        return Err(id.fault(format_args!("`{}` cannot be the name of a node", id.name)));
    }
    let mut selectors =
        ros_leaves::LEAVES.iter().filter(|leaf| entries.iter().any(|(key, _)| key.name == leaf.selector));
    let (Some(&RosLeafKind { selector, id: leaf_id, name_port, .. }), None) =
        (selectors.next(), selectors.next())
    else {
        return Err(id.fault(format_args!(
            "`{}` needs exactly one of `action`, `service`, `publish` and `subscribe`",
            id.name
        )));
    };
    let leaf = registry.get(leaf_id).ok_or_else(|| id.fault(format_args!("there is no {leaf_id}")))?;
    let mut reader = AliasReader {
        leaf,
        alias: Alias { leaf: leaf_id, place: id.place, fixed: Vec::new(), ports: Vec::new() },
        kind: Kind::new(&id.name, leaf.category, [], Body::Declared),
    };
    for (key, value) in &entries {
        let result = match key.name.as_str() {
            "description" => key.text(value).map(|text| reader.kind.description = text),
            "ports" => key.entries(value).map(|ports| {
                ports
                    .iter()
                    .filter_map(|(name, port)| reader.port(name, port).err())
                    .for_each(|fault| faults.malformed(fault));
            }),
            name => reader.fixed(if name == selector { name_port } else { name }, key, value),
        };
        result.unwrap_or_else(|fault| faults.malformed(fault));
    }
    reader.finish(id)
}

/// Whether XML can spell it as a tag or an attribute.
fn is_name(name: &str) -> bool {
    is_port(name) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

struct AliasReader<'a> {
    leaf: &'a Kind,
    alias: Alias,
    kind: Kind,
}

impl<'a> AliasReader<'a> {
    /// The leaf's port that `attribute` belongs to.
    fn target(&self, attribute: &str, key: &ManifestKey, also: &[&str]) -> Result<&'a Port, Fault> {
        self.leaf.port(attribute).ok_or_else(|| {
            let head = attribute.split('.').next().unwrap_or(attribute);
            let names = self.leaf.ports.iter().map(|port| port.name.as_str()).chain(also.iter().copied());
            key.fault(format_args!("{} has no attribute `{attribute}`", self.leaf.id)).suggest(head, names)
        })
    }

    /// An attribute of the leaf, as the manifest sets it at `key`.
    fn attribute(name: &str, value: Text, port: &Port, key: &ManifestKey) -> Result<Attribute, Fault> {
        let attribute = Attribute { name: name.into(), value, place: key.place, origin: Some(key.place) };
        match (attribute.key(), port.direction) {
            (Some(_), _) => Ok(()),
            (None, Direction::Output) => {
                Err(key.fault(format_args!("`{name}` is an output, so it takes a key: \"{{key}}\"")))
            }
            _ => (port.check)(&attribute.value.clone().into())
                .map_err(|cause| key.fault(format_args!("`{name}`: {cause}"))),
        }
        .map(|()| attribute)
    }

    fn fixed(&mut self, name: &str, key: &ManifestKey, value: &Yaml) -> Result<(), Fault> {
        let port = self.target(name, key, &["ports", "description"])?;
        self.alias.fixed.push(Self::attribute(name, key.text(value)?, port, key)?);
        Ok(())
    }

    fn port(&mut self, name: &ManifestKey, entry: &Yaml) -> Result<(), Fault> {
        if !is_name(&name.name) || matches!(name.name.as_str(), "name" | "ID") {
            return Err(name.fault(format_args!("`{}` cannot be the name of a port", name.name)));
        }
        const KEYS: [&str; 4] = ["field", "default", "description", "required"];
        let mut values: [Option<Text>; 4] = Default::default();
        match entry.content {
            Content::Mapping(_) => {
                for (key, value) in &name.entries(entry)? {
                    let unknown = || {
                        key.fault(format_args!("a port has no key `{}`", key.name)).suggest(&key.name, KEYS)
                    };
                    values[KEYS.iter().position(|known| key.name == *known).ok_or_else(unknown)?] =
                        Some(key.text(value)?);
                }
            }
            _ => values[0] = Some(name.text(entry)?),
        }
        let [field, default, description, required] = values;
        let field =
            field.ok_or_else(|| name.fault(format_args!("the port `{}` needs a `field`", name.name)))?;
        let target = self.target(&field, name, &[])?;
        if let Some((other, ..)) = self.alias.ports.iter().find(|(_, other, _)| other.name == field) {
            return Err(name.fault(format_args!("the port `{other}` already stands for `{field}`")));
        }
        let required = match required.as_deref() {
            None | Some("false") => false,
            Some("true") => default.is_none(),
            Some(_) => return Err(name.fault("`required` is true or false")),
        };
        let attribute = Self::attribute(&field, default.clone().unwrap_or("{=}".into()), target, name)?;
        self.alias.ports.push((name.name.clone(), attribute, default.is_some()));
        let description = description.unwrap_or(field);
        self.kind.ports.push(Port {
            name: name.name.clone(),
            default,
            required,
            form: Form::Plain,
            description,
            ..target.clone()
        });
        Ok(())
    }

    /// A tree may also set the leaf's own attributes, such as its timeouts, but not its type or fields.
    fn finish(self, id: &ManifestKey) -> Result<Kind, Fault> {
        let Self { leaf, alias, mut kind } = self;
        let fixed = |port: &Port| alias.fixed.iter().find(|attribute| attribute.name == port.name);
        let is_taken = |port: &Port| {
            alias.ports.iter().any(|(name, target, _)| port.name == *name || port.name == target.name)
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
