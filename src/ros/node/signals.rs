//! The signals that end the process.

use std::io;
use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// `ros2 launch` forwards a Ctrl-C that the terminal has already delivered.
const ECHO: Duration = Duration::from_secs(1);

/// SIGINT, SIGTERM and SIGHUP.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    /// A hangup that `nohup` has had us ignore stays ignored.
    hangup: Option<Signal>,
    first: Option<Instant>,
}

impl Signals {
    /// Catches the signals from now on.
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?,
            first: None,
        })
    }

    /// The name of the next signal that is not an echo of the first.
    pub async fn next(&mut self) -> &'static str {
        loop {
            let name = tokio::select! {
                _ = self.interrupt.recv() => "SIGINT",
                _ = self.terminate.recv() => "SIGTERM",
                Some(_) = OptionFuture::from(self.hangup.as_mut().map(Signal::recv)) => "SIGHUP",
            };
            if self.first.is_none_or(|first| first.elapsed() >= ECHO) {
                self.first.get_or_insert_with(Instant::now);
                return name;
            }
        }
    }
}

fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 << (SignalKind::hangup().as_raw_value() - 1) != 0)
}
