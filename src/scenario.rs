//! Named rehearsals, each with what must follow from it.

mod calls;
mod deviation;
mod expect;
pub mod junit;
mod matching;
mod read;

use std::time::Duration;

use rustc_hash::FxHashSet;

use crate::blackboard::{Text, Value};
use crate::load::Loader;
use crate::names;
use crate::rules::{Judge, Rule};
use crate::sim::file::{File, Named};
use crate::sim::steps::Span;
use crate::sim::{LeafEvent, LeafEventKind, Length, Move, Outcomes, Sim};
use crate::tree::{NodeId, Outline, Shown, Status};
use crate::yaml::Error;
pub use deviation::Deviation;
use expect::Expectation;

/// What a file says of the tree that it tests. Paths are already relative to the working directory.
#[derive(Default)]
pub struct TestedTree {
    pub tree: Option<String>,
    pub main: Option<String>,
    pub nodes: Vec<String>,
    pub trees: Vec<String>,
    pub params_files: Vec<String>,
    pub node_name: Option<String>,
    pub allow_unknown: bool,
    pub period: Option<Duration>,
}

/// A file of scenarios.
pub struct Suite {
    file: File,
    pub subject: TestedTree,
    /// What all its scenarios start from.
    shared: Setting,
    pub scenarios: Vec<Scenario>,
}

#[derive(Default)]
struct Setting {
    set: Vec<Named>,
    leaves: Outcomes,
    rules: Vec<Rule>,
    max_ticks: Option<u64>,
}

pub struct Scenario {
    pub name: Text,
    pub line: usize,
    setting: Setting,
    stop: Option<Span>,
    expectation: Expectation,
}

/// A scenario that is ready to run.
pub struct Trial<'a> {
    scenario: &'a Scenario,
    max_ticks: u64,
    pub sim: Sim,
    judge: Judge,
}

/// The paths of the nodes that have been ticked and not skipped.
pub type Reached = FxHashSet<String>;

impl Suite {
    /// Loads the tree with only what the scenarios share, whose names are thereby checked. An error is ready to print.
    pub fn load(&self, loader: &Loader, tree: &str, period: Duration) -> Result<Sim, String> {
        let all = self.scenarios.iter().map(|scenario| &scenario.setting);
        let keys = all.flat_map(|own| {
            own.set
                .iter()
                .map(|one| one.name.clone())
                .chain(own.leaves.written().into_iter().map(|(key, _)| key))
        });
        // Only some scenarios may give what the load needs, so the first one's entries are taken too.
        let first = self.scenarios.iter().take(1).flat_map(|scenario| &scenario.setting.set);
        let loader = loader.clone().supplied_keys(keys.collect::<Vec<_>>());
        self.rehearse(&loader, tree, period, &self.shared.leaves.over(&Outcomes::default()), first)
    }

    pub fn trial<'a>(
        &self,
        scenario: &'a Scenario,
        loader: &Loader,
        tree: &str,
        period: Duration,
    ) -> Result<Trial<'a>, String> {
        let Setting { set, leaves, rules, max_ticks } = &scenario.setting;
        let mut sim = self.rehearse(loader, tree, period, &leaves.over(&self.shared.leaves), set.iter())?;
        let blame = |error| format!("error: {}", self.file.blame(&error));
        scenario.expectation.check(&mut sim).map_err(blame)?;
        let rules = [&self.shared.rules[..], rules].concat();
        let judge = Judge::new(&rules, sim.tree_mut()).map_err(blame)?;
        let never_live =
            |(rule, nodes): (&Rule, _)| Some(Error { offset: rule.offset, message: sim.never_live(nodes)? });
        judge.asked_live().find_map(never_live).map_or(Ok(()), |error| Err(blame(error)))?;
        let max_ticks = max_ticks.or(self.shared.max_ticks).unwrap_or(crate::sim::MAX_TICKS);
        Ok(Trial { scenario, max_ticks, sim, judge })
    }

    fn rehearse<'a>(
        &'a self,
        loader: &Loader,
        tree: &str,
        period: Duration,
        leaves: &Outcomes,
        set: impl Iterator<Item = &'a Named>,
    ) -> Result<Sim, String> {
        let set: Vec<_> = self.shared.set.iter().chain(set).collect();
        let entries = set.iter().map(|one| -> (Text, Value) { (one.name.clone(), one.value.clone()) });
        let sim = Sim::load(&loader.clone().entries(entries), tree, leaves, period, true);
        let sim = sim.map_err(|faults| format!("{faults:#}"))?;
        if !sim.unmatched().0.is_empty() {
            return Err(sim.unmatched().to_string());
        }
        for (key, offset) in set.iter().map(|one| (one.name.clone(), one.offset)).chain(leaves.written()) {
            let known = names::scopes(sim.run().outline(), &key).and_then(|_| sim.check_key(&key));
            known.map_err(|message| format!("error: {}", self.file.blame(&Error { offset, message })))?;
        }
        Ok(sim)
    }
}

