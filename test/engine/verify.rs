//! `bt_exec verify`

mod brute_force;
mod missions;
mod ros_leaves;
mod threads;
mod warnings;

use bt_exec::verify::{Limits, Problem, Report, RulesFile, Verdict};
use bt_exec::{Kind, Loader, Registry};

use crate::support::{Folder, document};

fn report(xml: &str, rules: &str, repeat: bool) -> Report {
    let (mut registry, rules) = (Registry::new(), RulesFile::parse(rules).unwrap());
    registry.threaded("Work", [], |_| Ok(()));
    registry.set_ros_backend(ros_leaves::Types);
    bt_exec::nav2::add_nodes(&mut registry);
    let limits = Limits { states: 5000, ..Limits::default() };
    Problem { loader: &Loader::new(&registry), tree: &document(xml), rules: &rules, repeat, limits }
        .verify(&|_, _| {})
        .unwrap()
}

/// The first letter of each rule's verdict.
fn verdicts(xml: &str, leaves: &str, rules: &[&str]) -> String {
    let rules: String =
        rules.iter().enumerate().map(|(index, rule)| format!("  r{index}: {{{rule}}}\n")).collect();
    let report = report(xml, &format!("leaves: {{{leaves}}}\nrules:\n{rules}"), false);
    report.rules.iter().map(|(_, verdict)| &verdict.word()[..1]).collect()
}

fn findings(xml: &str) -> Vec<&'static str> {
    let report = report(xml, "", false);
    assert_eq!(report.incomplete, None);
    report.findings.iter().map(|finding| finding.kind).collect()
}

#[test]
fn timers_expire_at_any_tick_but_in_their_order() {
    let xml = r#"<Parallel><Timeout name="long" msec="200"><Sequence><Sleep msec="100"/><A/></Sequence></Timeout>
        <Timeout name="short" msec="150"><Sequence><Sleep msec="160"/><B/></Sequence></Timeout></Parallel>"#;
    let rules = [
        r#"never: "started('B')""#,
        r#"never: "halted('A')""#,
        r#"never: "failed('long') && !ever(started('A'))""#,
    ];
    assert_eq!(verdicts(xml, "", &rules), "pvp");
    assert_eq!(findings(xml), ["never_runs", "never_succeeds"]);
}

