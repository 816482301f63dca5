//! Runs of a tree: the tick thread, start, stop and snapshots. Nothing here knows of ROS.

mod clock;
mod driver;
mod failures;
mod feed;
mod pace;
mod run;
mod session;
mod snapshot;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{broadcast, oneshot};

pub use clock::SimClock;
pub use run::Run;
pub use snapshot::{Entry, RunState, Snapshot};

use crate::load::Loaded;
use crate::tree::Outline;
use crate::worker::{Straggler, Wakeup};
use driver::Driver;
use feed::Feed;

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

/// A start was refused.
#[derive(Debug, thiserror::Error)]
#[error("a run is already on; stop it first")]
pub struct Busy;

/// How a stop went.
#[derive(Clone, Debug)]
pub struct StopReport {
    /// Whether there was a run to stop.
    pub was_running: bool,
    /// One sentence for each worker, of any run, that is not known to have ended. The stop succeeded if it is empty.
    pub left: Vec<String>,
}

enum Command {
    Start(Box<Loaded>, Settings, oneshot::Sender<Arc<Snapshot>>),
    Stop(oneshot::Sender<StopReport>),
}

/// What the handles and the tick thread share.
struct Shared {
    /// The wakeup of the run that is on. Commands are sent under this lock, which keeps them in order with it.
    current: Mutex<Option<Wakeup>>,
    stopping: AtomicBool,
    stragglers: Mutex<Vec<Straggler>>,
    feed: Feed,
    wakeup: Wakeup,
}

/// A handle to the tick thread, which does one run at a time. Dropping the last handle stops the run.
#[derive(Clone)]
pub struct Executor(Arc<Handle>);

struct Handle {
    shared: Arc<Shared>,
    commands: mpsc::Sender<Command>,
}

impl Handle {
    fn stop(&self) -> oneshot::Receiver<StopReport> {
        let (reply, report) = oneshot::channel();
        let current = self.shared.current.lock();
        // If the thread is gone, the reply is dropped, which the caller sees.
        let _ = self.commands.send(Command::Stop(reply));
        if let Some(wakeup) = &*current {
            self.shared.stopping.store(true, Ordering::Release);
            wakeup.wake();
        }
        report
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Executor {
    /// Starts the tick thread.
    pub fn new() -> std::io::Result<Self> {
        let (commands, inbox) = mpsc::channel();
        let shared = Arc::new(Shared {
            current: Mutex::default(),
            stopping: AtomicBool::new(false),
            stragglers: Mutex::default(),
            feed: Feed::default(),
            wakeup: Wakeup::default(),
        });
        let driver = Driver::new(shared.clone(), inbox);
        std::thread::Builder::new()
            .name("bt_tick".into())
            .stack_size(8 << 20)
            .spawn(move || driver.serve())?;
        Ok(Self(Arc::new(Handle { shared, commands })))
    }

    /// Starts a run. The receiver gets its last snapshot, once every worker is joined or stuck; it may be dropped.
    pub fn start(
        &self,
        loaded: Loaded,
        settings: Settings,
    ) -> Result<oneshot::Receiver<Arc<Snapshot>>, Busy> {
        let mut current = self.0.shared.current.lock();
        if current.is_some() {
            return Err(Busy);
        }
        *current = Some(self.0.shared.wakeup.clone());
        self.0.shared.stopping.store(false, Ordering::Release);
        let (reply, ended) = oneshot::channel();
        // If the thread is gone, the reply is dropped, which the caller sees.
        let _ = self.0.commands.send(Command::Start(Box::new(loaded), settings, reply));
        Ok(ended)
    }

    /// Halts the run now, if there is one. The future completes once every worker is joined or stuck.
    pub fn stop(&self) -> impl Future<Output = StopReport> + Send + use<> {
        let report = self.0.stop();
        let broken = || StopReport { was_running: true, left: vec!["the tick thread has failed".into()] };
        async move { report.await.unwrap_or_else(|_| broken()) }
    }

    /// Whether a run is on, or is still joining its workers.
    pub fn is_running(&self) -> bool {
        self.0.shared.current.lock().is_some()
    }

    /// One sentence for each halted worker, of any run, that has not ended.
    pub fn stragglers(&self) -> Vec<String> {
        let stragglers = self.0.shared.stragglers.lock().clone();
        stragglers.iter().filter(|straggler| !straggler.has_ended()).map(ToString::to_string).collect()
    }

    /// A snapshot for each tick from now on, and for each change between ticks. Snapshots are taken only while there
    /// is a receiver. One that falls 4096 behind loses the oldest, and never delays a tick.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Snapshot>> {
        self.0.shared.feed.subscribe()
    }

    /// The newest snapshot. A run's first and last are always taken, whether or not anyone subscribes.
    pub fn latest(&self) -> Option<Arc<Snapshot>> {
        self.0.shared.feed.latest()
    }

    /// Shows a tree as IDLE. Does nothing once a run has been started.
    pub fn preview(&self, outline: Arc<Outline>) {
        let current = self.0.shared.current.lock();
        if current.is_none() && self.latest().is_none_or(|latest| latest.state == RunState::Idle) {
            self.0.shared.feed.publish(Arc::new(Snapshot::idle(outline)));
        }
    }
}
