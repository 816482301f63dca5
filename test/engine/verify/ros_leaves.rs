//! What ROS leaves can do besides answering: wait for a topic, refuse a value, and be slow to halt.

use std::time::Duration;

use bt_exec::catalog::{Interface, RosBackend, RosLeaf, RosOperation, Spec};
use bt_exec::source::Fault;
use bt_exec::verify::Verdict;
use bt_exec::{Built, Text, Value};

use super::{findings, report, verdicts};

/// Has one type installed, `a/Small`, whose field `data` takes 0 to 3.
pub struct Types;

impl RosBackend for Types {
    fn interface(&self, _: RosOperation, name: &str, _: &str) -> Option<Box<dyn Interface>> {
        (name == "a/Small").then(|| Box::new(Self) as _)
    }

    fn build(&self, _: RosLeaf, _: &mut Spec) -> Result<Built, Fault> {
        Ok(Built::placeholder())
    }
}

impl Interface for Types {
    fn literal(&self, _: &str, text: &str) -> Option<Value> {
        text.parse().ok().map(Value::Int)
    }

    fn fill(&self, parts: &[(Text, Value)], _: Duration) -> Result<Value, (usize, String)> {
        let misfits = |(path, value): &(Text, Value)| path == "data" && !matches!(value, Value::Int(0..=3));
        parts
            .iter()
            .position(misfits)
            .map_or(Ok(Value::mapping(parts.to_vec())), |at| Err((at, "too large".into())))
    }

    fn default(&self, path: &str) -> Option<Value> {
        (path == "data").then_some(Value::Int(0))
    }

    fn constant_name(&self, _: i64) -> Option<&'static str> {
        None
    }
}

