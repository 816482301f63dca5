//! From files to a tree: XML to elements, elements to checked definitions, definitions to nodes.
//!
//! The node, `check` and `sim` all load through [`Loader`], which finds every fault in one pass.

mod attributes;
mod build;
mod definition;
mod document;
mod format3;
mod lint;
mod purpose;
mod size;

pub use build::Loaded;
pub use purpose::StandIns;

use crate::blackboard::{Text, Value};
use crate::catalog::{Catalog, Registry, model};
use crate::source::{Diagnostics, Faults};
use purpose::Purpose;

/// Loads trees.
///
/// A `tree` is the XML itself, a path, or `package://pkg/path`. An error is returned with any warnings.
#[derive(Clone)]
pub struct Loader<'a> {
    registry: &'a Registry,
    main: Option<String>,
    node_files: Vec<String>,
    entries: Vec<(Text, Value)>,
    supplied: Vec<Text>,
}

impl<'a> Loader<'a> {
    /// A loader for trees of the nodes in `registry`.
    pub fn new(registry: &'a Registry) -> Self {
        Self { registry, main: None, node_files: Vec::new(), entries: Vec::new(), supplied: Vec::new() }
    }

    /// Names the tree to run, in place of the file's `main_tree_to_execute`. An empty name changes nothing.
    pub fn main_tree(self, id: &str) -> Self {
        Self { main: (!id.is_empty()).then(|| id.to_owned()), ..self }
    }

    /// Adds manifests (YAML) and node models (XML), each by a path or `package://pkg/path`.
    pub fn node_files(mut self, files: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.node_files.extend(files.into_iter().map(Into::into));
        self
    }

    /// Adds entries that the main tree starts with.
    pub fn entries(mut self, entries: impl IntoIterator<Item = (Text, Value)>) -> Self {
        self.entries.extend(entries);
        self
    }

    /// Names keys that something outside the tree will write, so that reading them draws no warning.
    pub fn supplied_keys(mut self, keys: impl IntoIterator<Item = Text>) -> Self {
        self.supplied.extend(keys);
        self
    }

    /// Loads a tree to be run.
    pub fn load(&self, tree: &str) -> Result<Loaded, Diagnostics> {
        self.load_for(Purpose::Run, tree)
    }

    /// Loads a tree in which `stand_ins` replace every leaf that is not built in.
    pub fn rehearse(&self, tree: &str, stand_ins: &dyn StandIns) -> Result<Loaded, Diagnostics> {
        self.load_for(Purpose::Rehearse(stand_ins), tree)
    }

    /// Lists every fault and warning. Nodes need only be declared, and with `allow_unknown` not even that.
    pub fn check(&self, tree: &str, allow_unknown: bool) -> Diagnostics {
        self.load_for(Purpose::Check { allow_unknown }, tree)
            .map_or_else(|faults| faults, |loaded| loaded.warnings)
    }

    /// The `<TreeNodesModel>` of the nodes that BehaviorTree.CPP's editors do not know by themselves.
    pub fn model(&self) -> Result<String, Diagnostics> {
        let mut faults = Faults::default();
        let catalog = Catalog::read(self.registry, &self.node_files, &mut faults);
        if faults.has_errors() { Err(faults.finish()) } else { Ok(model::write(catalog.kinds())) }
    }

    fn load_for(&self, purpose: Purpose, tree: &str) -> Result<Loaded, Diagnostics> {
        let mut faults = Faults::default();
        let catalog = Catalog::read(self.registry, &self.node_files, &mut faults);
        let loaded = document::read(tree, self.main.as_deref(), purpose, &mut faults)
            .map(|document| definition::define(document, &catalog, purpose, &mut faults))
            .and_then(|library| {
                build::build(&library, &catalog, &self.entries, &self.supplied, purpose, &mut faults)
            });
        match loaded {
            Some(loaded) if !faults.has_errors() => Ok(Loaded { warnings: faults.finish(), ..loaded }),
            _ => Err(faults.finish()),
        }
    }
}
