//! Which files of the `trees` folders define which tree.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use walkdir::{DirEntry, WalkDir};

use crate::blackboard::Text;
use crate::source::{decode_file, limits, xml};

struct TreeFile {
    path: PathBuf,
    identity: PathBuf,
    /// The position of its folder in the list.
    folder: usize,
}

/// The IDs of the trees in some folders and all below them.
#[derive(Default)]
pub(super) struct Index {
    files: IndexMap<Text, Vec<TreeFile>>,
    /// The files that could not be read to their end.
    pub broken: Vec<PathBuf>,
}

/// The path of a folder that `name` stands for.
pub(super) fn locate(name: &str) -> Result<PathBuf, String> {
    let path = crate::ament::locate(name)?;
    let full = || std::path::absolute(&path).unwrap_or(path.clone());
    let found = path.read_dir();
    found.map_err(|cause| format!("cannot read the folder of trees {}: {cause}", full().display()))?;
    Ok(path)
}

/// What makes two paths the same file.
pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

impl Index {
    /// Follows links, and passes over hidden files and folders. Fails past a limit.
    pub fn read(folders: &[PathBuf]) -> Result<Self, String> {
        let is_visible =
            |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let (mut index, mut seen) = (Self::default(), FxHashSet::default());
        let (mut entries, mut bytes) = (0, 0);
        for (folder, top) in folders.iter().enumerate() {
            for entry in WalkDir::new(top).follow_links(true).into_iter().filter_entry(is_visible) {
                entries += 1;
                if entries > limits::FOLDER_ENTRIES || bytes > limits::FOLDER_BYTES {
                    return Err(format!(
                        "{} takes the search for trees past the limit of {} files or {} MiB of XML; name a smaller folder",
                        top.display(),
                        limits::FOLDER_ENTRIES,
                        limits::FOLDER_BYTES >> 20
                    ));
                }
                let Some(entry) = entry.ok().filter(is_xml_file) else { continue };
                let identity = identity(entry.path());
                if seen.insert(identity.clone()) {
                    bytes += index.add(entry.path(), &identity, folder);
                }
            }
        }
        index.files.sort_keys();
        index.broken.sort();
        Ok(index)
    }

    /// Returns how many bytes were read.
    fn add(&mut self, path: &Path, identity: &Path, folder: usize) -> usize {
        let text = decode_file(path).map(|(text, _)| text);
        let (ids, is_whole) = text.as_deref().map(xml::tree_ids).unwrap_or_default();
        if !is_whole {
            self.broken.push(path.into());
        }
        for id in ids {
            let files = self.files.entry(id).or_default();
            if files.last().is_none_or(|last| last.path != path) {
                files.push(TreeFile { path: path.into(), identity: identity.into(), folder });
            }
        }
        path.metadata().map_or(0, |metadata| metadata.len().min(limits::BYTES as u64) as usize)
    }

    pub fn ids(&self) -> impl Iterator<Item = &Text> {
        self.files.keys()
    }

    /// The files that define `id`, best first, each with its rank. An earlier folder ranks better, and then a file
    /// that shares more of its path with `user`.
    pub fn definers(&self, id: &str, user: &Path) -> Vec<(impl Ord + Copy + use<>, PathBuf)> {
        let user = identity(user);
        let ranked = |file: &TreeFile| {
            let shared = file.identity.iter().zip(&user).take_while(|(one, other)| one == other).count();
            ((file.folder, Reverse(shared)), file.path.clone())
        };
        let mut files: Vec<_> = self.files.get(id).into_iter().flatten().map(ranked).collect();
        files.sort();
        files
    }
}

fn is_xml_file(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && entry.path().extension().is_some_and(|end| end.eq_ignore_ascii_case("xml"))
}
