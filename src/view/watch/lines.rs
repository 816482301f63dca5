//! The view for a pipe or a file: a line for each change.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::WatchInput;
use super::model::WatchState;
use crate::text::printable;
use crate::tree::Shown;
use crate::view::decode::DecodedFrame;
use crate::view::state::{is_busy, is_reached_again, status_name};
use crate::view::text::{describe_with_node, remark, stamped};

/// The bytes that are shown of a message.
const MAX_VALUE: usize = 400;

pub fn print(executor: &str, messages: &Receiver<WatchInput>, out: &mut impl Write) -> io::Result<()> {
    let (mut model, mut warned) = (WatchState::default(), None);
    loop {
        let mut lines = Vec::new();
        match messages.recv_timeout(Duration::from_millis(500)) {
            Ok(WatchInput::Notice(notice)) => writeln!(io::stderr(), "{notice}")?,
            Ok(WatchInput::Json(message)) => {
                model.receive(&message, Instant::now(), |step| describe(step, &mut lines))
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        let stale = model.silence(Instant::now()).map(|_| format!("STALE: nothing from {executor}"));
        let warning = model.problem.clone().or(stale);
        if warning != warned {
            lines.insert(0, warning.clone().unwrap_or_else(|| format!("{executor} is back")));
            warned = warning;
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
        out.flush()?;
    }
}

fn describe(step: &DecodedFrame<'_>, lines: &mut Vec<String>) {
    let (outline, before, after) = (step.outline, step.before, step.after);
    let with_node = |event| describe_with_node(event, outline, MAX_VALUE);
    lines.extend(step.details.events.iter().map(|event| stamped(event.time, event.tick, &with_node(event))));
    let mut add = |text: String| lines.push(stamped(after.time, after.tick, &text));
    if step.lost > 0 && !step.first {
        add(format!("({} ticks were not received)", step.lost));
    }
    let change =
        |node, shown, note: &str| format!("{:<7} {}{}", status_name(shown), outline.path(node), remark(note));
    for one in &step.details.repeats {
        let line = change(one.node, if one.failed { Shown::Failure } else { Shown::Success }, &one.note);
        add(if one.count == 1 { line } else { format!("{line}  ({} times)", one.count) });
    }
    for (index, (old, new)) in before.nodes.iter().zip(&after.nodes).enumerate() {
        if is_reached_again(*old, *new) && (new.shown != old.shown || !is_busy(new.shown)) {
            add(change(index, new.shown, after.note(index)));
        }
    }
    let summary = &after.summary;
    if (&summary.state, &summary.message) != (&before.summary.state, &before.summary.message) {
        add(format!(
            "{:<7} run {} of {}{}",
            summary.state.as_str(),
            outline.number,
            outline.tree,
            remark(&summary.message)
        ));
    }
}
