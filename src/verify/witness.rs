//! Makes a real run of a path: one with real times and values, which a fresh rehearsal is seen to take.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::clocks::{Constraint, PROMPTLY, Timing, schedule};
use super::graph::States;
use super::machine::{RunFault, RunPhase, StateKey, senders};
use super::samples::Samples;
use super::search::Trace;
use super::story::Story;
use super::watcher::Query;
use super::world::StubPolicy;
use super::{Example, Problem, waits};
use crate::blackboard::{Blackboard, Text, UnknownUses, Value};
use crate::choice::{self, Mark};
use crate::load::Candidate;
use crate::rules::{Memory, Monitor};
use crate::sim::{Answer, Ask, Manner, Question, Reply, Stub, World};
use crate::tree::{NodeId, Status};

/// How often a cycle is gone round.
const ROUNDS: usize = 3;
/// How many seeds are tried for `random`.
const SEEDS: u64 = 200;

/// The answers that are left. A question out of turn leaves one for no node.
type Answers = Arc<Mutex<VecDeque<(NodeId, Answer)>>>;

/// What takes the place of what a path leaves unknown.
#[derive(Clone)]
struct Filling {
    /// For a value that has no sample, and that no installed type has a default for.
    filler: Value,
    /// Which of its samples each value gets.
    sample: Option<(Arc<Samples>, usize)>,
    /// For a value that has no sample, in place of its type's default.
    outlier: Option<Value>,
    seed: Option<u64>,
}

/// Gives a path's answers.
struct TraceAnswers {
    policy: StubPolicy,
    answers: Answers,
    filling: Filling,
}

impl World for TraceAnswers {
    fn plays(&self, candidate: &Candidate) -> Option<Manner> {
        self.policy.plays(candidate)
    }

    fn seed(&self) -> Option<u64> {
        self.filling.seed
    }

    fn answer(&mut self, Ask { leaf, question, .. }: Ask) -> Answer {
        if question == Question::Launch {
            return Answer::default();
        }
        let mut answers = self.answers.lock();
        let Some((_, mut answer)) = answers.pop_front().filter(|(node, _)| *node == leaf.node) else {
            answers.push_front((NodeId(u32::MAX), Answer::default()));
            return Reply::Failed.into();
        };
        for (attribute, value) in answer.outputs.iter_mut().filter(|(_, value)| value.is_unknown()) {
            let sample = self
                .filling
                .sample
                .as_ref()
                .and_then(|(samples, index)| samples.get(value.origin()?, *index));
            let sample =
                sample.or(self.filling.outlier.clone()).filter(|value| leaf.can_give(attribute, value));
            *value =
                sample.or_else(|| leaf.default(attribute)).unwrap_or_else(|| self.filling.filler.clone());
        }
        answer
    }
}

/// A path's steps, with a cycle written out.
struct UnrolledTrace<'a> {
    problem: &'a Problem<'a>,
    goal: &'a Query,
    /// The errors that do not depend on the type of an unknown value.
    causes: &'a FxHashSet<Text>,
    timings: Vec<(bool, Timing)>,
    answers: Vec<Vec<(NodeId, Question, Answer)>>,
    /// For each step, the nodes whose timers have expired.
    expired: Vec<Vec<NodeId>>,
    /// The first step of the cycle, and its length.
    cycle: Option<(usize, usize)>,
}

/// Why no real run was seen to do as a path does.
pub(super) enum Unreal {
    /// The lengths of these nodes' timers rule it out.
    Timers(Vec<NodeId>),
    /// This leaf would have to time out sooner, or to wait longer, than it can.
    Wait(NodeId),
    /// No values that were tried agree with its guesses.
    Values,
}

