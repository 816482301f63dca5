//! Faults and warnings: how they are collected, and how they are shown.

use std::fmt::{self, Display};

use rustc_hash::FxHashSet;
use unicode_width::UnicodeWidthStr;

use super::files::{Place, Sources};
use super::limits;
use crate::blackboard::Text;
use crate::text::{nearest, printable};

/// Whether a diagnostic keeps a tree from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// Something that is wrong at one place of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub(super) place: Option<Place>,
    message: String,
    /// The line of a manifest that the faulty attribute stands for.
    pub(crate) origin: Option<Place>,
}

impl Fault {
    pub(crate) fn at(place: impl Into<Option<Place>>, message: impl Display) -> Self {
        Self { place: place.into(), message: message.to_string(), origin: None }
    }

    /// Adds the one of `names` that `written` is most likely a misspelling of, if any is close.
    pub fn suggest<S: AsRef<str>>(mut self, written: &str, names: impl IntoIterator<Item = S>) -> Self {
        if let Some(name) = nearest(written, names) {
            self.message += &format!("; did you mean `{}`?", name.as_ref());
        }
        self
    }

    /// Adds a remark in parentheses.
    pub(crate) fn note(mut self, remark: impl Display) -> Self {
        self.message += &format!(" ({remark})");
        self
    }
}

/// A fault or warning, as the user is told of it.
///
/// It is displayed as `file:line:column: error: cause`. The alternate form, `{:#}`, adds the source text.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// Whether it keeps the tree from loading.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// The file, line and column, counted from 1. A file that cannot be read has none.
    pub location: Option<(Text, usize, usize)>,
    /// The source text before the place, at it, and after it.
    excerpt: [String; 3],
}

impl Diagnostic {
    /// An error whose message says where it is.
    pub(crate) fn error(message: String) -> Self {
        Self { severity: Severity::Error, message, location: None, excerpt: Default::default() }
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, line, column)) = &self.location {
            write!(f, "{}:{line}:{column}: ", printable(file))?;
        }
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        write!(f, "{severity}: {}", printable(&self.message))?;
        if let (true, Some((_, line, _))) = (f.alternate(), &self.location) {
            let [before, at, after] = &self.excerpt;
            let (indent, marks) = (" ".repeat(before.width()), "^".repeat(at.width().max(1)));
            write!(f, "\n{line:>6} | {before}{at}{after}\n{:>6} | {indent}{marks}", "")?;
        }
        Ok(())
    }
}

/// All the diagnostics of one load, in the order of the files. They are displayed one after the other.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Those of one severity.
    pub fn of(&self, severity: Severity) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter().filter(move |diagnostic| diagnostic.severity == severity)
    }
}

impl Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, diagnostic)| {
            f.write_str(if index == 0 { "" } else { "\n" })?;
            diagnostic.fmt(f)
        })
    }
}

impl std::error::Error for Diagnostics {}

/// Collects faults, together with the sources that they point into.
#[derive(Default)]
pub(crate) struct Faults {
    pub sources: Sources,
    /// Set while a tree that will not run is looked at. Most of its faults are then only warnings.
    pub lenient: bool,
    /// Errors and warnings. These are sets, as each instance of a subtree finds the same faults.
    found: [FxHashSet<Fault>; 2],
}

impl Faults {
    /// A fault that keeps a tree from running.
    pub fn error(&mut self, fault: Fault) {
        self.add(if self.lenient { Severity::Warning } else { Severity::Error }, fault);
    }

    /// A fault that keeps a file from loading, even in a tree that is not used.
    pub fn malformed(&mut self, fault: Fault) {
        self.add(Severity::Error, fault);
    }

    pub fn warn(&mut self, fault: Fault) {
        self.add(Severity::Warning, fault);
    }

    pub fn has_errors(&self) -> bool {
        !self.found[Severity::Error as usize].is_empty()
    }

    /// Whether the list is full, so that looking for more is of no use.
    pub fn is_full(&self, severity: Severity) -> bool {
        self.found[severity as usize].len() >= limits::LISTED
    }

    /// Whether the load has failed so often that it should be given up.
    pub fn is_hopeless(&self) -> bool {
        self.is_full(Severity::Error)
    }

    fn add(&mut self, severity: Severity, fault: Fault) {
        if !self.is_full(severity) {
            self.found[severity as usize].insert(fault);
        }
    }

    pub fn finish(self) -> Diagnostics {
        let severities = [Severity::Error, Severity::Warning];
        let of = |severity| self.found[severity as usize].iter().map(move |fault| (fault, severity));
        let mut all: Vec<_> = severities.into_iter().flat_map(of).collect();
        all.sort_by_key(|(fault, severity)| (fault.place, *severity, &fault.message));
        let mut list: Vec<_> =
            all.into_iter().map(|(fault, severity)| self.describe(fault, severity)).collect();
        for severity in severities.into_iter().filter(|&severity| self.is_full(severity)) {
            list.push(self.describe(
                &Fault::at(None, format_args!("only the first {} are listed", limits::LISTED)),
                severity,
            ));
        }
        Diagnostics(list)
    }

    /// `file:line`
    pub fn name_place(&self, place: Place) -> String {
        let source = &self.sources[place.source];
        format!("{}:{}", source.name, source.line_of(place.start).0)
    }

    fn describe(&self, fault: &Fault, severity: Severity) -> Diagnostic {
        const REACH: usize = 100;
        let origin = fault.origin.map(|origin| format!(" (declared at {})", self.name_place(origin)));
        let message = format!("{:.1000}{}", fault.message, origin.unwrap_or_default());
        let Some(place) = fault.place else {
            return Diagnostic { severity, message, location: None, excerpt: Default::default() };
        };
        let source = &self.sources[place.source];
        let cut = |offset: usize| source.text.floor_char_boundary(offset);
        let start = cut(place.start as usize);
        let (line, line_start) = source.line_of(start as u32);
        let rest = &source.text[start..cut(start + 2 * REACH)];
        let line_end = start + rest.find('\n').unwrap_or(rest.len());
        let end = cut(start + place.length as usize).min(line_end);
        let before = source.text[cut(start.saturating_sub(REACH)).max(line_start)..start].trim_start();
        let excerpt = [before, &source.text[start..end], &source.text[end..line_end]];
        let column = source.text[line_start..start].chars().count() + 1;
        let excerpt = excerpt.map(|part| printable(&part.replace('\t', " ")).into_owned());
        Diagnostic { severity, message, location: Some((source.name.clone(), line, column)), excerpt }
    }
}
