//! The values that one entry has had, as CSV.

use std::collections::BTreeSet;
use std::path::Path;

use super::not_found;
use super::read::read;
use crate::view::Error;
use crate::view::decode::DecodedFrame;
use crate::view::format::MAX_ENTRY_TEXT;
use crate::view::text::timestamp;

/// A row for each change of the entry `key` in the recording at `path`.
pub fn report_entry(path: &Path, key: &str) -> Result<String, Error> {
    let key = key.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(key);
    let (mut keys, mut rows) = (BTreeSet::new(), Vec::new());
    let visit = |(): &mut (), step: &DecodedFrame<'_>| {
        rows.extend(row(step, key));
        if rows.is_empty()
            && (step.first || !std::sync::Arc::ptr_eq(&step.before.blackboard, &step.after.blackboard))
        {
            keys.extend(step.after.blackboard.keys().cloned());
        }
    };
    read(path, |_| (), visit)?;
    if rows.is_empty() {
        return Err(not_found(path, "entry", key, keys.iter().map(|key| key.as_str())));
    }
    let mut csv = csv::Writer::from_writer(Vec::new());
    let heading = ["tick", "seconds", "time", "value", "state", "skipped"].map(String::from);
    std::iter::once(heading).chain(rows).for_each(|row| csv.write_record(row).expect("it writes to memory"));
    Ok(String::from_utf8(csv.into_inner().expect("it writes to memory")).expect("it was given text"))
}

fn row(step: &DecodedFrame<'_>, key: &str) -> Option<[String; 6]> {
    let (after, detail) = (step.after, step.details.values.get(key));
    let text = after.blackboard.get(key);
    if detail.is_none() && text == step.before.blackboard.get(key) {
        return None;
    }
    let kept = detail.and_then(|detail| Some((detail.payload.text()?, detail.payload.cut)));
    let (value, state) = match (kept, text) {
        (_, None) => (String::new(), "unset"),
        (Some((value, false)), _) => (value, "whole"),
        (Some((value, true)), _) => (value, "cut"),
        (None, Some(text)) if text.len() > MAX_ENTRY_TEXT && text.ends_with('…') => {
            (text.to_string(), "cut")
        }
        (None, Some(text)) => (text.to_string(), "whole"),
    };
    Some([
        after.tick.to_string(),
        format!("{:.6}", after.time as f64 / 1e6),
        format!("{:.6}", timestamp(after.wall)),
        inert(value),
        state.to_owned(),
        detail.map_or(0, |detail| detail.skipped).to_string(),
    ])
}

/// Puts an apostrophe before what a spreadsheet would run as a formula, and before an apostrophe, so that dropping
/// the first always gives the value back.
fn inert(value: String) -> String {
    let is_formula = value.trim_start().starts_with(['=', '+', '-', '@']) && value.parse::<f64>().is_err();
    if is_formula || value.starts_with(['\'', '\t', '\r']) { format!("'{value}") } else { value }
}
