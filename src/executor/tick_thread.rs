//! The executor's thread: it obeys commands, does one run after another, and answers stops.

mod ticking;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use self::ticking::Ticking;
use super::amendment::Amend;
use super::breakpoints::Breakpoints;
use super::commands::{Command, Commands, RunRequest, Start, Stop, StopReport, Wishes};
use super::intervention::{Acknowledgement, Intervention, answer};
use super::run::Run;
use super::snapshot::{RunState, Snapshot};
use super::subscribers::Subscribers;
use crate::blackboard::Text;
use crate::tree::{Outline, panic_reason};
use crate::worker::{HaltState, Halted, Owner, Tracker};

/// How often the log repeats that workers are left.
const REMINDER: Duration = Duration::from_secs(10);

pub(super) struct TickThread {
    commands: Commands,
    subscribers: Arc<Subscribers>,
    tracker: Tracker,
    runs: u64,
    /// The stops that have no answer yet, each with the number of the latest run before it.
    stops: Vec<(u64, Stop)>,
    amends: Vec<Amend>,
    requests: Vec<RunRequest>,
    breakpoints: Breakpoints,
    /// The permit of a run that has been paused while it was loading.
    paused_permit: Option<u64>,
    is_stopping: bool,
    /// The reason of the run's first stop.
    stop_reason: Option<Text>,
    /// Whether the run is to stop as soon as it is not paused.
    is_preempted: bool,
    /// The permit that the latest preemption was for.
    preempted_permit: u64,
    /// Those who are to hear that a pause holds that run, with none of its workers left.
    held: Vec<oneshot::Sender<()>>,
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
            requests: Vec::new(),
            breakpoints: Breakpoints::default(),
            paused_permit: None,
            is_stopping,
            stop_reason: None,
            is_preempted: false,
            preempted_permit: 0,
            held: Vec::new(),
            is_exiting,
            resting,
            reminded,
        }
    }

    pub fn serve(mut self) {
        loop {
            let start = self.obey();
            // Whoever is answered next knows that the events before the request have gone out.
            if self.tracker.events().has_waiting() {
                self.resting.iter_mut().for_each(|(_, shown)| *shown = None);
                self.show_resting();
            }
            self.serve_between_runs();
            if let Some(start) = start {
                self.run(*start);
                continue;
            }
            if self.is_preempted && self.paused_permit != Some(self.preempted_permit) {
                self.commands.revoke(self.preempted_permit);
            }
            self.amends.retain(|amend| Some(amend.permit) == self.commands.admitted());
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
                Command::Stop(stop, reason) => {
                    self.stop_reason.get_or_insert(reason);
                    self.stops.retain(|(_, stop)| !stop.reply.is_closed());
                    self.stops.push((self.runs, stop));
                    self.is_stopping = true;
                }
                Command::Amend(amend) => self.amends.push(amend),
                Command::Preempt(permit, reply) => {
                    self.held.retain(|reply| permit == self.preempted_permit && !reply.is_closed());
                    self.held.push(reply);
                    (self.is_preempted, self.preempted_permit) = (true, permit);
                }
                Command::RunRequest(request) => self.requests.push(request),
                Command::Preview(outline) if self.runs == 0 => {
                    self.resting = Some((Snapshot::idle(outline), None))
                }
                Command::Preview(_) => {}
                Command::Exit => {
                    self.stop_reason.get_or_insert(arcstr::literal!("the executor was dropped"));
                    (self.is_stopping, self.is_exiting) = (true, true);
                }
            }
        }
    }

    fn serve_between_runs(&mut self) {
        for request in std::mem::take(&mut self.requests) {
            match (request, &self.resting) {
                (RunRequest::Intervene(intervention, reply), _) => {
                    answer(reply, self.intervene(intervention))
                }
                (RunRequest::Inspect(reply), Some((snapshot, _))) => _ = reply.send(snapshot.clone()),
                (RunRequest::Inspect(_), None) => {}
                (RunRequest::WithdrawPreemption(reply), _) => {
                    let is_paused = self.paused_permit == Some(self.preempted_permit);
                    if is_paused && self.commands.admitted() == self.paused_permit {
                        self.withdraw_preemption(reply);
                    }
                }
            }
        }
    }

    /// The run must be paused.
    fn withdraw_preemption(&mut self, reply: oneshot::Sender<()>) {
        if std::mem::take(&mut self.is_preempted) {
            self.held.clear();
            let _ = reply.send(());
        }
    }

    /// Between runs there are only the breakpoints to change, and whether a run that is loading begins paused.
    fn intervene(&mut self, intervention: Intervention) -> Acknowledgement {
        // The breakpoints are to be shown again.
        self.resting.iter_mut().for_each(|(_, shown)| *shown = None);
        let outline = self.resting.as_ref().map(|(snapshot, _)| &*snapshot.outline);
        match (self.breakpoints.obey(intervention, outline, false), self.commands.admitted()) {
            (Ok(done), _) => {
                done?.inspect(|done| tracing::info!("{done}"));
                Ok(self.breakpoints.describe(outline))
            }
            (Err(Intervention::Pause), Some(permit)) => {
                self.paused_permit = Some(permit);
                Ok("the run is loading, and will begin paused".into())
            }
            (Err(Intervention::Resume), Some(_)) if self.paused_permit.take().is_some() => {
                Ok("resumed".into())
            }
            (Err(_), Some(_)) => Err("the run is still loading".into()),
            (Err(_), None) => Err("no run is on".into()),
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
            for (run, stop) in std::mem::take(&mut self.stops) {
                let covers_current = run == self.runs;
                let covered = || halted.iter().filter(|one| covers_current || !is_of_current(one));
                if (covers_current && awaits_end) || covered().any(|one| one.state == HaltState::Halting) {
                    self.stops.push((run, stop));
                } else {
                    let left = covered().map(ToString::to_string).collect();
                    // Whoever asked may not wait for the answer.
                    let _ = stop.reply.send(StopReport { left, ..stop.report });
                }
            }
        });
    }

    /// Sleeps until `limit`, a wake-up or a halted worker's deadline. Returns false if it was `limit`.
    fn wait(&mut self, limit: Option<Instant>) -> bool {
        if self.tracker.is_unsettled() && self.reminded.elapsed() >= REMINDER {
            self.reminded = Instant::now();
            let left = self.tracker.halted(|halted| Halted::describe_left(halted));
            left.iter().for_each(|left| tracing::warn!("{left}"));
        }
        let until = limit.into_iter().chain(self.tracker.deadline()).min();
        self.tracker.wakeup().wait(until) || until != limit
    }

    fn show_resting(&mut self) {
        let (Some((snapshot, shown)), revision) = (&mut self.resting, Some(self.tracker.revision())) else {
            return;
        };
        if std::mem::replace(shown, revision) != revision {
            let breakpoints = self.breakpoints.nodes(&snapshot.outline);
            let mut snapshot =
                Snapshot { time: std::time::SystemTime::now(), breakpoints, ..snapshot.clone() };
            self.tracker.halted(|halted| snapshot.add_halted(halted));
            self.subscribers.publish(Arc::new(snapshot));
        }
    }

    fn run(&mut self, Start { permit, loaded, settings, ended, wishes }: Start) {
        self.amends.retain(|amend| amend.permit == permit);
        let Wishes { followed, keeper, log } = wishes;
        let is_paused = self.paused_permit == Some(permit);
        (self.runs, self.is_stopping) = (self.runs + 1, false);
        self.is_preempted &= self.preempted_permit == permit;
        let (number, outline) = (self.runs, loaded.outline.clone());
        self.stop_reason = None;
        log.begin(&self.tracker, &outline);
        tracing::info!("run {number} of {} started", outline.tree_id);
        // If this thread panics, dropping the run halts and joins its workers.
        let last = catch_unwind(AssertUnwindSafe(|| {
            let mut run = Run::tracked_by(self.tracker.clone(), loaded, settings.halt_timeout);
            let last = Ticking::new(self, &mut run, &settings, followed).until_the_end(is_paused);
            if let Some(keeper) = keeper {
                let _ = keeper.send(run.into_loaded());
            }
            last
        }));
        let last = last.unwrap_or_else(|panic| {
            let reason = arcstr::format!("the tick thread {}", panic_reason(panic).reason());
            let (state, message) = (RunState::Failure, reason.clone());
            Snapshot { run: number, state, message, reason, ..Snapshot::idle(outline.clone()) }
        });
        self.held.clear();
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
}
