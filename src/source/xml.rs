//! XML text to elements. Like BehaviorTree.CPP, it takes a bare `<` or `&` in an attribute as it stands.

use std::borrow::Cow;
use std::error::Error;

use quick_xml::Reader;
use quick_xml::events::attributes::AttrError;
use quick_xml::events::{BytesStart, Event};
use rustc_hash::FxHashMap;

use super::diagnostic::Fault;
use super::files::{Place, Sources};
use super::limits;
use crate::blackboard::Text;

#[derive(Clone)]
pub(crate) struct Attribute {
    pub name: Text,
    pub value: Text,
    pub place: Place,
    /// The line of a manifest that turned a port into this attribute.
    pub origin: Option<Place>,
}

impl Attribute {
    pub fn fault(&self, message: impl std::fmt::Display) -> Fault {
        let mut fault = Fault::at(self.place, message);
        fault.origin = self.origin.filter(|&origin| origin != self.place);
        fault
    }

    pub fn key(&self) -> Option<&str> {
        key_of(&self.name, &self.value)
    }
}

/// Whether `text` can be the name of an element or an attribute.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
}

/// The key that an attribute's value names: `x` for `{x}`, and the attribute's own name for `{=}`.
/// A YAML mapping, such as `{x: 1}`, names none.
pub(crate) fn key_of<'a>(name: &'a str, value: &'a str) -> Option<&'a str> {
    match value.trim().strip_prefix('{')?.strip_suffix('}')?.trim() {
        "=" => Some(name),
        key if key.is_empty() || key.contains(": ") || key.contains(['{', '}', '"', '\n']) => None,
        key => Some(key),
    }
}

#[derive(Clone)]
pub(crate) struct Element {
    pub tag: Text,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Element>,
    /// Where its tag's name is.
    pub place: Place,
    pub line: u32,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn take_attribute(&mut self, name: &str) -> Option<Attribute> {
        self.attributes
            .iter()
            .position(|attribute| attribute.name == name)
            .map(|at| self.attributes.remove(at))
    }

    /// Whether the two differ only in layout, comments and the order of attributes.
    pub fn says_the_same(&self, other: &Self) -> bool {
        let is_in_other =
            |own: &Attribute| other.attribute(&own.name).is_some_and(|it| it.value == own.value);
        self.tag == other.tag
            && (self.attributes.len(), self.children.len()) == (other.attributes.len(), other.children.len())
            && self.attributes.iter().all(is_in_other)
            && self.children.iter().zip(&other.children).all(|(own, other)| own.says_the_same(other))
    }

    /// The value of an attribute that must be there and not be empty.
    pub fn require(&self, name: &str) -> Result<&Attribute, Fault> {
        let found = self.attribute(name).filter(|attribute| !attribute.value.is_empty());
        found
            .ok_or_else(|| Fault::at(self.place, format_args!("<{}> needs the attribute `{name}`", self.tag)))
    }
}

fn reader(text: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().trim_text_start = true;
    reader
}

/// The IDs of a file's trees, found without building its elements, and whether no fault cut the search short.
pub(crate) fn tree_ids(text: &str) -> (Vec<Text>, bool) {
    let (mut reader, mut ids, mut is_first) = (reader(text), Vec::new(), true);
    // Whoever needs a tree of this file is then told of the fault.
    reader.config_mut().check_end_names = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => {
                match (std::mem::take(&mut is_first), tag.name().0) {
                    (true, name) if name != "root" => return (ids, true),
                    (_, "BehaviorTree") => match tag.try_get_attribute("ID") {
                        Ok(id) => ids.extend(id.map(|id| unescape(&id.value).as_ref().into())),
                        Err(_) => return (ids, false),
                    },
                    _ => {}
                }
            }
            Ok(Event::Eof) => return (ids, true),
            Ok(_) => {}
            Err(_) => return (ids, false),
        }
    }
}

