//! The constants of messages. Type support leaves them out, so they are read from the installed `.idl` files.

use std::collections::BTreeMap;
use std::fs;

use parking_lot::Mutex;

use super::scalar;
use crate::blackboard::Value;
use crate::ros::rcl::{ItemType, MessageType, TypeName};
use crate::text::nearest;
use crate::yaml;

type ConstantList = [(String, Value)];

/// The value of a constant of `owner`, or of one in another message, such as `action_msgs/msg/GoalStatus.STATUS_ABORTED`.
/// The parts of a service or an action see each other's constants.
pub(super) fn constant(owner: &'static MessageType, name: &str) -> Option<Value> {
    let (owner, name) = match name.rsplit_once('.') {
        Some((ty, name)) => (MessageType::load(ty).ok()?, name),
        None => (owner, name),
    };
    constants(owner).iter().find(|(known, _)| known == name).map(|(_, value)| value.clone())
}

/// The value of a constant of `ty`, or else of the first message within it that has one of that name.
pub fn constant_within(ty: &'static MessageType, name: &str) -> Option<Value> {
    let within = |element| match element {
        ItemType::Message(ty) => constant_within(ty, name),
        _ => None,
    };
    constant(ty, name).or_else(|| ty.fields().iter().find_map(|field| within(field.kind.element)))
}

/// The name of the one constant of `owner` that has `value`, if there is just one.
pub fn constant_name(owner: &'static MessageType, value: &Value) -> Option<&'static str> {
    let mut names =
        constants(owner).iter().filter(|(_, known)| known == value).map(|(name, _)| name.as_str());
    names.next().filter(|_| names.next().is_none())
}

pub(super) fn nearest_constant(owner: &'static MessageType, name: &str) -> Option<&'static str> {
    nearest(name, constants(owner).iter().map(|(name, _)| name.as_str()))
}

fn constants(ty: &'static MessageType) -> &'static ConstantList {
    static READ: Mutex<BTreeMap<&str, &ConstantList>> = Mutex::new(BTreeMap::new());
    READ.lock().entry(ty.name()).or_insert_with(|| read(ty).unwrap_or_default().leak())
}

fn read(ty: &MessageType) -> Option<Vec<(String, Value)>> {
    let (folder, name) = ty.name().rsplit_once('/')?;
    let (_, kind) = folder.split_once('/')?;
    let interface = name.split('_').next()?;
    let file = TypeName::find(&format!("{folder}/{interface}"), kind).ok()?.idl_file();
    Some(parse(&fs::read_to_string(file).ok()?, name))
}

/// The constants of a file, those of `message` first. rosidl writes each on a line of its own.
fn parse(idl: &str, message: &str) -> Vec<(String, Value)> {
    let (mut own, mut others, mut module) = (Vec::new(), Vec::new(), "");
    for line in idl.lines().map(str::trim) {
        if let Some(opened) = line.strip_prefix("module ") {
            module = opened.split_whitespace().next().unwrap_or_default();
        } else if let Some(constant) = line.strip_prefix("const ").and_then(declaration) {
            if module.strip_suffix("_Constants") == Some(message) { &mut own } else { &mut others }
                .push(constant);
        }
    }
    own.extend(others);
    own
}

fn declaration(text: &str) -> Option<(String, Value)> {
    let (typed_name, value) = text.split_once('=')?;
    let value = value.trim().strip_suffix(';')?;
    let value = if value.starts_with('"') {
        yaml::parse_value(value, yaml::LOAD_BYTES).ok()?
    } else {
        scalar::parse(value)?
    };
    Some((typed_name.split_whitespace().last()?.into(), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_sees_its_own_constants_before_those_of_its_siblings() {
        let idl = "module A_Goal_Constants {\n const int8 X = 1;\n const string S = \"a = \\\"b\\\";\";\n };\n\
                   module A_Result_Constants {\n \"const int8 X = 3;\"\n const int8 X = 2;\n };";
        let found = parse(idl, "A_Result");
        assert_eq!(
            found,
            [("X".into(), 2.into()), ("X".into(), 1.into()), ("S".into(), "a = \"b\";".into())]
        );
    }
}
