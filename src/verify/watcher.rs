//! Follows the paths of the graph for one goal: a rule, or something that is looked for in every tree.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::graph::StateInfo;
use super::machine::RunPhase;
use super::views::Views;
use crate::choice::{Branches, Mark};
use crate::rules::{Memory, Monitor};

/// A kind of run to look for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Query {
    /// One that settles the rule with this index.
    Rule(usize),
    /// One that reads this entry while it has no value.
    Unset(u32),
    Fault(super::machine::RunFault),
    /// One in which the root never finishes.
    Hang,
}

pub(super) enum Watcher<'a> {
    Rule(Box<RuleWatcher<'a>>),
    Mark(Mark),
    Hang,
}

pub(super) struct RuleWatcher<'a> {
    monitor: &'a mut Monitor,
    views: &'a Views,
    /// Where in `results` the steps that have been judged lie.
    known: FxHashMap<(u64, Memory, u64), Range<usize>>,
    results: Vec<(Memory, bool)>,
    /// The ways in which a rule that tests an unknown value can go.
    ways: Branches,
}

impl<'a> Watcher<'a> {
    pub fn rule(monitor: &'a mut Monitor, views: &'a Views) -> Self {
        let (known, results, ways) = Default::default();
        Self::Rule(Box::new(RuleWatcher { monitor, views, known, results, ways }))
    }

    /// Whether a run is also wanted in which it [waits](Memory::waited) for ever.
    pub fn wants_cycles(&self) -> bool {
        match self {
            Self::Rule(rule) => rule.monitor.is_unbounded(),
            other => matches!(other, Self::Hang),
        }
    }

    /// One bit for each thing among `marks` that it watches for.
    pub fn bits(&self, marks: &[Mark]) -> u64 {
        match self {
            Self::Rule(rule) => {
                let has = |event, nodes: &[crate::tree::NodeId]| {
                    nodes.iter().any(|node| marks.binary_search(&Mark::Event(node.0, event as u8)).is_ok())
                };
                rule.monitor
                    .events()
                    .zip(0..)
                    .map(|((event, nodes), bit)| u64::from(has(event, nodes)) << bit)
                    .sum()
            }
            Self::Mark(mark) => marks.contains(mark).into(),
            Self::Hang => marks.iter().any(|mark| matches!(mark, Mark::Finishes(_))).into(),
        }
    }

    /// Fills `results` with each memory that it can have after a step into `state`, and whether the run is then one
    /// that it wants.
    #[inline]
    pub fn step(
        &mut self,
        memory: Memory,
        bits: u64,
        state: &StateInfo,
        results: &mut Vec<(Memory, bool)>,
    ) -> Result<(), String> {
        results.clear();
        match self {
            Self::Rule(rule) => {
                rule.step(memory, bits, state)?.iter().for_each(|result| results.push(*result))
            }
            Self::Mark(_) => results.push((memory, bits != 0)),
            Self::Hang => {
                results.push((Memory { waited: (bits == 0 && !state.phase.is_over).into(), ..memory }, false))
            }
        }
        Ok(())
    }
}

impl RuleWatcher<'_> {
    /// Bounds the memory of `known`.
    const KNOWN: usize = 1 << 16;

    fn step(&mut self, memory: Memory, bits: u64, state: &StateInfo) -> Result<&[(Memory, bool)], String> {
        let (Self { monitor, views, known, results, ways }, key) =
            (self, (state.phase.with(state.view), memory, bits));
        if let Some(range) = known.get(&key) {
            return Ok(&results[range.clone()]);
        }
        if known.len() == Self::KNOWN {
            known.clear();
            results.clear();
        }
        ways.truncate(0);
        let (start, root, mut count) = (results.len(), ways.add(1), 0);
        ways.explore(root, &[], false, || {
            let (mut memory, RunPhase { is_stopped, is_over, .. }) = (memory, state.phase);
            let is_settled =
                monitor.step(&views.facts(state.view, bits), &mut memory, is_stopped, is_over)?;
            results
                .extend((!results[start..].contains(&(memory, is_settled))).then_some((memory, is_settled)));
            count += 1;
            if count < Self::KNOWN { Ok(0) } else { Err("the rule tests too many unknown values".to_owned()) }
        })?;
        known.insert(key, start..results.len());
        Ok(&results[start..])
    }
}
