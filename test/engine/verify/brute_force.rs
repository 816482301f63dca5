//! Compares `verify` with plain enumeration through `sim`, on small random trees.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bt_exec::load::Candidate;
use bt_exec::rules::{Judge, Rule};
use bt_exec::sim::{Answer, Ask, Manner, Move, Question, Replay, Reply, Sim, World};
use bt_exec::verify::{Limits, Problem, RulesFile, Verdict};
use bt_exec::{Loader, Registry, Status, Value};
use proptest::prelude::*;
use proptest::sample::select;

use crate::properties::{config, trees};
use crate::support::Folder;

const PERIOD: Duration = Duration::from_millis(5);
/// Runs are enumerated in order up to the first number of steps, and drawn at random up to the second.
const DEPTHS: [usize; 2] = [3, 12];
const RUNS: usize = 60;

const LEAVES: &[&str] = &[
    "A",
    "A",
    "Check",
    "Check",
    "Work",
    "Work",
    r#"Read out="{r}""#,
    r#"Sleep msec="20""#,
    r#"ScriptCondition code="exists(r) ? r * 2 > 3 : t > 1""#,
    r#"SetBlackboard output_key="v" value="1""#,
    r#"UnsetBlackboard key="v""#,
    r#"WasEntryUpdated entry="v""#,
    r#"Work urgent="true""#,
    r#"RosSubscribe topic="t" type="a/B" max_age="1""#,
    r#"RosPublish topic="t" type="a/Small" msg.data="{@sent}""#,
    r#"RosAction action="a" type="a/Small" goal.data="{@sent}" outcome="{@how}" server_timeout="0.005""#,
    r#"RosAction action="b" type="a/B" goal.data="{r}" update="true""#,
    r#"RosSubscribe topic="t" type="a/B" max_age="1" wait="0.02""#,
    "AlwaysSuccess",
    "AlwaysFailure",
];

const RULES: &str = r#"
  r0: {never: "running('X') && running('Y')"}
  r1: {never: "started('X') && !ever(succeeded('Y'))"}
  r2: {never: "halted('X') && since(failed('Y'), t == 2)"}
  r3: {never: "failed('X') && succeeded('Y')"}
  r4: {whenever: "started('X')", then: "succeeded('X') || halted('X') || running('Y')", within: 1}
  r5: {whenever: "failed('Y')", then: "started('X')"}
  r6: {whenever: "started('Y')", then: "!running('Y')"}
  r7: {at_end: "ever(started('X')) || t < 2"}
  r8: {never: "succeeded('Body')"}
  r9: {never: "running('X') && !ever(started('Y'))"}
  r10: {never: "how == 'error'"}"#;

/// These keep `verify` from hiding slow halts, so only some trees get them.
const LIVE_RULES: &str = r#"
  l0: {never: "live('X') && !running('X') && live('Y')"}
  l1: {never: "live('Z') && !running('Z') && running('Body')"}
  l2: {at_end: "!live('Body')"}"#;

/// The options of one run, each with how many there were. Past the end it takes the first, or any.
#[derive(Default)]
struct Odometer {
    digits: Vec<(usize, usize)>,
    position: usize,
    random: Option<fastrand::Rng>,
    may_get_stuck: bool,
}

#[derive(Clone, Default)]
struct Enumerated(Arc<Mutex<Odometer>>);

impl Enumerated {
    fn choose(&self, count: usize) -> usize {
        let Odometer { digits, position, random, .. } = &mut *self.0.lock().unwrap();
        if *position == digits.len() {
            digits.push((random.as_mut().map_or(0, |random| random.usize(..count)), count));
        }
        *position += 1;
        digits[*position - 1].0
    }

    fn advance(&self, is_random: bool, seed: u64) {
        let odometer = &mut *self.0.lock().unwrap();
        while odometer.digits.pop_if(|(digit, count)| is_random || *digit + 1 == *count).is_some() {}
        odometer.digits.last_mut().into_iter().for_each(|(digit, _)| *digit += 1);
        (odometer.position, odometer.random) = (0, is_random.then(|| fastrand::Rng::with_seed(seed)));
    }
}

