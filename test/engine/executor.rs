//! Starting, stopping and watching runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bt_exec::executor::{RunState, Settings, SimClock, Snapshot};
use bt_exec::tree::Shown;
use bt_exec::{Executor, Loader, Registry, Value};
use futures::executor::block_on;

use crate::support::{Folder, PATIENCE, document, wait_until};
use crate::workers::Stage;

/// No regular tick comes after the first, so every later one must have been asked for.
fn eventful() -> Settings {
    Settings { period: Duration::from_secs(100_000), halt_timeout: PATIENCE, clock: None }
}

fn run_to_the_end(executor: &Executor, stage: &Stage, xml: &str) -> Arc<Snapshot> {
    block_on(executor.start(stage.load(xml), eventful()).unwrap()).unwrap()
}

#[test]
fn yields_timers_and_workers_each_bring_a_tick_and_each_tick_a_snapshot() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    let mut feed = executor.subscribe();
    let tree = r#"<Sequence><Repeat num_cycles="5"><AlwaysSuccess/></Repeat><Sleep msec="1"/><Work out="{out}"/></Sequence>"#;
    let ended = executor.start(stage.load(tree), eventful()).unwrap();
    stage.launched().end(|| Ok(()));
    let last = block_on(ended).unwrap();
    assert_eq!((last.state, last.tick, last.get("out")), (RunState::Success, 7, Some(&"Work".into())));
    let ticks: Vec<_> = std::iter::from_fn(|| feed.try_recv().ok()).map(|snapshot| snapshot.tick).collect();
    assert_eq!(ticks, [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn a_second_start_is_refused_and_a_stop_waits_for_the_worker() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    let ended = executor.start(stage.load("<Work/>"), eventful()).unwrap();
    let worker = stage.launched();
    let (stop, again) = (executor.stop(), executor.stop());
    wait_until(|| executor.latest().is_some_and(|latest| latest.nodes[0].shown == Shown::Halting));
    assert!(executor.start(stage.load("<Work/>"), eventful()).is_err());
    assert_eq!(executor.live(), ["/Main/Work on Work is still halting"]);

    drop(worker);
    for report in [block_on(stop), block_on(again)] {
        assert!(report.was_running && report.left.is_empty());
    }
    let last = block_on(ended).unwrap();
    assert_eq!((last.state, last.nodes[0].shown), (RunState::Stopped, Shown::Halted));
    assert!(!block_on(executor.stop()).was_running);
    assert_eq!(run_to_the_end(&executor, &stage, "<AlwaysSuccess/>").run, 2);
}

#[test]
fn a_stop_right_after_a_start_is_never_lost() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    for _ in 0..300 {
        let ended =
            executor.start(stage.load(r#"<Repeat num_cycles="-1"><Guard/></Repeat>"#), eventful()).unwrap();
        assert!(block_on(executor.stop()).was_running);
        assert_eq!(block_on(ended).unwrap().state, RunState::Stopped);
    }
}

#[test]
fn a_stuck_worker_is_reported_until_it_ends_and_blocks_only_its_server_in_later_runs() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    executor.start(stage.load(r#"<Work name="arm" halt_timeout="0.001"/>"#), eventful()).unwrap();
    let stuck = stage.launched();
    assert!(block_on(executor.stop()).left[0].starts_with("/Main/arm on arm is stuck"));

    let ended = executor
        .start(stage.load(r#"<Sequence><Work name="base"/><Work name="arm"/></Sequence>"#), eventful())
        .unwrap();
    stage.launched().end(|| Ok(()));
    let last = block_on(ended).unwrap();
    assert!(
        last.message
            .starts_with("/Main/Sequence/arm (<text>:1): not launched, because /Main/arm on arm is stuck")
    );
    assert_eq!(block_on(executor.stop()).left.len(), 1);

    drop(stuck);
    wait_until(|| block_on(executor.stop()).left.is_empty());
    assert!(executor.live().is_empty());
    stage.finish();
}

#[test]
fn a_script_error_ends_the_run_as_failure_once_its_workers_have_ended() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    let tree = r#"<Parallel><Work/><Sequence><Sleep msec="1"/><Script code="x = 1"/></Sequence></Parallel>"#;
    let ended = executor.start(stage.load(tree), eventful()).unwrap();
    let worker = stage.launched();
    assert!(worker.job.wait_for_halt(PATIENCE) && executor.is_running());
    drop(worker);
    let last = block_on(ended).unwrap();
    assert_eq!((last.state, last.cause.map(|node| node.index())), (RunState::Failure, Some(4)));
    assert!(last.message.starts_with("/Main/Parallel/Sequence/Script (<text>:1): `x` does not exist yet"));
    assert!(last.nodes.iter().all(|node| !matches!(node.shown, Shown::Running | Shown::Halting)));
}

#[test]
fn timers_follow_the_simulated_clock_from_its_first_reading() {
    let (executor, stage, clock) = (Executor::new().unwrap(), Stage::new(), SimClock::default());
    let mut feed = executor.subscribe();
    let settings = Settings { clock: Some(clock.clone()), ..eventful() };
    let ended = executor.start(stage.load(r#"<Sleep msec="10000"/>"#), settings).unwrap();
    assert_eq!(feed.blocking_recv().unwrap().state, RunState::Running);
    // The first reading and the jump back count for nothing, so 9 s have passed.
    [500, 506, 0, 3].into_iter().for_each(|seconds| clock.set(Duration::from_secs(seconds)));
    assert!(executor.is_running());
    clock.set(Duration::from_secs(4));
    let last = block_on(ended).unwrap();
    assert_eq!((last.state, last.tick), (RunState::Success, 2));
}

#[test]
fn a_viewer_that_never_reads_does_not_hold_up_the_run() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    let _stalled = executor.subscribe();
    assert_eq!(
        run_to_the_end(&executor, &stage, r#"<Repeat num_cycles="4500"><Guard/></Repeat>"#).tick,
        4500
    );
}

#[test]
fn a_viewer_that_never_reads_holds_few_large_values_and_costs_the_others_none() {
    let image = Value::Bytes(Arc::new(vec![7; 1 << 20]));
    let (executor, registry) = (Executor::new().unwrap(), Registry::new());
    let (mut stalled, mut reading) = (executor.subscribe(), executor.subscribe());
    let loader =
        Loader::new(&registry).entries([("image".into(), image.clone()), ("small".into(), 3.into())]);
    let read = |feed: &mut tokio::sync::broadcast::Receiver<Arc<Snapshot>>| -> Vec<_> {
        std::iter::from_fn(|| feed.try_recv().ok()).collect()
    };
    let run =
        || block_on(executor.start(loader.load(&document("<AlwaysSuccess/>")).unwrap(), eventful()).unwrap());
    for _ in 0..30 {
        run().unwrap();
        assert_eq!(read(&mut reading)[0].get("image"), Some(&image));
    }
    let late = read(&mut stalled);
    assert_eq!(late.iter().map(|snapshot| snapshot.run).collect::<Vec<_>>(), Vec::from_iter(1..=30));
    assert_eq!(late.iter().filter(|snapshot| snapshot.get("image") == Some(&image)).count(), 8);
    assert_eq!(late[29].get("image").unwrap().abridged(300), image.abridged(300));
    assert_eq!(late[29].get("small"), Some(&3.into()));
    run().unwrap();
    assert_eq!(read(&mut stalled)[0].get("image"), Some(&image));
}

#[test]
fn ticks_that_outlast_their_period_are_counted() {
    let period = Duration::from_millis(1);
    let mut registry = Registry::new();
    registry.instant("Slow", [], move |_| {
        let began = Instant::now();
        wait_until(|| began.elapsed() > period);
        Ok(true)
    });
    let loaded =
        Loader::new(&registry).load(&document(r#"<Repeat num_cycles="3"><Slow/></Repeat>"#)).unwrap();
    let executor = Executor::new().unwrap();
    let last = block_on(executor.start(loaded, Settings { period, ..eventful() }).unwrap()).unwrap();
    assert_eq!((last.tick, last.overruns), (3, 3));
}

#[test]
fn dropping_the_executor_halts_its_run() {
    let (executor, stage) = (Executor::new().unwrap(), Stage::new());
    executor.start(stage.load("<Work/>"), eventful()).unwrap();
    let worker = stage.launched();
    drop(executor);
    assert!(worker.job.wait_for_halt(PATIENCE));
}

#[test]
fn a_kept_tree_shows_nothing_of_its_last_run() {
    let (folder, registry) = (Folder::new(), Registry::new());
    let nodes = folder.write("nodes.yaml", "Piece: {tree: <AlwaysSuccess/>}");
    let xml = r#"<Sequence><Script code="n += 1"/><Sleep msec="1" _skipIf="n == 1"/><Piece/></Sequence>"#;
    let loader = Loader::new(&registry).node_files([nodes]).entries([("n".into(), 0.into())]);
    let executor = Executor::new().unwrap();
    let mut permit = executor.admit().unwrap();
    let kept = permit.keep_tree();
    block_on(permit.start(loader.load(&document(xml)).unwrap(), eventful()).unwrap()).unwrap();
    let mut snapshots = executor.subscribe();
    block_on(executor.start(block_on(kept).unwrap(), eventful()).unwrap()).unwrap();
    let first = std::iter::from_fn(|| snapshots.try_recv().ok()).find(|one| one.run == 2).unwrap();
    let shown: Vec<_> = first.nodes[2..].iter().map(|node| node.shown).collect();
    assert_eq!((first.tick, shown), (1, vec![Shown::Running, Shown::Idle, Shown::Idle]));
}
