//! The ROS node, from its start-up to its exit.

mod cancel_orphans;
pub(super) mod clock;
mod crash;
pub(super) mod endpoints;
mod interventions;
mod logging;
mod mapping;
mod mission;
mod operate;
pub(super) mod outcome;
mod parameter_files;
pub(super) mod parameters;
mod plain;
mod replies;
mod serve;
pub(super) mod served_call;
mod services;
mod signals;
pub(super) mod starter;
mod status;
pub(super) mod succession;
mod viewers;
mod watch;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::{error, info, warn};

pub use self::cancel_orphans::cancel_orphans;
use self::clock::RosClock;
use self::crash::CrashWatch;
use self::endpoints::Endpoints;
use self::logging::Logger;
pub use self::operate::operate;
pub use self::parameter_files::read_parameter_files;
use self::parameters::{Parameters, Table};
use self::plain::Plain;
use self::signals::Signals;
use self::starter::Starter;
use self::status::StatusTopic;
use self::viewers::Viewers;
pub use self::watch::watch;
use super::joining::join_graph;
use super::leaves::Leaves;
use super::rcl::{self, Context};
use super::vital;
use crate::catalog::Registry;
use crate::executor::Executor;
use crate::runtime;
use crate::text::printable;

/// Why the node could not come up, in words for the user.
pub(super) type StartUpError = Box<dyn std::error::Error>;

/// The exit code for a bad argument or parameter.
const BAD_USAGE: u8 = 2;
/// How long last messages may take to go out before the exit.
const FAREWELL: Duration = Duration::from_secs(1);

/// Is the bt_exec node, with the leaves of `registry`, until a signal ends it. ROS arguments come from the
/// command line.
///
/// The exit code is 0 if every goal is known to have ended, 1 if not or if a thread has died, and 2 if the node could not come up.
pub fn run(registry: Registry) -> ExitCode {
    run_as::<Plain>(registry)
}

pub(super) fn run_as<R: NodeRole>(registry: Registry) -> ExitCode {
    or_complain(live::<R>(registry))
}

/// What decides which trees a node runs, and when. The rest is the same in every node.
pub(super) trait NodeRole: Sized + Send + Sync + 'static {
    /// The node's name before remapping.
    const NAME: &str;
    const PARAMETERS: Table;

    /// Offers its own services and actions.
    fn new(
        endpoints: &mut Endpoints,
        companion: &rcl::Node,
        starter: Arc<Starter>,
    ) -> Result<Self, StartUpError>;

    /// The port for Groot2, or 0.
    fn groot2_port(parameters: &Parameters) -> u16 {
        parameters.port("groot2_port")
    }

    /// Runs from start-up, and is dropped when the node is told to end.
    fn work(&self) -> impl Future<Output = ()> + Send;

    /// Hears that the node is about to end, before its run is stopped.
    fn closing(&self) {}

    /// Sends its last messages, once the executor has closed.
    fn close(&self) -> impl Future<Output = ()> + Send;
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

fn live<R: NodeRole>(registry: Registry) -> Result<ExitCode, StartUpError> {
    let _entered = runtime::handle().enter();
    let signals = Signals::catch()?;
    let crash_watch = CrashWatch::start();
    let (arguments, context) = ros_context()?;
    let mut endpoints = Endpoints::new(R::NAME)?;
    let name = endpoints.name().full.clone();
    let logger = Logger::install(&mut endpoints, &name, &context)?;
    let code = match RunningNode::<R>::new(registry, &arguments, context, &mut endpoints, crash_watch) {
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

struct RunningNode<R> {
    role: R,
    starter: Arc<Starter>,
    status: StatusTopic,
    viewers: Viewers,
    crash_watch: Option<CrashWatch>,
}

impl<R: NodeRole> RunningNode<R> {
    fn new(
        registry: Registry,
        arguments: &[String],
        context: Context,
        endpoints: &mut Endpoints,
        crash_watch: std::io::Result<CrashWatch>,
    ) -> Result<Self, StartUpError> {
        let name = endpoints.name().clone();
        let initial =
            parameters::from_arguments(R::PARAMETERS, arguments, &name.full, |warning| warn!("{warning}"))?;
        let parameters = Arc::new(Mutex::new(initial.clone()));
        let clock = RosClock::new(endpoints, &parameters);
        let executor = Executor::new()?;
        let viewers = Viewers::start(endpoints, &executor, &initial, R::groot2_port(&initial))?;
        let discovery_time = initial.seconds("discovery_time");
        let companion = join_graph(|| rcl::Node::new(context, &name.base, &name.namespace, discovery_time))?;
        let leaves = Leaves::new(
            &companion,
            executor.tracker().clone(),
            initial.seconds("halt_timeout"),
            clock.reader(),
        )?;
        let ((starts, runs), fault) = (tokio::sync::mpsc::unbounded_channel(), Mutex::default());
        let starter = Arc::new(Starter { executor, registry, leaves, parameters, clock, starts, fault });
        let status = StatusTopic::start(endpoints, starter.clone(), runs)?;
        parameters::serve(endpoints, &starter.parameters)?;
        interventions::offer(endpoints, &starter.executor, initial.flag("no_overrides"))?;
        let role = R::new(endpoints, &companion, starter.clone())?;
        let crash_watch = crash_watch
            .and_then(|watch| watch.arm(&companion, &starter.leaves, arguments, &initial))
            .inspect_err(|cause| warn!("goals will outlive a crash, since /bin/sh cannot be run: {cause}"))
            .ok();
        Ok(Self { role, starter, status, viewers, crash_watch })
    }

    /// Returns the exit code.
    async fn work(self, mut signals: Signals) -> u8 {
        let role = async {
            self.role.work().await;
            std::future::pending().await
        };
        let (has_failed, reason) = tokio::select! {
            biased;
            signal = signals.next() => {
                info!("{signal}: stopping");
                (false, format!("the node got {signal}"))
            }
            failure = vital::failure() => {
                error!("{failure}; stopping");
                (true, failure.to_string())
            }
            never = role => never,
        };
        self.role.closing();
        let executor = &self.starter.executor;
        tokio::select! {
            _ = executor.close(&reason) => {}
            signal = signals.next() => error!("{signal} again: exiting without waiting"),
        }
        let left = executor.live();
        left.iter().for_each(|goal| error!("left behind: {goal}"));
        let close_role = async {
            self.role.close().await;
            // By its answer, the viewers have the last results.
            executor.inspect().await
        };
        let _ = timeout(FAREWELL, async { tokio::join!(close_role, self.status.close()) }).await;
        self.viewers.close().await;
        let starter = self.starter.clone();
        let _ = tokio::task::spawn_blocking(move || starter.leaves.shutdown()).await;
        // Otherwise it goes on cancelling.
        self.crash_watch.filter(|_| left.is_empty()).into_iter().for_each(CrashWatch::dismiss);
        u8::from(has_failed || !left.is_empty())
    }
}
