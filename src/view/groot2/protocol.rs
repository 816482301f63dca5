//! Groot2's requests and replies. Integers are little-endian, and a node's uid is its index plus one.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::xml;
use super::zmtp::Multipart;
use crate::blackboard::{Text, Value};
use crate::executor::{Executor, Snapshot};
use crate::tree::Scopes;
use crate::tree::Shown;
use crate::view::capture::{Snapshots, drain, microseconds, wall_time};

const PROTOCOL: u8 = 2;
const KEPT_TRANSITIONS: usize = 1000;
const IDLE: u8 = 0;
const RUNNING: u8 = 1;
const SUCCESS: u8 = 2;
const FAILURE: u8 = 3;
/// Added to a node's last status once it is IDLE again.
const WAS: u8 = 10;

struct ServedTree {
    snapshot: Arc<Snapshot>,
    xml: Vec<u8>,
    /// Changes with the XML, which tells a client to fetch that again.
    uuid: [u8; 16],
}

pub struct Responder {
    snapshots: Snapshots,
    /// The latest snapshot from before the subscription, until it has been observed.
    initial: Option<Arc<Snapshot>>,
    tree: Option<ServedTree>,
    /// When the client began to record, in microseconds since the Unix epoch.
    recording: Option<u64>,
    transitions: VecDeque<[u8; 9]>,
}

impl Responder {
    pub fn new(executor: &Executor) -> Self {
        let (snapshots, initial) = (executor.subscribe(), executor.latest());
        Self { snapshots, initial, tree: None, recording: None, transitions: VecDeque::new() }
    }

    pub fn is_behind(&self) -> bool {
        !self.snapshots.is_empty()
    }

    pub fn catch_up(&mut self) {
        let waiting: Vec<_> = self.initial.take().into_iter().chain(drain(&mut self.snapshots)).collect();
        waiting.into_iter().for_each(|snapshot| self.observe(snapshot));
    }

    fn observe(&mut self, snapshot: Arc<Snapshot>) {
        if self.tree.as_ref().is_none_or(|tree| !Arc::ptr_eq(&tree.snapshot.outline, &snapshot.outline)) {
            let xml = xml::write(&snapshot.outline);
            let same = self.tree.take().filter(|tree| tree.xml == xml);
            let uuid = same.map_or_else(|| uuid::Uuid::new_v4().into_bytes(), |tree| tree.uuid);
            self.tree =
                Some(ServedTree { snapshot: Arc::new(Snapshot::idle(snapshot.outline.clone())), xml, uuid });
        }
        let Some(tree) = &mut self.tree else { return };
        if let Some(began) = self.recording {
            let [a, b, c, d, e, f, ..] = wall_time(&snapshot).saturating_sub(began).to_le_bytes();
            let plain = |status| if status < WAS { status } else { IDLE };
            let is_new_tick = snapshot.tick > tree.snapshot.tick;
            let mut retried = snapshot.replaced.iter().filter(|_| is_new_tick).peekable();
            let changes = statuses(&tree.snapshot).zip(statuses(&snapshot));
            for (index, (([low, high], old), (_, new))) in changes.enumerate() {
                // A node that finished, and was reset or started again within the tick, went through its result.
                let result = retried.next_if(|(node, ..)| node.index() == index);
                let result =
                    result.map(|(_, shown, _)| if *shown == Shown::Success { SUCCESS } else { FAILURE });
                let passed = result.or((new > WAS && old % WAS != new % WAS).then_some(new % WAS));
                let reached = (passed.unwrap_or(plain(old)) != plain(new)).then_some(plain(new));
                let steps = passed.into_iter().chain(reached);
                self.transitions.extend(steps.map(|status| [a, b, c, d, e, f, low, high, status]));
            }
            self.transitions.drain(..self.transitions.len().saturating_sub(KEPT_TRANSITIONS));
        }
        tree.snapshot = snapshot;
    }

