//! Sets of nodes that a program holds, and that a load gets by asking for them.

use super::kind::{Kind, Provider};
use crate::blackboard::Text;
use crate::tree::Outline;

/// Nodes in Rust and in manifests, under one name. A user's own node may take the name of any of them.
#[derive(Clone)]
pub struct Library {
    pub(super) name: Text,
    pub(super) kinds: Vec<Kind>,
    /// The name and the text of each.
    pub(super) manifests: Vec<(Text, &'static str)>,
    pub(super) advice: Option<&'static str>,
}

impl Library {
    /// An empty library. `name` stands for it among the files of `nodes`, and in a manifest's `libraries`.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), kinds: Vec::new(), manifests: Vec::new(), advice: None }
    }

    /// Adds nodes in Rust. They must need no ROS, since a rehearsal runs them as they are.
    pub fn kinds(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds.extend(kinds.into_iter().map(|kind| Kind { provider: Provider::Extension, ..kind }));
        self
    }

    /// Adds a manifest, with the name of its file. Its nodes are checked only where a tree uses them.
    pub fn manifest(mut self, name: &str, text: &'static str) -> Self {
        self.manifests.push((arcstr::format!("{}{}/{name}", Outline::LIBRARY_FILE, self.name), text));
        self
    }

    /// Adds a remark to the error for an unknown node.
    pub fn advise(self, advice: &'static str) -> Self {
        Self { advice: Some(advice), ..self }
    }
}
