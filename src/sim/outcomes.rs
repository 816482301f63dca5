//! The file that says what each scripted leaf does.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::blackboard::{Text, Value};
use crate::source::decode_file;
use crate::tree::Status;
use crate::yaml::{self, Content, Error, Key, Yaml};

/// The statuses that a leaf returns, one a tick, each with the position of the next.
pub(super) type Letters = Arc<[(Status, u32)]>;

fn parse_letters(node: &Yaml) -> Result<Letters, Error> {
    let text = if let Content::Scalar { text, .. } = &node.content { text.as_str() } else { "" };
    let (letters, cycles) = text.strip_suffix('*').map_or((text, false), |letters| (letters, true));
    let count = letters.len() as u32;
    let step = |(letter, next): (char, u32)| {
        let status = match letter.to_ascii_uppercase() {
            'S' => Status::Success,
            'F' => Status::Failure,
            'R' => Status::Running,
            _ => return None,
        };
        Some((status, if cycles { next % count } else { next.min(count - 1) }))
    };
    let steps =
        letters.chars().zip(1..).map(step).collect::<Option<Letters>>().filter(|steps| !steps.is_empty());
    steps.ok_or_else(|| node.error("expected the letters S, F and R, with `*` at the end to cycle"))
}

pub(super) struct LeafScript {
    pub letters: Letters,
    /// Entries of the main tree that the leaf writes whenever it finishes.
    pub writes: Vec<(Text, Value)>,
}

/// What each leaf plays, by its name or ID. `*` covers all others that are not built in.
#[derive(Default)]
pub struct Outcomes(pub(super) IndexMap<Text, LeafScript, FxBuildHasher>);

impl Outcomes {
    /// Reads a file of YAML or JSON. An error names the file, line and cause.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (text, _) = decode_file(path)?;
        Self::parse(&text).map_err(|cause| {
            let line = text[..cause.offset].split('\n').count();
            format!("{}:{line}: {cause}", path.display())
        })
    }

    /// Parses YAML or JSON.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let top = yaml::parse(text, yaml::LOAD_BYTES)?;
        let scripts =
            entries(&top)?.iter().map(|(leaf, node)| Ok((leaf.name.clone(), LeafScript::read(node)?)));
        scripts.collect::<Result<_, _>>().map(Self)
    }
}

fn entries(node: &Yaml) -> Result<&[(Key, Yaml)], Error> {
    node.entries().ok_or_else(|| node.error("expected a mapping"))
}

impl LeafScript {
    /// Reads letters such as `RRS`, or a mapping with `play` and `set`.
    fn read(node: &Yaml) -> Result<Self, Error> {
        let (mut play, mut writes) = (node, Vec::new());
        for (key, value) in node.entries().unwrap_or_default() {
            match key.name.as_str() {
                "play" => play = value,
                "set" => {
                    for (key, value) in entries(value)? {
                        writes.push((key.name.clone(), value.value()?));
                    }
                }
                other => return Err(key.error(format_args!("expected `play` or `set`, found `{other:.60}`"))),
            }
        }
        Ok(Self { letters: parse_letters(play)?, writes })
    }
}
