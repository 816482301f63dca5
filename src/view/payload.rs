//! Values as JSON, and back.

use serde_json::Value as Json;

use super::format::Payload;
use crate::blackboard::{Excerpt, Value};

impl Payload {
    /// Stands for a value that there was no room for.
    pub const MISSING: Self = Self { value: None, cut: true };

    /// Also gives the bytes that it takes.
    pub fn of(excerpt: &Excerpt) -> (Self, usize) {
        let json = to_json(&excerpt.value);
        match json.to_string().len() {
            bytes if bytes > Excerpt::MAX_BYTES => Self::of(&Excerpt::cut(&excerpt.value)),
            bytes => (Self { value: Some(json), cut: excerpt.is_cut }, bytes),
        }
    }

    /// The value as the blackboard shows it: a string as it is, and the rest in YAML's flow syntax.
    pub fn text(&self) -> Option<String> {
        self.value.as_ref().map(|json| from_json(json).to_string())
    }
}

fn to_json(value: &Value) -> Json {
    match value {
        // JSON has no such numbers.
        Value::Float(real) if !real.is_finite() => real.to_string().into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Message(message) => {
            message.fields().map(|(name, part)| (name.as_str(), to_json(part))).collect()
        }
        plain => serde_json::json!(plain),
    }
}

fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => "null".into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => (number.as_i64().map(Value::from))
            .or(number.as_u64().map(Value::from))
            .unwrap_or(number.as_f64().unwrap_or(f64::NAN).into()),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(from_json).collect::<Vec<_>>().into(),
        Json::Object(fields) => {
            Value::mapping(fields.iter().map(|(name, part)| (name.into(), from_json(part))))
        }
    }
}
