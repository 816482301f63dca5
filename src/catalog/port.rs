//! The attributes that a kind of node takes.

use std::time::Duration;

use crate::blackboard::{Constants, FromValue, Mismatch, Text, Type, Value};
use crate::source::xml::is_name;
use crate::yaml;

/// Which way a port's data flows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To the node: a literal or a `{key}`.
    Input,
    /// From the node: a `{key}`.
    Output,
    /// Both ways.
    InOut,
}

/// How a port's attribute is matched and read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Plain,
    /// The port's name may be followed by the path of a message's field.
    Message,
    /// The value names an entry, which the node's builder looks up.
    Entry,
}

/// An attribute that a node takes.
#[derive(Clone)]
pub struct Port {
    pub(crate) name: Text,
    pub(crate) direction: Direction,
    pub(crate) value_type: Type,
    pub(crate) check: fn(&Value) -> Result<(), Mismatch>,
    pub(crate) default: Option<Text>,
    pub(crate) required: bool,
    pub(crate) form: Form,
    pub(crate) description: Text,
    /// The unit of time that a bare number has.
    pub(crate) unit: Option<&'static str>,
    /// Another name by which a tree can give it.
    pub(crate) also: Option<Text>,
}

impl Port {
    /// An input, which a tree must give unless it has a default or is optional. A literal is checked at load.
    pub fn input<T: FromValue>(name: &str) -> Self {
        Self {
            name: name.into(),
            direction: Direction::Input,
            value_type: T::TYPE,
            check: |value| T::from_value(value).map(drop),
            default: None,
            required: true,
            form: Form::Plain,
            description: Text::new(),
            unit: None,
            also: None,
        }
    }

    /// An output, which a tree may leave out.
    pub fn output<T: FromValue>(name: &str) -> Self {
        Self { direction: Direction::Output, ..Self::input::<T>(name).optional() }
    }

    /// A message: `name` stands for all of it, and `name.a.b` for a field.
    pub fn message(name: &str, direction: Direction) -> Self {
        Self { direction, form: Form::Message, ..Self::input::<Value>(name).optional() }
    }

    /// Lets a tree leave the port out, in which case it has this value, written as in the XML.
    pub fn default(self, value: &str) -> Self {
        Self { default: Some(value.into()), ..self.optional() }
    }

    /// Lets a tree leave the port out.
    pub fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    /// Describes the port, for editors.
    pub fn describe(self, description: &str) -> Self {
        Self { description: description.into(), ..self }
    }

    /// The ports that every worker has.
    pub(crate) fn of_workers() -> [Self; 2] {
        [
            Self::input::<bool>("urgent")
                .default("false")
                .describe("Launch without waiting for halted workers to end"),
            Self::input::<Duration>("halt_timeout").optional().describe("Seconds that a halt may take"),
        ]
    }

    /// `text`, or the spelling of the constant that it names. A port for a string takes only a constant that is one.
    pub(crate) fn with_constant(&self, text: &Text, constants: &Constants) -> Text {
        let fits = |value: &&Value| self.value_type != Type::Text || matches!(value, Value::Text(_));
        constants
            .get(text)
            .filter(|_| self.direction != Direction::Output)
            .filter(fits)
            .map_or(text.clone(), spell)
    }

    pub(crate) fn with_unit(&self, text: &Text) -> Text {
        self.unit.map_or(text.clone(), |unit| with_unit(text, unit))
    }

    pub(crate) fn check_literal(&self, text: &Text) -> Result<(), Mismatch> {
        let value = Value::Text(text.clone());
        self.unit.map_or(Ok(()), |_| Duration::from_value(&value).map(drop))?;
        (self.check)(&value)
    }

    /// The value that a manifest's logic gets for a literal: of the port's type or, without one, a number, boolean,
    /// list or record if it spells one.
    pub(crate) fn literal(&self, text: &Text) -> Value {
        let is_plain = !text.contains(char::is_whitespace) || text.trim_start().starts_with(['[', '{']);
        let value = match self.value_type {
            Type::Any if is_plain => yaml::parse_value(text, yaml::LOAD_BYTES)
                .ok()
                .filter(|value| value.as_number().is_some() || text.trim_start().starts_with(['[', '{'])),
            Type::Any => None,
            other => other.convert(text.clone().into()).ok(),
        };
        value.unwrap_or_else(|| text.clone().into())
    }

    pub(crate) fn matches(&self, attribute: &str) -> bool {
        match attribute.strip_prefix(self.name.as_str()) {
            Some(rest) => rest.is_empty() || (self.form == Form::Message && rest.starts_with('.')),
            None => false,
        }
    }
}

/// A value, as an attribute would spell it.
pub(crate) fn spell(value: &Value) -> Text {
    match value {
        Value::List(_) | Value::Message(_) => serde_json::to_string(value).unwrap_or_default().into(),
        Value::Float(number) => arcstr::format!("{number:?}"),
        other => arcstr::format!("{other}"),
    }
}

/// `text` with `unit` after it, if it is a bare number.
pub(super) fn with_unit(text: &Text, unit: &str) -> Text {
    if text.trim().parse().is_ok_and(f64::is_finite) {
        arcstr::format!("{}{unit}", text.trim())
    } else {
        text.clone()
    }
}

/// Whether BehaviorTree.CPP allows a port of this name.
pub(crate) fn is_portable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && is_name(name)
        && !name.contains('.')
        && !["name", "ID"].contains(&name)
}

/// Whether an attribute is a port, and not a hook or an editor's own.
pub(crate) fn is_port(name: &str) -> bool {
    name.starts_with(char::is_alphabetic) && !name.contains(':') && name != "xmlns"
}
