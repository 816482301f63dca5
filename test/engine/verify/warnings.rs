//! What `verify` says of a tree or a rule that is likely not what was meant.

use super::report;
use crate::support::{Folder, assert_says, document};

#[test]
fn a_misspelt_leaf_draws_a_warning_unless_it_is_assumed() {
    let xml = "<Sequence><Wrok/><Wrok/><Work/></Sequence>";
    assert_says(&report(xml, "", false).warnings, &["nothing declares `Wrok`…did you mean `Work`?"]);
    assert_eq!(report(xml, "leaves: {Wrok: {may: S}}", false).warnings, [""; 0]);
}

#[test]
fn a_misspelt_outcome_draws_a_warning() {
    let warnings = |test: &str, rule: &str| {
        let goal = r#"<RosAction name="last" action="a" type="a/B" outcome="{how}"/>"#;
        report(
            &format!("<Fallback>{goal}{test}</Fallback>"),
            &format!(r#"rules: {{r: {{never: "{rule}"}}}}"#),
            false,
        )
        .warnings
    };
    let switch = r#"<Switch2 variable="{how}" case_1="lost" case_2="abort"><Work/><Work/><Work/></Switch2>"#;
    assert_says(
        &warnings(r#"<Work _skipIf="how == 'canceled'"/>"#, "false"),
        &["`canceled` is no outcome; did you mean `cancelled`?"],
    );
    assert_says(
        &warnings(switch, "how == 'timedout'"),
        &["`abort` is no outcome", "the rule `r`: `timedout` is no outcome"],
    );
    assert_eq!(
        warnings(r#"<Work _skipIf="how == 'cancelled'"/>"#, "failed('last') && how == 'error'"),
        [""; 0]
    );
}

#[test]
fn live_draws_a_warning_where_it_cannot_be_true() {
    let xml = r#"<Sequence name="all"><RosSubscribe name="ok" topic="t" type="a/B"/><Work/></Sequence>"#;
    let warnings =
        report(xml, r#"rules: {a: {never: "live('ok')"}, b: {never: "live('all')"}}"#, false).warnings;
    assert_says(&warnings, &["the rule `a`: `ok` has no goal"]);
}

#[test]
fn a_misspelt_key_under_set_is_refused() {
    let (folder, tree) =
        (Folder::new(), document(r#"<Sequence><A out="{charge}"/><B _skipIf="charge"/></Sequence>"#));
    let run = |set: &str| {
        folder.write(
            "rules.yaml",
            format!("rules: {{r: {{at_end: '!noted'}}}}\nleaves: {{A: {{set: {{{set}, noted: [0]}}}}}}"),
        );
        folder.run_without_ros(&["verify", &tree, "--rules", "rules.yaml", "--runs", "."])
    };
    assert_says(
        &[run("chrage: [1]").err],
        &["rules.yaml:2: no node uses the key `chrage`; did you mean `charge`?"],
    );
    assert_eq!([run("charge: [1]").code, run("out: [1]").code], [0, 0]);
}

#[test]
fn with_rules_a_finding_fails_only_a_strict_verify() {
    let (folder, tree) = (Folder::new(), document(r#"<Script code="a := [1]; b := a[1]"/>"#));
    folder.write("rules.yaml", "rules: {r: {never: 'false'}}");
    let run = |more: &[&str]| folder.run_without_ros(&[&["verify", &tree, "--runs", "."], more].concat());
    let lenient = run(&["--rules", "rules.yaml"]);
    assert!(lenient.code == 0 && lenient.out.contains("With `--strict`"), "{lenient:?}");
    assert_eq!([run(&[]).code, run(&["--rules", "rules.yaml", "--strict"]).code], [1, 1]);
}

#[test]
fn the_command_that_verify_prints_plays_the_run() {
    let folder = Folder::new();
    folder.write("my tree.xml", document(r#"<Go to="{to}"/>"#));
    folder.write("nodes.yaml", "Go: {action: go, type: a/B, ports: {to: goal.to}}");
    folder.write("rules.yaml", "rules: {r: {never: halted('Go')}}");
    let arguments =
        ["my tree.xml", "--nodes", "nodes.yaml", "--set", "to={x: 1, name: it's}", "--rules", "rules.yaml"];
    let out = folder.run_without_ros(&[&["verify", "--runs", "."], &arguments[..]].concat()).out;
    let command = shlex::split(&out.lines().last().unwrap().replace("FILE", "1_r.json")).unwrap();
    let played = folder.run_without_ros(&Vec::from_iter(command[1..].iter().map(String::as_str)));
    assert_eq!(played.code, 0, "{played:?}");
    assert_says(&[played.out], &["Go sent {to: {x: 1, name: …it's…STOPPED after 1 tick"]);
}

#[test]
fn a_whenever_that_never_applies_says_so() {
    let rules = r#"
        leaves: {Work: {may: RS}}
        rules: {idle: {whenever: "failed('Work')", then: "false"}, busy: {whenever: "started('Work')", then: "true"}}"#;
    let report = report("<Work/>", rules, false);
    assert_eq!(report.rules.iter().map(|(_, verdict)| verdict.word()).collect::<Vec<_>>(), ["proved"; 2]);
    let messages: Vec<_> = report.findings.iter().map(|finding| finding.message.clone()).collect();
    assert_says(&messages, &["`idle` holds only because `failed('Work')` is never true"]);
}

#[test]
fn a_proof_names_its_assumption_and_a_run_that_breaks_off_is_recorded_as_running() {
    let (folder, tree) =
        (Folder::new(), document(r#"<RosAction name="Go" action="a" type="std_srvs/action/None"/>"#));
    folder.write("rules.yaml", "rules: {a: {never: 'false'}, b: {never: live('Go')}}");
    let run = |arguments: &[&str]| folder.run_without_ros(arguments).out;
    let out = run(&["verify", &tree, "--rules", "rules.yaml", "--runs", "."]);
    assert_says(&[out], &["assume this of Go:…within its halt_timeout…may_get_stuck"]);
    assert_says(
        &[run(&["sim", &tree, "--replay", "1_b.json", "--record", "b.bt.jsonl"])],
        &["ends before the run does"],
    );
    let told = run(&["report", "b.bt.jsonl"]);
    assert!(told.contains("RUNNING") && !told.contains("STOPPED"), "{told}");
    assert!(told.contains("The rehearsal ends before the run does") && !told.contains("died"), "{told}");
    assert_says(&[run(&["report", "b.bt.jsonl", "--calls", "/"])], &["tick 1…goal to "]);
}
