//! Moves values between the blackboard and the fields of ROS messages.

mod constants;
mod key_type;
mod literal;
mod path;
mod read;
mod scalar;
mod selection;
mod semicolons;
mod write;

pub use constants::{constant_name, constant_within};
pub use path::FieldPath;
pub use read::{excerpt, read, summary};
pub use selection::Selection;

use super::rcl::MessageType;
use crate::text::nearest;

/// Why a field cannot be named, read or written.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{cause}", if place.is_empty() { String::new() } else { format!("at `{}`: ", place.trim_start_matches('.')) })]
pub struct Error {
    /// Where in the value the fault is, such as `[2].x`.
    place: String,
    cause: String,
}

/// The result of an operation on a field.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(cause: impl Into<String>) -> Self {
        Self { place: String::new(), cause: cause.into() }
    }

    fn within(mut self, step: std::fmt::Arguments) -> Self {
        self.place.insert_str(0, &step.to_string());
        self
    }

    fn no_field(ty: &MessageType, name: &str) -> Self {
        let mut names: Vec<_> = ty.fields().iter().map(|field| field.name.as_str()).collect();
        names.extend(is_yaw(ty, YAW).then_some(YAW));
        let hint = match nearest(name, names.iter().copied()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if names.is_empty() => "it has no fields".into(),
            None => format!("its fields are {}", names.join(", ")),
        };
        Self::new(format!("`{}` has no field `{}`; {hint}", ty.name(), name.escape_debug()))
    }
}

/// A quaternion's extra field: its rotation about z, in radians.
const YAW: &str = "yaw";

fn is_yaw(ty: &MessageType, field: &str) -> bool {
    field == YAW && ty.name() == "geometry_msgs/msg/Quaternion"
}

#[cfg(test)]
mod tests;
