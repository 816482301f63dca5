//! Loads the tree that the parameters name, and starts it.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, broadcast, mpsc, oneshot};
use tokio::time::timeout;
use tracing::{error, warn};

use super::clock::RosClock;
use super::mapping::ServedAction;
use super::parameters::Parameters;
use crate::blackboard::{Text, Value};
use crate::catalog::Registry;
use crate::executor::{Executor, Permit, Refusal, Settings, Snapshot};
use crate::load::Loaded;
use crate::ros::client::Timeouts;
use crate::ros::leaves::Leaves;
use crate::source::Severity;

/// Loading recurses as deeply as the tree is nested.
const LOADER_STACK: usize = 16 << 20;

const NO_CLOCK: &str = "`use_sim_time` is set, but nothing has come on /clock, so no Timeout would ever fire";

/// Snapshots, from some moment on.
pub type Snapshots = broadcast::Receiver<Arc<Snapshot>>;

/// Why no run was started.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{0}")]
    Unloadable(String),
}

/// A run that has been started.
pub struct Started {
    pub tree_id: Text,
    /// Gets the run's last snapshot.
    pub ended: oneshot::Receiver<Arc<Snapshot>>,
}

pub struct Starter {
    pub executor: Executor,
    pub registry: Registry,
    pub leaves: Leaves,
    pub parameters: Arc<Mutex<Parameters>>,
    pub clock: RosClock,
    pub served: Option<Arc<ServedAction>>,
    /// Gets a receiver for each run, opened before its first tick.
    pub starts: mpsc::UnboundedSender<Snapshots>,
    /// The first fault of the latest load, if it failed.
    pub fault: Mutex<Option<String>>,
}

impl Starter {
    /// Loads the tree afresh and runs it. `entries` override those of the parameters.
    pub async fn start(
        &self,
        mut permit: Permit,
        entries: Vec<(Text, Value)>,
    ) -> Result<Started, StartError> {
        let parameters = self.parameters.lock().clone();
        let load = async {
            let loaded = self.load(&parameters, entries).await?;
            let patience = parameters.seconds("server_timeout").max(parameters.seconds("discovery_time"));
            timeout(patience, self.clock.started(&parameters))
                .await
                .map_err(|_| self.refuse(NO_CLOCK.into()))?;
            Ok::<_, StartError>(loaded)
        };
        let loaded = permit.unless_stopped(load).await??;
        let settings = Settings {
            period: Duration::from_secs_f64(parameters.number("tick_rate").recip()),
            halt_timeout: parameters.seconds("halt_timeout"),
            clock: self.clock.choose(&parameters),
        };
        // This fails only after the status topic has closed.
        let _ = self.starts.send(self.executor.subscribe());
        Ok(Started { tree_id: loaded.outline.tree_id.clone(), ended: permit.start(loaded, settings)? })
    }

    /// Loads the tree on a thread of its own, which goes on if the future is dropped. Logs its faults and warnings.
    pub async fn load(
        &self,
        parameters: &Parameters,
        entries: Vec<(Text, Value)>,
    ) -> Result<Loaded, StartError> {
        /// Loads that stops have abandoned must not pile up.
        static LOADS: Semaphore = Semaphore::const_new(4);
        let (tree, parameters) = (parameters.text("tree"), parameters.clone());
        if tree.trim().is_empty() {
            return Err(self.refuse("there is no tree to run: set the parameter `tree`".into()));
        }
        let (mut registry, leaves) = (self.registry.clone(), self.leaves.clone());
        let served = self.served.clone();
        let (server, halt) = (parameters.seconds("server_timeout"), parameters.seconds("halt_timeout"));
        leaves.register(&mut registry, Timeouts { server, halt });
        let ((sender, outcome), turn) = (oneshot::channel(), LOADS.acquire().await);
        let load = move || {
            let loader = parameters.loader(&registry).entries(entries).caller(served);
            let _ = sender.send(loader.load(&tree).inspect(|_| leaves.release_unused()));
            drop(turn);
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

    fn refuse(&self, faults: String) -> StartError {
        faults.lines().for_each(|fault| error!("{fault}"));
        *self.fault.lock() = faults.lines().next().map(Into::into);
        StartError::Unloadable(faults)
    }
}
