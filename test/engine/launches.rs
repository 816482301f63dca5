//! A launch waits only for the halted workers that it replaces.

use bt_exec::{Run, Status};

use crate::support::wait_until;
use crate::workers::{Puppet, Stage, shown, tick, tick_to_the_end};

/// Runs `old` while the guard holds, and then halts it and goes on as `after`.
fn preempted(old: &str, after: &str) -> String {
    format!(
        r#"<Fallback><ReactiveSequence><Guard/><Work name="old" {old}/></ReactiveSequence>{after}</Fallback>"#
    )
}

/// Starts `new` once the guard has fallen.
fn waiting(new: &str) -> String {
    format!(
        r#"<Sequence><RetryUntilSuccessful num_attempts="-1"><Inverter><Guard/></Inverter></RetryUntilSuccessful><Work name="{new}"/></Sequence>"#
    )
}

const RUNS: &str = r#"<Sleep msec="1000"/>"#;

fn halt_old(stage: &Stage, run: &mut Run) -> Puppet {
    tick(run);
    let old = stage.launched();
    *stage.guard.lock().unwrap() = false;
    tick(run);
    assert!(old.job.is_halted());
    old
}

#[track_caller]
fn assert_waits(stage: &Stage, run: &mut Run, old: Puppet, name: &str) {
    tick(run);
    assert!(shown(run, name).1.starts_with("waiting for"), "{:?}", shown(run, name));
    drop(old);
    wait_until(|| tick(run) == Status::Running && run.halted().is_empty());
    tick(run);
    stage.launched();
}

#[test]
fn another_branch_of_a_concurrent_node_does_not_wait() {
    for node in ["Parallel", "ParallelAll"] {
        let stage = Stage::new();
        let mut run = stage.run(&format!("<{node}>{}{}</{node}>", preempted("", RUNS), waiting("new")));
        let _old = halt_old(&stage, &mut run);
        assert_eq!(stage.launched().name, "new");
    }
}

#[test]
fn a_later_stage_of_a_pipeline_does_not_wait_for_an_earlier_one() {
    let stage = Stage::new();
    let mut run = stage.run(&format!(
        "<PipelineSequence>{}<Work name='new'/></PipelineSequence>",
        preempted("", "<AlwaysSuccess/>")
    ));
    let _old = halt_old(&stage, &mut run);
    assert_eq!(stage.launched().name, "new");
}

#[test]
fn the_same_branch_waits() {
    let stage = Stage::new();
    let mut run = stage.run(&format!("<Parallel>{}{RUNS}</Parallel>", preempted("", "<Work name='new'/>")));
    let old = halt_old(&stage, &mut run);
    assert_waits(&stage, &mut run, old, "new");
}

#[test]
fn another_branch_waits_on_the_same_server() {
    let stage = Stage::new();
    let mut run = stage.run(&format!("<Parallel>{}{}</Parallel>", waiting("old"), preempted("", RUNS)));
    let old = halt_old(&stage, &mut run);
    assert_waits(&stage, &mut run, old, "old");
}

#[test]
fn another_branch_waits_once_the_parallel_has_finished_even_if_it_starts_again_in_that_tick() {
    let stage = Stage::new();
    let new = r#"<Work name="new" _skipIf="round == 0"/>"#;
    let old = r#"<ReactiveSequence _skipIf="round > 0"><Guard/><Work name="old"/></ReactiveSequence>"#;
    let parallel = format!(r#"<Parallel _post="round += 1">{new}{old}</Parallel>"#);
    let mut run = stage.run(&format!(r#"<Sequence><Script code="round := 0"/><RetryUntilSuccessful num_attempts="2">{parallel}</RetryUntilSuccessful></Sequence>"#));
    let old = halt_old(&stage, &mut run);
    assert_waits(&stage, &mut run, old, "new");
}

#[test]
fn another_branch_waits_once_the_parallel_has_been_halted() {
    let stage = Stage::new();
    let mut run = stage.run(&format!(
        "<Parallel>{}{}</Parallel>",
        preempted(r#"halt_timeout="0.001""#, RUNS),
        waiting("new")
    ));
    let _old = halt_old(&stage, &mut run);
    // A stuck worker fails only the launches that would wait for it.
    wait_until(|| run.halted()[0].contains("stuck"));
    stage.launched().end(|| Ok(()));
    wait_until(|| tick(&mut run) == Status::Running && shown(&run, "new").0 == Status::Success.into());
    run.halt().unwrap();
    assert_eq!(tick_to_the_end(&mut run), Status::Failure);
    assert!(shown(&run, "new").1.starts_with("not launched, because"));
}

#[test]
fn an_outer_parallel_goes_on_when_an_inner_one_ends() {
    let stage = Stage::new();
    let inner = r#"<Parallel><ReactiveSequence><Guard/><Sleep msec="1000"/></ReactiveSequence><Work name="old"/></Parallel>"#;
    let mut run =
        stage.run(&format!("<Parallel><Fallback>{inner}{RUNS}</Fallback>{}</Parallel>", waiting("new")));
    let _old = halt_old(&stage, &mut run);
    assert_eq!(stage.launched().name, "new");
}
