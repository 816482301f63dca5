//! The way from a message to one of its parts.

use std::time::Duration;

use super::constants::constant;
use super::write::{Writer, yaw};
use super::{Error, Result, is_yaw, literal, read};
use crate::blackboard::{KeyType, Value};
use crate::ros::rcl::{FieldLength, FieldType, ItemType, MessageSlot, MessageType, Native, NumberType, View};
use crate::yaml;

/// Writing an item makes all those before it, so an index has a limit.
const MAX_INDEX: usize = 99_999;

/// A checked path such as `pose.position.x` or `poses[0]`. The empty path is the whole message.
#[derive(Clone, Debug)]
pub struct FieldPath {
    steps: Vec<FieldStep>,
    /// The path goes on from the quaternion that `steps` reach to its yaw.
    yaw: bool,
    kind: FieldType,
    /// The message that has the last field, whose constants can be named.
    owner: &'static MessageType,
}

#[derive(Clone, Copy, Debug)]
enum FieldStep {
    Field(usize),
    Item(usize),
}

impl FieldPath {
    /// Checks `text` against the type.
    pub fn parse(ty: &'static MessageType, text: &str) -> Result<Self> {
        let mut path =
            Self { steps: Vec::new(), yaw: false, kind: FieldType::single(ItemType::Message(ty)), owner: ty };
        let mut previous = "";
        for part in text.split('.').filter(|_| !text.is_empty()) {
            let (name, index) =
                part.split_once('[').map_or((part, None), |(name, index)| (name, Some(index)));
            path.enter_field(previous, name)?;
            if let Some(index) = index {
                path.enter_item(name, index)?;
            }
            previous = part;
        }
        Ok(path)
    }

    fn enter_field(&mut self, previous: &str, name: &str) -> Result<()> {
        let Some(ty) = self.kind.message() else {
            let hint = match self.kind.length {
                FieldLength::Single => String::new(),
                _ => format!("; name an item, as in `{previous}[0]`"),
            };
            return Err(Error::new(format!(
                "`{previous}` is of type {}, which has no fields{hint}",
                self.kind
            )));
        };
        self.owner = ty;
        if let Some(index) = ty.position(name) {
            self.steps.push(FieldStep::Field(index));
            self.kind = ty.fields()[index].kind;
        } else if is_yaw(ty, name) {
            self.yaw = true;
            self.kind = FieldType::single(ItemType::Number(NumberType::F64));
        } else {
            return Err(Error::no_field(ty, name));
        }
        Ok(())
    }

    fn enter_item(&mut self, name: &str, index: &str) -> Result<()> {
        let kind = self.kind;
        let last = match kind.length {
            FieldLength::Single => {
                return Err(Error::new(format!("`{name}` is of type {kind}, which is not a list")));
            }
            FieldLength::Fixed(count) | FieldLength::Bounded(count) => count.saturating_sub(1),
            FieldLength::Unbounded => MAX_INDEX,
        };
        let index =
            index.strip_suffix(']').and_then(|index| index.parse().ok()).filter(|index| *index <= last);
        let index = index
            .ok_or_else(|| Error::new(format!("`{name}` ({kind}) takes an index from [0] to [{last}]")))?;
        self.steps.push(FieldStep::Item(index));
        self.kind = FieldType::single(kind.element);
        Ok(())
    }

    pub(super) fn is_message(&self) -> bool {
        self.kind.message().is_some()
    }

    pub(super) fn is_list(&self) -> bool {
        self.kind.length != FieldLength::Single
    }

    /// The type of this part.
    pub(crate) fn key_type(&self) -> KeyType {
        super::key_type::of(self.kind)
    }

    /// How many steps it takes. Where parts overlap, write the shallower one first.
    pub fn depth(&self) -> usize {
        self.steps.len() + usize::from(self.yaw)
    }

    /// Reads this part of `message`, and no other. It fails if a list is too short.
    pub fn read(&self, message: View) -> Result<Value> {
        let part = self.steps.iter().try_fold(message, |view, step| match *step {
            FieldStep::Field(index) => Ok(view.field(index)),
            FieldStep::Item(index) => view.item(index).ok_or_else(|| {
                Error::new(format!("there is no item [{index}] in a list of {}", view.items().len()))
            }),
        })?;
        Ok(if self.yaw { read::yaw(part) } else { read(part) })
    }

    /// What this part is by default. For an item, that is the default of its type.
    pub fn default(&self, ty: &'static MessageType) -> Result<Value> {
        let mut message = Native::new(ty);
        self.slot(&mut message);
        self.read(message.view())
    }

    /// Turns a literal into a value that is known to fit.
    pub fn literal(&self, text: &str) -> Result<Value> {
        let value = match (self.kind.element, self.kind.length) {
            // Only a literal can name a string constant: text from the blackboard is data.
            (ItemType::String(_) | ItemType::WideString(_), FieldLength::Single) => {
                constant(self.owner, text)
                    .filter(|value| matches!(value, Value::Text(_)))
                    .unwrap_or(text.into())
            }
            (ItemType::Bool | ItemType::Number(_), FieldLength::Single) => text.into(),
            _ => literal::parse(self.kind, text, yaml::LOAD_BYTES)?,
        };
        self.check(&value)?;
        Ok(value)
    }

    /// Says whether `value` fits. Bytes, and messages that were read from ROS, pass in constant time.
    pub fn check(&self, value: &Value) -> Result<()> {
        self.put(None, value, Duration::ZERO)
    }

    /// Writes this part of `message`. A stamp that is `now` gets that time.
    pub fn write(&self, message: &mut Native, value: &Value, now: Duration) -> Result<()> {
        self.put(Some(self.slot(message)), value, now)
    }

    /// Lengthens the lists on the way, as needed.
    fn slot<'a>(&self, message: &'a mut Native) -> MessageSlot<'a> {
        self.steps.iter().fold(message.slot(), |slot, step| match *step {
            FieldStep::Field(index) => slot.field(index),
            FieldStep::Item(index) => slot.item(index),
        })
    }

    fn put(&self, slot: Option<MessageSlot>, value: &Value, now: Duration) -> Result<()> {
        if self.yaw {
            yaw(slot, self.owner, value)
        } else {
            Writer { now }.put(slot, self.kind, self.owner, value)
        }
    }
}
