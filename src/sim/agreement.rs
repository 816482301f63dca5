//! Whether the parts of an explorer's answer agree with each other.

use super::fields;
use super::stub::{Stub, message_ports};
use super::world::{Answer, Reply};
use crate::blackboard::{FromValue, Text, Value};
use crate::tree::{Failure, LeafContext};

/// Whether some message could bring both the reply and the outputs of an answer. An explorer tries every pair.
pub(super) fn is_possible(leaf: &Stub, answer: &Answer, cx: &mut LeafContext) -> Result<bool, Failure> {
    let is_success = answer.reply == Reply::Succeeded;
    let board = &*cx.blackboard();
    let matters =
        |output: &Text| leaf.outputs.iter().any(|(own, slot)| own == output && !board.is_opaque(*slot));
    let mut given = answer.outputs.clone();
    given.retain(|(output, value)| leaf.judges(output) && (!value.is_unknown() || matters(output)));
    // A failure can stand for those without a message too, and an item can be missing.
    let is_verdict = answer.reply == Reply::Failed
        && leaf.operation.is_some()
        && (leaf.tells_outcome || answer.outputs.iter().any(|(_, value)| !value.is_unknown()))
        && !leaf.may_lack_item();
    if !is_success && !is_verdict {
        return Ok(true);
    }
    let mut message =
        given.iter().fold(None, |whole, (output, value)| Some(fields::put(whole, output, value.clone())));
    let known = |flag: Text| fields::get(message.as_ref()?, &flag).filter(|value| !value.is_unknown());
    match leaf.success_flag().map(|flag| bool::from_value(&known(flag)?).ok()) {
        Some(Some(false)) => return Ok(!is_success),
        Some(None) if !is_success => return Ok(true),
        _ => {}
    }
    let Some(condition) = &leaf.condition else { return Ok(is_success) };
    for path in &leaf.tested {
        let has = |(output, value): &(Text, Value)| {
            fields::contains(output, path)
                && (value.is_unknown() || fields::get(value, &path[output.len()..]).is_some())
        };
        if !given.iter().any(has) {
            message = Some(fields::put(message, path, Value::unknown(Text::new())));
        }
    }
    let subject = message.and_then(|message| fields::get(&message, message_ports(leaf.operation).1));
    Ok(condition.holds(&subject.unwrap_or_else(|| Value::unknown(Text::new())), cx)? == is_success)
}
