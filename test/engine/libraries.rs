//! Libraries of nodes, and what a manifest can say beside its nodes.

use crate::support::{Folder, Ran, assert_says, document};

/// Rehearses `tree` with the manifest, and with more arguments.
fn sim(manifest: &str, tree: &str, more: &[&str]) -> Vec<String> {
    let folder = Folder::new();
    let manifest = folder.write("nodes.yaml", manifest);
    let Ran { out, err, .. } = folder.run(&[&["sim", &document(tree), "--nodes", &manifest], more].concat());
    vec![out + &err]
}

#[test]
fn a_library_is_there_only_when_it_is_asked_for() {
    let tree = "<GlobalUpdatedGoal/>";
    assert_says(&sim("{}", tree, &[]), &["unknown node"]);
    assert_says(&sim("{}", tree, &["--nodes", "nav2"]), &["SUCCESS after 1 tick"]);
    assert_says(&sim("libraries: [nav2]", tree, &[]), &["SUCCESS after 1 tick"]);
    assert_says(&sim("libraries: nav2", tree, &["--nodes", "nav2"]), &["SUCCESS after 1 tick"]);
    assert_says(
        &sim("\nlibraries: [nav3]", tree, &[]),
        &["nodes.yaml:2:…no library `nav3`; did you mean `nav2`?"],
    );
}

#[test]
fn a_failure_inside_a_librarys_node_is_shown_where_the_node_is_used() {
    let folder = Folder::new();
    let (tree, outcomes) =
        (folder.write("tree.xml", document("\n<Spin/>")), folder.write("o.yaml", "spin: F"));
    let ran = folder.run(&["sim", &tree, "--nodes", "nav2", "--outcomes", &outcomes]);
    assert_says(&[ran.out], &["/Spin/Nav2Request/spin (…tree.xml:2)"]);
}

#[test]
fn a_users_node_replaces_a_librarys() {
    let manifest = "{libraries: [nav2], Wait: {script: 'true'}, GoalUpdated: {script: 'true'}}";
    assert_says(&sim(manifest, "<Sequence><Wait/><GoalUpdated/></Sequence>", &[]), &["SUCCESS after 1 tick"]);
}

#[test]
fn a_manifests_entries_yield_to_those_that_are_given() {
    let manifest = "{libraries: [nav2], blackboard: {global_frame: world, laps: 2}}";
    let tree = r#"<Fail reason="{global_frame} {robot_base_frame} {laps}"/>"#;
    assert_says(&sim(manifest, tree, &[]), &["world base_link 2"]);
    assert_says(&sim(manifest, tree, &["--set", "laps=3"]), &["world base_link 3"]);
    assert_says(&sim("blackboard: [1]", "<AlwaysSuccess/>", &[]), &["nodes.yaml:1:…expected a mapping"]);
}

#[test]
fn a_port_can_have_another_name() {
    let manifest = "Put: {script: 'value := 4', ports: {value: {direction: out, also: number}}}";
    assert_says(&sim(manifest, r#"<Put number="{=}"/>"#, &[]), &["number = 4"]);
    assert_says(
        &sim(manifest, r#"<Put number="{a}" value="{b}"/>"#, &[]),
        &["`number` is another name for `value`"],
    );
}

#[test]
fn an_input_that_is_left_out_leaves_out_the_attributes_that_it_feeds() {
    let manifest = r#"Try: {tree: '<Precondition if="false" else="{gives}"><Child/></Precondition>', ports: {gives: {required: false}}}"#;
    assert_says(
        &sim(manifest, "<Try><AlwaysSuccess/></Try>", &[]),
        &["FAILURE after 1 tick…`false` is false"],
    );
    assert_says(
        &sim(manifest, "<Try gives='SUCCESS'><AlwaysFailure/></Try>", &[]),
        &["SUCCESS after 1 tick"],
    );
}
