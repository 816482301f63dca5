//! The types of fields, as the loader follows them through the blackboard.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::blackboard::{KeyType, Layout};
use crate::ros::rcl::{FieldLength, FieldType, ItemType, MessageType};

type Known = BTreeMap<&'static str, &'static KeyType>;

/// The type of what is read from a field of this kind.
pub(super) fn of(kind: FieldType) -> KeyType {
    /// Like the message types themselves, each is made once and lives for ever.
    static KNOWN: Mutex<Known> = Mutex::new(BTreeMap::new());
    field(kind, &mut KNOWN.lock())
}

fn field(kind: FieldType, known: &mut Known) -> KeyType {
    let item = match kind.element {
        ItemType::Bool | ItemType::Number(_) => &KeyType::Number,
        ItemType::String(_) | ItemType::WideString(_) => &KeyType::Text,
        ItemType::Message(ty) => message(ty, known),
    };
    if kind.length == FieldLength::Single { *item } else { KeyType::List(Some(item)) }
}

fn message(ty: &'static MessageType, known: &mut Known) -> &'static KeyType {
    if !known.contains_key(ty.name()) {
        let fields: Vec<_> =
            ty.fields().iter().map(|one| (one.name.as_str(), field(one.kind, known))).collect();
        let layout = Box::leak(Box::new(Layout { name: ty.name(), fields: fields.leak() }));
        known.insert(ty.name(), Box::leak(Box::new(KeyType::Message(layout))));
    }
    known[ty.name()]
}
