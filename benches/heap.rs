//! The heap that a loaded tree holds. It is apart from `speed`, whose times a counting allocator would distort.

mod options;

use std::alloc::System;

use bt_exec::Registry;
use clap::Parser;
use options::{Options, compared};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// What malloc adds to a block, on average. The peer's figure comes from malloc, and includes it.
const OVERHEAD: usize = 16;

fn main() {
    let (options, registry) = (Options::parse(), Registry::new());
    println!("\nheap, in bytes a node");
    for case in options.suites().iter().flatten() {
        let region = Region::new(ALLOCATOR);
        let mut sim = case.load(&registry);
        (0..100).for_each(|_| _ = sim.tick().unwrap());
        let change = region.change();
        let bytes = change.bytes_allocated - change.bytes_deallocated
            + OVERHEAD * (change.allocations - change.deallocations);
        let peer = options
            .ask_peer(&case.peer_arguments(1))
            .and_then(|lines| lines[0]["heap_bytes_per_node"].as_f64());
        println!(
            "{:12}{}",
            case.name(),
            compared(bytes as f64 / sim.run().outline().nodes.len() as f64, peer)
        );
    }
}
