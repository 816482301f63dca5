//! `bt_exec test`, without ROS.

use std::path::Path;
use std::process::Command;

use crate::support::{Folder, assert_says, document, document_with};

const PATROL: &str = "trees/patrol.test.yaml";
const ORDER: &str = "demo/picking/order.test.yaml";

/// The exit code and the output.
fn test(folder: &Folder, arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bt_exec"));
    let output = command
        .arg("test")
        .args(arguments)
        .current_dir(folder.path())
        .env_remove("AMENT_PREFIX_PATH")
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// A copy of the missions that are shipped.
fn missions() -> Folder {
    let (folder, root) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    for entry in ["trees", "config", "demo/picking"]
        .into_iter()
        .flat_map(|name| walkdir::WalkDir::new(root.join(name)))
    {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            folder.write(path.strip_prefix(root).unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        }
    }
    folder
}

#[test]
fn the_shipped_scenarios_pass_and_reach_every_node() {
    let (code, out) = test(&missions(), &[PATROL, ORDER]);
    assert!(code == 0 && !out.contains("no scenario reached"), "{out}");
}

#[test]
fn each_mistake_in_a_mission_is_caught() {
    let (manifest, grasp) = ("demo/picking/nodes.yaml", "demo/picking/trees/grasp.xml");
    for (scenarios, file, right, wrong, says) in [
        (ORDER, manifest, "<Stow/>", "", "expected: Stow…got: Drive…the rule `drives_with_the_arm_in`"),
        (
            ORDER,
            grasp,
            r#""{pre_grasp}" grasp="{grasp}""#,
            r#""{grasp}" grasp="{pre_grasp}""#,
            "`pre_grasp.pose.position.x` is 0.6…not 0.55",
        ),
        (ORDER, manifest, "percentage > level", "percentage < level", "FAILED picks the best detection"),
        (
            PATROL,
            "trees/patrol.xml",
            "percentage > 0.2",
            "percentage < 0.2",
            "FAILED goes round…`x` is 0, not 2",
        ),
    ] {
        let folder = missions();
        let text = std::fs::read_to_string(folder.path().join(file)).unwrap();
        assert_eq!(text.matches(right).count(), 1, "{right}");
        folder.write(file, text.replace(right, wrong));
        let (code, out) = test(&folder, &[scenarios]);
        assert_eq!(code, 1);
        assert_says(&[out], &[says]);
    }
}

/// Runs one scenario, whose body is on line 4.
fn scenario(name: &str, body: &str) -> (Folder, i32, String) {
    let tree = r#"<Fallback><RosAction name="drive" action="d" type="a/B" goal.x="{x}" result.n="{n}"/><Ready/><Park/></Fallback>"#;
    let folder = Folder::new();
    folder.write("a/tree.xml", document(&tree.replace("<Ready/>", r#"<Condition ID="Ready"/>"#)));
    folder.write("a/test.yaml", format!("tree: tree.xml\nset: {{x: 1}}\nscenarios:\n  {name}: {{{body}}}\n"));
    let (code, out) = test(&folder, &["a/test.yaml", "--junit", "results/out.xml"]);
    (folder, code, out)
}

#[test]
fn nothing_passes_by_accident() {
    for (body, says) in [
        ("expcet: SUCCESS", "test.yaml:4: unknown key `expcet`; did you mean `expect`?"),
        ("", "test.yaml:4:…has no `expect`"),
        ("expect: {call: []}", "test.yaml:4:…did you mean `calls`?"),
        ("leaves: {drvie: aborted}, expect: SUCCESS", "test.yaml:4:…did you mean `drive`?"),
        ("leaves: {drive: abroted}, expect: SUCCESS", "test.yaml:4:…did you mean `aborted`?"),
        ("leaves: {drive: {taeks: 1}}, expect: SUCCESS", "test.yaml:4:…did you mean `takes`?"),
        ("leaves: {drive: {set: {zz: 1}}}, expect: SUCCESS", "test.yaml:4: no node uses the key `zz`"),
        ("set: {xx: 2}, expect: SUCCESS", "test.yaml:4: no node uses the key `xx`"),
        ("expect: {calls: [..., Prak, ...]}", "test.yaml:4:…did you mean `Park`?"),
        ("leaves: {drive: {takes: silent}}, expect: SUCCESS", "test.yaml:4:…did you mean `forever`?"),
        ("leaves: {drive: [{at: 2}, {at: 1}]}, expect: SUCCESS", "test.yaml:4: this `at` is earlier"),
        ("rules: {r: {never: ! running('drive')}}, expect: SUCCESS", "test.yaml:4:…put the value in quotes"),
        ("rules: {r: {never: runing('drive')}}, expect: SUCCESS", "test.yaml:4:…did you mean `running`?"),
        ("rules: {r: {never: x and n}}, expect: SUCCESS", "test.yaml:4:…which is written `&&`"),
        (
            "rules: {r: {whenever: x, then: n, within: 2s}}, expect: SUCCESS",
            "test.yaml:4:…does not count seconds",
        ),
        ("expect: {calls: []}", "expected: no more calls…got: drive {goal.x: 1}…tick 1"),
        ("expect: {calls: [drive: {goal.y: 1}]}", "there is no `goal.y`"),
        ("leaves: {drive: {result.n: 2}}, expect: {blackboard: {n: 3}}", "`n` is 2, not 3"),
        ("leaves: {Park: aborted}, expect: SUCCESS", "`Park`…it never was"),
        ("leaves: {drive: aborted}, expect: SUCCESS", "Ready…an answer under `leaves`"),
        ("leaves: {drive: running}, max_ticks: 50, expect: STOPPED", "still running after 50 ticks"),
        (
            "leaves: {drive: {takes: 9, halt_takes: forever}}, stop: 1, expect: STOPPED",
            "left behind…is stuck",
        ),
        (r#"rules: {r: {never: "started('drive')"}}, expect: SUCCESS"#, "the rule `r`…tick 1 broke that"),
    ] {
        let (_, code, out) = scenario("one", body);
        assert_eq!(code, 1, "{body}: {out}");
        assert_says(&[out], &[says]);
    }
}

#[test]
fn a_rule_cannot_ask_whether_a_topic_is_live() {
    let folder = Folder::new();
    folder.write("tree.xml", document(r#"<RosSubscribe name="ok" topic="t" type="a/B"/>"#));
    folder.write(
        "test.yaml",
        "tree: tree.xml\nrules: {r: {never: live('ok')}}\nscenarios: {one: {expect: FAILURE}}",
    );
    let (code, out) = test(&folder, &["test.yaml"]);
    assert_eq!(code, 1, "{out}");
    assert_says(&[out], &["test.yaml:2: `ok` has no goal…did you mean `running`?"]);
}

#[test]
fn nodes_that_no_scenario_reached_are_listed() {
    let (_, code, out) = scenario("one", "expect: {calls: [d: {goal: {x: 1}}]}");
    assert_eq!(code, 0, "{out}");
    assert_says(
        &[out],
        &[
            "no scenario reached /Main/Fallback/Ready…no scenario reached /Main/Fallback/Park…1 passed, 0 failed",
        ],
    );
}

#[test]
fn junit_keeps_the_users_text_as_text() {
    let (folder, ..) = scenario(r#""<a> & \"b\" \e""#, "expect: FAILURE");
    let xml = std::fs::read_to_string(folder.path().join("results/out.xml")).unwrap();
    assert_says(
        &[xml],
        &[
            r#"tests="1" failures="1" errors="0"…name="&lt;a&gt; &amp; &quot;b&quot; \u{1b}"…expected FAILURE, got SUCCESS"#,
        ],
    );
}

#[test]
fn scenarios_that_did_not_run_are_not_taken_for_missing_coverage() {
    let (folder, _, out) = scenario("one", "expect: {calls: [Prak]}");
    assert!(out.contains("ERROR") && !out.contains("no scenario reached"), "{out}");
    let (code, out) = test(&folder, &["a/test.yaml", "--only", "two"]);
    assert!(code == 1 && out.contains("no scenario's name has `two`"), "{out}");
}

#[test]
fn a_failure_says_what_to_change() {
    let folder = Folder::new();
    let main = r#"<Finally><SubTree ID="Job"/><RosService name="brake" service="b" type="a/B"/></Finally>"#;
    let job = r#"<BehaviorTree ID="Job"><RosAction name="drive" action="d" type="a/B"/></BehaviorTree>"#;
    folder.write("tree.xml", document_with(main, job));
    for (body, says) in [
        ("leaves: {Job: failed, drive: failed}", "`drive` matches no node…`Job` is stubbed whole"),
        ("leaves: {brake: aborted}", "its outcomes are running, succeeded, failed, timed_out, lost"),
        ("leaves: {drive: running, brake: lost}, stop: 1", "HALTING  brake FAILURE (/b is gone)"),
    ] {
        folder
            .write("test.yaml", format!("tree: tree.xml\nscenarios:\n  one: {{{body}, expect: SUCCESS}}\n"));
        assert_says(&[test(&folder, &["test.yaml"]).1], &[says]);
    }
}
