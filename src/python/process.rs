//! One Python process, which runs `host.py`.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::{Instant, sleep, timeout};

use crate::blackboard::Text;

/// Ends its process group when its pipe closes, which the end of this process does too, however that comes.
/// Python could not do that for itself while a function holds the interpreter.
const WATCHER: &str = "trap '' HUP INT QUIT TERM; read -r word; kill -s KILL 0";
const MAX_REPLY: u64 = 256 << 20;
/// For an idle process to close its files and run its exit handlers.
const EXIT_TIME: Duration = Duration::from_secs(1);
const LINES_A_SECOND: usize = 200;
const LINE_BYTES: u64 = 2000;

/// Dropping it ends the process, and all that it has started.
pub(super) struct Process {
    calls: BufReader<UnixStream>,
    halts: UnixStream,
    python: Child,
    watcher: Child,
    count: u64,
}

impl Process {
    pub fn spawn(folder: &Path, function: &Text, outputs: &[Text]) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHER, "bt_exec_python_watch"]).process_group(0);
        let watcher = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let ((calls, their_calls), (halts, their_halts)) = (socket()?, socket()?);
        let mut python = Command::new("python3")
            .args(["-u", "-c", include_str!("host.py")])
            .arg(folder)
            .args([function].into_iter().chain(outputs).map(Text::as_str))
            .process_group(watcher.id().unwrap_or_default() as i32)
            .stdin(their_calls)
            .stdout(their_halts)
            .stderr(Stdio::piped())
            .spawn()?;
        python.stderr.take().map(|output| tokio::spawn(log_output(function.clone(), output)));
        Ok(Self { calls: BufReader::new(calls), halts, python, watcher, count: 0 })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.python.try_wait(), Ok(None))
    }

    /// Sends the call, if there is one, and waits for the reply. Once `halted` completes, it tells the function.
    pub async fn exchange(&mut self, call: Option<&[u8]>, halted: impl Future) -> Result<Vec<u8>, String> {
        let Self { calls, halts, python, count, .. } = self;
        *count += u64::from(call.is_some());
        let talk = async {
            if let Some(call) = call {
                calls.write_all(&[&(call.len() as u64).to_be_bytes(), call].concat()).await?;
            }
            let size = Some(calls.read_u64().await?).filter(|&size| size <= MAX_REPLY);
            let mut reply = vec![0; size.ok_or(io::ErrorKind::FileTooLarge)? as usize];
            calls.read_exact(&mut reply).await.map(|_| reply)
        };
        let tell = async {
            halted.await;
            // A function that takes no halt never reads this, so the socket may be full.
            let _ = halts.write_u64(*count).await;
            std::future::pending().await
        };
        let ended = |status: ExitStatus| format!("its Python process ended ({status})");
        tokio::select! {
            biased;
            reply = talk => match reply {
                Ok(reply) => Ok(reply),
                Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => {
                    Err(format!("its outputs are larger than the limit of {} MiB", MAX_REPLY >> 20))
                }
                Err(cause) => match timeout(EXIT_TIME, python.wait()).await {
                    Ok(Ok(status)) => Err(ended(status)),
                    _ => Err(format!("its Python process is out of reach: {cause}")),
                },
            },
            // A process that it has forked may keep the socket open.
            Ok(status) = python.wait() => Err(ended(status)),
            never = tell => never,
        }
    }

    /// Returns once the process has ended.
    pub async fn kill(mut self) {
        if let Some(group) = self.watcher.id().and_then(|id| Pid::from_raw(id as i32)) {
            // It fails only if they have all ended.
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = tokio::join!(self.python.kill(), self.watcher.wait());
    }

    /// Lets an idle process end by itself.
    pub async fn close(mut self) {
        let _ = self.calls.shutdown().await;
        let _ = timeout(EXIT_TIME, self.python.wait()).await;
        self.kill().await;
    }
}

/// Our end of a socket, and the end for a child.
fn socket() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}

/// Logs what the process prints. Past a rate the rest is read slowly and dropped, so that a flood costs little.
async fn log_output(function: Text, output: ChildStderr) -> io::Result<()> {
    let (mut output, mut line) = (BufReader::with_capacity(64 << 10, output), Vec::new());
    let (mut lines, mut until) = (0, Instant::now());
    while let length @ 1.. = output.fill_buf().await?.len() {
        if Instant::now() >= until {
            (lines, until) = (0, Instant::now() + Duration::from_secs(1));
        }
        lines += 1;
        if lines <= LINES_A_SECOND {
            line.clear();
            (&mut output).take(LINE_BYTES).read_until(b'\n', &mut line).await?;
            tracing::info!("{function}: {}", String::from_utf8_lossy(&line).trim_end());
            continue;
        }
        if lines == LINES_A_SECOND + 1 {
            tracing::warn!(
                "{function} prints more than {LINES_A_SECOND} lines a second; the rest is dropped"
            );
        }
        output.consume(length);
        sleep(Duration::from_millis(5)).await;
    }
    Ok(())
}
