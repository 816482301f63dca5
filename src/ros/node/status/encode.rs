//! A snapshot as a serialised `diagnostic_msgs/DiagnosticArray`.
//!
//! The bytes go straight into one reused buffer. Through r2r's types, every string of every node would be
//! allocated and copied several times on every tick.

use std::sync::Arc;
use std::time::Duration;

use crate::executor::{RunState, Snapshot};
use crate::text::printable;
use crate::tree::{NodeId, Outline, Shown};

const OK: u8 = 0;
const WARN: u8 = 1;
const ERROR: u8 = 2;

/// Each path repeats its ancestors' names, so a small file can make for a huge message.
const MAX_PATH_BYTES: usize = 64 << 20;

pub struct Encoder {
    node: String,
    cdr: Cdr,
    /// The outline that `paths` are of.
    outline: Option<Arc<Outline>>,
    paths: Vec<String>,
}

impl Encoder {
    /// `node` is the ROS node's name, which is the run's `hardware_id`.
    pub fn new(node: &str) -> Self {
        Self { node: node.into(), cdr: Cdr(Vec::new()), outline: None, paths: Vec::new() }
    }

    /// What was last encoded.
    pub fn message(&self) -> &[u8] {
        &self.cdr.0
    }

    /// An idle run that has no tree.
    pub fn unloadable(&mut self, fault: &str, left: &[String], stamp: Duration) {
        self.cdr.header(stamp, 1);
        let (level, message) =
            (if left.is_empty() { OK } else { ERROR }, [&[fault.into()], left].concat().join("; "));
        self.cdr.entry(level, "/no_tree", RunState::Idle.as_str(), &message, &self.node);
        self.cdr.counters([0; 3]);
    }

    pub fn snapshot(&mut self, snapshot: &Snapshot, stamp: Duration) {
        self.learn_paths(&snapshot.outline);
        self.cdr.header(stamp, 1 + self.paths.len());
        let level = match snapshot.state {
            _ if snapshot.is_left => ERROR,
            RunState::Running | RunState::Paused => WARN,
            RunState::Failure => ERROR,
            RunState::Idle | RunState::Success | RunState::Stopped => OK,
        };
        let run = snapshot.outline.root_path();
        self.cdr.entry(level, &run, snapshot.state.as_str(), &snapshot.message, &self.node);
        self.cdr.counters([snapshot.tick, snapshot.run, snapshot.overruns]);

        let mut notes = snapshot.notes.iter().peekable();
        for (index, (path, state)) in self.paths.iter().zip(&snapshot.nodes).enumerate() {
            let (level, default) = match state.shown {
                Shown::Running | Shown::Halting => (WARN, ""),
                Shown::Failure => (ERROR, ""),
                Shown::Halted => (OK, "halted"),
                Shown::Idle | Shown::Success | Shown::Skipped => (OK, ""),
            };
            let mut note = default;
            while let Some((_, text)) = notes.next_if(|(node, _)| node.index() == index) {
                note = text;
            }
            self.cdr.entry(level, path, state.shown.as_str(), note, "");
            self.cdr.count(0);
        }
    }

    fn learn_paths(&mut self, outline: &Arc<Outline>) {
        if self.outline.replace(outline.clone()).is_some_and(|known| Arc::ptr_eq(&known, outline)) {
            return;
        }
        let mut bytes = 0;
        let paths = (0..).take(outline.nodes.len()).map(|index| outline.path(NodeId(index)));
        let fits = |path: &String| {
            bytes += path.len();
            bytes <= MAX_PATH_BYTES
        };
        self.paths = paths.take_while(fits).collect();
        if self.paths.len() < outline.nodes.len() {
            let (count, limit) = (self.paths.len(), MAX_PATH_BYTES >> 20);
            tracing::warn!("~/status lists only the first {count} nodes, whose paths take {limit} MiB");
        }
    }
}

/// Little-endian CDR, in which a 32-bit number is aligned to 4 bytes.
struct Cdr(Vec<u8>);

impl Cdr {
    const ENCAPSULATION: [u8; 4] = [0, 1, 0, 0];

    /// Starts a message, up to its first entry.
    fn header(&mut self, stamp: Duration, entries: usize) {
        self.0.clear();
        self.0.extend_from_slice(&Self::ENCAPSULATION);
        self.count(stamp.as_secs() as usize);
        self.count(stamp.subsec_nanos() as usize);
        self.string(&[]);
        self.count(entries);
    }

    /// An entry, up to its values.
    fn entry(&mut self, level: u8, name: &str, state: &str, note: &str, hardware_id: &str) {
        self.0.push(level);
        self.string(&[name]);
        if note.is_empty() {
            self.string(&[state])
        } else {
            self.string(&[state, ": ", &printable(note)])
        }
        self.string(&[hardware_id]);
    }

    /// The run's values.
    fn counters(&mut self, values: [u64; 3]) {
        self.count(values.len());
        for (key, value) in ["tick", "run", "overruns"].into_iter().zip(values) {
            self.string(&[key]);
            self.string(&[&value.to_string()]);
        }
    }

    fn count(&mut self, count: usize) {
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        self.0.extend_from_slice(&(count as u32).to_le_bytes());
    }

    /// One string, from its parts.
    fn string(&mut self, parts: &[&str]) {
        self.count(parts.iter().map(|part| part.len()).sum::<usize>() + 1);
        parts.iter().for_each(|part| self.0.extend_from_slice(part.as_bytes()));
        self.0.push(0);
    }
}
