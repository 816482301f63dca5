//! Manifests and node models.

use std::sync::{Arc, Mutex};

use bt_exec::catalog::{RosBackend, RosLeaf, Spec};
use bt_exec::source::Fault;
use bt_exec::{Built, Loader, Registry};

use crate::support::{Folder, assert_says, document, document_with, lines};

const MANIFEST: &str = "\
GoTo:
  description: Drives <somewhere> & stops
  action: navigate
  type: p/action/Navigate
  server_timeout: 2.5
  goal.stamp: now
  goal.limits: {speed: 0.5, tags: [a, b]}
  ports:
    x: {field: goal.pose.x, required: true, description: Metres}
    frame: {field: goal.frame, default: map}
    target: {field: goal.target, default: {target}}
    left: feedback.left
";

/// Notes what a RosAction is given.
struct Recorder(Arc<Mutex<Vec<String>>>);

impl RosBackend for Recorder {
    fn build(&self, _: RosLeaf, spec: &mut Spec) -> Result<Built, Fault> {
        let mut sink = self.0.lock().unwrap();
        sink.extend(["action", "server_timeout"].map(|port| format!("{port}={}", spec.text(port).unwrap())));
        for field in [spec.fields("goal"), spec.fields("feedback")].concat() {
            sink.push(format!("{}={}", field.attribute, spec.text(&field.attribute).unwrap()));
            if field.path == "wrong" {
                return Err(spec.fault(&field.attribute, "no such field"));
            }
        }
        Ok(Built::placeholder())
    }
}

/// What the RosAction behind `tree` is given.
fn expanded(manifest: impl AsRef<[u8]>, tree: &str) -> Result<Vec<String>, Vec<String>> {
    let (folder, seen) = (Folder::new(), Arc::new(Mutex::new(Vec::new())));
    let mut registry = Registry::new();
    registry.set_ros_backend(Recorder(seen.clone()));
    let loader = Loader::new(&registry)
        .node_files([folder.write("nodes.yaml", manifest)])
        .supplied_keys(["target".into(), "x".into()]);
    loader.load(&document(tree)).map_err(|faults| lines(&faults))?;
    let mut seen = seen.lock().unwrap().clone();
    seen.sort();
    Ok(seen)
}

