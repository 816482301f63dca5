//! The node's parameters, and their present values.

mod arguments;
mod declarations;
mod kind;
mod services;

use std::time::Duration;

use indexmap::IndexMap;
use r2r::ParameterValue;

pub use self::arguments::from_arguments;
pub use self::declarations::{COMMON, EXECUTOR};
pub use self::kind::ParameterKind;
use self::kind::to_value;
pub use self::services::{serve, value_of};
use crate::blackboard::{Text, Value};
use crate::catalog::Registry;
use crate::load::Loader;
use crate::text::nearest;

/// One parameter, or all whose names extend a `name` that ends with a dot.
pub struct ParameterDeclaration {
    name: &'static str,
    kind: ParameterKind,
    read_only: bool,
    description: &'static str,
}

/// A parameter that may be changed at any time. A run keeps the value that it started with.
pub const fn per_run(
    name: &'static str,
    kind: ParameterKind,
    description: &'static str,
) -> ParameterDeclaration {
    ParameterDeclaration { name, kind, read_only: false, description }
}

pub const fn read_only(
    name: &'static str,
    kind: ParameterKind,
    description: &'static str,
) -> ParameterDeclaration {
    ParameterDeclaration { name, kind, read_only: true, description }
}

/// All parameters of one kind of node.
#[derive(Clone, Copy)]
pub struct Table {
    pub groups: &'static [&'static [ParameterDeclaration]],
    /// When a change takes effect, such as `start`.
    pub read_at: &'static str,
}

fn declarations(table: Table) -> impl Iterator<Item = &'static ParameterDeclaration> {
    table.groups.iter().copied().flatten()
}

/// The most parts in the name of a blackboard entry or a field.
const MAX_DEPTH: usize = 64;

/// The most parameters that a running node takes, and that one request may name.
const MAX_COUNT: usize = 2000;
/// The most bytes in their names and values. It leaves room for the largest tree.
const MAX_BYTES: usize = 16 << 20;

impl ParameterDeclaration {
    fn of(name: &str, table: Table) -> Option<&'static Self> {
        declarations(table).find(|declaration| match name.strip_prefix(declaration.name) {
            Some(rest) if declaration.is_family() => {
                rest.split('.').enumerate().all(|(depth, part)| depth < MAX_DEPTH && !part.is_empty())
            }
            rest => rest == Some(""),
        })
    }

    fn is_family(&self) -> bool {
        self.name.ends_with('.')
    }
}

/// Why a parameter was not set.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("unknown parameter `{name}`{suggestion}")]
    Unknown { name: String, suggestion: String },
    #[error("parameter `{name}` must be {expected}, not {found}")]
    Invalid { name: String, expected: String, found: String },
    #[error("parameter `{0}` can be set only at start-up")]
    ReadOnly(String),
    #[error("parameters `{0}` and `{1}` cannot both be set, since one is a field of the other")]
    Overlap(String, String),
    #[error("the node takes at most {MAX_COUNT} parameters, of {} MiB in all", MAX_BYTES >> 20)]
    TooMuch,
}

fn suggestion(name: &str, table: Table) -> String {
    // A misspelt family is best known by the start of the name.
    let starts = name.rmatch_indices('.').map(|(dot, _)| &name[..=dot]);
    let known = || declarations(table).map(|declaration| declaration.name);
    match [name].into_iter().chain(starts).take(MAX_DEPTH).find_map(|written| nearest(written, known())) {
        Some(family) if family.ends_with('.') => format!("; did you mean `{family}<name>`?"),
        Some(name) => format!("; did you mean `{name}`?"),
        None => String::new(),
    }
}

/// The values of all parameters. Each is valid.
#[derive(Clone)]
pub struct Parameters {
    table: Table,
    values: IndexMap<String, ParameterValue>,
    /// The sum of their sizes.
    bytes: usize,
}

impl Parameters {
    fn defaults(table: Table) -> Self {
        let single = declarations(table).filter(|declaration| !declaration.is_family());
        let values: IndexMap<String, _> =
            single.map(|declaration| (declaration.name.into(), declaration.kind.default_value())).collect();
        Self { bytes: values.iter().map(|(name, value)| size(name, value)).sum(), values, table }
    }

