//! The Log leaf. It lives outside `tree`, which does no I/O.

use tracing::Level;

use crate::blackboard::{FromValue, Mismatch, Slot, Text, Type, Value};
use crate::catalog::built::Built;
use crate::catalog::kind::Kind;
use crate::catalog::port::{Form, Port};
use crate::text::printable;
use crate::tree::{Failure, Input, Leaf, LeafContext, State, Status};

pub(crate) fn kind() -> Kind {
    let ports = [
        Port { form: Form::Entry, ..Port::input::<Text>("message") }
            .describe("Text, in which {key} stands for a value"),
        Port::input::<Level>("level").default("info").describe("debug, info, warn or error"),
    ];
    let kind = Kind::action("Log", ports, |spec| {
        let message = spec.text("message").cloned().unwrap_or_default();
        let mut parts = Vec::new();
        let mut rest = message.as_str();
        while let Some((before, key, after)) = next_key(rest) {
            parts.push((before.into(), spec.read_key("message", key)));
            rest = after;
        }
        Ok(Built::leaf(Log { parts, tail: rest.into(), level: spec.input("level")? }))
    });
    kind.describe("Writes a line to the log")
}

/// Splits `text` around its first `{key}`. Braces around anything but a name are plain text.
fn next_key(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('{').find_map(|(open, _)| {
        let inside = &text[open + 1..];
        let end = inside.find(|c: char| !c.is_alphanumeric() && !"_@.[]".contains(c))?;
        Some((&text[..open], &inside[..end], inside[end..].strip_prefix('}').filter(|_| end > 0)?))
    })
}

impl FromValue for Level {
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match Text::from_value(value)?.to_lowercase().as_str() {
            "debug" => Ok(Self::DEBUG),
            "info" => Ok(Self::INFO),
            "warn" | "warning" => Ok(Self::WARN),
            "error" => Ok(Self::ERROR),
            _ => Err(Mismatch::new(value, "debug, info, warn or error")),
        }
    }
}

/// Logs its message and succeeds, even if a key in it has no value.
struct Log {
    /// Each key, with the text before it.
    parts: Vec<(Text, Slot)>,
    tail: Text,
    level: Input<Level>,
}

impl Leaf for Log {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let mut line = String::new();
        for (text, slot) in &self.parts {
            line += text;
            line += &cx.blackboard().get(*slot).map_or("<unset>".into(), |value| value.abridged(1000));
        }
        line += &self.tail;
        let line = printable(&line);
        match cx.get(&self.level)? {
            Level::ERROR => tracing::error!("{line}"),
            Level::WARN => tracing::warn!("{line}"),
            Level::INFO => tracing::info!("{line}"),
            _ => tracing::debug!("{line}"),
        }
        Ok(Status::Success)
    }

    fn state(&mut self, _: &mut State) {}
}
