//! Users' text as a cell of CSV, which neither a terminal nor a spreadsheet takes for a command.

/// Where a spreadsheet that expects semicolons starts a cell. It then heeds none of our quotes.
const SEPARATORS: [char; 2] = [';', '\n'];

/// `text` with the two changes that docs/recording.md describes, both of which can be undone.
pub fn inert(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if (c.is_control() && c != '\n') || text[at..].starts_with("\\u{") {
            escaped.extend(c.escape_unicode());
        } else {
            escaped.push(c);
        }
    }
    let marked = |part: &str| if needs_apostrophe(part) { format!("'{part}") } else { part.to_owned() };
    escaped.split_inclusive(SEPARATORS).map(marked).collect()
}

fn needs_apostrophe(part: &str) -> bool {
    let is_number = part.trim_end_matches(SEPARATORS).trim().parse::<f64>().is_ok();
    let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
    part.starts_with('\'') || (start.starts_with(['=', '+', '-', '@']) && !is_number)
}
