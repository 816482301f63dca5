//! A steady tick allocates nothing. This has no test harness, so that no other thread allocates meanwhile.

use std::alloc::System;
use std::time::Duration;

use bt_exec::{Loader, Port, Registry, Run, Status};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const TREE: &str = r#"
<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <ReactiveSequence>
      <RunOnce><Script code="n := 0; mode := 'go'; zone := 3; label := ''"/></RunOnce>
      <Script code="n += 1; mode = n & 1 ? 'go' : 'stay'; label = 'zone ' .. zone"/>
      <Fallback>
        <ScriptCondition code="mode == 'go' && 0 < n < 1e9"/>
        <IsEven number="{n}" _onSuccess="n += 0"/>
      </Fallback>
      <Parallel>
        <Timeout msec="100000000"><Waits/></Timeout>
        <KeepRunningUntilFailure><SubTree ID="Step" mode="{=}"/></KeepRunningUntilFailure>
        <Repeat num_cycles="-1"><LoopInt queue="1;2" value="{item}"><Sleep msec="20"/></LoopInt></Repeat>
      </Parallel>
    </ReactiveSequence>
  </BehaviorTree>
  <BehaviorTree ID="Step">
    <Switch2 variable="{mode}" case_1="go" case_2="stay">
      <SetBlackboard output_key="last" value="{mode}"/>
      <Inverter><AlwaysSuccess _failureIf="true"/></Inverter>
      <AlwaysFailure/>
    </Switch2>
  </BehaviorTree>
</root>"#;

fn main() {
    let (started, is_waiting) = std::sync::mpsc::sync_channel(1);
    let mut registry = Registry::new();
    registry
        .instant("IsEven", [Port::input::<i64>("number")], |ports| Ok(ports.get::<i64>("number")? % 2 == 0));
    registry.threaded("Waits", [], move |call| {
        call.note("waiting");
        started.send(())?;
        call.wait_for_halt(Duration::MAX);
        Ok(())
    });
    let mut run = Run::new(Loader::new(&registry).load(TREE).unwrap(), Duration::from_secs(5));
    let mut tick =
        |count: u64| assert_eq!(run.tick(Duration::from_millis(10 * count)).unwrap(), Status::Running);
    tick(0);
    is_waiting.recv().unwrap();
    // Buffers reach their full size.
    (1..5000).for_each(&mut tick);
    let region = Region::new(ALLOCATOR);
    (5000..10_000).for_each(&mut tick);
    let change = region.change();
    assert_eq!((change.allocations, change.reallocations), (0, 0));
    println!("5000 steady ticks allocated nothing");
}
