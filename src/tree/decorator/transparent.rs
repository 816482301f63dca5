//! A use of a manifest's piece of tree.

use crate::tree::{Behavior, Children, State, ThisNode, TickContext, TickResult};

/// Has its child do what it would do in this node's place: a finished child is reset only when this node has been.
pub(crate) struct Transparent;

impl Behavior for Transparent {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if this.previous.is_none() {
            children.reset(0, cx);
        }
        children.tick(0, cx)
    }

    fn state(&mut self, _: &mut State) {}
}
