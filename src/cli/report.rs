//! `bt_exec report`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;

use crate::text::printable;
use crate::view;

#[derive(Args)]
pub(super) struct ReportArguments {
    /// A file that the `record` parameter wrote
    file: PathBuf,
    /// Print instead each goal, result, request and reply of the nodes with this name, ID or path, and of those below
    /// them. `/` gives all
    #[arg(long, value_name = "NODE")]
    calls: Option<String>,
    /// Print instead each value that this blackboard entry has had, as CSV. In a subtree it is `subtree/key`
    #[arg(long, value_name = "KEY", conflicts_with = "calls")]
    entry: Option<String>,
}

pub(super) fn main(ReportArguments { file, calls, entry }: &ReportArguments) -> io::Result<bool> {
    let report = match (calls, entry) {
        (Some(node), _) => view::report_calls(file, node),
        (_, Some(key)) => view::report_entry(file, key),
        _ => view::report(file),
    };
    let mut out = io::stdout().lock();
    match report {
        // CSV has each value as it was, which could drive a terminal.
        Ok(text) if out.is_terminal() => {
            text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?
        }
        Ok(text) => out.write_all(text.as_bytes())?,
        Err(cause) => return super::print(Err(format!("error: {cause}"))),
    }
    Ok(true)
}
