//! Whether a tree is loaded to be run, checked or rehearsed.

use crate::blackboard::Text;
use crate::catalog::Built;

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
    Check { allow_unknown: bool },
    Rehearse(&'a dyn StandIns),
}
