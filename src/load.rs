//! From files to a tree: XML to elements, elements to checked definitions, definitions to nodes.
//!
//! The node, `check` and `sim` all load through [`Loader`], which finds every fault in one pass.

mod attributes;
mod build;
mod definition;
mod document;
mod folders;
mod format3;
mod lint;
mod lookup;
mod purpose;
mod size;
mod unknown;
mod unsent;

pub use build::Loaded;
pub use purpose::{Candidate, Replaced, Stubs};

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::blackboard::{Text, Value, ValueSource};
use crate::catalog::{Catalog, Registry, model, xsd};
use crate::source::{Diagnostics, Fault, Faults};
use purpose::Purpose;

/// Something that gives a tree its first entries and takes its results, as a served action does.
pub(crate) trait Caller: Send + Sync {
    /// The keys that it writes.
    fn supplied_keys(&self) -> Vec<(Text, ValueSource)>;

    /// One sentence for each key of its own that the tree does not use. `check` gives any other tree by its ID.
    fn unknown_keys(&self, tree: &Loaded, check: &dyn Fn(&str) -> Option<Loaded>) -> Vec<String>;
}

/// The node's `server_timeout` and `halt_timeout`, for the leaves of a rehearsal that set none.
#[derive(Clone, Copy)]
pub(crate) struct DefaultTimeouts {
    pub server: Duration,
    pub halt: Duration,
}

/// Loads trees.
///
/// A `tree` is the XML itself, a path, or `package://pkg/path`. An error is returned with any warnings.
#[derive(Clone)]
pub struct Loader<'a> {
    registry: &'a Registry,
    main: Option<String>,
    node_files: Vec<String>,
    tree_folders: Vec<String>,
    entries: IndexMap<Text, Value>,
    supplied: Vec<(Text, ValueSource)>,
    caller: Option<Arc<dyn Caller>>,
    allow_unknown: bool,
    pub(crate) timeouts: DefaultTimeouts,
}

impl<'a> Loader<'a> {
    /// A loader for trees of the nodes in `registry`.
    pub fn new(registry: &'a Registry) -> Self {
        let (main, node_files, tree_folders, entries, supplied, caller, allow_unknown) = Default::default();
        let timeouts = DefaultTimeouts { server: Duration::from_secs(5), halt: Duration::from_secs(5) };
        Self { registry, main, node_files, tree_folders, entries, supplied, caller, allow_unknown, timeouts }
    }

    /// Names the tree to run, in place of the file's `main_tree_to_execute`. It may be one in the
    /// [folders](Self::tree_folders), and `tree` may then be empty. An empty name changes nothing.
    pub fn main_tree(self, id: &str) -> Self {
        Self { main: (!id.is_empty()).then(|| id.to_owned()).or(self.main), ..self }
    }

    /// Adds manifests (YAML) and node models (XML), each by a path or `package://pkg/path`, and libraries by name.
    pub fn node_files(mut self, files: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.node_files.extend(files.into_iter().map(Into::into));
        self
    }

    /// Adds folders in which missing subtrees are looked up, each by a path or `package://pkg/path`.
    pub fn tree_folders(mut self, folders: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tree_folders.extend(folders.into_iter().map(Into::into));
        self
    }

    /// Lets a check or a rehearsal go on past unknown nodes and missing subtrees. A tree that is to run can have none.
    pub fn allow_unknown(self, allow_unknown: bool) -> Self {
        Self { allow_unknown, ..self }
    }

    pub(crate) fn allows_unknown(&self) -> bool {
        self.allow_unknown
    }

    /// Adds entries that the main tree starts with, in place of earlier ones with the same keys.
    pub fn entries(mut self, entries: impl IntoIterator<Item = (Text, Value)>) -> Self {
        self.entries.extend(entries);
        self
    }

    /// Names keys that something outside the tree will write, so that reading them draws no warning.
    pub fn supplied_keys(mut self, keys: impl IntoIterator<Item = Text>) -> Self {
        self.supplied.extend(keys.into_iter().map(|key| (key, ValueSource::Unknown)));
        self
    }

