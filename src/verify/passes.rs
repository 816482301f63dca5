//! Searches one graph after another, until every goal is decided or no other graph could help.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::graph::StateGraph;
use super::limits::Meter;
use super::machine::Machine;
use super::samples::Samples;
use super::search::search;
use super::watcher::{Query, Watcher};
use super::{Example, Finding, Problem, Report, Verdict, findings, witness};
use crate::blackboard::{Text, UnknownUses};
use crate::choice::Mark;
use crate::rules::{Claim, Monitor};

/// The sizes at which a growing graph is searched. Once every rule is decided, it grows no further than the third.
const ROUNDS: [usize; 4] = [1 << 12, 1 << 15, 1 << 18, usize::MAX];

enum QueryState {
    /// With why it is undecided, and whether a path has been found that no real run was seen to take.
    Open(String, bool),
    Found(Example),
    Absent,
}

struct Verifier<'a> {
    problem: &'a Problem<'a>,
    meter: Meter<'a>,
    goals: IndexMap<Query, QueryState>,
    /// What the errors in the first graph say.
    causes: FxHashSet<Text>,
    absences: Vec<Finding>,
    states: usize,
}

pub(super) fn verify<'a>(problem: &'a Problem<'a>, meter: Meter<'a>) -> Result<Report, String> {
    let goals = (0..problem.rules.rules.len()).map(Query::Rule).chain([Query::Hang]);
    let goals = goals.map(|goal| (goal, QueryState::Open(String::new(), false))).collect();
    UnknownUses::clear();
    let mut verifier =
        Verifier { problem, meter, goals, causes: FxHashSet::default(), absences: Vec::new(), states: 0 };
    let (machine, mut incomplete) = verifier.pass(false, None, true)?;
    let timers = machine.clocks.most();
    // On a small graph, the timers' lengths may show more nodes that never run.
    if timers > 0 && (verifier.has_unreal_paths() || (timers > 1 && verifier.states < ROUNDS[0] / 8)) {
        verifier.pass(true, None, false)?;
    }
    let samples = UnknownUses::look(Samples::new);
    let is_needed = UnknownUses::needed().is_some();
    for is_exact in [false, true].into_iter().take(1 + timers.min(1)) {
        if !UnknownUses::origins().is_empty()
            && (verifier.has_unreal_paths() || (is_needed && verifier.is_open()))
        {
            verifier.pass(is_exact, Some(&samples), false)?;
        }
    }
    let (mut rules, mut found) = (Vec::new(), Vec::new());
    for (goal, answer) in verifier.goals {
        match (&goal, answer) {
            (Query::Rule(index), answer) => {
                let rule = &problem.rules.rules[*index];
                rules.push((rule.clone(), verdict(answer, matches!(rule.claim, Claim::Possible(_)))));
            }
            (_, QueryState::Found(example)) => {
                found.extend(findings::describe(&goal, Some(example), &machine.sim))
            }
            (_, QueryState::Open(cause, _)) => {
                let doubt = findings::describe(&goal, None, &machine.sim).map(|finding| finding.message);
                incomplete =
                    incomplete.or(doubt.map(|doubt| format!("it is undecided whether {doubt}: {cause}")));
            }
            (_, QueryState::Absent) => {}
        }
    }
    found.extend(verifier.absences);
    found.sort_by_key(|finding| !finding.is_error);
    let warnings = machine.sim.warnings().0.iter().map(ToString::to_string).collect();
    Ok(Report { rules, findings: found, incomplete, states: verifier.states, warnings })
}

fn verdict(answer: QueryState, is_possible: bool) -> Verdict {
    match (answer, is_possible) {
        (QueryState::Open(cause, _), _) => Verdict::Undecided(cause),
        (QueryState::Found(example), true) => Verdict::Proved(Some(example)),
        (QueryState::Found(example), false) => Verdict::Violated(Some(example)),
        (QueryState::Absent, true) => Verdict::Violated(None),
        (QueryState::Absent, false) => Verdict::Proved(None),
    }
}

