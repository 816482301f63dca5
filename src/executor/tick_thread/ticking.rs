//! One run on the executor's thread, from its first tick to its last worker's end.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::TickThread;
use crate::blackboard::Text;
use crate::executor::amendment::Amendments;
use crate::executor::commands::{RunRequest, Settings};
use crate::executor::failure_log::FailureLog;
use crate::executor::followed::Followed;
use crate::executor::intervention::{ENDING, Interventions, answer};
use crate::executor::run::Run;
use crate::executor::run_clock::RunClock;
use crate::executor::schedule::Schedule;
use crate::executor::snapshot::{RunState, Snapshot};
use crate::executor::subscribers::SnapshotPool;
use crate::tree::{NodeId, Status, TickError};
use crate::worker::RunEvent;

/// How often subscribers hear of a run that waits for its last workers.
const HALTING_PERIOD: Duration = Duration::from_millis(100);
/// How often they hear of a paused run in which nothing changes.
const PAUSED_PERIOD: Duration = Duration::from_millis(500);

/// How a run ends, the node at fault, and what there is to say.
type RunEnd = (RunState, Option<NodeId>, Text);

pub(super) struct Ticking<'a> {
    thread: &'a mut TickThread,
    run: &'a mut Run,
    started: Instant,
    clock: RunClock,
    schedule: Schedule,
    amendments: Amendments,
    interventions: Interventions,
    halt_timeout: Duration,
    /// Once a preemption has reached the run, until when it may finish by itself, on the steady clock.
    finish_by: Option<Duration>,
    ending: Option<RunEnd>,
    /// The latest of each cleanup.
    cleanup_faults: BTreeMap<NodeId, String>,
    followed: Option<Followed>,
    failures: FailureLog,
    snapshots: SnapshotPool,
    /// When a run that is not being ticked is shown again.
    next_shown: Instant,
    /// The tracker's revision when the pause was last shown, and whether the run's workers had ended then.
    shown_pause: Option<(u64, bool)>,
}

impl<'a> Ticking<'a> {
    pub fn new(
        thread: &'a mut TickThread,
        run: &'a mut Run,
        settings: &Settings,
        followed: Option<Followed>,
    ) -> Self {
        let (started, breakpoints) = (Instant::now(), thread.breakpoints.nodes(run.outline()));
        run.tree_mut().set_breakpoints(breakpoints);
        Self {
            // The time of a tree that has run before goes on from there.
            clock: RunClock::new(started, run.tree().now(), settings.clock.clone()),
            schedule: Schedule::new(settings.period, started),
            thread,
            run,
            started,
            amendments: Amendments::default(),
            interventions: Interventions::default(),
            halt_timeout: settings.halt_timeout,
            finish_by: None,
            ending: None,
            cleanup_faults: BTreeMap::new(),
            followed,
            failures: FailureLog::default(),
            snapshots: SnapshotPool::default(),
            next_shown: started,
            shown_pause: None,
        }
    }

    /// Ticks the root until the run has an ending, and then waits for its workers. Returns its last snapshot.
    pub fn until_the_end(mut self, is_paused: bool) -> Snapshot {
        if is_paused {
            self.interventions.pause(self.run);
        }
        // The start's own wake-up asks for no second tick.
        self.thread.tracker.wakeup().take();
        loop {
            let is_changed = self.obey();
            if self.interventions.is_paused() {
                self.stay_paused(is_changed);
            } else if let Some(last) = self.advance(is_changed) {
                return last;
            }
        }
    }

    /// Takes the commands that have come, and returns whether an operator has intervened.
    fn obey(&mut self) -> bool {
        let Self { thread, run, interventions, .. } = self;
        thread.obey();
        Self::defer_preemption(thread, interventions, run);
        let takes_interventions = !thread.is_stopping && self.finish_by.is_none() && self.ending.is_none();
        let mut is_changed = false;
        for request in std::mem::take(&mut thread.requests) {
            match request {
                RunRequest::Inspect(reply) => {
                    _ = reply.send(Snapshot { run: thread.runs, ..run.tree_snapshot() })
                }
                RunRequest::Intervene(intervention, reply) if takes_interventions => {
                    interventions.obey(intervention, reply, run, &mut thread.breakpoints);
                    is_changed = true;
                }
                RunRequest::Intervene(_, reply) => answer(reply, Err(ENDING.into())),
                RunRequest::WithdrawPreemption(reply) if takes_interventions && interventions.is_paused() => {
                    thread.withdraw_preemption(reply);
                    interventions.withdraw_preemption();
                    is_changed = true;
                }
                RunRequest::WithdrawPreemption(_) => {}
            }
        }
        Self::defer_preemption(thread, interventions, run);
        if thread.is_stopping {
            interventions.end(run);
        }
        interventions.settle_forces(run);
        is_changed
    }

