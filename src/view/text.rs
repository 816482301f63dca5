//! Text for a terminal.

use jiff::Timestamp;

use super::format::{FrameEvent, RunOutline};
use crate::blackboard::Value;
use crate::executor::EventKind;

pub fn seconds(microseconds: u64) -> String {
    format!("{:.3} s", microseconds as f64 / 1e6)
}

/// Microseconds since the Unix epoch as a time. One beyond the calendar gives the epoch.
pub fn timestamp(microseconds: u64) -> Timestamp {
    Timestamp::from_microsecond(microseconds.cast_signed()).unwrap_or_default()
}

/// `text` after a colon, or nothing.
pub fn remark(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

/// `text` after the run's time and tick.
pub fn stamped(microseconds: u64, tick: u64, text: &str) -> String {
    format!("{:>10}  tick {tick:<6} {text}", seconds(microseconds))
}

/// Such as `goal to /drive: {x: 1}`, with at most `limit` bytes of the value.
pub fn describe_event(event: &FrameEvent, limit: usize) -> String {
    let FrameEvent { kind, text, payload, .. } = event;
    let value = payload.text().map(|text| Value::from(text).abridged(limit)).unwrap_or_default();
    let (value, cut) = (remark(&value), if payload.cut { " (cut short in the recording)" } else { "" });
    if event.is(EventKind::Intervention) {
        // Its text has the start of its value.
        text.to_string()
    } else if event.is_sent() {
        format!("{kind} to {text}{value}{cut}")
    } else if payload.value.is_none() {
        format!("no {kind}: {text}")
    } else {
        format!("{kind}, {text}{value}{cut}")
    }
}

/// The same, and then the event's node if the text does not name it.
pub fn describe_with_node(event: &FrameEvent, outline: &RunOutline, limit: usize) -> String {
    if event.is_served() {
        return format!("served {}", describe_event(event, limit));
    }
    let path = event.node.map(|node| outline.path(node)).filter(|path| !event.text.contains(path));
    describe_event(event, limit) + &path.map(|path| format!("  ({path})")).unwrap_or_default()
}
