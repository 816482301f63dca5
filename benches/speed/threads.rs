//! How quickly threaded actions start, and how quickly many are halted.

use std::sync::mpsc::{Receiver, channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bt_exec::{Loader, Registry, Run};

use crate::options::{Options, compared};

/// A Parallel of `count` actions that wait for their halt, and then need `stopping` to end. Each reports its first line.
fn actions(count: usize, stopping: Duration) -> (Run, Receiver<Instant>) {
    let (mut registry, (entered, entries)) = (Registry::new(), channel());
    registry.threaded("Work", [], move |call| {
        entered.send(Instant::now())?;
        call.wait_for_halt(Duration::MAX);
        sleep(stopping);
        Ok(())
    });
    let tree = format!(
        "<root BTCPP_format='4'><BehaviorTree><Parallel>{}</Parallel></BehaviorTree></root>",
        "<Work/>".repeat(count)
    );
    (Run::new(Loader::new(&registry).load(&tree).unwrap(), Duration::from_secs(60)), entries)
}

/// Medians, in microseconds: from the tick to the first action's first line, and of the halt.
/// Each round begins `rest` after the one before it has ended.
fn medians(count: usize, stopping: Duration, rest: Duration, rounds: usize) -> [f64; 2] {
    let (mut run, entries) = actions(count, stopping);
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        sleep(rest);
        let start = Instant::now();
        run.tick(Duration::ZERO).unwrap();
        // The pauses are the peer driver's: it polls for the start, and lets the cores fall idle.
        sleep(Duration::from_micros(200));
        samples[0].push(entries.iter().take(count).min().unwrap() - start);
        sleep(Duration::from_micros(500));
        let start = Instant::now();
        run.halt().unwrap();
        samples[1].push(start.elapsed());
    }
    samples.map(|mut samples| samples.select_nth_unstable(rounds / 2).1.as_secs_f64() * 1e6)
}

pub fn measure(options: &Options) {
    let peer = options.ask_peer(&["threads".into()]);
    let theirs = |actions: usize, key: &str| {
        peer.as_ref()?.iter().find(|line| line["actions"] == actions)?[key]["median"].as_f64()
    };
    let zero = Duration::ZERO;
    println!("\nthreaded actions, in µs");
    for (label, ours, theirs) in [
        ("from the tick to the first line", medians(1, zero, zero, 1000)[0], theirs(1, "start_latency_us")),
        ("the same, after 1 ms of rest", medians(1, zero, Duration::from_millis(1), 1000)[0], None),
        (
            "halt of 64 that each need 20 ms",
            medians(64, Duration::from_millis(20), zero, 9)[1],
            theirs(64, "halt_us"),
        ),
        ("halt of 1000 that wait", medians(1000, zero, zero, 9)[1], theirs(1000, "halt_us")),
    ] {
        println!("{label:32}{}", compared(ours, theirs));
    }
}
