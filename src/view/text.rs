//! Text for a terminal.

use std::borrow::Cow;

use jiff::Timestamp;

/// `text` with its control characters spelled out, so that it cannot drive a terminal or forge a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(hidden) {
        return text.into();
    }
    text.chars().map(|c| if hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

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
