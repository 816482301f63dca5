//! Which nodes and entries a name in a file means.

use crate::blackboard::{Blackboard, Scope, Slot, Text};
use crate::text::nearest;
use crate::tree::{Category, NodeId, Outline};

/// How closely `name` means `node`, if it does: a path counts most, then a name, and then an ID.
///
/// A path such as `dock/Drive` names the node last, and before it any of the nodes above it, in order. One that is
/// exactly a node's own means no other.
pub(crate) fn closeness(outline: &Outline, node: NodeId, name: &str) -> Option<usize> {
    let (info, mut above) = (&outline.nodes[node.index()], without_node(outline, node, name)?);
    if above.is_empty() {
        return Some(usize::from(info.name == name || info.id != name));
    }
    for ancestor in std::iter::successors(info.parent, |node| outline.nodes[node.index()].parent) {
        above = without_node(outline, ancestor, above.trim_end_matches('/')).unwrap_or(above);
    }
    let tree = above.trim_matches('/');
    let fits = tree.is_empty() || outline.tree_id == tree || outline.root_path()[1..] == *tree;
    (fits && outline.at_path(name).is_none_or(|exact| exact == node)).then(|| 1 + name.matches('/').count())
}

/// What is left of a path that ends with `node`. A name may itself have a `/`.
fn without_node<'a>(outline: &Outline, node: NodeId, path: &'a str) -> Option<&'a str> {
    let info = &outline.nodes[node.index()];
    let rests = [&info.name, &info.id, outline.label(node)].map(|word| path.strip_suffix(word.as_str()));
    rests
        .into_iter()
        .flatten()
        .filter(|rest| rest.is_empty() || rest.ends_with('/'))
        .min_by_key(|rest| rest.len())
}

/// Every node that `name` means.
pub(crate) fn nodes<'a>(outline: &'a Outline, name: &'a str) -> impl Iterator<Item = NodeId> + 'a {
    (0..outline.nodes.len() as u32).map(NodeId).filter(|node| closeness(outline, *node, name).is_some())
}

/// The node's name or ID that is nearest to the first part of `name` that none has.
pub(crate) fn near<'a>(outline: &'a Outline, name: &str) -> Option<&'a Text> {
    let all: indexmap::IndexSet<_> = outline.nodes.iter().flat_map(|info| [&info.name, &info.id]).collect();
    nearest(name.split('/').find(|part| !all.iter().any(|known| known == part))?, all)
}

/// The error for a name that means no node.
pub(crate) fn unmatched(outline: &Outline, name: &str) -> String {
    let hint = near(outline, name).map(|near| format!("; did you mean `{near}`?"));
    format!("`{name:.100}` matches no node of the tree{}", hint.unwrap_or_default())
}

/// For `SUBTREE/key`, the key and its scope in each instance of that subtree. Any other key is the main tree's.
pub(crate) fn scopes<'a>(outline: &Outline, key: &'a str) -> Result<(Vec<Scope>, &'a str), String> {
    let Some((subtree, own)) = key.rsplit_once('/') else { return Ok((vec![Scope::ROOT], key)) };
    let inside = |node: NodeId| {
        let root = outline.nodes.get(node.index() + 1).filter(|root| root.parent == Some(node))?;
        (outline.nodes[node.index()].category == Category::SubTree).then_some(root.scope)
    };
    match nodes(outline, subtree).filter_map(inside).collect::<Vec<_>>() {
        scopes if !scopes.is_empty() => Ok((scopes, own)),
        _ if nodes(outline, subtree).next().is_some() => {
            Err(format!("`{subtree}` is no subtree that runs, so it has no entries"))
        }
        _ => Err(unmatched(outline, subtree)),
    }
}

/// The entries that such a key means.
pub(crate) fn slots(outline: &Outline, blackboard: &mut Blackboard, key: &str) -> Vec<Slot> {
    let (scopes, key) = scopes(outline, key).unwrap_or_else(|_| (vec![Scope::ROOT], key));
    scopes.into_iter().map(|scope| blackboard.resolve(scope, key)).collect()
}
