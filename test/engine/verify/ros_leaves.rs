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
