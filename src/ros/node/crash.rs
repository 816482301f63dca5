//! Cancels the node's goals after a crash.
//!
//! A shell waits on a pipe from the node. If the pipe closes without a word, the shell becomes `bt_exec cancel-orphans`.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

use tokio::time::timeout;
use tracing::error;

use super::endpoints::Endpoints;
use super::logging::Logger;
use super::parameters::Parameters;
use super::{StartUpError, or_complain, ros_context};
use crate::ros::client::Clients;
use crate::ros::rcl::Node;
use crate::runtime;
use crate::worker::Tracker;

/// Whatever ends the node may signal its whole group or service, and this must outlast that.
const SCRIPT: &str = r#"trap '' HUP INT QUIT TERM; read -r word || exec "$@""#;
/// How long goals that will not end are cancelled again. It is less than systemd waits for a service's processes.
const LIMIT: Duration = Duration::from_secs(60);

/// The waiting shell. Its pipe closes only with the process, whose goals would otherwise pass for a living one's.
pub struct CrashWatch(ManuallyDrop<Child>);

impl CrashWatch {
    /// `node` is the full name of this node, and `arguments` its command line.
    pub fn start(node: &str, arguments: &[String], parameters: &Parameters) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", SCRIPT, "bt_exec_crash_watch"])
            .arg(std::env::current_exe()?)
            .args(["cancel-orphans", node]);
        for (option, name) in [("--discovery-time", "discovery_time"), ("--server-timeout", "server_timeout")]
        {
            shell.arg(option).arg(parameters.number(name).to_string());
        }
        // Of the ROS arguments only the enclave matters, and a parameter file may be gone by then.
        let enclave = arguments.windows(2).filter(|pair| matches!(pair[0].as_str(), "-e" | "--enclave"));
        shell.arg("--ros-args").args(enclave.flatten());
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()
            .map(|shell| Self(ManuallyDrop::new(shell)))
    }

    /// Says that no goal is left.
    pub fn dismiss(mut self) {
        // A shell that has been killed needs no telling.
        let _ = self.0.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
    }
}

/// Cancels the goals that dead processes of the node with the full name `node` have left, on any action in the graph.
/// It ends once discovery is over and none has been live for `server_timeout`, since one may be accepted that late.
///
/// The exit code is 0 if every goal that it found is known to have ended, and 1 if not.
pub fn cancel_orphans(node: &str, discovery_time: Duration, server_timeout: Duration) -> ExitCode {
    or_complain(search(node, discovery_time, server_timeout))
}

fn search(node: &str, discovery_time: Duration, server_timeout: Duration) -> Result<ExitCode, StartUpError> {
    let (_, context) = ros_context()?;
    let (namespace, name) =
        node.trim_start_matches('/').rsplit_once('/').unwrap_or(("", node.trim_start_matches('/')));
    let mut endpoints = Endpoints::new(&format!("_bt_exec_orphans_{}", std::process::id()))?;
    let logger = Logger::install(&mut endpoints, node, &context)?;
    let (companion, tracker) =
        (Node::new(context, name, &format!("/{namespace}"), discovery_time)?, Tracker::default());
    let _clients = Clients::new(&companion, tracker.clone(), server_timeout)?;
    let until = |is_empty| tracker.wait_for(move |halted| (halted.is_empty() == is_empty).then_some(()));
    let quiet = async {
        until(true).await;
        while timeout(server_timeout, until(false)).await.is_ok() {
            until(true).await;
        }
    };
    let _ = runtime::handle().block_on(async { timeout(discovery_time + LIMIT, quiet).await });
    let left = tracker.live();
    left.iter().for_each(|goal| error!("left behind: {goal}"));
    companion.shutdown();
    Ok(logger.close(u8::from(!left.is_empty())))
}
