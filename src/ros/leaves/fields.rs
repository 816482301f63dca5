//! A leaf's dotted attributes: those that fill a message, and those that take values from one.

use std::sync::Arc;
use std::time::Duration;

use crate::blackboard::{Need, Text, Value, ValueSource};
use crate::catalog::{Binding, FieldAttribute, Spec};
use crate::ros::message::{self, FieldPath, Selection};
use crate::ros::rcl::{MessageType, Native};
use crate::tree::{Condition, Failure, Input, LeafContext, Output};

/// An attribute, and the part of a message that it names.
struct FieldBinding<T> {
    attribute: Text,
    path: FieldPath,
    port: T,
    is_optional: bool,
}

impl<T> FieldBinding<T> {
    /// The parts that the attributes of `port` name. Each faulty one is reported to `spec`, and left out.
    /// So is an optional one that the type lacks, without a report.
    fn all(
        spec: &mut Spec,
        port: &str,
        ty: &'static MessageType,
        bind: impl Fn(&FieldPath, Binding) -> message::Result<T>,
    ) -> Vec<Self> {
        let fields = spec.fields(port);
        let part = |FieldAttribute { attribute, path, binding, is_optional }| {
            let path = FieldPath::parse(ty, &path);
            if is_optional && path.is_err() {
                return None;
            }
            let bound = path.and_then(|path| Ok((bind(&path, binding)?, path)));
            let (port, path) = bound.map_err(|cause| spec_fault(spec, &attribute, &cause)).ok()?;
            Some(Self { attribute, path, port, is_optional })
        };
        fields.into_iter().filter_map(part).collect()
    }

    fn blame(&self, cause: impl std::fmt::Display) -> String {
        format!("`{}`: {cause}", self.attribute)
    }
}

fn spec_fault(spec: &mut Spec, attribute: &str, cause: &message::Error) {
    spec.report(spec.fault(attribute, format_args!("`{attribute}`: {cause}")));
}

/// How a leaf fills its message.
pub(super) struct MessageTemplate {
    ty: &'static MessageType,
    /// The shallowest comes first, so that a field overrides the message that it is in.
    parts: Vec<FieldBinding<Input<Value>>>,
}

/// A template, with the values that its keys had at one tick.
#[derive(Clone)]
pub(super) struct Draft {
    template: Arc<MessageTemplate>,
    /// Only an optional part can be without one.
    values: Vec<Option<Value>>,
}

impl MessageTemplate {
    pub(super) fn of(spec: &mut Spec, port: &str, ty: &'static MessageType) -> Arc<Self> {
        let mut parts = FieldBinding::all(spec, port, ty, |path, binding| match binding {
            Binding::Literal(text) => path.literal(&text).map(Input::Literal),
            Binding::Key(slot) => Ok(Input::Key(slot)),
        });
        for part in &parts {
            if let Input::Key(slot) = part.port {
                spec.needs(&part.attribute, slot, Need::Field(part.path.key_type()));
                spec.check_given(slot, |text| part.path.literal(text).map(drop));
            }
        }
        parts.sort_by_key(|part| part.path.depth());
        Arc::new(Self { ty, parts })
    }

    /// Reads the keys. The time does not depend on the size of their values.
    pub(super) fn draft(self: &Arc<Self>, cx: &LeafContext) -> Result<Draft, Failure> {
        let values = self.parts.iter().map(|part| match cx.get(&part.port) {
            Err(_) if part.is_optional => Ok(None),
            value => value.map(Some).map_err(|cause| part.blame(cause)),
        });
        Ok(Draft { template: self.clone(), values: values.collect::<Result<_, _>>()? })
    }
}

impl Draft {
    fn parts(&self) -> impl Iterator<Item = (&FieldBinding<Input<Value>>, &Value)> {
        self.template.parts.iter().zip(&self.values).filter_map(|(part, value)| Some((part, value.as_ref()?)))
    }

    /// About how much memory its values hold.
    pub(super) fn bytes(&self) -> usize {
        self.values.iter().flatten().map(super::size::bytes).sum()
    }

    /// Whether the keys still have these values. It compares the parts of a value only once after each write.
    pub(super) fn is_current(&mut self, cx: &mut LeafContext) -> bool {
        self.template.parts.iter().zip(&mut self.values).all(|(part, held)| {
            match (part.port.peek(cx.blackboard()), held) {
                (Some(value), Some(held)) => is_same(value, held).then(|| held.clone_from(value)).is_some(),
                (value, held) => value.is_none() && held.is_none(),
            }
        })
    }

