//! Values to messages. Without a slot to write to, the same code only checks the value.

use std::sync::Arc;
use std::time::Duration;

use super::scalar::{self, misfit};
use super::{Error, Result, is_yaw, literal};
use crate::blackboard::{Message, Value};
use crate::ros::rcl::{FieldLength, FieldType, ItemType, MessageSlot, MessageType, NumberType};
use crate::yaml::TICK_BYTES;

const TIME: &str = "builtin_interfaces/msg/Time";
const DURATION: &str = "builtin_interfaces/msg/Duration";
/// After Jazzy, Nav2's actions take this where they took a list of poses.
const GOALS: &str = "nav_msgs/msg/Goals";

pub(super) struct Writer {
    pub(super) now: Duration,
}

impl Writer {
    /// `owner` is the message whose field this is.
    pub(super) fn put(
        &self,
        slot: Option<MessageSlot>,
        kind: FieldType,
        owner: &'static MessageType,
        value: &Value,
    ) -> Result<()> {
        if let Some(ty) = kind.message() {
            self.message(slot, ty, value)
        } else if kind.length != FieldLength::Single {
            self.list(slot, kind, owner, value)
        } else {
            let value = scalar::fit(kind.element, owner, value)?;
            if let Some(slot) = slot {
                slot.set(&value);
            }
            Ok(())
        }
    }

    fn list(
        &self,
        mut slot: Option<MessageSlot>,
        kind: FieldType,
        owner: &'static MessageType,
        value: &Value,
    ) -> Result<()> {
        let count = match value {
            Value::List(items) => items.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Text(text) => {
                return self.list(slot, kind, owner, &literal::parse(kind, text, TICK_BYTES)?);
            }
            _ => return Err(misfit(value, kind, "a list")),
        };
        match kind.length {
            FieldLength::Fixed(size) if count != size => {
                return Err(Error::new(format!("{kind} needs exactly {size} items, not {count}")));
            }
            FieldLength::Bounded(bound) if count > bound => {
                return Err(Error::new(format!("{kind} holds at most {bound} items, not {count}")));
            }
            _ => {}
        }
        if let (Value::Bytes(bytes), ItemType::Number(NumberType::U8)) = (value, kind.element) {
            if let Some(slot) = slot {
                slot.set_bytes(bytes);
            }
            return Ok(());
        }
        if let Some(slot) = &mut slot {
            slot.resize(count);
        }
        let mut put = |index: usize, item: &Value| {
            let slot = slot.as_mut().map(|slot| slot.reborrow().item(index));
            self.put(slot, FieldType::single(kind.element), owner, item)
                .map_err(|error| error.within(format_args!("[{index}]")))
        };
        match value {
            Value::List(items) => items.iter().enumerate().try_for_each(|(index, item)| put(index, item)),
            Value::Bytes(bytes) => {
                bytes.iter().enumerate().try_for_each(|(index, byte)| put(index, &(*byte).into()))
            }
            _ => Ok(()),
        }
    }

    fn message(&self, slot: Option<MessageSlot>, ty: &'static MessageType, value: &Value) -> Result<()> {
        let kind = FieldType::single(ItemType::Message(ty));
        match (value, ty.name()) {
            (Value::Message(message), _) => self.fields(slot, ty, message),
            (Value::List(_), GOALS) => {
                self.message(slot, ty, &Value::mapping([("goals".into(), value.clone())]))
            }
            (Value::Text(text), TIME) if text.trim() == "now" => time(slot, ty, self.now.as_nanos() as i128)
                .ok_or_else(|| Error::new("the time does not fit a stamp")),
            (Value::Text(text), _) => self.message(slot, ty, &literal::parse(kind, text, TICK_BYTES)?),
            (_, TIME | DURATION) => {
                let nanoseconds = match value {
                    Value::Int(seconds) => Some(i128::from(*seconds) * 1_000_000_000),
                    // The fraction is scaled by itself, since a date in nanoseconds has more digits than a float.
                    Value::Float(seconds) if seconds.abs() < 1e10 => Some(
                        seconds.trunc() as i128 * 1_000_000_000 + (seconds.fract() * 1e9).round() as i128,
                    ),
                    _ => None,
                };
                let needed = if ty.name() == TIME {
                    "`now`, or 0 to 2147483647 seconds"
                } else {
                    "a number of seconds within 68 years"
                };
                nanoseconds
                    .and_then(|nanoseconds| time(slot, ty, nanoseconds))
                    .ok_or_else(|| misfit(value, kind, needed))
            }
            _ => Err(misfit(value, kind, "a message")),
        }
    }

    /// Fields are matched by name, and those that are not named stay as they are.
    fn fields(
        &self,
        mut slot: Option<MessageSlot>,
        ty: &'static MessageType,
        message: &Message,
    ) -> Result<()> {
        let same_type = Arc::ptr_eq(&message.shape, ty.shape());
        if same_type && slot.is_none() {
            return Ok(());
        }
        for (position, (name, value)) in message.fields().enumerate() {
            let slot = slot.as_mut().map(MessageSlot::reborrow);
            match if same_type { Some(position) } else { ty.position(name) } {
                Some(index) => {
                    self.put(slot.map(|slot| slot.field(index)), ty.fields()[index].kind, ty, value)
                }
                None if is_yaw(ty, name) && message.values.len() == 1 => yaw(slot, ty, value),
                None if is_yaw(ty, name) => {
                    Err(Error::new("a quaternion takes either `yaw` or its own fields"))
                }
                None => return Err(Error::no_field(ty, name)),
            }
            .map_err(|error| error.within(format_args!(".{name}")))?;
        }
        Ok(())
    }
}

/// Sets a Time or a Duration, if it is in range. The nanoseconds of a negative one count forwards.
fn time(slot: Option<MessageSlot>, ty: &MessageType, nanoseconds: i128) -> Option<()> {
    let seconds = i32::try_from(nanoseconds.div_euclid(1_000_000_000))
        .ok()
        .filter(|seconds| *seconds >= 0 || ty.name() == DURATION)?;
    if let Some(mut slot) = slot {
        slot.reborrow().field(0).set(&seconds.into());
        slot.field(1).set(&Value::Int(nanoseconds.rem_euclid(1_000_000_000) as i64));
    }
    Some(())
}

/// Sets a quaternion to a rotation about z.
pub(super) fn yaw(slot: Option<MessageSlot>, ty: &'static MessageType, value: &Value) -> Result<()> {
    let angle = match scalar::fit(ItemType::Number(NumberType::F64), ty, value)? {
        Value::Float(angle) if angle.is_finite() => angle,
        _ => return Err(misfit(value, "a yaw", "a finite angle")),
    };
    if let Some(mut slot) = slot {
        let (z, w) = (angle / 2.0).sin_cos();
        for (index, part) in [0.0, 0.0, z, w].into_iter().enumerate() {
            slot.reborrow().field(index).set(&part.into());
        }
    }
    Ok(())
}