impl Verifier<'_> {
    fn is_open(&self) -> bool {
        self.goals.values().any(|answer| matches!(answer, QueryState::Open(..)))
    }

    fn has_unreal_paths(&self) -> bool {
        self.goals.values().any(|answer| matches!(answer, QueryState::Open(_, true)))
    }

    /// Builds and searches one graph. With `samples` it lacks runs, and so proves nothing. Gives its machine, and why
    /// it has left runs out, if it has.
    fn pass(
        &mut self,
        is_exact: bool,
        samples: Option<&Samples>,
        is_first: bool,
    ) -> Result<(Machine, Option<String>), String> {
        let (machine, mut monitors) =
            Machine::new(self.problem, is_exact, samples.unwrap_or(&Samples::default()))?;
        let (mut graph, mut gap) = (StateGraph::new(machine), None);
        for (round, size) in ROUNDS.into_iter().enumerate() {
            graph.grow(size, &mut self.meter);
            self.states = self.states.max(graph.len());
            if is_first {
                self.causes.clone_from(&graph.states.machine.causes);
            }
            for goal in findings::suspected(&graph).filter(|_| is_first || UnknownUses::needed().is_some()) {
                self.goals.entry(goal).or_insert(QueryState::Open(String::new(), false));
            }
            gap = match (&graph.gap, UnknownUses::needed()) {
                (Some(gap), _) if gap.contains("--max") => Some(format!("{gap}; {FEWER_STATES}")),
                (Some(gap), _) => Some(gap.clone()),
                (_, Some(origin)) => Some(format!(
                    "{origin} is unknown, and a node needs its value; give its values with `set`"
                )),
                _ => {
                    (!graph.is_complete()).then(|| "the search ended once every rule was decided".to_owned())
                }
            };
            for index in 0..self.goals.len() {
                self.pursue(index, &mut graph, &mut monitors, gap.as_deref(), samples.is_none());
            }
            if gap.is_none() && samples.is_none() {
                self.absences = findings::absences(&graph);
            }
            let is_open = |(goal, answer): (&Query, &QueryState)| {
                matches!(answer, QueryState::Open(..))
                    && (matches!(goal, Query::Rule(_)) || self.problem.rules.rules.is_empty())
            };
            let is_enough = match is_first {
                true => round >= 2 && !self.problem.rules.rules.is_empty(),
                false => round >= 1 || !self.has_unreal_paths(),
            };
            if graph.is_complete() || graph.gap.is_some() || (is_enough && !self.goals.iter().any(is_open)) {
                break;
            }
        }
        Ok((graph.states.machine, gap))
    }

    fn pursue(
        &mut self,
        index: usize,
        graph: &mut StateGraph,
        monitors: &mut [Monitor],
        gap: Option<&str>,
        may_prove: bool,
    ) {
        let Some((goal, answer @ QueryState::Open(..))) = self.goals.get_index_mut(index) else { return };
        let machine = &graph.states.machine;
        let mut watcher = match goal {
            Query::Rule(index) => Watcher::rule(&mut monitors[*index], &machine.views),
            Query::Unset(slot) => Watcher::Mark(Mark::Unset(*slot)),
            Query::Fault(fault) => Watcher::Mark(Mark::Fault(
                machine.faults.get_index_of(fault).map_or(u32::MAX, |index| index as u32),
            )),
            Query::Hang => Watcher::Hang,
        };
        let found = if *goal == Query::Hang && graph.is_instant() {
            Ok(None)
        } else {
            search(graph, &mut watcher, &mut self.meter)
        };
        let is_unreal = matches!(answer, QueryState::Open(_, true));
        *answer = match (found, gap) {
            (Ok(Some(path)), _) => {
                match witness::realize(self.problem, &mut graph.states, goal, &path, &self.causes) {
                    Some(example) => QueryState::Found(example),
                    None => QueryState::Open(unreal(), true),
                }
            }
            _ if !may_prove => return,
            (Ok(None), None) => QueryState::Absent,
            (Ok(None), Some(gap)) => QueryState::Open(gap.to_owned(), is_unreal),
            (Err(cause), _) => QueryState::Open(cause, is_unreal),
        };
    }
}

const FEWER_STATES: &str = "raise it, or make fewer states: narrow `may` and `set`, name a subtree under `leaves`, or bound a key that counts";

fn unreal() -> String {
    let mut origins = UnknownUses::origins();
    origins.truncate(3);
    match origins.as_slice() {
        [] => "a run that would decide it was found, but no real times were found for it".into(),
        _ => format!(
            "it depends on what is unknown ({}), and no values that were tried decide it; give an output's values with `set`, or name the leaf that tests it under `leaves`",
            origins.join(", ")
        ),
    }
}
