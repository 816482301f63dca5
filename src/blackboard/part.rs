//! The fields and items of a value. A step to one is itself a value: a field's name, or an index.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::{Budget, FromValue, Limit, Message, Mismatch, Text, Type, Value};
use crate::text::nearest;

/// The items of a list of bytes, which holds no values to refer to.
static BYTES: LazyLock<[Value; 256]> = LazyLock::new(|| std::array::from_fn(|byte| Value::Int(byte as i64)));

/// Why a field or an item could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum PartError {
    /// The value has no such field or item.
    #[error("{0}")]
    Missing(String),
    /// A step or the new value is of the wrong type.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
    /// The change is too large.
    #[error(transparent)]
    Limit(#[from] Limit),
}

/// What to do to a part.
pub(crate) enum Change {
    /// Gives it a value. A record gains the field if it lacks it.
    Put(Value),
    /// Adds the items of a list to the list that it is.
    Append(Value),
    Remove,
}

impl Value {
    /// The part that `step` leads to, if there is one.
    pub(crate) fn child(&self, step: &Value, budget: &Budget) -> Result<Option<&Value>, PartError> {
        Ok(match self {
            Self::Message(message) => position(message, step, budget)?.map(|index| &message.values[index]),
            Self::List(items) => index(step)?.and_then(|index| items.get(index)),
            Self::Bytes(bytes) => {
                index(step)?.and_then(|index| Some(&BYTES[usize::from(*bytes.get(index)?)]))
            }
            _ => None,
        })
    }

    /// The error for a `step` that leads nowhere.
    #[cold]
    pub(crate) fn lacks(&self, step: &Value) -> PartError {
        let name = step.abridged(100);
        PartError::Missing(match (self, self.length()) {
            (Self::Message(message), _) => {
                let owner = Some(message.shape.type_name.as_str()).filter(|name| !name.is_empty());
                let hint =
                    nearest(&name, &message.shape.fields).map(|near| format!("; did you mean `{near}`?"));
                format!("{} has no field `{name}`{}", owner.unwrap_or("the record"), hint.unwrap_or_default())
            }
            (_, Some(length)) if step.to_number().is_ok() => {
                format!("index {name} is outside a list of {length}")
            }
            _ if step.as_number().is_some() => Mismatch::new(self, "a list").to_string(),
            _ => format!("{} has no field `{name}`", self.type_name()),
        })
    }

    /// Changes the part that `steps` lead to, in place unless a copy shares it. After an error, nothing has changed.
    pub(super) fn change(
        &mut self,
        steps: &[Value],
        change: Change,
        budget: &Budget,
    ) -> Result<(), PartError> {
        let Some((step, rest)) = steps.split_first() else { return self.change_whole(change, budget) };
        let removes = rest.is_empty() && matches!(change, Change::Remove);
        let at = match self.length() {
            Some(length) => index(step)?.filter(|&at| at < length),
            None => None,
        };
        match (&mut *self, at) {
            (Self::Message(message), _) => {
                if !change_field(message, steps, change, budget)? {
                    return Err(self.lacks(step));
                }
            }
            (Self::List(items), Some(at)) => {
                let items = unshared(items, items.len(), budget)?;
                if removes { drop(items.remove(at)) } else { items[at].change(rest, change, budget)? }
            }
            (Self::Bytes(bytes), Some(at)) => {
                let mut item = Value::from(bytes[at]);
                item.change(rest, change, budget)?;
                let byte = i64::from_value(&item).ok().and_then(|int| u8::try_from(int).ok());
                let byte = byte.ok_or_else(|| Mismatch::new(&item, "an integer from 0 to 255"))?;
                let bytes = unshared(bytes, bytes.len() / 16, budget)?;
                if removes { _ = bytes.remove(at) } else { bytes[at] = byte }
            }
            _ => return Err(self.lacks(step)),
        }
        Ok(())
    }

    fn change_whole(&mut self, change: Change, budget: &Budget) -> Result<(), PartError> {
        match change {
            Change::Put(value) => *self = value,
            Change::Append(more) => self.append(&more, budget)?,
            Change::Remove => {}
        }
        Ok(())
    }

