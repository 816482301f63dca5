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
    assert_says(&[out], &["assume that a halted goal ends within its halt_timeout, for Go.…may_get_stuck"]);
    assert_says(
        &[run(&["sim", &tree, "--replay", "1_b.json", "--record", "b.bt.jsonl"])],
        &["ends before the run does"],
    );
    let told = run(&["report", "b.bt.jsonl"]);
    assert!(told.contains("RUNNING") && !told.contains("STOPPED"), "{told}");
    assert!(told.contains("The rehearsal ends before the run does") && !told.contains("died"), "{told}");
    assert_says(&[run(&["report", "b.bt.jsonl", "--calls", "/"])], &["tick 1…goal to "]);
}
