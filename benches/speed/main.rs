//! Times ticking, loading and threaded actions, beside BehaviorTree.CPP if its driver is given.

#[path = "../options.rs"]
mod options;
mod python;
mod threads;
mod ticks;

use clap::Parser;

fn main() {
    let options = options::Options::parse();
    options.suites().iter().for_each(|suite| ticks::measure(suite, &options));
    threads::measure(&options);
    python::measure();
}
