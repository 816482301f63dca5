//! Saving, restoring and comparing a tree's state.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::Duration;

use bt_exec::sim::Sim;
use bt_exec::tree::{SavedState, Tree};
use bt_exec::{Built, Failure, Kind, Leaf, LeafContext, Loader, Registry, State, Status};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::properties::{OUTCOMES, config, tree_of};
use crate::support::{document, sim, try_sim};

const LEAVES: &[&str] = &[
    "A",
    "B",
    "C",
    "D",
    "AlwaysSuccess",
    "AlwaysFailure",
    r#"Fail reason="at {t}""#,
    r#"Sleep msec="20""#,
    r#"Log message="{t}" level="debug""#,
    r#"Script code="v := t / 2 - 1""#,
    r#"Script code="x := 'key' .. t""#,
    r#"ScriptCondition code="t != 3""#,
    r#"SetBlackboard output_key="v" value="{t}""#,
    r#"SetBlackboard output_key="{x}" value="new""#,
    r#"UnsetBlackboard key="v""#,
    r#"UnsetBlackboard key="w""#,
    r#"WasEntryUpdated entry="v""#,
];

/// A tick after so many milliseconds, or a halt.
type Step = Option<u64>;

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Takes a step, and gives all that can be seen of it.
fn take(step: Step, sim: &mut Sim, now: &mut Duration) -> String {
    *now += ms(step.unwrap_or(0));
    let tree = sim.tree_mut();
    let result = if step.is_some() { tree.tick(*now).map(Some) } else { tree.halt().map(|()| None) };
    let entries = format!("{:?}", tree.blackboard().entries().collect::<Vec<_>>());
    format!("{result:?} {entries} {:?}", sim.take_events())
}

fn trace(steps: &[Step], sim: &mut Sim, mut now: Duration) -> Vec<String> {
    steps.iter().map(|&step| take(step, sim, &mut now)).collect()
}

fn steps(count: usize) -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec(prop::option::weighted(0.95, select(&[0, 5, 10, 10, 25][..])), count)
}

/// The state after each step, with its time.
fn states(steps: &[Step], sim: &mut Sim) -> Vec<(SavedState, Duration)> {
    let mut now = Duration::ZERO;
    let state = |&step| {
        take(step, sim, &mut now);
        (sim.tree_mut().save().unwrap(), now)
    };
    steps.iter().map(state).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_restored_tree_does_what_it_did(tree in tree_of(LEAVES), steps in steps(30)) {
        let expected = trace(&steps, &mut try_sim(&tree, OUTCOMES).unwrap(), Duration::ZERO);
        let mut sim = try_sim(&tree, OUTCOMES).unwrap();
        for (index, (state, _)) in states(&steps, &mut sim).iter().enumerate() {
            // At another time than it was saved at, earlier or later.
            let now = ms(index as u64 * 37 % 400);
            sim.tree_mut().restore(state, now).unwrap();
            prop_assert_eq!(&sim.tree_mut().save().unwrap(), state);
            prop_assert_eq!(&trace(&steps[index + 1..], &mut sim, now), &expected[index + 1..]);
        }
    }
}

#[test]
fn equal_states_have_equal_futures() {
    let (compared, cases) = (Cell::new(0), config().cases);
    let check = |(tree, past, future): (String, Vec<Step>, Vec<Step>)| {
        // Neither saved nor restored, so that it has all that a saved state leaves out.
        let future_after = |last: usize| {
            let steps = [&past[..=last], &future].concat();
            trace(&steps, &mut try_sim(&tree, OUTCOMES).unwrap(), Duration::ZERO).split_off(last + 1)
        };
        let mut first = HashMap::new();
        let states = states(&past, &mut try_sim(&tree, OUTCOMES).unwrap());
        let pairs = states.iter().enumerate().map(|(at, (state, _))| (*first.entry(state).or_insert(at), at));
        for (earlier, later) in pairs.filter(|(earlier, later)| earlier + 1 < *later).step_by(5).take(4) {
            prop_assert_eq!(future_after(earlier), future_after(later));
            compared.set(compared.get() + 1);
        }
        Ok(())
    };
    TestRunner::new(config()).run(&(tree_of(LEAVES), steps(60), steps(15)), check).unwrap();
    assert!(compared.get() > cases, "only {} pairs of states were equal", compared.get());
}

