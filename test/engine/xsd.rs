//! `bt_exec model --xsd`, as xmllint reads it.

use std::io::Write;
use std::process::Command;

use crate::support::{Folder, document};

/// Whether each tree is valid. `None` without xmllint.
fn validate(folder: &Folder, manifests: &[&str], trees: &[String]) -> Option<Vec<bool>> {
    let schema = folder.write("trees.xsd", folder.run(&[&["model", "--xsd"], manifests].concat()).out);
    let Ok(output) = Command::new("xmllint").args(["--noout", "--schema", &schema]).args(trees).output()
    else {
        std::io::stderr().write_all(b"skipped: xmllint is not installed\n").unwrap();
        return None;
    };
    let said = String::from_utf8(output.stderr).unwrap();
    println!("{said}");
    assert!(!said.contains("failed to compile"));
    Some(trees.iter().map(|tree| said.contains(&format!("{tree} validates"))).collect())
}

#[test]
fn the_shipped_trees_are_valid() {
    let root = env!("CARGO_MANIFEST_DIR");
    let manifests = ["demo_nodes", "nav2"].map(|name| format!("{root}/config/{name}.yaml"));
    let trees = ["demo", "fetch", "hello", "patrol"].map(|name| format!("{root}/trees/{name}.xml"));
    let Some(valid) = validate(&Folder::new(), &[&manifests[0], &manifests[1]], &trees) else { return };
    assert_eq!(valid, [true; 4]);
}

#[test]
fn the_schema_refuses_mistakes_and_nothing_else() {
    const NODES: &str = r#"
constants: {TRIES: 3}
Twice: {tree: '<Repeat num_cycles="2"><Child/></Repeat>', description: 'a <b> & "c"'}
Say: {publish: t, type: std_msgs/msg/String, ports: {text: msg.data}}"#;
    let cases = [
        (r#"<Twice name="a" _skipIf="x" _description="y"><Say text="hi">  </Say></Twice>"#, true),
        (r#"<Repeat num_cycles="TRIES"><Sleep msec="1.5s"/></Repeat>"#, true),
        (r#"<Repeat num_cycles="-1"><Action ID="Sleep" msec="{wait}"/></Repeat>"#, true),
        (r#"<RosAction action="a" type="p/action/T" goal.pose.x="1" result.y="{y}" urgent="true"/>"#, true),
        (r#"<SubTree ID="Any name" _autoremap="true" port="{=}"/>"#, true),
        ("<Sequense><AlwaysSuccess/></Sequense>", false),
        (r#"<Action ID="Slep" msec="1"/>"#, false),
        (r#"<Say txt="hi"/>"#, false),
        ("<Sleep/>", false),
        (r#"<Sleep msec="soon"/>"#, false),
        (r#"<Sleep msec="-1"/>"#, false),
        (r#"<AlwaysSuccess _skipif="x"/>"#, false),
        (r#"<Precondition if="x" else="FAIL"><AlwaysSuccess/></Precondition>"#, false),
        (r#"<Loop queue="1;2" value="item"><AlwaysSuccess/></Loop>"#, false),
        (r#"<RosAction type="p/action/T"/>"#, false),
        ("<Twice><AlwaysSuccess/><AlwaysSuccess/></Twice>", false),
        ("<IfThenElse><AlwaysSuccess/></IfThenElse>", false),
        ("<AlwaysSuccess><AlwaysSuccess/></AlwaysSuccess>", false),
        ("<AlwaysSuccess/><AlwaysSuccess/>", false),
    ];
    let folder = Folder::new();
    let write =
        |(index, (body, _)): (usize, &(&str, bool))| folder.write(&format!("{index}.xml"), document(body));
    let trees: Vec<_> = cases.iter().enumerate().map(write).collect();
    let Some(valid) = validate(&folder, &[&folder.write("nodes.yaml", NODES)], &trees) else { return };
    for ((body, expected), valid) in cases.into_iter().zip(valid) {
        assert_eq!(valid, expected, "{body}");
    }
}

#[test]
fn the_node_model_has_only_ports_that_behaviortree_cpp_allows() {
    let folder = Folder::new();
    folder.write("in.xml", r#"<TreeNodesModel><Action ID="A"><input_port name="a.b"/><input_port name="c"/></Action></TreeNodesModel>"#);
    let model = folder.run(&["model", "in.xml"]).out;
    assert!(model.contains(r#"name="c""#) && !model.contains("a.b"), "{model}");
}
