//! `bt_exec cancel-orphans`

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use tokio::time::timeout;
use tracing::error;

use super::endpoints::Endpoints;
use super::logging::Logger;
use super::{StartUpError, or_complain, ros_context};
use crate::ros::client::Clients;
use crate::ros::joining::join_graph;
use crate::ros::rcl::Node;
use crate::runtime;
use crate::worker::Tracker;

/// How long goals that will not end are cancelled again. It is less than systemd waits for a service's processes.
const LIMIT: Duration = Duration::from_secs(60);

/// Cancels the goals that dead processes of the node with the full name `node` have left, on any action in the graph.
/// It ends once discovery is over, the servers of `actions` have answered, and no goal has been live for
/// `server_timeout`, since one may be accepted that late.
///
/// The exit code is 0 if every goal that it found is known to have ended and those servers have answered, and 1 if not.
pub fn cancel_orphans(
    node: &str,
    discovery_time: Duration,
    server_timeout: Duration,
    actions: &[String],
) -> ExitCode {
    or_complain(search(node, discovery_time, server_timeout, actions))
}

fn search(
    node: &str,
    discovery_time: Duration,
    server_timeout: Duration,
    actions: &[String],
) -> Result<ExitCode, StartUpError> {
    let (_, context) = ros_context()?;
    let (namespace, name) =
        node.trim_start_matches('/').rsplit_once('/').unwrap_or(("", node.trim_start_matches('/')));
    let mut endpoints = Endpoints::new(&format!("_bt_exec_orphans_{}", std::process::id()))?;
    let (logger, tracker) = (Logger::install(&mut endpoints, node, &context)?, Tracker::default());
    let companion = join_graph(|| Node::new(context, name, &format!("/{namespace}"), discovery_time))?;
    let clients = Clients::new(&companion, tracker.clone(), server_timeout)?;
    for action in actions {
        // One that cannot be watched must not keep the goals on others from being cancelled.
        if let Err(cause) = companion.topic_name(action).and_then(|name| clients.await_server(&name)) {
            error!("cannot wait for {action}: {cause}");
        }
    }
    let until = |is_empty| tracker.wait_for(move |halted| (halted.is_empty() == is_empty).then_some(()));
    let quiet = async {
        until(true).await;
        while timeout(server_timeout, until(false)).await.is_ok() {
            until(true).await;
        }
    };
    let _ = runtime::handle().block_on(async { timeout(discovery_time + LIMIT, quiet).await });
    let left = BTreeSet::from_iter(tracker.live());
    left.iter().for_each(|goal| error!("left behind: {goal}"));
    companion.shutdown();
    Ok(logger.close(u8::from(!left.is_empty())))
}
