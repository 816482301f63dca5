//! One recording on disk. Whatever fails, it holds an outline and then whole batches.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::folder::{BLOCK, Folder, PARTIAL, claim};
use crate::view::encode::Batch;

/// At most this many bytes lie between key frames, which is what a damaged line can cost.
const KEY_SPACING: u64 = 64 << 10;

pub struct Recording {
    path: PathBuf,
    header: String,
    limit: u64,
    file: Option<File>,
    length: u64,
    /// Where the batches with key frames start.
    keys: Vec<u64>,
    key_length: u64,
}

impl Recording {
    /// The file is made by the first `append`.
    pub fn new(path: PathBuf, outline: String, limit: u64) -> Self {
        Self { path, header: outline + "\n", limit, file: None, length: 0, keys: Vec::new(), key_length: 0 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lets the file be deleted to make room.
    pub fn close(&mut self) {
        self.file = None;
    }

    /// Undoes `close`, if the file is as it was then.
    pub fn reopen(&mut self) -> io::Result<()> {
        let file = File::options().read(true).write(true).open(&self.path)?;
        let _ = claim(&file);
        if file.metadata()?.len() != self.length {
            return Err(io::Error::other("the file has changed"));
        }
        self.file = Some(file);
        Ok(())
    }

    /// Key frames are where the file can be trimmed. Large ones are spaced further apart.
    pub fn wants_key(&self) -> bool {
        let spacing = KEY_SPACING.max(4 * self.key_length).min(self.limit / 16);
        self.keys.last().is_none_or(|key| self.length - key > spacing)
    }

    /// Adds a batch, dropping the older half of the run if the file would pass its limit.
    pub fn append(&mut self, batch: Batch, folder: &mut Folder) -> io::Result<()> {
        let line = batch.json + "\n";
        let (size, header) = (line.len() as u64, self.header.len() as u64);
        if self.file.is_none() || self.length + size > self.limit {
            let room = self.limit.checked_sub(header + size).ok_or_else(|| self.too_small())?;
            let half = self.keys.iter().copied().find(|key| self.length - key <= room / 2);
            let last = if batch.key { Some(self.length) } else { self.keys.last().copied() };
            let from =
                half.or(last).filter(|from| self.length - from <= room).ok_or_else(|| self.too_small())?;
            folder.reserve(header + self.length - from + BLOCK)?;
            self.rewrite(from)?;
        }
        folder.reserve(size)?;
        let file = self.file.as_ref().expect("made above");
        file.write_all_at(line.as_bytes(), self.length).inspect_err(|_| drop(file.set_len(self.length)))?;
        if batch.key {
            self.keys.push(self.length);
            self.key_length = size;
        }
        self.length += size;
        Ok(())
    }

    fn too_small(&self) -> io::Error {
        io::Error::other(format!("this tree needs more than the {} bytes allowed for a run", self.limit))
    }

    /// Replaces the file, in one step, by the outline and the bytes from `from` on.
    fn rewrite(&mut self, from: u64) -> io::Result<()> {
        let mut partial = self.path.clone().into_os_string();
        partial.push(PARTIAL);
        let mut new = File::create_new(&partial)?;
        // Where locks are not supported, the newest file is still the last to be deleted.
        let _ = claim(&new);
        let copied = self.copy(from, &mut new).and_then(|()| fs::rename(&partial, &self.path));
        copied.inspect_err(|_| drop(fs::remove_file(&partial)))?;
        let moved = |offset: u64| offset - from + self.header.len() as u64;
        self.keys = self.keys.iter().filter(|&&key| key >= from).map(|&key| moved(key)).collect();
        self.length = moved(self.length);
        self.file = Some(new);
        Ok(())
    }

    fn copy(&self, from: u64, new: &mut File) -> io::Result<()> {
        new.write_all(self.header.as_bytes())?;
        let Some(mut old) = self.file.as_ref() else { return Ok(()) };
        old.seek(SeekFrom::Start(from))?;
        io::copy(&mut old.take(self.length - from), new)?;
        // Or a power cut could leave an empty file in place of the old one.
        new.sync_data()
    }
}
