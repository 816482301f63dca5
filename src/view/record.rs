//! Writes each run to a file.

mod file;
mod folder;
mod run;
mod single;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};

pub(super) use self::folder::Folder;
pub use self::folder::newest_recording;
use self::run::RecordedRun;
pub use self::single::RunFile;
pub(super) use self::writer::RunWriter;
use super::Error;
use super::capture::{Capture, Snapshots, drain, wall_time};
use super::task::{Viewer, ViewerTask};
use crate::blackboard::Text;
use crate::executor::{Executor, RunState, Snapshot};

const WRITE_PERIOD: Duration = Duration::from_millis(100);
/// How often a run in which nothing changes is written, and a failed write is tried again.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// How many earlier runs may wait for the end of a call.
const MAX_EARLIER: usize = 16;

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

/// Records the runs of the executor that is called `name`. What goes wrong with the disk is only logged.
pub fn record(executor: &Executor, name: &str, storage: Storage) -> Result<ViewerTask, Error> {
    if !(1..=storage.total_bytes).contains(&storage.run_bytes) {
        return Err(Error::Limits);
    }
    // Passing `ulimit -f` must fail the write, and not kill the process. The handler stays installed.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map_err(Error::Signal)?);
    let path = storage.folder.clone();
    tokio::task::spawn_blocking(move || {
        if let Err(error) = std::fs::create_dir_all(&path) {
            tracing::warn!("cannot record to {}: {error}", path.display());
        }
    });
    Ok(ViewerTask::spawn(Recorder {
        snapshots: executor.subscribe_in_detail(),
        name: name.into(),
        folder: Folder::new(storage.folder, storage.total_bytes),
        limit: storage.run_bytes,
        current: None,
        earlier: Vec::new(),
        written: Instant::now(),
    }))
}

struct Recorder {
    snapshots: Snapshots,
    name: Text,
    folder: Folder,
    limit: u64,
    current: Option<(Capture, RecordedRun)>,
    /// The runs that have a call without an answer, the latest first.
    earlier: Vec<RecordedRun>,
    written: Instant,
}

impl Viewer for Recorder {
    fn period(&self) -> Duration {
        WRITE_PERIOD
    }

    fn has_work(&self) -> bool {
        !self.snapshots.is_empty() || self.current.as_ref().is_some_and(|(_, run)| run.writer.is_behind())
    }

    fn work(&mut self, last: bool) {
        let ticks: Vec<_> = drain(&mut self.snapshots).filter(|it| it.state != RunState::Idle).collect();
        ticks.into_iter().for_each(|snapshot| self.push(&snapshot));
        self.write(last);
    }
}

impl Recorder {
    fn push(&mut self, snapshot: &Snapshot) {
        if self.current.as_ref().is_some_and(|(capture, _)| !capture.covers(snapshot)) {
            self.write(true);
            if let Some((_, mut run)) = self.current.take() {
                run.writer.close();
                self.earlier.insert(0, run);
            }
        }
        for (outline, event) in &snapshot.late_events {
            let run = self.earlier.iter_mut().find(|run| Arc::ptr_eq(&run.outline, outline));
            run.into_iter().for_each(|run| run.add_late(event, &mut self.folder));
        }
        self.earlier.retain(RecordedRun::awaits_answer);
        self.earlier.truncate(MAX_EARLIER);
        let (capture, run) = self.current.get_or_insert_with(|| {
            let capture = Capture::new(snapshot, self.limit);
            let writer =
                RunWriter::new(capture.outline(&self.name), wall_time(snapshot), &self.folder, self.limit);
            (capture, RecordedRun::new(snapshot.outline.clone(), writer))
        });
        snapshot.events.iter().for_each(|event| run.note(event));
        capture.encode(snapshot, run.writer.encoder());
    }

    fn write(&mut self, last_chance: bool) {
        let Some((_, RecordedRun { writer, .. })) = &mut self.current else { return };
        if writer.has_news() || (writer.is_behind() && (last_chance || self.written.elapsed() >= HEARTBEAT)) {
            writer.flush(&mut self.folder);
            self.written = Instant::now();
        }
    }
}
