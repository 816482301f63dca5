//! Messages to values.

use std::sync::Arc;

use crate::blackboard::{Excerpt, Message, Value};
use crate::ros::rcl::{FieldLength, ItemType, View};

/// Converts a part of a message.
pub fn read(part: View) -> Value {
    read_first(part, usize::MAX)
}

/// A part of a message as text of about `limit` bytes at most, without converting long lists.
pub fn summary(part: View, limit: usize) -> String {
    // An item and its comma take three bytes or more, so the cut in the text comes before that in a list.
    read_first(part, limit / 3 + 1).abridged(limit)
}

/// As much of a message as viewers keep, without converting a long list that they would not.
pub fn excerpt(part: View) -> Excerpt {
    match left_after(part, Excerpt::MAX_BYTES) {
        Some(_) => Excerpt::of(read(part)),
        None => Excerpt::cut(&read_first(part, Excerpt::ITEMS)),
    }
}

/// What is `left` of a number of bytes after the least that `part` takes as JSON, whatever its numbers and strings are.
fn left_after(part: View, left: usize) -> Option<usize> {
    match (part.kind().element, part.kind().length) {
        (ItemType::Message(ty), FieldLength::Single) => {
            ty.shape().fields.iter().enumerate().try_fold(left, |left, (index, name)| {
                left_after(part.field(index), left.checked_sub(name.len() + 4)?)
            })
        }
        (_, FieldLength::Single) => left.checked_sub(1),
        (ItemType::Message(_), _) => part.items().try_fold(left, |left, item| left_after(item, left)),
        _ => left.checked_sub(2 * part.items().len()),
    }
}

/// Reads no more than `count` items of any list.
fn read_first(part: View, count: usize) -> Value {
    match (part.kind().element, part.kind().length) {
        (ItemType::Message(ty), FieldLength::Single) => {
            let values = (0..ty.fields().len()).map(|index| read_first(part.field(index), count)).collect();
            Value::Message(Arc::new(Message { shape: ty.shape().clone(), values }))
        }
        (_, FieldLength::Single) => part.scalar(),
        _ => match part.bytes() {
            Some(bytes) => Value::Bytes(Arc::new(bytes[..bytes.len().min(count)].to_vec())),
            None => part.items().take(count).map(|item| read_first(item, count)).collect::<Vec<_>>().into(),
        },
    }
}

pub(super) fn yaw(quaternion: View) -> Value {
    let [x, y, z, w] = [0, 1, 2, 3].map(|index| match quaternion.field(index).scalar() {
        Value::Float(part) => part,
        _ => f64::NAN,
    });
    // This form holds for a quaternion that is not normalised, too.
    (2.0 * (w * z + x * y)).atan2(w * w + x * x - y * y - z * z).into()
}
