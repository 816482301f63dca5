//! The file that says what each scripted leaf does.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::Deserialize;
use serde::de::{self, Deserializer};

use crate::blackboard::{Text, Value};
use crate::source::decode_file;
use crate::tree::Status;

/// The statuses that a leaf returns, one a tick, each with the position of the next.
pub(super) type Letters = Arc<[(Status, u32)]>;

fn parse_letters<E: de::Error>(text: &str) -> Result<Letters, E> {
    let (letters, cycles) = text.strip_suffix('*').map_or((text, false), |letters| (letters, true));
    let count = letters.len() as u32;
    let step = |(letter, next): (char, u32)| {
        let status = match letter {
            'S' => Status::Success,
            'F' => Status::Failure,
            'R' => Status::Running,
            _ => return None,
        };
        Some((status, if cycles { next % count } else { next.min(count - 1) }))
    };
    let steps =
        letters.chars().zip(1..).map(step).collect::<Option<Letters>>().filter(|steps| !steps.is_empty());
    steps.ok_or_else(|| {
        E::invalid_value(de::Unexpected::Str(text), &"the letters S, F and R, with `*` at the end to cycle")
    })
}

pub(super) struct LeafScript {
    pub letters: Letters,
    /// Entries of the main tree that the leaf writes whenever it finishes.
    pub writes: IndexMap<Text, Value>,
}

/// What each leaf plays, by its name or ID. `*` covers all others that are not built in.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Outcomes(pub(super) IndexMap<Text, LeafScript, FxBuildHasher>);

impl Outcomes {
    /// Reads a file of YAML or JSON. An error names the file, line and cause.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (text, _) = decode_file(path)?;
        Self::parse(&text).map_err(|cause| {
            let line = cause.location().map_or(1, |location| location.line());
            format!("{}:{line}: {cause}", path.display())
        })
    }

    /// Parses YAML or JSON.
    pub fn parse(text: &str) -> Result<Self, serde_yaml::Error> {
        serde_yaml::from_str::<Option<Self>>(text).map(Option::unwrap_or_default)
    }
}

impl<'de> Deserialize<'de> for LeafScript {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LeafScriptVisitor)
    }
}

struct LeafScriptVisitor;

impl<'de> de::Visitor<'de> for LeafScriptVisitor {
    type Value = LeafScript;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("letters such as RRS, or a mapping with `play` and `set`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<LeafScript, E> {
        Ok(LeafScript { letters: parse_letters(text)?, writes: IndexMap::new() })
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<LeafScript, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Long {
            play: String,
            #[serde(default)]
            set: IndexMap<Text, Value>,
        }
        let Long { play, set } = Long::deserialize(de::value::MapAccessDeserializer::new(map))?;
        Ok(LeafScript { letters: parse_letters(&play)?, writes: set })
    }
}
