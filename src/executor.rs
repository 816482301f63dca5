//! Runs of a tree. A [`Run`] is a tree with its workers, and an [`Executor`] ticks one run at a time on a thread.
//! Nothing here knows of ROS.

mod amendment;
mod breakpoints;
mod changes;
mod cleanups;
mod clock;
mod commands;
mod entries;
mod failure_log;
mod followed;
mod intervention;
mod run;
mod run_clock;
mod run_log;
mod schedule;
mod snapshot;
mod subscribers;
mod tick_thread;

use std::sync::Arc;

use tokio::sync::{broadcast, oneshot};

pub use clock::SimClock;
pub use commands::{Permit, Refusal, Settings, StopReport};
pub use entries::Written;
pub(crate) use entries::find_entry;
pub use intervention::{Acknowledgement, Intervention};
pub use run::Run;
pub use run_log::RunLog;
pub use snapshot::{Entry, EntryChange, RunState, Snapshot};
#[doc(hidden)]
pub use subscribers::{SnapshotPool, Subscribers};

use crate::blackboard::{Text, Value};
use crate::load::Loaded;
use crate::tree::Outline;
pub use crate::worker::{EventKind, LateEvent, RunEvent};
use crate::worker::{Halted, Tracker};
use amendment::Amend;
use commands::{Command, Commands, RunRequest};
use tick_thread::TickThread;

/// A handle to the tick thread, which does one run at a time. Dropping the last handle stops the run.
#[derive(Clone)]
pub struct Executor(Arc<ExecutorInner>);

struct ExecutorInner {
    commands: Commands,
    subscribers: Arc<Subscribers>,
    tracker: Tracker,
}

impl Drop for ExecutorInner {
    fn drop(&mut self) {
        self.commands.send(Command::Exit);
    }
}

impl Executor {
    /// Starts the tick thread.
    pub fn new() -> std::io::Result<Self> {
        let tracker = Tracker::default();
        let subscribers = Arc::new(Subscribers::new(tracker.events().clone()));
        let commands = Commands::new(tracker.wakeup().clone());
        let thread = TickThread::new(commands.clone(), subscribers.clone(), tracker.clone());
        std::thread::Builder::new()
            .name("bt_tick".into())
            .stack_size(8 << 20)
            .spawn(move || thread.serve())?;
        Ok(Self(Arc::new(ExecutorInner { commands, subscribers, tracker })))
    }

    /// Admits a run whose tree is yet to be loaded. No other is admitted until the permit is dropped, a stop has
    /// revoked it, or its run has ended.
    pub fn admit(&self) -> Result<Permit, Refusal> {
        self.0.commands.admit()
    }

    /// Admits a run and [starts](Permit::start) it.
    pub fn start(
        &self,
        loaded: Loaded,
        settings: Settings,
    ) -> Result<oneshot::Receiver<Arc<Snapshot>>, Refusal> {
        self.admit()?.start(loaded, settings)
    }

    /// Halts the run now, or revokes its permit. The future completes once every worker is joined or stuck.
    pub fn stop(&self) -> impl Future<Output = StopReport> + Send + use<> {
        self.stop_for("a stop was requested")
    }

    /// Like [`stop`](Self::stop), with the reason that viewers and recordings are to give.
    pub fn stop_for(&self, reason: &str) -> impl Future<Output = StopReport> + Send + use<> {
        self.0.commands.stop(None, reason.into())
    }

    /// How often [`stop`](Self::stop) has been called. It tells whoever waits to start a run of a stop meanwhile.
    pub fn stops(&self) -> u64 {
        self.0.commands.stops()
    }

    /// Like [`stop_for`](Self::stop_for), if the run that has the [permit](Permit::number) `number` is still the latest.
    pub fn stop_run(&self, number: u64, reason: &str) {
        drop(self.0.commands.stop(Some(number), reason.into()));
    }

    /// Like [`stop_run`](Self::stop_run), to make way for another run. A run that has only second children of Finally
    /// left gets its `halt_timeout` to finish by itself first, so that it keeps its outcome.
    ///
    /// A paused run is stopped only at its resume, so that nothing moves behind the operator's back. The receiver, which
    /// may be dropped, then hears once that run's workers have all ended.
    pub fn preempt(&self, number: u64) -> oneshot::Receiver<()> {
        let (reply, held) = oneshot::channel();
        self.0.commands.send_to(number, Command::Preempt(number, reply));
        held
    }