#[test]
fn what_cannot_matter_does_not_tell_states_apart() {
    for (xml, outcomes, different) in [
        (r#"<Timeout msec="500"><A/></Timeout>"#, "A: RS*", 2),
        (r#"<Delay delay_msec="20"><A/></Delay>"#, "A: S", 3),
        (r#"<Sleep msec="20"/>"#, "", 3),
        (r#"<Repeat num_cycles="-1"><A/></Repeat>"#, "A: S", 1),
        (r#"<Sequence><Script code="x := 'a'"/><WasEntryUpdated entry="x"/></Sequence>"#, "", 1),
        (r#"<Script code="x := 1e308 * 10; x := x - x"/>"#, "", 1),
        (r#"<RateController hz="50"><A/></RateController>"#, "A: S", 1),
    ] {
        let states: HashMap<_, _> = states(&[Some(10); 20], &mut sim(xml, outcomes)).into_iter().collect();
        assert_eq!(states.len(), different, "{xml}");
    }
}

#[test]
fn a_restored_timer_has_as_long_to_go() {
    for xml in [
        r#"<Timeout msec="50"><A/></Timeout>"#,
        r#"<Sleep msec="50"/>"#,
        r#"<Delay delay_msec="50"><A/></Delay>"#,
        r#"<PipelineSequence><RateController hz="20"><B/></RateController><A/></PipelineSequence>"#,
    ] {
        let mut sim = sim(xml, "{A: R, B: S}");
        let (state, _) = &states(&[Some(0), Some(20), None], &mut sim)[1];
        sim.tree_mut().restore(state, ms(1000)).unwrap();
        assert_eq!(sim.tree_mut().wake_time(), Some(ms(1030)), "{xml}");
        sim.tree_mut().tick(ms(1010)).unwrap();
        assert_eq!(sim.tree_mut().wake_time(), Some(ms(1030)), "{xml}, after a tick");
    }
}

/// Runs for ever, and says what its state is only while it is idle.
struct Busy;

impl Leaf for Busy {
    fn tick(&mut self, _: &mut LeafContext) -> Result<Status, Failure> {
        Ok(Status::Running)
    }

    fn state(&mut self, state: &mut State) {
        if state.is_running() {
            state.unknown();
        }
    }
}

struct Silent;

impl Leaf for Silent {
    fn tick(&mut self, _: &mut LeafContext) -> Result<Status, Failure> {
        Ok(Status::Success)
    }
}

fn with_own_leaves(xml: &str) -> Tree {
    let mut nodes = Registry::new();
    nodes.add(Kind::action("Busy", [], |_| Ok(Built::leaf(Busy))));
    nodes.add(Kind::action("Silent", [], |_| Ok(Built::leaf(Silent))));
    nodes.instant("Instant", [], |_| Ok(true)).threaded("Worker", [], |_| Ok(()));
    Loader::new(&nodes).load(&document(xml)).unwrap().tree
}

#[test]
fn a_leaf_that_does_not_say_its_state_is_named() {
    for leaf in ["Silent", "Worker"] {
        let mut tree = with_own_leaves(&format!("<Sequence><Instant/><{leaf}/></Sequence>"));
        let error = tree.save().unwrap_err().to_string();
        assert!(error.starts_with(&format!("/Main/Sequence/{leaf} (")), "{error}");
    }
}

#[test]
fn a_restore_does_not_lose_a_leaf_whose_work_it_cannot_undo() {
    let mut tree = with_own_leaves("<Sequence><Instant/><Busy/></Sequence>");
    let start = tree.save().unwrap();
    tree.tick(ms(0)).unwrap();
    assert_eq!(tree.restore(&start, ms(0)).unwrap_err().node.index(), 2);
    assert!(tree.save().is_err(), "it still runs");
    tree.halt().unwrap();
    tree.restore(&start, ms(0)).unwrap();
}

#[test]
#[should_panic = "another tree saved this state"]
fn a_state_belongs_to_the_tree_that_saved_it() {
    let state = sim("<A/>", "A: R").tree_mut().save().unwrap();
    let _ = sim("<A/>", "A: R").tree_mut().restore(&state, ms(0));
}
