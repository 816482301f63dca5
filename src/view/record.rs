//! Writes each run to a file.

mod file;
mod folder;
mod writer;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};

pub(super) use self::folder::Folder;
pub(super) use self::writer::Writer;
use super::Error;
use super::background::{Background, runtime};
use super::capture::{Capture, drain, wall_time};
use crate::executor::{Executor, RunState, Snapshot};

const WRITE_PERIOD: Duration = Duration::from_millis(100);
/// How often a run in which nothing changes is written, and a failed write is tried again.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Where recordings go, and how much room they get.
#[derive(Clone, Debug)]
pub struct Storage {
    /// It is made if it is missing.
    pub folder: PathBuf,
    /// The limit for one recording. A longer run keeps its end.
    pub run_bytes: u64,
    /// The limit for the folder's recordings. The oldest are deleted.
    pub total_bytes: u64,
}

/// Records an executor's runs until it is dropped. What goes wrong with the disk is only logged.
pub struct Recorder {
    _thread: Background,
}

impl Recorder {
    /// Starts the thread.
    pub fn start(executor: &Executor, storage: Storage) -> Result<Self, Error> {
        if !(1..=storage.total_bytes).contains(&storage.run_bytes) {
            return Err(Error::Limits);
        }
        // Passing `ulimit -f` must fail the write, and not kill the process. The handler stays installed.
        let too_large = SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw());
        runtime()
            .and_then(|runtime| runtime.block_on(async { signal(too_large).map(drop) }))
            .map_err(Error::Start)?;
        if let Err(error) = std::fs::create_dir_all(&storage.folder) {
            tracing::warn!("cannot record to {}: {error}", storage.folder.display());
        }

        let mut feed = executor.subscribe();
        let folder = Folder::new(storage.folder, storage.total_bytes);
        let mut runs = Runs { folder, limit: storage.run_bytes, current: None, written: Instant::now() };
        let step = move |last| {
            drain(&mut feed)
                .filter(|snapshot| snapshot.state != RunState::Idle)
                .for_each(|snapshot| runs.push(&snapshot));
            runs.write(last);
            WRITE_PERIOD
        };
        Ok(Self { _thread: Background::repeat("bt_record", step)? })
    }
}

struct Runs {
    folder: Folder,
    limit: u64,
    current: Option<(Capture, Writer)>,
    written: Instant,
}

impl Runs {
    fn push(&mut self, snapshot: &Snapshot) {
        if self.current.as_ref().is_some_and(|(capture, _)| !capture.covers(snapshot)) {
            self.write(true);
            self.current = None;
        }
        let (capture, writer) = self.current.get_or_insert_with(|| {
            let capture = Capture::new(snapshot);
            let writer = Writer::new(capture.outline(), wall_time(snapshot), &self.folder, self.limit);
            (capture, writer)
        });
        capture.encode(snapshot, writer.encoder());
    }

    fn write(&mut self, last_chance: bool) {
        let Some((_, writer)) = &mut self.current else { return };
        if writer.has_news() || (writer.is_behind() && (last_chance || self.written.elapsed() >= HEARTBEAT)) {
            writer.flush(&mut self.folder);
            self.written = Instant::now();
        }
    }
}
