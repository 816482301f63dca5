//! YAML whose keys know where they were written.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer};

use crate::blackboard::{Text, Value};
use crate::source::{Fault, Place, Source};

pub(super) struct Key {
    pub name: Text,
    pub place: Place,
}

impl Key {
    pub fn fault(&self, message: impl fmt::Display) -> Fault {
        Fault::at(self.place, message)
    }
}

pub(super) enum Yaml {
    Null,
    /// With its place, unless the parser had to rewrite it.
    Scalar(Value, Option<Place>),
    List(Vec<Yaml>),
    Mapping(Vec<(Key, Yaml)>),
}

impl Yaml {
    /// The entries of the mapping under `key`.
    pub fn entries(&self, key: &Key) -> Result<&[(Key, Yaml)], Fault> {
        match self {
            Self::Mapping(entries) => Ok(entries),
            Self::Null => Ok(&[]),
            _ => Err(key.fault(format_args!("expected a mapping for {}", key.name))),
        }
    }

    /// The value under `key`, as an XML attribute would spell it.
    pub fn text(&self, key: &Key) -> Result<Text, Fault> {
        match self {
            Self::Scalar(value, _) => Ok(value.to_string().into()),
            // YAML reads an unquoted `{key}` as a mapping.
            Self::Mapping(entries) if matches!(entries[..], [(_, Self::Null)]) => {
                Ok(arcstr::format!("{{{}}}", entries[0].0.name))
            }
            other => {
                let value =
                    other.value().ok_or_else(|| key.fault(format_args!("`{}` needs a value", key.name)))?;
                serde_json::to_string(&value).map(Text::from).map_err(|cause| key.fault(cause))
            }
        }
    }

    fn value(&self) -> Option<Value> {
        match self {
            Self::Null => None,
            Self::Scalar(value, _) => Some(value.clone()),
            Self::List(items) => items.iter().map(Self::value).collect::<Option<Vec<_>>>().map(Value::from),
            Self::Mapping(entries) => {
                let fields = entries.iter().map(|(key, value)| Some((key.name.clone(), value.value()?)));
                fields.collect::<Option<Vec<_>>>().map(Value::mapping)
            }
        }
    }
}

pub(super) fn parse(id: u32, source: &Source) -> Result<Yaml, Fault> {
    let at = |offset: usize| Place { source: id, start: offset as u32, length: 1 };
    if let Some(offset) = source.text.find(char::REPLACEMENT_CHARACTER).filter(|_| source.damaged) {
        return Err(Fault::at(at(offset), "this is not valid UTF-8"));
    }
    let seed = Seed { text: &source.text, near: at(0) };
    seed.deserialize(serde_yaml::Deserializer::from_str(&source.text))
        .map_err(|cause| Fault::at(at(cause.location().map_or(0, |location| location.index())), cause))
}

#[derive(Clone, Copy)]
struct Seed<'a> {
    text: &'a str,
    /// The place of the enclosing key.
    near: Place,
}

impl<'de> DeserializeSeed<'de> for Seed<'de> {
    type Value = Yaml;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Yaml, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),+) => {$(
        fn $method<E>(self, value: $scalar) -> Result<Yaml, E> {
            Ok(Yaml::Scalar(value.into(), None))
        }
    )+};
}

impl<'de> de::Visitor<'de> for Seed<'de> {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("plain YAML")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Yaml, E> {
        Ok(Yaml::Null)
    }

    fn visit_none<E>(self) -> Result<Yaml, E> {
        Ok(Yaml::Null)
    }

    /// A string that is borrowed from the text tells where it is.
    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Yaml, E> {
        let offset =
            value.as_ptr().addr().checked_sub(self.text.as_ptr().addr()).filter(|&at| at < self.text.len());
        let place =
            offset.map(|offset| Place { start: offset as u32, length: value.len() as u32, ..self.near });
        Ok(Yaml::Scalar(value.into(), place))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Yaml, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose())
            .collect::<Result<_, _>>()
            .map(Yaml::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Yaml, A::Error> {
        let (mut entries, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        while let Some(key) = map.next_key_seed(self)? {
            let Yaml::Scalar(name, place) = key else {
                return Err(de::Error::custom("a key must be a name"));
            };
            let key = Key { name: name.to_string().into(), place: place.unwrap_or(self.near) };
            if !seen.insert(key.name.clone()) {
                let line = self.text[..key.place.start as usize].matches('\n').count() + 1;
                return Err(de::Error::custom(format_args!(
                    "`{}` is written again on line {line}, in the mapping",
                    key.name
                )));
            }
            let value = map.next_value_seed(Self { near: key.place, ..self })?;
            entries.push((key, value));
        }
        Ok(Yaml::Mapping(entries))
    }
}
