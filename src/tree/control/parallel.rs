//! Parallel.

use crate::tree::{Abort, Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Ticks every unfinished child, and only then judges. With N children and M = `success_count`: SUCCESS if
/// successes >= M; FAILURE if failures > N - M, or if `failure_count` is given and reached; otherwise RUNNING.
/// On a decision it halts the children that are running.
pub(crate) struct Parallel {
    pub success_count: Input<i64>,
    pub failure_count: Option<Input<i64>>,
}

/// How many children `count` stands for. A negative one counts back from all of them, which is -1.
pub(crate) fn threshold(count: i64, children: usize) -> Result<usize, String> {
    match usize::try_from(count) {
        Ok(count) if count > children => {
            Err(format!("a count of {count} is more than the {children} children"))
        }
        Ok(count) => Ok(count),
        Err(_) => Ok((children as i64 + 1 + count).max(0) as usize),
    }
}

#[derive(Default)]
pub(super) struct Counts {
    pub successes: usize,
    pub failures: usize,
    pub skips: usize,
}

/// Ticks the children that have not finished. Those that have keep their result until they are reset.
#[inline(always)]
pub(super) fn tick_unfinished(children: &mut Children, cx: &mut TickContext) -> Result<Counts, Abort> {
    let mut counts = Counts::default();
    for index in 0..children.len() {
        let status = match children.status(index) {
            Some(status) if status.is_finished() => status,
            _ => children.tick(index, cx)?,
        };
        match status {
            Status::Running => {}
            Status::Success => counts.successes += 1,
            Status::Failure => counts.failures += 1,
            Status::Skipped => counts.skips += 1,
        }
    }
    Ok(counts)
}

impl Behavior for Parallel {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        let asked = cx.read(this, &self.success_count)?;
        let needed = threshold(asked, count).map_err(|cause| cx.abort(this, cause))?;
        let fatal = match &self.failure_count {
            Some(input) => threshold(cx.read(this, input)?, count).map_err(|cause| cx.abort(this, cause))?,
            None => usize::MAX,
        };
        let Counts { successes, failures, skips } = tick_unfinished(&mut children, cx)?;
        // "All children" means all that are not skipped.
        let won = successes + if asked < 0 { skips } else { 0 } >= needed;
        if (won || failures > count - needed || failures >= fatal) && !cx.is_suspended() {
            children.reset_all(cx);
            return Ok(won.into());
        }
        Ok(if skips == count { Status::Skipped } else { Status::Running })
    }

    fn state(&mut self, _: &mut State) {}

    fn forgets(&self) -> bool {
        true
    }
}
