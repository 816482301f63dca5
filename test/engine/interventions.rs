//! Pauses, steps, breakpoints, forced results and written entries.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bt_exec::executor::Intervention::{self, *};
use bt_exec::executor::{Acknowledgement, RunState, Settings, SimClock, Snapshot, Written};
use bt_exec::tree::Shown;
use bt_exec::yaml::{self, Flow};
use bt_exec::{Executor, Loader, Port, Registry, Status, Text, Value};
use futures::FutureExt;
use futures::executor::block_on;
use proptest::prelude::*;
use proptest::sample::select;

use crate::properties::config;
use crate::support::{PATIENCE, document, document_with, wait_until};
use crate::workers::{Puppet, Stage};

fn settings() -> Settings {
    Settings { period: Duration::from_millis(1), halt_timeout: PATIENCE, clock: None }
}

/// An executor whose tree has been loaded, so that breakpoints can be set before its start.
struct Operator(Executor);

impl Operator {
    fn start(loaded: bt_exec::load::Loaded, breakpoints: &[&str], settings: Settings) -> Self {
        let operator = Self(Executor::new().unwrap());
        operator.0.preview(loaded.outline.clone());
        breakpoints.iter().for_each(|name| drop(operator.ask(Break(name.to_string())).unwrap()));
        operator.0.start(loaded, settings).unwrap();
        operator
    }

    fn ask(&self, intervention: Intervention) -> Acknowledgement {
        block_on(self.0.intervene(intervention))
    }

    /// Pauses, and has the worker return as one does that has seen its halt.
    fn interrupt(&self, worker: Puppet) {
        let mut answer = self.0.intervene(Pause).boxed();
        assert!(worker.job.wait_for_halt(PATIENCE) && answer.as_mut().now_or_never().is_none());
        drop(worker);
        assert_eq!(block_on(answer).unwrap(), "paused");
    }

    /// The snapshot of the next pause, or of the end.
    fn rest(&self) -> Arc<Snapshot> {
        let mut latest = None;
        wait_until(|| {
            latest =
                self.0.latest().filter(|latest| ![RunState::Idle, RunState::Running].contains(&latest.state));
            latest.is_some()
        });
        latest.unwrap()
    }

    /// The name of the node before which it pauses next, or else how the run ends.
    fn place(&self) -> String {
        let rest = self.rest();
        let node = rest.cause.filter(|_| rest.state == RunState::Paused);
        node.map_or(rest.state.as_str().into(), |node| rest.outline.nodes[node.index()].name.to_string())
    }

    fn get(&self, name: &str) -> Result<String, String> {
        block_on(self.0.inspect()).unwrap().entry(name).map(|value| Flow(value).to_string())
    }

    fn set(&self, name: &str, value: &str) -> Acknowledgement {
        self.ask(Write(name.into(), Written::parse(value)?))
    }
}

fn start(stage: &Stage, xml: &str, breakpoints: &[&str]) -> Operator {
    Operator::start(stage.load(xml), breakpoints, settings())
}

#[test]
fn a_pause_ends_the_worker_without_a_halt_and_the_resume_starts_it_again() {
    let stage = Stage::new();
    let tree = r#"<Sequence><Script code="starts := 1; halts := 0"/>
        <Finally><Work name="drive" _onHalted="halts += 1"/><Work name="stow"/></Finally></Sequence>"#;
    let operator = start(&stage, tree, &[]);
    operator.interrupt(stage.launched());
    let paused = operator.rest();
    assert_eq!((paused.state, paused.nodes[3].shown), (RunState::Paused, Shown::Running));
    assert_eq!((operator.0.live(), operator.ask(Pause)), (vec![], Ok("paused".into())));
    assert_eq!(block_on(operator.0.inspect()).unwrap().tick, paused.tick);

    assert_eq!(operator.ask(Resume).unwrap(), "resumed");
    for name in ["drive", "stow"] {
        let worker = stage.launched();
        assert_eq!(worker.name, name);
    }
    assert_eq!((operator.place(), operator.get("halts")), ("SUCCESS".into(), Ok("0".into())));
    assert_eq!(operator.ask(Pause).unwrap_err(), "no run is on");
    stage.finish();
}