/// `has_samples` says that the path is one of a graph with samples for the unknown outputs.
pub(super) fn realize(
    problem: &Problem,
    states: &mut States,
    goal: &Query,
    path: &Trace,
    causes: &FxHashSet<Text>,
    has_samples: bool,
) -> Result<Example, Unreal> {
    let cycle = &path.steps[path.repeats_from.unwrap_or(path.steps.len())..];
    let (timings, answers, expired) = Default::default();
    let mut plan = UnrolledTrace {
        problem,
        goal,
        causes,
        timings,
        answers,
        expired,
        cycle: path.repeats_from.map(|from| (from, cycle.len())),
    };
    let States { machine, keys, .. } = states;
    for step in path.steps.iter().chain(cycle.iter().cycle().take(cycle.len() * (ROUNDS - 1))) {
        machine.shared.lock().log = Some(Vec::new());
        let result = choice::follow(&step.options, || {
            machine.step(&StateKey(keys.get(step.from).into()), step.is_stop)
        })
        .0;
        plan.answers.push(machine.shared.lock().log.take().unwrap_or_default());
        plan.expired.push(machine.clocks.expired());
        plan.timings.push((step.is_stop, machine.clocks.latest.clone()));
        result.map_err(|_| Unreal::Values)?;
    }
    let sim = &machine.sim;
    let answers = plan.answers.iter().enumerate().flat_map(|(step, answers)| {
        answers
            .iter()
            .filter_map(move |(node, question, answer)| Some((step, sim.stub(*node)?, *question, answer)))
    });
    // Only the search can pick a value that agrees with its leaf's own verdict on it.
    let board = sim.run().tree().blackboard();
    let is_unpicked = |(_, leaf, _, answer): (_, &Stub, _, &Answer)| {
        let is_unknown =
            |output| answer.outputs.iter().any(|(own, value)| own == output && value.is_unknown());
        leaf.outputs
            .iter()
            .any(|(output, slot)| leaf.judges(output) && !board.is_opaque(*slot) && is_unknown(output))
    };
    if !has_samples && answers.clone().any(is_unpicked) {
        return Err(Unreal::Values);
    }
    let waits = waits::constraints(plan.answers.len(), answers);
    let limits: Vec<_> = waits.iter().map(|(limit, _)| *limit).collect();
    let earliest = |limits: &[Constraint]| {
        let gaps = [PROMPTLY, Duration::from_micros(1), Duration::ZERO];
        gaps.into_iter().find_map(|gap| schedule(&plan.timings, limits, gap))
    };
    let Some(times) = earliest(&limits) else {
        let counts = Vec::from_iter(0..limits.len());
        return Err(
            match counts.partition_point(|&count| earliest(&limits[..count]).is_some()).checked_sub(1) {
                Some(index) => Unreal::Wait(waits[index].1.node),
                None => Unreal::Timers(plan.expired.concat()),
            },
        );
    };
    let uses = machine.sim.run().tree().blackboard().surroundings.used;
    let (plain, samples) = (
        Filling { filler: Value::Int(0), sample: None, outlier: None, seed: None },
        Arc::new(UnknownUses::look(Samples::new)),
    );
    let sampled =
        (0..samples.most()).map(|index| Filling { sample: Some((samples.clone(), index)), ..plain.clone() });
    let seeded =
        (1..=SEEDS).filter(|_| uses.random).map(|seed| Filling { seed: Some(seed), ..plain.clone() });
    let records = Filling { filler: Value::mapping([]), ..plain.clone() };
    // Few fields take both.
    let outliers = [-1, 1 << 40].map(|number| Filling { outlier: Some(Value::Int(number)), ..plain.clone() });
    let slow = [1, 60, 3600, 86_400].into_iter().filter(|_| uses.clock);
    let mut slow = slow.map(Duration::from_secs).filter_map(|gap| {
        Some(Vec::from_iter(schedule(&plan.timings, &limits, gap)?.iter().map(|time| *time + gap)))
    });
    let mut fillings = [plain.clone(), records].into_iter().chain(sampled).chain(outliers).chain(seeded);
    fillings
        .find_map(|filling| plan.run(&times, filling))
        .or_else(|| slow.find_map(|times| plan.run(&times, plain.clone())))
        .ok_or(Unreal::Values)
}

fn entries(board: &Blackboard) -> Vec<Value> {
    board.entries().map(|(.., value)| value.clone()).collect()
}

impl UnrolledTrace<'_> {
    /// The run, if it is one that the goal wants.
    fn run(&self, times: &[Duration], filling: Filling) -> Option<Example> {
        let (problem, goal, answers) = (self.problem, self.goal, Answers::default());
        let world =
            TraceAnswers { policy: StubPolicy::new(problem.rules), answers: answers.clone(), filling };
        let mut sim = problem.load(world, true).ok()?;
        let rule = if let Query::Rule(index) = goal { Some(&problem.rules.rules[*index]) } else { None };
        let mut monitor = rule.map(|rule| Monitor::new(rule, sim.tree_mut())).transpose().ok()?;
        let (mut story, mut phase, mut memory) =
            (Story::new(&mut sim, monitor.as_ref()), RunPhase::default(), Memory::default());
        let mut before_round = Vec::new();
        for (index, ((is_stop, _), &now)) in self.timings.iter().zip(times).enumerate() {
            if self.cycle.is_some_and(|(_, length)| index + length == times.len()) {
                before_round = entries(sim.run().tree().blackboard());
                sim.tree_mut().blackboard_mut().surroundings.used = Default::default();
            }
            let given = self.answers[index].iter().filter(|(_, question, _)| *question != Question::Launch);
            answers.lock().extend(given.map(|(node, _, answer)| (*node, answer.clone())));
            let kind = phase.next_move(*is_stop);
            let (result, marks) =
                choice::follow(&[], || phase.advance(&mut sim, *is_stop, now, problem.repeat));
            // A made-up value of the wrong type shows nothing.
            let is_misfit =
                |cause: &Text| ["expected ", "has no field"].iter().any(|words| cause.contains(words));
            if result
                .as_ref()
                .is_err_and(|error| is_misfit(&error.cause) && !self.causes.contains(&error.cause))
            {
                return None;
            }
            let is_wanted = match (goal, &mut monitor) {
                (_, Some(monitor)) => {
                    monitor.step(sim.run().tree(), &mut memory, phase.is_stopped, phase.is_over).ok()?
                }
                (Query::Unset(slot), _) => marks.contains(&Mark::Unset(*slot)),
                (Query::Fault(fault), _) => {
                    RunFault::after(&sim, result.as_ref().err(), &senders(&sim)).contains(fault)
                }
                _ => {
                    memory.waited = matches!(result, Ok(None | Some(Status::Running))).into();
                    false
                }
            };
            let is_in_cycle = self.cycle.is_some_and(|(from, _)| index >= from);
            if !answers.lock().is_empty()
                || (!is_wanted && (phase.is_over || (is_in_cycle && memory.waited == 0)))
            {
                return None;
            }
            if self.cycle.is_none_or(|(from, length)| index < from + length) {
                story.tell(&mut sim, kind, &result, phase, &self.expired[index]);
            }
            sim.tree_mut().clear_events();
            if is_wanted {
                return Some(story.finish(&sim, None, result.err()));
            }
        }
        let board = sim.run().tree().blackboard();
        let is_periodic = before_round == entries(board) && board.surroundings.used == Default::default();
        self.cycle.filter(|_| is_periodic).map(|(from, _)| story.finish(&sim, Some(from), None))
    }
}
