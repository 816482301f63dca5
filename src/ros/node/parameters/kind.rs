//! The values that a parameter may have.

use r2r::ParameterValue;

use crate::blackboard::Value;

/// What a parameter may hold, with its default.
#[derive(Clone, Copy)]
pub enum ParameterKind {
    Flag,
    Text(&'static str),
    Texts,
    /// A list of strings that is not empty by default.
    Names(&'static [&'static str]),
    Integer {
        default: i64,
        min: i64,
        max: i64,
    },
    Number {
        default: f64,
        min: f64,
        max: f64,
    },
    Port,
    Any,
}

impl ParameterKind {
    pub(super) fn default_value(self) -> ParameterValue {
        match self {
            Self::Flag => ParameterValue::Bool(false),
            Self::Text(default) => ParameterValue::String(default.into()),
            Self::Texts => ParameterValue::StringArray(Vec::new()),
            Self::Names(names) => {
                ParameterValue::StringArray(names.iter().map(|&name| name.into()).collect())
            }
            Self::Integer { default, .. } => ParameterValue::Integer(default),
            Self::Number { default, .. } => ParameterValue::Double(default),
            Self::Port => ParameterValue::Integer(0),
            Self::Any => ParameterValue::NotSet,
        }
    }

    /// `value` in the form in which it is kept, if it is of this kind.
    pub(super) fn accept(self, value: &ParameterValue) -> Option<ParameterValue> {
        use ParameterValue::{Bool, ByteArray, Double, Integer, String, StringArray};
        match (self, value) {
            (Self::Any, _)
            | (Self::Flag, Bool(_))
            | (Self::Text(_), String(_))
            | (Self::Texts, StringArray(_)) => Some(value.clone()),
            (Self::Names(_), _) => Self::Texts.accept(value),
            (Self::Integer { min, max, .. }, Integer(number)) => {
                (min..=max).contains(number).then(|| value.clone())
            }
            (Self::Texts, String(one)) => Some(StringArray(vec![one.clone()])),
            // An empty list has no element type, so clients send any kind of array.
            (Self::Texts, ByteArray(bytes)) if bytes.is_empty() => Some(self.default_value()),
            (Self::Texts, _) if to_value(value) == Vec::new().into() => Some(self.default_value()),
            (Self::Number { .. }, Integer(number)) => self.accept(&Double(*number as f64)),
            (Self::Number { min, max, .. }, Double(number)) => {
                (min..=max).contains(number).then_some(Double(*number))
            }
            (Self::Port, Integer(0..=65_535)) => Some(value.clone()),
            _ => None,
        }
    }

    pub(super) fn expectation(self) -> String {
        match self {
            Self::Flag => "true or false".into(),
            Self::Text(_) => "a string".into(),
            Self::Texts | Self::Names(_) => "a list of strings".into(),
            Self::Integer { min, max, .. } => format!("an integer from {min} to {max}"),
            Self::Number { min, max, .. } => format!("a number from {min} to {max}"),
            Self::Port => "an integer from 0 to 65535".into(),
            Self::Any => "any value".into(),
        }
    }
}

pub(super) fn to_value(value: &ParameterValue) -> Value {
    fn list<T: Clone + Into<Value>>(items: &[T]) -> Value {
        items.iter().cloned().map(Into::into).collect::<Vec<_>>().into()
    }
    match value {
        ParameterValue::NotSet => "".into(),
        ParameterValue::Bool(value) => (*value).into(),
        ParameterValue::Integer(value) => (*value).into(),
        ParameterValue::Double(value) => (*value).into(),
        ParameterValue::String(text) => text.as_str().into(),
        ParameterValue::ByteArray(bytes) => Value::Bytes(bytes.clone().into()),
        ParameterValue::BoolArray(items) => list(items),
        ParameterValue::IntegerArray(items) => list(items),
        ParameterValue::DoubleArray(items) => list(items),
        ParameterValue::StringArray(items) => list(items),
    }
}
