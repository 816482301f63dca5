//! The executor's thread: it obeys commands, ticks the run, and tells subscribers how things stand.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::amendment::{Amend, Amendments};
use super::commands::{Command, Commands, Settings, Start, Wishes};
use super::failure_log::FailureLog;
use super::followed::Followed;
use super::run::Run;
use super::schedule::Schedule;
use super::snapshot::{RunState, Snapshot};
use super::subscribers::{SnapshotPool, Subscribers};
use crate::blackboard::Text;
use crate::tree::{NodeId, Outline, Status, TickError, panic_reason};
use crate::worker::{HaltState, Halted, Owner, Tracker};

/// How often the log repeats that workers are left.
const REMINDER: Duration = Duration::from_secs(10);
/// How often subscribers hear of a run that waits for its last workers.
const HALTING_PERIOD: Duration = Duration::from_millis(100);

/// How a run ends, the node at fault, and what there is to say.
type RunEnd = (RunState, Option<NodeId>, Text);

pub(super) struct TickThread {
    commands: Commands,
    subscribers: Arc<Subscribers>,
    tracker: Tracker,
    runs: u64,
    /// The stops that have no answer yet, each with the number of the latest run before it.
    stops: Vec<(u64, oneshot::Sender<Vec<String>>)>,
    amends: Vec<Amend>,
    is_stopping: bool,
    is_exiting: bool,
    /// What is shown between runs, less the workers that are left, and the tracker's revision when it was last shown.
    resting: Option<(Snapshot, Option<u64>)>,
    reminded: Instant,
}

impl TickThread {
    pub fn new(commands: Commands, subscribers: Arc<Subscribers>, tracker: Tracker) -> Self {
        let (runs, stops, amends, is_stopping, is_exiting, resting) = Default::default();
        let reminded = Instant::now();
        Self {
            commands,
            subscribers,
            tracker,
            runs,
            stops,
            amends,
            is_stopping,
            is_exiting,
            resting,
            reminded,
        }
    }

    pub fn serve(mut self) {
        loop {
            if let Some(start) = self.obey() {
                self.run(*start);
                continue;
            }
            self.amends.clear();
            self.show_resting();
            self.answer_stops(None);
            if self.is_exiting {
                return;
            }
            self.wait(self.tracker.is_unsettled().then(|| Instant::now() + REMINDER));
        }
    }

    /// Takes the commands up to a start. None is admitted during a run.
    fn obey(&mut self) -> Option<Box<Start>> {
        loop {
            match self.commands.next()? {
                Command::Start(start) => return Some(start),
                Command::Stop(reply) => {
                    self.stops.retain(|(_, reply)| !reply.is_closed());
                    self.stops.push((self.runs, reply));
                    self.is_stopping = true;
                }
                Command::Amend(amend) => self.amends.push(amend),
                Command::Preview(outline) if self.runs == 0 => {
                    self.resting = Some((Snapshot::idle(outline), None))
                }
                Command::Preview(_) => {}
                Command::Exit => (self.is_stopping, self.is_exiting) = (true, true),
            }
        }
    }

    /// Answers each stop that has nothing left to wait for. `current` is the run that is on, and whether it is ending.
    /// A stop does not cover a run that came after it.
    fn answer_stops(&mut self, current: Option<(&Arc<Outline>, bool)>) {
        if self.stops.is_empty() {
            return;
        }
        self.tracker.halted(|halted| {
            let is_of_current =
                |one: &Halted| current.is_some_and(|(run, _)| one.worker.node_in(run).is_some());
            // A stop is answered after its run's end has been shown, unless a silent server holds up a cleanup.
            let is_held = |one: &Halted| is_of_current(one) && matches!(one.worker.owner, Owner::Cleanup(..));
            let awaits_end = current.is_some_and(|(_, is_ending)| !is_ending || !halted.iter().any(is_held));
            for (run, reply) in std::mem::take(&mut self.stops) {
                let covers_current = run == self.runs;
                let covered = || halted.iter().filter(|one| covers_current || !is_of_current(one));
                if (covers_current && awaits_end) || covered().any(|one| one.state == HaltState::Halting) {
                    self.stops.push((run, reply));
                } else {
                    // Whoever asked may not wait for the answer.
                    let _ = reply.send(covered().map(ToString::to_string).collect());
                }
            }
        });
    }

