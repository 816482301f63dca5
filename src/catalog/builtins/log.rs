//! Log and Fail, which put values into words. Log lives outside `tree`, which does no I/O.

use tracing::Level;

use crate::blackboard::{Blackboard, FromValue, Mismatch, Slot, Text, Type, Value};
use crate::catalog::built::Built;
use crate::catalog::kind::Kind;
use crate::catalog::port::{Form, Port};
use crate::catalog::spec::Spec;
use crate::text::printable;
use crate::tree::{Failure, Input, Leaf, LeafContext, State, Status};

pub(super) fn log() -> Kind {
    let level = Port::input::<Level>("level").default("info").describe("debug, info, warn or error");
    let kind = Kind::action("Log", [Wording::port("message"), level], |spec| {
        Ok(Built::leaf(Log { message: Wording::read(spec, "message"), level: spec.input("level")? }))
    });
    kind.describe("Writes a line to the log")
}

pub(super) fn fail() -> Kind {
    Kind::action("Fail", [Wording::port("reason")], |spec| {
        Ok(Built::leaf(Fail(Wording::read(spec, "reason"))))
    })
    .describe("Fails, and says why")
}

/// Text in which each `{key}` stands for its value.
struct Wording {
    /// Each key, with the text before it.
    parts: Vec<(Text, Slot)>,
    tail: Text,
}

impl Wording {
    fn port(name: &str) -> Port {
        Port { form: Form::Entry, ..Port::input::<Text>(name) }
            .describe("Text, in which {key} stands for a value")
    }

    fn read(spec: &mut Spec, port: &str) -> Self {
        let (mut parts, mut rest) = (Vec::new(), spec.text(port).map_or("", Text::as_str));
        while let Some((before, key, after)) = next_key(rest) {
            parts.push((before.into(), spec.read_key(port, key)));
            rest = after;
        }
        Self { parts, tail: rest.into() }
    }

    /// Gives the text, even if a key in it has no value.
    fn fill(&self, blackboard: &Blackboard) -> Text {
        if self.parts.is_empty() {
            return self.tail.clone();
        }
        let mut line = String::new();
        for (text, slot) in &self.parts {
            line += text;
            line += &blackboard.get(*slot).map_or("<unset>".into(), |value| value.abridged(1000));
        }
        (line + &self.tail).into()
    }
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

struct Fail(Wording);

impl Leaf for Fail {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let reason = self.0.fill(cx.blackboard());
        Ok(cx.explain(Status::Failure, &reason))
    }

    fn state(&mut self, _: &mut State) {}
}

/// The target of the Log leaf's events.
pub(crate) const LOG_TARGET: &str = module_path!();

/// Logs its message and succeeds.
struct Log {
    message: Wording,
    level: Input<Level>,
}

impl Leaf for Log {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let line = self.message.fill(cx.blackboard());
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
