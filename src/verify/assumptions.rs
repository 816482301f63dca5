//! The rules file: what each leaf may do, and the rules.

use std::path::Path;

use crate::blackboard::{FromValue, Text, Value};
use crate::rules::Rule;
use crate::sim::file::{self, File};
use crate::tree::Status;
use crate::yaml::{Error, Yaml};

/// What the leaves that one name means may do.
#[derive(Clone)]
pub(super) struct Assumption {
    pub name: Text,
    pub offset: usize,
    pub may: Option<Vec<Status>>,
    /// Whether its halted goal may outlast its `halt_timeout`.
    pub may_get_stuck: bool,
    /// Each output or key that it writes when it finishes, with the values that it may give it.
    pub set: Vec<(Text, Vec<Value>)>,
}

/// What is assumed of a tree's leaves, and what is to be proved of it.
#[derive(Clone, Default)]
pub struct RulesFile {
    pub(super) file: File,
    pub(super) leaves: Vec<Assumption>,
    pub(super) rules: Vec<Rule>,
}

impl RulesFile {
    /// Reads a file of YAML. An error names the file, line and cause.
    pub fn read(path: &Path) -> Result<Self, String> {
        let read = Self::of(File::read(path)?)?;
        match read.leaves.is_empty() && read.rules.is_empty() {
            true => Err(format!("{}: the file has no `rules` and no `leaves`", read.file.name)),
            false => Ok(read),
        }
    }

    /// Parses YAML.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::of(File::new("rules", text))
    }

    fn of(file: File) -> Result<Self, String> {
        let read = || {
            let (mut leaves, mut rules) = Default::default();
            for (key, value) in file::entries(&file.parse()?)? {
                match key.name.as_str() {
                    "leaves" => leaves = Assumption::read_all(value)?,
                    "rules" => rules = Rule::read_all(value)?,
                    other => return Err(key.error(file::unknown("key", other, &["leaves", "rules"]))),
                }
            }
            Ok((leaves, rules))
        };
        let (leaves, rules) = read().map_err(|cause| file.blame(&cause))?;
        Ok(Self { file, leaves, rules })
    }
}

impl Assumption {
    fn read_all(leaves: &Yaml) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        for (leaf, parts) in file::entries(leaves)? {
            let mut one = Self {
                name: leaf.name.clone(),
                offset: leaf.offset,
                may: None,
                may_get_stuck: false,
                set: Vec::new(),
            };
            for (key, value) in
                parts.entries().ok_or_else(|| parts.error("expected a mapping such as `{may: RS}`"))?
            {
                match key.name.as_str() {
                    "may" => one.may = Some(statuses(value)?),
                    "may_get_stuck" => {
                        one.may_get_stuck =
                            bool::from_value(&value.value()?).map_err(|cause| value.error(cause))?
                    }
                    "set" => {
                        for (key, list) in file::entries(value)? {
                            one.set.push((key.name.clone(), values(list)?));
                        }
                    }
                    other => {
                        return Err(key.error(file::unknown("key", other, &["may", "may_get_stuck", "set"])));
                    }
                }
            }
            all.push(one);
        }
        Ok(all)
    }
}

fn statuses(letters: &Yaml) -> Result<Vec<Status>, Error> {
    const ALL: [(char, Status); 3] = [('S', Status::Success), ('F', Status::Failure), ('R', Status::Running)];
    let text = file::text(letters).map_or(String::new(), |text| text.to_ascii_uppercase());
    if text.is_empty() || !text.chars().all(|letter| "SFR".contains(letter)) {
        return Err(letters.error("expected some of the letters S, F and R, as in `RS`"));
    }
    Ok(ALL.iter().filter(|(letter, _)| text.contains(*letter)).map(|(_, status)| *status).collect())
}

fn values(list: &Yaml) -> Result<Vec<Value>, Error> {
    match file::items(list) {
        [] => Err(list.error("expected at least one value; an empty list is written `[[]]`")),
        items => items.iter().map(Yaml::value).collect(),
    }
}