    /// Sleeps until `limit`, a wake-up or a halted worker's deadline. Returns false if it was `limit`.
    fn wait(&mut self, limit: Option<Instant>) -> bool {
        if self.tracker.is_unsettled() && self.reminded.elapsed() >= REMINDER {
            self.reminded = Instant::now();
            self.tracker.halted(Halted::describe_left).iter().for_each(|left| tracing::warn!("{left}"));
        }
        let until = limit.into_iter().chain(self.tracker.deadline()).min();
        self.tracker.wakeup().wait(until) || until != limit
    }

    fn show_resting(&mut self) {
        let (Some((snapshot, shown)), revision) = (&mut self.resting, Some(self.tracker.revision())) else {
            return;
        };
        if std::mem::replace(shown, revision) != revision {
            let mut snapshot = Snapshot { time: std::time::SystemTime::now(), ..snapshot.clone() };
            self.tracker.halted(|halted| snapshot.add_halted(halted));
            self.subscribers.publish(Arc::new(snapshot));
        }
    }

    fn run(&mut self, Start { loaded, settings, ended, wishes }: Start) {
        self.amends.clear();
        let Wishes { followed, keeper } = wishes;
        (self.runs, self.is_stopping) = (self.runs + 1, false);
        let (number, outline) = (self.runs, loaded.outline.clone());
        tracing::info!("run {number} of {} started", outline.tree_id);
        // If this thread panics, dropping the run halts and joins its workers.
        let last = catch_unwind(AssertUnwindSafe(|| {
            let mut run = Run::tracked_by(self.tracker.clone(), loaded, settings.halt_timeout);
            let last = self.tick_to_the_end(&mut run, &settings, followed);
            if let Some(keeper) = keeper {
                let _ = keeper.send(run.into_loaded());
            }
            last
        }));
        let last = last.unwrap_or_else(|panic| {
            let message = arcstr::format!("the tick thread {}", panic_reason(panic).reason());
            Snapshot { run: number, state: RunState::Failure, message, ..Snapshot::idle(outline.clone()) }
        });
        self.resting = Some((last, None));
        self.commands.clone().end_run(|| self.show_resting());
        let Some(last) = self.subscribers.latest() else { return };
        let colon = if last.message.is_empty() { "" } else { ": " };
        let (tree, ticks, state) = (&outline.tree_id, last.tick, last.state.as_str());
        let summary =
            format!("run {number} of {tree} ended after {ticks} ticks: {state}{colon}{}", last.message);
        if last.state == RunState::Failure {
            tracing::error!("{summary}")
        } else {
            tracing::info!("{summary}")
        }
        // Nobody need wait for the end.
        let _ = ended.send(last);
    }

