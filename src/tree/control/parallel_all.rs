//! ParallelAll.

use super::parallel::{Tally, threshold, tick_unfinished};
use crate::tree::{Behavior, Children, Context, Input, Me, Status, Tick};

/// Runs all children to their end, then fails if at least `max_failures` of them did.
pub(crate) struct ParallelAll {
    pub max_failures: Input<i64>,
}

impl Behavior for ParallelAll {
    fn tick(&mut self, me: Me, mut children: Children, cx: &mut Context) -> Tick {
        let count = children.len();
        let fatal =
            threshold(cx.read(me, &self.max_failures)?, count).map_err(|cause| cx.abort(me, cause))?;
        let Tally { successes, failures, skips } = tick_unfinished(&mut children, cx)?;
        if skips == count {
            return Ok(Status::Skipped);
        }
        if successes + failures + skips < count {
            return Ok(Status::Running);
        }
        children.clear(count);
        Ok((failures < fatal).into())
    }
}