    /// Has the tree checked against what will run it.
    #[cfg_attr(not(feature = "ros"), expect(dead_code))]
    pub(crate) fn caller(mut self, caller: Option<Arc<impl Caller + 'static>>) -> Self {
        self.supplied.extend(caller.iter().flat_map(|caller| caller.supplied_keys()));
        Self { caller: caller.map(|caller| caller as _), ..self }
    }

    /// Loads a tree to be run.
    pub fn load(&self, tree: &str) -> Result<Loaded, Diagnostics> {
        self.load_for(Purpose::Run, tree)
    }

    /// Loads a tree in which `stubs` replace every leaf that is not built in.
    pub fn rehearse(&self, tree: &str, stubs: &dyn Stubs) -> Result<Loaded, Diagnostics> {
        self.load_for(Purpose::Rehearse(stubs), tree)
    }

    /// Lists every fault and warning. Nodes need only be declared, and with `allow_unknown` not even that.
    pub fn check(&self, tree: &str, allow_unknown: bool) -> Diagnostics {
        let loader = self.clone().allow_unknown(allow_unknown || self.allow_unknown);
        loader.load_for(Purpose::Check, tree).map_or_else(|faults| faults, |loaded| loaded.warnings)
    }

    /// The `<TreeNodesModel>` of the nodes that BehaviorTree.CPP's editors do not know by themselves.
    pub fn model(&self) -> Result<String, Diagnostics> {
        self.describe(|catalog| model::write(catalog.kinds()))
    }

    /// An XML Schema for trees of all the nodes, in format 4.
    pub fn xsd(&self) -> Result<String, Diagnostics> {
        self.describe(xsd::write)
    }

    /// The ID of each kind of node that a tree can use, one to a line.
    pub(crate) fn node_ids(&self) -> Result<String, Diagnostics> {
        self.describe(|catalog| catalog.kinds().flat_map(|kind| [&kind.id, "\n"]).collect())
    }

    fn describe(&self, write: fn(&Catalog) -> String) -> Result<String, Diagnostics> {
        let mut faults = Faults::default();
        let catalog = Catalog::read(self.registry, &self.node_files, &mut faults);
        if faults.has_errors() { Err(faults.finish()) } else { Ok(write(&catalog)) }
    }

    fn load_for(&self, purpose: Purpose, tree: &str) -> Result<Loaded, Diagnostics> {
        let mut faults = Faults::default();
        let catalog = Catalog::read(self.registry, &self.node_files, &mut faults);
        let locate = |name: &String| {
            folders::locate(name).map_err(|cause| faults.malformed(Fault::at(None, cause))).ok()
        };
        let folders: Vec<_> = self.tree_folders.iter().filter_map(locate).collect();
        let allow_unknown = self.allow_unknown && !matches!(purpose, Purpose::Run);
        let mut entries = catalog.entries.clone();
        entries.extend(self.entries.clone());
        let entries = Vec::from_iter(entries);
        let loaded = document::read(tree, self.main.as_deref(), !folders.is_empty(), purpose, &mut faults)
            .and_then(|mut document| {
                lookup::complete(&mut document, &folders, &catalog, purpose, allow_unknown, &mut faults);
                let library = definition::define(document, &catalog, purpose, allow_unknown, &mut faults);
                build::build(&library, &catalog, &entries, &self.supplied, purpose, &mut faults)
            });
        // Which keys a stub or an unknown node would read is not known.
        let is_whole = !(allow_unknown || faults.has_errors() || matches!(purpose, Purpose::Rehearse(_)));
        if let (true, Some(caller), Some(loaded)) = (is_whole, &self.caller, &loaded) {
            let alone = Self { caller: None, ..self.clone() };
            let check = |id: &str| alone.clone().main_tree(id).load_for(Purpose::Check, tree).ok();
            caller
                .unknown_keys(loaded, &check)
                .iter()
                .for_each(|cause| faults.malformed(Fault::at(None, cause)));
        }
        match loaded {
            Some(loaded) if !faults.has_errors() => Ok(Loaded { warnings: faults.finish(), ..loaded }),
            _ => Err(faults.finish()),
        }
    }
}
