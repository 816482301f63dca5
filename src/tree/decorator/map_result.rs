//! Inverter, ForceSuccess, ForceFailure and SubTree.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Replaces its child's SUCCESS and FAILURE, where true stands for SUCCESS. RUNNING and SKIPPED pass through.
pub(crate) struct MapResult<const ON_SUCCESS: bool, const ON_FAILURE: bool>;

impl<const ON_SUCCESS: bool, const ON_FAILURE: bool> Behavior for MapResult<ON_SUCCESS, ON_FAILURE> {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        Ok(match children.tick_and_reset(0, cx)? {
            Status::Success => ON_SUCCESS.into(),
            Status::Failure => ON_FAILURE.into(),
            other => other,
        })
    }

    fn state(&mut self, _: &mut State) {}

    fn forgets(&self) -> bool {
        true
    }
}
