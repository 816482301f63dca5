//! Names for the scopes of a tree's blackboard.

use std::collections::{HashMap, HashSet};

use crate::blackboard::Scope;
use crate::tree::{Category, Outline};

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
                // A subtree may share its parent's scope.
                if root.scope != node.scope {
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

    /// The qualified name of the entry that a port's text points to, through any remaps.
    pub fn entry(&self, outline: &Outline, mut scope: Scope, port: &str, text: &str) -> Option<String> {
        let mut key = pointee(port, text)?;
        while let Some(index) = self.owners.get(&scope).filter(|_| !key.starts_with('@')) {
            let subtree = &outline.nodes[*index];
            let attribute = |wanted: &str| subtree.attributes.iter().find(|(name, _)| name == wanted);
            let autoremap = attribute("_autoremap").is_some_and(|(_, text)| text == "true" || text == "1");
            key = match attribute(key).map(|(port, text)| pointee(port, text)) {
                Some(Some(outer)) => outer,
                None if autoremap && !key.starts_with('_') => key,
                _ => break,
            };
            scope = subtree.scope;
        }
        Some(key.strip_prefix('@').map_or_else(|| self.qualify(scope, key), str::to_owned))
    }
}

fn pointee<'a>(port: &'a str, text: &'a str) -> Option<&'a str> {
    let key = text.trim().strip_prefix('{')?.strip_suffix('}')?;
    Some(if key == "=" { port } else { key })
}
