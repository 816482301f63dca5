//! What the corpus does not record: the specified Parallel, timers, Nav2's nodes, and faults that are not copied.

use std::time::Duration;

use bt_exec::tree::{NodeId, Shown};
use bt_exec::{Status, Value};

use crate::support::{assert_says, assert_trace, check, document_with, entry, sim, step};

fn parallel(counts: &str) -> String {
    format!("<Parallel {counts}><A/><B/><C/></Parallel>")
}

#[test]
fn parallel_two_of_three_halts_the_third() {
    let trace = ["R A:R B:R C:R", "R A:S B:R C:R", "S B:S C:R C:halt"];
    assert_trace(&parallel(r#"success_count="2""#), "{A: RS, B: RRS, C: R}", &trace);
}

#[test]
fn parallel_that_needs_all() {
    let all = parallel(r#"success_count="3""#);
    assert_trace(&all, "{A: S, B: RS, C: RRS}", &["R A:S B:R C:R", "R B:S C:R", "S C:S"]);
    assert_trace(&all, "{A: F, B: R, C: S}", &["F A:F B:R C:S B:halt"]);
}

#[test]
fn parallel_that_needs_one() {
    let one = parallel(r#"success_count="1""#);
    assert_trace(&one, "{A: F, B: RS, C: R}", &["R A:F B:R C:R", "S B:S C:R C:halt"]);
    assert_trace(&one, "{A: F, B: F, C: RF}", &["R A:F B:F C:R", "F C:F"]);
}

#[test]
fn parallel_that_fails_on_one() {
    let strict = parallel(r#"success_count="2" failure_count="1""#);
    assert_trace(&strict, "{A: R, B: RF, C: R}", &["R A:R B:R C:R", "F A:R B:F C:R A:halt C:halt"]);
    assert_trace(&strict, "{A: F, B: S, C: S}", &["S A:F B:S C:S"]);
}

#[test]
fn parallel_that_fails_only_on_all() {
    let lenient = parallel(r#"success_count="1" failure_count="3""#);
    assert_trace(&lenient, "{A: F, B: F, C: RS}", &["R A:F B:F C:R", "S C:S"]);
    assert_trace(&lenient, "{A: F, B: F, C: RF}", &["R A:F B:F C:R", "F C:F"]);
}

/// Runs to the end, and gives the status, the time in milliseconds and the last tick.
fn finish(xml: &str, outcomes: &str) -> (u128, String) {
    let mut sim = sim(xml, outcomes);
    let last = (0..10_000).map(|_| step(&mut sim)).find(|line| !line.starts_with('R')).unwrap();
    (sim.now().as_millis(), last)
}

#[test]
fn timers_expire_on_time_between_regular_ticks() {
    assert_eq!(finish(r#"<Sleep msec="25"/>"#, ""), (25, "S".into()));
    assert_eq!(finish(r#"<Delay delay_msec="33"><A/></Delay>"#, "A: F"), (33, "F A:F".into()));
    assert_eq!(finish(r#"<Timeout msec="47"><A/></Timeout>"#, "A: R"), (47, "F A:halt".into()));
    assert_eq!(finish(r#"<Timeout msec="47"><A/></Timeout>"#, "A: RRS"), (20, "S A:S".into()));
}

#[test]
fn timers_start_afresh_after_finishing_or_a_halt() {
    assert_eq!(finish(r#"<Repeat num_cycles="3"><Sleep msec="25"/></Repeat>"#, "").0, 75);
    let retried = r#"<RetryUntilSuccessful num_attempts="2"><Timeout msec="30"><Sleep msec="40"/></Timeout></RetryUntilSuccessful>"#;
    assert_eq!(finish(retried, ""), (60, "F".into()));
}

#[test]
fn a_timeout_halts_its_child_even_if_no_tick_reaches_it() {
    let tree = r#"<WhileDoElse><Guard/><Timeout msec="15"><A/></Timeout></WhileDoElse>"#;
    assert_trace(
        tree,
        "{Guard: SRRS, A: R}",
        &["R Guard:S A:R", "R Guard:R", "R A:halt Guard:R", "F Guard:S"],
    );
}

#[test]
fn a_timeout_ends_an_endless_loop_of_instant_nodes() {
    assert_eq!(
        finish(r#"<Timeout msec="20"><Repeat num_cycles="-1"><A/></Repeat></Timeout>"#, "A: S"),
        (20, "F".into())
    );
}

#[test]
fn pipeline_sequence_ticks_earlier_children_again() {
    let tree = "<PipelineSequence><A/><B/></PipelineSequence>";
    assert_trace(tree, "{A: RSR, B: RRS}", &["R A:R", "R A:S B:R", "R A:R B:R", "S A:R B:S A:halt", "R A:R"]);
    assert_trace(tree, "{A: SF, B: R}", &["R A:S B:R", "F A:F B:halt"]);
}

#[test]
fn recovery_node_retries_after_each_recovery() {
    let tree = r#"<RecoveryNode number_of_retries="2"><A/><Fix/></RecoveryNode>"#;
    assert_trace(tree, "{A: F, Fix: S}", &["F A:F Fix:S A:F Fix:S A:F", "F A:F Fix:S A:F Fix:S A:F"]);
    assert_trace(tree, "{A: FS, Fix: RS}", &["R A:F Fix:R", "S Fix:S A:S"]);
    assert_trace(tree, "{A: F, Fix: F}", &["F A:F Fix:F"]);
}

#[test]
fn recovery_node_with_a_huge_count_still_ends_its_tick() {
    let mut sim =
        sim(r#"<RecoveryNode number_of_retries="4000000000"><A/><Fix/></RecoveryNode>"#, "{A: F, Fix: S}");
    assert_eq!(sim.tick().unwrap(), Status::Running);
}

#[test]
fn round_robin_goes_on_after_the_child_that_succeeded() {
    let tree = "<RoundRobin><A/><B/><C/></RoundRobin>";
    assert_trace(
        tree,
        "{A: SF, B: RF, C: SF}",
        &["S A:S", "R B:R", "S B:F C:S", "F A:F B:F C:F", "F A:F B:F C:F"],
    );
}

#[test]
fn rate_controller_paces_a_pipeline() {
    let tree =
        r#"<PipelineSequence><RateController hz="40"><Plan/></RateController><Follow/></PipelineSequence>"#;
    let trace = [
        "R Plan:S Follow:R",
        "R Follow:R",
        "R Follow:R",
        "R Plan:R Follow:R",
        "R Plan:S Follow:R",
        "R Follow:R",
    ];
    assert_trace(tree, "{Plan: SRS, Follow: R}", &trace);
}

#[test]
fn loop_walks_a_list_of_messages() {
    let mut sim = sim(
        r#"<Sequence><Script code="sum := 0.0"/>
             <Loop queue="[{x: 1.5}, {x: 2}]" value="{point}"><Script code="sum += point.x"/></Loop></Sequence>"#,
        "",
    );
    assert_eq!([(); 3].map(|()| step(&mut sim)), ["R", "R", "S"]);
    assert_eq!(entry(sim.run(), "sum"), Some(3.5.into()));
}

#[test]
fn loops_go_straight_on_after_a_child_that_took_time() {
    assert_eq!(finish(r#"<LoopInt queue="1;2;3"><Sleep msec="1"/></LoopInt>"#, "").0, 3);
}

#[test]
fn a_loop_may_write_its_own_queue() {
    let tree = r#"<Sequence><Script code="q := 'a;b'"/><LoopString queue="{q}" value="{q}"><A/></LoopString></Sequence>"#;
    assert_trace(tree, "A: S", &["R A:S", "R A:S", "S"]);
}

#[test]
fn a_skipped_branch_is_not_halted_later() {
    let mut sim = sim(
        r#"<Sequence><Sequence _onHalted="halted := 1"><A _skipIf="true"/></Sequence><B/></Sequence>"#,
        "'*': S",
    );
    assert_eq!((step(&mut sim), entry(sim.run(), "halted")), ("S B:S".into(), None));
}

/// `body`, with `t` counting the ticks.
fn counted(body: &str) -> String {
    format!(
        r#"<ReactiveSequence><RunOnce><Script code="t := 0"/></RunOnce><Script code="t += 1"/>{body}</ReactiveSequence>"#
    )
}

#[test]
fn conditions_are_checked_again_after_a_halt_or_a_result() {
    let precondition = counted(r#"<Guard/><Precondition if="t == 1"><A/></Precondition>"#);
    assert_trace(&precondition, "{Guard: SFS, A: R}", &["R Guard:S A:R", "F Guard:F A:halt", "F Guard:S"]);
    let while_do = counted(r#"<WhileDoElse><Guard _failureIf="t > 1"/><A/></WhileDoElse>"#);
    assert_trace(&while_do, "{Guard: S, A: R}", &["R Guard:S A:R", "F A:halt"]);
}

#[test]
fn a_skipped_condition_skips_the_choice() {
    for tag in ["IfThenElse", "WhileDoElse"] {
        assert_trace(&format!(r#"<{tag}><Guard _skipIf="true"/><A/></{tag}>"#), "'*': S", &["K"]);
    }
}

#[test]
fn lowering_a_repeat_count_halts_the_child() {
    let tree = counted(r#"<Script code="n := 2 - t"/><Repeat num_cycles="{n}"><A/></Repeat>"#);
    assert_trace(&tree, "A: R", &["R A:R", "S A:halt"]);
}

#[test]
fn entries_behave_the_same_through_remaps() {
    let main = r#"<Sequence><Script code="x := 'a'; gone := 1"/><SetBlackboard output_key="x" value="b"/>
        <SetBlackboard output_key="copy" value="{x}"/><SubTree ID="Sub" v="{@g}" w="{gone}"/></Sequence>"#;
    let sub = r#"<BehaviorTree ID="Sub"><Sequence><Script code="v := 1"/><UnsetBlackboard key="w"/></Sequence></BehaviorTree>"#;
    let mut sim = sim(&document_with(main, sub), "");
    assert_eq!(step(&mut sim), "S");
    assert_eq!(
        ["copy", "g", "gone"].map(|key| entry(sim.run(), key)),
        [Some("b".into()), Some(1.into()), None]
    );
}

#[test]
fn an_entry_that_is_unset_and_written_again_is_an_update() {
    let tree = r#"<Sequence><Script code="x := 'a'"/><WasEntryUpdated entry="{x}"/><UnsetBlackboard key="x"/></Sequence>"#;
    assert_trace(tree, "", &["S", "S", "S"]);
}

#[test]
fn text_feeds_a_typed_port_across_a_subtree() {
    let main = r#"<Sequence><SetBlackboard output_key="two" value="2"/><SubTree ID="Sub" skip="false" n="{two}"/></Sequence>"#;
    let sub = r#"<BehaviorTree ID="Sub"><RunOnce then_skip="{skip}"><Repeat num_cycles="{n}"><A/></Repeat></RunOnce></BehaviorTree>"#;
    assert_trace(&document_with(main, sub), "A: S", &["R A:S", "S A:S", "S"]);
}

#[test]
fn each_instance_has_its_own_literal_and_autoremap_reaches_through_three_levels() {
    let main = r#"<Sequence><Script code="log := ''"/><SubTree ID="One" _autoremap="true" tag="a"/>
        <SubTree ID="One" _autoremap="true" tag="b"/></Sequence>"#;
    let others = r#"<BehaviorTree ID="One"><SubTree ID="Two" _autoremap="true"/></BehaviorTree>
        <BehaviorTree ID="Two"><SubTree ID="Three" _autoremap="true"/></BehaviorTree>
        <BehaviorTree ID="Three"><Script code="log += tag"/></BehaviorTree>"#;
    let mut sim = sim(&document_with(main, others), "");
    step(&mut sim);
    assert_eq!([entry(sim.run(), "log"), entry(sim.run(), "tag")], [Some(Value::from("ab")), None]);
}

#[test]
fn a_script_error_halts_every_running_leaf() {
    let mut sim = sim(
        r#"<Parallel><A/><Sequence><B/><Script code="x = 1"/></Sequence><C/></Parallel>"#,
        "{B: RS, '*': R}",
    );
    step(&mut sim);
    let error = sim.tick().unwrap_err();
    assert_eq!(sim.run().outline().path(error.node), "/Main/Parallel/Sequence/Script");
    let events: Vec<_> = sim.take_events().iter().map(ToString::to_string).collect();
    assert_eq!(events, ["A:R", "B:S", "A:halt", "C:halt"]);
    assert!(sim.run().snapshot().nodes.iter().all(|node| node.shown != Shown::Running));
}

#[test]
fn an_error_in_a_halt_hook_does_not_cut_the_halt_short() {
    let mut sim = sim(r#"<Parallel><A _onHalted="x += 1"/><B/></Parallel>"#, "'*': R");
    step(&mut sim);
    assert!(sim.halt().unwrap_err().cause.contains("`x` does not exist"));
    assert_eq!(sim.take_events().len(), 2);
}

#[test]
fn nodes_show_their_latest_result_under_unique_paths() {
    let mut sim = sim(
        r#"<Parallel success_count="1"><A/><A name="a/b"/><A/><B name="A#2"/></Parallel>"#,
        "{A: S, B: R}",
    );
    step(&mut sim);
    let (snapshot, outline) = (sim.run().snapshot(), sim.run().outline());
    let shown: Vec<_> = snapshot.nodes.iter().map(|node| node.shown).collect();
    assert_eq!(shown, [Shown::Success, Shown::Success, Shown::Success, Shown::Success, Shown::Halted]);
    let paths =
        [1, 2, 3, 4].map(|node| outline.path(bt_exec::tree::NodeId(node)).replace("/Main/Parallel/", ""));
    assert_eq!(paths, ["A", "a_b", "A#2", "A#2#2"]);
}

#[test]
fn a_result_that_a_retry_replaces_within_its_tick_is_kept_for_viewers() {
    let tree =
        r#"<RetryUntilSuccessful num_attempts="2"><Sequence><A/><B/></Sequence></RetryUntilSuccessful>"#;
    let mut sim = sim(tree, "{A: S, B: RFR}");
    let replaced = [(); 3].map(|()| {
        step(&mut sim);
        sim.run().snapshot().replaced.iter().map(|(node, shown, _)| (node.0, *shown)).collect::<Vec<_>>()
    });
    assert_eq!(replaced, [vec![], vec![(1, Shown::Failure), (3, Shown::Failure)], vec![]]);
}

#[test]
fn a_port_reads_a_field_of_an_entry() {
    let main = r#"<Loop queue="[{at: {ms: 3}, more: [7]}, {at: {ms: 20}, more: [9]}]" value="{stop}">
        <SubTree ID="Sub" _autoremap="true" at="{stop.at}" extra="{stop.more[0]}"/></Loop>"#;
    let sub = r#"<BehaviorTree ID="Sub"><Delay delay_msec="{extra}"><Sleep msec="{at.ms}"/></Delay></BehaviorTree>"#;
    assert_eq!(finish(&document_with(main, sub), ""), (39, "S".into()));
    assert_eq!(crate::support::check(&document_with(main, sub)), [""; 0]);
    let dotted = r#"<Sequence><SetBlackboard output_key="a.b" value="5"/><Sleep msec="{a.b}"/></Sequence>"#;
    assert_eq!(finish(dotted, "").0, 5);
}

#[test]
fn a_failure_is_traced_to_its_cause() {
    let cause = |xml: &str, outcomes| {
        let mut sim = sim(xml, outcomes);
        while sim.tick().unwrap() == Status::Running {
            assert!(sim.now() < Duration::from_secs(10));
        }
        sim.run().failure().1.replace(" (<text>:1)", "")
    };
    let nested = "<Sequence><Fallback><A/><B/></Fallback><Parallel><C/><D/></Parallel></Sequence>";
    assert_eq!(cause(nested, "{A: F, B: S, C: RF, D: R}"), "/Main/Sequence/Parallel/C: returned FAILURE");
    assert_eq!(cause(r#"<ScriptCondition code="1 > 2"/>"#, ""), "/Main/ScriptCondition: `1 > 2` is false");
    assert_eq!(cause("<Inverter><A/></Inverter>", "A: S"), "/Main/Inverter: failed after A succeeded");
    assert_eq!(
        cause(r#"<RoundRobin wrap_around="false"><A/><B/></RoundRobin>"#, "{A: F, B: S}"),
        "/Main/RoundRobin: its last child has had its turn, and `wrap_around` is false"
    );
    let late = r#"<Timeout msec="30"><Sequence><A/><B/></Sequence></Timeout>"#;
    assert_eq!(
        cause(late, "{A: S, B: R}"),
        "/Main/Timeout/Sequence/B: halted by Timeout: timed out after 30 ms"
    );
    let gated = counted(r#"<Fallback _failureIf="t > 1"><A/><B/></Fallback><C/>"#);
    assert_eq!(
        cause(&gated, "{A: F, B: S, C: R}"),
        "/Main/ReactiveSequence/Fallback: _failureIf `t > 1` is true"
    );
}

#[test]
fn while_tests_its_condition_before_each_run() {
    let xml = r#"<Sequence><Script code="n := 0"/><While condition="n < 2"><A _onSuccess="n += 1"/></While></Sequence>"#;
    assert_trace(xml, "A: RSS", &["R A:R", "R A:S", "R A:S", "S"]);
    assert_trace(xml, "A: SF", &["R A:S", "F A:F"]);
    assert_trace(r#"<While condition="false"><A/></While>"#, "A: S", &["S"]);
}

#[test]
fn fail_gives_its_reason() {
    let mut sim =
        sim(r#"<Sequence><Script code="item := 'cup'"/><Fail reason="no {item} here"/></Sequence>"#, "");
    assert_eq!(step(&mut sim), "F");
    assert_eq!(sim.run().snapshot().note(NodeId(2)).unwrap(), "no cup here");
}

#[test]
fn a_halted_loop_goes_on_at_the_interrupted_item() {
    let picked = |queue: &str, charge: &str, battery: &str| {
        let xml = format!(
            r#"<Sequence><Script code="items := 'a;b;c'; log := ''"/><ReactiveSequence>
            <Fallback><BatteryOk/><Charge {charge}/></Fallback>
            <Loop {queue} value="{{item}}" index="{{i}}"><Pick _onSuccess="log = log .. i .. item"/></Loop>
            </ReactiveSequence></Sequence>"#
        );
        let mut sim = sim(&xml, &format!("{{BatteryOk: {battery}, Charge: RS, Pick: RS*}}"));
        while step(&mut sim).starts_with('R') {}
        entry(sim.run(), "log").unwrap().to_string()
    };
    // Halted between two items, and in the middle of one.
    for battery in ["SSFS", "SSSFS"] {
        assert_eq!(picked(r#"queue="{items}""#, "", battery), "0a1b2c");
        assert_eq!(picked(r#"queue="a;b;c" resume="true""#, "", battery), "0a1b2c");
        assert_eq!(picked(r#"queue="{items}" resume="false""#, "", battery), "0a0a1b2c");
        assert_eq!(picked(r#"queue="a;b;c""#, "", battery), "0a0a1b2c");
        assert_eq!(
            picked(r#"queue="{items}""#, r#"_onHalted="items = 'x;y'" _post="items = 'x;y'""#, battery),
            "0a0x1y"
        );
    }
}

#[test]
fn round_robin_without_wrap_around_fails_after_its_last_child() {
    let xml = |wrap| {
        format!(
            r#"<RecoveryNode number_of_retries="5"><Drive/><RoundRobin {wrap}><Clear/><Turn/></RoundRobin></RecoveryNode>"#
        )
    };
    let outcomes = "{Drive: FFFS, Clear: S, Turn: S}";
    assert_trace(&xml(r#"wrap_around="false""#), outcomes, &["F Drive:F Clear:S Drive:F Turn:S"]);
    assert_trace(&xml(""), outcomes, &["S Drive:F Clear:S Drive:F Turn:S Drive:F Clear:S Drive:S"]);
}

#[test]
fn times_take_a_unit() {
    for (time, milliseconds) in
        [("250", 250), ("250ms", 250), ("1.5 s", 1500), ("2min", 120_000), ("1h", 3_600_000)]
    {
        for xml in [
            r#"<Sleep msec="T"/>"#,
            r#"<Delay delay_msec="T"><A/></Delay>"#,
            r#"<Timeout msec="T"><A/></Timeout>"#,
        ] {
            let mut sim = sim(&xml.replace("\"T", &format!("\"{time}")), "A: r");
            step(&mut sim);
            assert_eq!(
                sim.run().tree().wake_time(),
                Some(Duration::from_millis(milliseconds)),
                "{xml} {time}"
            );
        }
    }
    for time in ["5 sec", "-1s", "s", "nanms"] {
        assert_says(&check(&format!(r#"<Sleep msec="{time}"/>"#)), &["error: `msec`: expected"]);
    }
}
