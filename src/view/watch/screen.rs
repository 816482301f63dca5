//! The full-screen view: which rows show, and what the keys do.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::KeyCode;
use crossterm::style::{Color, ContentStyle, Stylize};
use unicode_width::UnicodeWidthChar;

use super::model::{WatchState, WatchedRun};
use crate::text::printable;
use crate::tree::Shown;
use crate::view::calls::Call;
use crate::view::format::RunOutline;
use crate::view::state::{is_busy, status_name};
use crate::view::text::{describe_event, describe_with_node, remark, seconds};

const HELP: &str = "q quit  ↑↓ PgUp PgDn move  ←→ fold  a unfold all  f follow  b blackboard";
const DETAIL_ROWS: usize = 3;
/// Microseconds for which a failure is mentioned once it no longer shows.
const AFTERGLOW: u64 = 5_000_000;

#[derive(Clone, PartialEq)]
pub struct Line {
    pub text: String,
    pub style: ContentStyle,
}

fn line(text: impl Into<String>, style: ContentStyle) -> Line {
    Line { text: text.into(), style }
}

#[derive(Default)]
pub struct Screen {
    outline: Option<Arc<RunOutline>>,
    /// The node that the user chose. Without one, the view follows the running leaf.
    chosen: Option<usize>,
    /// Whether a node is open, where the user has said.
    open: HashMap<usize, bool>,
    /// The nodes that showed last, the row of the cursor among them, and the first row on screen.
    rows: Vec<usize>,
    cursor: usize,
    top: usize,
    page: usize,
    /// How far the blackboard is scrolled, while it shows instead of the tree.
    blackboard: Option<usize>,
}

impl Screen {
    pub fn press(&mut self, key: KeyCode) {
        let page = self.page.cast_signed();
        let step = match key {
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -page,
            KeyCode::PageDown => page,
            KeyCode::Home => isize::MIN,
            KeyCode::End => isize::MAX,
            _ => return self.command(key),
        };
        if let Some(top) = &mut self.blackboard {
            *top = top.saturating_add_signed(step);
        } else if !self.rows.is_empty() {
            self.cursor = self.cursor.saturating_add_signed(step).min(self.rows.len() - 1);
            self.chosen = Some(self.rows[self.cursor]);
        }
    }

    fn command(&mut self, key: KeyCode) {
        let (Some(outline), Some(&node)) = (&self.outline, self.rows.get(self.cursor)) else { return };
        match key {
            KeyCode::Left | KeyCode::Char('h') => {
                let shows_children =
                    !outline.is_leaf(node) && self.rows.get(self.cursor + 1) == Some(&(node + 1));
                let folded = if shows_children { node } else { outline.nodes[node].parent.unwrap_or(node) };
                self.open.insert(folded, false);
                self.chosen = Some(folded);
            }
            KeyCode::Right | KeyCode::Char('l') => {
                self.open.insert(node, true);
                self.chosen = Some(node);
            }
            KeyCode::Char('a') => self.open = (0..outline.nodes.len()).map(|node| (node, true)).collect(),
            KeyCode::Char('f') => (self.chosen, self.open) = (None, HashMap::new()),
            KeyCode::Char('b') => self.blackboard = self.blackboard.xor(Some(0)),
            _ => {}
        }
    }

    /// Exactly `height` lines of plain text, none wider than `width`.
    pub fn draw(
        &mut self,
        executor: &str,
        model: &WatchState,
        now: Instant,
        width: usize,
        height: usize,
    ) -> Vec<Line> {
        let plain = ContentStyle::new();
        let stale =
            model.silence(now).map(|time| format!("STALE: nothing from {executor} for {} s", time.as_secs()));
        let warning = model.problem.clone().or(stale);
        let mut lines: Vec<_> = warning.iter().map(|text| line(text, plain.yellow().reverse())).collect();
        lines.extend(model.notice.iter().flat_map(|text| wrap(text, width)).map(|text| line(text, plain)));
        match &model.run {
            None => lines.push(line(format!("Waiting for {executor}"), plain)),
            Some(run) => {
                let (state, outline) = (&run.state, &run.outline);
                let overruns =
                    if state.overruns > 0 { format!("  {} overruns", state.overruns) } else { String::new() };
                let (name, number, time) = (&outline.tree, outline.number, seconds(state.time));
                let headline = format!(
                    "{name}: {}  run {number}  tick {}  {time}{overruns}  {executor}",
                    state.summary.state, state.tick
                );
                lines.push(line(headline, plain.bold()));
                lines.extend(
                    wrap(&state.summary.message, width).into_iter().take(3).map(|text| line(text, plain)),
                );
                lines.extend(run.intervention.iter().map(|event| {
                    let text = describe_with_node(event, outline, width);
                    line(format!("At {}, tick {}: {text}", seconds(event.time), event.tick), plain.yellow())
                }));
                self.page = height.saturating_sub(lines.len() + DETAIL_ROWS + 2).max(1);
                let body = if self.blackboard.is_some() { self.entries(run) } else { self.tree(run, width) };
                let fade = |row: Line| if warning.is_some() { line(row.text, plain.dim()) } else { row };
                lines.extend(body.into_iter().map(fade));
            }
        }
        lines.resize(height.saturating_sub(1), line("", plain));
        lines.push(line(HELP, plain.dim()));
        let clip = |row: Line| line(wrap(&row.text, width).into_iter().next().unwrap_or_default(), row.style);
        lines.into_iter().map(clip).collect()
    }

