//! How long a call of a trivial Python leaf takes, from the start of one to the start of the next.

use std::time::Instant;

use bt_exec::executor::Settings;
use bt_exec::{Executor, Loader, Registry, Status};

/// Few enough that no tick is rationed.
const CALLS: u32 = 500;
const ROUNDS: usize = 15;

pub fn measure() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("nodes.yaml");
    std::fs::write(&manifest, "Next: {python: skills.step, ports: {n: in, next: out}}").unwrap();
    std::fs::write(folder.path().join("skills.py"), "def step(n): return {'next': n + 1}").unwrap();
    let tree = format!(
        "<root BTCPP_format='4'><BehaviorTree><Sequence><Script code='n := 0'/>
        <Repeat num_cycles='{CALLS}'><Next n='{{n}}' next='{{n}}'/></Repeat></Sequence></BehaviorTree></root>"
    );
    let registry = Registry::new();
    let loader = Loader::new(&registry).node_files(manifest.to_str());
    let mut rounds = [(); ROUNDS].map(|()| {
        let (executor, loaded, start) =
            (Executor::new().unwrap(), loader.load(&tree).unwrap(), Instant::now());
        let end = executor.start(loaded, Settings::default()).unwrap().blocking_recv().unwrap();
        let time = start.elapsed() / CALLS;
        assert_eq!(end.nodes[0].shown, Status::Success.into());
        time
    });
    rounds.sort();
    println!(
        "\na call of a Python leaf: {:.0?} in the median round, {:.0?} in the best",
        rounds[ROUNDS / 2],
        rounds[0]
    );
}
