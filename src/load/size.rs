//! How large a tree is once its subtrees are expanded, found without expanding them.

use super::definition::{Definition, Role, TreeSet};
use crate::source::{Fault, limits};

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub nodes: usize,
    bytes: usize,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Visit {
    Pending,
    Open,
    Done(Size),
}

pub(super) struct Sizes<'a> {
    library: &'a TreeSet<'a>,
    visits: Vec<Visit>,
}

impl<'a> Sizes<'a> {
    pub fn new(library: &'a TreeSet) -> Self {
        Self { library, visits: vec![Visit::Pending; library.roots.len()] }
    }

    /// Fails on a cycle of subtrees, and past a limit.
    pub fn measure(&mut self, tree: usize) -> Result<Size, Fault> {
        self.tree(tree, 0)
    }

    fn tree(&mut self, tree: usize, above: usize) -> Result<Size, Fault> {
        if let Visit::Done(size) = self.visits[tree] {
            return Ok(size);
        }
        self.visits[tree] = Visit::Open;
        let result =
            self.library.roots[tree].as_ref().map_or(Ok(Size::default()), |root| self.node(root, above));
        // After a fault, other trees that use this one have nothing to add to it.
        self.visits[tree] = Visit::Done(result.as_ref().copied().unwrap_or_default());
        result
    }

    fn node(&mut self, node: &Definition, above: usize) -> Result<Size, Fault> {
        let mut below = match node.role {
            _ if above >= limits::DEPTH => return Err(past(node, "nests deeper", limits::DEPTH, "")),
            Role::SubTree(tree, _) if matches!(self.visits[tree as usize], Visit::Open) => {
                return Err(Fault::at(
                    node.place,
                    format_args!("the tree `{}` contains itself, in a cycle", node.id),
                ));
            }
            Role::SubTree(tree, _) => self.tree(tree as usize, above + 1)?,
            _ => Size::default(),
        };
        for child in &node.children {
            let Size { nodes, bytes, depth } = self.node(child, above + 1)?;
            below = Size {
                nodes: below.nodes + nodes,
                bytes: below.bytes + bytes,
                depth: below.depth.max(depth),
            };
        }
        let own: usize =
            node.attributes.iter().map(|attribute| attribute.name.len() + attribute.value.len()).sum();
        let size = Size { nodes: below.nodes + 1, bytes: below.bytes + own, depth: below.depth + 1 };
        match size {
            _ if size.nodes > limits::NODES => Err(past(node, "has more nodes", limits::NODES, "")),
            _ if size.bytes > limits::EXPANDED_BYTES => {
                Err(past(node, "has more attribute text", limits::EXPANDED_BYTES >> 20, " MiB"))
            }
            _ if size.depth + above > limits::DEPTH => Err(past(node, "nests deeper", limits::DEPTH, "")),
            _ => Ok(size),
        }
    }
}

#[cold]
fn past(node: &Definition, what: &str, limit: usize, unit: &str) -> Fault {
    Fault::at(
        node.place,
        format_args!("with its subtrees expanded, the tree {what} than the limit of {limit}{unit}"),
    )
}