    /// Says whether the keys' values fit, without converting them.
    pub(super) fn check(&self) -> Result<(), String> {
        let mut keys = self.parts().filter(|(part, _)| part.port.literal().is_none());
        keys.try_for_each(|(part, value)| part.path.check(value).map_err(|cause| part.blame(cause)))
    }

    pub(super) fn build(&self, now: Duration) -> Result<Native, String> {
        let mut message = Native::new(self.template.ty);
        for (part, value) in self.parts() {
            part.path.write(&mut message, value, now).map_err(|cause| part.blame(cause))?;
        }
        Ok(message)
    }
}

/// Unlike `==`, it takes NaN for itself, and does not look into what is shared.
fn is_same(a: &Value, b: &Value) -> bool {
    let all = |a: &[Value], b: &[Value]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b));
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
        (Value::Int(whole), Value::Float(real)) | (Value::Float(real), Value::Int(whole)) => {
            *whole as f64 == *real && *whole == *real as i64
        }
        (Value::Bytes(a), Value::Bytes(b)) => Arc::ptr_eq(a, b) || a == b,
        (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b) || all(a, b),
        (Value::Message(a), Value::Message(b)) => {
            Arc::ptr_eq(a, b) || (a.shape.fields == b.shape.fields && all(&a.values, &b.values))
        }
        _ => a == b,
    }
}

/// What a leaf takes from a message.
pub(super) struct Reader {
    parts: Vec<FieldBinding<Output>>,
    /// What its condition reads.
    subject: Option<Selection>,
}

/// What a reader took from one message.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) outputs: Vec<(Output, Value)>,
    /// Why an output is missing, if one is.
    pub(super) gap: Option<Text>,
    pub(super) subject: Option<Value>,
}

impl Reader {
    pub(super) fn of(spec: &mut Spec, port: &str, ty: &'static MessageType) -> Self {
        let parts = FieldBinding::all(spec, port, ty, |_, binding| match binding {
            Binding::Key(slot) => Ok(slot.into()),
            Binding::Literal(_) => Ok(Output::default()),
        });
        for part in &parts {
            part.port
                .slot()
                .into_iter()
                .for_each(|slot| spec.gives(slot, ValueSource::Of(part.path.key_type())));
        }
        Self { parts, subject: None }
    }

    /// A reader that also serves the leaf's `condition`, which knows the message by the name of `port`.
    pub(super) fn with_condition(
        spec: &mut Spec,
        port: &str,
        ty: &'static MessageType,
        condition: Option<Condition>,
    ) -> (Self, Option<Test>) {
        let mut reader = Self::of(spec, port, ty);
        let test = condition.map(|condition| {
            reader.subject = Selection::new(ty, condition.reads())
                .map_err(|cause| spec_fault(spec, "condition", &cause))
                .ok();
            if let (Some(_), Ok(whole)) = (&reader.subject, FieldPath::parse(ty, "")) {
                spec.gives(condition.subject, ValueSource::Of(whole.key_type()));
            }
            Test { refusal: crate::catalog::answer::false_condition(&condition), condition }
        });
        (reader, test)
    }

    /// What each output is by default.
    pub(super) fn defaults(&self, ty: &'static MessageType) -> Vec<(Output, Value)> {
        self.parts.iter().filter_map(|part| Some((part.port, part.path.default(ty).ok()?))).collect()
    }

    pub(super) fn read(&self, message: &Native) -> Reading {
        let mut reading = Reading {
            subject: self.subject.as_ref().map(|subject| subject.read(message.view())),
            ..Reading::default()
        };
        for part in &self.parts {
            match part.path.read(message.view()) {
                Ok(value) => reading.outputs.push((part.port, value)),
                Err(cause) => _ = reading.gap.get_or_insert_with(|| part.blame(cause).into()),
            }
        }
        reading
    }
}

/// A leaf's condition.
pub(super) struct Test {
    condition: Condition,
    refusal: Text,
}

impl Test {
    /// The reason to fail, if the condition is false of `subject`.
    pub(super) fn objection(&self, subject: &Value, cx: &mut LeafContext) -> Result<Option<&Text>, Failure> {
        Ok((!self.condition.holds(subject, cx)?).then_some(&self.refusal))
    }
}
