//! The breakpoints of an executor. They are kept by name, so that they apply to each run's tree.

use indexmap::IndexSet;

use crate::names;
use crate::tree::{NodeId, Outline};

const MAX_BREAKPOINTS: usize = 100;
const MAX_NAME_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Breakpoints(IndexSet<String>);

impl Breakpoints {
    /// The name must mean a node of `outline`, or be a path in a tree that a later run may load. Between runs,
    /// that can be an edited version of the same tree.
    pub fn add(&mut self, name: &str, outline: Option<&Outline>, is_running: bool) -> Result<(), String> {
        if self.0.len() >= MAX_BREAKPOINTS || name.len() > MAX_NAME_BYTES {
            return Err(format!(
                "at most {MAX_BREAKPOINTS} breakpoints can be set, with names of {MAX_NAME_BYTES} bytes"
            ));
        }
        let tree = name.strip_prefix('/').and_then(|path| Some(path.split_once('/')?.0));
        match outline {
            Some(outline) if tree.is_none_or(|tree| is_running && outline.tree_id == tree) => {
                drop(named(outline, name)?)
            }
            None if tree.is_none() => {
                return Err("no tree has been loaded yet, so give the node as /TREE/NODE".into());
            }
            _ => {}
        }
        self.0.insert(name.into());
        Ok(())
    }

    /// Removes each breakpoint that has this name, or is on a node that the name means.
    pub fn remove(&mut self, name: &str, outline: Option<&Outline>) -> Result<(), String> {
        let nodes_of = |name: &str| outline.and_then(|outline| named(outline, name).ok()).unwrap_or_default();
        let (nodes, count) = (nodes_of(name), self.0.len());
        self.0.retain(|known| known != name && !nodes_of(known).iter().any(|node| nodes.contains(node)));
        if self.0.len() < count { Ok(()) } else { Err(format!("there is no breakpoint on `{name:.100}`")) }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The nodes that they are on, sorted.
    pub fn nodes(&self, outline: &Outline) -> Vec<NodeId> {
        let mut nodes: Vec<_> =
            self.0.iter().flat_map(|name| named(outline, name).unwrap_or_default()).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// A line for each, with the nodes that it is on.
    pub fn describe(&self, outline: Option<&Outline>) -> String {
        let line = |name: &String| match outline
            .map(|outline| (outline, named(outline, name).unwrap_or_default()))
        {
            Some((outline, nodes)) if nodes.len() == 1 => {
                format!("breakpoint at {}", outline.locate(nodes[0]))
            }
            Some((_, nodes)) if !nodes.is_empty() => format!("breakpoint at {name} ({} nodes)", nodes.len()),
            _ => format!("breakpoint at {name} (no node of the loaded tree)"),
        };
        if self.0.is_empty() {
            "no breakpoints".into()
        } else {
            self.0.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    }
}

/// The nodes that an operator means by `name`. The insides of a library's nodes have to be named by their whole paths.
pub(super) fn named(outline: &Outline, name: &str) -> Result<Vec<NodeId>, String> {
    let is_visible = |node: &NodeId| !outline.is_in_library(*node) || outline.at_path(name) == Some(*node);
    let nodes: Vec<_> = names::nodes(outline, name).filter(is_visible).collect();
    if nodes.is_empty() { Err(names::unmatched(outline, name)) } else { Ok(nodes) }
}
