//! Nav2's nodes: their ports, its stock trees, and their logic.

mod bench;
mod logic;

use std::collections::BTreeMap;
use std::time::Duration;

use bt_exec::sim::{Outcomes, Sim};
use bt_exec::{Loader, Registry, Status};
use quick_xml::events::Event;

use crate::support::{assert_says, document, lines, shared, step};

fn registry() -> Registry {
    let mut registry = Registry::new();
    bt_exec::nav2::add_nodes(&mut registry);
    registry
}

/// Each node of a model, with each port's tag and default.
fn ports(model: &str) -> BTreeMap<String, BTreeMap<String, (String, Option<String>)>> {
    let (mut reader, mut nodes, mut id) =
        (quick_xml::Reader::from_str(model), BTreeMap::new(), String::new());
    loop {
        let element = match reader.read_event().unwrap() {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => return nodes,
            _ => continue,
        };
        let get = |name| element.try_get_attribute(name).unwrap().map(|found| found.value.to_string());
        if let Some(found) = get("ID") {
            id = found;
            nodes.insert(id.clone(), BTreeMap::new());
        } else if let Some(name) = get("name") {
            nodes.get_mut(&id).unwrap().insert(name, (element.name().0.to_string(), get("default")));
        }
    }
}

#[test]
fn every_node_has_the_ports_and_defaults_of_nav2s_model() {
    let Some(file) = shared("nav2/trees/nav2_tree_nodes.xml") else { return };
    let theirs = ports(&std::fs::read_to_string(file).unwrap());
    let ours = ports(&Loader::new(&registry()).model().unwrap());
    assert_eq!(theirs.len(), 65);
    for (id, ports) in theirs {
        for (name, (tag, default)) in ports {
            let (our_tag, our_default) = ours[&id].get(&name).unwrap_or_else(|| panic!("{id} has no {name}"));
            assert_eq!(*our_tag, tag, "{id}.{name}");
            let Some(default) = default else { continue };
            let default =
                default.replace("&quot;", "").replace("numeric_limits&lt;double&gt;::infinity()", "inf");
            let our_default = our_default.clone().unwrap_or_default();
            let is_same_number = default.parse::<f64>().is_ok_and(|number| our_default.parse() == Ok(number));
            assert!(is_same_number || our_default == default, "{id}.{name} is {our_default}, not {default}");
        }
    }
}

fn rehearse(tree: &str, outcomes: &str) -> Sim {
    let goal =
        bt_exec::yaml::parse_value("{header: {frame_id: map}, pose: {position: {x: 3}}}", 100).unwrap();
    let registry = registry();
    let loader =
        Loader::new(&registry).entries([("goals".into(), vec![goal.clone()].into()), ("goal".into(), goal)]);
    let sim = Sim::load(&loader, tree, &Outcomes::parse(outcomes).unwrap(), Duration::from_millis(10), true);
    sim.unwrap_or_else(|faults| panic!("{faults:#}"))
}

#[test]
fn each_stock_tree_can_be_rehearsed_and_saved() {
    let Some(folder) = shared("nav2/trees") else { return };
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path().display().to_string());
    let trees: Vec<_> = files.filter(|file| !file.ends_with("nav2_tree_nodes.xml")).collect();
    assert_eq!(trees.len(), 12);
    for tree in trees {
        let mut sim = rehearse(&tree, "{'*': S, follow_path: RRS}");
        assert_eq!(lines(sim.warnings()), [""; 0]);
        let mut tick = || {
            sim.tree_mut().save().unwrap();
            sim.tick().unwrap()
        };
        let end = (0..10).map(|_| tick()).find(|status| status.is_finished());
        assert_eq!(end, (!tree.ends_with("follow_point.xml")).then_some(Status::Success), "{tree}");
    }
}

#[test]
fn a_pipeline_plans_at_its_rate_in_either_format() {
    let tree = document(
        r#"<PipelineSequence><RateController hz="2"><ComputePathToPose goal="{goal}" path="{path}"/></RateController>
        <FollowPath path="{path}" controller_id="FollowPath"/></PipelineSequence>"#,
    );
    for tree in [tree.replace(r#"BTCPP_format="4""#, ""), tree] {
        let mut sim = rehearse(&tree, "{compute_path_to_pose: RS*, follow_path: R}");
        let mut starts = Vec::new();
        while sim.now() < Duration::from_millis(1600) {
            if step(&mut sim).contains("compute_path_to_pose:R") {
                starts.push(sim.now().as_millis());
            }
        }
        assert_eq!(starts, [0, 510, 1020, 1530]);
    }
}

#[test]
fn faults_say_what_to_write() {
    let check = |tree| lines(&Loader::new(&registry()).check(&document(tree), false));
    assert_says(
        &check("<OpenDoor/>"),
        &["unknown node `OpenDoor`…C++ plugins cannot be loaded…manifest…`nodes`"],
    );
    assert_says(&check(r#"<GoalReached goal="0;map;1;2"/>"#), &[":1:…`goal`…0;map;1.5;2;0;0;0;0;1"]);
    assert_says(&check(r#"<TruncatePath input_path="0;map;1"/>"#), &[":1:…`input_path`…nine values"]);
    assert_says(
        &check(r#"<SpeedController min_rate="0"><Wait/></SpeedController>"#),
        &["`min_rate`…a rate above 0"],
    );
    assert_says(&check("<ClearEntireCostmap/>"), &["needs the port `service_name`"]);
}
