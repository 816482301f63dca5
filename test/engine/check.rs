//! Faults and warnings.

use bt_exec::source::Severity;
use bt_exec::{Loader, Registry};

use crate::support::{assert_says, check, document, document_with, lines, shared};

const ACTION: &str = r#"<RosAction name="drive" action="a" type="p/action/T"/>"#;
const SERVICE: &str = r#"<RosService name="ask" service="s" type="p/srv/T"/>"#;

#[test]
fn lists_every_fault_with_its_line_and_the_nearest_name() {
    let faults = check(
        r#"<Sequence>
        <Sequnce><AlwaysSuccess/></Sequnce>
        <Repeat num_cycle="2"><Sleep msec="soon"/></Repeat>
        <Script code="a := (1"/>
        <SubTree ID="Mian"/>
        <Inverter/>
        <Parallel success_count="3"><AlwaysSuccess skipIf="1"/></Parallel>
        <RosAction action="a" type="p/action/T" gaol.x="1" result.y="y" server_timeout="-1"/>
        </Sequence>"#,
    );
    assert_says(
        &faults,
        &[
            "<text>:2:10: error: unknown node `Sequnce`; did you mean `Sequence`?",
            ":3:…`Repeat` has no port `num_cycle`; did you mean `num_cycles`?",
            ":3:…`msec`: expected an integer…`soon`",
            ":4:…`code`: expected `)`, but the script ends",
            ":5:…there is no tree `Mian`; did you mean `Main`?",
            ":6:…`Inverter` takes one child, but has 0",
            ":7:…a count of 3 is more than the 1 children",
            ":7:…did you mean `_skipIf`?",
            ":8:…did you mean `goal.x`?",
            ":8:…`result.y` is an output…{y}",
            ":8:…`server_timeout`: expected a number of seconds",
        ],
    );
}

#[test]
fn shows_the_source_text_under_each_fault() {
    let tree = "<root BTCPP_format=\"4\"><BehaviorTree>\n\t<Sleep name=\"运动\" msec=\"x\"/>\n</BehaviorTree></root>";
    let shown = format!("{:#}", Loader::new(&Registry::new()).check(tree, false));
    assert_eq!(
        shown.lines().skip(1).collect::<Vec<_>>(),
        ["     2 | <Sleep name=\"运动\" msec=\"x\"/>", "       |                    ^^^^^^^^"]
    );
}

#[test]
fn control_characters_are_shown_escaped() {
    let shown = format!(
        "{:#}",
        Loader::new(&Registry::new()).check(&document("<Sleep msec=\"\x1b[2J&#10;\"/>"), false)
    );
    assert!(!shown.contains('\x1b') && shown.lines().count() == 3, "{shown}");
}

#[test]
fn malformed_xml_names_its_line() {
    for (xml, fault) in [
        ("<Sequence>\n</Fallback>", ":2:…`</Sequence>`"),
        ("\n<Sleep msec=5/>", ":2:…must be in quotes"),
        ("\n<Sleep msec='1' msec='2'/>", ":2:…written twice"),
        ("<root>\n<BehaviorTree>", ":2:…<BehaviorTree> is never closed"),
        ("<root/>\n<root/>", ":2:…only one top element"),
    ] {
        assert_says(&check(xml), &[fault]);
    }
}

#[test]
fn a_clash_of_port_types_names_the_node_the_key_and_both_types() {
    let tree = r#"<Repeat num_cycles="{n}"><LoopDouble name="each" queue="1" value="{n}"><AlwaysSuccess/></LoopDouble></Repeat>"#;
    assert_says(&check(tree), &["`each` takes a real number…`n` an integer"]);
}

