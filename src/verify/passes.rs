//! Searches one graph after another, until every goal is decided or no other graph could help.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::graph::StateGraph;
use super::limits::Meter;
use super::machine::Machine;
use super::options::Options;
use super::samples::Samples;
use super::search::search;
use super::watcher::{Query, Watcher};
use super::witness::Unreal;
use super::{Example, Finding, Problem, Report, Verdict, findings, warnings, witness};
use crate::blackboard::{Text, UnknownUses};
use crate::choice::Mark;
use crate::rules::{Claim, Monitor};

/// The sizes at which a growing graph is searched. Once every rule is decided, it grows no further than the third.
const ROUNDS: [usize; 4] = [1 << 12, 1 << 15, 1 << 18, usize::MAX];

enum QueryState {
    /// With why it is undecided, and whether a path has been found that no real run was seen to take.
    Open(String, bool),
    Found(Example),
    /// With whether the cause of a `whenever` can be true.
    Absent(bool),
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
    UnknownUses::take();
    let mut verifier =
        Verifier { problem, meter, goals, causes: FxHashSet::default(), absences: Vec::new(), states: 0 };
    let (mut machine, mut incomplete) = verifier.pass(false, None, true)?;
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
                if let (Claim::Whenever { cause, .. }, QueryState::Absent(false)) = (&rule.claim, &answer) {
                    found.push(findings::never_applies(&rule.name, &cause.text));
                }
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
            (_, QueryState::Absent(_)) => {}
        }
    }
    found.extend(verifier.absences);
    found.sort_by_key(|finding| !finding.is_error);
    let (warnings, assumed_to_halt) = (warnings::all(problem, &mut machine.sim), machine.assumed_to_halt());
    Ok(Report { rules, findings: found, incomplete, assumed_to_halt, states: verifier.states, warnings })
}

