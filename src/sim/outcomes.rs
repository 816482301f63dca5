//! The file that says what each scripted leaf does.

use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::file::{self, File, Named};
use super::letters::{self, Letters};
use super::steps::Step;
use crate::blackboard::{Text, Value};
use crate::yaml::{Error, Yaml};

#[derive(Clone)]
pub(super) enum AnswerList {
    /// With the entries that the leaf writes whenever it finishes.
    Letters { letters: Letters, writes: Vec<(Text, Value)> },
    /// One for each call. The last is repeated.
    Answers(Vec<Step>),
}

#[derive(Clone)]
pub(super) struct LeafScript {
    /// Of its name.
    pub offset: usize,
    pub script: AnswerList,
    /// Whether its name need not match a node.
    pub is_optional: bool,
}

/// What each leaf does, by its name, ID, path or server. `*` covers all others that are not built in.
#[derive(Clone, Default)]
pub struct Outcomes {
    pub(super) scripts: IndexMap<Text, LeafScript, FxBuildHasher>,
    pub(super) file: File,
    /// Whether a leaf that nothing names gets the usual answer, if it has one.
    pub(super) has_defaults: bool,
}

impl Outcomes {
    /// Reads a file of YAML or JSON. An error names the file, line and cause.
    pub fn read(path: &Path) -> Result<Self, String> {
        let file = File::read(path)?;
        file.parse().and_then(|top| Self::of(&top, &file)).map_err(|cause| file.blame(&cause))
    }

    /// Parses YAML or JSON.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let file = File::new("outcomes", text);
        Self::of(&file.parse()?, &file)
    }

    pub(crate) fn of(node: &Yaml, file: &File) -> Result<Self, Error> {
        let scripts = file::entries(node)?.iter().map(|(leaf, node)| {
            Ok((
                leaf.name.clone(),
                LeafScript { offset: leaf.offset, script: AnswerList::read(node)?, is_optional: false },
            ))
        });
        Ok(Self { scripts: scripts.collect::<Result<_, _>>()?, file: file.clone(), has_defaults: false })
    }

    /// Those of a scenario: these before `shared`, and then the usual answers.
    pub(crate) fn over(&self, shared: &Self) -> Self {
        let mut all = shared.clone();
        all.scripts.values_mut().for_each(|outcome| outcome.is_optional = true);
        all.scripts.extend(self.scripts.clone());
        let file = if self.scripts.is_empty() { all.file } else { self.file.clone() };
        Self { scripts: all.scripts, file, has_defaults: true }
    }

    /// The names that it scripts.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Text> {
        self.scripts.keys().filter(|name| *name != "*")
    }

    /// Every key that a script writes, with the offset at which to blame it.
    pub(crate) fn written(&self) -> Vec<(Text, usize)> {
        let keys = |outcome: &LeafScript| -> Vec<_> {
            match &outcome.script {
                AnswerList::Letters { writes, .. } => {
                    writes.iter().map(|(key, _)| (key.clone(), outcome.offset)).collect()
                }
                AnswerList::Answers(steps) => steps
                    .iter()
                    .flat_map(|step| &step.set)
                    .map(|one| (one.name.clone(), one.offset))
                    .collect(),
            }
        };
        self.scripts.values().flat_map(keys).collect()
    }
}

impl AnswerList {
    /// Reads letters such as `RRS`, a mapping with `play` and `set`, an answer, or a list of answers.
    fn read(node: &Yaml) -> Result<Self, Error> {
        let entries = node.entries().unwrap_or_default();
        let play = entries.iter().find(|(key, _)| key.name == "play").map(|(_, play)| play);
        let Some(letters) = file::text(play.unwrap_or(node)).ok().and_then(|text| letters::parse(text))
        else {
            return match (play, file::items(node)) {
                (Some(play), _) => {
                    Err(play.error("expected the letters S, F and R, with `*` at the end to cycle"))
                }
                (_, []) => Err(node.error("expected at least one answer")),
                (_, steps) => Step::read_all(steps).map(Self::Answers),
            };
        };
        let mut writes = Vec::new();
        for (key, value) in entries {
            match key.name.as_str() {
                "play" => {}
                "set" => writes = Named::pairs(&Named::all(value)?),
                other => return Err(key.error(format_args!("expected `play` or `set`, found `{other:.60}`"))),
            }
        }
        Ok(Self::Letters { letters, writes })
    }
}