impl World for Enumerated {
    fn plays(&self, candidate: &Candidate) -> Option<Manner> {
        (!candidate.is_built_in).then_some(Manner::Direct)
    }

    fn answer(&mut self, Ask { leaf, question, now, memo, .. }: Ask) -> Answer {
        let may_get_stuck = self.0.lock().unwrap().may_get_stuck;
        let reply = match question {
            Question::Launch => {
                memo.count = (now + leaf.server_timeout).as_micros() as usize;
                Reply::Running
            }
            _ if leaf.name == "source" => Reply::Succeeded,
            Question::Connect => [Reply::Succeeded, Reply::Running][self.choose(2)],
            Question::Halt | Question::Halting
                if may_get_stuck && leaf.is_remote() && self.choose(4) == 3 =>
            {
                return Answer { stays_live: true, ..Reply::Lost.into() };
            }
            Question::Halt | Question::Halting if may_get_stuck => {
                [Reply::Cancelled, Reply::Running, Reply::Running][self.choose(3)]
            }
            Question::Halt | Question::Halting => {
                let is_due = now >= *memo.due.get_or_insert(now + leaf.halt_timeout);
                if is_due || self.choose(2) == 0 { Reply::Cancelled } else { Reply::Running }
            }
            Question::Working if leaf.sends_goal && self.choose(3) == 2 => {
                let reply = [Reply::TimedOut, Reply::Lost][self.choose(1 + usize::from(may_get_stuck))];
                let is_early = reply == Reply::TimedOut && now.as_micros() < memo.count as u128;
                return if is_early {
                    Reply::Running.into()
                } else {
                    Answer { stays_live: true, ..reply.into() }
                };
            }
            _ => [Reply::Succeeded, Reply::Failed, Reply::Running]
                [self.choose(2 + usize::from(leaf.is_call()))],
        };
        let output = |(attribute, _): &(bt_exec::Text, _)| {
            Some((attribute.clone(), Value::Int([0, 5].get(self.choose(3)).copied()?)))
        };
        let outputs = leaf
            .outputs
            .iter()
            .filter_map(|one| output(one).or((reply == Reply::Succeeded).then(|| (one.0.clone(), 1.into()))));
        Answer { outputs: outputs.collect(), ..reply.into() }
    }
}

fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.threaded("Work", [], |_| Ok(()));
    registry.set_ros_backend(super::ros_leaves::Types);
    registry.instant("A", [], |_| Ok(true));
    registry.instant("Read", [bt_exec::Port::output::<i64>("out")], |_| Ok(true));
    registry.add(bt_exec::Kind::action("Check", [], |_| Ok(bt_exec::Built::placeholder())).as_condition());
    registry
}

/// Takes the moves that `next` gives, and returns for each rule that is broken after how many steps.
fn judge(
    sim: &mut Sim,
    rules: &[Rule],
    mut next: impl FnMut(&Sim, bool) -> Option<(Move, Duration)>,
) -> Vec<Option<usize>> {
    let mut judge = Judge::new(rules, sim.tree_mut()).unwrap();
    let (mut broken, mut has_ended, mut is_stopped, mut steps) = (vec![None; rules.len()], false, false, 0);
    while let Some((step, now)) = next(sim, has_ended) {
        has_ended = match step {
            Move::Tick => !matches!(sim.tick_at(now), Ok(Status::Running)),
            Move::Stop => (sim.stop(), is_stopped = true, true).2,
            Move::WindDown => (sim.wind_down_at(now), true).1,
        };
        let is_over = has_ended && !sim.is_halting();
        judge.step(sim.tree_mut(), is_stopped, is_over);
        steps += 1;
        for (name, _) in judge.broken() {
            broken[rules.iter().position(|rule| rule.name == name).unwrap()].get_or_insert(steps);
        }
        if is_over {
            break;
        }
    }
    broken
}

