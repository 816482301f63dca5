//! The queue of commands to the tick thread, and the one place that admits a run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use super::amendment::Amend;
use super::clock::SimClock;
use super::followed::Followed;
use super::intervention::{Asker, Intervention};
use super::run_log::RunLog;
use super::snapshot::Snapshot;
use crate::blackboard::{Text, Value};
use crate::load::Loaded;
use crate::tree::Outline;
use crate::worker::Wakeup;

/// How a run is timed.
#[derive(Clone)]
pub struct Settings {
    /// The time between regular ticks. It must not be zero.
    pub period: Duration,
    /// How long a halted worker may take to end before it counts as stuck, unless its leaf says otherwise.
    pub halt_timeout: Duration,
    /// The clock of the timer nodes, if it is not the steady one.
    pub clock: Option<SimClock>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { period: Duration::from_millis(10), halt_timeout: Duration::from_secs(5), clock: None }
    }
}

/// Why a run was not admitted, or did not start.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Another run has been admitted.
    #[error("a run is already on; stop it first")]
    Busy,
    /// The executor has been closed.
    #[error("the node is shutting down")]
    Closed,
    /// A stop revoked the permit.
    #[error("a stop came while the tree was loading")]
    Stopped,
}

/// How a stop went.
#[derive(Clone, Debug)]
pub struct StopReport {
    /// Whether there was a run to stop.
    pub was_running: bool,
    /// One sentence for each worker, of any run, that is not known to have ended. The stop succeeded if it is empty.
    pub left: Vec<String>,
    /// One sentence for each Finally of the stopped run whose cleanup has failed or run out of time.
    pub cleanup_faults: Vec<String>,
}

pub(super) enum Command {
    Start(Box<Start>),
    /// The text says why the run is stopped.
    Stop(Stop, Text),
    Amend(Amend),
    /// For the run that has this permit.
    Preempt(u64, oneshot::Sender<()>),
    RunRequest(RunRequest),
    Preview(Arc<Outline>),
    Exit,
}

/// A stop that has no answer yet, and its report so far.
pub(super) struct Stop {
    pub report: StopReport,
    pub reply: oneshot::Sender<StopReport>,
}

/// What is asked of the run that is on, if one is.
pub(super) enum RunRequest {
    Intervene(Intervention, Asker),
    Inspect(oneshot::Sender<Snapshot>),
    WithdrawPreemption(oneshot::Sender<()>),
}

pub(super) struct Start {
    pub permit: u64,
    pub loaded: Loaded,
    pub settings: Settings,
    pub ended: oneshot::Sender<Arc<Snapshot>>,
    pub wishes: Wishes,
}

/// What the holder of a permit has asked of its run.
#[derive(Default)]
pub(super) struct Wishes {
    pub followed: Option<Followed>,
    pub keeper: Option<oneshot::Sender<Loaded>>,
    pub log: RunLog,
}

/// Admission changes under the same lock as the queue, so no run begins behind the back of a stop that came later.
#[derive(Clone)]
pub(super) struct Commands {
    state: Arc<Mutex<QueueState>>,
    wakeup: Wakeup,
}

#[derive(Default)]
struct QueueState {
    queue: VecDeque<Command>,
    admission: Admission,
    /// The number of the latest permit.
    permits: u64,
    /// How many stops there have been that were for any run.
    stops: u64,
    closed: bool,
}

#[derive(Default)]
enum Admission {
    #[default]
    Open,
    /// Dropping the sender revokes the permit.
    Loading(#[expect(dead_code)] oneshot::Sender<()>),
    Running,
}

impl Commands {
    pub fn new(wakeup: Wakeup) -> Self {
        Self { state: Arc::default(), wakeup }
    }

    pub fn send(&self, command: Command) {
        self.push(&mut self.state.lock(), command);
    }

    /// The wake-up is given under the lock, so that it cannot come after its command has been taken.
    fn push(&self, state: &mut QueueState, command: Command) {
        state.queue.push_back(command);
        self.wakeup.wake();
    }

    pub fn next(&self) -> Option<Command> {
        self.state.lock().queue.pop_front()
    }

    pub fn admit(&self) -> Result<Permit, Refusal> {
        let mut state = self.state.lock();
        match state.admission {
            _ if state.closed => Err(Refusal::Closed),
            Admission::Loading(_) | Admission::Running => Err(Refusal::Busy),
            Admission::Open => {
                let (sender, revoked) = oneshot::channel();
                (state.admission, state.permits) = (Admission::Loading(sender), state.permits + 1);
                Ok(Permit {
                    commands: self.clone(),
                    number: state.permits,
                    revoked,
                    wishes: Wishes::default(),
                })
            }
        }
    }

