//! Names for the scopes of a tree's blackboard.

use std::collections::{HashMap, HashSet};

use super::{Category, Outline};
use crate::blackboard::Scope;

/// A unique name for each subtree instance. They are as BehaviorTree.CPP gives them, and so as Groot2 expects:
/// `outer/inner`, with `ID::uid` for an instance that has no name of its own.
#[derive(Default)]
pub struct Scopes {
    /// The SubTree node that opens each scope.
    owners: HashMap<Scope, usize>,
    names: HashMap<usize, String>,
}

impl Scopes {
    pub fn new(outline: &Outline) -> Self {
        let (mut scopes, mut taken) = (Self::default(), HashSet::from([outline.tree_id.to_string()]));
        for (index, pair) in outline.nodes.windows(2).enumerate() {
            let [node, root] = pair else { continue };
            if node.category == Category::SubTree {
                let mut name = scopes.qualify(node.scope, &node.name);
                if node.name == node.id || !taken.insert(name.clone()) {
                    name += &format!("::{}", index + 1);
                }
                // Its root may be in the scope of a tree further out.
                if root.scope.index() > node.scope.index() {
                    scopes.owners.insert(root.scope, index);
                }
                scopes.names.insert(index, name);
            }
        }
        scopes
    }

    /// `None` for the main tree.
    pub fn name(&self, scope: Scope) -> Option<&str> {
        self.owners.get(&scope).map(|&subtree| self.instance(subtree))
    }

    pub fn instance(&self, subtree: usize) -> &str {
        self.names.get(&subtree).map_or("", String::as_str)
    }

    pub fn qualify(&self, scope: Scope, key: &str) -> String {
        self.name(scope).map_or_else(|| key.to_owned(), |name| format!("{name}/{key}"))
    }
}