/// For each rule, the length of the shortest run that was seen to break it.
fn brute_force(loader: &Loader, xml: &str, rules: &[Rule], may_get_stuck: bool) -> Vec<Option<usize>> {
    let (world, mut shortest) = (Enumerated::default(), vec![None; rules.len()]);
    world.0.lock().unwrap().may_get_stuck = may_get_stuck;
    let mut sim = Sim::with_world(loader, xml, world.clone(), PERIOD, false).unwrap();
    let start = sim.save().unwrap();
    for run in 0..2 * RUNS {
        sim.restore(&start, Duration::ZERO).unwrap();
        let mut steps = 0;
        let broken = judge(&mut sim, rules, |sim, has_ended| {
            steps += 1;
            let timer = sim.next_timer().filter(|time| *time > sim.now());
            let now = match world.choose(if steps == 1 { 1 } else { 4 }) {
                _ if steps > DEPTHS[run / RUNS] => return None,
                0 => sim.now(),
                1 => sim.now() + PERIOD,
                2 if !has_ended && world.choose(2) == 0 => return Some((Move::Stop, sim.now())),
                _ => timer.unwrap_or(sim.now() + PERIOD),
            };
            Some((if has_ended { Move::WindDown } else { Move::Tick }, now))
        });
        shortest.iter_mut().zip(broken).for_each(|(known, new)| *known = new.into_iter().chain(*known).min());
        world.advance(run + 1 >= RUNS, run as u64);
    }
    shortest
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases / 4, ..config() })]

    #[test]
    fn verify_misses_no_run_and_every_counterexample_replays(
        xml in trees(LEAVES, &["RecoveryNode", "Finally", "Finally"], 3),
        x in select(&["n1", "n2", "n3"][..]),
        y in select(&["n1", "n2", "n4", "Body"][..]),
        asks_live: bool,
        may_get_stuck in prop::bool::weighted(0.3),
    ) {
        let (registry, folder) = (registry(), Folder::new());
        let loader = Loader::new(&registry);
        let named = |name| if xml.contains(&format!("'{name}'")) { name } else { "Body" };
        let xml = xml.replacen("<RunOnce>", r#"<RunOnce><Sequence><Read name="source" out="{sent}" _post="how := ''"/>"#, 1).replacen("</RunOnce>", "</Sequence></RunOnce>", 1);
        let text = [RULES, if asks_live { LIVE_RULES } else { "" }].concat().replace('X', named(x)).replace('Y', named(y));
        let text = text.replace('Z', ["Work", "RosAction"].into_iter().find(|id| xml.contains(id)).unwrap_or("Body"));
        let (rules, file) = (Rule::parse_all(&text).unwrap(), RulesFile::parse(&format!("leaves: {{source: {{may: S}}, '*': {{may_get_stuck: {may_get_stuck}}}}}\nrules:{text}")).unwrap());
        let limits = Limits { states: 3000, ..Limits::default() };
        let report = Problem { loader: &loader, tree: &xml, rules: &file, repeat: false, limits }.verify(&|_, _| {});
        let report = report.map_err(TestCaseError::fail)?;
        let is_limited = report.states >= limits.states;
        for (index, ((rule, verdict), seen)) in report.rules.iter().zip(brute_force(&loader, &xml, &rules, may_get_stuck)).enumerate() {
            match verdict {
                Verdict::Proved(_) => prop_assert_eq!(seen, None, "{}", rule),
                Verdict::Undecided(cause) => prop_assert!(is_limited || ["`r` of", "may not fit", "than it can"].iter().any(|words| cause.contains(words)), "{rule}: {cause}"),
                Verdict::Violated(example) => {
                    let example = example.as_ref().unwrap();
                    let is_finite = example.repeats_from.is_none();
                    prop_assert!(seen.is_none_or(|seen| is_limited || (is_finite && example.steps.len() <= seen)), "{rule}: {example:?}");
                    let replay = Replay::read(folder.write("run.json", &example.replay).as_ref()).unwrap();
                    let mut sim = Sim::with_world(&loader, &xml, replay.clone(), PERIOD, false).unwrap();
                    let mut moves = replay.moves();
                    let broken = judge(&mut sim, &rules, |_, _| moves.next())[index];
                    prop_assert_eq!(replay.departure(), None);
                    prop_assert_eq!(broken, is_finite.then_some(example.steps.len()), "{}: {:?}", rule, example);
                }
            }
        }
    }
}
