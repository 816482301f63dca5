//! The kinds of node that a program provides.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::built::Built;
use super::kind::{Body, Kind, Provider};
use super::spec::Spec;
use super::{builtins, ros_leaves};
use crate::blackboard::Text;
use crate::source::Fault;

pub(super) type Kinds = IndexMap<Text, Kind, FxBuildHasher>;

/// The kinds of node that a program provides: the built-in ones, and its own leaves.
#[derive(Clone)]
pub struct Registry {
    pub(super) kinds: Kinds,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            kinds: builtins::kinds().chain(ros_leaves::kinds()).map(|kind| (kind.id.clone(), kind)).collect(),
        }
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

    /// Gives a kind another builder, and keeps its ports. Does nothing if there is no such kind, or if the program
    /// has registered its own under that ID.
    pub fn implement(
        &mut self,
        id: &str,
        build: impl Fn(&mut Spec) -> Result<Built, Fault> + Send + Sync + 'static,
    ) {
        if let Some(kind) = self.kinds.get_mut(id).filter(|kind| kind.provider != Provider::User) {
            kind.body = Body::Builder(Arc::new(build));
        }
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Kind> {
        self.kinds.get(id)
    }
}