#[test]
fn a_stop_comes_at_every_tick_and_a_cleanup_can_run_out_of_time() {
    let body = r#"<Script code="open := false"/><Work/><Work name="Open" _onSuccess="open = true"/>"#;
    let guarded = format!("<Sequence>{}</Finally></Sequence>", body.replace("<Work/>", "<Finally><Work/>"));
    assert_eq!(verdicts(&format!("<Sequence>{body}</Sequence>"), "Work: {may: S}", &["at_end: open"]), "v");
    assert_eq!(verdicts(&guarded, "Open: {may: S}", &["at_end: open"]), "p");
    assert_eq!(verdicts(&guarded, "Open: {may: RS}", &["at_end: open"]), "v");
    let repeated =
        report(r#"<A _onSuccess="1"/>"#, r#"{leaves: {A: {may: S}}, rules: {r: {at_end: "false"}}}"#, true);
    assert_eq!(repeated.rules[0].1.word(), "violated");
}

#[test]
fn in_the_end_takes_it_that_every_action_ends() {
    let rule = [r#"whenever: "started('A')", then: "started('B')""#];
    let retried =
        r#"<Sequence><RetryUntilSuccessful num_attempts="-1"><A/></RetryUntilSuccessful><B/></Sequence>"#;
    assert_eq!(verdicts(retried, "A: {may: RS}", &rule), "p");
    assert_eq!(verdicts(retried, "", &rule), "v");
    assert_eq!(verdicts(retried, "A: {may: R}", &rule), "v");
    assert_eq!(
        verdicts(
            r#"<Sequence><ForceSuccess><Timeout msec="50"><A/></Timeout></ForceSuccess><B/></Sequence>"#,
            "A: {may: R}",
            &rule
        ),
        "p"
    );
    assert_eq!(findings(retried), ["can_hang"]);
}

#[test]
fn what_is_unknown_goes_both_ways_and_only_real_runs_count() {
    let rules = [
        r#"never: "started('B')""#,
        r#"never: "failed('test')""#,
        r#"never: "running('B') && running('A')""#,
    ];
    let tree = |test: &str| {
        format!(r#"<Sequence><A out="{{x}}"/><Sequence name="test">{test}</Sequence><B/></Sequence>"#)
    };
    let condition = |code: &str| tree(&format!(r#"<ScriptCondition code="{code}"/>"#));
    for code in ["x > 5", "y := x * 2 + 1; y > 50", "x.pose.z > 0.5", "x == 'go'", "random() > 0.9"] {
        assert_eq!(verdicts(&condition(code), "", &rules), "vvp", "{code}");
    }
    assert_eq!(verdicts(&condition("now() > 30"), "", &rules), "vvp");
    assert_eq!(
        verdicts(
            &tree(
                r#"<Switch2 variable="{x}" case_1="7" case_2="8"><AlwaysFailure/><AlwaysSuccess/><AlwaysFailure/></Switch2>"#
            ),
            "",
            &rules
        ),
        "vvp"
    );
    assert_eq!(verdicts(&condition("x > 5 &amp;&amp; 3 > x"), "", &rules), "uvp");
    assert_eq!(verdicts(&condition("x > 5 &amp;&amp; 3 > x"), "A: {set: {x: [0, 4, 9]}}", &rules), "pvp");
    assert_eq!(verdicts(&tree(r#"<Repeat num_cycles="{x}"><C/></Repeat>"#), "", &rules), "vvu");
}

#[test]
fn a_list_of_unknown_values_keeps_its_length() {
    let tree = |code: &str| {
        format!(
            r#"<Sequence><A out="{{x}}"/><Script code="l := []; l += [x]; l = l + [{{a: x}}]"/><ScriptCondition name="test" code="{code}"/></Sequence>"#
        )
    };
    let rule = [r#"never: "failed('test')""#];
    assert_eq!(verdicts(&tree("len(l) == 2"), "", &rule), "p");
    for code in ["m := l[0]; len(m) == 2", "m := filter(l, i -> i == 7); len(m) == 2"] {
        assert_ne!(verdicts(&tree(code), "", &rule), "p", "{code}");
    }
}

#[test]
fn faults_are_found_without_rules() {
    assert_eq!(findings("<Sequence><A/><B/></Sequence>"), [""; 0]);
    assert_eq!(
        findings(
            r#"<Sequence><ForceSuccess><A _onSuccess="n := 1"/></ForceSuccess><B _skipIf="n > 1"/></Sequence>"#
        ),
        ["unset_key"]
    );
    assert_eq!(
        findings(
            r#"<Sequence><Script code="l := [1]; i := 0"/><ForceSuccess><A _onFailure="i = 1"/></ForceSuccess><Script code="l[i]"/></Sequence>"#
        ),
        ["script_error"]
    );
    let quoting =
        r#"<Sequence><Script code="l := [1]"/><Script code="l[1] + '`l` has no value'"/></Sequence>"#;
    assert_eq!(findings(quoting)[0], "script_error");
    let goal = r#"<RosAction action="spin" type="nav2_msgs/action/Spin"/>"#;
    assert_eq!(findings(&format!("<Parallel>{goal}{goal}</Parallel>")), ["two_goals"]);
    assert_eq!(findings(&format!("<Sequence>{goal}{goal}</Sequence>")), [""; 0]);
}

#[test]
fn a_node_whose_state_is_unknown_leaves_the_rules_undecided() {
    struct Secret;
    impl bt_exec::Behavior for Secret {
        fn tick(
            &mut self,
            _: bt_exec::ThisNode,
            mut children: bt_exec::Children,
            cx: &mut bt_exec::TickContext,
        ) -> bt_exec::TickResult {
            children.tick_and_reset(0, cx)
        }

        fn state(&mut self, state: &mut bt_exec::State) {
            state.unknown();
        }
    }
    let (mut registry, rules) = (Registry::new(), RulesFile::parse("rules: {r: {never: 'false'}}").unwrap());
    registry.add(Kind::decorator("Secret", [], |_| Ok(bt_exec::Built::parent(Secret))));
    let tree = &document("<Secret><A/></Secret>");
    let problem = Problem {
        loader: &Loader::new(&registry),
        tree,
        rules: &rules,
        repeat: false,
        limits: Limits::default(),
    };
    let report = problem.verify(&|_, _| {}).unwrap();
    assert!(
        matches!(&report.rules[0].1, Verdict::Undecided(cause) if cause.contains("Secret")),
        "{report:?}"
    );
}

#[test]
fn the_command_gives_verdicts_exit_codes_and_runs_that_sim_replays() {
    let folder = Folder::new();
    folder.write("tree.xml", document(r#"<Sequence><Script code="n := 0"/><Repeat num_cycles="-1"><A _onSuccess="n += 1"/></Repeat></Sequence>"#));
    let verify = |rules: &str| {
        folder.write("rules.yaml", rules);
        folder.run(&[
            "verify",
            "tree.xml",
            "--rules",
            "rules.yaml",
            "--json",
            "--runs",
            "runs",
            "--max-states",
            "500",
        ])
    };
    let ran = verify("rules: {small: {never: n == 3}}");
    let json: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    let rule = &json["rules"]["small"];
    assert_eq!(
        (ran.code, rule["verdict"].as_str(), rule["run"].as_array().map(Vec::len)),
        (1, Some("violated"), Some(3))
    );
    assert_eq!(rule["run"][2], "tick 3 at 0.020 s: A succeeds, n = 3");
    let replayed = folder.run(&["sim", "tree.xml", "--replay", rule["replay"].as_str().unwrap(), "--json"]);
    assert!(replayed.code == 0 && replayed.out.contains(r#""n":3"#), "{replayed:?}");

    let sorted =
        r#"{"played": [["A", "A", "direct"]], "steps": [{"answers": [[3, "A", "succeeded"]], "tick": 0}]}"#;
    let replayed =
        folder.run(&["sim", "tree.xml", "--replay", &folder.write("sorted.json", sorted), "--json"]);
    assert!(replayed.code == 0 && replayed.out.contains(r#""n":1"#), "{replayed:?}");

    let ran = verify("rules: {positive: {never: n < 0}}");
    assert!(ran.code == 3 && ran.out.contains("the limit of 500 states"), "{ran:?}");
    assert_eq!(verify("{leaves: {A: {may: F}}, rules: {positive: {never: n < 0}}}").code, 0);
    for (rules, cause) in [
        ("leaves:\n  B: {may: S}", "rules.yaml:2: `B` matches no node"),
        ("leaves:\n  A: {may: X}", "rules.yaml:2: expected some of the letters"),
        ("# rules:", "rules.yaml: the file has no `rules`"),
        ("rule: {}", "did you mean `rules`?"),
        ("rules:\n\n  r: {never: m > 1}", "rules.yaml:3: in the rule `r`: the main tree has no key `m`"),
    ] {
        let ran = verify(rules);
        assert!(ran.code == 1 && ran.err.contains(cause), "{ran:?}");
    }
}

#[test]
fn set_gives_a_ros_leafs_outputs_only_if_an_answer_comes() {
    let rule = [r#"never: "failed('L') && x != 1""#];
    for leaf in [
        r#"RosSubscribe topic="t" msg.data="{x}""#,
        r#"RosService service="s" response.data="{x}""#,
        r#"RosAction action="a" result.data="{x}""#,
    ] {
        let xml = format!(r#"<Sequence><Script code="x := 5"/><{leaf} name="L" type="a/B"/></Sequence>"#);
        assert_eq!(verdicts(&xml, "L: {set: {x: [1]}}", &rule), "v", "{leaf}");
        assert_eq!(
            verdicts(&xml, "L: {set: {x: [1]}}", &[r#"never: "succeeded('L') && x != 1""#]),
            "p",
            "{leaf}"
        );
    }
}
