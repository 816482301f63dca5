//! Sends `tracing` events to ROS's console and log file, and to `/rosout`.

use std::fmt::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use r2r::rcl_interfaces::msg::Log;
use r2r::{LogSeverity, Publisher, QosProfile};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::StartUpError;
use super::endpoints::{Endpoints, wall_stamp};
use crate::ros::rcl::{self, arguments::rosout_enabled};
use crate::text::printable;

/// Lines that may wait for a slow console. Later ones are counted and dropped, so that logging never delays a halt.
const BACKLOG: usize = 10_000;
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

enum LogCommand {
    Line(Level, Box<Log>),
    Flush(SyncSender<()>),
}

/// The way to the thread that writes the log.
#[derive(Clone)]
pub struct Logger {
    entries: SyncSender<LogCommand>,
    dropped: Arc<AtomicUsize>,
}

impl Logger {
    /// Becomes the process's `tracing` subscriber, under the logger name of `node`, unless the program has set its own.
    pub fn install(
        endpoints: &mut Endpoints,
        node: &str,
        context: &rcl::Context,
    ) -> Result<Self, StartUpError> {
        let name = node.trim_start_matches('/').replace('/', ".");
        let threshold = context.log_level(&name);
        // rcl publishes only for nodes that are registered with it. Humble registers all, and later releases not r2r's.
        let qos = QosProfile::default().keep_last(1000).transient_local().lifespan(Duration::from_secs(10));
        let is_ours = rosout_enabled() && !cfg!(humble);
        let rosout = is_ours.then(|| endpoints.publisher("/rosout", qos)).transpose()?;

        let (entries, queue) = mpsc::sync_channel(BACKLOG);
        let logger = Self { entries, dropped: Arc::default() };
        let dropped = logger.dropped.clone();
        thread::Builder::new().name("bt_log".into()).spawn(move || {
            for entry in queue {
                match entry {
                    LogCommand::Line(level, line) => {
                        write(level, Log { name: name.clone(), ..*line }, rosout.as_ref())
                    }
                    LogCommand::Flush(done) => drop(done),
                }
                if let count @ 1.. = dropped.swap(0, Ordering::Relaxed) {
                    let msg = format!(
                        "{count} log lines were dropped: they came faster than they could be written"
                    );
                    let line = Log { stamp: wall_stamp(), name: name.clone(), msg, ..Default::default() };
                    write(Level::WARN, line, rosout.as_ref());
                }
            }
        })?;
        let wanted = filter_fn(move |event| i32::from(severity(*event.level()).1) >= threshold);
        let _ = tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(logger.clone().with_filter(wanted)),
        );
        Ok(logger)
    }

    /// Waits, briefly, until what was logged so far has been written, and gives the exit code.
    pub fn close(self, code: u8) -> ExitCode {
        let (done, written) = mpsc::sync_channel(0);
        if self.entries.try_send(LogCommand::Flush(done)).is_err()
            || written.recv_timeout(FLUSH_TIMEOUT) != Err(RecvTimeoutError::Disconnected)
        {
            // The C library's exit handlers would wait for the console too.
            signal_hook::low_level::exit(code.into());
        }
        code.into()
    }
}

impl<S: Subscriber> Layer<S> for Logger {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut msg = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(msg, "{value:?}"),
                name => write!(msg, " {name}={value:?}"),
            };
        });
        let source = event.metadata();
        let (file, line) = (source.file().unwrap_or_default().into(), source.line().unwrap_or_default());
        let line = Log { stamp: wall_stamp(), msg, file, line, ..Default::default() };
        if self.entries.try_send(LogCommand::Line(*source.level(), line.into())).is_err() {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

fn severity(level: Level) -> (LogSeverity, u8) {
    match level {
        Level::ERROR => (LogSeverity::Error, Log::ERROR as u8),
        Level::WARN => (LogSeverity::Warn, Log::WARN as u8),
        Level::INFO => (LogSeverity::Info, Log::INFO as u8),
        _ => (LogSeverity::Debug, Log::DEBUG as u8),
    }
}

fn write(level: Level, line: Log, rosout: Option<&Publisher<Log>>) {
    let (severity, level) = severity(level);
    // Control characters would reach a terminal, and r2r panics on a NUL.
    let line = Log { level, msg: printable(&line.msg).into(), ..line };
    r2r::log(&line.msg, &line.name, &line.file, line.line, severity);
    if let Some(rosout) = rosout {
        // This fails only once the node has left the graph.
        let _ = rosout.publish(&line);
    }
}
