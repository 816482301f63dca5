//! Cancels the node's goals after a crash.
//!
//! A shell waits on a pipe from the node. If the pipe closes without a word, the shell becomes `bt_exec cancel-orphans`.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use super::parameters::Parameters;
use crate::ros::leaves::Leaves;
use crate::ros::rcl::{GraphWatcher, Node};
use crate::runtime;

/// Whatever ends the node may signal its whole group or service, and this must outlast that.
/// The last line that it has read has the command's arguments, and an empty one dismisses it.
const SCRIPT: &str = r#"trap '' HUP INT QUIT TERM; set -f; read -r words || exit
while read -r line; do [ "$line" ] || exit; words=$line; done; exec "$1" cancel-orphans $words"#;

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
