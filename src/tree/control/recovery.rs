//! Nav2's RecoveryNode.

use crate::blackboard::guess;
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// Runs its first child. When that fails, it runs the second, and after its success tries the first again, at most
/// `number_of_retries` times.
pub(crate) struct Recovery {
    number_of_retries: Input<u32>,
    retries: u32,
}

impl Recovery {
    /// Instant children are retried within one tick. This many rounds end it, so that a huge count cannot keep a
    /// stop from being heard.
    const ROUNDS_PER_TICK: usize = 1000;

    /// Bounds the results of those rounds that are kept for viewers, where such nodes are nested.
    const RESULTS_PER_TICK: usize = 100_000;

    /// An explorer does not count towards a higher limit, and takes it that any retry may be the last.
    const COUNTED: u32 = 100_000;

    pub fn new(number_of_retries: Input<u32>) -> Self {
        Self { number_of_retries, retries: 0 }
    }

    fn finish(&mut self, status: Status, mut children: Children) -> TickResult {
        children.clear(2);
        self.retries = 0;
        Ok(status)
    }
}

impl Behavior for Recovery {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let limit = cx.read(this, &self.number_of_retries)?;
        let is_vague = cx.exploration.is_some() && limit > Self::COUNTED;
        for round in 0..Self::ROUNDS_PER_TICK {
            if round > 0 && cx.exploration.is_some() {
                let rounds = if (limit as usize) < Self::ROUNDS_PER_TICK { 0 } else { round as u32 };
                children.sum_up(this, cx, &[limit, self.retries, rounds]);
            }
            if round == 1
                || (round > 1 && cx.exploration.is_none() && cx.replaced.len() < Self::RESULTS_PER_TICK)
            {
                children.remember_results(cx);
            }
            if !children.is_running(1) {
                match children.tick_and_reset(0, cx)? {
                    Status::Running => return Ok(Status::Running),
                    Status::Failure
                        if self.retries < limit && (!is_vague || self.retries == 0 || guess()) => {}
                    status => return self.finish(status, children),
                }
            }
            match children.tick_and_reset(1, cx)? {
                Status::Running => return Ok(Status::Running),
                Status::Success => self.retries = if is_vague { 1 } else { self.retries + 1 },
                Status::Failure => return self.finish(Status::Failure, children),
                Status::Skipped => {
                    // Nav2 keeps the count here.
                    children.clear(2);
                    return Ok(Status::Failure);
                }
            }
        }
        Ok(cx.yield_now())
    }

    fn halt(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) {
        children.reset_all(cx);
        self.retries = 0;
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.retries);
    }
}
