//! Lists and messages as BehaviorTree.CPP and Nav2 spell them: all their single values in order, joined by `;`.

use std::iter::Peekable;
use std::str::SplitTerminator;

use crate::blackboard::Value;
use crate::ros::rcl::{FieldLength, FieldType, MessageType};

type Tokens<'a> = Peekable<SplitTerminator<'a, char>>;

/// Whether `text` is spelled so, and not in YAML. A list of single values may have one or none, and so no `;`.
pub(super) fn is_used(kind: FieldType, text: &str) -> bool {
    let is_plain_list =
        kind.length != FieldLength::Single && FieldType::single(kind.element).message().is_none();
    !text.trim_start().starts_with(['[', '{']) && (is_plain_list || text.contains(';'))
}

/// The single values are left as text. A list takes all that follow, unless its length is fixed.
pub(super) fn parse(kind: FieldType, text: &str, limit: usize) -> Result<Value, String> {
    if text.len() > limit {
        return Err(format!("it is longer than {} KiB", limit / 1024));
    }
    let mut parts = text.trim().split_terminator(';').peekable();
    let value = read(kind, &mut parts)?;
    match parts.count() {
        0 => Ok(value),
        1 => Err("it has one value too many".into()),
        excess => Err(format!("it has {excess} values too many")),
    }
}

fn read(kind: FieldType, parts: &mut Tokens) -> Result<Value, String> {
    let item = FieldType::single(kind.element);
    match (kind.length, item.message()) {
        (FieldLength::Single, Some(ty)) if ty.name() == "builtin_interfaces/msg/Time" => stamp(next(parts)?),
        (FieldLength::Single, Some(ty)) => message(ty, parts),
        (FieldLength::Single, None) => next(parts).map(Value::from),
        (FieldLength::Fixed(count), _) => {
            (0..count).map(|_| read(item, parts)).collect::<Result<Vec<_>, _>>().map(Value::from)
        }
        (_, Some(ty)) if ty.fields().is_empty() => Ok(Vec::new().into()),
        _ => std::iter::from_fn(|| parts.peek().is_some().then(|| read(item, parts)))
            .collect::<Result<Vec<_>, _>>()
            .map(Value::from),
    }
}

fn message(ty: &MessageType, parts: &mut Tokens) -> Result<Value, String> {
    let mut fields = Vec::new();
    for field in ty.fields() {
        let value = read(field.kind, parts).map_err(|cause| format!("`{}`: {cause}", field.name))?;
        fields.push((field.name.clone(), value));
    }
    Ok(Value::mapping(fields))
}

fn next<'a>(parts: &mut Tokens<'a>) -> Result<&'a str, String> {
    parts.next().map(str::trim).ok_or_else(|| "a value is missing".into())
}

fn stamp(text: &str) -> Result<Value, String> {
    match text.parse::<u64>() {
        Ok(time) => Ok(Value::mapping([
            ("sec".into(), (time / 1_000_000_000).into()),
            ("nanosec".into(), (time % 1_000_000_000).into()),
        ])),
        Err(_) if text == "now" => Ok(text.into()),
        Err(_) => Err("expected `now` or a whole number of nanoseconds".into()),
    }
}
