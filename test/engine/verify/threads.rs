//! Searches that are large enough to be spread over threads.

use bt_exec::verify::{Limits, Problem, Report, RulesFile};
use bt_exec::{Loader, Registry};

use crate::support::document;

/// The report, which must be the same for one thread and for several.
fn report(xml: &str, rules: &str) -> Report {
    let (mut registry, rules) = (Registry::new(), RulesFile::parse(rules).unwrap());
    registry.threaded("Work", [], |_| Ok(()));
    let (loader, tree) = (Loader::new(&registry), &document(xml));
    let [alone, together] = [1, 3].map(|threads| {
        let limits = Limits { threads, time: std::time::Duration::from_secs(900), ..Limits::default() };
        Problem { loader: &loader, tree, rules: &rules, repeat: true, limits }.verify(&|_, _| {}).unwrap()
    });
    assert_eq!(format!("{alone:#?}"), format!("{together:#?}"));
    alone
}

fn verdicts(report: &Report) -> Vec<(&'static str, usize)> {
    let length = |verdict: &bt_exec::verify::Verdict| verdict.example().map_or(0, |run| run.steps.len());
    report.rules.iter().map(|(_, verdict)| (verdict.word(), length(verdict))).collect()
}

/// Has `Place` set each of these keys to any number below `count`.
fn place(keys: &[&str], count: usize) -> String {
    let keys: Vec<_> = keys.iter().map(|key| format!("{key}: {:?}", Vec::from_iter(0..count))).collect();
    format!("Place: {{may: S, set: {{{}}}}}", keys.join(", "))
}

#[test]
fn a_tick_that_is_split_loses_no_way() {
    let xml = r#"<Sequence><RunOnce><Place/></RunOnce><ScriptCondition name="last" code="a + b + c == 63"/></Sequence>"#;
    let rules = r#"{corner: {never: "succeeded('last')"}, inside: {never: "a > 21"}}"#;
    let report = report(xml, &format!("leaves: {{{}}}\nrules: {rules}", place(&["a", "b", "c"], 22)));
    assert_eq!(verdicts(&report), [("violated", 1), ("proved", 0)]);
    // The first state, each place, and an end for each value that the rules can see.
    assert_eq!(report.states, 1 + 22 * 22 * 22 + 22);
}

#[test]
fn a_part_of_a_split_tick_still_merges_its_choices() {
    let checks = r#"<ForceSuccess><Condition ID="Check"/></ForceSuccess>"#.repeat(40);
    let xml = format!(
        r#"<Sequence><RunOnce><Place/></RunOnce><Sequence name="late" _skipIf="a != 19 || b + c != 38">{checks}</Sequence><AlwaysSuccess/></Sequence>"#
    );
    let rules = r#"{a: {possible: "succeeded('late')"}, b: {never: "failed('late')"}}"#;
    let report = report(&xml, &format!("leaves: {{{}}}\nrules: {rules}", place(&["a", "b", "c"], 20)));
    assert_eq!(verdicts(&report), [("proved", 1), ("proved", 0)]);
    assert_eq!(report.states, 1 + 20 * 20 * 20 + 1);
}

#[test]
fn threads_agree_on_strings_timers_unknown_values_and_faults() {
    let xml = r#"<Sequence><RunOnce><Place/></RunOnce><Timeout msec="50"><Work/></Timeout><Script code="word := 'n' .. a"/>
        <Sequence _skipIf="a + b != 40"><Read out="{r}"/><Script name="rare" code="big := r > 7"/><Script code="a = word"/></Sequence>
        <AlwaysFailure/><AlwaysSuccess name="dead"/></Sequence>"#;
    let rules = r#"{word: {never: "word == 'n29'"}, big: {never: big}, kept: {never: "b > 29"}}"#;
    let leaves = format!("{}, Read: {{may: S}}", place(&["a", "b"], 30));
    let report = report(xml, &format!("leaves: {{{leaves}}}\nrules: {rules}"));
    assert_eq!(verdicts(&report), [("violated", 2), ("violated", 2), ("proved", 0)]);
    let kinds: Vec<_> = report.findings.iter().map(|finding| finding.kind).collect();
    assert_eq!(kinds, ["script_error", "never_runs", "never_succeeds"]);
}

#[test]
fn a_key_that_is_made_late_is_kept() {
    let xml = r#"<Sequence><RunOnce><Place _onSuccess="n := 0; key := 'ma' .. 'de'"/></RunOnce><Script code="n = min(n + 1, 4)"/>
        <SetBlackboard _skipIf="n != 3 || a + b != 98" output_key="{key}" value="1"/></Sequence>"#;
    let report =
        report(xml, &format!("leaves: {{{}}}\nrules: {{r: {{never: 'n > 4'}}}}", place(&["a", "b"], 50)));
    assert_eq!((verdicts(&report), report.states), (vec![("proved", 0)], 1 + 4 * 50 * 50 + 4));
}