    /// Adds the items of the list `more` to this list.
    pub(crate) fn append(&mut self, more: &Value, budget: &Budget) -> Result<(), PartError> {
        let more = more.items(budget)?;
        budget.spend(more.len())?;
        match self {
            Self::List(items) => unshared(items, items.len(), budget)?.extend_from_slice(&more),
            other => *other = [&other.items(budget)?[..], &more].concat().into(),
        }
        Ok(())
    }

    /// The items of a list.
    #[inline]
    pub(crate) fn items(&self, budget: &Budget) -> Result<Cow<'_, [Value]>, PartError> {
        match self {
            Self::List(items) => Ok(Cow::Borrowed(items)),
            Self::Bytes(bytes) => {
                budget.spend(bytes.len())?;
                Ok(bytes.iter().map(|&byte| byte.into()).collect())
            }
            other => Err(Mismatch::new(other, "a list").into()),
        }
    }
}

/// `None` for a negative index, and for a field's name.
fn index(step: &Value) -> Result<Option<usize>, Mismatch> {
    match i64::from_value(step) {
        Err(_) if matches!(step, Value::Text(_)) => Ok(None),
        index => Ok(usize::try_from(index?).ok()),
    }
}

fn position(message: &Message, step: &Value, budget: &Budget) -> Result<Option<usize>, PartError> {
    let name = Text::from_value(step)?;
    budget.spend(message.values.len() / 2 * (1 + name.len() / 64))?;
    Ok(message.shape.fields.iter().position(|field| *field == name))
}

/// Copies `shared`, at the cost of `steps`, unless nothing else holds it.
fn unshared<'a, T: Clone>(shared: &'a mut Arc<T>, steps: usize, budget: &Budget) -> Result<&'a mut T, Limit> {
    budget.spend(if Arc::strong_count(shared) > 1 { steps } else { 0 })?;
    Ok(Arc::make_mut(shared))
}

/// Returns false if the message has no such field and cannot gain it. A ROS message keeps its fields and their types.
fn change_field(
    message: &mut Arc<Message>,
    steps: &[Value],
    change: Change,
    budget: &Budget,
) -> Result<bool, PartError> {
    let (step, rest) = (&steps[0], &steps[1..]);
    let (found, count) = (position(message, step, budget)?, message.values.len());
    let Message { shape, values } = unshared(message, count, budget)?;
    let is_record = shape.type_name.is_empty();
    let is_yaw = rest.is_empty() && matches!(step, Value::Text(name) if name == "yaw");
    match (found, change) {
        (Some(at), Change::Remove) if rest.is_empty() => {
            unshared(shape, count, budget)?.fields.remove(at);
            values.remove(at);
        }
        (Some(at), Change::Put(value)) if rest.is_empty() && !is_record => {
            values[at] = Type::of(&values[at]).convert(value)?;
        }
        (Some(at), change) => values[at].change(rest, change, budget)?,
        (None, Change::Put(yaw)) if is_yaw && shape.fields == ["x", "y", "z", "w"] => {
            let (z, w) = (f64::from_value(&yaw)? / 2.0).sin_cos();
            *values = [0.0, 0.0, z, w].map(Value::Float).into();
        }
        (None, Change::Put(value)) if is_record => {
            let (name, value) = (Text::from_value(step)?, nested(rest, value)?);
            unshared(shape, count, budget)?.fields.push(name);
            values.push(value);
        }
        _ => return Ok(false),
    }
    if !is_record {
        // A message that shares its type's own shape is taken to fit that type, unchecked.
        Arc::make_mut(shape);
    }
    Ok(true)
}

/// New records, within which `steps` lead to `value`.
pub(super) fn nested(steps: &[Value], value: Value) -> Result<Value, PartError> {
    steps.iter().try_rfold(value, |value, step| match step {
        Value::Text(name) => Ok(Value::mapping([(name.clone(), value)])),
        index => Err(PartError::Missing(format!("there is no list to hold item {}", index.abridged(40)))),
    })
}