    /// Has a new goal wait while an operator holds the run. An amendment counts as one, having no goal to update then.
    #[inline]
    fn defer_preemption(thread: &mut TickThread, interventions: &mut Interventions, run: &mut Run) {
        if interventions.is_held() && (thread.is_preempted || !thread.amends.is_empty()) {
            thread.is_preempted = true;
            interventions.defer_preemption(run);
        }
    }

    /// Shows and answers the pause as its workers end, and waits for news.
    fn stay_paused(&mut self, is_changed: bool) {
        self.clock.pause();
        let (now, revision) = (Instant::now(), self.thread.tracker.revision());
        let own = self.run.left_within(Some(NodeId(0)));
        let is_at_rest = own.is_some();
        let is_news = self.shown_pause.replace((revision, is_at_rest)) != Some((revision, is_at_rest));
        if is_changed || is_news || now >= self.next_shown {
            self.next_shown = now + PAUSED_PERIOD;
            self.snapshots.look_again();
            self.show(is_at_rest);
        }
        let left = self.run.left_within(None).filter(|_| is_at_rest);
        self.interventions.answer(left.as_deref(), self.run.outline());
        if own.is_some_and(|left| left.is_empty()) {
            self.thread.held.drain(..).for_each(|reply| _ = reply.send(()));
        }
        self.thread.answer_stops(Some((self.run.outline(), false)));
        self.thread.wait(Some(self.next_shown));
    }

    /// Ticks once, and waits until the next tick is due. Gives the last snapshot if the run is over instead.
    fn advance(&mut self, is_changed: bool) -> Option<Snapshot> {
        if let Some(length) = self.clock.resume() {
            self.run.tree_mut().resume(length);
            self.schedule.restart(Instant::now());
            self.shown_pause = None;
        }
        let began = Instant::now();
        let has_ticked = self.tick(began);
        let run = &*self.run;
        let is_shown = match &self.ending {
            Some(ending) if !run.is_halting() && !run.has_cleanups() => {
                let last = self.last_snapshot(ending.clone());
                // Whoever is told of a resume must not find the run still shown as paused.
                if is_changed {
                    self.show(false);
                }
                self.interventions.answer(None, self.run.outline());
                return Some(last);
            }
            Some(_) => is_changed || began >= self.next_shown || (has_ticked && run.has_cleanups()),
            None => is_changed || run.tree().ticks() == 1 || self.thread.subscribers.is_watched(),
        };
        if is_shown {
            self.next_shown = began + HALTING_PERIOD;
            self.show(false);
        }
        self.interventions.answer(None, self.run.outline());
        self.thread.answer_stops(Some((self.run.outline(), self.ending.is_some())));
        if self.ending.is_some() && !self.run.has_cleanups() {
            self.thread.wait(Some(self.next_shown));
        } else if !self.interventions.is_paused() {
            self.wait_for_tick();
        }
        None
    }

    fn last_snapshot(&self, (state, cause, reason): RunEnd) -> Snapshot {
        // An error in a cleanup can be the reason itself.
        let is_news = |fault: &&String| reason.is_empty() || !fault.ends_with(&*reason);
        let cleanup_faults: Vec<_> = self.cleanup_faults.values().filter(is_news).cloned().collect();
        let parts = (!reason.is_empty()).then_some(&*reason).into_iter();
        let parts: Vec<_> = parts.chain(cleanup_faults.iter().map(String::as_str)).collect();
        Snapshot {
            run: self.thread.runs,
            state,
            cause,
            message: parts.join("; ").into(),
            reason,
            cleanup_faults,
            elapsed: self.started.elapsed(),
            overruns: self.schedule.overruns,
            ..self.run.tree_snapshot()
        }
    }

    /// Ticks the root or halts it, or else ticks the cleanups. Returns whether that was a tick.
    fn tick(&mut self, began: Instant) -> bool {
        let ((now, steady), ticks) = (self.clock.read(began), self.run.tree().ticks());
        if self.ending.is_none() {
            (self.ending, self.next_shown) = (self.step(now, steady), began + HALTING_PERIOD);
            if self.ending.is_some() {
                self.interventions.end(self.run)
            } else {
                self.interventions.after_tick(self.run)
            }
        }
        let run = &mut *self.run;
        if self.ending.is_some() && run.has_cleanups() && run.tree().ticks() == ticks {
            // An error in a cleanup fails a run that had no fault yet.
            if let (Err(error), Some((_, None, _))) = (run.step_cleanups(now, steady), &self.ending) {
                self.ending = ending_of(Err(error), run);
            }
        }
        let has_ticked = run.tree().ticks() > ticks;
        if has_ticked {
            self.schedule.record(began, Instant::now());
            self.failures.write(run, steady);
            self.cleanup_faults.extend(run.take_cleanup_faults());
            self.followed.iter_mut().for_each(|followed| followed.update(run));
        }
        if self.ending.is_some() {
            run.await_backlogs();
            let runs = self.thread.runs;
            for (_, stop) in self.thread.stops.iter_mut().filter(|(stopped, _)| *stopped == runs) {
                stop.report.cleanup_faults = self.cleanup_faults.values().cloned().collect();
            }
        }
        has_ticked
    }

