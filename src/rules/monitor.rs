//! One rule, bound to one tree.

use super::terms::{Activity, Term, Terms};
use super::{Claim, Phrase, Rule};
use crate::blackboard::{Blackboard, Slot, Value};
use crate::script::Script;
use crate::tree::{Event, NodeId, Tree};
use crate::worker::Host;
use crate::yaml::Error;

/// All that a rule remembers of the ticks so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// One bit for each `ever` and `since`.
    pub past: u32,
    /// For `whenever`, how many ticks have been judged since the oldest cause that is not yet answered, its own
    /// included. Without a bound it stays at 1.
    pub waited: u32,
}

/// What a rule can see after a tick.
pub(crate) trait Facts {
    /// An entry's value, and whether that is untyped text.
    fn key(&self, slot: Slot) -> (Option<Value>, bool);

    fn is(&self, activity: Activity, node: NodeId) -> bool;

    /// Whether `event` has happened to any of `nodes`. `index` is their place among the rule's [events](Monitor::events).
    fn has_happened(&self, index: usize, event: Event, nodes: &[NodeId]) -> bool;
}

impl Facts for Tree {
    fn key(&self, slot: Slot) -> (Option<Value>, bool) {
        (self.blackboard().get(slot).cloned(), self.blackboard().is_untyped(slot))
    }

    fn is(&self, activity: Activity, node: NodeId) -> bool {
        match activity {
            Activity::Running => self.is_running(node),
            Activity::Live => self.host().is_some_and(|Host { tracker, outline, .. }| {
                tracker.has_live(|leaf| outline.is_within(leaf, node))
            }),
        }
    }

    fn has_happened(&self, _: usize, event: Event, nodes: &[NodeId]) -> bool {
        nodes.iter().any(|&node| self.has_event(node, event))
    }
}

pub(crate) struct Monitor {
    claim: Claim<Script>,
    terms: Terms,
    /// Whether the cause of a `whenever` has been true in any step that it has judged.
    pub was_caused: bool,
}

impl Monitor {
    /// Has `tree` observe the nodes that the rule names.
    pub fn new(rule: &Rule, tree: &mut Tree) -> Result<Self, Error> {
        let mut terms = Terms::default();
        terms.board.surroundings.is_explored = true;
        let mut compile = |Phrase { text, offset }: &Phrase| {
            let fault = |cause| Error {
                offset: *offset,
                message: format!("in the rule `{:.60}`: {cause}", rule.name),
            };
            terms.compile(text, tree).map_err(fault)
        };
        let claim = match &rule.claim {
            Claim::Never(phrase) => Claim::Never(compile(phrase)?),
            Claim::AtEnd(phrase) => Claim::AtEnd(compile(phrase)?),
            Claim::Possible(phrase) => Claim::Possible(compile(phrase)?),
            Claim::Whenever { cause, then, within } => {
                Claim::Whenever { cause: compile(cause)?, then: compile(then)?, within: *within }
            }
        };
        Ok(Self { claim, terms, was_caused: false })
    }

    fn terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.all.iter().map(|(_, term)| term)
    }

    /// The tree's entries that it reads.
    pub fn keys(&self) -> impl Iterator<Item = Slot> {
        self.terms().filter_map(|term| if let Term::Key(slot) = term { Some(*slot) } else { None })
    }

    /// The activities that it asks about, each with its node.
    pub fn activities(&self) -> impl Iterator<Item = (Activity, NodeId)> {
        let asked = self.terms().filter_map(|term| {
            if let Term::Is(activity, nodes) = term { Some((*activity, nodes)) } else { None }
        });
        asked.flat_map(|(activity, nodes)| nodes.iter().map(move |node| (activity, *node)))
    }

    /// For each use of `live`, the nodes that it means.
    pub fn asked_live(&self) -> impl Iterator<Item = &[NodeId]> {
        self.terms().filter_map(|term| {
            if let Term::Is(Activity::Live, nodes) = term { Some(&nodes[..]) } else { None }
        })
    }

    /// The events that it asks about, of which there are 64 at most.
    pub fn events(&self) -> impl Iterator<Item = (Event, &[NodeId])> {
        self.terms().filter_map(|term| {
            if let Term::Happened(event, nodes) = term { Some((*event, &nodes[..])) } else { None }
        })
    }

    /// Whether a run can break it by going on for ever.
    pub fn is_unbounded(&self) -> bool {
        matches!(self.claim, Claim::Whenever { within: None, .. })
    }

    /// Judges a tick, or the halt of a stop. Returns whether that settles the rule: it breaks it, or shows what is
    /// `possible`. `is_stopped` says that a stop has come, which excuses every `whenever`, and `is_over` that the run
    /// has now ended, cleanups included.
    pub fn step(
        &mut self,
        facts: &impl Facts,
        memory: &mut Memory,
        is_stopped: bool,
        is_over: bool,
    ) -> Result<bool, String> {
        let Terms { board, all, .. } = &mut self.terms;
        let mut events = 0;
        for (slot, term) in all {
            let truth = match term {
                Term::Key(source) => {
                    let (value, is_untyped) = facts.key(*source);
                    *board.restore(slot.0 as usize, None, is_untyped) = value;
                    continue;
                }
                Term::Is(activity, nodes) => nodes.iter().any(|&node| facts.is(*activity, node)),
                Term::Happened(event, nodes) => {
                    events += 1;
                    facts.has_happened(events - 1, *event, nodes)
                }
                Term::Since { set, reset, bit } => {
                    let was = memory.past >> *bit & 1 == 1;
                    let stays = was && !reset.as_ref().map_or(Ok(false), |reset| holds(reset, board))?;
                    let is = stays || holds(set, board)?;
                    memory.past ^= u32::from(is != was) << *bit;
                    is
                }
            };
            board.store(*slot, Value::Float(truth.into()));
        }
        match &self.claim {
            Claim::Never(script) | Claim::Possible(script) => holds(script, board),
            Claim::AtEnd(script) => Ok(is_over && !holds(script, board)?),
            Claim::Whenever { cause, then, within } => {
                let is_owed = !is_stopped && (memory.waited > 0 || holds(cause, board)?);
                let is_open = is_owed && !holds(then, board)?;
                self.was_caused |= is_owed;
                memory.waited =
                    if is_open { within.map_or(1, |_| memory.waited.saturating_add(1)) } else { 0 };
                Ok(is_open && (is_over || within.is_some_and(|ticks| memory.waited > ticks)))
            }
        }
    }
}

fn holds(script: &Script, board: &mut Blackboard) -> Result<bool, String> {
    script.holds(board).map_err(|cause| script.blame(&cause))
}
