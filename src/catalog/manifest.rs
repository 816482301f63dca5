//! Manifests: YAML that declares constants, and gives a name and ports to a ROS leaf, a script, a piece of tree or a
//! Python function.

mod entry;
mod logic;
mod ports;
mod python;
mod ros;

use super::kind::Kind;
use super::port::{Port, is_port};
use super::registry::Registry;
use super::ros_leaves::LEAVES;
use crate::blackboard::{Constants, Text, Value};
use crate::source::{Fault, Faults, Place, Source};
use crate::tree::Category;
use crate::yaml::{self, Yaml};
use entry::MappingEntry;
use ports::PortEntry;

const CONSTANTS: &str = "constants";
const BLACKBOARD: &str = "blackboard";
const LIBRARIES: &str = "libraries";
/// The keys that any node may have.
const COMMON_KEYS: [&str; 2] = ["ports", "description"];
/// With those of the ROS leaves, the keys that say what a node stands for.
const BODY_KEYS: [&str; 3] = ["script", "tree", "python"];

/// One file. The constants of all files are read before the nodes of any.
pub(super) struct Manifest {
    top: Yaml,
    start: Place,
}

impl Manifest {
    pub fn parse(source: u32, faults: &Faults) -> Result<Self, Fault> {
        let Source { text, damaged, .. } = &faults.sources[source];
        let at = |offset: usize| Place { source, start: offset as u32, length: 1 };
        if let Some(offset) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| *damaged) {
            return Err(Fault::at(at(offset), "this is not valid UTF-8"));
        }
        let top = yaml::parse(text, yaml::LOAD_BYTES).map_err(|cause| Fault::at(at(cause.offset), cause))?;
        let manifest = Self { top, start: at(0) };
        manifest.entries()?;
        Ok(manifest)
    }

    fn entries(&self) -> Result<Vec<MappingEntry<'_>>, Fault> {
        MappingEntry { name: "a manifest".into(), place: self.start, value: &self.top }.entries()
    }

    /// Adds its constants. Another file may declare one again, with the same value.
    pub fn constants(&self, constants: &mut Constants, faults: &mut Faults) {
        let mut declare =
            |entry: &MappingEntry| {
                let name = &entry.name;
                let is_word = name.starts_with(char::is_alphabetic)
                    && name.chars().all(|c| c.is_alphanumeric() || c == '_');
                if !is_word || matches!(name.as_str(), "true" | "false") {
                    return Err(entry.fault(format_args!("`{name}` cannot be the name of a constant")));
                }
                let value = entry.value()?;
                match constants.insert(name.clone(), value.clone()) {
                    Some(earlier) if earlier != value => Err(entry
                        .fault(format_args!("`{name}` is already declared, as {}", earlier.abridged(60)))),
                    _ => Ok(()),
                }
            };
        for entry in self.section(CONSTANTS, faults) {
            declare(&entry).unwrap_or_else(|fault| faults.malformed(fault));
        }
    }

    /// The first values that it gives to entries of the main tree.
    pub fn blackboard(&self, faults: &mut Faults) -> Vec<(Text, Value)> {
        let entries = self.section(BLACKBOARD, faults);
        let read = |entry: &MappingEntry| {
            Some((entry.name.clone(), entry.value().map_err(|fault| faults.malformed(fault)).ok()?))
        };
        entries.iter().filter_map(read).collect()
    }

    /// The names of the libraries that it asks for.
    pub fn libraries<'a>(&self, registry: &'a Registry, faults: &mut Faults) -> Vec<&'a Text> {
        let Some(entry) = self.top_entry(LIBRARIES) else { return Vec::new() };
        let names = match entry.value() {
            Ok(Value::List(names)) => names.to_vec(),
            other => other.map_err(|fault| faults.malformed(fault)).into_iter().collect(),
        };
        let find = |name: String| {
            let found = registry.libraries.get(name.as_str()).map(|library| &library.name);
            if found.is_none() {
                let fault = entry.fault(format_args!("this program has no library `{name}`"));
                faults.malformed(fault.suggest(&name, registry.libraries.keys()));
            }
            found
        };
        names.iter().map(|name| name.abridged(60)).filter_map(find).collect()
    }

    fn top_entry(&self, name: &str) -> Option<MappingEntry<'_>> {
        self.entries().into_iter().flatten().find(|entry| entry.name == name)
    }

    fn section(&self, name: &str, faults: &mut Faults) -> Vec<MappingEntry<'_>> {
        let entries =
            self.top_entry(name).map(|section| section.entries().map_err(|fault| faults.malformed(fault)));
        entries.and_then(Result::ok).unwrap_or_default()
    }

    /// The kinds that it declares. The names of those that have a fault are added to `faulty`.
    pub fn kinds(
        &self,
        registry: &Registry,
        constants: &Constants,
        faulty: &mut Vec<Text>,
        faults: &mut Faults,
    ) -> Vec<(Kind, Place)> {
        let mut kinds = Vec::new();
        for id in self
            .entries()
            .iter()
            .flatten()
            .filter(|entry| ![CONSTANTS, BLACKBOARD, LIBRARIES].contains(&entry.name.as_str()))
        {
            match kind(id, registry, constants, faults) {
                Ok(kind) => kinds.push((kind, id.place)),
                Err(_) if faults.is_hopeless() => break,
                Err(fault) => {
                    faulty.push(id.name.clone());
                    faults.malformed(fault);
                }
            }
        }
        kinds
    }
}

