//! Finally: its second child runs however the first ends.

use std::time::Duration;

use bt_exec::executor::{RunState, Settings};
use bt_exec::tree::Shown;
use bt_exec::{Executor, Run, Status};
use futures::executor::block_on;

use crate::support::{PATIENCE, assert_trace, entry, sim, step, wait_until};
use crate::workers::{Stage, shown, tick};

const BOTH: &str = "<Finally><A/><B/></Finally>";

#[test]
fn it_gives_the_first_result_unless_the_second_fails() {
    assert_trace(BOTH, "{A: RS, B: RS}", &["R A:R", "R A:S B:R", "S B:S"]);
    assert_trace(BOTH, "{A: F, B: S}", &["F A:F B:S"]);
    assert_trace(BOTH, "{A: S, B: F}", &["F A:S B:F"]);
    assert_trace(r#"<Finally><A _skipIf="1"/><B/></Finally>"#, "{A: S, B: S}", &["K"]);
}

#[test]
fn after_a_halt_the_second_runs_to_its_end_and_the_first_waits_for_it() {
    let tree = format!("<ReactiveSequence><G/>{BOTH}</ReactiveSequence>");
    let trace = ["R G:S A:R", "F G:F A:halt B:R", "R G:S B:R", "F G:F B:S", "R G:S A:R"];
    assert_trace(&tree, "{G: SFSFS, A: R, B: RRS}", &trace);
}

#[test]
fn a_halt_does_not_interrupt_the_second() {
    let tree = format!("<ReactiveSequence><G/>{BOTH}</ReactiveSequence>");
    assert_trace(&tree, "{G: SF, A: S, B: RRS}", &["R G:S A:S B:R", "F G:F B:R", "F G:F B:S", "F G:F"]);
}

fn halted(tree: &str, outcomes: &str) -> (Vec<String>, Duration) {
    let mut sim = sim(tree, outcomes);
    step(&mut sim);
    sim.halt().unwrap();
    (sim.take_events().iter().map(ToString::to_string).collect(), sim.now())
}

#[test]
fn inner_cleanups_come_first_and_those_side_by_side_run_together() {
    let (events, _) = halted(&format!("<Finally>{BOTH}<C/></Finally>"), "{A: R, B: RS, C: S}");
    assert_eq!(events, ["A:halt", "B:R", "B:S", "C:S"]);
    let (events, _) =
        halted(&format!("<Parallel>{BOTH}<Finally><A/><C/></Finally></Parallel>"), "{A: R, B: RS, C: RS}");
    assert_eq!(events, ["A:halt", "A:halt", "B:R", "C:R", "B:S", "C:S"]);
}

#[test]
fn a_cleanup_is_halted_after_the_halt_timeout() {
    let (events, now) = halted(BOTH, "{A: R, B: R}");
    assert_eq!((events.last().unwrap().as_str(), now), ("B:halt", Duration::from_millis(5010)));
}

#[test]
fn an_error_in_the_first_runs_the_second_and_one_in_the_second_does_not_repeat_it() {
    let count = r#"<Script code="runs += 1"/>"#;
    let error = r#"<Script code="x = 1"/>"#;
    for children in
        [format!("{error}{count}"), format!("<AlwaysSuccess/><Sequence>{count}{error}</Sequence>")]
    {
        let mut sim = sim(
            &format!(r#"<Sequence><Script code="runs := 0"/><Finally>{children}</Finally></Sequence>"#),
            "",
        );
        assert!(sim.tick().is_err());
        sim.halt().unwrap();
        assert_eq!(entry(sim.run(), "runs").and_then(|runs| runs.as_number()), Some(1.0));
    }
}

#[test]
fn the_second_starts_after_the_firsts_worker_and_the_next_branch_after_the_second() {
    let stage = Stage::new();
    let finally = r#"<Finally><Work name="first"/><Sequence><Script code="began := 1"/><Work name="second"/></Sequence></Finally>"#;
    let mut run = stage.run(&format!(
        r#"<Fallback><ReactiveSequence><Guard/>{finally}</ReactiveSequence><Work name="next"/></Fallback>"#
    ));
    tick(&mut run);
    let first = stage.launched();
    *stage.guard.lock().unwrap() = false;
    assert_eq!([tick(&mut run), tick(&mut run)], [Status::Running; 2]);
    assert_eq!((entry(&run, "began"), shown(&run, "Finally").0), (None, Shown::Halting));

    drop(first);
    wait_until(|| tick(&mut run) == Status::Running && entry(&run, "began").is_some());
    let second = stage.launched();
    tick(&mut run);
    assert_eq!((second.name.as_str(), second.job.is_halted()), ("second", false));
    assert!(shown(&run, "next").1.ends_with("/Finally to halt"));

    drop(second);
    wait_until(|| tick(&mut run) == Status::Running && run.halted().is_empty());
    assert_eq!(stage.launched().name, "next");
}

#[test]
fn a_stop_runs_the_cleanups_of_parallel_branches_and_waits_for_them() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    let branch = |name| format!(r#"<Finally><Work name="{name}"/><Work name="after {name}"/></Finally>"#);
    let settings = Settings { period: Duration::from_secs(100_000), halt_timeout: PATIENCE, clock: None };
    let ended = executor
        .start(stage.load(&format!("<Parallel>{}{}</Parallel>", branch("a"), branch("b"))), settings)
        .unwrap();
    let firsts = [stage.launched(), stage.launched()];
    let stop = executor.stop();
    assert!(firsts.into_iter().all(|first| first.job.wait_for_halt(PATIENCE)));

    let seconds = [stage.launched(), stage.launched()];
    assert!(
        executor.is_running()
            && seconds.iter().all(|one| one.name.starts_with("after") && !one.job.is_halted())
    );
    drop(seconds);
    assert!(block_on(stop).left.is_empty());
    assert_eq!(block_on(ended).unwrap().state, RunState::Stopped);
}

#[test]
fn a_stop_halts_a_cleanup_that_is_out_of_time_even_if_the_trees_clock_stands_still() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    let (period, halt_timeout) = (Duration::from_secs(100_000), Duration::from_millis(20));
    let tree = r#"<Finally><Work halt_timeout="60"/><Work name="second" halt_timeout="60"/></Finally>"#;
    executor
        .start(stage.load(tree), Settings { period, halt_timeout, clock: Some(Default::default()) })
        .unwrap();
    let (first, stop) = (stage.launched(), executor.stop());
    assert!(first.job.wait_for_halt(PATIENCE));
    drop(first);
    assert!(stage.launched().job.wait_for_halt(PATIENCE));
    assert!(block_on(stop).left.is_empty());
}

#[test]
fn dropping_a_run_runs_its_cleanups() {
    let stage = Stage::new();
    let mut run = stage.run(r#"<Finally><Sleep msec="1000"/><Work name="second"/></Finally>"#);
    tick(&mut run);
    let dropper = std::thread::spawn(move || drop(run));
    assert_eq!(stage.launched().name, "second");
    dropper.join().unwrap();
}

/// A Finally that is halted in the tick that starts it, and then runs `second`.
fn halted_at_once(second: &str) -> String {
    format!(r#"<Parallel success_count="1">{}<AlwaysSuccess/></Parallel>"#, waiting_before(second, "0"))
}

fn waiting_before(second: &str, skip_if: &str) -> String {
    format!(r#"<Finally _skipIf="{skip_if}"><Sleep msec="100000"/>{second}</Finally>"#)
}

fn work(name: &str) -> String {
    format!(r#"<Work name="{name}"/>"#)
}

/// The workers of `nodes` are launched in the order of `names`, each after the end of the one before.
fn assert_take_turns(nodes: &str, names: &[&str]) {
    let stage = Stage::new();
    let mut run = stage.run(&format!(r#"<Sequence>{nodes}<Sleep msec="100000"/></Sequence>"#));
    let is_launched = |run: &Run, name: &str| {
        let (shown, note) = shown(run, name);
        shown == Shown::Running && !note.starts_with("waiting for")
    };
    for name in names {
        wait_until(|| tick(&mut run) == Status::Running && names.iter().any(|one| is_launched(&run, one)));
        let worker = stage.launched();
        (0..3).for_each(|_| _ = tick(&mut run));
        let launched: Vec<_> = names.iter().filter(|one| is_launched(&run, one)).collect();
        assert_eq!((worker.name.as_str(), launched), (*name, vec![name]));
        drop(worker);
        wait_until(|| tick(&mut run) == Status::Running && !is_launched(&run, name));
    }
}

#[test]
fn a_cleanup_waits_for_one_that_it_has_itself_left() {
    let second = format!("<Sequence>{}{}</Sequence>", halted_at_once(&work("a")), work("b"));
    assert_take_turns(&halted_at_once(&second), &["a", "b"]);
}

#[test]
fn a_cleanup_within_a_cleanup_does_not_wait_for_what_waits_for_that_one() {
    let second = format!("<Sequence>{}{}</Sequence>", work("a"), halted_at_once(&work("b")));
    assert_take_turns(&(halted_at_once(&second) + &halted_at_once(&work("c"))), &["a", "b", "c"]);
}

#[test]
fn cleanups_from_different_starts_of_a_parallel_take_turns() {
    let branches = waiting_before(&work("a"), "lap != 1") + &waiting_before(&work("b"), "lap != 2");
    let laps = format!(
        r#"<Script code="lap := 0"/><Repeat num_cycles="2"><Sequence><Script code="lap += 1"/>
        <Parallel success_count="1">{branches}
        <AsyncSequence><AlwaysSuccess/><AlwaysSuccess/></AsyncSequence></Parallel></Sequence></Repeat>"#
    );
    assert_take_turns(&laps, &["a", "b"]);
}
