//! The ports of a manifest's node.

use super::entry::MappingEntry;
use super::is_name;
use crate::blackboard::{Constants, TIME_UNITS, Text, Value};
use crate::catalog::port::{Direction, Form, Port};
use crate::source::Fault;
use crate::source::xml::key_of;
use crate::yaml::Content;

const DIRECTIONS: [(&str, Direction); 3] =
    [("in", Direction::Input), ("out", Direction::Output), ("inout", Direction::InOut)];

type MakePort = fn(&str) -> Port;

const TYPES: [(&str, MakePort); 4] = [
    ("bool", Port::input::<bool>),
    ("int", Port::input::<i64>),
    ("double", Port::input::<f64>),
    ("string", Port::input::<Text>),
];

/// A port, as it is written.
pub(super) struct PortEntry<'a> {
    pub entry: MappingEntry<'a>,
    pub field: Option<Text>,
    pub required: Option<bool>,
    direction: Option<Direction>,
    typed: Option<MakePort>,
    default: Option<Text>,
    unit: Option<&'static str>,
    description: Option<Text>,
    also: Option<Text>,
}

impl<'a> PortEntry<'a> {
    pub fn read(entry: MappingEntry<'a>, constants: &Constants) -> Result<Self, Fault> {
        const KEYS: [&str; 8] =
            ["field", "direction", "type", "default", "unit", "description", "required", "also"];
        if !is_name(&entry.name) || matches!(entry.name.as_str(), "name" | "ID") {
            return Err(entry.fault(format_args!("`{}` cannot be the name of a port", entry.name)));
        }
        let (field, required, direction, typed, default, unit, description, also) = Default::default();
        let mut port = Self { entry, field, required, direction, typed, default, unit, description, also };
        if !matches!(port.entry.value.content, Content::Mapping(_)) && !port.entry.value.is_null() {
            match choose(&port.entry, &DIRECTIONS) {
                Ok(direction) => port.direction = Some(direction),
                Err(_) => port.field = Some(port.entry.text()?),
            }
            return Ok(port);
        }
        for key in port.entry.entries()? {
            match key.name.as_str() {
                "field" => port.field = Some(key.text()?),
                "direction" => port.direction = Some(choose(&key, &DIRECTIONS)?),
                "type" => port.typed = Some(choose(&key, &TYPES)?),
                "default" => port.default = Some(key.text()?),
                "unit" => port.unit = Some(choose(&key, &TIME_UNITS.map(|(unit, _)| (unit, unit)))?),
                "description" => port.description = Some(key.prose()?),
                "also" => port.also = Some(key.text()?),
                "required" => port.required = Some(choose(&key, &[("true", true), ("false", false)])?),
                name => {
                    return Err(key.fault(format_args!("a port has no key `{name}`")).suggest(name, KEYS));
                }
            }
        }
        let value_type = port.typed.map_or(Port::input::<Value>(""), |typed| typed(""));
        port.default = port.default.map(|default| value_type.with_constant(&default, constants));
        Ok(port)
    }

    /// The port, if it stands for the attribute `target` of a ROS leaf.
    pub fn standing_for(&self, target: &Port, field: &Text) -> Result<Port, Fault> {
        if self.typed.is_some() || self.direction.is_some_and(|direction| direction != target.direction) {
            return Err(self.entry.fault(format_args!("`{field}` decides the port's type and direction")));
        }
        self.complete(Port { description: field.clone(), ..target.clone() }, false)
    }

    /// The port, if it stands for no attribute. An input without a default is required if `logic` names it.
    pub fn plain(&self, logic: &str) -> Result<Port, Fault> {
        if let Some(field) = &self.field {
            let message =
                format_args!("only a ROS leaf has fields; expected `in`, `out` or `inout`, found `{field}`");
            return Err(self.entry.fault(message));
        }
        let direction = self.direction.unwrap_or(Direction::Input);
        let mut words = logic.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_needed = direction != Direction::Output && words.any(|word| word == self.entry.name);
        self.complete(Port { direction, ..self.typed.unwrap_or(Port::input::<Value>)("") }, is_needed)
    }

    fn complete(&self, base: Port, is_needed: bool) -> Result<Port, Fault> {
        let MappingEntry { name, .. } = &self.entry;
        let mut port = Port {
            name: name.clone(),
            required: self.required.unwrap_or(is_needed) && self.default.is_none(),
            form: Form::Plain,
            description: self.description.clone().unwrap_or(base.description.clone()),
            unit: self.unit,
            also: self.also.clone(),
            ..base
        };
        if self.unit.is_some() && (self.typed.is_some() || port.direction != Direction::Input) {
            return Err(self.entry.fault("a port with a `unit` is an input, and takes no `type`"));
        }
        port.default = self.default.as_ref().map(|default| port.with_unit(default));
        if let Some(default) = &port.default {
            check(&self.entry, self.field.as_ref().unwrap_or(name), default, &port)?;
        }
        Ok(port)
    }
}

/// Checks what a manifest gives to the attribute `name`.
pub(super) fn check(entry: &MappingEntry, name: &str, value: &Text, port: &Port) -> Result<(), Fault> {
    match (key_of(name, value), port.direction) {
        (Some(_), _) => Ok(()),
        (None, Direction::Output) => {
            Err(entry.fault(format_args!("`{name}` is an output, so it takes a key: \"{{key}}\"")))
        }
        _ => port.check_literal(value).map_err(|cause| entry.fault(format_args!("`{name}`: {cause}"))),
    }
}

fn choose<T: Copy>(entry: &MappingEntry, choices: &[(&str, T)]) -> Result<T, Fault> {
    let text = entry.text()?;
    choices.iter().find(|(word, _)| text == *word).map(|(_, choice)| *choice).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        entry.fault(format_args!("`{}` is one of {}, not `{text:.60}`", entry.name, words.join(", ")))
    })
}
