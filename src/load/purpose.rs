//! Whether a tree is loaded to be run, checked or rehearsed.

use crate::blackboard::Text;
use crate::catalog::{Built, Spec};
use crate::tree::action::Always;
use crate::tree::control::Sequence;
use crate::tree::{Category, Status};

/// An element that a stub could replace: a leaf, a subtree or a use of a template.
pub struct Candidate<'a> {
    /// Its ID. For a subtree it is empty if a leaf has the same name or ID, and so is `name`.
    pub id: &'a str,
    /// Its name, or else its ID.
    pub name: &'a str,
    /// Its class, as far as that is known.
    pub category: Category,
    /// Whether the engine can run it by itself, as it can a script or a subtree that is there.
    pub is_built_in: bool,
}

/// One node that a stub replaces.
pub struct Replaced<'a> {
    /// Its class.
    pub category: Category,
    /// Whether the real node is a worker, if there is one to tell.
    pub is_worker: Option<bool>,
    /// Whether it is a library's piece of tree around ROS leaves, which counts as one leaf.
    pub is_whole: bool,
    /// Whether its ports are known.
    pub is_declared: bool,
    /// The field that each of a manifest's ports stands for.
    pub fields: &'a [(Text, Text)],
}

/// Supplies leaves that stand in for the real ones.
pub trait Stubs {
    /// The index of the stub for this element, if it has one.
    fn find(&self, candidate: &Candidate) -> Option<usize>;

    /// The same for a library's node that is a piece of tree around ROS leaves, if it is to count as one leaf.
    fn find_whole(&self, _candidate: &Candidate) -> Option<usize> {
        None
    }

    /// Whether that stub uses the leaf's ports, which are then checked as for a run.
    fn keeps_ports(&self, _index: usize) -> bool {
        false
    }

    /// An instance of the stub with this index.
    fn build(&self, index: usize, node: &Replaced, spec: &mut Spec) -> Built;
}

/// Why a tree is being loaded.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Run,
    Check,
    Rehearse(&'a dyn Stubs),
}

impl Purpose<'_> {
    /// What takes the place of a node of which nothing is known. In a rehearsal, it acts as a Sequence.
    pub fn unknown_node(self, children: usize) -> Built {
        match (self, children) {
            (Self::Rehearse(_), 0) => Built::leaf(Always(Status::Success)),
            (Self::Rehearse(_), _) => Built::node(Sequence::<true, false, false>::default()),
            _ => Built::placeholder(),
        }
    }
}
