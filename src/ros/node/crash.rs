//! Cancels the node's goals after a crash.
//!
//! A shell waits on a pipe from the node. If the pipe closes without a word, the shell becomes `bt_exec cancel-orphans`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::error;

use super::endpoints::Endpoints;
use super::logging::Logger;
use super::parameters::Parameters;
use super::{StartUpError, or_complain, ros_context};
use crate::ros::client::Clients;
use crate::ros::joining::join_graph;
use crate::ros::leaves::Leaves;
use crate::ros::rcl::{GraphWatcher, Node};
use crate::runtime;
use crate::worker::Tracker;

/// Whatever ends the node may signal its whole group or service, and this must outlast that.
/// The last line that it has read has the command's arguments, and an empty one dismisses it.
const SCRIPT: &str = r#"trap '' HUP INT QUIT TERM; set -f; read -r words || exit
while read -r line; do [ "$line" ] || exit; words=$line; done; exec "$1" cancel-orphans $words"#;
/// How long goals that will not end are cancelled again. It is less than systemd waits for a service's processes.
const LIMIT: Duration = Duration::from_secs(60);

/// The waiting shell.
pub struct CrashWatch {
    /// It closes only with the process, whose goals would otherwise pass for a living one's.
    pipe: &'static Mutex<ChildStdin>,
    _command: Option<Arc<WatcherArguments>>,
}

/// Keeps the shell's arguments up to date with the servers that the leaves can reach.
struct WatcherArguments {
    pipe: &'static Mutex<ChildStdin>,
    leaves: Leaves,
    /// The words before and after the actions.
    fixed: [String; 2],
    line: Arc<Mutex<String>>,
}

impl CrashWatch {
    /// It must come before ROS does, or the shell would inherit the middleware's ports and lock files, and keep them.
    pub fn start() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "bt_exec_crash_watch"]).arg(std::env::current_exe()?);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0).spawn()?;
        let pipe = shell.stdin.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { pipe: Box::leak(Box::new(pipe.into())), _command: None })
    }

    /// `arguments` is this node's command line.
    pub fn arm(
        self,
        companion: &Node,
        leaves: &Leaves,
        arguments: &[String],
        parameters: &Parameters,
    ) -> io::Result<Self> {
        let [discovery, server] = ["discovery_time", "server_timeout"].map(|name| parameters.number(name));
        // Of the ROS arguments only the enclave matters, and a parameter file may be gone by then.
        let enclave = arguments.windows(2).filter(|pair| matches!(pair[0].as_str(), "-e" | "--enclave"));
        let fixed = [
            format!("{} --discovery-time {discovery} --server-timeout {server}", companion.owner()),
            format!(" --ros-args {}\n", enclave.collect::<Vec<_>>().concat().join(" ")),
        ];
        let (pipe, line) = (self.pipe, fixed.concat());
        pipe.lock().write_all(line.as_bytes())?;
        let command =
            Arc::new(WatcherArguments { pipe, leaves: leaves.clone(), fixed, line: Arc::new(line.into()) });
        companion.watch_graph(Arc::<WatcherArguments>::downgrade(&command));
        Ok(Self { pipe, _command: Some(command) })
    }

    /// Says that no goal is left.
    pub fn dismiss(self) {
        // A shell that has been killed needs no telling.
        let _ = self.pipe.lock().write_all(b"\n");
    }
}

impl GraphWatcher for WatcherArguments {
    fn graph_changed(&self) {
        let actions = self.leaves.served_actions();
        let actions: String = actions.iter().map(|action| format!(" --action {action}")).collect();
        let line = self.fixed.join(&actions);
        if std::mem::replace(&mut *self.line.lock(), line.clone()) != line {
            let (pipe, newest) = (self.pipe, self.line.clone());
            // In whatever order these run, the last one writes the newest line.
            runtime::handle().spawn_blocking(move || {
                let mut pipe = pipe.lock();
                let line = newest.lock().clone();
                pipe.write_all(line.as_bytes())
            });
        }
    }
}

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
