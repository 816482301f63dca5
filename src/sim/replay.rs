//! Every choice of a run, as a file from which it can be played again.
//!
//! The file is JSON: `{"played": [[ID, NAME, MANNER]], "seed": SEED, "steps": [{"tick" or "stop" or "wind_down": SECONDS,
//! "answers": [[NODE, NAME, ANSWER]]}]}`. A node is its index in pre-order.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;

use super::file::{self, File};
use super::stub::Stub;
use super::world::{Answer, Ask, Manner, Question, Reply, World};
use crate::blackboard::{Text, Value};
use crate::load::Candidate;
use crate::yaml::{Error, Yaml};

/// What the owner of a rehearsal does next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    /// [`Sim::tick_at`](super::Sim::tick_at)
    Tick,
    /// [`Sim::stop`](super::Sim::stop)
    Stop,
    /// [`Sim::wind_down_at`](super::Sim::wind_down_at)
    WindDown,
}

const MOVES: [(Move, &str); 3] = [(Move::Tick, "tick"), (Move::Stop, "stop"), (Move::WindDown, "wind_down")];

/// A node's index and name, with what it was told.
type Answered = (u32, Text, Answer);
const MANNERS: [(Manner, &str); 3] =
    [(Manner::Natural, "natural"), (Manner::Worker, "worker"), (Manner::Direct, "direct")];

/// The choices so far.
#[derive(Clone, Default)]
pub(super) struct Transcript {
    steps: Vec<(Move, Duration, Vec<Answered>)>,
    played: indexmap::IndexSet<(Text, Text, Manner)>,
    pub seed: Option<u64>,
    /// Only a rehearsal that was given a world keeps its steps.
    pub is_kept: bool,
}

impl Transcript {
    pub fn note_stub(&mut self, candidate: &Candidate, manner: Manner) {
        self.played.insert((candidate.id.into(), candidate.name.into(), manner));
    }

    pub fn moved(&mut self, step: Move, now: Duration) {
        self.steps.extend(self.is_kept.then(|| (step, now, Vec::new())));
    }

    pub fn answered(&mut self, leaf: &Stub, answer: &Answer) {
        if let Some((.., answers)) = self.steps.last_mut() {
            answers.push((leaf.node.0, leaf.name.clone(), answer.clone()));
        }
    }

    pub fn json(&self) -> String {
        let step = |(step, now, answers): &(Move, Duration, Vec<Answered>)| {
            let answers: Vec<_> =
                answers.iter().map(|(node, name, answer)| json!([node, name, answer.to_value()])).collect();
            json!({MOVES[*step as usize].1: now.as_secs_f64(), "answers": answers}).to_string()
        };
        let steps: Vec<_> = self.steps.iter().map(step).collect();
        let played: Vec<_> =
            self.played.iter().map(|(id, name, manner)| (id, name, MANNERS[*manner as usize].1)).collect();
        let seed = self.seed.map(|seed| format!(" \"seed\": {seed},")).unwrap_or_default();
        format!("{{\"played\": {},{seed}\n \"steps\": [\n  {}\n]}}\n", json!(played), steps.join(",\n  "))
    }
}

/// A world that gives the answers of a file, in order. Clones share them.
#[derive(Clone)]
pub struct Replay {
    transcript: Arc<Transcript>,
    /// The answers that are left, and the first question that the file did not foresee.
    progress: Arc<Mutex<(VecDeque<Answered>, Option<String>)>>,
}

impl Replay {
    /// Reads what [`Sim::transcript`](super::Sim::transcript) gave. An error names the file, line and cause.
    pub fn read(path: &Path) -> Result<Self, String> {
        let file = File::read(path)?;
        let transcript = file.parse().and_then(|top| parse(&top)).map_err(|cause| file.blame(&cause))?;
        let answers = transcript.steps.iter().flat_map(|(.., answers)| answers.clone()).collect();
        Ok(Self { transcript: transcript.into(), progress: Arc::new(Mutex::new((answers, None))) })
    }

    /// The steps to take, with their times.
    pub fn moves(&self) -> impl Iterator<Item = (Move, Duration)> {
        self.transcript.steps.iter().map(|(step, now, _)| (*step, *now))
    }

