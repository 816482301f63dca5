//! Scripts and keys as the nodes of a tree use them.

use bt_exec::Status;

use crate::support::{assert_says, assert_trace, check, document_with, entry, sim};

/// The entry `out` as text, once the tree has succeeded.
#[track_caller]
fn out(xml: &str, outcomes: &str) -> String {
    let mut sim = sim(xml, outcomes);
    let status = (0..100).map(|_| sim.tick().unwrap()).find(|status| status.is_finished());
    assert_eq!(status, Some(Status::Success), "{xml}");
    assert!(sim.run().tree().blackboard().entries().all(|(_, key, _)| !key.contains(['.', '['])));
    entry(sim.run(), "out").unwrap().to_string()
}

#[test]
fn text_from_an_attribute_is_the_number_or_boolean_that_it_spells() {
    for (code, shown) in [
        (
            "out := [load &lt; limit, copy &lt; limit, load == real, load + limit, -load, max(load, limit)]",
            "[1, 1, 1, 20, -8, 12]",
        ),
        ("out := [!off, off || 0, off ? 1 : 2]", "[1, 0, 2]"),
        ("other := load; load += 1; limit = 3; out := [other &lt; copy + 4, load, limit]", "[1, 9, 3]"),
        ("out := load .. limit + '!'", "812!"),
        ("a := '8'; b := '12'; out := [a &lt; b, a + b]", r#"[0, "812"]"#),
    ] {
        let tree = format!(
            r#"<Sequence><SetBlackboard output_key="load" value="8"/><SetBlackboard output_key="limit" value="12"/>
            <SetBlackboard output_key="copy" value="{{load}}"/><SetBlackboard output_key="real" value="8.0"/>
            <SetBlackboard output_key="off" value="false"/><Script code="{code}"/></Sequence>"#
        );
        assert_eq!(out(&tree, "{}"), shown, "{code}");
    }
    let tree = document_with(
        r#"<Sequence><SubTree ID="Honk" loud="true"/><SubTree ID="Honk" loud="False"/></Sequence>"#,
        r#"<BehaviorTree ID="Honk"><Horn _skipIf="!loud"/></BehaviorTree>"#,
    );
    assert_trace(&tree, "Horn: S", &["S Horn:S"]);
}

#[test]
fn a_dotted_key_or_an_index_as_a_target_changes_its_entry() {
    for (nodes, shown) in [
        (r#"<SetBlackboard output_key="out.x" value="7.5"/>"#, r#"{x: 7.5, l: [1, "a"]}"#),
        (r#"<SetBlackboard output_key="out.l[i]" value="7"/>"#, r#"{x: 1, l: [1, "7"]}"#),
        (r#"<SetBlackboard output_key="out.id.n" value="007"/>"#, r#"{x: 1, l: [1, "a"], id: {n: "007"}}"#),
        (r#"<LoopInt queue="4" value="{out.l[0]}"><AlwaysSuccess/></LoopInt>"#, r#"{x: 1, l: [4, "a"]}"#),
        (r#"<SubTree ID="Part" n="{out.x}" l="{out.l}"/>"#, r#"{x: 2, l: [3, "a", 2]}"#),
        (r#"<SubTree ID="Shared" _autoremap="true" i="0"/>"#, r#"{x: 6, l: [5, "a"]}"#),
        (r#"<SetBlackboard output_key="out.l[out.x]" value="b"/>"#, r#"{x: 1, l: [1, "b"]}"#),
        (r#"<UnsetBlackboard key="out.l"/>"#, "{x: 1}"),
        (r#"<UnsetBlackboard key="out"/><SetBlackboard output_key="out.y" value="2"/>"#, "{y: 2}"),
    ] {
        let tree = document_with(
            &format!(r#"<Sequence><Script code="out := {{x: 1, l: [1, 'a']}}; i := 1"/>{nodes}</Sequence>"#),
            r#"<BehaviorTree ID="Part"><Sequence><Script code="n += 1; l = l + [n]"/>
                 <SetBlackboard output_key="l[0]" value="3"/></Sequence></BehaviorTree>
               <BehaviorTree ID="Shared"><Sequence><SetBlackboard output_key="out.l[i]" value="5"/>
                 <SetBlackboard output_key="@out.x" value="6"/></Sequence></BehaviorTree>"#,
        );
        assert_eq!(out(&tree, "{}"), shown, "{nodes}");
    }
    let tree =
        r#"<Sequence><Script code="l := [1]"/><SetBlackboard output_key="l[1]" value="2"/></Sequence>"#;
    assert!(sim(tree, "{}").tick().unwrap_err().cause.contains("`l[1]`: index 1 is outside a list of 1"));
}

#[test]
fn nan_starts_no_node() {
    for code in ["0 / 0", "!(0 / 0)"] {
        for guard in ["_skipIf", "_failureIf", "_successIf"] {
            assert_trace(&format!("<Drive {guard}='{code}'/>"), "Drive: R", &["F"]);
        }
        assert_trace(&format!("<Drive _while='{code}'/>"), "Drive: R", &["K"]);
        assert_trace(&format!("<Precondition if='{code}'><Drive/></Precondition>"), "Drive: R", &["F"]);
        assert_trace(
            &format!("<Sequence><ScriptCondition code='{code}'/><Drive/></Sequence>"),
            "Drive: R",
            &["F"],
        );
    }
}

#[test]
fn on_failure_knows_the_reason() {
    for (node, reason) in [
        ("<ScriptCondition code='1 > 2' HOOK/>", "`1 > 2` is false"),
        ("<AlwaysSuccess _failureIf='1' HOOK/>", "_failureIf `1` is true"),
        (
            "<Sequence HOOK><Sleep msec='20'/><Fallback><AlwaysFailure/><ScriptCondition code='0'/></Fallback></Sequence>",
            "`0` is false",
        ),
        ("<Parallel HOOK><ScriptCondition code='0'/><Sleep msec='20'/></Parallel>", "`0` is false"),
        ("<Inverter HOOK><AlwaysSuccess/></Inverter>", "returned FAILURE"),
        ("<Sequence><Script code=\"_reason := 'mine'\"/><AlwaysFailure HOOK/></Sequence>", "mine"),
    ] {
        let tree =
            format!("<ForceSuccess>{}</ForceSuccess>", node.replace("HOOK", "_onFailure='out := _reason'"));
        assert_eq!(out(&tree, "{}"), reason);
        assert_says(&check(&tree), &[]);
    }
}

#[test]
fn a_rehearsal_has_the_trees_clock_and_the_same_random_numbers() {
    assert_eq!(out("<Sequence><Sleep msec='30'/><Script code='out := now()'/></Sequence>", "{}"), "0.03");
    let tree = "<Sequence><Script code='out := [random(), random(5, 6)]'/>
        <ScriptCondition code='0 &lt;= out[0] &lt; 1 &amp;&amp; 5 &lt;= out[1] &lt; 6 &amp;&amp; out[1] - 5 != out[0]'/></Sequence>";
    assert_eq!(out(tree, "{}"), out(tree, "{}"));
    let mut sim = sim(tree, "{}");
    sim.tick().unwrap();
    let used = sim.run().tree().blackboard().surroundings.used;
    assert!(used.random && !used.clock);
}

#[test]
fn check_knows_functions_and_what_needs_no_writer() {
    assert_says(
        &check("\n<Script code='a := sqr(2)'/>"),
        &[":2:…no function `sqr`; did you mean `sqrt`?…character 6"],
    );
    let tree = "<Sequence><SetBlackboard output_key='p.x' value='1'/><Script code='a := [pi, exists(b), p]'/></Sequence>";
    assert_says(&check(tree), &[]);
    assert_says(&check("<Script code='a := _reason'/>"), &["`_reason` is read but never written"]);
}
