//! Whether a value is as a scenario expects.

use crate::blackboard::Value;
use crate::sim::fields;

/// Enough for a `float32`, and for a pose that has been through a transform.
const TOLERANCE: f64 = 1e-6;

/// The first part of `got` that is not as expected, as in `pose.x is 2, not 1`. A record need only have the fields
/// that are expected. A list must have as many items.
pub(super) fn difference(path: &str, expected: &Value, got: Option<&Value>) -> Option<String> {
    let Some(got) = got else { return Some(format!("there is no `{path}`")) };
    let number = |value: &Value| {
        let part = |name| fields::get(value, name)?.as_number();
        value.as_number().or_else(|| Some(part("sec")? + part("nanosec")? / 1e9))
    };
    let is_same = match (expected, got) {
        (Value::Message(record), Value::Message(_)) => {
            let field = |(name, part): (&crate::Text, _)| {
                difference(&format!("{path}.{name}"), part, fields::get(got, name).as_ref())
            };
            return record.fields().find_map(field);
        }
        (Value::List(items), _) if got.length() == Some(items.len()) => {
            let item =
                |(index, item)| difference(&format!("{path}[{index}]"), item, got.item(index).as_ref());
            return items.iter().enumerate().find_map(item);
        }
        (Value::Int(a), Value::Int(b)) => a == b,
        (Value::Text(_), _) | (_, Value::Text(_)) => expected.to_string() == got.to_string(),
        _ => number(expected).zip(number(got)).is_some_and(|(a, b)| {
            let tolerance = if a.is_finite() {
                TOLERANCE.max(a.abs() * f64::from(f32::EPSILON) * a.fract().abs().ceil())
            } else {
                0.0
            };
            a == b || (a - b).abs() <= tolerance || (a.is_nan() && b.is_nan())
        }),
    };
    (!is_same).then(|| format!("`{path}` is {}, not {}", got.abridged(300), expected.abridged(300)))
}