    /// The keys that its answers write.
    pub fn keys(&self) -> impl Iterator<Item = Text> {
        let answers = self.transcript.steps.iter().flat_map(|(.., answers)| answers);
        answers.flat_map(|(.., answer)| &answer.set).map(|(key, _)| key.clone())
    }

    /// Once the steps have been taken, where the tree did not do as it did when the file was written.
    pub fn departure(&self) -> Option<String> {
        let (left, departure) = &*self.progress.lock();
        departure.clone().or_else(|| left.front().map(|(_, name, _)| format!("`{name}` was not asked")))
    }
}

impl World for Replay {
    fn plays(&self, candidate: &Candidate) -> Option<Manner> {
        let has = |manner: &Manner| {
            self.transcript.played.contains(&(candidate.id.into(), candidate.name.into(), *manner))
        };
        MANNERS.map(|(manner, _)| manner).into_iter().find(has)
    }

    fn seed(&self) -> Option<u64> {
        self.transcript.seed
    }

    fn answer(&mut self, ask: Ask) -> Answer {
        let (left, departure) = &mut *self.progress.lock();
        if ask.question == Question::Launch {
            return Reply::Running.into();
        }
        match left.pop_front() {
            Some((node, name, answer)) if node == ask.leaf.node.0 && name == ask.leaf.name => answer,
            _ => {
                departure.get_or_insert(format!(
                    "at {:.3} s it has no answer for `{}`",
                    ask.now.as_secs_f64(),
                    ask.leaf.name
                ));
                Reply::Failed.into()
            }
        }
    }
}

fn parse(top: &Yaml) -> Result<Transcript, Error> {
    let mut transcript = Transcript::default();
    let triple = |node: &Yaml| {
        let parts = file::items(node).iter().map(Yaml::value).collect::<Result<Vec<_>, _>>()?;
        <[Value; 3]>::try_from(parts).map_err(|_| node.error("expected a list of three"))
    };
    for (key, list) in file::entries(top)? {
        for item in file::items(list) {
            match key.name.as_str() {
                "played" => {
                    let [id, name, word] = triple(item)?.map(|part| Text::from(part.to_string()));
                    let manner = MANNERS.iter().find(|(_, known)| word == *known);
                    let unknown =
                        || item.error(file::unknown("manner", &word, &MANNERS.map(|(_, word)| word)));
                    transcript.played.insert((id, name, manner.ok_or_else(unknown)?.0));
                }
                "seed" => transcript.seed = Some(super::steps::count(item)? as u64),
                "steps" => {
                    let mut parts: Vec<_> = file::entries(item)?.iter().collect();
                    parts.sort_by_key(|(key, _)| key.name == "answers");
                    let [(word, time), (_, answers)] = parts[..] else {
                        return Err(item.error("expected a time and `answers`"));
                    };
                    let step = MOVES.iter().find(|(_, known)| word.name == *known);
                    let (step, _) = step.ok_or_else(|| {
                        word.error(file::unknown("step", &word.name, &MOVES.map(|(_, word)| word)))
                    })?;
                    let answer = |node: &Yaml| match triple(node)? {
                        [Value::Int(index), Value::Text(name), answer] => Ok((
                            index as u32,
                            name,
                            Answer::from_value(&answer).ok_or_else(|| node.error("this is no answer"))?,
                        )),
                        _ => Err(node.error("expected a node's index, its name and an answer")),
                    };
                    let now = super::steps::seconds(time)?;
                    if transcript.steps.last().is_some_and(|(_, before, _)| now < *before) {
                        return Err(time.error("this is earlier than the step before it"));
                    }
                    transcript.steps.push((
                        *step,
                        now,
                        file::items(answers).iter().map(answer).collect::<Result<_, _>>()?,
                    ));
                }
                other => return Err(key.error(file::unknown("key", other, &["played", "seed", "steps"]))),
            }
        }
    }
    if transcript.steps.is_empty() {
        Err(top.error("there are no `steps` to replay"))
    } else {
        Ok(transcript)
    }
}
