//! Writes one run as it goes, and carries on after any failure.

use super::file::Recording;
use super::folder::Folder;
use crate::view::encode::RunEncoder;
use crate::view::format::RunOutline;

pub struct RunWriter {
    encoder: RunEncoder,
    recording: Recording,
    behind: bool,
    failing: bool,
    warned: bool,
}

impl RunWriter {
    pub fn new(outline: RunOutline, wall: u64, folder: &Folder, limit: u64) -> Self {
        let (tree, executor) = (outline.tree.clone(), outline.executor.clone());
        let (encoder, header) = RunEncoder::new(outline);
        let recording = Recording::new(folder.path_for(wall, &tree, &executor, encoder.run()), header, limit);
        Self { encoder, recording, behind: true, failing: false, warned: false }
    }

    /// For adding ticks.
    pub fn encoder(&mut self) -> &mut RunEncoder {
        self.behind = true;
        &mut self.encoder
    }

    /// Whether the file lacks the latest tick.
    pub fn is_behind(&self) -> bool {
        self.behind
    }

    /// Whether there is something to write that is worth more than a heartbeat.
    pub fn has_news(&self) -> bool {
        self.encoder.has_news() && !self.failing
    }

    /// Nothing may be flushed until `reopen` has succeeded.
    pub fn close(&mut self) {
        self.recording.close();
    }

    pub fn reopen(&mut self) -> std::io::Result<()> {
        self.recording.reopen()
    }

    pub fn flush(&mut self, folder: &mut Folder) {
        let batch = self.encoder.batch();
        // Whatever is damaged before it, a recording's last line gives the run's outcome.
        let repeat = self.encoder.state().summary.is_final() && !batch.key;
        let mut result = self.recording.append(batch, folder);
        // If the batch does not fit, the latest state alone still may.
        if repeat || result.is_err() {
            self.encoder.request_key();
            result = self.recording.append(self.encoder.batch(), folder);
        }
        (self.behind, self.failing) = (result.is_err(), result.is_err());
        if self.failing || self.recording.wants_key() {
            self.encoder.request_key();
        }
        if let Err(error) = result
            && !std::mem::replace(&mut self.warned, true)
        {
            tracing::warn!("cannot record to {}: {error}; the run goes on", self.recording.path().display());
        }
    }
}
