//! What can be known at load of the values that a key will hold, and of those that its readers need.

use std::fmt;

use super::{Slot, Text, Type, Value};
use crate::text::nearest;

/// The fields of a type of message.
#[derive(Debug)]
pub(crate) struct Layout {
    pub name: &'static str,
    pub fields: &'static [(&'static str, KeyType)],
}

/// A type, in as much detail as decides whether a value can fit: sizes and ranges do not.
#[derive(Clone, Copy, Debug)]
pub(crate) enum KeyType {
    /// Or a boolean.
    Number,
    Text,
    Message(&'static Layout),
    /// With the type of its items, if that is known.
    List(Option<&'static KeyType>),
}

/// Where a value comes from.
#[derive(Clone)]
pub(crate) enum ValueSource {
    Unknown,
    Of(KeyType),
    Key(Slot),
    /// A field of the value. Without a name, an item, or a field that is chosen during the run.
    Part(Box<ValueSource>, Option<Text>),
    /// `+`, which gives a number if either side is one.
    Sum(Box<[ValueSource; 2]>),
}

/// What a reader takes.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// Any value that is there.
    Value,
    /// No list and no message.
    Scalar,
    /// A list, or text that spells one.
    List,
    /// What can be written to a field of this type.
    #[cfg_attr(not(feature = "ros"), expect(dead_code))]
    Field(KeyType),
}

impl ValueSource {
    pub fn part(self, field: Option<Text>) -> Self {
        // A sum is known only if it is a number, which has no parts.
        if matches!(self, Self::Unknown | Self::Sum(_)) {
            Self::Unknown
        } else {
            Self::Part(Box::new(self), field)
        }
    }

    pub fn of_value(value: &Value) -> Self {
        match value {
            Value::Bytes(_) | Value::List(_) => Self::Of(KeyType::List(None)),
            scalar => Self::of_port(Type::of(scalar)),
        }
    }

    pub fn of_port(port: Type) -> Self {
        match port {
            Type::Any => Self::Unknown,
            Type::Text => Self::Of(KeyType::Text),
            Type::Bool | Type::Int | Type::Float => Self::Of(KeyType::Number),
        }
    }
}

impl KeyType {
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Number | Self::Text)
    }

    /// The type of a [part](ValueSource::Part), if it is known. The error says why there can be no such part.
    pub fn part(self, field: Option<&str>) -> Result<Option<Self>, String> {
        match (self, field.filter(|name| name.parse::<f64>().is_err())) {
            (Self::List(item), None) => Ok(item.copied()),
            (Self::List(_), Some("length")) => Ok(Some(Self::Number)),
            (Self::List(_), Some(name)) => {
                Err(format!("has no field `{name}`; name an item first, as with `[0]`"))
            }
            (Self::Message(_), None) => Ok(None),
            (Self::Message(layout), Some(name)) => layout.field(name).map(Some).ok_or_else(|| {
                let names = || layout.fields.iter().map(|(name, _)| *name);
                match nearest(name, names()) {
                    Some(meant) => format!("has no field `{name}`; did you mean `{meant}`?"),
                    None => {
                        format!("has no field `{name}`, only [{}]", names().collect::<Vec<_>>().join(", "))
                    }
                }
            }),
            (_, Some(name)) => Err(format!("has no field `{name}`")),
            (_, None) => Err("has no items".into()),
        }
    }

    /// The error says why no value of this type can meet `need`.
    pub fn meets(self, need: Need) -> Result<(), String> {
        match need {
            Need::Scalar if !self.is_scalar() => Err("is no number and no string".into()),
            Need::List if !matches!(self, Self::List(_) | Self::Text) => Err("is no list".into()),
            Need::Field(wanted) if !self.fits(wanted) => {
                let Self::Message(layout) = self else { return Err(format!("does not fit {wanted}")) };
                let fitting = layout.fields.iter().find(|(_, field)| *field == wanted);
                let hint = fitting.map(|(name, _)| format!("; its field `{name}` does"));
                Err(format!("does not fit {wanted}{}", hint.unwrap_or_default()))
            }
            _ => Ok(()),
        }
    }

    /// Text is parsed, a number can be a time, and the fields of messages are matched by name.
    fn fits(self, wanted: Self) -> bool {
        match (self, wanted) {
            (Self::Text, _) | (Self::Number, Self::Number | Self::Text) => true,
            (Self::Number, Self::Message(wanted)) => wanted.name.starts_with("builtin_interfaces/"),
            (Self::List(_), Self::Message(wanted)) => wanted.name == "nav_msgs/msg/Goals",
            (Self::List(item), Self::List(wanted)) => {
                item.zip(wanted).is_none_or(|(item, wanted)| item.fits(*wanted))
            }
            (Self::Message(given), Self::Message(wanted)) => {
                let fits = |(name, field): &(&str, Self)| wanted.field(name).is_some_and(|to| field.fits(to));
                given.name == wanted.name || given.fields.iter().all(fits)
            }
            _ => false,
        }
    }
}

impl Layout {
    /// What is spelled like a quaternion also has a `yaw`.
    fn field(&self, name: &str) -> Option<KeyType> {
        let own = |name| self.fields.iter().find(|(field, _)| *field == name).map(|(_, field)| *field);
        own(name).or_else(|| own("w").filter(|_| name == "yaw"))
    }
}

impl PartialEq for KeyType {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Message(one), Self::Message(other)) => one.name == other.name,
            (Self::List(one), Self::List(other)) => one == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number => f.write_str("a number"),
            Self::Text => f.write_str("a string"),
            Self::Message(layout) => write!(f, "a {}", layout.name),
            Self::List(None | Some(Self::List(_))) => f.write_str("a list"),
            Self::List(Some(Self::Number)) => f.write_str("a list of numbers"),
            Self::List(Some(Self::Text)) => f.write_str("a list of strings"),
            Self::List(Some(Self::Message(layout))) => write!(f, "a list of {}", layout.name),
        }
    }
}
