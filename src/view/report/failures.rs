//! Which failures matter, and which one began the run's.

use super::tally::{FailureCount, RunStatistics};
use crate::tree::Shown;
use crate::view::text::{describe_event, remark, stamped};

const SHOWN: usize = 50;
const SHOWN_EXPECTED: usize = 10;
/// The bytes of a message that are shown under a failure.
const MESSAGE: usize = 400;

/// The failure that the run's goes back to, if the run's message names a later one, such as that of a recovery.
pub fn first_failure(tally: &RunStatistics) -> Option<String> {
    let (outline, last) = (&tally.outline, &tally.last);
    let cause = last.summary.cause.filter(|_| last.summary.is_final())?;
    let mut node = 0;
    // Parents come before their children, and earlier children before later ones.
    for (index, info) in outline.nodes.iter().enumerate() {
        let is_current = tally.nodes[index].failed_at >= tally.nodes[node].started_at;
        if info.parent == Some(node)
            && last.nodes[index].shown == Shown::Failure
            && is_current
            && !outline.is_choice(index)
        {
            node = index;
        }
    }
    let is_named = node == 0 || outline.lineage(cause).any(|above| above == node);
    (!is_named).then(|| format!("{}{}", outline.path(node), remark(last.note(node))))
}

pub fn failures(tally: &RunStatistics) -> Vec<String> {
    let mut all: Vec<_> = tally.failures.iter().collect();
    // In one frame, a node fails after those below it.
    all.sort_by_key(|((node, ..), failure)| (failure.frame, tally.ends[*node], std::cmp::Reverse(*node)));
    let (expected, faults): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|((.., is_expected), _)| *is_expected);
    let mut lines = match (faults.is_empty(), expected.is_empty()) {
        (true, true) => vec!["No node failed.".into()],
        (true, false) => vec!["No node failed unexpectedly.".into()],
        (false, _) => list(tally, "Failures, the latest last", &faults, SHOWN),
    };
    if !expected.is_empty() {
        lines.push(String::new());
        lines.extend(list(tally, "Failures that the tree expects or ignores", &expected, SHOWN_EXPECTED));
    }
    lines
}

fn list(
    tally: &RunStatistics,
    title: &str,
    failures: &[(&(usize, String, bool), &FailureCount)],
    limit: usize,
) -> Vec<String> {
    let hidden = failures.len().saturating_sub(limit);
    let mut lines = vec![match hidden {
        0 => format!("{title}:"),
        _ => format!("{title} ({hidden} earlier ones are not shown):"),
    }];
    for ((node, reason, _), failure) in &failures[hidden..] {
        let text = format!("{:>4}x  {}{}", failure.count, tally.outline.path(*node), remark(reason));
        lines.push(format!("  {}", stamped(failure.last_time, failure.last_tick, &text)));
        for call in &failure.calls {
            let leaf = if call.node == *node {
                String::new()
            } else {
                format!("{}: ", tally.outline.nodes[call.node].name)
            };
            let later = tally.awaited.get(&call.number).and_then(Option::as_ref);
            let describe = |event| format!("{:35}{leaf}{}", "", describe_event(event, MESSAGE));
            lines.extend(call.events().chain(later).map(describe));
        }
    }
    lines
}