fn verdict(answer: QueryState, is_possible: bool) -> Verdict {
    match (answer, is_possible) {
        (QueryState::Open(cause, _), _) => Verdict::Undecided(cause),
        (QueryState::Found(example), true) => Verdict::Proved(Some(example)),
        (QueryState::Found(example), false) => Verdict::Violated(Some(example)),
        (QueryState::Absent(_), true) => Verdict::Violated(None),
        (QueryState::Absent(_), false) => Verdict::Proved(None),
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
        let (problem, no_samples) = (self.problem, Samples::default());
        let load = || Machine::new(problem, is_exact, samples.unwrap_or(&no_samples));
        let (machine, mut monitors) = load()?;
        // A silent server puts off getting stuck, which only timers without lengths allow for.
        let may_prove = samples.is_none() && (!is_exact || machine.stuck_goal().is_none());
        let (mut graph, mut gap) = (StateGraph::new(machine), None);
        for (round, size) in ROUNDS.into_iter().enumerate() {
            let is_searched = round > 0 && graph.len() >= size;
            graph.grow(size, &mut self.meter, || Some(load().ok()?.0));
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
                _ if graph.is_complete() => findings::contradiction(&graph),
                _ => Some("the search ended once every rule was decided".to_owned()),
            };
            for index in (0..self.goals.len()).filter(|_| !is_searched) {
                self.pursue(index, &mut graph, &mut monitors, gap.as_deref(), may_prove, samples.is_some());
            }
            if gap.is_none() && may_prove {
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
        has_samples: bool,
    ) {
        let Some((goal, answer @ QueryState::Open(..))) = self.goals.get_index_mut(index) else { return };
        let (machine, misfits) = (&graph.states.machine, findings::misfits(graph));
        if let Query::Rule(index) = goal
            && let Some(cause) =
                Options::hidden_goal(&machine.shared.lock().options, &machine.sim, &monitors[*index])
        {
            *answer = QueryState::Open(cause, false);
            return;
        }
        let mut find = |is_barred| {
            let machine = &graph.states.machine;
            let mut watcher = match goal {
                Query::Rule(index) => Watcher::rule(&mut monitors[*index], &machine.views),
                Query::Unset(slot) => Watcher::Mark(Mark::Unset(*slot)),
                Query::Fault(fault) => Watcher::Mark(Mark::Fault(
                    machine.faults.all().get_index_of(fault).map_or(u32::MAX, |index| index as u32),
                )),
                Query::Hang if graph.is_instant() => return Ok(None),
                Query::Hang => Watcher::Hang,
            };
            let path = search(graph, &mut watcher, is_barred, &mut self.meter)?;
            Ok(path.map(|path| {
                witness::realize(self.problem, &mut graph.states, goal, &path, &self.causes, has_samples)
            }))
        };
        let mut found = find(|_| false);
        // A misfit that no value was seen to cause, or a timeout that comes too soon, must not hide a run that needs none.
        let mut needs_misfit = false;
        if matches!(found, Ok(Some(Err(_)))) && !misfits.is_empty() {
            match find(|mark| matches!(mark, Mark::Misfit(_))) {
                Ok(None) => needs_misfit = true,
                other => found = other,
            }
        }
        if matches!(found, Ok(Some(Err(Unreal::Wait(_)))))
            && let other @ Ok(Some(Ok(_))) = find(|mark| matches!(mark, Mark::Misfit(_) | Mark::TimesOut))
        {
            found = other;
        }
        let is_unreal = matches!(answer, QueryState::Open(_, true));
        *answer = match (found, gap) {
            (Ok(Some(Ok(example))), _) => QueryState::Found(example),
            (Ok(Some(Err(_))), _) if needs_misfit => QueryState::Open(unchecked(&misfits), true),
            (Ok(Some(Err(cause))), _) => QueryState::Open(unreal(&cause, &graph.states.machine), true),
            _ if !may_prove => return,
            (Ok(None), None) => {
                QueryState::Absent(matches!(goal, Query::Rule(index) if monitors[*index].was_caused))
            }
            (Ok(None), Some(gap)) => QueryState::Open(gap.to_owned(), is_unreal),
            (Err(cause), _) => QueryState::Open(cause, is_unreal),
        };
    }
}

fn unchecked(leaves: &[Text]) -> String {
    format!(
        "a value that `{}` sends may not fit its field; give the value with `set` and install the message's type, or assume that it fits with a `may` that has no F",
        leaves[..leaves.len().min(3)].join("` or `")
    )
}

const FEWER_STATES: &str = "raise it, or make fewer states: narrow `may` and `set`, name a subtree under `leaves`, or bound a key that counts";

fn unreal(cause: &Unreal, machine: &Machine) -> String {
    let (outline, mut origins) = (machine.sim.run().outline(), UnknownUses::origins());
    origins.truncate(3);
    match cause {
        Unreal::Wait(node) => format!(
            "the runs that would decide it need {} to time out sooner, or to wait longer, than it can; leave that out with its `may`: without F it never times out, and without R it never waits",
            outline.locate(*node)
        ),
        Unreal::Timers(nodes) => {
            let names: IndexSet<_> = nodes.iter().map(|node| outline.nodes[node.index()].name.as_str()).collect();
            let advice = machine.stuck_goal().map_or("a search with those lengths did not find another".into(), |name| {
                format!("those lengths prove nothing while `{name}` has `may_get_stuck`, since a silent server is waited for longer; try without it")
            });
            format!(
                "the shortest run that would decide it needs the timers of `{}` to expire at times that their lengths rule out, and {advice}",
                Vec::from_iter(names).join("`, `")
            )
        }
        Unreal::Values if origins.is_empty() => "the run that would decide it cannot be taken for real, since it depends on values that are not known; give the leaves' outputs with `set`".into(),
        Unreal::Values => format!(
            "it depends on what is unknown ({}), and no values that were tried decide it; give an output's values with `set`, or name the leaf that tests it under `leaves`",
            origins.join(", ")
        ),
    }
}
