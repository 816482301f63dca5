//! `bt_exec report`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use crate::text::printable;
use crate::view;

#[derive(Args)]
pub(super) struct ReportArguments {
    /// A file that the `record` parameter wrote, or a folder, for its newest recording
    file: PathBuf,
    /// Print instead each goal, result, request and reply of the nodes with this name, ID or path, and of those below
    /// them. `/` gives all
    #[arg(long, value_name = "NODE")]
    calls: Option<String>,
    /// Print instead each value that this blackboard entry has had, as CSV. It is named as for `get`
    #[arg(long, value_name = "KEY", conflicts_with = "calls")]
    entry: Option<String>,
}

pub(super) fn main(ReportArguments { file, calls, entry }: &ReportArguments) -> io::Result<bool> {
    let newest = || {
        view::newest_recording(file)
            .inspect(|path| eprintln!("Reading {}", printable(&path.to_string_lossy())))
    };
    let file = if file.is_dir() { newest() } else { Ok(file.clone()) };
    let report = file.and_then(|file| match (calls, entry) {
        (Some(node), _) => view::report_calls(&file, node),
        (_, Some(key)) => view::report_entry(&file, key),
        _ => view::report(&file),
    });
    match report {
        Ok(text) => io::stdout().write_all(text.as_bytes()).map(|()| true),
        Err(cause) => super::print(Err(format!("error: {cause}"))),
    }
}
