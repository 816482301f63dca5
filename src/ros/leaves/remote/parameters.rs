//! Reads and sets another node's parameters.

use super::{RemoteClient, ServiceName, field};
use crate::blackboard::{Text, Value};
use crate::ros::rcl::Native;
use crate::tree::Failure;
use crate::worker::Outcome;
use crate::yaml;

pub(super) const GET: ServiceName = ("get_parameters", "rcl_interfaces/srv/GetParameters");
pub(super) const DESCRIBE: ServiceName = ("describe_parameters", "rcl_interfaces/srv/DescribeParameters");
pub(super) const SET: ServiceName = ("set_parameters", "rcl_interfaces/srv/SetParameters");

/// The types of parameter, in the order of their codes, which start at 1. Each is held in the field `<type>_value`.
const TYPES: [&str; 9] = [
    "bool",
    "integer",
    "double",
    "string",
    "byte_array",
    "bool_array",
    "integer_array",
    "double_array",
    "string_array",
];

/// The type whose code is at `path`. A node may answer for an unknown parameter with an empty list.
fn type_at(response: &Native, path: &str) -> Option<&'static str> {
    TYPES.get(field::<usize>(response, path).ok()?.checked_sub(1)?).copied()
}

pub(super) async fn get(caller: RemoteClient, name: Text) -> Result<Value, Failure> {
    let response = caller.call(GET, &[("names[0]", name.clone().into())]).await?;
    let ty = type_at(&response, "values[0].type")
        .ok_or_else(|| format!("{} has no value for the parameter `{name}`", caller.node))?;
    field(&response, &format!("values[0].{ty}_value"))
}

/// The value takes the parameter's type. If that is open, a literal is read as YAML, and the value decides.
pub(super) async fn set(caller: RemoteClient, name: Text, mut value: Value, is_literal: bool) -> Outcome {
    let blame = |cause: &str| format!("cannot set `{name}` of {}: {cause}", caller.node);
    let described = caller.call(DESCRIBE, &[("names[0]", name.clone().into())]).await?;
    let present = type_at(&described, "descriptors[0].type");
    let ty = match present.filter(|_| !field(&described, "descriptors[0].dynamic_typing").unwrap_or(true)) {
        Some(fixed) => fixed,
        None => {
            if let (Value::Text(text), true) = (&value, is_literal) {
                let parsed = yaml::parse_value(text, yaml::TICK_BYTES).ok();
                value =
                    parsed.filter(|parsed| type_of(parsed).is_some_and(|ty| ty != "string")).unwrap_or(value);
            }
            match (type_of(&value), present) {
                (Some("integer"), Some(real @ "double"))
                | (Some("integer_array"), Some(real @ "double_array")) => real,
                (_, Some(list)) if value.length() == Some(0) && list.ends_with("_array") => list,
                (own, _) => {
                    own.ok_or_else(|| blame("a parameter holds a single value, or a list of them"))?
                }
            }
        }
    };
    let code = TYPES.iter().zip(1_u8..).find(|(known, _)| **known == ty).map_or(0, |(_, code)| code);
    let place = format!("parameters[0].value.{ty}_value");
    let fields = [
        ("parameters[0].name", name.clone().into()),
        ("parameters[0].value.type", code.into()),
        (&place, value),
    ];
    let response = caller.call(SET, &fields).await.map_err(|failure| blame(failure.reason()))?;
    match (field(&response, "results[0].successful")?, field::<Text>(&response, "results[0].reason")?) {
        (true, _) => Ok(()),
        (false, reason) if reason.is_empty() => Err(blame("it refused, and gave no reason").into()),
        (false, reason) => Err(blame(&format!("it refused: {reason:.300}")).into()),
    }
}

fn type_of(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Bool(_) => "bool",
        Value::Int(_) | Value::UInt(_) => "integer",
        Value::Float(_) => "double",
        Value::Text(_) => "string",
        Value::Bytes(_) => "byte_array",
        Value::List(items) if items.is_empty() => "string_array",
        Value::List(items) => {
            let all =
                |types: &[&str]| items.iter().all(|item| type_of(item).is_some_and(|ty| types.contains(&ty)));
            let lists: [(&[_], _); 4] = [
                (&["bool"], "bool_array"),
                (&["integer"], "integer_array"),
                (&["integer", "double"], "double_array"),
                (&["string"], "string_array"),
            ];
            lists.into_iter().find(|(types, _)| all(types))?.1
        }
        Value::Message(_) => return None,
    })
}