#[test]
fn a_worker_that_runs_to_its_end_during_a_pause_keeps_its_result() {
    for sees_the_halt in [false, true] {
        let stage = Stage::new();
        let operator = start(&stage, r#"<Work out="{out}"/>"#, &[]);
        let (worker, answer) = (stage.launched(), operator.0.intervene(Pause));
        wait_until(|| operator.0.live().concat().contains("halting"));
        if sees_the_halt {
            assert!(worker.job.is_halted());
            worker.job.keep_result();
        }
        worker.end(|| Ok(()));
        block_on(answer).unwrap();
        operator.ask(Resume).unwrap();
        assert_eq!((operator.place(), operator.get("out")), ("SUCCESS".into(), Ok("\"Work\"".into())));
        stage.finish();
    }
}

#[test]
fn a_resume_checks_the_guards_before_anything_starts() {
    for breakpoints in [&[][..], &["Work"]] {
        let stage = Stage::new();
        let operator = start(&stage, "<ReactiveSequence><Guard/><Work/></ReactiveSequence>", breakpoints);
        if breakpoints.is_empty() {
            operator.interrupt(stage.launched())
        } else {
            assert_eq!(operator.place(), "Work")
        }
        *stage.guard.lock().unwrap() = false;
        operator.ask(Resume).unwrap();
        assert_eq!(operator.place(), "FAILURE");
        stage.finish();
    }
}

#[test]
fn no_work_is_launched_on_the_strength_of_a_guard_that_a_breakpoint_has_split() {
    let stage = Stage::new();
    let tree = r#"<ReactiveSequence><Sequence><Guard/><AlwaysSuccess name="also"/></Sequence><Work/></ReactiveSequence>"#;
    let operator = start(&stage, tree, &["also"]);
    assert_eq!(operator.place(), "also");
    *stage.guard.lock().unwrap() = false;
    operator.ask(Resume).unwrap();
    assert_eq!(operator.place(), "FAILURE");
    stage.finish();
}

#[test]
fn an_event_that_has_led_to_a_breakpoint_still_holds_at_the_resume() {
    let stage = Stage::new();
    let tree = r#"<Sequence><Script code="bell := 0; rung := 0"/><ReactiveFallback>
        <ReactiveSequence><Inverter><Guard/></Inverter><WasEntryUpdated entry="bell"/>
            <Sequence><Script name="one" code="rung += 1"/><Script name="two" code="rung += 1"/></Sequence></ReactiveSequence>
        <Work/></ReactiveFallback></Sequence>"#;
    let operator = start(&stage, tree, &["one", "two"]);
    let worker = stage.launched();
    *stage.guard.lock().unwrap() = false;
    assert!(worker.job.wait_for_halt(PATIENCE));
    drop(worker);
    for place in ["one", "two"] {
        assert_eq!(operator.place(), place);
        operator.ask(Resume).unwrap();
    }
    wait_until(|| !operator.0.is_running());
    assert_eq!((operator.place(), operator.get("rung")), ("SUCCESS".into(), Ok("2".into())));
    stage.finish();
}

#[test]
fn a_leaf_whose_worker_is_stuck_is_not_forced() {
    let stage = Stage::new();
    let operator = start(&stage, r#"<Fallback name="Work"><Work halt_timeout="0.001"/></Fallback>"#, &[]);
    let stuck = stage.launched();
    let refusal = operator.ask(Force("Work".into(), Some(Status::Success))).unwrap_err();
    assert!(refusal.starts_with("/Main/Work/Work was not forced, since"), "{refusal}");
    stuck.end(|| Err("its own failure".into()));
    assert_eq!(operator.place(), "FAILURE");
}

#[test]
fn a_preemption_ends_a_step_in_a_pause() {
    let stage = Stage::new();
    let operator = start(&stage, "<Work/>", &["Work"]);
    operator.rest();
    operator.ask(Step).unwrap();
    let worker = stage.launched();
    operator.0.preempt(1);
    assert!(worker.job.wait_for_halt(PATIENCE));
    drop(worker);
    wait_until(|| operator.rest().message == "a new goal has asked this run to give way");
    assert!(operator.ask(Step).unwrap_err().starts_with("a new goal has asked"));
    assert_eq!(operator.ask(Resume).unwrap(), "resumed, and the run gives way");
}

#[test]
fn a_pause_that_leaves_a_worker_says_so_and_the_leaf_waits_for_that_worker() {
    let stage = Stage::new();
    let operator = start(&stage, r#"<Work halt_timeout="0.001"/>"#, &[]);
    let stuck = stage.launched();
    assert!(operator.ask(Pause).unwrap_err().starts_with("paused, but /Main/Work on Work is stuck"));
    assert!(operator.rest().is_left);
    operator.ask(Resume).unwrap();
    stuck.end(|| Err("its own failure".into()));
    assert!(operator.rest().message.ends_with("its own failure"));
    stage.finish();
}

#[test]
fn a_stop_during_a_pause_runs_the_cleanups_past_their_breakpoints() {
    let stage = Stage::new();
    let operator = start(&stage, r#"<Finally><Work name="drive"/><Work name="stow"/></Finally>"#, &["stow"]);
    operator.interrupt(stage.launched());
    let stop = operator.0.stop();
    let cleanup = stage.launched();
    assert_eq!(
        (cleanup.name.as_str(), operator.ask(Pause).unwrap_err().as_str()),
        ("stow", "the run is ending")
    );
    drop(cleanup);
    assert!(block_on(stop).left.is_empty());
    assert_eq!(operator.place(), "STOPPED");
}

#[test]
fn a_pause_interrupts_a_cleanup_that_is_under_way() {
    let stage = Stage::new();
    let tree = r#"<Fallback><ReactiveSequence><Guard/><Finally><Work name="drive"/><Work name="stow"/></Finally>
        </ReactiveSequence><Work name="dock"/></Fallback>"#;
    let operator = start(&stage, tree, &[]);
    let drive = stage.launched();
    *stage.guard.lock().unwrap() = false;
    assert!(drive.job.wait_for_halt(PATIENCE));
    drop(drive);
    operator.interrupt(stage.launched());
    operator.ask(Resume).unwrap();
    assert_eq!([(); 2].map(|()| stage.launched().name), ["stow", "dock"]);
    assert_eq!(operator.place(), "SUCCESS");
}

#[test]
fn timers_stand_still_and_a_preemption_waits_for_the_resume() {
    let (stage, clock, at) = (Stage::new(), SimClock::default(), Duration::from_secs);
    let tree =
        r#"<Fallback><Timeout msec="10000"><Work name="drive"/></Timeout><Work name="give_up"/></Fallback>"#;
    clock.set(at(0));
    let operator =
        Operator::start(stage.load(tree), &[], Settings { clock: Some(clock.clone()), ..settings() });
    let drive = stage.launched();
    clock.set(at(6));
    operator.interrupt(drive);
    clock.set(at(1000));
    operator.ask(Resume).unwrap();
    let drive = stage.launched();
    assert_eq!(drive.name, "drive");
    clock.set(at(1004));
    assert!(drive.job.wait_for_halt(PATIENCE));
    drop(drive);

    operator.interrupt(stage.launched());
    operator.0.preempt(1);
    assert_eq!((operator.ask(Pause), operator.place()), (Ok("paused".into()), "PAUSED".into()));
    operator.ask(Resume).unwrap();
    wait_until(|| !operator.0.is_running());
    assert_eq!(operator.place(), "STOPPED");
    stage.finish();
}

#[test]
fn a_run_that_is_paused_while_it_loads_begins_paused() {
    let (stage, operator) = (Stage::new(), Operator(Executor::new().unwrap()));
    let permit = operator.0.admit().unwrap();
    operator.ask(Pause).unwrap();
    permit.start(stage.load("<Guard/>"), settings()).unwrap();
    assert_eq!((operator.place(), operator.rest().tick), ("PAUSED".into(), 0));
    operator.ask(Resume).unwrap();
    assert_eq!(operator.place(), "SUCCESS");
}

/// Threaded leaves that tell what their input was, and return once they are halted.
fn listeners() -> (Registry, std::sync::mpsc::Receiver<i64>) {
    let (mut registry, (sender, inputs)) = (Registry::new(), std::sync::mpsc::channel());
    registry.threaded("Go", [Port::input::<i64>("to")], move |call| {
        sender.send(call.get("to")?)?;
        call.wait_for_halt(PATIENCE);
        Ok(())
    });
    (registry, inputs)
}

#[test]
fn interrupted_work_gets_the_same_inputs_unless_the_operator_has_changed_one() {
    let (registry, inputs) = listeners();
    let tree = r#"<Sequence><Script code="next := 1; other := 0"/>
        <Parallel><Go to="{next}"/><Script code="next = 2"/></Parallel></Sequence>"#;
    let operator = Operator::start(Loader::new(&registry).load(&document(tree)).unwrap(), &[], settings());
    for (expected, key) in [(1, "other"), (1, "next"), (7, "other"), (7, "other")] {
        assert_eq!(inputs.recv_timeout(PATIENCE), Ok(expected));
        operator.ask(Pause).unwrap();
        operator.set(key, "7").unwrap();
        operator.ask(Resume).unwrap();
    }
}

#[test]
fn a_step_passes_the_guards_that_are_only_checked_again() {
    let stage = Stage::new();
    let tree = r#"<ReactiveSequence><Guard/><Sequence><Work name="first"/>
        <Repeat num_cycles="2"><AlwaysSuccess name="twice"/></Repeat></Sequence></ReactiveSequence>"#;
    let operator = start(&stage, tree, &["ReactiveSequence"]);
    for expected in ["ReactiveSequence", "Guard", "first", "twice", "twice"] {
        assert_eq!(operator.place(), expected);
        operator.ask(Step).unwrap();
        if expected == "first" {
            let (worker, tick) = (stage.launched(), block_on(operator.0.inspect()).unwrap().tick);
            wait_until(|| block_on(operator.0.inspect()).unwrap().tick > tick + 2);
            assert!(!worker.job.is_halted());
            drop(worker);
        }
    }
    wait_until(|| !operator.0.is_running());
    assert_eq!(operator.place(), "SUCCESS");
}

#[test]
fn a_breakpoint_in_a_guard_leaves_the_guarded_branch_in_its_place() {
    let stage = Stage::new();
    let tree = r#"<ReactiveSequence><Fallback><Guard/><AlwaysSuccess name="warn"/></Fallback>
        <Sequence><Work name="first"/><Work name="second"/></Sequence></ReactiveSequence>"#;
    let operator = start(&stage, tree, &["warn"]);
    drop(stage.launched());
    let second = stage.launched();
    *stage.guard.lock().unwrap() = false;
    assert!(second.job.wait_for_halt(PATIENCE));
    drop(second);
    assert_eq!(operator.place(), "warn");
    assert_eq!(operator.ask(Resume).unwrap(), "resumed");
    assert_eq!(stage.launched().name, "second");
    assert_eq!(operator.place(), "SUCCESS");
}

#[test]
fn breakpoints_are_checked_listed_and_kept_for_later_runs_and_a_skipped_node_does_not_start() {
    let stage = Stage::new();
    let tree = r#"<Sequence><Guard _skipIf="true"/><Guard/><Guard name="last"/></Sequence>"#;
    let operator = start(&stage, tree, &["/Main/Sequence/Guard", "last", "/Other/Drive"]);
    assert_eq!(operator.place(), "last");
    assert_eq!(
        operator.ask(Break("lasst".into())).unwrap_err(),
        "`lasst` matches no node of the tree; did you mean `last`?"
    );
    let listed = operator.ask(Clear(Some("/Main/Sequence/last".into()))).unwrap();
    assert!(
        listed.starts_with("breakpoint at /Main/Sequence/Guard (")
            && listed.ends_with("\nbreakpoint at /Other/Drive (no node of the loaded tree)"),
        "{listed}"
    );
    operator.ask(Break("Guard#2".into())).unwrap();
    block_on(operator.0.stop());

    operator.0.start(stage.load(tree), settings()).unwrap();
    wait_until(|| operator.rest().run == 2);
    assert_eq!(operator.rest().cause.map(|node| node.index()), Some(2));
    assert_eq!(operator.ask(Clear(None)).unwrap(), "no breakpoints");
}

#[test]
fn a_forced_leaf_gives_its_result_only_once_its_worker_has_ended() {
    let stage = Stage::new();
    let tree =
        r#"<Fallback><Work _onFailure="why := _reason"/><Guard name="next"/><Work name="last"/></Fallback>"#;
    let operator = start(&stage, tree, &[]);
    let force = |name: &str, result| operator.0.intervene(Force(name.into(), result));
    let worker = stage.launched();
    assert_eq!(
        block_on(force("next", Some(Status::Failure))).unwrap(),
        "/Main/Fallback/next gives FAILURE at its next tick"
    );
    block_on(force("last", Some(Status::Failure))).unwrap();
    block_on(force("last", None)).unwrap();

    let answer = force("Work", Some(Status::Failure));
    assert!(worker.job.wait_for_halt(PATIENCE));
    let tick = block_on(operator.0.inspect()).unwrap().tick;
    wait_until(|| block_on(operator.0.inspect()).unwrap().tick > tick + 2);
    assert!(operator.get("why").is_err());
    drop(worker);
    assert_eq!(block_on(answer).unwrap(), "/Main/Fallback/Work gives FAILURE");
    assert_eq!(stage.launched().name, "last");
    assert_eq!(
        (operator.place(), operator.get("why").unwrap()),
        ("SUCCESS".into(), "\"forced by an operator\"".into())
    );
}

#[test]
fn entries_are_read_whole_and_written_in_their_own_types() {
    let main = r#"<Sequence><Script code="real := 0.5; name := 'a'; at := pose(1, 2, 0); list := [1, {k: 'v'}]; flag := true"/>
        <SubTree ID="Pick"/><SubTree ID="Pick"/></Sequence>"#;
    let pick = r#"<BehaviorTree ID="Pick"><Sequence><Script code="tries := 1"/><Sleep msec="{wait}"/></Sequence></BehaviorTree>"#;
    let operator = start(&Stage::new(), &document_with(main, pick), &["Sleep"]);
    operator.rest();
    for (name, written, read) in [
        ("real", "2", "2.0"),
        ("name", "007", "\"007\""),
        ("name", "1.50", "\"1.50\""),
        ("name", r#""a\n\e[2J""#, r#""a\n\x1b[2J""#),
        ("at.position", "{x: 5}", "{x: 5.0, y: 2.0, z: 0.0}"),
        ("at.position.z", "-.inf", "-.inf"),
        ("list[1].k", "w", "\"w\""),
        ("list", "[]", "[]"),
        ("Pick::3/tries", "3", "3"),
    ] {
        operator.set(name, written).unwrap();
        assert_eq!(operator.get(name).unwrap(), read, "{name}");
    }
    assert_eq!(operator.get("Pick/tries").unwrap(), "3", "only one has a value");
    for (name, written, error) in [
        ("real", "high", "`real`: expected"),
        ("at", "3", "`at`: expected a message"),
        ("at", "{positon: {x: 1}}", "did you mean `position`?"),
        ("reel", "1", "no entry `reel` is in the tree; did you mean `real`?"),
        ("tries", "1", "is ambiguous; choose one of Pick::3/tries, Pick::7/tries"),
        ("list[4]", "1", "outside a list of 0"),
        ("real", "[1,\n{", "line 2"),
    ] {
        let refusal = operator.set(name, written).unwrap_err();
        assert!(refusal.contains(error), "{refusal}");
    }
    assert_eq!(operator.get("at.position.x").unwrap(), "5.0");
}

/// A tree of instant leaves, each with a name of its own, and of nodes that finish in one tick.
fn instant_tree() -> impl Strategy<Value = String> {
    const CONTROLS: &[&str] = &[
        "Sequence",
        "ReactiveSequence",
        "Fallback",
        "ReactiveFallback",
        "Parallel",
        r#"Parallel success_count="1""#,
        "ParallelAll",
        "IfThenElse",
        "WhileDoElse",
        "TryCatch",
        "PipelineSequence",
    ];
    const DECORATORS: &[&str] =
        &["Inverter", "ForceSuccess", r#"Timeout msec="100000""#, r#"RateController hz="1e9""#];
    let leaf = select(&[r#"is="true""#, r#"is="true""#, r#"is="false""#, r#"is="true" _skipIf="true""#][..]);
    let body = leaf.prop_map(|ports| format!("<Say NAME {ports}/>")).prop_recursive(4, 30, 3, |inner| {
        let parent = |heads, count| {
            (select(heads), prop::collection::vec(inner.clone(), count)).prop_map(
                |(head, children): (&str, _)| {
                    format!("<{head}>{}</{}>", children.concat(), head.split(' ').next().unwrap())
                },
            )
        };
        prop_oneof![6 => parent(CONTROLS, 3), 2 => parent(DECORATORS, 1), 1 => parent(&["Finally"], 2)]
    });
    body.prop_map(|body| {
        (0..body.matches("NAME").count())
            .fold(body, |body, at| body.replacen("NAME", &format!("name='n{at}' own='n{at}'"), 1))
    })
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || any::<String>().prop_map(Text::from);
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
        select(&["null", "1", "true", "", "\0\t\u{85}\u{2028}\u{feff}"][..]).prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(text(), inner, 0..3).prop_map(Value::mapping),
        ]
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn stepping_stops_before_each_leaf_that_runs_and_changes_nothing(tree in instant_tree()) {
        let (mut registry, said) = (Registry::new(), Arc::new(Mutex::new(Vec::<String>::new())));
        let log = said.clone();
        registry.instant("Say", [Port::input::<bool>("is"), Port::input::<Text>("own")], move |ports| {
            let (mut log, name) = (log.lock().unwrap(), ports.get::<Text>("own")?.to_string());
            if !log.contains(&name) {
                log.push(name);
            }
            ports.get("is")
        });
        let tree = document(&format!(r#"<Sequence name="root">{tree}</Sequence>"#));
        let load = || Loader::new(&registry).load(&tree).unwrap();
        let end = load().tree.tick(Duration::ZERO).unwrap();
        prop_assume!(end.is_finished());
        let end = end.as_str().to_owned();
        let expected = std::mem::take(&mut *said.lock().unwrap());

        let (operator, mut stops) = (Operator::start(load(), &["root"], settings()), Vec::new());
        operator.rest();
        while operator.ask(Step).unwrap().starts_with("paused") {
            prop_assert_eq!(&*said.lock().unwrap(), &stops);
            stops.push(operator.place());
            prop_assert!(stops.len() <= expected.len(), "{:?}", stops);
        }
        wait_until(|| !operator.0.is_running());
        prop_assert_eq!((operator.place(), &stops, &*said.lock().unwrap()), (end, &expected, &expected));
    }

    #[test]
    fn a_value_that_is_read_can_be_written_back(value in any_value()) {
        let text = Flow(&value).to_string();
        prop_assert_eq!(yaml::parse_value(&text, yaml::LOAD_BYTES).unwrap(), value, "{}", text);
    }
}

#[test]
fn a_preemption_waits_for_the_resume_of_a_run_that_was_paused_while_it_loaded() {
    let (stage, operator) = (Stage::new(), Operator(Executor::new().unwrap()));
    let permit = operator.0.admit().unwrap();
    operator.ask(Pause).unwrap();
    let held = operator.0.preempt(permit.number());
    operator.ask(ListBreakpoints).unwrap();
    let ended = permit.start(stage.load("<Work/>"), settings()).unwrap();
    block_on(held).unwrap();
    assert_eq!(operator.place(), "PAUSED");
    operator.ask(Resume).unwrap();
    assert_eq!(block_on(ended).unwrap().state, RunState::Stopped);
    stage.finish();
}

#[test]
fn a_preemption_revokes_the_permit_of_a_run_that_is_not_paused() {
    let executor = Executor::new().unwrap();
    let mut permit = executor.admit().unwrap();
    executor.preempt(permit.number());
    assert!(block_on(permit.unless_stopped(std::future::pending::<()>())).is_err());
}

#[test]
fn a_preempted_run_does_not_start_the_node_before_which_it_was_paused() {
    let stage = Stage::new();
    let tree = r#"<Sequence><Script code="done := 0"/>
        <Finally name="next"><Script code="done = 1"/><Script code="done = 2"/></Finally></Sequence>"#;
    let operator = start(&stage, tree, &["next"]);
    assert_eq!(operator.place(), "next");
    block_on(operator.0.preempt(1)).unwrap();
    operator.ask(Resume).unwrap();
    wait_until(|| !operator.0.is_running());
    assert_eq!((operator.place(), operator.get("done")), ("STOPPED".into(), Ok("0".into())));
}

#[test]
fn a_node_with_a_slash_in_its_name_goes_by_its_name_and_its_paths() {
    let tree =
        r#"<Sequence name="a/b"><Guard name="arm/up"/><Guard name="arm/up"/><Guard name="up"/></Sequence>"#;
    for (name, nodes) in [
        ("/Main/a_b/arm_up", &[1][..]),
        ("/Main/a_b/arm_up#2", &[2]),
        ("/Main/a_b", &[0]),
        ("arm/up", &[1, 2]),
        ("a/b/arm/up", &[1, 2]),
        ("a/b/up", &[3]),
    ] {
        let operator = start(&Stage::new(), tree, &[name]);
        let found: Vec<_> = operator.rest().breakpoints.iter().map(|node| node.0).collect();
        assert_eq!(found, nodes, "{name}");
    }
}
