//! The other side of a rehearsal's leaves, and what it is asked.

use std::time::Duration;

use super::stub::Stub;
use crate::blackboard::{Text, Value};
use crate::load::Candidate;
use crate::tree::State;
use crate::worker::Memo;

/// Answers for all that is outside the tree. A rehearsal has no other choices but its ticks' times and its stop.
pub trait World: Send + 'static {
    /// Whether it answers for this leaf, subtree or template, and how. It is asked at load.
    fn plays(&self, candidate: &Candidate) -> Option<Manner>;

    /// Gives one answer. From equal states, the same questions come in the same order.
    fn answer(&mut self, ask: Ask) -> Answer;

    /// Whether to refuse a message with a value that cannot be checked, since it or its field's type is unknown.
    fn misfits(&mut self, _leaf: &Stub) -> bool {
        false
    }

    /// For a leaf that is assumed never to fail, any one of the answers that end it. An explorer tries them all.
    fn success(&mut self, _leaf: &Stub) -> Option<Answer> {
        None
    }

    /// Decides the numbers that scripts get from `random`.
    fn seed(&self) -> Option<u64> {
        None
    }

    /// Passes `state` all that its later answers depend on.
    fn state(&mut self, _state: &mut State) {}
}

/// How a node is played.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Manner {
    /// As what it is. A node model's action is a worker, and a subtree or an unknown leaf answers within its tick.
    Natural,
    /// As a worker, unless it is known not to be one.
    Worker,
    /// Within its tick, unless it is known to be a worker. A library's node that wraps a ROS leaf is played as one leaf.
    Direct,
}

/// One question about one leaf.
pub struct Ask<'a> {
    /// The leaf.
    pub leaf: &'a Stub,
    /// What is to be decided.
    pub question: Question,
    /// The time of the tick.
    pub now: Duration,
    /// For a halted worker, whether the root is still running.
    pub is_root_running: bool,
    /// It is blank at a call's first question, and kept until the call ends.
    pub memo: &'a mut Memo,
}

/// A point at which the world has a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// A leaf that [connects](Stub::connects) is being ticked before its first result: is its topic there?
    /// `Running` has it wait. After `Silent` it goes on but asks again, which adds nothing to a saved state.
    Connect,
    /// A leaf that is no worker is being ticked.
    Tick,
    /// The same, for a leaf whose `wait` is not over, so that an answer which fails keeps it RUNNING.
    Waiting,
    /// A worker has been launched. This only informs: the answer is ignored.
    Launch,
    /// Before each tick: has this worker ended?
    Working,
    /// The same, for a worker that a newer one of its leaf has replaced. Nobody reads its result.
    Replaced {
        /// Whether the one that has replaced it has been replaced too, and is live.
        twice: bool,
    },
    /// Right after the tick that halted this worker: does it end at once?
    Halt,
    /// Before each later tick: has it ended now?
    Halting,
}

impl Question {
    /// Whether it is about a worker that has been halted.
    pub fn is_halted(self) -> bool {
        matches!(self, Self::Halt | Self::Halting)
    }
}

/// How a call stands. For a halted worker, all but `Running` and `Silent` mean that it has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reply {
    /// It goes on.
    Running,
    /// The server finished, or a message is there. The leaf judges the data, and succeeds if there is none.
    #[default]
    Succeeded,
    /// The same, but the leaf fails whatever the data.
    Failed,
    /// The server aborted the goal.
    Aborted,
    /// Someone else cancelled it.
    Cancelled,
    /// The server refused it.
    Rejected,
    /// The server did not appear or did not answer.
    TimedOut,
    /// The server is gone.
    Lost,
    /// There is no message. A worker goes on, and a halted one's server answers no cancel.
    Silent,
}

impl Reply {
    /// Each one with its word, which is that of the port `outcome`.
    pub const WORDS: [(Self, &str); 9] = [
        (Self::Running, "running"),
        (Self::Succeeded, "succeeded"),
        (Self::Failed, "failed"),
        (Self::Aborted, "aborted"),
        (Self::Cancelled, "cancelled"),
        (Self::Rejected, "rejected"),
        (Self::TimedOut, "timed_out"),
        (Self::Lost, "lost"),
        (Self::Silent, "silent"),
    ];

    /// Its word.
    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].1
    }

    pub(super) fn named(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, known)| *known == word).map(|(reply, _)| *reply)
    }

    pub(super) fn is_end(self) -> bool {
        !matches!(self, Self::Running | Self::Silent)
    }
}

/// What the world says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// How the call stands.
    pub reply: Reply,
    /// A record of output ports, such as `{result: {...}}`, as [`Stub::data`] makes it.
    pub data: Option<Value>,
    /// Values for its outputs, by attribute. The reply decides, whatever its condition says of them.
    pub outputs: Vec<(Text, Value)>,
    /// Entries to write after the outputs: keys of the main tree, or `SUBTREE/key`.
    pub set: Vec<(Text, Value)>,
    /// With `TimedOut` or `Lost`, whether the server goes on working. The leaf fails, and so halts the worker.
    pub stays_live: bool,
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self { reply, ..Self::default() }
    }
}

impl Answer {
    /// Whether it is only a reply.
    pub(super) fn is_bare(&self) -> bool {
        self.data.is_none() && self.outputs.is_empty() && self.set.is_empty() && !self.stays_live
    }

    /// As it is saved, and written for a replay: its word, or a record.
    pub(super) fn to_value(&self) -> Value {
        let reply = Value::from(self.reply.word());
        if self.is_bare() {
            return reply;
        }
        let parts = [
            ("reply", Some(reply)),
            ("data", self.data.clone()),
            ("outputs", (!self.outputs.is_empty()).then(|| Value::mapping(self.outputs.clone()))),
            ("set", Some(Value::mapping(self.set.clone()))),
            ("stays_live", self.stays_live.then(|| true.into())),
        ];
        Value::mapping(parts.into_iter().filter_map(|(name, part)| Some((name.into(), part?))))
    }

    pub(super) fn from_value(value: &Value) -> Option<Self> {
        let Value::Text(word) = value.part(".reply").unwrap_or(value) else { return None };
        let [outputs, set] =
            [".outputs", ".set"].map(|part| value.part(part).map(super::fields::entries).unwrap_or_default());
        let (data, stays_live) = (value.part(".data").cloned(), value.part(".stays_live").is_some());
        Some(Self { reply: Reply::named(word)?, data, outputs, set, stays_live })
    }
}