#[test]
fn a_leaf_runs_while_its_topic_connects_but_only_before_its_first_result() {
    let rules = [
        r#"never: "started('B') && !ever(started('A'))""#,
        r#"never: "running('T') && ever(succeeded('T') || failed('T'))""#,
        r#"whenever: "running('T')", then: "!running('T')""#,
    ];
    for leaf in [
        r#"RosPublish topic="t" type="a/B""#,
        r#"RosSubscribe topic="t" type="a/B" max_age="1""#,
        r#"LookupTransform target_frame="a" source_frame="b""#,
        r#"ControllerSelector default_controller="a""#,
    ] {
        let guarded = format!(
            r#"<ReactiveSequence><ForceSuccess><{leaf} name="T"/></ForceSuccess><A/></ReactiveSequence>"#
        );
        let xml = format!("<Parallel>{guarded}<B/></Parallel>");
        assert_eq!(verdicts(&xml, "", &rules), "vpp", "{leaf}");
        assert_eq!(verdicts(&xml, "T: {may: RS}", &rules), "vpp", "{leaf}");
        assert_eq!(verdicts(&xml, "T: {may: S}", &rules), "ppp", "{leaf}");
        assert_eq!(findings(&xml), [""; 0], "{leaf}");
    }
    let events = r#"<RosSubscribe name="T" topic="t" type="a/B" consume="true"/>"#;
    assert_eq!(verdicts(events, "", &[r#"never: "running('T')""#]), "p");
    let told =
        report(r#"<RosPublish topic="t" type="a/B"/>"#, "rules: {r: {never: running('RosPublish')}}", false);
    assert_eq!(
        told.rules[0].1.example().unwrap().steps,
        ["tick 1 at 0.000 s: RosPublish waits for its topic to connect"]
    );
}

#[test]
fn an_unknown_value_may_not_fit_its_field() {
    let publish = r#"<RosPublish name="P" topic="t" type="a/Small" msg.data="{x}"/>"#;
    let goal = r#"<RosAction name="P" action="a" type="a/Small" goal.data="{x}" outcome="{how}"/>"#;
    for (leaf, rule) in [(publish, r#"never: "failed('P')""#), (goal, r#"never: "how == 'error'""#)] {
        let after = |source: &str| format!("<Sequence>{source}{leaf}</Sequence>");
        let xml = after(r#"<A out="{x}"/>"#);
        assert_eq!(verdicts(&xml, "", &[rule]), "v", "{leaf}");
        assert_eq!(verdicts(&xml, "P: {may: RS}", &[rule]), "p", "{leaf}");
        assert_eq!(verdicts(&xml, "A: {set: {x: [0, 3]}}", &[rule]), "p", "{leaf}");
        assert_eq!(verdicts(&xml, "A: {set: {x: [0, 4]}}", &[rule]), "v", "{leaf}");
        // No value that this source can give is a misfit, and without its type no value is known to fit.
        let relayed = after(r#"<RosSubscribe topic="s" type="a/Small" msg.data="{x}"/>"#);
        let untyped = after(r#"<Script code="x := 1"/>"#).replace("a/Small", "a/Missing");
        for xml in [relayed, untyped] {
            let told = report(&xml, &format!("rules: {{r: {{{rule}}}}}"), false);
            assert!(
                matches!(&told.rules[0].1, Verdict::Undecided(cause) if cause.contains("`P` sends may not fit")),
                "{told:?}"
            );
        }
        assert_eq!(
            verdicts(
                &after(r#"<RosSubscribe topic="s" type="a/Small" msg.data="{x}"/>"#),
                "",
                &[r#"never: "failed('P') || succeeded('P')""#]
            ),
            "v"
        );
    }
}

#[test]
fn a_halted_goal_gets_stuck_only_where_the_rules_file_allows_it() {
    let xml = r#"<Sequence><ForceSuccess><Timeout msec="50"><Work name="Pick"/></Timeout></ForceSuccess><Work name="Stow"/></Sequence>"#;
    let rules = [
        r#"never: "failed('Stow')""#,
        r#"at_end: "!live('Pick')""#,
        r#"never: "live('Pick') && live('Stow')""#,
    ];
    assert_eq!(verdicts(xml, "Stow: {may: RS}", &rules), "ppp");
    assert_eq!(verdicts(xml, "Stow: {may: RS}, Pick: {may_get_stuck: true}", &rules), "vvp");
    assert_eq!(report(xml, "", false).assumed_to_halt, ["Pick", "Stow"]);
    assert_eq!(report(xml, "leaves: {Pick: {may_get_stuck: true}}", false).assumed_to_halt, ["Stow"]);
}

#[test]
fn a_halted_goal_is_live_until_it_ends() {
    let rules = [
        "running('old') && running('new')",
        "live('old') && live('new')",
        "live('branch') && !running('old')",
    ];
    let rules = rules.map(|rule| format!(r#"never: "{rule}""#));
    let rules = rules.each_ref().map(String::as_str);
    for (old, new) in [("Work", "Work"), ("Spin", "BackUp")] {
        let tree = |urgent| {
            format!(
                r#"<Fallback><Timeout name="branch" msec="50"><{old} name="old"/></Timeout><{new} name="new" urgent="{urgent}"/></Fallback>"#
            )
        };
        assert_eq!(verdicts(&tree(false), "", &rules), "ppv", "{old}");
        assert_eq!(verdicts(&tree(true), "", &rules), "pvv", "{old}");
        // Here nothing but the rule can tell that the halt is slow.
        let plain = tree(false).replace(r#"urgent="false""#, "");
        assert_eq!(verdicts(&plain, "", &[r#"never: "live('old') && running('new')""#]), "v", "{old}");
    }
    let undeclared = r#"<Fallback><Timeout name="branch" msec="50"><A name="old"/></Timeout><Work name="new"/></Fallback>"#;
    assert_eq!(verdicts(undeclared, "", &rules), "puu");
}

#[test]
fn a_goal_that_has_timed_out_can_be_accepted_late() {
    let rules = [r#"never: "live('old') && live('new')""#, r#"never: "failed('old') && live('old')""#];
    for old in [r#"RosAction action="a" type="a/B""#, "Spin"] {
        let tree = |urgent| {
            format!(r#"<Fallback><{old} name="old"/><Work name="new" urgent="{urgent}"/></Fallback>"#)
        };
        assert_eq!(verdicts(&tree(false), "", &rules), "pv", "{old}");
        assert_eq!(verdicts(&tree(true), "", &rules), "vv", "{old}");
        assert_eq!(verdicts(&tree(true), "old: {may: SF}", &rules), "vv", "{old}");
        assert_eq!(verdicts(&tree(true), "old: {may: RS}", &rules), "pp", "{old}");
        let fails = [r#"never: "failed('new')""#];
        assert_eq!(verdicts(&tree(false), "new: {may: RS}", &fails), "p", "{old}");
        assert_eq!(
            verdicts(&tree(false), "new: {may: RS}, old: {may_get_stuck: true}", &fails),
            "v",
            "{old}"
        );
    }
}

#[test]
fn a_lost_goal_and_an_unanswered_call_stay_live_only_where_they_may_get_stuck() {
    let rule = [r#"never: "live('old') && live('new')""#];
    for old in [r#"RosAction action="a" type="a/B""#, r#"RosService service="s" type="a/B""#] {
        let retried =
            format!(r#"<RetryUntilSuccessful num_attempts="-1"><{old} name="old"/></RetryUntilSuccessful>"#);
        for first in [format!(r#"<{old} name="old"/>"#), format!(r#"<Timeout msec="50">{retried}</Timeout>"#)]
        {
            let xml = format!(r#"<Fallback>{first}<Work name="new"/></Fallback>"#);
            assert_eq!(verdicts(&xml, "", &rule), "p", "{xml}");
            assert_eq!(report(&xml, "", false).assumed_to_halt, ["old", "new"]);
        }
        let xml = format!(r#"<Fallback><{old} name="old"/><Work name="new"/></Fallback>"#);
        assert_eq!(verdicts(&xml, "old: {may_get_stuck: true}", &rule), "v", "{xml}");
        let halted = format!(
            r#"<Fallback><Timeout msec="50"><{old} name="old"/></Timeout><Work name="new"/></Fallback>"#
        );
        assert_eq!(verdicts(&halted, "old: {may: RS, may_get_stuck: true}", &rule), "v", "{old}");
        let endless = report(&retried, "leaves: {old: {may_get_stuck: true}}", false);
        assert_eq!(endless.incomplete, None, "{old}");
    }
}

#[test]
fn feedback_with_given_values_comes_while_the_goal_runs() {
    let xml = r#"<Sequence><Script code="left := 9"/>
        <RosAction name="Go" action="a" type="a/B" feedback.left="{left}"/></Sequence>"#;
    let rules = [
        r#"never: "running('Go') && left == 1""#,
        r#"never: "succeeded('Go') && left == 9""#,
        "never: left == 2",
    ];
    for name in ["left", "feedback.left"] {
        assert_eq!(verdicts(xml, &format!("Go: {{set: {{{name}: [1, 5]}}}}"), &rules), "vvp", "{name}");
    }
}

#[test]
fn a_leafs_verdict_agrees_with_the_values_that_it_writes() {
    let rules = [
        r#"never: "succeeded('L') && charge < 0.2""#,
        r#"never: "failed('L') && charge > 0.2""#,
        r#"never: "succeeded('L') && charge > 0.2""#,
    ];
    let topic = |outputs: &str, condition: &str| {
        format!(r#"<RosSubscribe name="L" topic="t" type="a/B" {outputs} condition="{condition}"/>"#)
    };
    let given = "L: {set: {charge: [0.1, 0.9]}}";
    let plain = topic(r#"msg.level="{charge}""#, "msg.level > 0.2");
    assert_eq!(verdicts(&plain, given, &rules), "ppv");
    assert_eq!(verdicts(&plain, "", &rules), "uuv");
    assert_eq!(
        verdicts(&topic(r#"msg.level="{charge}""#, "msg.level > 0.2 ? msg.present : 0"), given, &rules),
        "pvv"
    );
    let whole = topic(r#"msg="{all}" _post="charge := exists(all) ? all.level : 0""#, "msg.level > 0.2");
    assert_eq!(verdicts(&whole, "L: {set: {all: [{level: 0.1}, {level: 0.9}]}}", &rules), "ppv");
    assert_eq!(verdicts(&whole, "", &rules), "uuv");
    let call = r#"<RosService name="L" service="s" type="a/B" response.success="{ok}"/>"#;
    let rules =
        [r#"never: "succeeded('L') && !ok""#, r#"never: "failed('L') && ok""#, r#"never: "failed('L')""#];
    assert_eq!(verdicts(call, "L: {set: {ok: [false, true]}}", &rules), "ppv");
}

#[test]
fn a_run_that_is_shown_keeps_to_the_leaves_own_time_limits() {
    let told = |xml: &str, rule: &str| {
        report(xml, &format!("rules: {{r: {{never: \"{rule}\"}}}}"), false).rules.remove(0).1
    };
    let goal = r#"<RosAction name="Go" action="a" type="a/B" server_timeout="3" outcome="{how}"/>"#;
    assert_eq!(
        told(goal, "how == 'timed_out'").example().unwrap().steps[1],
        "tick 2 at 3.000 s: Go fails (/a timed out), how = timed_out, the tree gives FAILURE, the run is over"
    );
    let call = r#"<RosService name="Go" service="s" type="a/B" server_timeout="1"/>"#;
    let topic = r#"<RosSubscribe name="Go" topic="t" type="a/B"/>"#;
    let waits = "halted('Go') && failed('limit')";
    for (leaf, rule, [real, unreal]) in
        [(goal, "how == 'timed_out'", [4, 2]), (call, waits, [1, 9]), (topic, waits, [1, 9])]
    {
        let limited = |seconds| format!(r#"<Timeout name="limit" msec="{seconds}000">{leaf}</Timeout>"#);
        assert_eq!(told(&limited(real), rule).word(), "violated", "{leaf}");
        let verdict = told(&limited(unreal), rule);
        assert!(
            matches!(&verdict, Verdict::Undecided(cause) if cause.contains("than it can")),
            "{leaf}: {verdict:?}"
        );
    }
}

#[test]
fn a_run_names_its_timers_and_why_a_launch_failed() {
    let xml = r#"<Fallback><Timeout name="limit" msec="50"><Work name="Pick"/></Timeout><Work name="Stow"/></Fallback>"#;
    let rules = r#"{leaves: {Pick: {may: R, may_get_stuck: true}, Stow: {may: RS}}, rules: {r: {never: "failed('Stow')"}}}"#;
    assert_eq!(
        report(xml, rules, false).rules[0].1.example().unwrap().steps,
        [
            "tick 1 at 0.000 s: Pick starts",
            "tick 2 at 0.050 s: the timer of limit expires, Pick is halted, Stow starts and waits for its launch, Pick has yet to stop",
            "tick 3 at 5.050 s: the halt_timeout of Pick runs out, Stow waits for its launch",
            "tick 4 at 5.060 s: Stow fails (not launched, because /Main/Fallback/limit/Pick is stuck: \
 it did not end within 5s of its halt), the tree gives FAILURE, the run is over",
        ]
    );
}

#[test]
fn a_goal_is_updated_whenever_its_key_may_have_changed() {
    let xml = r#"<Sequence><ReactiveSequence><RosSubscribe name="T" topic="t" type="a/B" max_age="1" msg.data="{n}"/>
        <RosAction name="old" action="a" type="a/B" goal.n="{n}" update="true"/></ReactiveSequence>
        <Work name="new" urgent="true"/></Sequence>"#;
    let rules = [r#"never: "live('old') && live('new')""#, r#"never: "running('old') && running('new')""#];
    assert_eq!(verdicts(xml, "", &rules), "vp");
    assert_eq!(verdicts(xml, "T: {set: {n: [1, 2]}}", &rules), "vp");
    assert_eq!(verdicts(xml, "T: {set: {n: [1]}}", &rules), "pp");
}

#[test]
fn a_leaf_that_cannot_fail_can_still_wait() {
    let xml = r#"<Sequence><RosSubscribe name="T" topic="t" type="a/B" wait="60" msg.data="{open}" condition="msg.data"/></Sequence>"#;
    let rules = [
        r#"never: "running('T') && open == 0""#,
        r#"never: "failed('T')""#,
        r#"whenever: "started('T')", then: "open""#,
    ];
    assert_eq!(verdicts(xml, "T: {may: RS, set: {open: [0, 1]}}", &rules), "vpp");
    assert_eq!(verdicts(xml, "T: {may: S, set: {open: [0, 1]}}", &rules), "ppp");
}

#[test]
fn assumptions_that_contradict_a_condition_prove_nothing() {
    let rule = [r#"never: "started('Work')""#];
    for leaf in [
        r#"RosSubscribe topic="t" type="a/B" msg.level="{c}" condition="msg.level > 20""#,
        r#"RosSubscribe topic="t" type="a/B" msg.level="{c}" condition="msg.other > 0 ? msg.level > 20 : false""#,
        r#"RosService service="s" type="a/B" response.level="{c}" condition="response.level > 20""#,
    ] {
        let xml = format!(r#"<Sequence><{leaf} name="L"/><Work/></Sequence>"#);
        assert_eq!(verdicts(&xml, "L: {may: S, set: {c: [0.1, 0.9]}}", &rule), "u", "{leaf}");
        assert_eq!(verdicts(&xml, "L: {may: S, set: {c: [0.1, 90]}}", &rule), "v", "{leaf}");
        assert_eq!(verdicts(&xml, "L: {set: {c: [0.1, 0.9]}}", &rule), "p", "{leaf}");
    }
}

#[test]
fn nothing_is_written_without_a_message() {
    let topic = r#"<RosSubscribe name="L" topic="t" type="a/B" msg.data="{d}"/>"#;
    assert_eq!(verdicts(topic, "", &[r#"never: "failed('L') && exists(d)""#]), "p");
    let goal = r#"<RosAction action="a" type="a/B" feedback.data="{d}" outcome="{how}"/>"#;
    let rules = [r#"never: "how == 'rejected' && exists(d)""#, r#"never: "how == 'aborted' && exists(d)""#];
    assert_eq!(verdicts(goal, "", &rules), "pv");
}

#[cfg(feature = "ros")]
#[test]
fn a_given_value_is_rounded_as_its_field_rounds_it() {
    let folder = crate::support::Folder::new();
    let leaf =
        r#"<RosSubscribe topic="t" type="std_msgs/Float32" msg.data="{c}" condition="msg.data > 0.2"/>"#;
    folder.write("tree.xml", crate::support::document(leaf));
    folder.write(
        "rules.yaml",
        "leaves: {'*': {set: {c: [0.2]}}}\nrules: {r: {possible: succeeded('RosSubscribe')}}",
    );
    let arguments = ["verify", "tree.xml", "--rules", "rules.yaml", "--runs", "."];
    assert_eq!([folder.run(&arguments).code, folder.run_without_ros(&arguments).code], [0, 1]);
}

#[test]
fn set_can_name_the_key_that_is_written_on_a_leaf_in_a_subtree() {
    let xml = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><Sequence><Script code="x := 0"/><SubTree ID="Read" x="{y}"/></Sequence></BehaviorTree>
        <BehaviorTree ID="Read"><RosSubscribe name="L" topic="t" type="a/B" msg.data="{x}"/></BehaviorTree></root>"#;
    let rules = ["never: x == 1", "never: y == 1", "never: y == 2"];
    for name in ["x", "y", "msg.data"] {
        assert_eq!(verdicts(xml, &format!("L: {{set: {{{name}: [1]}}}}"), &rules), "pvp", "{name}");
    }
}

#[test]
fn a_call_without_an_answer_or_an_item_writes_defaults() {
    let call = r#"<RosService name="L" service="s" type="a/B" response.success="{ok}"/>"#;
    assert_eq!(verdicts(call, "L: {set: {ok: [true]}}", &["never: ok == false"]), "v");
    assert_eq!(verdicts(call, "", &["never: ok == 7 && false"]), "p");
    let goal = r#"<RosAction name="L" action="a" type="a/B" result.list[0]="{x}" outcome="{how}"/>"#;
    assert_eq!(verdicts(goal, "L: {set: {x: [1]}}", &[r#"never: "how == 'failed' && x == 0""#]), "v");
}

#[test]
fn a_leaf_refuses_an_answer_only_for_a_reason() {
    let topic = r#"<RosSubscribe name="L" topic="t" type="a/B" msg.data="{x}" condition="x > 5"/>"#;
    let rules = [r#"never: "failed('L') && x == 9""#, r#"never: "failed('L') && x == 1""#];
    assert_eq!(verdicts(topic, "L: {set: {x: [1, 9]}}", &rules), "pv");
    let goal = r#"<RosAction action="a" type="a/Small" outcome="{how}"/>"#;
    assert_eq!(verdicts(goal, "", &[r#"never: "how == 'failed'""#, r#"never: "how == 'aborted'""#]), "pv");
}
