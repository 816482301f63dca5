//! A message cut down to the fields that a script reads.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{FieldPath, Result, read};
use crate::blackboard::{Message, Shape, Value};
use crate::ros::rcl::{MessageType, View};

/// Some parts of a message type.
pub struct Selection(Part);

enum Part {
    Whole,
    Yaw,
    /// Each with its index in the message, which a yaw does not have.
    Fields(Arc<Shape>, Vec<(Option<usize>, Part)>),
}

impl Selection {
    /// Checks the paths against the type. A list is selected whole, also by a path to its `length`.
    pub fn new(ty: &'static MessageType, paths: &[impl AsRef<str>]) -> Result<Self> {
        // `msg.pose[name]` may read any field of `pose`.
        let paths: Vec<_> = paths.iter().map(|path| until_indexed_message(ty, path.as_ref())).collect();
        for path in &paths {
            let measured = path.strip_suffix(".length").and_then(|list| FieldPath::parse(ty, list).ok());
            if !measured.is_some_and(|list| list.is_list()) {
                FieldPath::parse(ty, path)?;
            }
        }
        Ok(Self(Part::new(ty, &paths)))
    }

    /// Converts those parts, into a message that has no others.
    pub fn read(&self, message: View) -> Value {
        self.0.read(message)
    }
}

fn until_indexed_message<'a>(ty: &'static MessageType, path: &'a str) -> &'a str {
    let mut indexed = path.match_indices('[').map(|(at, _)| &path[..at]);
    indexed.find(|whole| FieldPath::parse(ty, whole).is_ok_and(|whole| whole.is_message())).unwrap_or(path)
}

impl Part {
    fn new(ty: &'static MessageType, paths: &[&str]) -> Self {
        if paths.contains(&"") {
            return Self::Whole;
        }
        let mut by_field = IndexMap::<_, Vec<_>>::new();
        for path in paths {
            let (field, rest) = path.split_once(['.', '[']).unwrap_or((path, ""));
            by_field.entry(field).or_default().push(rest);
        }
        let parts = by_field.iter().map(|(field, rests)| {
            let index = ty.position(field);
            let part = index.map(|index| {
                ty.fields()[index].kind.message().map_or(Self::Whole, |ty| Self::new(ty, rests))
            });
            (index, part.unwrap_or(Self::Yaw))
        });
        let shape = Shape {
            type_name: ty.name().into(),
            fields: by_field.keys().map(|field| (*field).into()).collect(),
        };
        Self::Fields(Arc::new(shape), parts.collect())
    }

    fn read(&self, view: View) -> Value {
        match self {
            Self::Whole => read(view),
            Self::Yaw => read::yaw(view),
            Self::Fields(shape, parts) => {
                let values = parts
                    .iter()
                    .map(|(index, part)| part.read(index.map_or(view, |index| view.field(index))));
                Value::Message(Arc::new(Message { shape: shape.clone(), values: values.collect() }))
            }
        }
    }
}
