//! What a blackboard entry, a port or a message field can hold.

use std::fmt;
use std::sync::Arc;

use serde::ser::{Serialize, Serializer};

/// A shared string that is cheap to clone.
pub type Text = arcstr::ArcStr;

/// A value. Cloning one takes constant time, however large it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A boolean. Scripts see it as 0 or 1.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`. Smaller ones are always `Int`.
    UInt(u64),
    /// A real number.
    Float(f64),
    /// A string.
    Text(Text),
    /// A list of bytes, such as an image, kept compact.
    Bytes(Arc<Vec<u8>>),
    /// A list.
    List(Arc<Vec<Value>>),
    /// A ROS message, or a YAML mapping.
    Message(Arc<Message>),
}

/// The type name and field names that all messages of one type share.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// Such as `geometry_msgs/msg/Point`. Empty for a YAML mapping.
    pub type_name: Text,
    /// The fields, in order.
    pub fields: Vec<Text>,
}

/// Named fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// The names of `values`.
    pub shape: Arc<Shape>,
    /// One value for each field of `shape`.
    pub values: Vec<Value>,
}

impl Message {
    /// The value of a field.
    #[inline]
    pub fn get(&self, field: &str) -> Option<&Value> {
        self.values.get(self.position(field)?)
    }

    #[inline]
    pub(crate) fn position(&self, field: &str) -> Option<usize> {
        // Names are short, and most differ in their length or their first letter, so a call to compare costs more.
        let is_field =
            |name: &Text| name.len() == field.len() && name.bytes().zip(field.bytes()).all(|(a, b)| a == b);
        self.shape.fields.iter().position(is_field)
    }

    /// The fields, in order.
    pub fn fields(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.shape.fields.iter().zip(&self.values)
    }
}

impl Value {
    /// A message without a type, as a YAML mapping gives.
    pub fn mapping(fields: impl IntoIterator<Item = (Text, Value)>) -> Self {
        let (fields, values) = fields.into_iter().unzip();
        let shape = Arc::new(Shape { type_name: Text::new(), fields });
        Self::Message(Arc::new(Message { shape, values }))
    }

    /// How many items a list has.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::List(items) => Some(items.len()),
            Self::Bytes(bytes) => Some(bytes.len()),
            _ => None,
        }
    }

    /// Whether it is a list or has fields.
    #[inline]
    pub(crate) fn has_parts(&self) -> bool {
        matches!(self, Self::List(_) | Self::Bytes(_) | Self::Message(_))
    }

    /// An item of a list.
    #[inline]
    pub fn item(&self, index: usize) -> Option<Value> {
        match self {
            Self::List(items) => items.get(index).cloned(),
            Self::Bytes(bytes) => bytes.get(index).map(|&byte| byte.into()),
            _ => None,
        }
    }

    /// The part at a path such as `.poses[0].x`.
    pub(crate) fn part(&self, path: &str) -> Option<&Value> {
        path.split(['.', '[']).skip(1).try_fold(self, |value, step| match value {
            Value::Message(message) => message.get(step),
            Value::List(items) => items.get(step.strip_suffix(']')?.parse::<usize>().ok()?),
            _ => None,
        })
    }

    /// The value's type, with its article, for use in a message.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::UInt(_) => "an integer",
            Self::Float(_) => "a real number",
            Self::Text(_) => "a string",
            Self::Bytes(_) | Self::List(_) => "a list",
            Self::Message(_) => "a message",
        }
    }

    /// The value as text, cut off with an ellipsis after `limit` bytes. The cost is bounded by `limit`.
    pub fn abridged(&self, limit: usize) -> String {
        crate::text::abridged(self, limit)
    }

    /// Whether freeing the value would take long enough to delay a tick. Looks at a bounded part of it.
    #[inline]
    pub(crate) fn is_large(&self) -> bool {
        fn left_after(value: &Value, budget: usize) -> Option<usize> {
            let parts = match value {
                Value::List(items) => items.as_slice(),
                Value::Message(message) => &message.values,
                Value::Bytes(bytes) => return budget.checked_sub(bytes.len() / 1024),
                Value::Text(text) => return budget.checked_sub(text.len() / 1024),
                _ => return Some(budget),
            };
            parts.iter().try_fold(budget.checked_sub(parts.len())?, |budget, part| left_after(part, budget))
        }
        match self {
            Self::Text(text) if text.len() < 1024 => false,
            other => other.as_number().is_none() && left_after(other, 256).is_none(),
        }
    }

    /// Appends bytes that only an identical value gives. Unlike `==`, they tell 0.0 from -0.0, and match NaN with NaN.
    pub(crate) fn identify(&self, key: &mut Vec<u8>) {
        let mut put = |variant: u8, number: u64, bytes: &[u8]| {
            key.push(variant);
            key.extend(number.to_le_bytes());
            key.extend(bytes);
        };
        match self {
            Self::Bool(flag) => put(0, (*flag).into(), &[]),
            Self::Int(int) => put(1, *int as u64, &[]),
            Self::UInt(int) => put(2, *int, &[]),
            Self::Float(float) => put(3, float.to_bits(), &[]),
            Self::Text(text) => put(4, text.len() as u64, text.as_bytes()),
            Self::Bytes(bytes) => put(5, bytes.len() as u64, bytes),
            Self::List(items) => {
                put(6, items.len() as u64, &[]);
                items.iter().for_each(|item| item.identify(key));
            }
            Self::Message(message) => {
                put(7, message.values.len() as u64, &[]);
                for name in message.shape.fields.iter().chain([&message.shape.type_name]) {
                    put(8, name.len() as u64, name.as_bytes());
                }
                message.values.iter().for_each(|value| value.identify(key));
            }
        }
    }

    fn fmt_nested(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "{:?}", text.as_str()),
            other => write!(f, "{other}"),
        }
    }
}

/// Strings are shown as they are, lists and messages in YAML flow syntax.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::UInt(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value}"),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => write!(f, "{bytes:?}"),
            Self::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    f.write_str(comma(index))?;
                    item.fmt_nested(f)?;
                }
                f.write_str("]")
            }
            Self::Message(message) => {
                f.write_str("{")?;
                for (index, (name, value)) in message.fields().enumerate() {
                    write!(f, "{}{name}: ", comma(index))?;
                    value.fmt_nested(f)?;
                }
                f.write_str("}")
            }
        }
    }
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
value_from!(Bool: bool);
value_from!(Int: i8, i16, i32, i64, u8, u16, u32);
value_from!(Float: f32, f64);
value_from!(Text: &str, String, Text);
value_from!(List: Vec<Value>);

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or(Self::UInt(value), Self::Int)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::UInt(value) => serializer.serialize_u64(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Bytes(bytes) => serializer.collect_seq(bytes.iter()),
            Self::List(items) => serializer.collect_seq(items.iter()),
            Self::Message(message) => serializer.collect_map(message.fields()),
        }
    }
}
