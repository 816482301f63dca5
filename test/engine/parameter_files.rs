//! `check` and `sim` see what the node will see.

use crate::support::{Folder, assert_says, document, document_with};

fn project(node: &str, parameters: &str) -> Folder {
    let folder = Folder::new();
    let real = r#"<BehaviorTree ID="Real"><Sequence><Door/><SubTree ID="Wait" steps="{steps}"/></Sequence></BehaviorTree>"#;
    folder.write("tree.xml", document_with("<AlwaysFailure/>", real));
    folder.write(
        "lib/wait.xml",
        r#"<root BTCPP_format="4"><BehaviorTree ID="Wait"><Sleep msec="{steps}"/></BehaviorTree></root>"#,
    );
    folder.write("nodes.yaml", "Door: {publish: '{robot.door}', type: std_msgs/msg/Empty}");
    let common = "tree: tree.xml, main_tree: Real, nodes: [nodes.yaml], trees: [lib]";
    folder.write("p.yaml", format!("{node}: {{ros__parameters: {{{common}, {parameters}}}}}"));
    folder
}

#[test]
fn the_file_gives_the_tree_its_nodes_folders_entries_and_served_keys() {
    let serve = "serve: {action: go, type: test_msgs/action/Fibonacci, goal: {order: steps}}";
    let folder = project("/**", &format!("blackboard: {{robot: {{door: a}}}}, {serve}"));
    assert_eq!(folder.run(&["check", "--params-file", "p.yaml"]).out, "ok\n");
    let folder = project("/**", "blackboard: {robot: {door: a}}");
    assert_says(
        &[folder.run(&["check", "--params-file", "p.yaml"]).out],
        &["`steps` is read but never written"],
    );
}

#[test]
fn arguments_override_the_file() {
    let folder = project("/a/bt_exec", "blackboard: {steps: 1000}, tick_rate: 2");
    folder.write("o.yaml", "Door: RS");
    let sim = |more: &[&str]| {
        folder.run(&[&["sim", "--params-file", "p.yaml", "--outcomes", "o.yaml"], more].concat())
    };
    assert_says(&[sim(&["--node-name", "/a/bt_exec"]).out], &["SUCCESS after…1.500 s"]);
    assert_says(
        &[sim(&["--node-name", "/a/bt_exec", "--set", "steps=3000"]).out],
        &["SUCCESS after…3.500 s"],
    );
    assert_says(&[sim(&["--node-name", "/a/bt_exec", "--main", "Main"]).out], &["FAILURE after 1 tick"]);
    assert_says(&[sim(&[]).err], &["no parameter file gives /bt_exec a `tree`"]);
}

#[test]
fn what_the_node_refuses_is_refused() {
    for (parameters, error) in [
        ("tick_rate: fast", "`tick_rate` must be a number"),
        ("serve: {action: go, type: test_msgs/action/Fibonacci, goal: {ordre: n}}", "`serve.goal.ordre`"),
        ("treez: [a]", "warning: unknown parameter `treez`"),
        ("a: [", "p.yaml"),
    ] {
        let ran = project("/**", parameters).run(&["check", "--params-file", "p.yaml"]);
        assert!(ran.code == 1 && ran.err.contains(error), "{ran:?}");
    }
}

#[test]
fn the_tree_is_checked_against_the_served_action() {
    for (serve, error) in [
        ("type: test_msgs/action/Fibonacci, goal: {order: stpes}", "the tree never reads `stpes`"),
        (
            "type: test_msgs/action/NestedMessage, goal: {nested_field: steps}",
            "`msec`: `steps` is a test_msgs/msg/",
        ),
    ] {
        let folder =
            project("/**", &format!("blackboard: {{robot: {{door: a}}}}, serve: {{action: go, {serve}}}"));
        let ran = folder.run(&["check", "--params-file", "p.yaml"]);
        assert!(ran.code == 1 && ran.out.contains(error), "{ran:?}");
    }
}

#[test]
fn what_must_be_known_at_load_cannot_come_from_a_script() {
    let subscribe = ["topic", "type", "reliability", "durability", "depth", "max_age", "wait"];
    let action = ["type", "server_timeout", "halt_timeout", "urgent"];
    let leaves = [
        ("RosSubscribe", [("topic", "t"), ("type", "std_msgs/msg/Empty")], &subscribe[..]),
        ("RosAction", [("action", "a"), ("type", "test_msgs/action/Fibonacci")], &action[..]),
    ];
    for (leaf, needed, ports) in leaves {
        for port in ports {
            let others = needed.iter().filter(|(name, _)| name != port);
            let others: String = others.map(|(name, value)| format!(r#" {name}="{value}""#)).collect();
            let tree =
                format!(r#"<Sequence><Script code="k := '1'"/><{leaf} {port}="{{k}}"{others}/></Sequence>"#);
            let ran = Folder::new().run(&["check", &document(&tree)]);
            assert_says(&[ran.out], &[&format!("error: `{port}` must be known when the tree loads")]);
        }
    }
}

#[test]
fn a_rehearsal_has_the_files_timeouts() {
    let folder = project("/**", "server_timeout: 30, halt_timeout: 0.5");
    let sim = |xml: &str, outcomes: &str| {
        folder.write("o.yaml", outcomes);
        folder
            .run(&[
                "sim",
                &document(xml),
                "--main",
                "Main",
                "--params-file",
                "p.yaml",
                "--outcomes",
                "o.yaml",
            ])
            .out
    };
    let call = r#"<RosService service="s" type="std_srvs/srv/Empty"/>"#;
    assert_says(&[sim(call, "s: {takes: 20}")], &["SUCCESS after…20.000 s"]);
    assert_says(&[sim(call, "s: timed_out")], &["FAILURE after…30.000 s"]);
    let goal = r#"<Timeout msec="100"><RosAction action="a" type="test_msgs/action/Fibonacci"/></Timeout>"#;
    assert_says(&[sim(goal, "a: {takes: 9, halt_takes: 2}")], &["is stuck…500ms"]);
}
