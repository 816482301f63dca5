//! The kinds of node that a program provides.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::kind::{Kind, Provider};
use super::library::Library;
use super::ros_backend::{NoRos, RosBackend};
use super::{builtins, ros_leaves};
use crate::blackboard::Text;

pub(super) type Kinds = IndexMap<Text, Kind, FxBuildHasher>;

/// The kinds of node that a program provides: the built-in ones, and its own leaves.
#[derive(Clone)]
pub struct Registry {
    pub(super) kinds: Kinds,
    pub(super) libraries: IndexMap<Text, Library>,
    /// The names of the libraries that every load has.
    pub(super) always: Vec<Text>,
    pub(crate) ros: Arc<dyn RosBackend>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self {
            kinds: builtins::kinds().map(|kind| (kind.id.clone(), kind)).collect(),
            libraries: IndexMap::new(),
            always: Vec::new(),
            ros: Arc::new(NoRos),
        };
        registry.set_ros_backend(NoRos);
        registry
    }
}

impl Registry {
    /// The built-in nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a kind of leaf, in place of any with the same ID.
    pub fn add(&mut self, kind: Kind) -> &mut Self {
        self.kinds.insert(kind.id.clone(), kind);
        self
    }

    /// Lets a load ask for `library` by its name.
    pub fn offer_library(&mut self, library: Library) -> &mut Self {
        self.libraries.insert(library.name.clone(), library);
        self
    }

    /// Gives every load the nodes of `library`.
    pub fn add_library(&mut self, library: Library) -> &mut Self {
        self.always.push(library.name.clone());
        self.offer_library(library)
    }

    /// Has the ROS leaves built by `backend`. A program's own leaf that has taken the ID of one stays.
    pub fn set_ros_backend(&mut self, backend: impl RosBackend) {
        self.ros = Arc::new(backend);
        for leaf in &ros_leaves::LEAVES {
            if self.get(leaf.id).is_none_or(|kind| kind.provider != Provider::User) {
                self.add(leaf.kind(self.ros.clone()));
            }
        }
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Kind> {
        self.kinds.get(id)
    }
}
