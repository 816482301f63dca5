//! Rules, judged on one run.

use std::time::Duration;

use bt_exec::rules::{Judge, Rule};
use bt_exec::sim::{Outcomes, Sim};
use bt_exec::{Loader, Registry, Status};

/// The names of the rules that the run breaks. It is stopped after `ticks`, if it has not ended.
fn broken(body: &str, outcomes: &str, ticks: usize, rules: &str) -> Result<Vec<String>, String> {
    let registry = Registry::new();
    let xml = format!(r#"<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>"#);
    let outcomes = Outcomes::parse(outcomes).unwrap();
    let mut sim =
        Sim::load(&Loader::new(&registry), &xml, &outcomes, Duration::from_millis(10), false).unwrap();
    let rules = Rule::parse_all(rules).map_err(|cause| cause.message)?;
    let mut judge = Judge::new(&rules, sim.tree_mut()).map_err(|cause| cause.message)?;
    let has_ended = (0..ticks).any(|_| {
        let is_over = sim.tick().unwrap() != Status::Running;
        judge.step(sim.tree_mut(), false, is_over);
        is_over
    });
    if !has_ended {
        sim.halt().unwrap();
        judge.step(sim.tree_mut(), true, true);
    }
    Ok(judge.broken().into_iter().map(|(name, _)| name.to_string()).collect())
}

const STEPS: &str = r#"<Sequence><A name="first"/><B _onSuccess="n := 1"/><C _skipIf="true"/></Sequence>"#;
const PLAY: &str = "{A: RS, B: RRS, C: S}";

#[test]
fn events_last_one_tick_and_since_remembers() {
    let rules = r#"
        together: {never: "succeeded('first') && started('B') && running('Sequence/B')"}
        apart: {never: "started('A') && started('/Main/Sequence/B')"}
        skipped: {possible: "started('C')"}
        order: {never: "started('B') && !ever(succeeded('A'))"}
        reset: {never: "running('B') && since(started('A'), succeeded('A'))"}
        same_tick: {never: "running('B') && since(started('B'), succeeded('A'))"}
        counted: {possible: "running('B') + running('Sequence') == 2"}"#;
    assert_eq!(broken(STEPS, PLAY, 9, rules).unwrap(), ["together", "skipped", "same_tick"]);
}

#[test]
fn a_whole_path_means_one_node_even_if_its_name_has_a_slash() {
    let tree = r#"<Sequence><A name="a/b"/><B name="a/b"/></Sequence>"#;
    let rules = r#"
        first: {never: "running('/Main/Sequence/a_b')"}
        second: {never: "running('/Main/Sequence/a_b#2')"}
        either: {never: "running('Sequence/a/b')"}"#;
    assert_eq!(broken(tree, "{A: S, B: RS}", 9, rules).unwrap(), ["second", "either"]);
}

#[test]
fn a_halted_goal_is_live_until_it_ends() {
    let tree = |urgent| {
        format!(
            r#"<Fallback><Timeout msec="15"><A/></Timeout><RosAction name="B" action="b" type="a/B" urgent="{urgent}"/></Fallback>"#
        )
    };
    let play = "{A: {outcome: running, halt_takes: 3 ticks}, B: {takes: 2 ticks}}";
    let rules = r#"{running: {never: "running('A') && running('B')"}, live: {never: "live('Timeout') && live('B')"}}"#;
    assert_eq!(broken(&tree(true), play, 20, rules).unwrap(), ["live"]);
    assert_eq!(broken(&tree(false), play, 20, rules).unwrap(), [""; 0]);
}

#[test]
fn a_path_may_skip_ancestors_as_it_may_under_leaves() {
    let tree = r#"<Sequence name="top"><ForceSuccess><A/></ForceSuccess><A/></Sequence>"#;
    let rules = r#"{deep: {never: "running('top/A') && !running('ForceSuccess')"}, early: {never: "running('top/A')"}}"#;
    assert_eq!(broken(tree, "{A: RS}", 1, rules).unwrap(), ["early"]);
}

#[test]
fn a_test_of_a_key_without_a_value_is_false() {
    let rules = r#"{a: {never: "n > 1"}, b: {never: "n > 1 || running('A')"}, c: {at_end: "n == 1"}}"#;
    assert_eq!(broken(STEPS, PLAY, 9, rules).unwrap(), ["b"]);
    assert_eq!(broken(STEPS, PLAY, 2, rules).unwrap(), ["b", "c"]);
}

#[test]
fn whenever_counts_ticks_and_only_a_stop_excuses_it() {
    let rules = r#"
        late: {whenever: "started('A')", then: "succeeded('B')", within: 2}
        in_time: {whenever: "started('A')", then: "succeeded('B')", within: 3}
        unanswered: {whenever: "started('A')", then: "failed('B')"}
        halts: {never: "halted('B')"}"#;
    assert_eq!(broken(STEPS, PLAY, 9, rules).unwrap(), ["late", "unanswered"]);
    assert_eq!(broken(STEPS, PLAY, 2, rules).unwrap(), ["halts"]);
}

#[test]
fn a_faulty_rule_is_refused() {
    for (rule, cause) in [
        ("never: running('frist')", "did you mean `first`?"),
        ("never: running(A)", "in quotes"),
        ("never: missing > 1", "no key `missing`"),
        ("never: n = 1", "cannot assign"),
        ("never: since(n)", "two arguments"),
        ("never: now() > 1", "cannot call"),
        ("always: n", "`always` has no meaning"),
        ("whenever: n", "`whenever` and `then`"),
        ("whenever: n, then: n, within: -1", "whole number"),
    ] {
        let error = broken(STEPS, PLAY, 1, &format!("r: {{{rule}}}")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