#[test]
fn a_fault_in_a_subtree_is_listed_once() {
    let twice = r#"<Sequence><SubTree ID="Sub"/><SubTree ID="Sub"/></Sequence>"#;
    assert_says(
        &check(&document_with(twice, r#"<BehaviorTree ID="Sub"><Script code="+"/></BehaviorTree>"#)),
        &["expected a value"],
    );
}

#[test]
fn a_fault_in_an_unused_tree_fails_the_check_but_not_the_run() {
    let tree = document_with(
        "<AlwaysSuccess/>",
        r#"<BehaviorTree ID="Spare"><SubTree ID="Elsewhere"/></BehaviorTree>"#,
    );
    assert_says(&check(&tree), &["error: there is no tree `Elsewhere`"]);
    let loaded = Loader::new(&Registry::new()).load(&tree).unwrap();
    assert_says(&lines(&loaded.warnings), &["warning: there is no tree `Elsewhere`"]);
}

#[test]
fn the_main_tree_is_the_one_that_no_other_uses_or_the_one_that_is_named() {
    let registry = Registry::new();
    let trees = |first: &str| {
        format!(
            r#"<root BTCPP_format="4"><BehaviorTree ID="A"><AlwaysSuccess/></BehaviorTree><BehaviorTree ID="B">{first}</BehaviorTree></root>"#
        )
    };
    let main = |loader: Loader, tree: &str| {
        loader.load(tree).map(|loaded| loaded.outline.tree_id.clone()).map_err(|faults| lines(&faults))
    };
    assert_eq!(main(Loader::new(&registry), &trees(r#"<SubTree ID="A"/>"#)).unwrap(), "B");
    let ambiguous = trees("<AlwaysFailure/>");
    assert_says(&main(Loader::new(&registry), &ambiguous).unwrap_err(), &["error: …which tree to run: A, B"]);
    assert_says(&check(&ambiguous), &["warning: …which tree to run: A, B"]);
    assert_eq!(main(Loader::new(&registry).main_tree("A"), &ambiguous).unwrap(), "A");
}

#[test]
fn warns_of_a_key_that_is_never_written() {
    let tree = r#"<Sequence><Script code="charge := 1"/><ScriptCondition code="chrage > 0"/><Sleep msec="{given}"/></Sequence>"#;
    let registry = Registry::new();
    let loader = Loader::new(&registry).entries([("given".into(), 1.into())]);
    assert_says(
        &lines(&loader.check(&document(tree), false)),
        &["warning: `chrage` is read but never written; did you mean `charge`?"],
    );
    let isolated = document_with(
        r#"<SubTree ID="Sub" _post="x := 1"/>"#,
        r#"<BehaviorTree ID="Sub"><Sleep msec="{x}"/></BehaviorTree>"#,
    );
    assert_says(&check(&isolated), &["`x`…needs a remap"]);
}

#[test]
fn warns_of_a_mistyped_hook_but_not_of_an_editors_attribute() {
    assert_says(
        &check(r#"<AlwaysSuccess _skipif="1" _description="x" _uid="1" _collapsed="true"/>"#),
        &["warning: …did you mean `_skipIf`?"],
    );
}

#[test]
fn warns_of_an_asynchronous_guard() {
    assert_says(
        &check(&format!("<ReactiveSequence><Inverter>{SERVICE}</Inverter>{ACTION}</ReactiveSequence>")),
        &["warning: `ask`…`drive`"],
    );
    let subscribe = |wait| {
        format!(
            r#"<ReactiveFallback><RosSubscribe topic="t" type="p/msg/T" max_age="1" {wait}/>{ACTION}</ReactiveFallback>"#
        )
    };
    assert_says(&check(&subscribe(r#"wait="1""#)), &["asynchronous guard"]);
    assert_says(&check(&subscribe("")), &[]);
    assert_says(
        &check(&format!("<ReactiveSequence><RunOnce>{SERVICE}</RunOnce>{ACTION}</ReactiveSequence>")),
        &[],
    );
}

#[test]
fn a_recovery_behind_an_instant_guard_is_no_asynchronous_guard() {
    let says = |reactive: &str, guard: &str, expected: &[&str]| {
        assert_says(&check(&format!("<{reactive}>{guard}{ACTION}</{reactive}>")), expected);
    };
    let test = r#"<ScriptCondition code="true"/>"#;
    let unless = format!("<Fallback>{test}{SERVICE}</Fallback>");
    let when = format!("<Sequence>{test}{SERVICE}</Sequence>");
    says("ReactiveSequence", &unless, &[]);
    says("ReactiveFallback", &when, &[]);
    says("ReactiveSequence", &format!("<Inverter>{when}</Inverter>"), &[]);
    says("ReactiveSequence", &when, &["asynchronous guard"]);
    says("ReactiveFallback", &unless, &["asynchronous guard"]);
    says("ReactiveSequence", &format!("<Fallback>{SERVICE}{test}</Fallback>"), &["asynchronous guard"]);
}

#[test]
fn a_guard_on_a_volatile_topic_needs_a_max_age() {
    let publish = r#"<RosPublish topic="out" type="p/msg/T"/>"#;
    let says = |shape: &str, attributes: &str, expected: &[&str]| {
        let guard = format!(r#"<RosSubscribe name="safe" topic="t" type="p/msg/T" {attributes}/>"#);
        let tree = shape.replace("GUARD", &guard).replace("WORK", ACTION).replace("SAY", publish);
        assert_says(&check(&tree), expected);
    };
    for shape in [
        "<ReactiveSequence>GUARD WORK</ReactiveSequence>",
        "<ReactiveFallback><Inverter>GUARD</Inverter>WORK</ReactiveFallback>",
        "<ReactiveSequence><ReactiveSequence>GUARD SAY</ReactiveSequence>WORK</ReactiveSequence>",
        r#"<ReactiveSequence>GUARD<Repeat num_cycles="-1">SAY</Repeat></ReactiveSequence>"#,
        "<WhileDoElse>GUARD SAY WORK</WhileDoElse>",
        "<Parallel>WORK<KeepRunningUntilFailure>GUARD</KeepRunningUntilFailure></Parallel>",
    ] {
        says(shape, "", &["error: `safe`…`max_age`"]);
        for enough in
            [r#"max_age="1""#, r#"max_age="inf""#, r#"durability="transient_local""#, r#"consume="true""#]
        {
            says(shape, enough, &[]);
        }
    }
    for shape in [
        "<Sequence>GUARD WORK</Sequence>",
        "<ReactiveSequence>GUARD SAY</ReactiveSequence>",
        "<ReactiveSequence><RunOnce>GUARD</RunOnce>WORK</ReactiveSequence>",
        "<ReactiveSequence><ForceSuccess>GUARD</ForceSuccess>WORK</ReactiveSequence>",
    ] {
        says(shape, "", &[]);
    }
}

#[test]
fn warns_of_a_worker_under_catch_on_halt() {
    let tree = |flag| format!(r#"<TryCatch catch_on_halt="{flag}">{ACTION}{SERVICE}</TryCatch>"#);
    assert_says(&check(&tree(true)), &["warning: `ask` would never launch"]);
    assert_says(&check(&tree(false)), &[]);
}

#[test]
fn warns_of_a_parallel_that_differs_from_behaviortree_cpp() {
    let tree = |counts| format!("<Parallel {counts}>{ACTION}{ACTION}{ACTION}</Parallel>");
    assert_says(&check(&tree(r#"success_count="2""#)), &["warning: …after 2 failures…BehaviorTree.CPP"]);
    assert_says(&check(&tree(r#"success_count="2" failure_count="2""#)), &[]);
    assert_says(&check(&tree("")), &[]);
}

#[test]
fn unknown_nodes_can_be_allowed_without_hiding_other_faults() {
    let tree = document(r#"<Mine a="{out}"><Other/><Sleep msec="{out}" _post="("/></Mine>"#);
    assert_says(&lines(&Loader::new(&Registry::new()).check(&tree, true)), &["`_post`: expected a value"]);
}

#[test]
fn real_trees_pass_or_are_refused_for_a_true_reason() {
    let Some(folder) = shared("real_trees") else { return };
    let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let entries = ["06_soccer/game.xml", "14_drone_square/test_actions.xml"].map(|name| folder.join(name));
    let files: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|end| end == "xml")).chain(entries).collect();
    assert!(files.len() >= 14);
    for file in files {
        let faults = Loader::new(&Registry::new()).check(file.to_str().unwrap(), true);
        let errors: Vec<_> = faults.of(Severity::Error).map(|error| error.message.as_str()).collect();
        let reason = match file.file_name().unwrap().to_str().unwrap() {
            "21_boat_task.xml" => Some("`num_attempts`: expected an integer, found an empty string"),
            _ => None,
        };
        assert_eq!(errors.is_empty(), reason.is_none(), "{faults:#}");
        assert!(errors.iter().all(|error| error.starts_with(reason.unwrap())), "{faults:#}");
    }
}

#[test]
fn the_trees_of_nav2_pass_with_its_node_model() {
    let Some(folder) = shared("nav2/trees") else { return };
    let (registry, model) = (Registry::new(), folder.join("nav2_tree_nodes.xml"));
    let loader =
        Loader::new(&registry).node_files([model.to_str().unwrap()]).entries([("goal".into(), 0.into())]);
    let trees: Vec<_> = std::fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| *path != model)
        .collect();
    assert_eq!(trees.len(), 12);
    for tree in trees {
        assert_says(&lines(&loader.check(tree.to_str().unwrap(), false)), &[]);
    }
}

#[test]
fn a_ros_leafs_settings_are_checked_without_ros() {
    let tree = r#"<Sequence><Script code="t := 1"/>
        <RosPublish topic="a" type="p/msg/T" reliability="sure" depth="0"/>
        <RosSubscribe topic="{t}" type="p/msg/T" durability="long" max_age="{t}" condition="msg >"/>
        <RosAction action="{t}" type="p/action/T" server_timeout="{t}"/></Sequence>"#;
    let expected = [
        ":2:…`reliability` is `reliable` or `best_effort`",
        ":2:…`depth` must be from 1 to 10000",
        ":3:…`topic` must be known when the tree loads",
        ":3:…`durability` is `transient_local` or `volatile`",
        ":3:…`max_age` must be known when the tree loads",
        ":3:…`condition`",
        ":4:…`server_timeout` must be known when the tree loads",
    ];
    assert_says(&check(tree), &expected);
}

#[test]
fn an_unused_tree_may_take_a_ros_leafs_settings_from_its_caller() {
    let unused =
        r#"<BehaviorTree ID="Listen"><RosSubscribe topic="{t}" type="{type}" wait="{w}"/></BehaviorTree>"#;
    assert_says(&check(&crate::support::document_with("<AlwaysSuccess/>", unused)), &[]);
}

#[test]
fn warns_of_a_change_to_a_goal_that_is_never_sent() {
    let warnings = |parent: &str, first: &str, second: &str| {
        let tree = format!(
            r#"<Sequence><Script code="path := 20"/><{parent}>{first}{second}</{parent}></Sequence>"#
        );
        check(&tree).into_iter().filter(|line| line.contains("never sent")).collect::<Vec<_>>()
    };
    let plan = r#"<RateController hz="2"><Script name="plan" code="path += 1"/></RateController>"#;
    let follow = |rest: &str| format!(r#"<RosAction name="follow" action="a" type="p/action/T" {rest}/>"#);
    let once = follow(r#"goal.order="{path}""#);
    let said = [
        "warning: `plan` can change `path` while `follow` runs, and that change is never sent; write update=",
    ];
    assert_says(&warnings("PipelineSequence", plan, &once), &said);
    assert_says(&warnings("ReactiveSequence", plan, &once), &said);
    assert_says(&warnings("Parallel", &once, plan), &said);
    assert_says(&warnings("Parallel", plan, &follow(r#"goal.x="{path.x}""#)), &["`path.x`"]);
    for quiet in [
        warnings("Sequence", plan, &once),
        warnings("PipelineSequence", &once, plan),
        warnings("ReactiveSequence", &format!("<RunOnce>{plan}</RunOnce>"), &once),
        warnings("Parallel", plan, &follow(r#"goal.order="{path}" update="true""#)),
        warnings("Parallel", plan, &follow(r#"goal.order="{path}" update="false""#)),
        warnings("Parallel", "<AlwaysSuccess/>", &follow(r#"goal.order="{path}" result.order="{path}""#)),
    ] {
        assert_eq!(quiet, [""; 0]);
    }
}
