//! Values as YAML that reads back as the same values.

use std::fmt::{self, Display};

use crate::blackboard::Value;

/// Displays a value whole, on one line. Unlike the value's own text, it tells `1.0` from `1` and from `"1"`.
pub struct Flow<'a>(pub &'a Value);

impl Flow<'_> {
    /// Its text, unless that has more than `limit` bytes. The cost is bounded by `limit`.
    pub fn within(&self, limit: usize) -> Option<String> {
        Some(crate::text::abridged(self, limit)).filter(|text| text.len() <= limit)
    }

    /// The key of a mapping.
    pub fn key(name: &str) -> String {
        let is_plain =
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '/'));
        if is_plain { name.into() } else { Flow(&name.into()).to_string() }
    }
}

impl Display for Flow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self.0 {
            Value::Float(real) if real.is_nan() => f.write_str(".nan"),
            Value::Float(real) if real.is_infinite() => {
                f.write_str(if *real < 0.0 { "-.inf" } else { ".inf" })
            }
            Value::Float(real) if real.fract() == 0.0 => write!(f, "{real:.1}"),
            Value::Text(text) => quote(text, f),
            Value::List(items) => {
                f.write_str("[")?;
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, item)| write!(f, "{}{}", comma(index), Flow(item)))?;
                f.write_str("]")
            }
            Value::Message(message) => {
                f.write_str("{")?;
                for (index, (name, value)) in message.fields().enumerate() {
                    write!(f, "{}{}: {}", comma(index), Flow::key(name), Flow(value))?;
                }
                f.write_str("}")
            }
            plain => plain.fmt(f),
        }
    }
}

/// Escapes whatever a terminal would obey.
fn quote(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str("\"")?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}"),
            '\n' => f.write_str("\\n"),
            _ if c.is_control() => write!(f, "\\x{:02x}", u32::from(c)),
            _ => write!(f, "{c}"),
        }?;
    }
    f.write_str("\"")
}
