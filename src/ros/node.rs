//! The ROS node, from its start-up to its exit.

mod clock;
mod crash;
mod endpoints;
mod logging;
mod mapping;
mod parameter_files;
mod parameters;
mod serve;
mod services;
mod signals;
mod starter;
mod status;
mod viewers;
mod watch;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::{error, info, warn};

use self::clock::RosClock;
use self::crash::CrashWatch;
pub use self::crash::cancel_orphans;
use self::endpoints::Endpoints;
use self::logging::Logger;
use self::mapping::ServedAction;
pub use self::parameter_files::read_parameter_files;
use self::serve::Served;
use self::signals::Signals;
use self::starter::Starter;
use self::status::StatusTopic;
use self::viewers::Viewers;
pub use self::watch::watch;
use super::leaves::Leaves;
use super::rcl::{self, Context};
use super::vital;
use crate::catalog::Registry;
use crate::executor::Executor;
use crate::runtime;
use crate::text::printable;

/// Why the node could not come up, in words for the user.
type StartUpError = Box<dyn std::error::Error>;

/// The exit code for a bad argument or parameter.
const BAD_USAGE: u8 = 2;
/// How long last messages may take to go out before the exit.
const FAREWELL: Duration = Duration::from_secs(1);

/// Is the bt_exec node, with the leaves of `registry`, until a signal ends it. ROS arguments come from the
/// command line.
///
/// The exit code is 0 if every goal is known to have ended, 1 if not or if a thread has died, and 2 if the node could not come up.
pub fn run(registry: Registry) -> ExitCode {
    or_complain(live(registry))
}

fn or_complain(outcome: Result<ExitCode, StartUpError>) -> ExitCode {
    outcome.unwrap_or_else(|fault| {
        let _ = writeln!(std::io::stderr(), "error: {}", printable(&fault.to_string()));
        BAD_USAGE.into()
    })
}

/// The command line, and a context made from it. That finds the faults on which r2r would panic.
fn ros_context() -> Result<(Vec<String>, Context), StartUpError> {
    let arguments: Result<Vec<_>, _> = std::env::args_os().map(|argument| argument.into_string()).collect();
    let arguments = arguments.map_err(|argument| format!("the argument {argument:?} is not UTF-8"))?;
    let context = Context::new(&arguments)?;
    Ok((arguments, context))
}

fn live(registry: Registry) -> Result<ExitCode, StartUpError> {
    let _entered = runtime::handle().enter();
    let signals = Signals::catch()?;
    let crash_watch = CrashWatch::start();
    let (arguments, context) = ros_context()?;
    let mut endpoints = Endpoints::new("bt_exec")?;
    let name = endpoints.name().full.clone();
    let logger = Logger::install(&mut endpoints, &name, &context)?;
    let code = match Node::new(registry, &arguments, context, &mut endpoints, crash_watch) {
        Ok(node) => {
            let work = tokio::spawn(node.work(signals));
            vital::run("the node's main thread", || endpoints.spin_until(|| work.is_finished()));
            runtime::handle().block_on(work).unwrap_or(1)
        }
        Err(fault) => {
            error!("{fault}");
            BAD_USAGE
        }
    };
    Ok(logger.close(code))
}

struct Node {
    name: String,
    starter: Arc<Starter>,
    status: StatusTopic,
    viewers: Viewers,
    served: Option<Served>,
    crash_watch: Option<CrashWatch>,
}

impl Node {
    fn new(
        registry: Registry,
        arguments: &[String],
        context: Context,
        endpoints: &mut Endpoints,
        crash_watch: std::io::Result<CrashWatch>,
    ) -> Result<Self, StartUpError> {
        let name = endpoints.name().clone();
        let initial = parameters::from_arguments(arguments, &name.full, |warning| warn!("{warning}"))?;
        let parameters = Arc::new(Mutex::new(initial.clone()));
        let clock = RosClock::new(endpoints, &parameters);
        let executor = Executor::new()?;
        let viewers = Viewers::start(endpoints, &executor, &initial)?;
        let action = ServedAction::read(&initial)?.map(Arc::new);
        let companion =
            rcl::Node::new(context, &name.base, &name.namespace, initial.seconds("discovery_time"))?;
        let leaves = Leaves::new(
            &companion,
            executor.tracker().clone(),
            initial.seconds("halt_timeout"),
            clock.reader(),
        )?;
        let served = action.clone();
        let ((starts, runs), fault) = (tokio::sync::mpsc::unbounded_channel(), Mutex::default());
        let starter =
            Arc::new(Starter { executor, registry, leaves, parameters, clock, served, starts, fault });
        let status = StatusTopic::start(endpoints, starter.clone(), runs)?;
        parameters::serve(endpoints, &starter.parameters)?;
        services::offer(endpoints, &starter)?;
        let served = action.map(|action| Served::start(action, &companion, starter.clone())).transpose()?;
        let crash_watch = crash_watch
            .and_then(|watch| watch.arm(&name.full, arguments, &initial))
            .inspect_err(|cause| warn!("goals will outlive a crash, since /bin/sh cannot be run: {cause}"))
            .ok();
        Ok(Self { name: name.full, starter, status, viewers, served, crash_watch })
    }

    /// Returns the exit code.
    async fn work(self, mut signals: Signals) -> u8 {
        let start_up = async {
            self.start_up().await;
            std::future::pending().await
        };
        let has_failed = tokio::select! {
            biased;
            signal = signals.next() => {
                info!("{signal}: stopping");
                false
            }
            failure = vital::failure() => {
                error!("{failure}; stopping");
                true
            }
            never = start_up => never,
        };
        let executor = &self.starter.executor;
        tokio::select! {
            _ = executor.close() => {}
            signal = signals.next() => error!("{signal} again: exiting without waiting"),
        }
        let left = executor.live();
        left.iter().for_each(|goal| error!("left behind: {goal}"));
        let served = futures::future::OptionFuture::from(self.served.as_ref().map(Served::close));
        let _ = timeout(FAREWELL, async { tokio::join!(served, self.status.close()) }).await;
        self.viewers.close().await;
        let starter = self.starter.clone();
        let _ = tokio::task::spawn_blocking(move || starter.leaves.shutdown()).await;
        // Otherwise it goes on cancelling.
        self.crash_watch.filter(|_| left.is_empty()).into_iter().for_each(CrashWatch::dismiss);
        u8::from(has_failed || !left.is_empty())
    }

    /// Loading shows the tree's faults early, and connects its leaves.
    async fn start_up(&self) {
        let parameters = self.starter.parameters.lock().clone();
        if parameters.flag("autostart") {
            // A refusal has been logged, or is due to a start or stop that came first.
            // A simulator that starts with the node may take any time to come up.
            if let Ok(mut permit) = self.starter.executor.admit()
                && permit.unless_stopped(self.starter.clock.started(&parameters)).await.is_ok()
            {
                let _ = self.starter.start(permit, Vec::new()).await;
            }
        } else if let Ok(loaded) = self.starter.load(&parameters, Vec::new()).await {
            info!("{} is loaded; call {}/start to run it", loaded.outline.tree_id, self.name);
        }
    }
}
