//! Logs why nodes fail, without letting a loop flood the log.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::run::Run;
use crate::tree::{Category, NodeId};

#[derive(Default)]
pub(super) struct FailureLog {
    /// For each node, the second of the run in which it was last logged, and how often in that second.
    logged: FxHashMap<NodeId, (u64, u32)>,
}

impl FailureLog {
    const PER_SECOND: u32 = 5;

    pub fn write(&mut self, run: &mut Run, elapsed: Duration) {
        let (outline, failures) = run.take_failures();
        for (node, reason) in failures {
            let (second, count) = self.logged.entry(node).or_default();
            *count = if std::mem::replace(second, elapsed.as_secs()) == elapsed.as_secs() {
                *count + 1
            } else {
                1
            };
            match outline.nodes[node.index()].category {
                _ if *count > Self::PER_SECOND => {}
                Category::Action => tracing::warn!("{} failed: {reason}", outline.path(node)),
                // A false condition is how a tree makes its choices.
                _ => tracing::info!("{} failed: {reason}", outline.path(node)),
            }
        }
    }
}
