//! What a tree looks like, for viewers and messages.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::blackboard::{Scope, Text};

/// A node's place in pre-order, with subtrees expanded. The root is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The node's index in an outline or a snapshot.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The class of a node, as node models have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// A leaf that does something.
    Action,
    /// A leaf that tests something.
    Condition,
    /// A node with one or more children.
    Control,
    /// A node with one child.
    Decorator,
    /// An instance of another tree, whose root is its one child.
    SubTree,
}

impl Category {
    /// The category's XML tag.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Action => "Action",
            Self::Condition => "Condition",
            Self::Control => "Control",
            Self::Decorator => "Decorator",
            Self::SubTree => "SubTree",
        }
    }

    /// The category that an XML tag names.
    pub fn from_tag(tag: &str) -> Option<Self> {
        let all = [Self::Action, Self::Condition, Self::Control, Self::Decorator, Self::SubTree];
        all.into_iter().find(|category| category.as_str() == tag)
    }

    /// Whether such nodes have no children.
    pub fn is_leaf(self) -> bool {
        matches!(self, Self::Action | Self::Condition)
    }
}

/// One node, as the XML describes it.
#[derive(Clone, Debug)]
pub struct NodeInfo {
    /// Its kind, such as `Sequence`. For a SubTree, the ID of the tree.
    pub id: Text,
    /// Its `name`, or else its ID.
    pub name: Text,
    /// Its class.
    pub category: Category,
    /// `None` for the root.
    pub parent: Option<NodeId>,
    /// The scope in which its own ports are resolved. A SubTree's child has the subtree's scope.
    pub scope: Scope,
    /// Its ports and scripts as written, without `name` and `ID`.
    pub attributes: Arc<[(Text, Text)]>,
    /// Each of those that is a `{key}`, with the scope and key of its entry once every remap is followed.
    pub entries: Box<[(Text, (Scope, Text))]>,
    /// The file that it is written in.
    pub file: Text,
    /// The line that it starts on.
    pub line: u32,
}

/// A tree's nodes, in pre-order.
#[derive(Debug)]
pub struct Outline {
    /// The main tree's ID.
    pub tree_id: Text,
    /// Indexed by [`NodeId`].
    pub nodes: Vec<NodeInfo>,
    labels: OnceLock<Vec<Text>>,
}

impl NodeInfo {
    /// Whether a library has written the node, as a part of one of its own.
    pub(crate) fn is_in_library(&self) -> bool {
        self.file.starts_with(Outline::LIBRARY_FILE)
    }
}

impl Outline {
    /// `nodes` must be in pre-order.
    pub fn new(tree_id: Text, nodes: Vec<NodeInfo>) -> Self {
        Self { tree_id, nodes, labels: OnceLock::new() }
    }

    /// The path of the run itself: `/` and the tree's ID.
    pub fn root_path(&self) -> String {
        format!("/{}", path_part(&self.tree_id))
    }

    /// A node's path, such as `/Main/Parallel/drive`. Siblings of one name are told apart as `drive`, `drive#2`.
    pub fn path(&self, node: NodeId) -> String {
        let ancestry: Vec<_> =
            std::iter::successors(Some(node), |node| self.nodes[node.index()].parent).collect();
        ancestry.iter().rev().fold(self.root_path(), |path, node| path + "/" + self.label(*node))
    }

    /// The last part of a node's path.
    pub(crate) fn label(&self, node: NodeId) -> &Text {
        &self.labels.get_or_init(|| self.label_nodes())[node.index()]
    }

    /// The node that has exactly this path.
    pub(crate) fn at_path(&self, path: &str) -> Option<NodeId> {
        let mut parts = path.strip_prefix(&self.root_path())?.strip_prefix('/')?.split('/');
        parts.try_fold(None, |parent: Option<NodeId>, part| {
            let mut later = (parent.map_or(0, |parent| parent.0)..self.nodes.len() as u32).map(NodeId);
            later
                .find(|&node| self.nodes[node.index()].parent == parent && self.label(node) == part)
                .map(Some)
        })?
    }

    /// The innermost node that is, or lies above, both `a` and `b`.
    pub fn common_ancestor(&self, a: NodeId, b: NodeId) -> NodeId {
        let (mut earlier, mut later) = (a.min(b), a.max(b));
        // In pre-order, the later of two nodes cannot lie above the other.
        while let Some(parent) = self.nodes[later.index()].parent.filter(|_| earlier != later) {
            (earlier, later) = (earlier.min(parent), earlier.max(parent));
        }
        earlier
    }

    /// Whether `node` is `root` or lies below it.
    pub fn is_within(&self, node: NodeId, root: NodeId) -> bool {
        node >= root && self.common_ancestor(node, root) == root
    }

    /// How the name of a file begins that is part of the program, so that a user cannot open it.
    pub(crate) const LIBRARY_FILE: &str = "library://";

    /// Whether the node is one of those that a library's node is made of.
    pub(crate) fn is_in_library(&self, node: NodeId) -> bool {
        self.nodes[node.index()].is_in_library()
    }

    /// The nodes that a user has written with no children, in order. A library's node counts as one, whatever it is made of.
    pub(crate) fn visible_leaves(&self) -> Vec<NodeId> {
        let own: Vec<_> =
            (0..self.nodes.len() as u32).map(NodeId).filter(|node| !self.is_in_library(*node)).collect();
        let is_leaf = |at: &usize| own.get(at + 1).is_none_or(|next| !self.is_within(*next, own[*at]));
        (0..own.len()).filter(is_leaf).map(|at| own[at]).collect()
    }

    /// A node's path, file and line. For one inside a library's node, those are where that node is used.
    pub fn locate(&self, node: NodeId) -> String {
        let mut info = &self.nodes[node.index()];
        while let Some(parent) = info.parent.filter(|_| info.is_in_library()) {
            info = &self.nodes[parent.index()];
        }
        format!("{} ({}:{})", self.path(node), info.file, info.line)
    }

    fn label_nodes(&self) -> Vec<Text> {
        let mut counts = FxHashMap::default();
        let mut taken = FxHashSet::default();
        let label = |node: &NodeInfo| {
            let name = path_part(&node.name);
            let count = counts.entry((node.parent, name.clone())).or_insert(1);
            let mut label = name.clone();
            while !taken.insert((node.parent, label.clone())) {
                *count += 1;
                label = arcstr::format!("{name}#{count}");
            }
            label
        };
        self.nodes.iter().map(label).collect()
    }
}

/// Viewers split a path at `/`, and a log has one line for each event.
fn path_part(name: &Text) -> Text {
    let is_special = |c: char| c == '/' || c.is_control();
    if name.contains(is_special) { name.replace(is_special, "_").into() } else { name.clone() }
}