/// Parses a source, and returns its top element. Text and comments are passed over.
pub(crate) fn parse(source: u32, sources: &mut Sources) -> Result<Element, Fault> {
    let (text, damaged) = (sources[source].text.clone(), sources[source].damaged);
    let text = text.trim_start_matches('\u{feff}');
    let skipped = sources[source].text.len() - text.len();
    top_element(XmlParser {
        text,
        skipped,
        source,
        damaged,
        sources,
        names: FxHashMap::default(),
        line: (1, 0),
    })
}

/// Parses `text`, which `source` spells from `start` on, with other spacing and with quotes and escapes of its own.
pub(crate) fn parse_embedded(
    text: &str,
    source: u32,
    start: usize,
    sources: &mut Sources,
) -> Result<Element, Fault> {
    // Where each character of `text` is written, as far as it can be found.
    let written = sources[source].text.clone();
    let mut rest = written[start..].char_indices().take(4 * text.len() + 1000);
    let find =
        |(at, c): (usize, char)| Some((at as u32, (start + rest.find(|(_, other)| *other == c)?.0) as u32));
    let offsets: Vec<_> = text.char_indices().filter(|(_, c)| !c.is_whitespace()).map_while(find).collect();
    let locate = |place: &mut Place| {
        let after = offsets.partition_point(|&(at, _)| at <= place.start);
        place.start = offsets[..after].last().map_or(start as u32, |&(_, offset)| offset);
    };
    let parser = XmlParser {
        text,
        skipped: 0,
        source,
        damaged: false,
        sources,
        names: FxHashMap::default(),
        line: (1, 0),
    };
    let mut top = top_element(parser).map_err(|mut fault| {
        fault.place.iter_mut().for_each(locate);
        fault
    })?;
    let mut pending = vec![&mut top];
    while let Some(element) = pending.pop() {
        element.attributes.iter_mut().for_each(|attribute| locate(&mut attribute.place));
        locate(&mut element.place);
        element.line = sources[source].line_of(element.place.start).0 as u32;
        pending.extend(&mut element.children);
    }
    Ok(top)
}

fn top_element(mut parser: XmlParser) -> Result<Element, Fault> {
    let mut reader = reader(parser.text);
    let mut open: Vec<Element> = Vec::new();
    let mut top = None;
    loop {
        let closed = match reader.read_event() {
            Ok(Event::Start(tag)) if open.len() >= limits::DEPTH + 2 => {
                let message = format_args!("elements nest deeper than the limit of {}", limits::DEPTH);
                return Err(Fault::at(parser.place_of(tag.name().0), message));
            }
            Ok(Event::Start(tag)) => {
                open.push(parser.element(&tag)?);
                continue;
            }
            Ok(Event::Empty(tag)) => Some(parser.element(&tag)?),
            Ok(Event::End(_)) => open.pop(),
            Ok(Event::Eof) => break,
            Ok(_) => continue,
            Err(error) => {
                let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
                let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
                return Err(Fault::at(parser.place(reader.error_position() as usize, 1), message));
            }
        };
        match (open.last_mut(), closed) {
            (Some(parent), closed) => parent.children.extend(closed),
            (None, Some(second)) if top.is_some() => {
                return Err(Fault::at(second.place, "there can be only one top element"));
            }
            (None, closed) => top = closed,
        }
    }
    match open.last() {
        Some(unclosed) => Err(Fault::at(unclosed.place, format_args!("<{}> is never closed", unclosed.tag))),
        None => top.ok_or_else(|| Fault::at(parser.place(0, 1), "there is no XML element here")),
    }
}

struct XmlParser<'a> {
    text: &'a str,
    skipped: usize,
    source: u32,
    damaged: bool,
    sources: &'a mut Sources,
    /// Each tag and attribute name is allocated once.
    names: FxHashMap<&'a str, Text>,
    /// The latest element's line, and its offset.
    line: (u32, usize),
}

