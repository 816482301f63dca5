//! Finding and reading the files of a tree, and places in them.

use std::cell::OnceCell;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;

use super::limits;
use crate::blackboard::Text;

/// A stretch of one source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub source: u32,
    pub start: u32,
    pub length: u32,
}

pub(crate) struct Source {
    pub name: Text,
    pub text: Text,
    /// Whether bytes that are not text in the file's encoding were replaced.
    pub damaged: bool,
    line_starts: OnceCell<Vec<u32>>,
}

impl Source {
    /// The number of the line that holds `offset`, from 1, and where that line starts.
    pub fn line_of(&self, offset: u32) -> (usize, usize) {
        let breaks = || self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let starts = self.line_starts.get_or_init(|| std::iter::once(0).chain(breaks()).collect());
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1] as usize)
    }
}

/// Every source that has been read for one tree.
#[derive(Default)]
pub(crate) struct Sources {
    list: Vec<Source>,
    bytes: usize,
    pub elements: usize,
    pub attributes: usize,
}

impl std::ops::Index<u32> for Sources {
    type Output = Source;

    fn index(&self, source: u32) -> &Source {
        &self.list[source as usize]
    }
}

impl Sources {
    pub fn add_file(&mut self, path: &Path) -> Result<u32, String> {
        let (text, damaged) = decode_file(path)?;
        self.add(path.display().to_string().into(), &text, damaged)
    }

    pub fn add(&mut self, name: Text, text: &str, damaged: bool) -> Result<u32, String> {
        self.bytes += text.len();
        if self.bytes > limits::BYTES {
            return Err(too_large(&name));
        }
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            text.into()
        };
        self.list.push(Source { name, text, damaged, line_starts: OnceCell::new() });
        Ok(self.list.len() as u32 - 1)
    }
}

fn too_large(name: &str) -> String {
    format!("{name} takes the input past the limit of {} MiB", limits::BYTES >> 20)
}

/// A file's text, in the encoding that its byte-order mark or XML declaration gives, and otherwise in UTF-8.
/// The flag says whether bytes that are not text in that encoding were replaced.
pub fn decode_file(path: &Path) -> Result<(String, bool), String> {
    let full = || std::path::absolute(path).unwrap_or(path.into()).display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot read {}: {cause}", full()))?;
    if bytes.len() > limits::BYTES {
        return Err(too_large(&full()));
    }
    let declared = match quick_xml::Reader::from_reader(bytes.as_slice()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    let (text, _, damaged) = declared.map_or(UTF_8, Encoding::output_encoding).decode(&bytes);
    Ok((text.into_owned(), damaged))
}
