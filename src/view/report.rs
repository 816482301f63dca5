//! `bt_exec report`: what a recording says of its run.

mod calls;
mod cell;
mod failures;
mod history;
mod read;
mod tally;

use std::path::Path;

use unicode_width::UnicodeWidthStr;

pub use self::calls::report_calls;
use self::failures::{failures, first_failure};
pub use self::history::report_entry;
use self::read::read;
use self::tally::RunStatistics;
use super::Error;
use super::decode::DecodedFrame;
use super::format::{FrameEvent, OutlineNode};
use super::state::{is_busy, status_name};
use super::text::{describe_with_node, seconds, stamped, timestamp};
use crate::text::printable;

/// The bytes that are shown of a message.
const MAX_VALUE: usize = 400;
const MAX_INDENT: usize = 40;

/// The outcome, the failures, and each node's counts and time, from the recording at `path`.
pub fn report(path: &Path) -> Result<String, Error> {
    let (tally, cut) = read(path, RunStatistics::new, RunStatistics::add)?;
    let mut parts = vec![
        overview(&tally, cut),
        events("Interventions:", &tally.interventions, &tally),
        events("Served goals:", &tally.served, &tally),
        events("After the run's end:", &tally.late, &tally),
        failures(&tally),
        table(&tally),
    ];
    parts.retain(|lines| !lines.is_empty());
    let lines = parts.join(&String::new());
    Ok(lines.iter().map(|line| format!("{}\n", printable(line))).collect())
}

fn overview(tally: &RunStatistics, cut: bool) -> Vec<String> {
    let (outline, last) = (&tally.outline, &tally.last);
    let (state, time) = (&last.summary.state, seconds(last.time));
    let mut lines = vec![format!(
        "{}, run {}: {state} at tick {}, after {time}",
        outline.tree, outline.number, last.tick
    )];
    let message = &last.summary.message;
    match first_failure(tally) {
        Some(first) => lines.extend([format!("First {first}"), format!("Then {message}")]),
        None => lines.extend((!message.is_empty()).then(|| message.to_string())),
    }
    let executor = match (outline.rehearsal, outline.executor.as_str()) {
        (true, _) => "A rehearsal, on virtual time. ".into(),
        (false, "") => String::new(),
        (false, name) => format!("Executor: {name}. "),
    };
    lines.push(format!("{executor}Last tick at {:.3}. Overruns: {}.", timestamp(last.wall), last.overruns));
    if !last.summary.is_final() {
        lines.push(String::from(match outline.rehearsal {
            true => "The rehearsal ends before the run does.",
            false => "The recording ends before the run did: it is still on, the process died or the disk was full.",
        }));
        let busy =
            (0..last.nodes.len()).filter(|&node| outline.is_leaf(node) && is_busy(last.nodes[node].shown));
        lines.extend(
            busy.map(|node| format!("  {} {}", status_name(last.nodes[node].shown), outline.path(node))),
        );
    }
    if cut {
        lines.push("The file's last line is incomplete, and is left out.".into());
    }
    if tally.first_tick > 1 {
        lines.push(format!(
            "The recording starts at tick {}; the figures below count from there.",
            tally.first_tick
        ));
    }
    if tally.lost > 0 {
        lines
            .push(format!("{} ticks are missing from the recording, and from the counts below.", tally.lost));
    }
    lines
}

fn events(heading: &str, events: &[FrameEvent], tally: &RunStatistics) -> Vec<String> {
    let describe = |event: &FrameEvent| {
        format!(
            "  {}",
            stamped(event.time, event.tick, &describe_with_node(event, &tally.outline, MAX_VALUE))
        )
    };
    let heading = (!events.is_empty()).then(|| heading.to_owned());
    heading.into_iter().chain(events.iter().map(describe)).collect()
}

/// What a list of events must say of the ticks before this frame.
fn caveat(step: &DecodedFrame<'_>) -> Option<String> {
    let text = || match step.lost {
        0 => "(frames before this one are missing from the recording)".to_owned(),
        lost => format!("({lost} ticks before this one are missing from the recording)"),
    };
    step.is_after_gap.then(|| stamped(step.after.time, step.after.tick, &text()))
}

fn table(tally: &RunStatistics) -> Vec<String> {
    let indented = |(node, depth): (&OutlineNode, usize)| {
        format!("{}{}", "  ".repeat(depth.min(MAX_INDENT)), printable(&node.name))
    };
    let names: Vec<_> = tally.outline.nodes.iter().zip(tally.outline.depths()).map(indented).collect();
    let width = names.iter().map(|name| name.width()).max().unwrap_or(0).clamp(4, 100);
    let row = |name: &str, [ticks, successes, failures, halts, busy, longest]: [String; 6]| {
        let padding = " ".repeat(width.saturating_sub(name.width()));
        format!("{name}{padding} {ticks:>8} {successes:>8} {failures:>8} {halts:>7} {busy:>12} {longest:>12}")
    };
    let heading =
        row("node", ["ticks", "success", "failure", "halted", "running", "longest"].map(String::from));
    let rows = names.iter().zip(&tally.nodes).map(|(name, node)| {
        let [ticks, successes, failures, halts] =
            [node.ticks, node.successes, node.failures, node.halts].map(|n| n.to_string());
        row(name, [ticks, successes, failures, halts, seconds(node.busy), seconds(node.longest)])
    });
    std::iter::once(heading).chain(rows).collect()
}
