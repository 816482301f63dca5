//! The one reader of YAML. It refuses text past its limits before that costs time or memory.

mod write;

use std::fmt::Display;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

pub use self::write::Flow;
use crate::blackboard::{Text, Value};

/// Bytes of YAML that is read at load: a file, an attribute or an argument.
pub const LOAD_BYTES: usize = 4 << 20;
/// Bytes of text that is read during a run. It may come from a topic, and the tick waits for it.
pub const TICK_BYTES: usize = 16 << 10;
/// Nesting of lists and mappings, with aliases expanded.
pub const DEPTH: usize = 64;

/// What is wrong with a text, and where.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// In bytes, from the start of the text.
    pub offset: usize,
    /// The cause.
    pub message: String,
}

/// A value as it was written. An alias shares the content of its anchor.
#[derive(Clone)]
pub(crate) struct Yaml {
    pub offset: usize,
    pub content: Content,
    /// Its bytes and its nesting, with aliases expanded.
    size: usize,
    depth: usize,
}

#[derive(Clone)]
pub(crate) enum Content {
    /// Only a plain one, without quotes or `!!str`, can be a number, a boolean or null.
    Scalar {
        text: Text,
        is_plain: bool,
    },
    List(Rc<[Yaml]>),
    /// No two keys are the same.
    Mapping(Rc<[(Key, Yaml)]>),
}

pub(crate) struct Key {
    pub name: Text,
    pub offset: usize,
}

impl Key {
    pub fn error(&self, message: impl Display) -> Error {
        error(self.offset, message)
    }
}

/// Reads a value. `limit` bounds the bytes of `text` together with all that its aliases repeat.
pub fn parse_value(text: &str, limit: usize) -> Result<Value, Error> {
    parse(text, limit)?.value()
}

/// Reads one document, within `limit` as for [`parse_value`]. An empty one is null.
pub(crate) fn parse(text: &str, limit: usize) -> Result<Yaml, Error> {
    let mut reader = YamlReader {
        parser: Parser::new_from_str(text),
        text,
        cursor: (0, 0),
        anchors: FxHashMap::default(),
        bytes: 0,
        limit,
    };
    reader.count(text.len(), 0)?;
    let nodes = reader.nodes(0);
    if let Some(error) = odd_blank(text, nodes.as_ref().err().map(|cause| cause.offset)) {
        return Err(error);
    }
    match nodes?.as_slice() {
        [] => Ok(Yaml {
            offset: 0,
            content: Content::Scalar { text: Text::new(), is_plain: true },
            size: 0,
            depth: 0,
        }),
        [only] => Ok(only.clone()),
        [_, second, ..] => Err(second.error("there is more than one YAML document")),
    }
}

/// Names the blank that YAML does not take as one, if a line is indented with it: nobody can see it.
/// A tab is at fault only if `fault` lies on its line or next to it.
fn odd_blank(text: &str, fault: Option<usize>) -> Option<Error> {
    let lines_between = |a: usize, b: usize| text[a.min(b)..a.max(b)].split('\n').take(3).count() - 1;
    text.lines().filter(|line| !line.trim().is_empty()).find_map(|line| {
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        let indent = &line[..line.len() - line.trim_start().len()];
        let key_end = line.find(':').map(|colon| colon + 1).filter(|&end| line[end..].starts_with('\u{a0}'));
        let is_near = |at: &usize| fault.is_some_and(|fault| lines_between(fault, start + at) < 2);
        match (indent.find('\u{a0}').or(key_end), indent.find('\t').filter(is_near)) {
            (Some(at), _) => Some(error(start + at, "this is a no-break space; YAML needs an ordinary one")),
            (_, Some(at)) => Some(error(start + at, "this line is indented with a tab; YAML needs spaces")),
            _ => None,
        }
    })
}

impl Yaml {
    pub fn error(&self, message: impl Display) -> Error {
        error(self.offset, message)
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, is_plain: true } if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// The entries of a mapping, if it is one. Null is an empty one.
    pub fn entries(&self) -> Option<&[(Key, Yaml)]> {
        match &self.content {
            Content::Mapping(entries) => Some(entries),
            _ => self.is_null().then_some(&[]),
        }
    }

    /// The blackboard has no null, so that is an error.
    pub fn value(&self) -> Result<Value, Error> {
        match &self.content {
            _ if self.is_null() => Err(self.error("a value is missing")),
            Content::Scalar { text, is_plain } => {
                Ok(is_plain.then(|| typed(text)).flatten().unwrap_or_else(|| text.clone().into()))
            }
            Content::List(items) => {
                items.iter().map(Self::value).collect::<Result<Vec<_>, _>>().map(Value::from)
            }
            Content::Mapping(entries) => {
                let fields = entries.iter().map(|(key, value)| Ok((key.name.clone(), value.value()?)));
                fields.collect::<Result<Vec<_>, _>>().map(Value::mapping)
            }
        }
    }
}