    fn entries(&mut self, run: &WatchedRun) -> Vec<Line> {
        let (entries, room) = (&run.state.blackboard, self.page + DETAIL_ROWS);
        let top = self.blackboard.unwrap_or(0).min(entries.len().saturating_sub(room));
        self.blackboard = Some(top);
        let rows = entries.iter().skip(top).take(room).map(|(key, value)| format!("{key} = {value}"));
        let heading = format!("Blackboard: {} entries", entries.len());
        std::iter::once(heading).chain(rows).map(|text| line(text, ContentStyle::new())).collect()
    }

    fn tree(&mut self, run: &WatchedRun, width: usize) -> Vec<Line> {
        let (outline, state) = (&run.outline, &run.state);
        if self.outline.as_ref().is_none_or(|old| !Arc::ptr_eq(old, outline) && old.nodes != outline.nodes) {
            *self = Self { page: self.page, ..Self::default() };
        }
        self.outline = Some(outline.clone());
        let count = outline.nodes.len();
        let running = (0..count).find(|&node| outline.is_leaf(node) && is_busy(state.nodes[node].shown));
        let before = self.rows.get(self.cursor).copied();
        let focus = self.chosen.or(state.summary.cause).or(running).or(before).unwrap_or(0);

        // A tree that does not fit shows only the branches that are busy or hold the focus.
        let above: Vec<_> = outline.lineage(focus).skip(1).collect();
        let busy = |node: usize| is_busy(state.nodes[node].shown);
        let wanted = |node: usize| count <= self.page || node == 0 || busy(node) || above.contains(&node);
        let mut open = vec![false; count];
        self.rows.clear();
        for node in 0..count {
            if outline.nodes[node].parent.is_none_or(|parent| open[parent]) {
                open[node] = self.open.get(&node).copied().unwrap_or_else(|| wanted(node));
                self.rows.push(node);
            }
        }
        self.cursor = self.rows.partition_point(|&node| node <= focus) - 1;
        if !(self.top..self.top + self.page).contains(&self.cursor) {
            let next_to_it = if self.cursor < self.top { 0 } else { self.page - 1 };
            self.top =
                self.cursor.saturating_sub(if self.chosen.is_some() { next_to_it } else { self.page / 2 });
        }
        self.top = self.top.min(self.rows.len().saturating_sub(self.page));

        let depths = outline.depths();
        let shown = self.rows.iter().enumerate().skip(self.top).take(self.page);
        let mut lines: Vec<_> = shown
            .map(|(at, &node)| {
                row(run, node, (2 * depths[node]).min(width / 2), open[node], at == self.cursor)
            })
            .collect();
        let plain = ContentStyle::new();
        lines.resize(self.page, line("", plain));
        let node = self.rows[self.cursor];
        lines.push(line(
            format!("── {}/{} {}", self.cursor + 1, self.rows.len(), outline.path(node)),
            plain.bold(),
        ));
        let notes = state.notes.get(&node).into_iter().map(ToString::to_string);
        let ports = outline.nodes[node].attributes.iter().map(|(name, text)| format!("{name}=\"{text}\""));
        let call =
            run.calls.of(node).into_iter().flat_map(Call::events).map(|event| describe_event(event, width));
        let details = notes.chain(ports).chain(call).collect::<Vec<_>>().join("  ");
        lines.extend(wrap(&details, width).into_iter().take(DETAIL_ROWS).map(|text| line(text, plain)));
        lines
    }
}

fn row(run: &WatchedRun, node: usize, indent: usize, open: bool, cursor: bool) -> Line {
    let (state, status) = (&run.state, run.state.nodes[node].shown);
    let mut news = remark(state.note(node));
    if let Some((time, reason)) = run.failures.get(&node).filter(|_| status != Shown::Failure) {
        let age = state.time.saturating_sub(*time);
        if age < AFTERGLOW {
            news += &format!("  (failed {:.1} s ago{})", age as f64 / 1e6, remark(reason));
        }
    }
    let color = match status {
        Shown::Running => Color::Cyan,
        Shown::Halting => Color::Yellow,
        Shown::Success => Color::Green,
        Shown::Failure => Color::Red,
        Shown::Idle | Shown::Skipped | Shown::Halted => Color::Reset,
    };
    let style = ContentStyle::new().with(color);
    let word = if status == Shown::Idle { "·" } else { status_name(status) };
    let (pointer, fold) =
        (if cursor { '>' } else { ' ' }, if open || run.outline.is_leaf(node) { "" } else { " [+]" });
    let text = format!("{pointer}{word:<8}{:indent$}{}{fold}{news}", "", run.outline.nodes[node].name);
    line(text, if is_busy(status) { style.bold() } else { style })
}

/// Printable lines of at most `width` columns.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut used) = (Vec::<String>::new(), 0);
    for c in printable(text).chars() {
        let columns = c.width().unwrap_or(0);
        used += columns;
        match lines.last_mut() {
            Some(line) if used <= width => line.push(c),
            _ => {
                lines.push(c.into());
                used = columns;
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests;
