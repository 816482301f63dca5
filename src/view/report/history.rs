//! The values that one entry has had, as CSV.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::cell::inert;
use super::read::read;
use crate::executor::find_entry;
use crate::view::Error;
use crate::view::decode::DecodedFrame;
use crate::view::format::MAX_ENTRY_TEXT;
use crate::view::text::timestamp;

/// A row for each change of the entry `key` in the recording at `path`.
pub fn report_entry(path: &Path, key: &str) -> Result<String, Error> {
    let key = key.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(key);
    let mut entries = BTreeSet::<String>::new();
    // Which one `key` means is known only at the end.
    let mut histories = BTreeMap::<String, Vec<_>>::new();
    let visit = |(): &mut (), step: &DecodedFrame<'_>| {
        if !Arc::ptr_eq(&step.before.blackboard, &step.after.blackboard) {
            for name in step.after.blackboard.keys() {
                if !entries.contains(name.as_str()) {
                    entries.insert(name.to_string());
                    if name == key || find_entry(&[name.to_string()], key, "").is_ok() {
                        histories.insert(name.to_string(), Vec::new());
                    }
                }
            }
        }
        histories.iter_mut().for_each(|(name, rows)| rows.extend(row(step, name)));
    };
    read(path, |_| (), visit)?;
    let name = whole_entry(&Vec::from_iter(entries), key)
        .map_err(|cause| Error::NotFound { path: path.into(), cause })?;
    let rows = histories.remove(&name).unwrap_or_default();
    // The writer quotes a value that has its comment character.
    let mut csv = csv::WriterBuilder::new().comment(Some(b';')).from_writer(Vec::new());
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
        inert(&value),
        state.to_owned(),
        detail.map_or(0, |detail| detail.skipped).to_string(),
    ])
}

fn whole_entry(names: &[String], key: &str) -> Result<String, String> {
    if names.iter().any(|name| name == key) {
        return Ok(key.into());
    }
    match find_entry(names, key, "is in the recording")? {
        (at, "") => Ok(names[at].clone()),
        (at, _) => Err(format!("a history is of a whole entry; ask for `{}`", names[at])),
    }
}
