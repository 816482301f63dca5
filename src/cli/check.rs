//! `bt_exec check`

use std::io::{self, Write};

use super::print;
use super::tree_arguments::TreeArguments;
use crate::catalog::Registry;
use crate::source::Severity;

/// Returns whether the tree has no error.
pub(super) fn main(registry: &Registry, arguments: &TreeArguments) -> io::Result<bool> {
    let diagnostics = match arguments.request(registry) {
        Ok(request) => request.loader.check(&request.tree, false),
        Err(cause) => return print(Err(cause)),
    };
    let mut out = io::BufWriter::new(io::stdout().lock());
    diagnostics.0.iter().try_for_each(|diagnostic| writeln!(out, "{diagnostic:#}"))?;
    let [errors, warnings] =
        [Severity::Error, Severity::Warning].map(|severity| diagnostics.of(severity).count());
    let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    match (errors, warnings) {
        (0, 0) => writeln!(out, "ok"),
        (0, _) => writeln!(out, "ok, with {}", counted(warnings, "warning")),
        (_, 0) => writeln!(out, "{}", counted(errors, "error")),
        _ => writeln!(out, "{} and {}", counted(errors, "error"), counted(warnings, "warning")),
    }?;
    out.flush().map(|()| errors == 0)
}
