//! Rules: what must hold of a run, judged after each tick.
//!
//! A [`Rule`] is as its file has it. A [`Monitor`] is one rule bound to one tree, and a [`Judge`] follows one run with
//! several.

mod judge;
mod monitor;
mod terms;

pub use judge::Judge;
pub(crate) use monitor::{Facts, Memory, Monitor};
pub(crate) use terms::Activity;

use crate::blackboard::Text;
use crate::yaml::{self, Content, Error, Yaml};

/// A script in a rule, and where it lies in its file.
#[derive(Clone, Debug)]
pub(crate) struct Phrase {
    pub text: Text,
    offset: usize,
}

/// What a rule asks.
#[derive(Clone, Debug)]
pub(crate) enum Claim<S> {
    Never(S),
    /// In the tick of `cause` or one of the `within` after it. Without a bound, before the run ends by itself.
    Whenever {
        cause: S,
        then: S,
        within: Option<u32>,
    },
    AtEnd(S),
    Possible(S),
}

/// A named claim about the runs of a tree.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Its key in the file.
    pub name: Text,
    /// Where that lies in the file.
    pub(crate) offset: usize,
    pub(crate) claim: Claim<Phrase>,
}

impl Rule {
    /// Parses a mapping from names to rules, in YAML.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, Error> {
        Self::read_all(&yaml::parse(text, yaml::LOAD_BYTES)?)
    }

    /// The text of each of its scripts.
    pub(crate) fn scripts(&self) -> Vec<&Text> {
        match &self.claim {
            Claim::Never(phrase) | Claim::AtEnd(phrase) | Claim::Possible(phrase) => vec![&phrase.text],
            Claim::Whenever { cause, then, .. } => vec![&cause.text, &then.text],
        }
    }

    /// Reads a mapping from names to rules.
    pub(crate) fn read_all(rules: &Yaml) -> Result<Vec<Self>, Error> {
        let entries = rules.entries().ok_or_else(|| rules.error("expected a mapping from names to rules"))?;
        entries
            .iter()
            .map(|(key, rule)| Ok(Self { name: key.name.clone(), offset: key.offset, claim: read(rule)? }))
            .collect()
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.claim {
            Claim::Never(phrase) => write!(f, "never `{}`", phrase.text),
            Claim::AtEnd(phrase) => write!(f, "at the end, `{}`", phrase.text),
            Claim::Possible(phrase) => write!(f, "some run makes `{}` true", phrase.text),
            Claim::Whenever { cause, then, within } => {
                write!(f, "whenever `{}`, then `{}` ", cause.text, then.text)?;
                match within {
                    None => write!(f, "in the end"),
                    Some(0) => write!(f, "in the same tick"),
                    Some(1) => write!(f, "within 1 tick"),
                    Some(ticks) => write!(f, "within {ticks} ticks"),
                }
            }
        }
    }
}

fn read(rule: &Yaml) -> Result<Claim<Phrase>, Error> {
    const KEYS: [&str; 6] = ["never", "at_end", "possible", "whenever", "then", "within"];
    const FORMS: &str = "a rule has one of `never`, `at_end` and `possible`, or `whenever` and `then`, which may have `within`";
    let mut given = [None; KEYS.len()];
    for (key, value) in rule.entries().ok_or_else(|| rule.error(FORMS))? {
        let unknown = || key.error(format_args!("`{:.60}` has no meaning here; {FORMS}", key.name));
        given[KEYS.iter().position(|known| key.name == *known).ok_or_else(unknown)?] = Some(value);
    }
    Ok(match given {
        [Some(script), None, None, None, None, None] => Claim::Never(phrase(script)?),
        [None, Some(script), None, None, None, None] => Claim::AtEnd(phrase(script)?),
        [None, None, Some(script), None, None, None] => Claim::Possible(phrase(script)?),
        [None, None, None, Some(cause), Some(then), within] => Claim::Whenever {
            cause: phrase(cause)?,
            then: phrase(then)?,
            within: within.map(ticks).transpose()?,
        },
        _ => return Err(rule.error(FORMS)),
    })
}

fn phrase(script: &Yaml) -> Result<Phrase, Error> {
    match &script.content {
        Content::Scalar { text, .. } if !script.is_null() => {
            Ok(Phrase { text: text.clone(), offset: script.offset })
        }
        _ => Err(script.error("expected a script, in quotes")),
    }
}

fn ticks(count: &Yaml) -> Result<u32, Error> {
    let text = if let Content::Scalar { text, .. } = &count.content { text.as_str() } else { "" };
    text.parse()
        .ok()
        .filter(|&ticks| ticks < u32::MAX)
        .ok_or_else(|| count.error("expected a whole number of ticks, since `within` does not count seconds"))
}
