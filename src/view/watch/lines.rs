//! The view for a pipe or a file: a line for each change.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::WatchInput;
use super::model::WatchState;
use crate::text::printable;
use crate::tree::Shown;
use crate::view::decode::DecodedFrame;
use crate::view::state::status_name;
use crate::view::text::{remark, seconds};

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
    let mut add =
        |text: String| lines.push(format!("{:>10}  tick {:<6} {text}", seconds(after.time), after.tick));
    if step.lost > 0 && !step.first {
        add(format!("({} ticks were not received)", step.lost));
    }
    for (index, (old, new)) in before.nodes.iter().zip(&after.nodes).enumerate() {
        let failed_again = new.shown == Shown::Failure && new.ticked && !old.ticked;
        if new.shown != old.shown || failed_again {
            add(format!(
                "{:<7} {}{}",
                status_name(new.shown),
                outline.path(index),
                remark(after.note(index))
            ));
        }
    }
    if after.summary != before.summary {
        let summary = &after.summary;
        add(format!(
            "{:<7} run {} of {}{}",
            summary.state.as_str(),
            outline.number,
            outline.tree,
            remark(&summary.message)
        ));
    }
}