    /// Ticks the root, or halts it. Returns the run's ending, if that is one.
    fn step(&mut self, now: Duration, steady: Duration) -> Option<RunEnd> {
        let Self { thread, run, amendments, .. } = self;
        if thread.is_stopping {
            thread.stop_reason.iter().for_each(|reason| run.add_event(RunEvent::stop(reason)));
            return ending_of(run.halt_tree().map(|()| None), run);
        }
        if !thread.is_preempted && amendments.begin(&mut thread.amends, run) {
            let result = run.step(now, steady);
            if amendments.advance(run) {
                return ending_of(result.map(Some), run);
            }
        }
        self.give_way(now, steady)
    }

    /// Halts the root for a preemption or an amendment, unless the tree can finish without starting anything but
    /// cleanups. That may be so if its workers have ended during a pause, or if it is cleaning up already.
    #[cold]
    fn give_way(&mut self, now: Duration, steady: Duration) -> Option<RunEnd> {
        let Self { thread, run, .. } = self;
        let was_paused = self.finish_by.is_none() && self.interventions.has_deferred_preemption();
        let is_in_time = steady < *self.finish_by.get_or_insert(steady.saturating_add(self.halt_timeout));
        let is_amended = !std::mem::replace(&mut thread.is_preempted, true);
        if (was_paused || (is_in_time && run.tree().is_only_cleaning()))
            && !self.amendments.is_under_way()
            && let Some(result) = run.step_to_finish(now, steady)
        {
            return ending_of(result.map(Some), run);
        }
        run.add_event(RunEvent::stop("a newer goal has preempted the run"));
        run.tree_mut().clear_debugger();
        match run.halt_tree() {
            Ok(()) if is_amended => {
                Some((RunState::Stopped, None, "the tree must start again for a new input".into()))
            }
            halted => ending_of(halted.map(|()| None), run),
        }
    }

    /// `is_at_rest` says that the workers which a pause has halted have ended.
    fn show(&mut self, is_at_rest: bool) {
        let Self { thread, schedule, ending, interventions, .. } = self;
        thread.subscribers.publish(self.snapshots.take(self.run, self.started.elapsed(), |snapshot| {
            (snapshot.run, snapshot.state, snapshot.overruns) =
                (thread.runs, RunState::Running, schedule.overruns);
            let halting = |(state, ..): &RunEnd| arcstr::format!("halting, to end as {}", state.as_str());
            let finishing = self.finish_by.map(|_| arcstr::literal!("halting once its cleanup has ended"));
            let message = ending.as_ref().map(halting).or(finishing);
            (snapshot.is_pausing, snapshot.is_ending) = (false, message.is_some());
            (snapshot.message, snapshot.cause) = (message.unwrap_or_default(), None);
            interventions.show(snapshot, self.run, is_at_rest);
        }));
    }

    /// Returns when a regular tick is due, a worker has news, a timer has expired, a node has yielded or a command has come.
    fn wait_for_tick(&mut self) {
        let Self { thread, run, clock, schedule, .. } = self;
        let finish_by = self.finish_by.filter(|_| self.ending.is_none());
        let out_of_time = run.cleanup_deadline().or(finish_by).and_then(|time| clock.moment(time));
        let timer = run.tree().wake_time().and_then(|time| clock.alarm(time, thread.tracker.wakeup()));
        let until = out_of_time.into_iter().chain(timer).fold(schedule.due(), Instant::min);
        let rested = schedule.rest_until(Instant::now());
        thread.wait(Some(until));
        while rested.is_some() {
            thread.obey();
            let is_to_stop =
                (thread.is_stopping || (thread.is_preempted && finish_by.is_none())) && self.ending.is_none();
            if is_to_stop || !thread.requests.is_empty() {
                return;
            }
            run.settle();
            if !thread.wait(rested) {
                return;
            }
        }
    }
}

/// How a tick's result ends the run, if it does. A stop has no status.
fn ending_of(result: Result<Option<Status>, TickError>, run: &Run) -> Option<RunEnd> {
    Some(match result {
        Ok(Some(Status::Running)) => return None,
        Ok(Some(Status::Success)) => (RunState::Success, None, Text::new()),
        Ok(Some(Status::Skipped)) => (RunState::Success, None, "the root was skipped".into()),
        Ok(Some(Status::Failure)) => {
            let (cause, text) = run.failure();
            (RunState::Failure, Some(cause), text.into())
        }
        Ok(None) => (RunState::Stopped, None, Text::new()),
        Err(error) => (
            RunState::Failure,
            Some(error.node),
            arcstr::format!("{}: {error}", run.outline().locate(error.node)),
        ),
    })
}
