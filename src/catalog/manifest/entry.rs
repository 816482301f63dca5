//! The entries of a manifest's mappings, and their values as text.

use crate::blackboard::{Text, Value};
use crate::source::xml::Attribute;
use crate::source::{Fault, Place};
use crate::yaml::{self, Content, Yaml};

/// An entry of a mapping. Faults in its value are shown at its key.
pub(super) struct MappingEntry<'a> {
    pub name: Text,
    pub place: Place,
    pub value: &'a Yaml,
}

impl<'a> MappingEntry<'a> {
    pub fn fault(&self, message: impl std::fmt::Display) -> Fault {
        Fault::at(self.place, message)
    }

    /// The entries of its value, which must be a mapping.
    pub fn entries(&self) -> Result<Vec<MappingEntry<'a>>, Fault> {
        let not_mapping = || self.fault(format_args!("expected a mapping for {}", self.name));
        let entry = |(key, value): &'a (yaml::Key, Yaml)| {
            let place = Place { start: key.offset as u32, length: key.name.len() as u32, ..self.place };
            MappingEntry { name: key.name.clone(), place, value }
        };
        Ok(self.value.entries().ok_or_else(not_mapping)?.iter().map(entry).collect())
    }

    pub fn value(&self) -> Result<Value, Fault> {
        self.value.value().map_err(|cause| self.fault(format_args!("`{}`: {cause}", self.name)))
    }

    /// Its value, as an XML attribute would spell it.
    pub fn text(&self) -> Result<Text, Fault> {
        match (&self.value.content, self.value.entries(), self.value.value()) {
            // YAML reads an unquoted `{key}` as a mapping.
            (_, Some([(key, only)]), _) if only.is_null() => Ok(arcstr::format!("{{{}}}", key.name)),
            (.., Err(_)) => Err(self.fault(format_args!("`{}` needs a value", self.name))),
            (Content::Scalar { .. }, _, Ok(value)) => Ok(value.to_string().into()),
            (.., Ok(value)) => {
                serde_json::to_string(&value).map(Text::from).map_err(|cause| self.fault(cause))
            }
        }
    }

    /// Its value as text, which may be left blank.
    pub fn prose(&self) -> Result<Text, Fault> {
        if self.value.is_null() { Ok(Text::new()) } else { self.text() }
    }

    /// An attribute that is written here.
    pub fn attribute(&self, name: &str, value: Text) -> Attribute {
        Attribute { name: name.into(), value, place: self.place, origin: Some(self.place) }
    }
}