impl XmlParser<'_> {
    fn place(&self, offset: usize, length: usize) -> Place {
        Place { source: self.source, start: (self.skipped + offset) as u32, length: length as u32 }
    }

    /// Where `part` starts. The reader hands out slices of the text.
    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn place_of(&self, part: &str) -> Place {
        self.place(self.offset_of(part), part.len())
    }

    fn intern(&mut self, name: &str) -> Text {
        let offset = self.offset_of(name);
        self.names.entry(&self.text[offset..offset + name.len()]).or_insert_with(|| name.into()).clone()
    }

    fn element(&mut self, tag: &BytesStart) -> Result<Element, Fault> {
        let name = tag.name().0;
        let (offset, place) = (self.offset_of(name), self.place_of(name));
        let breaks = self.text.as_bytes()[self.line.1..offset].iter().filter(|&&byte| byte == b'\n').count();
        self.line = (self.line.0 + breaks as u32, offset);
        self.sources.elements += 1;
        if self.sources.elements > limits::NODES {
            return Err(Fault::at(
                place,
                format_args!("there are more elements than the limit of {}", limits::NODES),
            ));
        }
        if let Some(at) = self.damaged.then(|| tag.find(char::REPLACEMENT_CHARACTER)).flatten() {
            let message =
                "this is not valid text in the file's encoding; save it as UTF-8, or declare its encoding";
            return Err(Fault::at(self.place(offset + at, 1), message));
        }
        let attributes = if tag.len() == name.len() { Vec::new() } else { self.attributes(tag, offset)? };
        Ok(Element { tag: self.intern(name), attributes, children: Vec::new(), place, line: self.line.0 })
    }

    fn attributes(&mut self, tag: &BytesStart, offset: usize) -> Result<Vec<Attribute>, Fault> {
        let mut attributes = Vec::with_capacity(1);
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|cause| {
                let (at, message) = match cause {
                    AttrError::ExpectedEq(at) => (at, "an attribute needs `=` and a value in quotes"),
                    AttrError::ExpectedValue(at) | AttrError::UnquotedValue(at) => {
                        (at, "a value must be in quotes")
                    }
                    AttrError::ExpectedQuote(at, _) => (at, "a value has no closing quote"),
                    AttrError::Duplicated(at, _) => (at, "this attribute is written twice"),
                    AttrError::ExpectedName(at) => (at, "an attribute needs a name"),
                };
                Fault::at(self.place(offset + at, 1), message)
            })?;
            let start = self.offset_of(attribute.key.0);
            let place =
                self.place(start, self.offset_of(&attribute.value) + attribute.value.len() + 1 - start);
            self.sources.attributes += 1;
            if attributes.len() == limits::ATTRIBUTES_PER_ELEMENT
                || self.sources.attributes > limits::ATTRIBUTES
            {
                let (each, all) = (limits::ATTRIBUTES_PER_ELEMENT, limits::ATTRIBUTES);
                return Err(Fault::at(
                    place,
                    format_args!("attributes pass the limit of {each} an element or {all} in all"),
                ));
            }
            let (name, value) = (self.intern(attribute.key.0), unescape(&attribute.value).as_ref().into());
            attributes.push(Attribute { name, value, place, origin: None });
        }
        Ok(attributes)
    }
}

/// Replaces references, and leaves any other `&` as it is.
fn unescape(raw: &str) -> Cow<'_, str> {
    let Some((first, others)) = raw.split_once('&') else { return raw.into() };
    let (mut text, mut at) = (String::with_capacity(raw.len()) + first, first.len());
    for part in others.split('&') {
        let reference = part.find(';').map_or("", |end| &raw[at..at + end + 2]);
        match quick_xml::escape::unescape(reference) {
            Ok(meant) if !reference.is_empty() => text.extend([&meant, &part[reference.len() - 1..]]),
            _ => text.extend(["&", part]),
        }
        at += part.len() + 1;
    }
    text.into()
}
