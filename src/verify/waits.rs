//! How long ROS leaves really wait. The search lets them wait for any time, so a run that is shown is held to these limits.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::clocks::Constraint;
use crate::catalog::RosOperation;
use crate::sim::{Answer, Question, Reply, Stub};

/// How long a topic can take to connect: the default `discovery_time`, and a second more.
const CONNECTING: Duration = Duration::from_millis(4300);

/// What the answers of a run of so many `steps`, each with the index of its own, ask of its times, and the leaf that
/// asks it.
pub(super) fn constraints<'a>(
    steps: usize,
    answers: impl Iterator<Item = (usize, &'a Stub, Question, &'a Answer)>,
) -> Vec<(Constraint, &'a Stub)> {
    let (mut began, mut all) = (FxHashMap::default(), Vec::new());
    for (step, leaf, question, answer) in answers {
        if question == Question::Launch {
            began.insert(leaf.node, step);
        }
        let start = *began.entry(leaf.node).or_insert(step);
        // The end of a wait brings a tick.
        let at_most = |time: Duration| (start, (step + 1).min(steps - 1), -(time.as_nanos() as i128));
        let constraint = match (question, answer.reply) {
            (Question::Working, Reply::TimedOut) => (step, start, leaf.server_timeout.as_nanos() as i128),
            // It may have to wait for its server to appear, and then for the reply.
            (Question::Launch, _) | (Question::Working, Reply::Running)
                if leaf.operation == Some(RosOperation::Service) =>
            {
                at_most(leaf.server_timeout.saturating_mul(2))
            }
            (Question::Connect, Reply::Running) => at_most(CONNECTING),
            _ => continue,
        };
        all.push((constraint, leaf));
    }
    all
}
