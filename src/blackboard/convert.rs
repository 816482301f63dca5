//! Reading a value as the type that a port or an entry needs. Text is parsed, strictly.

use super::{Text, Value};

/// The type of a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Any value.
    Any,
    /// A boolean.
    Bool,
    /// An integer.
    Int,
    /// A real number.
    Float,
    /// A string.
    Text,
}

impl Type {
    /// The type's name, with its article.
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "any value",
            Self::Bool => "a boolean",
            Self::Int => "an integer",
            Self::Float => "a real number",
            Self::Text => "a string",
        }
    }

    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Int(_) | Value::UInt(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::Text(_) => Self::Text,
            Value::Bytes(_) | Value::List(_) | Value::Message(_) => Self::Any,
        }
    }

    /// The same value in this type.
    #[inline]
    pub fn convert(self, value: Value) -> Result<Value, Mismatch> {
        if self == Self::of(&value) { Ok(value) } else { self.convert_other(value) }
    }

    fn convert_other(self, value: Value) -> Result<Value, Mismatch> {
        match self {
            Self::Any => Ok(value),
            Self::Bool => bool::from_value(&value).map(Value::Bool),
            Self::Int => i64::from_value(&value).map(Value::Int),
            Self::Float => f64::from_value(&value).map(Value::Float),
            Self::Text => Text::from_value(&value).map(Value::Text),
        }
    }
}

/// A value that is not what was needed.
#[derive(Debug, thiserror::Error)]
#[error("expected {expected}, found {found}")]
pub struct Mismatch {
    expected: &'static str,
    found: Box<str>,
}

impl Mismatch {
    /// `expected` has its article: "an integer".
    #[cold]
    pub fn new(found: &Value, expected: &'static str) -> Self {
        super::UnknownUses::was_needed(found, expected);
        let found = match found.abridged(40) {
            text if text.is_empty() => "an empty string".into(),
            text => format!("{} (`{text}`)", found.type_name()).into(),
        };
        Self { expected, found }
    }
}

/// A type that a port can be read as.
pub trait FromValue: Clone + Send + 'static {
    /// The type that such a port gives to its blackboard entry.
    const TYPE: Type;

    /// Converts without loss, or fails.
    fn from_value(value: &Value) -> Result<Self, Mismatch>;
}

/// `number` as an integer, if it is one.
#[inline]
fn whole(number: f64) -> Option<i64> {
    let int = number as i64;
    (int as f64 == number && int != i64::MAX).then_some(int)
}

/// `number` as an integer, if it is one that is too small to have been rounded. Quicker than a cast, which saturates.
#[inline(always)]
pub(crate) fn exact_integer(number: f64) -> Option<i64> {
    // In a sum with this, an integer below 2^51 lies in the low bits of the mantissa.
    const SHIFT: f64 = (3u64 << 51) as f64;
    let int = ((number + SHIFT).to_bits() as i64) << 13 >> 13;
    (int as f64 == number).then_some(int)
}

fn parse_bool(text: &str) -> Option<bool> {
    match text.trim() {
        "true" | "True" | "TRUE" | "1" => Some(true),
        "false" | "False" | "FALSE" | "0" => Some(false),
        _ => None,
    }
}

impl Value {
    /// The value, if it is a number or a boolean.
    #[inline]
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Float(float) => Some(float),
            Self::Int(int) => Some(int as f64),
            Self::UInt(int) => Some(int as f64),
            Self::Bool(bit) => Some(f64::from(bit)),
            _ => None,
        }
    }

    /// Text from an XML attribute as a field or an item, which must have a type: the number or boolean that it plainly
    /// spells, unless it replaces a string. `007` is not plain.
    #[cold]
    pub(crate) fn typed_like(self, replaced: Option<&Value>) -> Self {
        let Self::Text(text) = &self else { return self };
        let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        match (replaced, text.parse(), text.parse::<f64>()) {
            (Some(Self::Text(_)), ..) => self,
            (None, ..) if is_padded => self,
            (_, Ok(int), _) => Self::Int(int),
            (_, _, Ok(float)) if float.abs() < 1e15 => Self::Float(float),
            _ => parse_bool(text).map_or(self, Self::Bool),
        }
    }

    /// The number that the value is or spells. `true` is 1.
    #[inline]
    pub(crate) fn spelled_number(&self) -> Option<f64> {
        match self {
            // Most are plain integers, which are quicker to read.
            Self::Text(text) => (text.parse::<u32>().ok().map(f64::from))
                .or_else(|| text.trim().parse().ok())
                .or_else(|| parse_bool(text).map(f64::from)),
            other => other.as_number(),
        }
    }

    /// The same for text from an XML attribute. A serial number that is too long to be held exactly is no number.
    #[inline]
    pub(crate) fn untyped_number(&self) -> Option<f64> {
        self.spelled_number().filter(|number| number.abs() < 1e15)
    }

    /// [`spelled_number`](Self::spelled_number), for a value that must be or spell one.
    #[inline]
    pub(crate) fn to_number(&self) -> Result<f64, Mismatch> {
        self.spelled_number().ok_or_else(|| Mismatch::new(self, "a number"))
    }
}

impl FromValue for Value {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        Ok(value.clone())
    }
}

impl FromValue for bool {
    const TYPE: Type = Type::Bool;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Text(text) => parse_bool(text),
            other => {
                other.as_number().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0)
            }
        }
        .ok_or_else(|| Mismatch::new(value, "true or false"))
    }
}

impl FromValue for f64 {
    const TYPE: Type = Type::Float;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Text(text) => text.trim().parse().ok(),
            other => other.as_number(),
        }
        .ok_or_else(|| Mismatch::new(value, "a number"))
    }
}

macro_rules! integer_from_value {
    ($($int:ty: $expected:literal),+) => {$(
        impl FromValue for $int {
            const TYPE: Type = Type::Int;

            fn from_value(value: &Value) -> Result<Self, Mismatch> {
                match value {
                    Value::Int(int) => Self::try_from(*int).ok(),
                    Value::UInt(int) => Self::try_from(*int).ok(),
                    Value::Text(text) => text.trim().parse().ok(),
                    _ => None,
                }
                .or_else(|| Self::try_from(whole(f64::from_value(value).ok()?)?).ok())
                .ok_or_else(|| Mismatch::new(value, $expected))
            }
        }
    )+};
}
integer_from_value!(
    i32: "a 32-bit integer",
    i64: "an integer",
    u32: "an integer from 0 to 4294967295",
    u64: "an integer that is not negative",
    usize: "an integer that is not negative"
);

impl FromValue for Text {
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Text(text) => Ok(text.clone()),
            number if number.as_number().is_some() => Ok(arcstr::format!("{number}")),
            other => Err(Mismatch::new(other, "a string")),
        }
    }
}

impl FromValue for String {
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        Text::from_value(value).map(|text| text.to_string())
    }
}
