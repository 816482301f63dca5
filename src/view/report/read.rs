//! Reads a recording, frame by frame.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::view::Error;
use crate::view::decode::{DecodedFrame, RunDecoder};

const MAX_LINE: u64 = 128 << 20;

/// Shows each frame to `add`, with what `begin` has made of the first. Also says whether the file ends in mid-line,
/// as it may after a crash.
pub fn read<T>(
    path: &Path,
    begin: impl Fn(&DecodedFrame<'_>) -> T,
    mut add: impl FnMut(&mut T, &DecodedFrame<'_>),
) -> Result<(T, bool), Error> {
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let (mut decoder, mut summary, mut cut) = (RunDecoder::default(), None, false);
    let (mut text, mut line) = (Vec::new(), 0);
    loop {
        text.clear();
        let length = (&mut file).take(MAX_LINE).read_until(b'\n', &mut text).map_err(unreadable)?;
        if length == 0 {
            break;
        }
        line += 1;
        let damaged = |cause| Error::Damaged { path: path.into(), line, cause };
        if length as u64 == MAX_LINE {
            return Err(damaged(format!("the line is longer than {} MiB", MAX_LINE >> 20)));
        }
        let json = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).trim_ascii();
        if json.is_empty() {
            continue;
        }
        let mut second_run = false;
        let result = decoder.read(json, &mut |step: DecodedFrame<'_>| {
            second_run |= step.first && summary.is_some();
            if !second_run {
                add(summary.get_or_insert_with(|| begin(&step)), &step);
            }
        });
        match result {
            Err(_) if !text.ends_with(b"\n") && summary.is_some() => cut = true,
            Err(cause) => return Err(damaged(cause)),
            Ok(()) if second_run => return Err(damaged("a second run starts here; a file holds one".into())),
            Ok(()) => {}
        }
    }
    let cause = "the file ends before the first tick of a run".into();
    Ok((summary.ok_or(Error::Damaged { path: path.into(), line: line.max(1), cause })?, cut))
}