impl Trial<'_> {
    /// Runs it, and gives all that was not as expected. `observe` is called after each step.
    pub fn run<E>(
        &mut self,
        reached: &mut Reached,
        mut observe: impl FnMut(&Sim, Move, Option<Status>, &[LeafEvent]) -> Result<(), E>,
    ) -> Result<Vec<Deviation>, E> {
        let Self { scenario, max_ticks, sim, judge } = self;
        let length = match scenario.stop {
            Some(Span::Ticks(ticks)) => Length::Until((*max_ticks).min(ticks as u64), None),
            Some(Span::Time(time)) => Length::Until(*max_ticks, Some(time)),
            _ => Length::Until(*max_ticks, None),
        };
        let outline = sim.run().outline().clone();
        let (mut calls, mut states, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let (mut was_ticked, mut is_running, mut is_stopped, mut ticks) =
            (vec![false; outline.nodes.len()], true, false, 0);
        let ending = sim.play(length, |sim, step, status| {
            let events = sim.take_events();
            observe(sim, step, status, &events)?;
            calls.extend(
                events
                    .into_iter()
                    .filter(|one| matches!(one.event, LeafEventKind::Sent(_) | LeafEventKind::Cancelled)),
            );
            sim.run().tree().observe(&mut states, &mut notes);
            for (state, was_ticked) in states.iter().zip(&mut was_ticked) {
                *was_ticked |= !matches!(state.shown, Shown::Idle | Shown::Skipped);
            }
            // The halt of a tree that has finished changes nothing.
            if step != Move::Stop || is_running {
                is_stopped |= step == Move::Stop;
                is_running = status == Some(Status::Running);
                ticks += u64::from(step == Move::Tick);
                let is_over = !is_running && !sim.is_halting();
                judge.step(sim.tree_mut(), is_stopped, is_over);
            }
            Ok(())
        })?;
        let ticked = || (0..).map(NodeId).zip(&was_ticked).filter(|(_, was)| **was).map(|(node, _)| node);
        reached.extend(ticked().map(|node| outline.path(node)));
        if is_stopped && ticks == *max_ticks && scenario.stop != Some(Span::Ticks(ticks as usize)) {
            let got = format!(
                "it was still running after {ticks} ticks; `stop` ends a run, and `max_ticks` allows more"
            );
            return Ok(vec![Deviation::new("the end", "the run ends", got)]);
        }
        let mut mismatches = scenario.expectation.compare(sim, &ending, &calls);
        let broken = judge.broken().into_iter();
        mismatches
            .extend(broken.map(|(name, how)| Deviation::new(format!("the rule `{name}`"), "it holds", how)));
        for leaf in sim.unanswered().filter(|leaf| was_ticked[leaf.node.index()]) {
            mismatches.push(Deviation::new(
                outline.locate(leaf.node),
                "an answer under `leaves`",
                "none, though it was ticked",
            ));
        }
        for name in
            scenario.setting.leaves.names().filter(|name| !ticked().any(|node| sim.is_named(node, name)))
        {
            mismatches.push(Deviation::new(
                format!("`{name}`"),
                "it is ticked, since this scenario scripts it",
                "it never was",
            ));
        }
        Ok(mismatches)
    }
}

/// The nodes that were never reached, without those below them.
pub fn unreached(outline: &Outline, reached: &Reached) -> Vec<NodeId> {
    let is_reached = |node| reached.contains(&outline.path(node));
    let is_first =
        |node: &NodeId| !is_reached(*node) && outline.nodes[node.index()].parent.is_none_or(is_reached);
    (0..outline.nodes.len() as u32).map(NodeId).filter(is_first).collect()
}