    /// Takes back a preemption that waits for a resume. The future gives whether there was one.
    pub fn withdraw_preemption(&self) -> impl Future<Output = bool> + Send + use<> {
        let (reply, withdrawn) = oneshot::channel();
        self.0.commands.send(Command::RunRequest(RunRequest::WithdrawPreemption(reply)));
        async { withdrawn.await.is_ok() }
    }

    /// Changes the `input` of the run that has the [permit](Permit::number) `number`, writes `others` with it, and ticks.
    /// The stage of a running PipelineSequence that reads the input starts again, and the goals that follow its
    /// outputs are updated, not halted.
    ///
    /// The future gives true once the tree works for the new input alone. If the tree cannot get there without a
    /// halt, the run ends as STOPPED, whatever its root returns, and the future gives false. So it does if the run
    /// ends first. An amendment waits for the load, and for a stage that is at work for the first time. It
    /// [preempts](Self::preempt) the run instead if it comes during a pause or before the last one's answer, or if the tree
    /// has no such stage.
    pub fn amend(
        &self,
        number: u64,
        input: (Text, Value),
        others: Vec<(Text, Value)>,
    ) -> impl Future<Output = bool> + Send + use<> {
        let (reply, taken_up) = oneshot::channel();
        self.0.commands.send_to(number, Command::Amend(Amend { permit: number, input, others, reply }));
        async { taken_up.await.is_ok() }
    }

    /// Pauses the run, or otherwise intervenes in it. Interventions are carried out between ticks, in the order of
    /// the calls, whether or not the future is awaited. It gives an error too if a worker that was to end has not.
    pub fn intervene(
        &self,
        intervention: Intervention,
    ) -> impl Future<Output = Acknowledgement> + Send + use<> {
        let (reply, answer) = oneshot::channel();
        self.0.commands.send(Command::RunRequest(RunRequest::Intervene(intervention, reply)));
        async { answer.await.unwrap_or_else(|_| Err("the tick thread has failed".into())) }
    }

    /// The nodes and entries as they are now, or as the last run left them.
    pub fn inspect(&self) -> impl Future<Output = Option<Snapshot>> + Send + use<> {
        let (reply, snapshot) = oneshot::channel();
        self.0.commands.send(Command::RunRequest(RunRequest::Inspect(reply)));
        async { snapshot.await.ok() }
    }

    /// Like [`stop_for`](Self::stop_for), and admits no run again.
    pub fn close(&self, reason: &str) -> impl Future<Output = StopReport> + Send + use<> {
        self.0.commands.close();
        self.stop_for(reason)
    }

    /// Whether a run has been admitted and has not ended.
    pub fn is_running(&self) -> bool {
        self.0.commands.admitted().is_some()
    }

    /// One sentence for each worker, of any run, that is not known to have ended.
    pub fn live(&self) -> Vec<String> {
        self.0.tracker.live()
    }

    /// One sentence for each of those that has been left behind: it is stuck or out of reach, or has no leaf.
    pub fn left(&self) -> Vec<String> {
        self.0.tracker.halted(|halted| Halted::describe_left(halted))
    }

    /// A snapshot for each tick from now on, and for each change between ticks. Snapshots are taken only while there
    /// is a receiver. One that falls 4096 behind loses the oldest, and never delays a tick. While 8 states of
    /// the blackboard wait for it, it gets each long value as the start of its text.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Snapshot>> {
        self.0.subscribers.subscribe(false)
    }

    /// Like [`subscribe`](Self::subscribe). While there is such a receiver, snapshots also have the messages of calls
    /// among their `events`, and have `changes`. While 4 MiB of those wait for a receiver, it gets no more of their values.
    pub fn subscribe_in_detail(&self) -> broadcast::Receiver<Arc<Snapshot>> {
        self.0.subscribers.subscribe(true)
    }

    /// The newest snapshot. A run's first and last are always taken, whether or not anyone subscribes.
    pub fn latest(&self) -> Option<Arc<Snapshot>> {
        self.0.subscribers.latest()
    }

    /// Shows a tree as IDLE. Does nothing once a run has been started.
    pub fn preview(&self, outline: Arc<Outline>) {
        self.0.commands.send(Command::Preview(outline));
    }

    #[cfg(feature = "ros")]
    pub(crate) fn tracker(&self) -> &Tracker {
        &self.0.tracker
    }
}
