//! The cost of loading a tree and of ticking it.

use std::ffi::OsStr;
use std::process::Command;
use std::time::Instant;

use bt_exec::Registry;
use bt_exec::executor::{SnapshotPool, Subscribers};
use bt_exec::sim::Sim;

use crate::options::{Case, Options, compared};

/// Each figure is the best of this many rounds. A round is five runs of each program, as the peer's driver does five.
const ROUNDS: usize = 4;
const RUNS: u64 = 5;

/// The best of `RUNS` runs on a fresh tree: microseconds to load, nanoseconds a tick, and the leaf ticks of a run.
/// `start` gives what follows each tick of one run.
fn time<F: FnMut(&Sim)>(case: &Case, registry: &Registry, ticks: u64, start: impl Fn() -> F) -> [f64; 3] {
    let run = |_| {
        let (mut after_tick, start) = (start(), Instant::now());
        let mut sim = case.load(registry);
        let loaded = Instant::now();
        for _ in 0..ticks {
            sim.tick().unwrap();
            after_tick(&sim);
        }
        let ticking = loaded.elapsed();
        // A halt can tick a leaf, and the peer counts that too.
        sim.halt().unwrap();
        [
            (loaded - start).as_secs_f64() * 1e6,
            ticking.as_secs_f64() * 1e9 / ticks as f64,
            sim.leaf_ticks() as f64,
        ]
    };
    (0..RUNS).map(run).reduce(best).unwrap()
}

fn unwatched() -> impl FnMut(&Sim) {
    |_| {}
}

/// Does what an executor does for one subscriber, and what that one does to receive the snapshot.
fn watched() -> impl FnMut(&Sim) {
    let (subscribers, mut snapshots) = (Subscribers::default(), SnapshotPool::default());
    let mut receiver = subscribers.subscribe(false);
    move |sim| {
        if subscribers.is_watched() {
            subscribers.publish(snapshots.take(sim.run(), sim.now(), |_| {}));
        }
        receiver.try_recv().unwrap();
    }
}

fn best(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    assert_eq!(a[2], b[2], "every run ticks the same leaves");
    [a[0].min(b[0]), a[1].min(b[1]), a[2]]
}

/// Our figures and the peer's, measured in turn.
fn beside_peer(
    ours: impl Fn() -> [f64; 3],
    arguments: &[String],
    options: &Options,
) -> ([f64; 3], Option<[f64; 3]>) {
    let peer_round = || {
        let line = options.ask_peer(arguments)?.remove(0);
        Some(["load_us", "ns_per_tick", "leaf_ticks"].map(|key| line[key].as_f64().unwrap()))
    };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| (ours(), peer_round())).collect();
    let ours = rounds.iter().map(|round| round.0).reduce(best).unwrap();
    let theirs = rounds.iter().filter_map(|round| round.1).reduce(best);
    assert!(theirs.is_none_or(|theirs| theirs[2] == ours[2]), "the peer ticks other leaves in {arguments:?}");
    (ours, theirs)
}

/// The instructions that one more tick takes in a program, by callgrind. `None` without valgrind.
fn instructions(program: &OsStr, arguments: impl Fn(u64) -> Vec<String>, ticks: u64) -> Option<f64> {
    let count = |ticks| {
        let mut valgrind = Command::new("valgrind");
        let output = valgrind
            .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
            .arg(program)
            .args(arguments(ticks))
            .output();
        String::from_utf8(output.ok()?.stderr)
            .ok()?
            .split("Collected :")
            .nth(1)?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    Some((count(2 * ticks)? - count(ticks)?) / ticks as f64)
}

pub fn measure(suite: &[Case], options: &Options) {
    let registry = Registry::new();
    let width = if options.peer.is_some() { 29 } else { 15 };
    let titles = ["ns a tick", "with snapshots", "instr.", "load µs"].map(|title| format!("{title:>width$}"));
    println!("\n{:12}{:>7}{}", "tree", "nodes", titles.concat());
    let mut ratios = Vec::new();
    for case in suite {
        let nodes = case.load(&registry).run().outline().nodes.len();
        // About 2 ms of ticks here, which is 50 ms of the peer's.
        let ticks = ((2e6 / time(case, &registry, 100, unwatched)[1]) as u64).max(30);
        let mut arguments = case.peer_arguments(ticks);
        let (ours, theirs) = beside_peer(|| time(case, &registry, ticks, unwatched), &arguments, options);
        arguments.push("--observed".into());
        let (shown, observed) = beside_peer(|| time(case, &registry, ticks, watched), &arguments, options);
        ratios.extend(
            theirs.zip(observed).map(|(theirs, observed)| {
                [theirs[1] / ours[1], observed[1] / shown[1], theirs[1] / shown[1]]
            }),
        );

        let sim_arguments = |ticks: u64| {
            let [xml, outcomes] =
                ["xml", "json"].map(|end| case.file.with_extension(end).display().to_string());
            ["sim", &xml, "--outcomes", &outcomes, "--quiet", "--ticks", &ticks.to_string()]
                .map(String::from)
                .into()
        };
        let span = (ticks / 10).max(5);
        let our_count = instructions(env!("CARGO_BIN_EXE_bt_exec").as_ref(), sim_arguments, span);
        let count_peer =
            |peer: &std::path::PathBuf| instructions(peer.as_ref(), |ticks| case.peer_arguments(ticks), span);
        let their_count = options.peer.as_ref().and_then(count_peer).map(|count| count / RUNS as f64);
        println!(
            "{:12}{nodes:>7}{:>width$}{:>width$}{:>width$}{:>width$}",
            case.name(),
            compared(ours[1], theirs.map(|theirs| theirs[1])),
            compared(shown[1], observed.map(|observed| observed[1])),
            our_count.map_or("-".into(), |count| compared(count, their_count)),
            compared(ours[0], theirs.map(|theirs| theirs[0])),
        );
    }
    if !ratios.is_empty() {
        let [plain, shown, against_plain] = [0, 1, 2].map(|column| {
            (ratios.iter().map(|row| row[column].ln()).sum::<f64>() / ratios.len() as f64).exp()
        });
        println!("geometric mean of the time a tick: {plain:.1}x");
        println!(
            "with snapshots: {shown:.1}x the peer with a logger, {against_plain:.1}x the peer without one"
        );
    }
}
