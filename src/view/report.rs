//! `bt_exec report`: what a recording says of its run.

mod tally;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use unicode_width::UnicodeWidthStr;

use self::tally::RunStatistics;
use super::Error;
use super::decode::{DecodedFrame, RunDecoder};
use super::format::OutlineNode;
use super::state::{is_busy, status_name};
use super::text::{remark, seconds, timestamp};
use crate::text::printable;

const MAX_LINE: u64 = 128 << 20;
const SHOWN_FAILURES: usize = 50;
const MAX_INDENT: usize = 40;

/// The outcome, the failures, and each node's counts and time, from the recording at `path`.
pub fn report(path: &Path) -> Result<String, Error> {
    let (tally, cut) = read(path)?;
    let lines = [overview(&tally, cut), failures(&tally), table(&tally)].join(&String::new());
    Ok(lines.iter().map(|line| format!("{}\n", printable(line))).collect())
}

/// Also says whether the file ends in mid-line, as it may after a crash.
fn read(path: &Path) -> Result<(RunStatistics, bool), Error> {
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let (mut decoder, mut tally, mut cut) = (RunDecoder::default(), None::<RunStatistics>, false);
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
            second_run |= step.first && tally.is_some();
            if !second_run {
                tally.get_or_insert_with(|| RunStatistics::new(&step)).add(&step);
            }
        });
        match result {
            Err(_) if !text.ends_with(b"\n") && tally.is_some() => cut = true,
            Err(cause) => return Err(damaged(cause)),
            Ok(()) if second_run => return Err(damaged("a second run starts here; a file holds one".into())),
            Ok(()) => {}
        }
    }
    let cause = "the file ends before the first tick of a run".into();
    Ok((tally.ok_or(Error::Damaged { path: path.into(), line: line.max(1), cause })?, cut))
}

fn overview(tally: &RunStatistics, cut: bool) -> Vec<String> {
    let (outline, last) = (&tally.outline, &tally.last);
    let (state, time) = (&last.summary.state, seconds(last.time));
    let mut lines = vec![format!(
        "{}, run {}: {state} at tick {}, after {time}",
        outline.tree, outline.number, last.tick
    )];
    if !last.summary.message.is_empty() {
        lines.push(last.summary.message.to_string());
    }
    lines.push(format!("Last tick at {:.3}. Overruns: {}.", timestamp(last.wall), last.overruns));
    if !last.summary.is_final() {
        lines.push(
            "The recording ends before the run did: it is still on, the process died or the disk was full."
                .into(),
        );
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

fn failures(tally: &RunStatistics) -> Vec<String> {
    let mut failures: Vec<_> = tally.failures.iter().collect();
    failures.sort_by_key(|(_, failure)| failure.last_tick);
    let hidden = failures.len().saturating_sub(SHOWN_FAILURES);
    let mut lines = vec![match (failures.len(), hidden) {
        (0, _) => "No node failed.".into(),
        (_, 0) => "Failures, the latest last:".into(),
        _ => format!("Failures, the latest last ({hidden} earlier ones are not shown):"),
    }];
    lines.extend(failures[hidden..].iter().map(|((node, reason), failure)| {
        let (time, tick, count) = (seconds(failure.last_time), failure.last_tick, failure.count);
        format!("  {time:>10}  tick {tick:<6} {count:>4}x  {}{}", tally.outline.path(*node), remark(reason))
    }));
    lines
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
