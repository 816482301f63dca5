//! Lists and messages in YAML flow syntax.
//!
//! The field's type guides the reading, so that `[1.10, no]` stays as it is written in a list of strings.

use super::{Error, Result, scalar, semicolons};
use crate::blackboard::{Value, seconds_with_unit};
use crate::ros::rcl::{FieldLength, FieldType, ItemType};
use crate::text::printable;
use crate::yaml::{self, Content, Key, Yaml};

/// Reads a list or a message of at most `limit` bytes. Its scalars are left as text. The result is text only if it is
/// `now`, for a stamp.
pub(super) fn parse(kind: FieldType, text: &str, limit: usize) -> Result<Value> {
    let from_yaml =
        |text| yaml::parse(text, limit).and_then(|node| read(kind, &node)).map_err(|cause| cause.to_string());
    let value = match text.trim_start().strip_prefix("json:") {
        Some(json) => from_yaml(json),
        None if semicolons::is_used(kind, text) => semicolons::parse(kind, text, limit),
        None => from_yaml(text),
    };
    value.map_err(|cause| {
        Error::new(format!("cannot read `{}` as {kind}: {cause}", printable(&Value::from(text).abridged(60))))
    })
}

fn read(kind: FieldType, node: &Yaml) -> std::result::Result<Value, yaml::Error> {
    let builtin = kind.message().and_then(|ty| ty.name().strip_prefix("builtin_interfaces/msg/"));
    let is_list = kind.length != FieldLength::Single;
    let value = match (&node.content, kind.message()) {
        (Content::List(items), _) if is_list => {
            let items = items.iter().map(|item| read(FieldType::single(kind.element), item));
            Some(items.collect::<std::result::Result<Vec<_>, _>>()?.into())
        }
        (Content::Mapping(entries), Some(ty)) => {
            let field = |(key, value): &(Key, Yaml)| {
                let kind = match ty.position(&key.name) {
                    Some(index) => ty.fields()[index].kind,
                    None if super::is_yaw(ty, &key.name) => FieldType::single(ItemType::String(None)),
                    None => return Err(key.error(Error::no_field(ty, &key.name))),
                };
                Ok((key.name.clone(), read(kind, value)?))
            };
            // BehaviorTree.CPP's JSON names each message's type.
            let entries = entries.iter().filter(|(key, _)| key.name != "__type");
            Some(Value::mapping(entries.map(field).collect::<std::result::Result<Vec<_>, _>>()?))
        }
        (Content::Scalar { text, .. }, Some(_)) if builtin != Some("Time") || text != "now" => {
            let with_unit = seconds_with_unit(&text.clone().into()).filter(|_| builtin == Some("Duration"));
            with_unit.map(Value::Float).or_else(|| scalar::parse(text))
        }
        (Content::Scalar { text, .. }, _) if !is_list => Some(text.clone().into()),
        _ => None,
    };
    value.ok_or_else(|| {
        node.error(match builtin {
            Some("Time") => "expected `now` or a number of seconds",
            Some("Duration") => "expected a number of seconds",
            _ if is_list => "expected a list such as [1, 2]",
            _ if kind.message().is_some() => "expected a message such as {field: value}",
            _ => "expected a single value",
        })
    })
}
