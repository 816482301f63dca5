//! Gives a value that an operator has written the types of the one that it replaces.

use std::sync::Arc;

use super::{Blackboard, Budget, Change, FromValue, Mismatch, PartError, Scope, Slot, Text, Type, Value};

impl Value {
    /// This value in the types of `held`. A ROS message stays one, and keeps the fields that this leaves out.
    pub(crate) fn fitted_to(self, held: &Value) -> Result<Value, PartError> {
        Ok(match (self, held) {
            (Self::Message(fields), Self::Message(message)) if !message.shape.type_name.is_empty() => {
                let mut changed = held.clone();
                for (name, value) in fields.fields() {
                    let fitted = message.get(name).map(|held| value.clone().fitted_to_field(held));
                    let value = fitted.unwrap_or_else(|| Ok(value.clone()))?;
                    changed.change(&[name.clone().into()], Change::Put(value), &Budget::new())?;
                }
                changed
            }
            (record @ Self::Message(_), Self::Message(_)) => record,
            (Self::List(items), Self::List(held)) => {
                // A list may hold anything, so only its messages are a guide.
                let fit = |(at, item): (usize, &Value)| match (item, held.get(at)) {
                    (Self::Message(_), Some(held @ Self::Message(_))) => item.clone().fitted_to(held),
                    _ => Ok(item.clone()),
                };
                items.iter().enumerate().map(fit).collect::<Result<Vec<_>, _>>()?.into()
            }
            (Self::List(items), Self::Bytes(_)) => {
                let byte = |item: &Value| {
                    let byte = i64::from_value(item).ok().and_then(|int| u8::try_from(int).ok());
                    byte.ok_or_else(|| Mismatch::new(item, "an integer from 0 to 255"))
                };
                Self::Bytes(Arc::new(items.iter().map(byte).collect::<Result<_, _>>()?))
            }
            (value, held) if value.has_parts() || held.has_parts() => {
                return Err(Mismatch::new(&value, held.type_name()).into());
            }
            (value, held) => Type::of(held).convert(value)?,
        })
    }

    /// The same for a field of a ROS message, where all items of a list have one type.
    pub(crate) fn fitted_to_field(self, held: &Value) -> Result<Value, PartError> {
        match (&self, held) {
            (Self::List(items), Self::List(held)) if !held.is_empty() => {
                let fit = |(at, item): (usize, &Value)| match (item, held.get(at)) {
                    (_, Some(held)) => item.clone().fitted_to(held),
                    // It must not inherit another item's fields.
                    (Self::Message(_), None) => item.clone().fitted_to(&held[0]).map(|_| item.clone()),
                    (_, None) => item.clone().fitted_to(&held[0]),
                };
                Ok(items.iter().enumerate().map(fit).collect::<Result<Vec<_>, _>>()?.into())
            }
            _ => self.fitted_to(held),
        }
    }
}

impl Blackboard {
    /// The scope and key of each whole entry that viewers can show, whether or not it has a value.
    pub(crate) fn visible_keys(&self) -> impl Iterator<Item = (Scope, &Text)> {
        let wholes = (0..self.slots() as u32).map(Slot).filter(|slot| self.whole(*slot).is_none());
        wholes.filter_map(|slot| self.shown_entry(slot.0 as usize)).map(|(scope, key, _)| (scope, key))
    }

    /// The entry that `slot` is, or is a part of.
    pub(crate) fn outermost(&self, slot: Slot) -> Slot {
        self.whole(slot).map_or(slot, |whole| self.outermost(whole))
    }
}
