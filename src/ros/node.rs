//! The visible ROS node, from its start-up to its exit.

mod clock;
mod endpoints;
mod logging;
mod parameters;
mod runner;
mod serve;
mod services;
mod signals;
mod status;
mod viewers;
mod watch;

use std::io::Write;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::{error, info};

use self::clock::RosClock;
use self::endpoints::{Endpoints, Spinning};
use self::logging::Logger;
use self::runner::Runner;
use self::serve::Served;
use self::signals::Signals;
use self::status::StatusTopic;
use self::viewers::Viewers;
pub use self::watch::watch;
use super::leaves::Leaves;
use super::rcl::Context;
use crate::catalog::Registry;
use crate::executor::Executor;
use crate::text::printable;

/// Why the node could not come up, in words for the user.
type Fault = Box<dyn std::error::Error>;

/// The exit code for a bad argument or parameter.
const BAD_USAGE: u8 = 2;
/// How long last messages may take to go out before the exit.
const FAREWELL: Duration = Duration::from_secs(1);

/// Is the bt_exec node, with the leaves of `registry`, until a signal ends it. ROS arguments come from the
/// command line.
///
/// The exit code is 0 if every goal is known to have ended, 1 if not, and 2 if the node could not come up.
pub fn run(registry: Registry) -> ExitCode {
    or_complain(live(registry))
}

fn or_complain(outcome: Result<ExitCode, Fault>) -> ExitCode {
    outcome.unwrap_or_else(|fault| {
        let _ = writeln!(std::io::stderr(), "error: {}", printable(&fault.to_string()));
        BAD_USAGE.into()
    })
}

/// The command line, and a context made from it. That finds the faults on which r2r would panic.
fn ros_context() -> Result<(Vec<String>, Context), Fault> {
    let arguments: Result<Vec<_>, _> = std::env::args_os().map(|argument| argument.into_string()).collect();
    let arguments = arguments.map_err(|argument| format!("the argument {argument:?} is not UTF-8"))?;
    let context = Context::new(&arguments)?;
    Ok((arguments, context))
}

fn live(registry: Registry) -> Result<ExitCode, Fault> {
    // Replies and status messages can block in the middleware, so they do not share the leaves' threads.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("bt_node")
        .enable_all()
        .build()?;
    let entered = runtime.enter();
    let signals = Signals::catch()?;
    let (arguments, context) = ros_context()?;
    let mut endpoints = Endpoints::new("bt_exec")?;
    let logger = Logger::install(&mut endpoints)?;
    let code = match Node::new(registry, &arguments, context, &mut endpoints) {
        Ok(node) => {
            let spinning = endpoints.spin()?;
            runtime.block_on(node.work(signals, &logger, spinning))
        }
        Err(fault) => {
            error!("{fault}");
            BAD_USAGE
        }
    };
    if !logger.flush() {
        // The C library's exit handlers would wait for the console too.
        signal_hook::low_level::exit(code.into());
    }
    drop(entered);
    runtime.shutdown_background();
    Ok(code.into())
}

struct Node {
    name: String,
    runner: Arc<Runner>,
    leaves: Leaves,
    status: StatusTopic,
    viewers: Viewers,
    served: Option<Served>,
}

impl Node {
    fn new(
        registry: Registry,
        arguments: &[String],
        context: Context,
        endpoints: &mut Endpoints,
    ) -> Result<Self, Fault> {
        let name = endpoints.name().clone();
        let initial = parameters::from_arguments(arguments, &name.full)?;
        let parameters = Arc::new(Mutex::new(initial.clone()));
        let clock = RosClock::new(endpoints, &parameters);
        let executor = Executor::new()?;
        let viewers = Viewers::start(endpoints, &executor, &initial)?;
        let plan = serve::Plan::read(&initial)?;
        let leaves = Leaves::new(context, &name.base, &name.namespace, clock.reader())?;
        let supplied = plan.iter().flat_map(serve::Plan::goal_keys).collect();
        let (runner, starts) =
            Runner::new(executor, registry, leaves.clone(), parameters.clone(), clock.clone(), supplied);
        let status = StatusTopic::start(endpoints, runner.clone(), starts, clock.clone())?;
        parameters::serve(endpoints, &parameters)?;
        services::offer(endpoints, &runner)?;
        let served =
            plan.map(|plan| Served::start(plan, leaves.node(), runner.clone(), clock)).transpose()?;
        Ok(Self { name: name.full, runner, leaves, status, viewers, served })
    }

    /// Returns the exit code.
    async fn work(self, mut signals: Signals, logger: &Logger, spinning: Spinning) -> u8 {
        let signal = {
            let mut start_up = pin!(self.start_up().fuse());
            // Even after an early signal the tree is loaded, to find what a killed predecessor left.
            let _ = futures::poll!(&mut start_up);
            tokio::select! {
                biased;
                signal = signals.next() => signal,
                () = start_up => signals.next().await,
            }
        };
        let stopped = self.runner.close();
        info!("{signal}: stopping");
        let (left, served) = tokio::select! {
            report = stopped => (report.left, self.served.as_ref()),
            signal = signals.next() => {
                error!("{signal} again: exiting without waiting");
                (self.runner.left(), None)
            }
        };
        for goal in &left {
            error!("left behind: {goal}");
        }
        let farewell = async {
            if let Some(served) = served {
                served.close().await;
            }
            self.status.close().await;
        };
        let _ = timeout(FAREWELL, farewell).await;
        self.viewers.close().await;
        self.leaves.shutdown();
        logger.flush();
        drop(spinning);
        u8::from(!left.is_empty())
    }

    /// Loading shows the tree's faults early, and has its clients cancel what a killed predecessor left running.
    async fn start_up(&self) {
        let parameters = self.runner.parameters();
        if parameters.flag("autostart") {
            // A refusal has been logged, or is due to a start or stop that came first.
            if let Ok(ticket) = self.runner.reserve() {
                let _ = self.runner.start(ticket, Vec::new()).await;
            }
        } else if let Ok(loaded) = self.runner.load(&parameters, Vec::new()).await {
            info!("{} is loaded; call {}/start to run it", loaded.outline.tree_id, self.name);
        }
    }
}
