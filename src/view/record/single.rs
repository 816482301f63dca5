//! Writes one run to a file that its user has named.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::blackboard::Text;
use crate::executor::Snapshot;
use crate::view::capture::{Capture, USUAL_RUN_BYTES};
use crate::view::encode::RunEncoder;
use crate::view::format::RunOutline;

/// How many ticks share a line.
const BATCH_TICKS: u64 = 100;
/// How many ticks lie between two key frames.
const KEY_TICKS: u64 = 10_000;

/// A rehearsal's recording, which takes every snapshot it is given, and has no limit.
pub struct RunFile {
    out: BufWriter<File>,
    run: Option<(Capture, RunEncoder)>,
}

impl RunFile {
    /// Replaces any file at `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { out: BufWriter::new(File::create(path)?), run: None })
    }

    /// Adds a tick.
    pub fn push(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        let (capture, encoder) = match &mut self.run {
            Some(run) => run,
            none => {
                let capture = Capture::new(snapshot, USUAL_RUN_BYTES);
                let (encoder, header) =
                    RunEncoder::new(RunOutline { rehearsal: true, ..capture.outline(&Text::new()) });
                writeln!(self.out, "{header}")?;
                none.insert((capture, encoder))
            }
        };
        capture.encode(snapshot, encoder);
        if snapshot.tick % BATCH_TICKS == 1 && encoder.has_news() {
            writeln!(self.out, "{}", encoder.batch().json)?;
        }
        if snapshot.tick.is_multiple_of(KEY_TICKS) {
            encoder.request_key();
        }
        Ok(())
    }

    /// Adds the snapshot that says how the run ended.
    pub fn finish(mut self, last: &Snapshot) -> io::Result<()> {
        self.push(last)?;
        if let Some((_, encoder)) = &mut self.run {
            writeln!(self.out, "{}", encoder.batch().json)?;
        }
        self.out.flush()
    }
}
