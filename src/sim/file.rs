//! A YAML file whose faults are told with their lines.

use std::path::Path;
use std::sync::Arc;

use crate::blackboard::{Text, Value};
use crate::source::{Diagnostic, Diagnostics, decode_file};
use crate::text::nearest;
use crate::yaml::{self, Content, Error, Key, Yaml};

/// The name and text of a file.
#[derive(Clone, Default)]
pub(crate) struct File {
    pub name: Text,
    text: Arc<str>,
}

impl File {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.replace("\r\n", "\n").replace('\r', "\n").into() }
    }

    pub fn read(path: &Path) -> Result<Self, String> {
        Ok(Self::new(&path.display().to_string(), &decode_file(path)?.0))
    }

    pub fn parse(&self) -> Result<Yaml, Error> {
        yaml::parse(&self.text, yaml::LOAD_BYTES)
    }

    pub fn line(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    /// `file:line: cause`
    pub fn blame(&self, error: &Error) -> String {
        format!("{}:{}: {error}", self.name, self.line(error.offset))
    }

    pub fn diagnostics(&self, error: &Error) -> Diagnostics {
        Diagnostics(vec![Diagnostic::error(self.blame(error))])
    }
}

pub(crate) fn entries(node: &Yaml) -> Result<&[(Key, Yaml)], Error> {
    node.entries().ok_or_else(|| node.error("expected a mapping"))
}

/// The items of a list. Anything else is a list of one.
pub(crate) fn items(node: &Yaml) -> &[Yaml] {
    if let Content::List(items) = &node.content { items } else { std::slice::from_ref(node) }
}

pub(crate) fn text(node: &Yaml) -> Result<&Text, Error> {
    match &node.content {
        Content::Scalar { text, .. } if !node.is_null() => Ok(text),
        _ => Err(node.error("expected a single value")),
    }
}

/// A named value, with the offset of its name.
#[derive(Clone)]
pub(crate) struct Named {
    pub name: Text,
    pub value: Value,
    pub offset: usize,
}

impl Named {
    pub fn new(key: &Key, value: &Yaml) -> Result<Self, Error> {
        Ok(Self { name: key.name.clone(), value: value.value()?, offset: key.offset })
    }

    /// The entries of a mapping.
    pub fn all(node: &Yaml) -> Result<Vec<Self>, Error> {
        entries(node)?.iter().map(|(key, value)| Self::new(key, value)).collect()
    }

    pub fn pairs(all: &[Self]) -> Vec<(Text, Value)> {
        all.iter().map(|one| (one.name.clone(), one.value.clone())).collect()
    }

    pub fn error(&self, message: String) -> Error {
        Error { offset: self.offset, message }
    }
}

/// The message for a word that is none of `known`.
pub(crate) fn unknown(what: &str, word: &str, known: &[&str]) -> String {
    match nearest(word, known) {
        Some(near) => format!("unknown {what} `{word:.60}`; did you mean `{near}`?"),
        None => format!("unknown {what} `{word:.60}`; expected one of {}", known.join(", ")),
    }
}