    /// Ticks the root until the run has an ending, and then waits for its workers. Returns its last snapshot.
    fn tick_to_the_end(
        &mut self,
        run: &mut Run,
        settings: &Settings,
        mut followed: Option<Followed>,
    ) -> Snapshot {
        let (started, mut snapshots, mut failures) =
            (Instant::now(), SnapshotPool::default(), FailureLog::default());
        let mut schedule = Schedule::new(settings.period, started);
        let mut ending: Option<RunEnd> = None;
        let (mut next_shown, mut amendments) = (started, Amendments::default());
        // The time of a tree that has run before goes on from there.
        let origin = started.checked_sub(run.tree().now()).unwrap_or(started);
        // The start's own wake-up asks for no second tick.
        self.tracker.wakeup().take();
        loop {
            self.obey();
            let began = Instant::now();
            let now = settings.clock.as_ref().map_or(began - origin, |clock| clock.elapsed());
            let (steady, ticks) = (began - origin, run.tree().ticks());
            if ending.is_none() {
                (ending, next_shown) = (self.step(run, &mut amendments, now, steady), began + HALTING_PERIOD);
            }
            if ending.is_some() && run.has_cleanups() && run.tree().ticks() == ticks {
                // An error in a cleanup fails a run that had no fault yet.
                if let (Err(error), Some((_, None, _))) = (run.step_cleanups(now, steady), &ending) {
                    ending = ending_of(Err(error), run);
                }
            }
            let has_ticked = run.tree().ticks() > ticks;
            if has_ticked {
                schedule.record(began, Instant::now());
                failures.write(run, steady);
                followed.iter_mut().for_each(|followed| followed.update(run));
            }
            if ending.is_some() {
                run.await_backlogs();
            }
            let is_shown = match &ending {
                Some((state, cause, message)) if !run.is_halting() && !run.has_cleanups() => {
                    let (state, cause, message) = (*state, *cause, message.clone());
                    let (elapsed, overruns) = (started.elapsed(), schedule.overruns);
                    return Snapshot {
                        run: self.runs,
                        state,
                        cause,
                        message,
                        elapsed,
                        overruns,
                        ..run.tree_snapshot()
                    };
                }
                Some(_) => began >= next_shown || (has_ticked && run.has_cleanups()),
                None => run.tree().ticks() == 1 || self.subscribers.is_watched(),
            };
            if is_shown {
                next_shown = began + HALTING_PERIOD;
                self.subscribers.publish(snapshots.take(run, started.elapsed(), |snapshot| {
                    (snapshot.run, snapshot.state, snapshot.overruns) =
                        (self.runs, RunState::Running, schedule.overruns);
                    let halting =
                        |(state, ..): &RunEnd| arcstr::format!("halting, to end as {}", state.as_str());
                    snapshot.message = ending.as_ref().map(halting).unwrap_or_default();
                }));
            }
            self.answer_stops(Some((run.outline(), ending.is_some())));
            if ending.is_some() && !run.has_cleanups() {
                self.wait(Some(next_shown));
            } else {
                self.wait_for_tick(run, settings, origin, &schedule, ending.is_some());
            }
        }
    }

    /// Ticks the root, or halts it. Returns the run's ending, if that is one.
    fn step(
        &mut self,
        run: &mut Run,
        amendments: &mut Amendments,
        now: Duration,
        steady: Duration,
    ) -> Option<RunEnd> {
        if self.is_stopping {
            return ending_of(run.halt_tree().map(|()| None), run);
        }
        if self.amends.drain(..).all(|amend| amendments.begin(amend, run)) {
            let result = run.step(now, steady);
            if amendments.advance(run) {
                return ending_of(result.map(Some), run);
            }
        }
        match run.halt_tree() {
            Ok(()) => Some((RunState::Stopped, None, "the tree must start again for a new input".into())),
            Err(error) => ending_of(Err(error), run),
        }
    }

    /// Returns when a regular tick is due, a worker has news, a timer has expired, a node has yielded or a stop has come.
    fn wait_for_tick(
        &mut self,
        run: &mut Run,
        settings: &Settings,
        origin: Instant,
        schedule: &Schedule,
        is_ending: bool,
    ) {
        let out_of_time = run.cleanup_deadline().and_then(|time| origin.checked_add(time));
        let mut until = out_of_time.map_or(schedule.due(), |time| time.min(schedule.due()));
        match (run.tree().wake_time(), &settings.clock) {
            (Some(time), Some(clock)) => clock.set_alarm(time, self.tracker.wakeup()),
            (Some(time), None) => until = origin.checked_add(time).map_or(until, |timer| timer.min(until)),
            (None, _) => {}
        }
        let rested = schedule.rest_until(Instant::now());
        self.wait(Some(until));
        while rested.is_some() {
            self.obey();
            run.settle();
            if (self.is_stopping && !is_ending) || !self.wait(rested) {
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
