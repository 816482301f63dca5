//! Reads a file of scenarios.

use std::path::Path;

use super::expect::Expectation;
use super::{Scenario, Setting, Suite, TestedTree};
use crate::blackboard::FromValue;
use crate::rules::Rule;
use crate::sim::Outcomes;
use crate::sim::file::{self, File, Named};
use crate::sim::steps::{self, Span};
use crate::tree::decorator::Period;
use crate::yaml::{Error, Key, Yaml};

const SETTING: [&str; 4] = ["set", "leaves", "rules", "max_ticks"];
const TOP: [&str; 9] =
    ["tree", "main", "nodes", "trees", "params_file", "node_name", "allow_unknown", "tick_rate", "scenarios"];

impl Suite {
    /// An error names the file, line and cause.
    pub fn read(path: &Path) -> Result<Self, String> {
        let file = File::read(path)?;
        let folder = path.parent().unwrap_or(path);
        file.parse().and_then(|top| Self::of(&top, &file, folder)).map_err(|cause| file.blame(&cause))
    }

    fn of(top: &Yaml, file: &File, folder: &Path) -> Result<Self, Error> {
        let (mut subject, mut shared, mut scenarios) =
            (TestedTree::default(), Setting::default(), Vec::new());
        let locate = |node: &Yaml| {
            let name = file::text(node)?.as_str();
            let is_path = !name.starts_with("package://") && !name.trim_start().starts_with('<');
            Ok(if is_path { folder.join(name).display().to_string() } else { name.to_owned() })
        };
        let paths = |node| file::items(node).iter().map(locate).collect::<Result<Vec<_>, Error>>();
        for (key, value) in file::entries(top)? {
            match key.name.as_str() {
                "tree" => subject.tree = Some(locate(value)?),
                "main" => subject.main = Some(file::text(value)?.to_string()),
                "nodes" => subject.nodes = paths(value)?,
                "trees" => subject.trees = paths(value)?,
                "params_file" => subject.params_files = paths(value)?,
                "node_name" => subject.node_name = Some(file::text(value)?.to_string()),
                "allow_unknown" => subject.allow_unknown = typed(value)?,
                "tick_rate" => subject.period = Some(typed::<Period>(value)?.0),
                "scenarios" => {
                    let all =
                        file::entries(value)?.iter().map(|(name, body)| Scenario::read(name, body, file));
                    scenarios = all.collect::<Result<_, _>>()?;
                }
                _ => shared.read(key, value, file, &TOP)?,
            }
        }
        if subject.tree.is_none() && subject.params_files.is_empty() {
            return Err(top.error("the file names no `tree` and no `params_file`"));
        }
        if scenarios.is_empty() {
            return Err(top.error("the file has no `scenarios`"));
        }
        Ok(Self { file: file.clone(), subject, shared, scenarios })
    }
}

fn typed<T: FromValue>(node: &Yaml) -> Result<T, Error> {
    T::from_value(&node.value()?).map_err(|cause| node.error(cause))
}

impl Setting {
    /// `others` are the further keys that could have been meant.
    fn read(&mut self, key: &Key, value: &Yaml, file: &File, others: &[&str]) -> Result<(), Error> {
        match key.name.as_str() {
            "set" => self.set = Named::all(value)?,
            "leaves" => self.leaves = Outcomes::of(value, file)?,
            "rules" => self.rules = Rule::read_all(value)?,
            "max_ticks" => self.max_ticks = Some(steps::count(value)? as u64),
            other => return Err(key.error(file::unknown("key", other, &[others, &SETTING].concat()))),
        }
        Ok(())
    }
}

impl Scenario {
    fn read(name: &Key, body: &Yaml, file: &File) -> Result<Self, Error> {
        let (mut setting, mut stop, mut expectation) = (Setting::default(), None, None);
        for (key, value) in file::entries(body)? {
            match key.name.as_str() {
                "stop" => {
                    let span = Some(Span::read(value)?)
                        .filter(|span| matches!(span, Span::Time(_) | Span::Ticks(1..)));
                    stop = Some(
                        span.ok_or_else(|| value.error("expected seconds, or a count such as `3 ticks`"))?,
                    );
                }
                "expect" => expectation = Some(Expectation::read(value)?),
                _ => setting.read(key, value, file, &["stop", "expect"])?,
            }
        }
        let mut expectation =
            expectation.ok_or_else(|| name.error(format_args!("`{:.60}` has no `expect`", name.name)))?;
        expectation.status.get_or_insert(if stop.is_some() { "STOPPED" } else { "SUCCESS" });
        Ok(Self { name: name.name.clone(), line: file.line(name.offset), setting, stop, expectation })
    }
}
