//! Why an answer fails its leaf, in the words that the node and a rehearsal share.

use std::time::Duration;

use crate::blackboard::Text;
use crate::tree::Condition;

/// What the port `outcome` can give.
pub(crate) const OUTCOMES: [&str; 9] =
    ["succeeded", "failed", "aborted", "cancelled", "rejected", "timed_out", "lost", "halted", "error"];

/// What is wrong with an answer, before any condition is tried.
pub(crate) enum BadAnswer {
    /// Its `success` is false.
    Unsuccessful,
    Aborted,
    Cancelled,
}

impl BadAnswer {
    pub fn reason(self, server: &dyn std::fmt::Display) -> String {
        match self {
            Self::Unsuccessful => format!("{server} answered with success = false"),
            Self::Aborted => format!("goal aborted by action server {server}"),
            Self::Cancelled => format!("goal on {server} was cancelled by someone else"),
        }
    }
}

pub(crate) fn false_condition(condition: &Condition) -> Text {
    arcstr::format!("the condition `{}` is false", condition.text().trim())
}

/// For a `wait` that is over. `reason` is why the latest message did not pass.
pub(crate) fn waited_in_vain(wait: Duration, reason: &str) -> String {
    format!("timed out: no message passed within {} s; {reason}", wait.as_secs_f64())
}

/// What an answer says of its failure, in the fields that interfaces commonly have for that. `field` gives one as
/// text of a bounded length, and `constant` names an error code.
pub(crate) fn explanation(
    field: impl Fn(&str, usize) -> Option<String>,
    constant: impl Fn(i64) -> Option<&'static str>,
) -> String {
    let part = |name| {
        let text = field(name, 200).filter(|text| !text.is_empty() && text != "0")?;
        Some(match text.parse().ok().filter(|_| name == "error_code").and_then(&constant) {
            Some(meaning) => format!("; {name}: {text} ({meaning})"),
            None => format!("; {name}: {text}"),
        })
    };
    ["error_code", "error_msg", "error_string", "message"].into_iter().filter_map(part).collect()
}
