//! From files to a tree: XML to elements, elements to checked definitions, definitions to nodes.
//!
//! The node, `check` and `sim` all load through [`Loader`], which finds every fault in one pass.

mod build;
mod built;
mod builtins;
mod closures;
mod definition;
mod diagnostic;
mod document;
mod extent;
mod format3;
mod kind;
mod lint;
mod manifest;
mod model;
mod names;
mod registry;
mod ros_ports;
mod source;
mod spec;
mod xml;

use std::sync::Arc;

pub use built::Built;
pub use closures::{Call, Ports};
pub use diagnostic::{Diagnostic, Diagnostics, Fault, Severity};
pub use kind::{Direction, Kind, Port};
pub use registry::Registry;
pub use source::decode_file;
pub use spec::{Binding, Field, Spec};

use crate::blackboard::{Text, Value};
use crate::tree::{Outline, Tree};
use diagnostic::Faults;
use registry::Catalog;

/// What a tree may not exceed. Each bound is far above real use, and keeps the cost of a refusal small.
pub mod limits {
    /// Bytes in all the files of a tree together.
    pub const BYTES: usize = 16 << 20;
    /// Elements in those files, and nodes once subtrees are expanded.
    pub const NODES: usize = 250_000;
    /// Attributes in those files.
    pub const ATTRIBUTES: usize = 1_000_000;
    /// Attributes of one element.
    pub const ATTRIBUTES_PER_ELEMENT: usize = 1000;
    /// Bytes of attributes once subtrees are expanded.
    pub const EXPANDED_BYTES: usize = 10 << 20;
    /// Nesting of elements, and of nodes once subtrees are expanded.
    pub const DEPTH: usize = 512;
    /// Nesting of includes.
    pub const INCLUDE_DEPTH: usize = 64;
    /// Errors that are listed, and likewise warnings.
    pub const LISTED: usize = 1000;
}

/// Says whether a leaf has connected to what it needs.
pub(crate) type Readiness = Box<dyn FnMut() -> bool + Send>;

/// A tree that is ready for one run.
pub struct Loaded {
    /// Its nodes.
    pub outline: Arc<Outline>,
    /// What is legal in it, but likely wrong.
    pub warnings: Diagnostics,
    pub(crate) tree: Tree,
    pub(crate) readiness: Vec<Readiness>,
}

/// Supplies leaves that stand in for the real ones.
pub trait Cast {
    /// The part that stands in for this leaf, if one does.
    fn part(&self, id: &str, name: &str, built_in: bool) -> Option<usize>;

    /// A leaf that plays `part`.
    fn stand_in(&self, part: usize, name: &Text) -> Built;
}

/// Why a tree is being loaded.
#[derive(Clone, Copy)]
enum Purpose<'a> {
    Run,
    Check { allow_unknown: bool },
    Rehearse(&'a dyn Cast),
}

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

    /// Loads a tree in which `cast` stands in for every leaf that is not built in.
    pub fn rehearse(&self, tree: &str, cast: &dyn Cast) -> Result<Loaded, Diagnostics> {
        self.load_for(Purpose::Rehearse(cast), tree)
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
        if faults.has_errors() { Err(faults.finish()) } else { Ok(model::write(&catalog)) }
    }

    fn load_for(&self, purpose: Purpose, tree: &str) -> Result<Loaded, Diagnostics> {
        let mut faults = Faults::default();
        let catalog = Catalog::read(self.registry, &self.node_files, &mut faults);
        let loaded = document::read(tree, self.main.as_deref(), purpose, &mut faults)
            .map(|document| definition::define(document, &catalog, purpose, &mut faults))
            .and_then(|library| build::build(&library, &catalog, self, purpose, &mut faults));
        match loaded {
            Some(loaded) if !faults.has_errors() => Ok(Loaded { warnings: faults.finish(), ..loaded }),
            _ => Err(faults.finish()),
        }
    }
}
