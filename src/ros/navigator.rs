//! The role of Nav2's node `bt_navigator`. See docs/navigator.md.

mod actions;
mod bond;
mod feedback;
mod goal;
mod lifecycle;
mod navigation;
mod parameters;
mod robot;
mod servers;
mod tree_log;
mod trees;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tracing::{error, info};

use self::bond::Bond;
use self::lifecycle::{Lifecycle, LifecycleTransition, NavigatorState};
use self::servers::Servers;
use super::message::FieldPath;
use super::node::endpoints::Endpoints;
use super::node::parameters::{Parameters, Table};
use super::node::starter::Starter;
use super::node::{NodeRole, StartUpError, run_as};
use super::rcl::{self, MessageType, Native};
use crate::blackboard::{Text, Value};
use crate::catalog::Registry;

/// How long the servers outlast their last results. Fast DDS drops a message that has arrived, if its sender leaves
/// before it is read.
const LINGER: Duration = Duration::from_millis(250);

/// Is the navigator, with the leaves of `registry`, until a signal ends it. The exit code is as for the plain node.
pub fn navigate(mut registry: Registry) -> ExitCode {
    crate::nav2::add_nodes(&mut registry);
    run_as::<Navigator>(registry)
}

struct Navigator {
    node: rcl::Node,
    starter: Arc<Starter>,
    lifecycle: Lifecycle,
    parts: Mutex<Resources>,
}

#[derive(Default)]
struct Resources {
    /// From `configure` to `cleanup`.
    servers: Option<Servers>,
    /// While the node is active.
    bond: Option<Bond>,
}

impl NodeRole for Navigator {
    const NAME: &str = "bt_navigator";
    const PARAMETERS: Table = parameters::TABLE;

    fn new(_: &mut Endpoints, node: &rcl::Node, starter: Arc<Starter>) -> Result<Self, StartUpError> {
        let lifecycle = Lifecycle::offer(node, starter.clock.reader())?;
        Ok(Self { node: node.clone(), starter, lifecycle, parts: Mutex::default() })
    }

    fn groot2_port(parameters: &Parameters) -> u16 {
        parameters::groot2_port(parameters)
    }

    async fn work(&self) {
        if self.starter.parameters.lock().flag("autostart_node") {
            [LifecycleTransition::Configure, LifecycleTransition::Activate]
                .into_iter()
                .for_each(|one| self.lifecycle.request(one));
        }
        loop {
            let change = self.lifecycle.next().await;
            let done = self.change(change.transition).await;
            match &done {
                Ok(()) => info!("{} is {}", self.node.owner(), change.transition.target().label()),
                Err(cause) => error!("cannot {}: {cause}", change.transition.label()),
            }
            self.lifecycle.conclude(change, done.is_ok());
        }
    }

    fn closing(&self) {
        // Only `work` locks them, and that has ended.
        if let Ok(Resources { servers: Some(servers), .. }) = self.parts.try_lock().as_deref() {
            servers.refuse_goals("the navigator is shutting down");
        }
    }

    async fn close(&self) {
        let mut parts = self.parts.lock().await;
        parts.bond = None;
        if let Some(servers) = &parts.servers {
            servers.finished().await;
            sleep(LINGER).await;
        }
    }
}

impl Navigator {
    async fn change(&self, transition: LifecycleTransition) -> Result<(), String> {
        let parts = &mut *self.parts.lock().await;
        match (transition, &parts.servers) {
            (LifecycleTransition::Configure, _) => {
                let (node, starter) = (self.node.clone(), self.starter.clone());
                let servers = tokio::task::spawn_blocking(move || {
                    Servers::start(&node, starter).map_err(|cause| cause.to_string())
                })
                .await;
                parts.servers = Some(servers.map_err(|_| "it panicked")??);
            }
            (LifecycleTransition::Activate, Some(servers)) => {
                servers.load_trees().await?;
                parts.bond = servers.bond();
                servers.admit_goals();
            }
            (LifecycleTransition::Deactivate | LifecycleTransition::Shutdown, Some(servers)) => {
                // A goal that is stuck must not keep the manager from deactivating its server, which may end it.
                let reason = "the navigator was deactivated";
                servers.refuse_goals(reason);
                let left = self.starter.executor.stop_for(reason).await.left;
                left.iter().for_each(|goal| error!("left behind: {goal}"));
                let _ = timeout(Duration::from_secs(1), servers.finished()).await;
                parts.bond = None;
            }
            _ => {}
        }
        if matches!(transition.target(), NavigatorState::Unconfigured | NavigatorState::Finalized) {
            sleep(LINGER).await;
            let (servers, leaves) = (parts.servers.take(), self.starter.leaves.clone());
            let _ = tokio::task::spawn_blocking(move || (drop(servers), leaves.release_unused())).await;
        }
        Ok(())
    }
}

/// A message with those of `fields` that its type has, which differs between Nav2's releases.
fn compose<'a>(ty: &'static MessageType, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Native {
    let mut message = Native::new(ty);
    for (name, value) in fields.into_iter().filter(|(name, _)| ty.position(name).is_some()) {
        let written =
            FieldPath::parse(ty, name).and_then(|path| path.write(&mut message, &value, Duration::ZERO));
        if let Err(cause) = written {
            tracing::debug!("cannot write `{name}` of {}: {cause}", ty.name());
        }
    }
    message
}

fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::mapping(fields.map(|(name, value)| (Text::from(name), value)))
}

/// The part of `value` at a path such as `.header.stamp.sec`, as a number. It is 0 if there is none.
fn number(value: &Value, path: &str) -> f64 {
    value.part(path).and_then(Value::as_number).unwrap_or(0.0)
}
