//! Files without `BTCPP_format`.

use crate::support::{assert_says, assert_trace, check, document_with, entry, sim, step};

fn old(body: &str, sub: &str) -> String {
    format!(
        r#"<root main_tree_to_execute="Main"><BehaviorTree ID="Main">{body}</BehaviorTree><BehaviorTree ID="Sub">{sub}</BehaviorTree></root>"#
    )
}

#[test]
fn old_names_and_ports_work() {
    let retry = r#"<Decorator ID="RetryUntilSuccesful" num_attempts="2"><SequenceStar><A/><B/></SequenceStar></Decorator>"#;
    assert_trace(&old(retry, "<A/>"), "{A: S, B: FS}", &["R A:S", "S B:F B:S"]);
    let parallel = r#"<Parallel success_threshold="1" failure_threshold="1"><A/><B/></Parallel>"#;
    assert_trace(&old(parallel, "<A/>"), "{A: F, B: R}", &["F A:F B:R B:halt"]);
}

#[test]
fn old_remaps_reach_the_parents_entry() {
    for subtree in [
        r#"<SubTree ID="Sub" target="goal"/>"#,
        r#"<SubTree ID="Sub" target="${goal}"/>"#,
        r#"<Sub target="goal"/>"#,
        r#"<SubTreePlus ID="Sub" target="{goal}"/>"#,
    ] {
        let main =
            format!(r#"<Sequence><SetBlackboard output_key="{{goal}}" value="dock"/>{subtree}</Sequence>"#);
        let mut sim = sim(&old(&main, r#"<Script code="target += '!'"/>"#), "");
        step(&mut sim);
        assert_eq!(entry(sim.run(), "goal"), Some("dock!".into()), "{subtree}");
    }
}

#[test]
fn old_ways_to_share_a_blackboard_work() {
    for (subtree, private) in [
        (r#"<SubTree ID="Sub" __shared_blackboard="true"/>"#, Some(2.into())),
        (r#"<SubTreePlus ID="Sub" __autoremap="true"/>"#, None),
    ] {
        let mut sim = sim(&old(subtree, r#"<Script code="x := 1; _y := 2"/>"#), "");
        step(&mut sim);
        assert_eq!([entry(sim.run(), "x"), entry(sim.run(), "_y")], [Some(1.into()), private]);
    }
}

#[test]
fn subtree_plus_takes_literals() {
    let mut sim =
        sim(&old(r#"<SubTreePlus ID="Sub" target="dock"/>"#, r#"<Script code="@seen := target"/>"#), "");
    step(&mut sim);
    assert_eq!(entry(sim.run(), "seen"), Some("dock".into()));
}

#[test]
fn blackboard_check_halts_its_child_on_a_mismatch() {
    let tree = r#"<ReactiveSequence><RunOnce><Script code="n := 0"/></RunOnce><Script code="n += 1"/>
        <BlackboardCheckInt value_A="{n}" value_B="1" return_on_mismatch="SUCCESS"><A/></BlackboardCheckInt></ReactiveSequence>"#;
    assert_trace(&old(tree, "<A/>"), "A: R", &["R A:R", "S A:halt"]);
}

#[test]
fn in_format_4_an_old_spelling_is_shown_the_new_one() {
    let sub = r#"<BehaviorTree ID="Sub"><AlwaysSuccess/></BehaviorTree>"#;
    for (body, new) in [
        ("<SequenceStar><AlwaysSuccess/></SequenceStar>", "`SequenceWithMemory`"),
        (
            r#"<RetryUntilSuccesful num_attempts="1"><AlwaysSuccess/></RetryUntilSuccesful>"#,
            "`RetryUntilSuccessful`",
        ),
        (r#"<SubTreePlus ID="Sub"/>"#, "`SubTree`"),
        (r#"<SubTree ID="Sub" __shared_blackboard="true"/>"#, "`_autoremap`"),
        (r#"<Parallel success_threshold="1"><AlwaysSuccess/></Parallel>"#, "`success_count`"),
        (
            r#"<BlackboardCheckInt value_A="1" value_B="1"><AlwaysSuccess/></BlackboardCheckInt>"#,
            "Precondition",
        ),
    ] {
        assert_says(&check(&document_with(body, sub)), &[&format!("<text>:1:…error: …is format 3…{new}")]);
    }
}

#[test]
fn a_model_makes_no_port_of_a_subtree_mandatory() {
    let model = r#"<TreeNodesModel><SubTree ID="Sub"><input_port name="hint"/><input_port name="n" default="1"/></SubTree></TreeNodesModel></root>"#;
    let tree = old(r#"<SubTree ID="Sub"/>"#, r#"<Sleep msec="{n}"/>"#).replace("</root>", model);
    assert_says(&check(&tree), &[]);
}
