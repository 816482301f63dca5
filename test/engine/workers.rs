//! The threaded action and the halting rules. Each worker does only what its test tells it to.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bt_exec::load::Loaded;
use bt_exec::tree::{NodeId, Shown};
use bt_exec::worker::{Action, Job, Outcome, Work};
use bt_exec::{Failure, Kind, LeafContext, Loader, Port, Registry, Run, Status, Text};

use crate::support::{PATIENCE, document, entry, wait_until};

/// The test's end of one launched worker, which goes on until it is told how to end or this is dropped.
pub struct Puppet {
    pub name: Text,
    pub job: Job,
    ending: Sender<fn() -> Outcome>,
}

impl Puppet {
    pub fn end(self, ending: fn() -> Outcome) {
        self.ending.send(ending).unwrap();
    }
}

struct Puppeteer {
    name: Text,
    output: bt_exec::tree::Output,
    launches: Sender<Puppet>,
}

impl Action for Puppeteer {
    fn prepare(&mut self, _: &mut LeafContext) -> Result<Work, Failure> {
        let (name, output, launches) = (self.name.clone(), self.output, self.launches.clone());
        let work = Work::threaded(move |job| {
            let (ending, told) = channel();
            job.output(output, name.clone());
            launches.send(Puppet { name, job: job.clone(), ending })?;
            told.recv().map_or(Ok(()), |ending: fn() -> Outcome| ending())
        });
        Ok(work.on_server(self.name.clone()))
    }
}

/// Loads trees with the leaves `<Work out="{key}"/>`, whose server is its name, and `<Guard/>`.
pub struct Stage {
    registry: Registry,
    launches: Receiver<Puppet>,
    pub guard: Arc<Mutex<bool>>,
}

impl Stage {
    pub fn new() -> Self {
        let (mut registry, (sender, launches), guard) =
            (Registry::new(), channel(), Arc::new(Mutex::new(true)));
        let kind = Kind::action("Work", [Port::output::<Text>("out")], move |spec| {
            let action =
                Puppeteer { name: spec.name().clone(), output: spec.output("out"), launches: sender.clone() };
            spec.worker(action)
        });
        let flag = guard.clone();
        registry.add(kind.with_worker_ports()).instant("Guard", [], move |_| Ok(*flag.lock().unwrap()));
        Self { registry, launches, guard }
    }

    pub fn load(&self, xml: &str) -> Loaded {
        Loader::new(&self.registry).load(&document(xml)).unwrap()
    }

    pub fn run(&self, xml: &str) -> Run {
        Run::new(self.load(xml), PATIENCE)
    }

    pub fn launched(&self) -> Puppet {
        self.launches.recv_timeout(PATIENCE).unwrap()
    }

    /// Asserts that no other worker was ever launched. The runs must have been dropped, which joins their workers.
    pub fn finish(self) {
        assert_eq!(self.launches.try_iter().map(|puppet| puppet.name).collect::<Vec<_>>(), [""; 0]);
    }
}

pub fn tick(run: &mut Run) -> Status {
    run.tick(Duration::ZERO).unwrap()
}

pub fn tick_to_the_end(run: &mut Run) -> Status {
    let mut status = Status::Running;
    wait_until(|| {
        status = tick(run);
        status != Status::Running
    });
    status
}

pub fn shown(run: &Run, name: &str) -> (Shown, String) {
    let (snapshot, node) =
        (run.snapshot(), run.outline().nodes.iter().position(|node| node.name == name).unwrap());
    (
        snapshot.nodes[node].shown,
        snapshot.note(NodeId(node as u32)).map(ToString::to_string).unwrap_or_default(),
    )
}

