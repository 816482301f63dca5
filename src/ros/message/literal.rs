//! Lists and messages in YAML flow syntax.
//!
//! The field's type guides the reading, so that `[1.10, no]` stays as it is written in a list of strings.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Error, Result, scalar};
use crate::blackboard::{Text, Value};
use crate::ros::rcl::{Element, Kind, Length};
use crate::text::printable;

/// Far deeper than any message. The YAML scanner's time grows with the square of the depth.
const MAX_DEPTH: i64 = 200;

/// Reads a list or a message. Its scalars are left as text. The result is text only if it is `now`, for a stamp.
pub(super) fn parse(kind: Kind, text: &str) -> Result<Value> {
    let mut depths = text.bytes().scan(0, |depth, byte| {
        *depth = (*depth + i64::from(b"[{".contains(&byte)) - i64::from(b"]}".contains(&byte))).max(0);
        Some(*depth)
    });
    if depths.any(|depth| depth > MAX_DEPTH) {
        return Err(Error::new(format!("brackets are nested more than {MAX_DEPTH} deep")));
    }
    let unreadable = |cause: &dyn fmt::Display| {
        Error::new(format!("cannot read `{}` as {kind}: {cause}", printable(&Value::from(text).abridged(60))))
    };
    if text.trim().is_empty() {
        return Err(unreadable(&format_args!("expected {}", &Seed(kind) as &dyn de::Expected)));
    }
    Seed(kind).deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| unreadable(&error))
}

#[derive(Clone, Copy)]
struct Seed(Kind);

impl Seed {
    fn is(self, name: &str) -> bool {
        self.0.message().and_then(|ty| ty.name().strip_prefix("builtin_interfaces/msg/")) == Some(name)
    }
}

impl<'de> DeserializeSeed<'de> for Seed {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> std::result::Result<Value, D::Error> {
        match (self.0.element, self.0.length) {
            (Element::Message(_), Length::Single) => input.deserialize_any(self),
            (_, Length::Single) => input.deserialize_str(self),
            _ => input.deserialize_seq(self),
        }
    }
}

impl<'de> Visitor<'de> for Seed {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.0.element, self.0.length) {
            _ if self.is("Time") => "`now` or a number of seconds",
            _ if self.is("Duration") => "a number of seconds",
            (Element::Message(_), Length::Single) => "a message such as {field: value}",
            (_, Length::Single) => "a single value",
            _ => "a list such as [1, 2]",
        })
    }

    fn visit_i64<E>(self, number: i64) -> std::result::Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> std::result::Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> std::result::Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<Value, E> {
        if self.0.message().is_none() || (self.is("Time") && text == "now") {
            return Ok(text.into());
        }
        scalar::parse(text).ok_or_else(|| E::invalid_type(de::Unexpected::Str(text), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> std::result::Result<Value, A::Error> {
        if self.0.length == Length::Single {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(Seed(Kind::single(self.0.element)))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> std::result::Result<Value, A::Error> {
        let ty = self.0.message().ok_or_else(|| de::Error::invalid_type(de::Unexpected::Map, &self))?;
        let mut fields: Vec<(Text, Value)> = Vec::new();
        while let Some(name) = input.next_key::<Text>()? {
            if fields.iter().any(|(earlier, _)| *earlier == name) {
                return Err(de::Error::custom(format_args!("`{name}` is given twice")));
            }
            let kind = match ty.position(&name) {
                Some(index) => ty.fields()[index].kind,
                None if super::is_yaw(ty, &name) => Kind::single(Element::String(None)),
                None => return Err(de::Error::custom(Error::no_field(ty, &name))),
            };
            fields.push((name, input.next_value_seed(Seed(kind))?));
        }
        Ok(Value::mapping(fields))
    }
}
