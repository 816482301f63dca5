//! Loads trees with the node's parameters and leaves, and starts them.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, broadcast, mpsc, oneshot};
use tokio::time::timeout;
use tracing::{error, warn};

use super::clock::RosClock;
use super::parameters::Parameters;
use crate::blackboard::Text;
use crate::catalog::Registry;
use crate::executor::{Executor, Permit, Refusal, Settings, Snapshot};
use crate::load::{Loaded, Loader};
use crate::ros::client::Timeouts;
use crate::ros::leaves::Leaves;
use crate::source::Severity;

/// Loading recurses as deeply as the tree is nested.
const LOADER_STACK: usize = 16 << 20;

const NO_CLOCK: &str = "`use_sim_time` is set, but nothing has come on /clock, so no Timeout would ever fire";

/// Snapshots, from some moment on.
pub type SnapshotStream = broadcast::Receiver<Arc<Snapshot>>;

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
    /// Gets a receiver for each run, opened before its first tick.
    pub starts: mpsc::UnboundedSender<SnapshotStream>,
    /// The first fault of the latest load, if it failed.
    pub fault: Mutex<Option<String>>,
}

impl Starter {
    /// Runs the tree that `load` gives, with a tick every `period`.
    pub async fn start(
        &self,
        mut permit: Permit,
        parameters: &Parameters,
        period: Duration,
        load: impl Future<Output = Result<Loaded, StartError>>,
    ) -> Result<Started, StartError> {
        let load = async {
            let loaded = load.await?;
            let patience = parameters.seconds("server_timeout").max(parameters.seconds("discovery_time"));
            timeout(patience, self.clock.started(parameters))
                .await
                .map_err(|_| self.refuse(NO_CLOCK.into()))?;
            Ok::<_, StartError>(loaded)
        };
        let loaded = permit.unless_stopped(load).await??;
        let settings = Settings {
            period,
            halt_timeout: parameters.seconds("halt_timeout"),
            clock: self.clock.choose(parameters),
        };
        // This fails only after the status topic has closed.
        let _ = self.starts.send(self.executor.subscribe());
        Ok(Started { tree_id: loaded.outline.tree_id.clone(), ended: permit.start(loaded, settings)? })
    }

    /// Loads `tree` on a thread of its own, which goes on if the future is dropped. Logs its faults and warnings.
    /// `complete` adds what the parameters do not say.
    pub async fn load(
        &self,
        parameters: &Parameters,
        tree: String,
        complete: impl FnOnce(Loader) -> Loader + Send + 'static,
    ) -> Result<Loaded, StartError> {
        /// Loads that stops have abandoned must not pile up.
        static LOADS: Semaphore = Semaphore::const_new(4);
        let parameters = parameters.clone();
        let (mut registry, leaves) = (self.registry.clone(), self.leaves.clone());
        let (server, halt) = (parameters.seconds("server_timeout"), parameters.seconds("halt_timeout"));
        leaves.register(&mut registry, Timeouts { server, halt });
        let ((sender, outcome), turn) = (oneshot::channel(), LOADS.acquire().await);
        let load = move || {
            let loader = complete(parameters.loader(&registry));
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

    pub fn refuse(&self, faults: String) -> StartError {
        faults.lines().for_each(|fault| error!("{fault}"));
        *self.fault.lock() = faults.lines().next().map(Into::into);
        StartError::Unloadable(faults)
    }
}
