//! The folder of recordings: their names, and the bound on their total size.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};

use crate::view::Error;
use crate::view::text::timestamp;

pub const EXTENSION: &str = ".bt.jsonl";
/// Added to the name of a recording while its trimmed copy is written.
pub const PARTIAL: &str = ".part";
/// What even the smallest file takes of a disk.
pub const BLOCK: u64 = 4096;
/// The start of a name. Each 0 stands for a digit.
const STAMP: &str = "00000000T000000.000Z_";
const MAGIC: &[u8] = br#"{"bt_exec":"#;
const RUN_DIGITS: usize = 16;

pub struct Folder {
    path: PathBuf,
    limit: u64,
    /// Bytes that may be written before the folder is measured again.
    allowance: u64,
}

impl Folder {
    pub fn new(path: PathBuf, limit: u64) -> Self {
        Self { path, limit, allowance: 0 }
    }

    /// Where a run is recorded. Names sort by time.
    pub fn path_for(&self, wall: u64, tree: &str, executor: &str, run: &str) -> PathBuf {
        // A file's name has 255 bytes at most.
        let plain = |name: &str| -> String {
            let name = &name[..name.floor_char_boundary(80)];
            name.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect()
        };
        let (tree, executor) = (plain(tree), plain(executor.trim_start_matches('/')));
        let stamp = timestamp(wall).strftime("%Y%m%dT%H%M%S%.3fZ");
        self.path.join(format!("{stamp}_{tree}@{executor}_{run}{EXTENSION}"))
    }

    /// Deletes the oldest recordings until `bytes` more fit.
    pub fn reserve(&mut self, bytes: u64) -> io::Result<()> {
        if self.allowance < bytes {
            fs::create_dir_all(&self.path)?;
            let mut recordings = self.recordings()?;
            recordings.sort();
            let mut used: u64 = recordings.iter().map(|(_, size)| size).sum();
            // Some slack, so that a full folder is not measured for every write.
            let slack = self.limit / 32;
            for (path, size) in recordings {
                if used + bytes + slack <= self.limit {
                    break;
                }
                used -= if delete(&path).unwrap_or(false) { size } else { 0 };
            }
            self.allowance = self.limit.saturating_sub(used).min(bytes + slack);
        }
        self.allowance = self.allowance.saturating_sub(bytes);
        Ok(())
    }

    fn recordings(&self) -> io::Result<Vec<(PathBuf, u64)>> {
        let ours = fs::read_dir(&self.path)?
            .flatten()
            .filter(|entry| entry.file_name().to_str().is_some_and(is_our_name));
        let measured =
            ours.filter_map(|entry| Some((entry.path(), entry.metadata().ok().filter(|it| it.is_file())?)));
        Ok(measured.map(|(path, metadata)| (path, metadata.len().next_multiple_of(BLOCK))).collect())
    }
}

/// The recording in `folder` whose run began last. If all have been renamed, it is the one that was written last.
pub fn newest_recording(folder: &Path) -> Result<PathBuf, Error> {
    let entries = fs::read_dir(folder).map_err(|cause| Error::Read { path: folder.into(), cause })?;
    let ranked = entries.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.ends_with(EXTENSION))?;
        let written = fs::metadata(entry.path()).ok().filter(|it| it.is_file())?.modified().ok();
        Some((is_our_name(&name).then_some(name), written, entry.path()))
    });
    let cause = || format!("the folder has no recording; their names end in `{EXTENSION}`");
    ranked.max().map(|(.., path)| path).ok_or_else(|| Error::NotFound { path: folder.into(), cause: cause() })
}

/// Marks a file as being written, by this process or another, until it is closed.
pub fn claim(file: &File) -> io::Result<()> {
    Ok(flock(file, FlockOperation::NonBlockingLockExclusive)?)
}

/// A recording that has been renamed is the user's to keep.
fn is_our_name(name: &str) -> bool {
    let stem = name.strip_suffix(PARTIAL).unwrap_or(name).strip_suffix(EXTENSION);
    let Some((start, run)) = stem.and_then(|stem| stem.rsplit_once('_')) else { return false };
    let fits =
        |(found, wanted): (u8, u8)| if wanted == b'0' { found.is_ascii_digit() } else { found == wanted };
    start.len() >= STAMP.len()
        && start.bytes().zip(STAMP.bytes()).all(fits)
        && start[STAMP.len()..].chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '@'))
        && run.len() == RUN_DIGITS
        && run.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Deletes the file if it starts as a recording does and nobody is writing it.
fn delete(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let mut start = Vec::new();
    (&file).take(MAGIC.len() as u64).read_to_end(&mut start)?;
    let in_use = claim(&file).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
    if in_use || !MAGIC.starts_with(&start) {
        return Ok(false);
    }
    fs::remove_file(path).map(|()| true)
}
