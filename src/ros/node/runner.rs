//! Starts and stops runs, for the services, the served action and the signals alike.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{broadcast, mpsc, oneshot, watch};
use tokio::time::timeout;
use tracing::{error, warn};

use super::clock::RosClock;
use super::parameters::Parameters;
use crate::blackboard::{Text, Value};
use crate::catalog::Registry;
use crate::executor::{Busy, Executor, Settings, Snapshot, StopReport};
use crate::load::{Loaded, Loader};
use crate::ros::leaves::{Leaves, Timeouts};
use crate::source::Severity;

/// Loading recurses as deeply as the tree is nested.
const LOADER_STACK: usize = 16 << 20;
/// How long a stop waits for the load at start-up.
const FIRST_LOAD: Duration = Duration::from_secs(1);

/// Snapshots, from some moment on.
pub type Feed = broadcast::Receiver<Arc<Snapshot>>;

/// Why no run was started.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Busy(#[from] Busy),
    #[error("the node is shutting down")]
    Closed,
    #[error("a stop came while the tree was loading")]
    Stopped,
    #[error("{0}")]
    Unloadable(String),
}

/// The right to start the next run. A stop revokes it.
pub struct Ticket {
    pub number: u64,
    revoked: oneshot::Receiver<()>,
}

/// A run that has been started.
pub struct Started {
    pub tree_id: Text,
    /// Gets the run's last snapshot.
    pub ended: oneshot::Receiver<Arc<Snapshot>>,
}

#[derive(Default)]
struct Gate {
    closed: bool,
    /// The number of the latest ticket.
    issued: u64,
    /// Dropping this revokes the ticket.
    ticket: Option<oneshot::Sender<()>>,
}

impl Gate {
    fn has_ticket_out(&self) -> bool {
        self.ticket.as_ref().is_some_and(|ticket| !ticket.is_closed())
    }
}

/// A start is decided under the same lock as a stop, so no run begins behind the back of a stop that came later.
pub struct Runner {
    pub executor: Executor,
    registry: Registry,
    leaves: Leaves,
    parameters: Arc<Mutex<Parameters>>,
    clock: RosClock,
    /// Keys that a served goal will fill.
    supplied: Vec<Text>,
    gate: Mutex<Gate>,
    fault: Mutex<Option<String>>,
    /// Whether any load has ended, well or badly.
    has_loaded: watch::Sender<bool>,
    starts: mpsc::UnboundedSender<Feed>,
}

impl Runner {
    /// The receiver gets a feed for each run, opened before its first tick.
    pub fn new(
        executor: Executor,
        registry: Registry,
        leaves: Leaves,
        parameters: Arc<Mutex<Parameters>>,
        clock: RosClock,
        supplied: Vec<Text>,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Feed>) {
        let (starts, feeds) = mpsc::unbounded_channel();
        let (gate, fault, has_loaded) = Default::default();
        let runner =
            Self { executor, registry, leaves, parameters, clock, supplied, gate, fault, has_loaded, starts };
        (Arc::new(runner), feeds)
    }

    pub fn parameters(&self) -> Parameters {
        self.parameters.lock().clone()
    }

    /// Whether a run is on or about to be.
    pub fn is_busy(&self) -> bool {
        self.gate.lock().has_ticket_out() || self.executor.is_running()
    }

    /// The first fault of the latest load, if it failed.
    pub fn fault(&self) -> Option<String> {
        self.fault.lock().clone()
    }

    /// One sentence for each halted worker and ownerless goal that is not known to have ended.
    pub fn left(&self) -> Vec<String> {
        [self.executor.stragglers(), self.leaves.strays()].concat()
    }

    pub fn reserve(&self) -> Result<Ticket, Refusal> {
        let mut gate = self.gate.lock();
        if gate.closed {
            return Err(Refusal::Closed);
        }
        if gate.has_ticket_out() || self.executor.is_running() {
            return Err(Busy.into());
        }
        let (ticket, revoked) = oneshot::channel();
        (gate.issued, gate.ticket) = (gate.issued + 1, Some(ticket));
        Ok(Ticket { number: gate.issued, revoked })
    }

