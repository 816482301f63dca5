//! Text for a terminal.

use jiff::Timestamp;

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
