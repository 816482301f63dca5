//! Values, and the scoped entries that hold them.

mod value;

pub use value::{Message, Shape, Text, Value};
