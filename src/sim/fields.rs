//! The parts of records that have no type.

use crate::blackboard::{FromValue, Text, Value};
use crate::yaml;

/// The highest index that lengthens a list, as for a message.
const MAX_INDEX: usize = 99_999;

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split(['.', '[']).filter(|step| !step.is_empty())
}

fn index(step: &str) -> Option<usize> {
    step.strip_suffix(']')?.parse().ok()
}

/// `goal` and `pose.x`, of `goal.pose.x`.
pub(super) fn split(attribute: &str) -> (&str, &str) {
    attribute.split_once('.').unwrap_or((attribute, ""))
}

/// Whether the part at `inner` is that at `outer`, or lies within it.
pub(super) fn contains(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

pub(super) fn depth(path: &str) -> usize {
    steps(path).count()
}

/// The fields of a record. Anything else has none.
pub(super) fn entries(record: &Value) -> Vec<(Text, Value)> {
    let Value::Message(record) = record else { return Vec::new() };
    record.fields().map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// The part at a path such as `poses[0].x`. A quaternion has a `yaw` too.
pub(crate) fn get(whole: &Value, path: &str) -> Option<Value> {
    steps(path).try_fold(whole.clone(), |value, step| match (&value, index(step)) {
        (_, Some(index)) => value.item(index),
        (Value::Message(record), _) => record.get(step).cloned().or_else(|| {
            record.get("w").filter(|_| step == "yaw")?;
            let [x, y, z, w] =
                ["x", "y", "z", "w"].map(|name| record.get(name).and_then(Value::as_number).unwrap_or(0.0));
            Some(f64::atan2(2.0 * (w * z + x * y), w * w + x * x - y * y - z * z).into())
        }),
        _ => None,
    })
}

/// `whole` with `part` at `path`. What is missing on the way is made.
pub(crate) fn put(whole: Option<Value>, path: &str, part: Value) -> Value {
    fn within(whole: Option<Value>, steps: &[&str], part: Value) -> Value {
        let [step, rest @ ..] = steps else { return part };
        if let Some(index) = index(step).filter(|index| *index <= MAX_INDEX) {
            let mut items: Vec<_> = (0..).map_while(|index| whole.as_ref()?.item(index)).collect();
            items.resize(items.len().max(index + 1), Value::mapping([]));
            items[index] = within(Some(items[index].clone()), rest, part);
            return items.into();
        }
        let mut fields = whole.as_ref().map(entries).unwrap_or_default();
        match fields.iter_mut().find(|(name, _)| name == step) {
            Some((_, value)) => *value = within(Some(value.clone()), rest, part),
            None => fields.push(((*step).into(), within(None, rest, part))),
        }
        Value::mapping(fields)
    }
    within(whole, &steps(path).take(yaml::DEPTH).collect::<Vec<_>>(), part)
}

/// What a literal most likely means, where no type says.
pub(super) fn guess(text: &Text) -> Value {
    let is_nested = text.trim_start().starts_with(['[', '{']);
    let parsed = (is_nested || !text.contains(char::is_whitespace))
        .then(|| yaml::parse_value(text, yaml::LOAD_BYTES).ok());
    let parsed = parsed.flatten().filter(|value| is_nested || value.as_number().is_some());
    parsed.unwrap_or_else(|| text.clone().into())
}

/// The zero of the type that `value` has.
pub(crate) fn blank(value: &Value) -> Value {
    match value {
        _ if value.is_unknown() => value.clone(),
        Value::Bool(_) => false.into(),
        Value::Int(_) | Value::UInt(_) => 0.into(),
        Value::Float(_) => 0.0.into(),
        Value::Text(_) => "".into(),
        Value::Bytes(_) | Value::List(_) => Vec::new().into(),
        Value::Message(_) => {
            Value::mapping(entries(value).into_iter().map(|(name, part)| (name, blank(&part))))
        }
    }
}

pub(super) fn reports_failure(answer: &Value) -> bool {
    get(answer, "success")
        .is_some_and(|flag| matches!(flag, Value::Bool(_)) && bool::from_value(&flag).is_ok_and(|flag| !flag))
}