    /// Sets a parameter at start-up. A blackboard entry with no value is removed.
    fn set(&mut self, name: &str, value: &ParameterValue) -> Result<(), Error> {
        let declaration = ParameterDeclaration::of(name, self.table)
            .ok_or_else(|| Error::Unknown { name: name.into(), suggestion: suggestion(name, self.table) })?;
        let value = declaration.kind.accept(value).ok_or_else(|| Error::Invalid {
            name: name.into(),
            expected: declaration.kind.expectation(),
            found: match value {
                ParameterValue::NotSet => "empty".into(),
                _ => format!("the {} `{}`", value.type_name(), to_value(value).abridged(40)),
            },
        })?;
        if value == ParameterValue::NotSet {
            self.bytes -= self.values.shift_remove(name).map_or(0, |old| size(name, &old));
            return Ok(());
        }
        if let Some(other) = self.values.keys().find(|other| is_under(name, other) || is_under(other, name)) {
            return Err(Error::Overlap(name.into(), other.clone()));
        }
        self.bytes += size(name, &value);
        self.bytes -= self.values.insert(name.into(), value).map_or(0, |old| size(name, &old));
        Ok(())
    }

    /// Sets a parameter of a running node.
    fn change(&mut self, name: &str, value: &ParameterValue) -> Result<(), Error> {
        let fixed = ParameterDeclaration::of(name, self.table).filter(|declaration| declaration.read_only);
        // The same value may come as another type, as an empty list does.
        if fixed.is_some_and(|fixed| {
            self.values.get(name) != Some(&fixed.kind.accept(value).unwrap_or(value.clone()))
        }) {
            return Err(Error::ReadOnly(name.into()));
        }
        let (old, new) = (self.values.get(name).map(|old| size(name, old)), size(name, value));
        let growth = new.saturating_sub(old.unwrap_or(0));
        if (old.is_none() && self.values.len() >= MAX_COUNT)
            || (growth > 0 && self.bytes + growth > MAX_BYTES)
        {
            return Err(Error::TooMuch);
        }
        self.set(name, value)
    }

    fn get<T>(&self, name: &str) -> T
    where
        ParameterValue: TryInto<T, Error = r2r::WrongParameterType>,
    {
        self.values[name]
            .clone()
            .try_into()
            .expect("a parameter is read as the kind that it is declared with")
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name)
    }

    pub fn text(&self, name: &str) -> String {
        self.get(name)
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.get(name)
    }

    pub fn number(&self, name: &str) -> f64 {
        self.get(name)
    }

    pub fn integer(&self, name: &str) -> i64 {
        self.get(name)
    }

    pub fn port(&self, name: &str) -> u16 {
        self.get::<i64>(name) as u16
    }

    pub fn seconds(&self, name: &str) -> Duration {
        Duration::from_secs_f64(self.number(name))
    }

    /// Makes a number at least `least`.
    pub fn raise(&mut self, name: &str, least: f64) {
        self.values[name] = ParameterValue::Double(self.number(name).max(least));
    }

    /// The parameters whose names start with `prefix`, by the rest of their names.
    pub fn family<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, Value)> {
        self.values
            .iter()
            .filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, to_value(value))))
    }

    /// A loader with all that the parameters say of how any tree is loaded.
    pub fn loader<'a>(&self, registry: &'a Registry) -> Loader<'a> {
        let paths = |name| self.texts(name).into_iter().filter(|path| !path.is_empty());
        let loader = Loader::new(registry).entries(self.blackboard());
        loader.node_files(paths("nodes")).tree_folders(paths("trees"))
    }

    /// The initial entries. ROS flattens a YAML mapping into dotted names, which become one value again.
    fn blackboard(&self) -> Vec<(Text, Value)> {
        nest(self.family("blackboard.").collect())
    }
}

/// The bytes that a parameter takes on the blackboard, roughly.
fn size(name: &str, value: &ParameterValue) -> usize {
    let item = size_of::<Value>();
    name.len()
        + match value {
            ParameterValue::String(text) => text.len(),
            ParameterValue::ByteArray(bytes) => bytes.len(),
            ParameterValue::BoolArray(items) => items.len() * item,
            ParameterValue::IntegerArray(items) => items.len() * item,
            ParameterValue::DoubleArray(items) => items.len() * item,
            ParameterValue::StringArray(items) => items.iter().map(|text| item + text.len()).sum(),
            _ => 0,
        }
}

fn is_under(name: &str, parent: &str) -> bool {
    name.strip_prefix(parent).is_some_and(|rest| rest.starts_with('.'))
}

fn nest(flat: Vec<(&str, Value)>) -> Vec<(Text, Value)> {
    let mut entries = Vec::new();
    let mut mappings = IndexMap::<&str, Vec<_>>::new();
    for (name, value) in flat {
        match name.split_once('.') {
            Some((key, field)) => mappings.entry(key).or_default().push((field, value)),
            None => entries.push((name.into(), value)),
        }
    }
    entries.extend(mappings.into_iter().map(|(key, fields)| (key.into(), Value::mapping(nest(fields)))));
    entries
}
