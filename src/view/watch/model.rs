//! What the terminal view knows of an executor.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::executor::EventKind;
use crate::tree::Shown;
use crate::view::calls::LatestCalls;
use crate::view::decode::{DecodedFrame, RunDecoder};
use crate::view::format::{FrameEvent, RunOutline};
use crate::view::state::TickState;

/// An executor sends at least once a second.
const STALE_AFTER: Duration = Duration::from_millis(2500);

pub struct WatchedRun {
    pub outline: Arc<RunOutline>,
    pub state: TickState,
    /// The run's time and the reason when each node last failed, however briefly that showed.
    pub failures: HashMap<usize, (u64, String)>,
    /// The latest.
    pub intervention: Option<FrameEvent>,
    pub calls: LatestCalls,
    heard: Instant,
}

#[derive(Default)]
pub struct WatchState {
    decoder: RunDecoder,
    pub run: Option<WatchedRun>,
    /// Why the latest message could not be read.
    pub problem: Option<String>,
    pub notice: Option<String>,
}

impl WatchState {
    /// Applies a message, and shows each of its steps to `visit`.
    pub fn receive(&mut self, message: &str, now: Instant, mut visit: impl FnMut(&DecodedFrame<'_>)) {
        let result = self.decoder.read(message.as_bytes(), &mut |step: DecodedFrame<'_>| {
            let earlier = self.run.take().filter(|_| !step.first);
            let (mut failures, mut intervention, mut calls) =
                earlier.map(|run| (run.failures, run.intervention, run.calls)).unwrap_or_default();
            calls.add(&step);
            let mut interventions =
                step.details.events.iter().filter(|event| event.is(EventKind::Intervention));
            intervention = interventions.next_back().cloned().or(intervention);
            for (index, (old, new)) in step.before.nodes.iter().zip(&step.after.nodes).enumerate() {
                let has_failed = new.shown == Shown::Failure && (new.ticked || old.shown != new.shown);
                if has_failed && !step.after.expects_failure(step.outline, index) {
                    failures.insert(index, (step.after.time, step.after.note(index).to_owned()));
                }
            }
            self.run = Some(WatchedRun {
                outline: step.outline.clone(),
                state: step.after.clone(),
                failures,
                intervention,
                calls,
                heard: now,
            });
            visit(&step);
        });
        self.problem = result.err();
    }

    /// How long the executor has been silent, if that makes the data stale.
    pub fn silence(&self, now: Instant) -> Option<Duration> {
        self.run
            .as_ref()
            .map(|run| now.saturating_duration_since(run.heard))
            .filter(|time| *time > STALE_AFTER)
    }
}