    /// Loads the tree afresh and runs it. `entries` override those of the parameters.
    pub async fn start(&self, mut ticket: Ticket, entries: Vec<(Text, Value)>) -> Result<Started, Refusal> {
        let parameters = self.parameters();
        let load = async {
            let loaded = self.load(&parameters, entries).await?;
            self.leaves.discovered().await;
            Ok::<_, Refusal>(loaded)
        };
        let loaded = tokio::select! {
            biased;
            loaded = load => loaded?,
            _ = &mut ticket.revoked => return Err(Refusal::Stopped),
        };
        let mut gate = self.gate.lock();
        if ticket.revoked.try_recv() == Err(TryRecvError::Closed) {
            return Err(Refusal::Stopped);
        }
        gate.ticket = None;
        let settings = Settings {
            period: Duration::from_secs_f64(parameters.number("tick_rate").recip()),
            halt_timeout: parameters.seconds("halt_timeout"),
            clock: self.clock.choose(&parameters),
        };
        // This fails only after the status topic has closed.
        let _ = self.starts.send(self.executor.subscribe());
        Ok(Started { tree_id: loaded.outline.tree_id.clone(), ended: self.executor.start(loaded, settings)? })
    }

    /// Loads the tree on a thread of its own, which goes on if the future is dropped. Logs its faults and warnings.
    pub async fn load(
        &self,
        parameters: &Parameters,
        entries: Vec<(Text, Value)>,
    ) -> Result<Loaded, Refusal> {
        let (tree, main_tree) = (parameters.text("tree"), parameters.text("main_tree"));
        if tree.trim().is_empty() {
            return Err(self.refuse("there is no tree to run: set the parameter `tree`".into()));
        }
        let (mut registry, leaves, supplied) =
            (self.registry.clone(), self.leaves.clone(), self.supplied.clone());
        let (server, halt) = (parameters.seconds("server_timeout"), parameters.seconds("halt_timeout"));
        leaves.register(&mut registry, Timeouts { server, halt });
        let entries: indexmap::IndexMap<_, _> = parameters.blackboard().into_iter().chain(entries).collect();
        let manifests = parameters.texts("nodes").into_iter().filter(|file| !file.is_empty());
        let ((sender, outcome), has_loaded) = (oneshot::channel(), self.has_loaded.clone());
        let load = move || {
            let loader = Loader::new(&registry).main_tree(&main_tree).node_files(manifests);
            let loader = loader.entries(entries).supplied_keys(supplied);
            let _ = sender.send(loader.load(&tree).inspect(|_| leaves.release_unused()));
            has_loaded.send_replace(true);
        };
        let spawned = thread::Builder::new().name("bt_load".into()).stack_size(LOADER_STACK).spawn(load);
        spawned.map_err(|cause| self.refuse(format!("cannot start loading the tree: {cause}")))?;
        match outcome.await.map_err(|_| self.refuse("loading the tree caused a panic".into()))? {
            Ok(loaded) => {
                loaded.warnings.0.iter().for_each(|warning| warn!("{warning}"));
                *self.fault.lock() = None;
                self.executor.preview(loaded.outline.clone());
                Ok(loaded)
            }
            Err(diagnostics) => {
                diagnostics.of(Severity::Warning).for_each(|warning| warn!("{warning}"));
                let errors: Vec<_> = diagnostics.of(Severity::Error).map(ToString::to_string).collect();
                Err(self.refuse(errors.join("\n")))
            }
        }
    }

    fn refuse(&self, faults: String) -> Refusal {
        self.has_loaded.send_replace(true);
        faults.lines().for_each(|fault| error!("{fault}"));
        *self.fault.lock() = faults.lines().next().map(Into::into);
        Refusal::Unloadable(faults)
    }

    /// Halts the run, or the start, at once. The future completes when every worker is joined or stuck.
    pub fn stop(&self) -> impl Future<Output = StopReport> + Send + use<> {
        self.halt(&mut self.gate.lock())
    }

    /// Halts the run, or the start, only if it is the one of this ticket.
    pub fn stop_own(&self, ticket: u64) {
        let mut gate = self.gate.lock();
        if gate.issued == ticket {
            drop(self.halt(&mut gate));
        }
    }

    /// Stops at once and for good.
    pub fn close(&self) -> impl Future<Output = StopReport> + use<> {
        let mut gate = self.gate.lock();
        gate.closed = true;
        self.halt(&mut gate)
    }

    fn halt(&self, gate: &mut Gate) -> impl Future<Output = StopReport> + Send + use<> {
        let was_starting = gate.has_ticket_out();
        gate.ticket = None;
        let (report, leaves) = (self.executor.stop(), self.leaves.clone());
        let (mut has_loaded, halt_timeout) =
            (self.has_loaded.subscribe(), self.parameters.lock().seconds("halt_timeout"));
        async move {
            // Only the clients of a loaded tree can know of the goals that a killed predecessor left.
            let strays_settled = async {
                let _ = timeout(FIRST_LOAD, has_loaded.wait_for(|has_loaded| *has_loaded)).await.map(drop);
                leaves.settled(halt_timeout).await;
            };
            let (StopReport { was_running, left }, ()) = tokio::join!(report, strays_settled);
            StopReport { was_running: was_running || was_starting, left: [left, leaves.strays()].concat() }
        }
    }
}
