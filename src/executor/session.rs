//! One run on the tick thread: its loop, its ending and its reports.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::failures::FailureLog;
use super::feed::Camera;
use super::pace::Pace;
use super::{Run, RunState, Settings, Shared, Snapshot};
use crate::blackboard::Text;
use crate::catalog::Readiness;
use crate::load::Loaded;
use crate::tree::{NodeId, Status};

/// How long a run's first tick waits for its leaves to connect.
const CONNECT_LIMIT: Duration = Duration::from_secs(1);
/// How often the log repeats that workers are left, or that ticks are late.
const REMINDER: Duration = Duration::from_secs(10);

/// How a run ended.
#[derive(Clone)]
struct Ending {
    state: RunState,
    cause: Option<NodeId>,
    text: String,
}

/// One run, from its start until nothing of it is left to report.
pub(super) struct Session<'a> {
    shared: &'a Shared,
    number: u64,
    pub run: Run,
    settings: Settings,
    readiness: Vec<Readiness>,
    started: Instant,
    pace: Pace,
    camera: Camera,
    /// The crew's revision when its stragglers were last reported, and what the run's message says of them.
    reported: (u64, Text),
    reminded: Instant,
    ending: Option<(Ending, Duration)>,
}

impl<'a> Session<'a> {
    pub fn new(
        shared: &'a Shared,
        number: u64,
        mut loaded: Loaded,
        settings: Settings,
        previous: Option<Self>,
    ) -> Self {
        let readiness = std::mem::take(&mut loaded.readiness);
        let mut run = Run::woken_by(shared.wakeup.clone(), loaded, settings.halt_timeout);
        if let Some(mut previous) = previous {
            run.crew.inherit(previous.run.crew.bequeath());
        }
        let started = Instant::now();
        let (pace, camera, reported) =
            (Pace::new(settings.period, started), Camera::default(), Default::default());
        Self {
            shared,
            number,
            run,
            settings,
            readiness,
            started,
            pace,
            camera,
            reported,
            reminded: started,
            ending: None,
        }
    }

    /// Does the run, and returns its last snapshot.
    pub fn perform(&mut self) -> Arc<Snapshot> {
        let tree = self.run.outline().tree_id.clone();
        tracing::info!("run {} of {tree} started", self.number);
        self.connect();
        let ending = self.tick_to_the_end();
        let mut limit = Run::MAX_HOLD;
        while !self.run.join(Some(Instant::now() + limit), || false) {
            let snapshot = self.snapshot(format_args!("halting, to end as {}", ending.state.as_str()));
            self.shared.feed.publish(snapshot);
            limit = Duration::from_millis(250);
        }
        self.ending = Some((ending.clone(), self.started.elapsed()));
        let last = self.snapshot(&ending.text);
        let colon = if last.message.is_empty() { "" } else { ": " };
        let summary = format!(
            "run {} of {tree} ended after {} ticks: {}{colon}{}",
            self.number,
            last.tick,
            last.state.as_str(),
            last.message
        );
        if last.state == RunState::Failure {
            tracing::error!("{summary}")
        } else {
            tracing::info!("{summary}")
        }
        last
    }

    fn is_stopping(&self) -> bool {
        self.shared.stopping.load(Ordering::Acquire)
    }

    fn connect(&mut self) {
        while !self.is_stopping() && self.started.elapsed() < CONNECT_LIMIT {
            self.readiness.retain_mut(|is_ready| !is_ready());
            if self.readiness.is_empty() {
                break;
            }
            self.run.wait(Duration::from_millis(1));
        }
        self.readiness.clear();
        self.pace = Pace::new(self.settings.period, Instant::now());
    }

