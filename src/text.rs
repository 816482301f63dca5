//! Users' text in our messages.

use std::borrow::Cow;
use std::fmt;

/// The one of `names` that `written` is most likely a misspelling of, if any is close.
pub fn nearest<S: AsRef<str>>(written: &str, names: impl IntoIterator<Item = S>) -> Option<S> {
    // The bounds keep a file full of faults quick to refuse.
    let written = Some(written).filter(|written| written.len() <= 100)?.to_lowercase();
    let distance = |name: &str| {
        let longest = name.len().max(written.len());
        let allowed = (longest / 3).max(1);
        let name = Some(name).filter(|name| name.len() <= 100)?.to_lowercase();
        let edits =
            (name.len().abs_diff(written.len()) <= allowed).then(|| strsim::osa_distance(&written, &name));
        let is_part =
            name.len().min(written.len()) >= 4 && (name.contains(&written) || written.contains(&name));
        edits.filter(|&edits| edits <= allowed && edits < longest).or(is_part.then_some(longest))
    };
    let scored = names.into_iter().take(500).filter_map(|name| Some((distance(name.as_ref())?, name)));
    scored.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// `text` with its control characters escaped, so that it stays one line and cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    if text.contains(char::is_control) { text.chars().map(escape).collect() } else { text.into() }
}

/// The text of `shown`, cut off with an ellipsis after `limit` bytes. The cost is bounded by `limit`.
pub fn abridged(shown: &impl fmt::Display, limit: usize) -> String {
    struct Bounded(String, usize);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, part: &str) -> fmt::Result {
            for c in part.chars() {
                if self.0.len() >= self.1 {
                    self.0.push('…');
                    return Err(fmt::Error);
                }
                self.0.push(c);
            }
            Ok(())
        }
    }
    let mut text = Bounded(String::new(), limit);
    // The error only signals the cut.
    let _ = fmt::write(&mut text, format_args!("{shown}"));
    text.0
}
