//! Reads and writes entries by the names that viewers show.

use super::run::Run;
use super::snapshot::Snapshot;
use crate::blackboard::{Scope, Text, Value};
use crate::runtime;
use crate::text::nearest;
use crate::tree::{Outline, Scopes};
use crate::yaml::{self, Flow};

/// A value that an operator has written in YAML.
#[derive(Clone, Debug)]
pub struct Written {
    value: Value,
    /// What was written, if that is a number or a boolean. An entry that holds text takes this.
    plain: Option<Text>,
}

impl Written {
    /// Reads at most 4 MiB.
    pub fn parse(text: &str) -> Result<Self, String> {
        let value = yaml::parse_value(text, yaml::LOAD_BYTES).map_err(|error| {
            let line = text.bytes().take(error.offset).filter(|byte| *byte == b'\n').count() + 1;
            format!("line {line} of the value: {}", error.message)
        })?;
        Ok(Self { plain: value.as_number().map(|_| text.trim().into()), value })
    }
}

impl From<Value> for Written {
    fn from(value: Value) -> Self {
        Self { value, plain: None }
    }
}

impl Snapshot {
    /// The entry or the part of one that `name` means, such as `found[0].score` or `Fetch/grasp`.
    pub fn entry(&self, name: &str) -> Result<&Value, String> {
        let keys = self.blackboard.iter().map(|entry| (entry.scope, &entry.key));
        let (at, path) = find(&self.outline, keys, name, "has a value")?;
        self.blackboard[at].value.part(path).ok_or_else(|| format!("`{name:.100}` has no value"))
    }

    /// All entries, by their names.
    pub fn named_entries(&self) -> impl Iterator<Item = (String, &Value)> {
        let scopes = Scopes::new(&self.outline);
        self.blackboard.iter().map(move |entry| (scopes.qualify(entry.scope, &entry.key), &entry.value))
    }
}

impl Run {
    /// Writes the entry or the part of one that `name` means, in the types that it has. Gives its new value.
    pub(super) fn write(&mut self, name: &str, Written { value, plain }: Written) -> Result<Value, String> {
        let keys: Vec<_> = self.tree().blackboard().visible_keys().collect();
        let (at, path) = find(self.outline(), keys.iter().copied(), name, "is in the tree")?;
        let (scope, key) = (keys[at].0, format!("{}{path}", keys[at].1));
        let blackboard = self.tree_mut().blackboard_mut();
        let slot = blackboard.resolve(scope, &key);
        let is_message =
            |whole: &Value| matches!(whole, Value::Message(message) if !message.shape.type_name.is_empty());
        let is_field = !path.is_empty() && blackboard.get(blackboard.outermost(slot)).is_some_and(is_message);
        let fit = if is_field { Value::fitted_to_field } else { Value::fitted_to };
        let value = match (blackboard.get(slot).filter(|_| !blackboard.is_untyped(slot)), plain) {
            (Some(Value::Text(_)), Some(text)) => text.into(),
            (Some(held), _) => fit(value, held).map_err(|cause| format!("`{key}`: {cause}"))?,
            (None, _) => value,
        };
        let replaced = blackboard.set(slot, value.clone()).map_err(|cause| cause.to_string())?;
        runtime::handle().spawn_blocking(move || drop(replaced));
        let value = blackboard.get(slot).cloned().unwrap_or(value);
        let blackboard = self.tree().blackboard();
        let is_read = |(read, _): &&(_, _)| blackboard.outermost(*read) == blackboard.outermost(slot);
        let readers: Vec<_> = self.keys.readers.iter().filter(is_read).map(|(_, node)| *node).collect();
        readers.into_iter().for_each(|node| self.tree_mut().note_edit(node));
        Ok(value)
    }
}

/// A value in YAML, cut for a line of the log.
pub(super) fn summary(value: &Value) -> String {
    Flow(value).within(200).unwrap_or_else(|| value.abridged(200))
}

/// [`find_entry`] among the `keys` of a tree.
fn find<'a, 'n>(
    outline: &Outline,
    keys: impl Iterator<Item = (Scope, &'a Text)>,
    name: &'n str,
    wanted: &str,
) -> Result<(usize, &'n str), String> {
    let scopes = Scopes::new(outline);
    find_entry(&keys.map(|(scope, key)| scopes.qualify(scope, key)).collect::<Vec<_>>(), name, wanted)
}

/// The position in `names` of the entry that `name` begins with, and the path that follows. The subtrees before a key
/// may be left out from the outermost on, and their numbers too, as long as only one entry fits.
pub(crate) fn find_entry<'n>(
    names: &[String],
    name: &'n str,
    wanted: &str,
) -> Result<(usize, &'n str), String> {
    let key_start = name.rfind('/').unwrap_or(0);
    let (whole, path) =
        name.split_at(name[key_start..].find(['.', '[']).map_or(name.len(), |at| key_start + at));
    if let Some(at) = names.iter().position(|known| known == whole) {
        return Ok((at, path));
    }
    let fits = |known: &str| {
        let mut parts = known.rsplit('/');
        whole
            .rsplit('/')
            .all(|part| parts.next().is_some_and(|own| own == part || own.split("::").next() == Some(part)))
    };
    let found: Vec<_> = (0..names.len()).filter(|at| fits(&names[*at])).collect();
    match found[..] {
        [at] => Ok((at, path)),
        [] => {
            let keys = names.iter().filter_map(|known| known.rsplit('/').next());
            let hint = nearest(whole, names.iter().map(String::as_str).chain(keys))
                .map(|near| format!("; did you mean `{near}`?"));
            Err(format!("no entry `{whole:.100}` {wanted}{}", hint.unwrap_or_default()))
        }
        _ => Err(one_of(whole, found.iter().map(|at| names[*at].clone()))),
    }
}

/// The error for a name that means several things.
pub(super) fn one_of(name: &str, meanings: impl ExactSizeIterator<Item = String>) -> String {
    const MOST: usize = 10;
    let more = if meanings.len() > MOST { ", ..." } else { "" };
    format!(
        "`{name:.100}` is ambiguous; choose one of {}{more}",
        meanings.take(MOST).collect::<Vec<_>>().join(", ")
    )
}
