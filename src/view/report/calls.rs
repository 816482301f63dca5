//! All that one node has sent and got.

use std::path::Path;

use super::caveat;
use super::read::read;
use crate::text::{nearest, printable};
use crate::view::Error;
use crate::view::decode::DecodedFrame;
use crate::view::format::RunOutline;
use crate::view::text::{describe_event, describe_with_node, stamped};

/// The goals, results, requests and replies in the recording at `path`, of each node that has `name` as its name, its
/// ID or the end of its path, and of the nodes below those.
pub fn report_calls(path: &Path, name: &str) -> Result<String, Error> {
    let begin = |step: &DecodedFrame<'_>| (step.outline.clone(), chosen(step.outline, name), Vec::new());
    let ((outline, chosen, lines), _) = read(path, begin, |(outline, chosen, lines), step| {
        lines.extend(caveat(step));
        for event in &step.details.events {
            if let Some(node) = event.node.filter(|&node| chosen[node]) {
                let text = format!("{}  {}", outline.path(node), describe_event(event, usize::MAX));
                lines.push(stamped(event.time, event.tick, &text));
            } else if name == "/" && event.is_served() {
                lines.push(stamped(event.time, event.tick, &describe_with_node(event, outline, usize::MAX)));
            }
        }
    })?;
    if !chosen.contains(&true) {
        let near = nearest(name, outline.nodes.iter().map(|node| &node.name));
        let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        return Err(Error::NotFound {
            path: path.into(),
            cause: format!("the recording has no node `{name}`{hint}"),
        });
    }
    if lines.is_empty() {
        return Ok(format!("The recording has no call of {}.\n", printable(name)));
    }
    Ok(lines.iter().map(|line| format!("{}\n", printable(line))).collect())
}

fn chosen(outline: &RunOutline, name: &str) -> Vec<bool> {
    let (mut chosen, end) = (Vec::<bool>::new(), format!("/{}", name.trim_start_matches('/')));
    for (index, node) in outline.nodes.iter().enumerate() {
        let is_named =
            node.id == name || (end.ends_with(node.name.as_str()) && outline.path(index).ends_with(&end));
        chosen.push(is_named || name == "/" || node.parent.is_some_and(|parent| chosen[parent]));
    }
    chosen
}
