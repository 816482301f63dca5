//! Whether a tree is loaded to be run, checked or rehearsed.

use crate::blackboard::Text;
use crate::catalog::Built;
use crate::tree::Status;
use crate::tree::action::Always;
use crate::tree::control::{Sequence, SequenceMode};

/// Supplies leaves that stand in for the real ones.
pub trait StandIns {
    /// The index of the stand-in for this leaf, if it has one.
    fn find(&self, id: &str, name: &str, built_in: bool) -> Option<usize>;

    /// An instance of the stand-in with this index.
    fn build(&self, index: usize, name: &Text) -> Built;
}

/// Why a tree is being loaded.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Run,
    Check,
    Rehearse(&'a dyn StandIns),
}

impl Purpose<'_> {
    /// What takes the place of a node of which nothing is known. In a rehearsal, it acts as a Sequence.
    pub fn unknown_node(self, children: usize) -> Built {
        match (self, children) {
            (Self::Rehearse(_), 0) => Built::leaf(Always(Status::Success)),
            (Self::Rehearse(_), _) => Built::node(Sequence::new(Status::Success, SequenceMode::Plain)),
            _ => Built::placeholder(),
        }
    }
}
