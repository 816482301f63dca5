//! One scripted answer, as it is written.

use std::time::Duration;

use super::file::{self, Named};
use super::world::Reply;
use crate::blackboard::FromValue;
use crate::yaml::{Error, Yaml};

/// The keys of an answer. Any other is an output port.
pub(super) const KEYS: [&str; 8] = ["outcome", "takes", "halt_takes", "times", "at", "age", "set", "ports"];

/// How long something takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Span {
    Time(Duration),
    Ticks(usize),
    Forever,
    /// For ever, and without a word from the server.
    Silent,
}

impl Span {
    pub fn read(node: &Yaml) -> Result<Self, Error> {
        let text = file::text(node)?.trim();
        let ticks = text.strip_suffix("ticks").or(text.strip_suffix("tick"));
        match (text, ticks.and_then(|count| count.trim().parse().ok())) {
            (_, Some(count)) => Ok(Self::Ticks(count)),
            ("forever", _) => Ok(Self::Forever),
            ("silent", _) => Ok(Self::Silent),
            _ => seconds(node)
                .map(Self::Time)
                .map_err(|_| node.error("expected seconds, `3 ticks` or `forever`")),
        }
    }
}

pub(crate) fn seconds(node: &Yaml) -> Result<Duration, Error> {
    let time = Duration::from_value(&node.value()?).map_err(|cause| node.error(cause))?;
    Some(time)
        .filter(|time| time.as_secs() < u32::MAX.into())
        .ok_or_else(|| node.error("this time is too long"))
}

pub(crate) fn count(node: &Yaml) -> Result<usize, Error> {
    let count = file::text(node)?.parse().ok().filter(|count| *count > 0);
    count.ok_or_else(|| node.error("expected a whole number above 0"))
}

#[derive(Clone)]
pub(super) struct Step {
    pub offset: usize,
    pub reply: Reply,
    /// Outputs and their fields, by name.
    pub data: Vec<Named>,
    pub set: Vec<Named>,
    pub takes: Option<Span>,
    pub halt_takes: Option<Span>,
    /// For how many calls in a row it is given.
    pub times: usize,
    /// From when it is given. Until then the one before it is.
    pub at: Option<Duration>,
    /// How old its message is.
    pub age: Duration,
}

impl Step {
    pub fn new(reply: Reply, offset: usize) -> Self {
        let (data, set, takes, halt_takes, at, age) = Default::default();
        Self { offset, reply, data, set, takes, halt_takes, times: 1, at, age }
    }

    /// Reads the answers of one leaf.
    pub fn read_all(nodes: &[Yaml]) -> Result<Vec<Self>, Error> {
        let (mut steps, mut latest) = (Vec::new(), None);
        for node in nodes {
            let step = Self::read(node)?;
            if step.at.is_some() && step.at < latest {
                return Err(node.error("this `at` is earlier than that of an answer before it"));
            }
            latest = latest.max(step.at);
            steps.push(step);
        }
        Ok(steps)
    }

    /// Reads a word such as `aborted`, or a mapping.
    fn read(node: &Yaml) -> Result<Self, Error> {
        let mut step = Self::new(Reply::Succeeded, node.offset);
        let Some(entries) = node.entries().filter(|_| !node.is_null()) else {
            return Ok(Self { reply: reply(node)?, ..step });
        };
        for (key, value) in entries {
            match key.name.as_str() {
                "outcome" => step.reply = reply(value)?,
                "takes" => match Span::read(value)? {
                    Span::Silent => {
                        return Err(value.error("only `halt_takes` can be `silent`; did you mean `forever`?"));
                    }
                    span => step.takes = Some(span),
                },
                "halt_takes" => step.halt_takes = Some(Span::read(value)?),
                "times" => step.times = count(value)?,
                "at" => step.at = Some(seconds(value)?),
                "age" => step.age = seconds(value)?,
                "set" => step.set = Named::all(value)?,
                "ports" => step.data.extend(Named::all(value)?),
                _ => step.data.push(Named::new(key, value)?),
            }
        }
        Ok(step)
    }
}

fn reply(node: &Yaml) -> Result<Reply, Error> {
    let (word, words) = (file::text(node).map_or("", |text| text), Reply::WORDS.map(|(_, word)| word));
    Reply::named(word).ok_or_else(|| match crate::text::nearest(word, words) {
        Some(_) => node.error(file::unknown("outcome", word, &words)),
        None => node.error(format_args!(
            "expected one of {}, or for the whole leaf the letters S, F and R, with `*` at the end to cycle",
            words.join(", ")
        )),
    })
}
