//! ParallelAll.

use super::parallel::{Counts, threshold, tick_unfinished};
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Runs all children to their end, then fails if at least `max_failures` of them did.
pub(crate) struct ParallelAll {
    pub max_failures: Input<i64>,
}

impl Behavior for ParallelAll {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        let fatal =
            threshold(cx.read(this, &self.max_failures)?, count).map_err(|cause| cx.abort(this, cause))?;
        let Counts { successes, failures, skips } = tick_unfinished(&mut children, cx)?;
        if skips == count {
            return Ok(Status::Skipped);
        }
        if successes + failures + skips < count {
            return Ok(Status::Running);
        }
        children.clear(count);
        Ok((failures < fatal).into())
    }

    fn state(&mut self, _: &mut State) {}
}