    pub fn answer(&mut self, request: &[Vec<u8>]) -> Multipart {
        self.catch_up();
        self.try_answer(request).unwrap_or_else(|problem| vec![b"error".into(), problem.into()])
    }

    fn try_answer(&mut self, request: &[Vec<u8>]) -> Result<Multipart, &'static str> {
        let Some(&[_, letter, a, b, c, d]) = request.first().map(Vec::as_slice) else {
            return Err("a request starts with 6 bytes");
        };
        let argument = request.get(1).map(Vec::as_slice).ok_or("this request needs a second frame");
        let tree = self.tree.as_ref().ok_or("no tree is loaded")?;
        if tree.snapshot.nodes.len() > usize::from(u16::MAX) {
            return Err("the protocol has room for 65535 nodes, and this tree has more");
        }
        let payload = match letter {
            b'T' => Some(tree.xml.clone()),
            b'S' => {
                Some(statuses(&tree.snapshot).flat_map(|([low, high], status)| [low, high, status]).collect())
            }
            b'B' => Some(blackboards(&tree.snapshot, &String::from_utf8_lossy(argument?))),
            b'r' if argument? == b"start" => {
                let now = microseconds(UNIX_EPOCH.elapsed().unwrap_or_default());
                (self.recording, self.transitions) = (Some(now), VecDeque::new());
                Some(now.to_string().into())
            }
            b'r' => {
                self.recording.take_if(|_| argument == Ok(b"stop"));
                None
            }
            b't' => Some(self.transitions.drain(..).flatten().collect()),
            b'D' => Some(b"[]".into()),
            b'A' | b'X' => None,
            b'I' | b'R' | b'U' => {
                return Err("this server is read-only: it has no breakpoints or substitutions");
            }
            _ => return Err("unknown request"),
        };
        let header = [&[PROTOCOL, letter, a, b, c, d][..], &tree.uuid].concat();
        Ok(std::iter::once(header).chain(payload).collect())
    }
}

/// Each node's uid and status. As in BehaviorTree.CPP, a result stands only while the node's parent runs.
fn statuses(snapshot: &Snapshot) -> impl Iterator<Item = ([u8; 2], u8)> {
    (1..=u16::MAX).zip(snapshot.nodes.iter().zip(&snapshot.outline.nodes)).map(|(uid, (state, info))| {
        let stands = info.parent.is_some_and(|parent| snapshot.nodes[parent.index()].shown == Shown::Running);
        let reset = if stands { 0 } else { WAS };
        let status = match state.shown {
            Shown::Idle | Shown::Skipped => IDLE,
            Shown::Running | Shown::Halting => RUNNING,
            Shown::Halted => RUNNING + WAS,
            Shown::Success => SUCCESS + reset,
            Shown::Failure => FAILURE + reset,
        };
        (uid.to_le_bytes(), status)
    })
}

/// MessagePack of the scopes in `names`, which are separated by `;`. Whatever is empty is nil.
fn blackboards(snapshot: &Snapshot, names: &str) -> Vec<u8> {
    let (outline, scopes) = (&snapshot.outline, Scopes::new(&snapshot.outline));
    let name = |scope| scopes.name(scope).unwrap_or(&outline.tree_id);
    let wanted: HashSet<_> = names.split(';').collect();
    let known = outline.nodes.iter().map(|node| name(node.scope)).filter(|name| wanted.contains(name));
    let mut boards: BTreeMap<_, Option<BTreeMap<&Text, &Value>>> = known.map(|name| (name, None)).collect();
    for entry in snapshot.blackboard.iter() {
        if let Some(board) = boards.get_mut(name(entry.scope)) {
            board.get_or_insert_default().insert(&entry.key, &entry.value);
        }
    }
    rmp_serde::to_vec(&Some(boards).filter(|boards| !boards.is_empty()))
        .expect("every value has a MessagePack form")
}