/// One node of a manifest.
struct NodeDeclaration<'a> {
    id: &'a MappingEntry<'a>,
    /// The entry that says what it stands for.
    body: MappingEntry<'a>,
    ports: Vec<PortEntry<'a>>,
    /// The entries that are neither that one nor common to all nodes.
    others: Vec<MappingEntry<'a>>,
}

impl NodeDeclaration<'_> {
    /// The ports of a node that is not a ROS leaf, and so has no other keys. `logic` is the text that can name them.
    fn plain_ports(&self, logic: &str, faults: &mut Faults) -> Vec<Port> {
        for other @ MappingEntry { name, .. } in &self.others {
            let fault = other.fault(format_args!("a node with `{}` has no key `{name}`", self.body.name));
            faults.malformed(fault.suggest(name, COMMON_KEYS));
        }
        self.ports
            .iter()
            .filter_map(|port| port.plain(logic).map_err(|fault| faults.malformed(fault)).ok())
            .collect()
    }
}

fn kind(
    id: &MappingEntry,
    registry: &Registry,
    constants: &Constants,
    faults: &mut Faults,
) -> Result<Kind, Fault> {
    let entries = id.entries()?;
    if !is_name(&id.name) || Category::from_tag(&id.name).is_some() {
        return Err(id.fault(format_args!("`{}` cannot be the name of a node", id.name)));
    }
    let body_keys = || LEAVES.iter().map(|leaf| leaf.selector).chain(BODY_KEYS);
    let (mut bodies, mut ports, mut others, mut description) = (Vec::new(), Vec::new(), Vec::new(), None);
    for entry in entries {
        match entry.name.as_str() {
            "description" => description = entry.prose().map_err(|fault| faults.malformed(fault)).ok(),
            "ports" => {
                let read =
                    |port| PortEntry::read(port, constants).map_err(|fault| faults.malformed(fault)).ok();
                ports.extend(entry.entries()?.into_iter().filter_map(read));
            }
            name if body_keys().any(|key| key == name) => bodies.push(entry),
            _ => others.push(entry),
        }
    }
    let Ok([body]) = <[MappingEntry; 1]>::try_from(bodies) else {
        let keys = body_keys().collect::<Vec<_>>().join("`, `");
        let fault = id.fault(format_args!("`{}` needs exactly one of `{keys}`", id.name));
        return Err(others.iter().fold(fault, |fault, other| fault.suggest(&other.name, body_keys())));
    };
    let declaration = NodeDeclaration { id, body, ports, others };
    let kind = match LEAVES.iter().find(|leaf| leaf.selector == declaration.body.name) {
        Some(ros_leaf) => {
            let missing = || id.fault(format_args!("there is no {}", ros_leaf.id));
            ros::kind(
                &declaration,
                ros_leaf,
                registry.get(ros_leaf.id).ok_or_else(missing)?,
                constants,
                faults,
            )
        }
        None if declaration.body.name == "script" => logic::script(&declaration, faults),
        None if declaration.body.name == "python" => python::kind(declaration, faults),
        None => logic::tree(&declaration, faults),
    };
    Ok(kind?.describe(&description.unwrap_or_default()))
}

/// Whether XML can spell it as a tag or an attribute.
fn is_name(name: &str) -> bool {
    is_port(name) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}