/// The boolean or number that a plain scalar spells. Digits with a leading zero, such as `007`, are text.
fn typed(text: &str) -> Option<Value> {
    let (sign, unsigned) =
        text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    let whole = |digits: &str, radix| {
        let number = i128::from(sign) * i128::from(u64::from_str_radix(digits, radix).ok()?);
        i64::try_from(number).map(Value::from).or(u64::try_from(number).map(Value::from)).ok()
    };
    match (text, unsigned, unsigned.as_bytes()) {
        ("true" | "True" | "TRUE", ..) => Some(true.into()),
        ("false" | "False" | "FALSE", ..) => Some(false.into()),
        (".nan" | ".NaN" | ".NAN", ..) => Some(f64::NAN.into()),
        (_, ".inf" | ".Inf" | ".INF", _) => Some((f64::from(sign) * f64::INFINITY).into()),
        (.., [b'0', b'x', ..]) => whole(&unsigned[2..], 16),
        (.., [b'0', b'o', ..]) => whole(&unsigned[2..], 8),
        (.., [b'0', b'b', ..]) => whole(&unsigned[2..], 2),
        (.., digits @ [b'0', _, ..]) if digits.iter().all(u8::is_ascii_digit) => None,
        (.., [b'0'..=b'9' | b'.', ..]) => whole(unsigned, 10)
            .or_else(|| text.parse().ok().filter(|real: &f64| real.is_finite()).map(Value::from)),
        _ => None,
    }
}

struct YamlReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// The latest position, in the parser's characters and in bytes.
    cursor: (usize, usize),
    anchors: FxHashMap<usize, Yaml>,
    bytes: usize,
    limit: usize,
}

impl YamlReader<'_> {
    /// Reads nodes up to the end of the list, mapping or text that they are in.
    fn nodes(&mut self, above: usize) -> Result<Vec<Yaml>, Error> {
        let mut nodes = Vec::new();
        while let Some(event) = self.parser.next_event() {
            let (event, span) = event.map_err(|cause| match (self.offset(cause.marker()), cause.info()) {
                // The parser looks ahead, and so may meet its own limit first.
                (offset, "recursion limit exceeded") => too_deep(offset),
                (offset, message) => error(offset, message),
            })?;
            let (offset, is_list) = (self.offset(&span.start), matches!(event, Event::SequenceStart(..)));
            let (node, anchor) = match event {
                Event::SequenceEnd | Event::MappingEnd => break,
                // YAML would drop the `!`, and so turn a script into its opposite.
                Event::Scalar(.., Some(tag)) if !tag.is_yaml_core_schema() => {
                    return Err(error(
                        offset,
                        "YAML takes `!` for a tag, which has no meaning here; put the value in quotes",
                    ));
                }
                Event::Scalar(text, style, anchor, tag) => {
                    let is_plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                    let (size, content) =
                        (text.len() + 1, Content::Scalar { text: text.as_ref().into(), is_plain });
                    (Yaml { offset, content, size, depth: 0 }, anchor)
                }
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    (self.collection(is_list, offset, above)?, anchor)
                }
                Event::Alias(anchor) => {
                    let node = self
                        .anchors
                        .get(&anchor)
                        .ok_or_else(|| error(offset, "an alias is inside its own anchor"))?;
                    let node = Yaml { offset, ..node.clone() };
                    self.count(node.size, offset)?;
                    if above + node.depth > DEPTH {
                        return Err(too_deep(offset));
                    }
                    (node, 0)
                }
                _ => continue,
            };
            if anchor != 0 {
                self.anchors.insert(anchor, node.clone());
            }
            nodes.push(node);
        }
        Ok(nodes)
    }

    fn collection(&mut self, is_list: bool, offset: usize, above: usize) -> Result<Yaml, Error> {
        if above == DEPTH {
            return Err(too_deep(offset));
        }
        let items = self.nodes(above + 1)?;
        let (size, depth) =
            items.iter().fold((2, 1), |(size, depth), item| (size + item.size, depth.max(item.depth + 1)));
        let mut seen = FxHashSet::default();
        let entry = |[key, value]: &[Yaml; 2]| match &key.content {
            Content::Scalar { text, .. } if seen.insert(text.clone()) => {
                Ok((Key { name: text.clone(), offset: key.offset }, value.clone()))
            }
            Content::Scalar { text, .. } => Err(key.error(format_args!("`{text:.60}` is given twice"))),
            _ => Err(key.error("a key must be a name")),
        };
        let content = match is_list {
            true => Content::List(items.into()),
            false => Content::Mapping(items.as_chunks().0.iter().map(entry).collect::<Result<_, _>>()?),
        };
        Ok(Yaml { offset, content, size, depth })
    }

    fn count(&mut self, bytes: usize, offset: usize) -> Result<(), Error> {
        self.bytes += bytes;
        if self.bytes <= self.limit {
            return Ok(());
        }
        let limit = self.limit >> 10;
        Err(error(
            offset,
            format_args!("the YAML, with any aliases expanded, is larger than the limit of {limit} KiB"),
        ))
    }

    /// The parser counts characters, and only moves forward.
    fn offset(&mut self, marker: &Marker) -> usize {
        let (characters, bytes) = self.cursor;
        let ahead = marker.index().saturating_sub(characters);
        let length: usize = self.text[bytes..].chars().take(ahead).map(char::len_utf8).sum();
        self.cursor = (characters + ahead, bytes + length);
        self.cursor.1
    }
}

fn error(offset: usize, message: impl Display) -> Error {
    Error { offset, message: message.to_string() }
}

fn too_deep(offset: usize) -> Error {
    error(offset, format_args!("the YAML is nested deeper than the limit of {DEPTH}"))
}