    fn tick_to_the_end(&mut self) -> Ending {
        let mut failures = FailureLog::default();
        let mut overrun_logged: Option<Instant> = None;
        let ending = |state, cause, text: &str| Ending { state, cause, text: text.to_owned() };
        let error = loop {
            if self.is_stopping() {
                let halted = self.run.tree.halt();
                self.run.crew.settle();
                self.report_stragglers();
                match halted {
                    Ok(()) => return ending(RunState::Stopped, None, ""),
                    Err(error) => break error,
                }
            }
            let began = Instant::now();
            let now = self.settings.clock.as_ref().map_or(began - self.started, |clock| clock.elapsed());
            let (result, halted) = self.run.step(now);
            let ended = Instant::now();
            let late = began.saturating_duration_since(self.pace.due());
            if self.pace.record(began, ended) && overrun_logged.is_none_or(|then| ended >= then + REMINDER) {
                overrun_logged = Some(ended);
                let (took, period, count) = (ended - began, self.settings.period, self.pace.overruns);
                tracing::warn!(
                    "a tick overran its period of {period:.1?}: it began {late:.1?} late and took {took:.1?} ({count} so far)"
                );
            }
            self.report_stragglers();
            failures.write(&mut self.run, ended - self.started);
            match result {
                Ok(Status::Running) => {}
                Ok(Status::Success) => return ending(RunState::Success, None, ""),
                Ok(Status::Skipped) => return ending(RunState::Success, None, "the root was skipped"),
                Ok(Status::Failure) => {
                    let (cause, text) = self.run.failure();
                    return ending(RunState::Failure, Some(cause), &text);
                }
                Err(error) => break error,
            }
            if halted {
                // Never past the next tick, so that guards are checked on time.
                let (limit, stopping) = (self.pace.due().min(ended + Run::MAX_HOLD), &self.shared.stopping);
                self.run.join(Some(limit), || stopping.load(Ordering::Acquire));
            }
            if self.run.tree.ticks() == 1 || self.shared.feed.is_watched() {
                let snapshot = self.snapshot("");
                self.shared.feed.publish(snapshot);
            }
            self.wait_for_tick(ended);
        };
        let text = format!("{}: {error}", self.run.outline().locate(error.node));
        ending(RunState::Failure, Some(error.node), &text)
    }

    /// Returns when a regular tick is due, a worker has finished, a timer has expired or a node has yielded.
    fn wait_for_tick(&self, now: Instant) {
        let mut until = self.run.crew.deadline().map_or(self.pace.due(), |stuck| stuck.min(self.pace.due()));
        match (self.run.tree.wake_time(), &self.settings.clock) {
            (Some(time), Some(clock)) => clock.set_alarm(time, &self.run.wakeup),
            (Some(time), None) => {
                until = self.started.checked_add(time).map_or(until, |timer| timer.min(until))
            }
            (None, _) => {}
        }
        if !self.is_stopping() {
            self.run.wakeup.wait_until(until);
        }
        if let Some(rested) = self.pace.rest_until(now) {
            while !self.is_stopping() && self.run.wakeup.wait_until(rested) {}
        }
    }

    /// Keeps the handles, the run's message and the log up to date with the workers that are left.
    /// Returns whether those have changed.
    fn report_stragglers(&mut self) -> bool {
        let (stragglers, revision) = (self.run.crew.stragglers(), self.run.crew.revision());
        let changed = revision != self.reported.0;
        if changed {
            *self.shared.stragglers.lock() = stragglers.to_vec();
            let left: Vec<_> =
                stragglers.iter().filter(|one| !one.is_halting()).map(ToString::to_string).collect();
            (self.reported, self.reminded) = ((revision, left.join("; ").into()), Instant::now());
        } else if !self.reported.1.is_empty() && self.reminded.elapsed() >= REMINDER {
            self.reminded = Instant::now();
            tracing::warn!("{}", self.reported.1);
        }
        changed
    }

    /// Looks in on the workers that are left after the run's end.
    pub fn follow_up(&mut self) {
        self.run.crew.settle();
        if let (true, Some((ending, _))) = (self.report_stragglers(), self.ending.clone()) {
            let snapshot = self.snapshot(&ending.text);
            self.shared.feed.publish(snapshot);
        }
    }

    fn snapshot(&mut self, text: impl ToString) -> Arc<Snapshot> {
        self.report_stragglers();
        let message = match (text.to_string(), &self.reported.1) {
            (text, left) if text.is_empty() => left.clone(),
            (text, left) if left.is_empty() => text.into(),
            (text, left) => arcstr::format!("{text}; {left}"),
        };
        let (state, cause, elapsed) = match &self.ending {
            Some((ending, elapsed)) => (ending.state, ending.cause, *elapsed),
            None => (RunState::Running, None, self.started.elapsed()),
        };
        self.camera.take(&self.run, elapsed, self.ending.is_some(), |snapshot| {
            (snapshot.run, snapshot.overruns) = (self.number, self.pace.overruns);
            (snapshot.state, snapshot.cause, snapshot.message) = (state, cause, message);
        })
    }
}