#[test]
fn starts_keeps_running_succeeds_and_runs_again() {
    let stage = Stage::new();
    let mut run = stage.run(r#"<Work out="{out}"/>"#);
    for _ in 0..2 {
        assert_eq!(tick(&mut run), Status::Running);
        let worker = stage.launched();
        assert_eq!([tick(&mut run), tick(&mut run)], [Status::Running; 2]);
        assert!(!worker.job.is_halted());
        worker.end(|| Ok(()));
        assert!(run.wait(PATIENCE), "a finished worker wakes the tree");
        assert_eq!((tick(&mut run), entry(&run, "out")), (Status::Success, Some("Work".into())));
    }
    drop(run);
    stage.finish();
}

#[test]
fn an_error_or_a_panic_is_failure_with_its_reason() {
    let endings: [(fn() -> Outcome, _); 2] =
        [(|| Err("jammed".into()), "jammed"), (|| panic!("oops {}", 1), "panicked: oops 1")];
    let stage = Stage::new();
    let mut run = stage.run(r#"<Work out="{out}"/>"#);
    for (ending, reason) in endings {
        tick(&mut run);
        stage.launched().end(ending);
        assert_eq!(tick_to_the_end(&mut run), Status::Failure);
        assert_eq!(
            (shown(&run, "Work"), entry(&run, "out")),
            ((Shown::Failure, reason.into()), Some("Work".into()))
        );
    }
}

/// Ends the workers once all have been told to halt, so a halt that joined them one by one would never return.
fn end_when_halted(workers: Vec<Puppet>) -> std::thread::JoinHandle<()> {
    std::thread::spawn(move || workers.iter().for_each(|worker| assert!(worker.job.wait_for_halt(PATIENCE))))
}

#[test]
fn a_halt_joins_the_worker_and_discards_its_result() {
    let stage = Stage::new();
    let mut run = stage.run(r#"<Work out="{out}"/>"#);
    tick(&mut run);
    let ender = end_when_halted(vec![stage.launched()]);
    run.halt().unwrap();
    assert_eq!((run.halted(), shown(&run, "Work").0), (vec![], Shown::Halted));
    ender.join().unwrap();

    assert_eq!(tick(&mut run), Status::Running);
    let second = stage.launched();
    assert_eq!((tick(&mut run), entry(&run, "out"), second.job.is_halted()), (Status::Running, None, false));
}

#[test]
fn a_result_that_arrived_just_before_the_halt_is_discarded_too() {
    let stage = Stage::new();
    let mut run = stage.run(r#"<Work out="{out}"/>"#);
    tick(&mut run);
    stage.launched().end(|| Ok(()));
    assert!(run.wait(PATIENCE));
    run.halt().unwrap();
    assert_eq!((tick(&mut run), entry(&run, "out")), (Status::Running, None));
    stage.launched();
}

#[test]
fn a_halt_signals_all_workers_before_it_joins_any() {
    let stage = Stage::new();
    let mut run = stage.run(&format!("<Parallel>{}</Parallel>", "<Work/>".repeat(64)));
    tick(&mut run);
    let ender = end_when_halted((0..64).map(|_| stage.launched()).collect());
    run.halt().unwrap();
    assert!(run.halted().is_empty());
    ender.join().unwrap();
}

#[test]
fn dropping_the_tree_joins_its_workers() {
    let (mut registry, state) = (Registry::new(), Arc::new(Mutex::new("idle")));
    let seen = state.clone();
    registry.threaded("Work", [], move |call| {
        *seen.lock().unwrap() = "working";
        call.wait_for_halt(PATIENCE);
        *seen.lock().unwrap() = if call.is_halted() { "halted" } else { "forgotten" };
        Ok(())
    });
    let mut run = Run::new(Loader::new(&registry).load(&document("<Work/>")).unwrap(), PATIENCE);
    tick(&mut run);
    drop(run);
    assert_eq!(*state.lock().unwrap(), "halted");
}

/// While the guard holds, `old` runs. Otherwise `new` is ticked, and only then is `old` halted.
fn switching(old: &str, new: &str) -> String {
    format!(
        r#"<ReactiveSequence><Fallback><Guard/><Work name="new" {new}/></Fallback><Work name="old" {old}/></ReactiveSequence>"#
    )
}

fn switch(stage: &Stage, run: &mut Run) -> Puppet {
    tick(run);
    let old = stage.launched();
    *stage.guard.lock().unwrap() = false;
    tick(run);
    assert!(old.job.is_halted());
    old
}

#[test]
fn a_new_worker_waits_for_a_halting_one_while_the_tree_keeps_ticking() {
    let stage = Stage::new();
    let mut run = stage.run(&switching("", ""));
    let old = switch(&stage, &mut run);
    assert_eq!(tick(&mut run), Status::Running);
    assert_eq!(shown(&run, "old").0, Shown::Halting);
    assert_eq!(shown(&run, "new"), (Shown::Running, "waiting for /Main/ReactiveSequence/old to halt".into()));
    assert!(stage.launches.try_recv().is_err());

    drop(old);
    wait_until(|| tick(&mut run) == Status::Running && run.halted().is_empty());
    tick(&mut run);
    let new = stage.launched();
    tick(&mut run);
    assert_eq!(
        (new.name.as_str(), shown(&run, "old").0, shown(&run, "new").1.as_str()),
        ("new", Shown::Halted, "")
    );
}

#[test]
fn a_worker_that_is_halted_before_its_launch_never_runs() {
    let stage = Stage::new();
    let mut run = stage.run(r#"<Parallel success_count="1"><Work/><AlwaysSuccess/></Parallel>"#);
    assert_eq!(tick(&mut run), Status::Success);
    drop(run);

    let mut run = stage.run(&switching("", ""));
    drop(switch(&stage, &mut run));
    drop(run);
    stage.finish();
}

#[test]
fn an_urgent_worker_does_not_wait() {
    let stage = Stage::new();
    let mut run = stage.run(&switching("", r#"urgent="true""#));
    let _old = switch(&stage, &mut run);
    assert_eq!((stage.launched().name.as_str(), shown(&run, "old").0), ("new", Shown::Halting));
}

#[test]
fn a_stuck_worker_fails_later_ones_and_blocks_nothing() {
    let stage = Stage::new();
    let mut run = stage.run(&switching(r#"halt_timeout="0.001""#, ""));
    let _old = switch(&stage, &mut run);
    assert_eq!(tick_to_the_end(&mut run), Status::Failure);
    assert!(
        shown(&run, "new").1.starts_with("not launched, because /Main/ReactiveSequence/old on old is stuck")
    );
    assert_eq!(shown(&run, "old"), (Shown::Halting, "stuck".into()));
    drop(run);
    stage.finish();
}

#[test]
fn a_worker_that_gives_up_fails_its_leaf_and_holds_up_the_next() {
    let stage = Stage::new();
    let mut run = stage.run(r#"<Fallback><Work name="first"/><Work name="second"/></Fallback>"#);
    tick(&mut run);
    let first = stage.launched();
    first.job.give_up("no answer");
    tick(&mut run);
    tick(&mut run);
    assert_eq!((shown(&run, "first"), first.job.is_halted()), ((Shown::Failure, "no answer".into()), true));
    assert!(shown(&run, "second").1.contains("waiting for"));

    first.job.detach("the server is gone");
    tick(&mut run);
    assert_eq!(stage.launched().name, "second");
    assert_eq!(
        run.halted(),
        ["/Main/Fallback/first on first is not known to have ended (the server is gone)"]
    );
}

#[test]
fn a_finished_worker_is_not_started_again_until_it_is_reset() {
    let stage = Stage::new();
    let mut run = stage.run(r#"<PipelineSequence><Work/><Sleep msec="1"/></PipelineSequence>"#);
    tick(&mut run);
    stage.launched().end(|| Ok(()));
    assert!(run.wait(PATIENCE));
    assert_eq!([tick(&mut run), tick(&mut run)], [Status::Running; 2]);
    drop(run);
    stage.finish();
}

#[test]
fn closures_read_inputs_at_the_tick_and_report_progress() {
    let mut registry = Registry::new();
    registry.task("Double", [Port::input::<i64>("n"), Port::output::<i64>("twice")], |call| async move {
        call.progress("twice", call.get::<i64>("n")? * 2)?;
        call.halted().await;
        Ok(())
    });
    registry.instant("Boom", [], |_| panic!("at once"));
    let tree = r#"<Parallel success_count="2" failure_count="2"><Script code="n := 4"/><Double n="{n}" twice="{twice}"/><Boom _post="n = 0"/></Parallel>"#;
    let mut run = Run::new(Loader::new(&registry).load(&document(tree)).unwrap(), PATIENCE);
    wait_until(|| tick(&mut run) == Status::Running && entry(&run, "twice") == Some(8.into()));
    assert_eq!(shown(&run, "Boom"), (Shown::Failure, "panicked: at once".into()));
    run.halt().unwrap();
    assert!(run.halted().is_empty());
}

#[test]
fn threads_are_reused() {
    let (mut registry, threads) = (Registry::new(), Arc::new(Mutex::new(std::collections::HashSet::new())));
    let seen = threads.clone();
    registry.threaded("Work", [], move |_| Ok(_ = seen.lock().unwrap().insert(std::thread::current().id())));
    let mut run = Run::new(Loader::new(&registry).load(&document("<Work/>")).unwrap(), PATIENCE);
    for _ in 0..1000 {
        assert_eq!(tick_to_the_end(&mut run), Status::Success);
    }
    // Other tests have left threads in the pool.
    assert!(threads.lock().unwrap().len() < 200);
}