#[test]
fn ports_become_the_fields_that_they_stand_for() {
    let expected = [
        "action=navigate",
        "feedback.left={left}",
        "goal.frame=map",
        r#"goal.limits={"speed":0.5,"tags":["a","b"]}"#,
        "goal.pose.x=2.0",
        "goal.stamp=now",
        "goal.target={target}",
        "server_timeout=2.5",
    ];
    for saved in [MANIFEST.to_owned(), format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n"))] {
        assert_eq!(expanded(saved, r#"<GoTo x="2.0" left="{=}"/>"#).unwrap(), expected);
    }
}

#[test]
fn a_tree_overrides_defaults_and_timeouts() {
    let given =
        expanded(MANIFEST, r#"<GoTo x="{x}" frame="odom" action="other" server_timeout="9"/>"#).unwrap();
    for expected in ["goal.frame=odom", "goal.pose.x={x}", "action=other", "server_timeout=9"] {
        assert!(given.contains(&expected.to_owned()), "{given:?}");
    }
}

#[test]
fn a_use_is_checked_against_the_manifests_ports() {
    let faults = expanded(MANIFEST, "<Sequence>\n<GoTo/>\n<GoTo x=\"1\" fram=\"a\" left=\"3\"/></Sequence>")
        .unwrap_err();
    assert_says(
        &faults,
        &[":2:…`GoTo` needs the port `x`", ":3:…did you mean `frame`?", ":3:…`left` is an output"],
    );
}

#[test]
fn a_fault_in_a_field_names_both_the_tree_and_the_manifest() {
    let faults = expanded(MANIFEST.replace("goal.pose.x", "goal.wrong"), r#"<GoTo x="1"/>"#).unwrap_err();
    assert_says(&faults, &["<text>:1:…no such field (declared at …nodes.yaml:9)"]);
}

#[test]
fn faults_in_a_manifest_give_its_line() {
    for (old, new, fault) in [
        ("  action: navigate\n", "", ":1:…exactly one of `action`"),
        ("  type: p/action/Navigate\n", "", ":1:…`GoTo` needs `type`"),
        ("server_timeout", "server_timout", ":5:…did you mean `server_timeout`?"),
        ("2.5", "soon", ":5:…expected a number of seconds"),
        ("default: map", "defualt: map", ":10:…did you mean `default`?"),
        ("feedback.left", "fedback.left", ":12:…did you mean `feedback`?"),
        ("feedback.left", "goal.frame", ":12:…`frame` already stands for"),
        ("    left:", "    name:", ":12:…cannot be the name of a port"),
        ("    left:", "    frame:", ":12:…`frame` is given twice"),
        ("  ports:", "\tports:", ":8:…a tab"),
        ("  action", "\taction", ":3:…a tab"),
        ("  description", "\tdescription", ":2:…a tab"),
        ("  type", "\u{a0} type", ":4:…no-break space"),
        ("type: ", "type:\u{a0}", ":4:…no-break space"),
        ("2.5", "5000", ":5:…`5000ms`…ambiguous"),
        ("GoTo:", "Sequence:", ":1:…built-in node"),
    ] {
        assert_says(
            &expanded(MANIFEST.replace(old, new), "<AlwaysSuccess/>").unwrap_err(),
            &[&format!("nodes.yaml…{fault}")],
        );
    }
}

#[test]
fn the_model_declares_what_the_manifest_does() {
    let folder = Folder::new();
    folder.write("nodes.yaml", MANIFEST);
    let model = folder.run(&["model", "--nodes", "nodes.yaml"]).out;
    for expected in [
        r#"<input_port name="x">Metres</input_port>"#,
        r#"<input_port name="frame" default="map">"#,
        r#"<output_port name="left">"#,
        r#"<input_port name="server_timeout" type="double" default="2.5">"#,
        "Drives &lt;somewhere&gt; &amp; stops",
        r#"<Control ID="RecoveryNode">"#,
    ] {
        assert!(model.contains(expected), "{model}");
    }
    assert!(!model.contains(r#"ID="Sequence""#));

    let registry = Registry::new();
    let loader = Loader::new(&registry)
        .node_files([folder.write("model.xml", model)])
        .supplied_keys(["target".into()]);
    assert_says(
        &lines(&loader.check(&document(r#"<GoTo x="1" y="2"/>"#), false)),
        &["`GoTo` has no port `y`"],
    );
    assert_says(&lines(&loader.load(&document("<GoTo/>")).err().unwrap()), &["only in a node model"]);
}

#[test]
fn a_description_may_be_blank() {
    let manifest = MANIFEST.replace("Drives <somewhere> & stops", "").replace("Metres", "");
    assert!(expanded(manifest, r#"<GoTo x="1"/>"#).is_ok());
}

#[test]
fn a_large_server_timeout_needs_a_unit_which_a_port_can_give() {
    let timeout = |manifest: &str, tree: &str| expanded(manifest, tree).map(|mut given| given.pop().unwrap());
    let bare = r#"<GoTo x="1" server_timeout="5000"/>"#;
    assert_says(&timeout(MANIFEST, bare).unwrap_err(), &["<text>:1:…`server_timeout`…ambiguous"]);
    assert_eq!(timeout(MANIFEST, &bare.replace("5000", "5000ms")).unwrap(), "server_timeout=5000ms");

    let manifest = format!("{MANIFEST}    server_timeout: {{unit: ms}}\n");
    assert_eq!(timeout(&manifest, bare).unwrap(), "server_timeout=5000ms");
    assert_eq!(timeout(&manifest, &bare.replace("5000", "2s")).unwrap(), "server_timeout=2s");
    assert_eq!(timeout(&manifest, r#"<GoTo x="1"/>"#).unwrap(), "server_timeout=2.5");
    let others = r#"<BehaviorTree ID="Go"><GoTo x="1" target="a" server_timeout="{t}"/></BehaviorTree>"#;
    let by_key = document_with(r#"<SubTree ID="Go" t="20"/>"#, others);
    assert_eq!(timeout(&manifest, &by_key).unwrap(), "server_timeout=20ms");
}

#[test]
fn a_port_feeds_several_fields_or_nothing() {
    let manifest = "Go: {action: a, type: p/T, server_timeout: 1, goal.a: '{p.x}', goal.b: '{p}', ports: {p: in, spare: }}";
    assert_eq!(
        expanded(manifest, r#"<Go p="{x}" spare="1"/>"#).unwrap()[1..3],
        ["goal.a={x.x}", "goal.b={x}"]
    );
    assert_eq!(expanded(manifest, r#"<Go p="{x: 2}"/>"#).unwrap()[1..3], ["goal.a=2", "goal.b={x: 2}"]);
    assert_eq!(expanded(manifest, "<Go/>").unwrap().len(), 2);
}

#[test]
fn a_node_may_take_a_name_that_its_files_format_leaves_free() {
    let manifest = |id: &str| {
        format!("{id}: {{action: own, type: p/T, server_timeout: 1, ports: {{seconds: goal.order}}}}")
    };
    let format3 = |body: &str| format!(r#"<root><BehaviorTree ID="Main">{body}</BehaviorTree></root>"#);
    let own = ["action=own", "goal.order=2.0", "server_timeout=1"];
    assert_eq!(expanded(manifest("Sleep"), &format3(r#"<Action ID="Sleep" seconds="2.0"/>"#)).unwrap(), own);
    for id in ["SequenceStar", "BlackboardCheckInt", "RoundRobin", "While", "RosAction"] {
        assert_eq!(expanded(manifest(id), &format!(r#"<{id} seconds="2.0"/>"#)).unwrap(), own);
    }
    assert!(expanded(manifest("Sleep"), r#"<Sleep msec="1"/>"#).unwrap().is_empty());
    let star = format3("<SequenceStar><AlwaysSuccess/></SequenceStar>");
    assert!(expanded(manifest("SequenceWithMemory"), &star).unwrap().is_empty());
}
