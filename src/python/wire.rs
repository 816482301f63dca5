//! What goes to a Python process and comes back, as pickles of plain data.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use crate::blackboard::{Text, Value};

/// What a function takes.
#[derive(Deserialize)]
pub(crate) struct Signature {
    pub arguments: Vec<String>,
    /// Those without a default.
    pub required: Vec<String>,
    /// Whether it has `**others`.
    pub takes_any: bool,
}

/// The answer to a call, or the first word of a process.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PythonReply {
    pub signature: Option<Signature>,
    pub outputs: IndexMap<Text, Received>,
    pub failure: Option<String>,
    pub traceback: String,
}

pub(super) fn encode(inputs: &Value) -> serde_pickle::Result<Vec<u8>> {
    serde_pickle::to_vec(&CompactValue(inputs), serde_pickle::SerOptions::new())
}

pub(super) fn decode(bytes: &[u8]) -> serde_pickle::Result<PythonReply> {
    serde_pickle::from_slice(bytes, serde_pickle::DeOptions::new())
}

/// A value whose lists of bytes stay compact.
struct CompactValue<'a>(&'a Value);

impl Serialize for CompactValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Value::List(items) => serializer.collect_seq(items.iter().map(CompactValue)),
            Value::Message(message) => {
                serializer.collect_map(message.fields().map(|(name, value)| (name, CompactValue(value))))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

pub(super) struct Received(pub Value);

impl<'de> Deserialize<'de> for Received {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor).map(Self)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_bytes<E>(self, value: &[u8]) -> Result<Value, E> {
        Ok(Value::Bytes(value.to_vec().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.map(|item| item.map(|Received(item)| item)).collect::<Result<Vec<_>, _>>().map(Value::from)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let fields = std::iter::from_fn(|| fields.next_entry().transpose());
        let fields = fields.map(|field| field.map(|(name, Received(value))| (name, value)));
        fields.collect::<Result<Vec<_>, _>>().map(Value::mapping)
    }
}