    /// The number of the permit whose run is loading or on.
    pub fn admitted(&self) -> Option<u64> {
        let state = self.state.lock();
        (!matches!(state.admission, Admission::Open)).then_some(state.permits)
    }

    /// Admits runs again. `announce` is called in the same step, so whoever sees the end can start the next run.
    pub fn end_run(&self, announce: impl FnOnce()) {
        let mut state = self.state.lock();
        state.admission = Admission::Open;
        announce();
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
    }

    /// It is dropped unless the run that has the permit `number` is loading or on.
    pub fn send_to(&self, number: u64, command: Command) {
        let mut state = self.state.lock();
        if number == state.permits && !matches!(state.admission, Admission::Open) {
            self.push(&mut state, command);
        }
    }

    /// Revokes the permit `number`, unless its run has been started.
    pub fn revoke(&self, number: u64) {
        let mut state = self.state.lock();
        if number == state.permits && matches!(state.admission, Admission::Loading(_)) {
            state.admission = Admission::Open;
        }
    }

    pub fn stops(&self) -> u64 {
        self.state.lock().stops
    }

    /// With `only`, it does nothing unless that permit is the latest.
    pub fn stop(&self, only: Option<u64>, reason: Text) -> impl Future<Output = StopReport> + Send + use<> {
        let (mut state, (reply, answer)) = (self.state.lock(), oneshot::channel());
        let was_running = !matches!(state.admission, Admission::Open);
        let report = StopReport { was_running, left: Vec::new(), cleanup_faults: Vec::new() };
        state.stops += u64::from(only.is_none());
        if only.is_none_or(|number| number == state.permits) {
            if matches!(state.admission, Admission::Loading(_)) {
                state.admission = Admission::Open;
            }
            self.push(&mut state, Command::Stop(Stop { report: report.clone(), reply }, reason));
        }
        async move {
            answer
                .await
                .unwrap_or_else(|_| StopReport { left: vec!["the tick thread has failed".into()], ..report })
        }
    }
}

/// The right to start the next run. A stop revokes it, and dropping it gives it back.
pub struct Permit {
    commands: Commands,
    number: u64,
    revoked: oneshot::Receiver<()>,
    wishes: Wishes,
}

impl Permit {
    /// Tells this permit from the executor's others.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Gives the output of `preparation`, unless a stop comes first.
    pub async fn unless_stopped<T>(&mut self, preparation: impl Future<Output = T>) -> Result<T, Refusal> {
        tokio::select! {
            biased;
            output = preparation => Ok(output),
            _ = &mut self.revoked => Err(Refusal::Stopped),
        }
    }

    /// The values of these keys of the main tree, as of the run's latest tick. That costs far less than snapshots do.
    pub fn follow(&mut self, keys: Vec<Text>) -> watch::Receiver<Vec<Option<Value>>> {
        let (followed, values) = Followed::new(keys);
        self.wishes.followed = Some(followed);
        values
    }

    /// Has the tree handed back before the run's end is told, unless the tick thread panics. It can be started again,
    /// with its entries and with what its nodes remember after a halt.
    pub fn keep_tree(&mut self) -> oneshot::Receiver<Loaded> {
        let (keeper, tree) = oneshot::channel();
        self.wishes.keeper = Some(keeper);
        tree
    }

    /// For adding events to the run.
    pub fn log(&self) -> RunLog {
        self.wishes.log.clone()
    }

    /// Starts the run. The receiver gets its last snapshot, once every worker is joined or stuck; it may be dropped.
    pub fn start(
        mut self,
        loaded: Loaded,
        settings: Settings,
    ) -> Result<oneshot::Receiver<Arc<Snapshot>>, Refusal> {
        let wishes = std::mem::take(&mut self.wishes);
        let mut state = self.commands.state.lock();
        if !self.is_valid(&state) {
            return Err(Refusal::Stopped);
        }
        let (ended, last) = oneshot::channel();
        state.admission = Admission::Running;
        self.commands.push(
            &mut state,
            Command::Start(Box::new(Start { permit: self.number, loaded, settings, ended, wishes })),
        );
        Ok(last)
    }

    fn is_valid(&self, state: &QueueState) -> bool {
        state.permits == self.number && matches!(state.admission, Admission::Loading(_))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut state = self.commands.state.lock();
        if self.is_valid(&state) {
            state.admission = Admission::Open;
        }
    }
}
