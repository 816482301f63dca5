//! Types that are followed through the blackboard.

use bt_exec::source::Severity;
use bt_exec::{Loader, Registry};

use crate::support::{Folder, assert_says, document_with};

const NODES: &str = r#"
Plan:  {subscribe: plan, type: nav_msgs/msg/Path, wait: 5, ports: {path: msg}}
Pose:  {publish: a, type: geometry_msgs/msg/Pose, ports: {it: msg}}
First: {script: "item := list[0]", ports: {list: in, item: out}}
Each:  {tree: '<Loop queue="{of.poses}" value="{item}"><Child/></Loop>', ports: {of: in, item: out}}
"#;

const SUBTREE: &str = r#"<BehaviorTree ID="Send"><Pose it="{target}"/></BehaviorTree>"#;

/// The errors in `body`, which follows a leaf that writes a path to `plan`.
fn errors(body: &str) -> Vec<String> {
    let (folder, mut registry) = (Folder::new(), Registry::new());
    bt_exec::ros::register_checks(&mut registry);
    let tree = document_with(&format!(r#"<Sequence><Plan path="{{plan}}"/>{body}</Sequence>"#), SUBTREE);
    let loader = Loader::new(&registry).node_files([folder.write("nodes.yaml", NODES)]);
    loader.check(&tree, true).of(Severity::Error).map(ToString::to_string).collect()
}

fn script(code: &str) -> String {
    format!(r#"<Script code="{code}"/>"#)
}

fn publish(ty: &str, attributes: &str) -> String {
    format!(r#"<RosPublish topic="t" type="{ty}" {attributes}/>"#)
}

const SEND: &str = r#"<Pose it="{p}"/>"#;

#[test]
fn wiring_that_cannot_fit_is_refused_with_both_types() {
    let tree = r#"
        <RosPublish topic="a" type="geometry_msgs/msg/Pose" msg="{plan.poses}"/>
        <RosPublish topic="a" type="geometry_msgs/msg/Pose" msg="{plan.poses[0].psoe}"/>
        <RosPublish topic="a" type="geometry_msgs/msg/Pose" msg="{plan.poses[0]}"/>"#;
    assert_says(
        &errors(tree),
        &[
            ":2:…`plan.poses` is a list of geometry_msgs/msg/PoseStamped, which does not fit a geometry_msgs/msg/Pose",
            ":3:…has no field `psoe`; did you mean `pose`?",
            ":4:…`plan.poses[0]` is a geometry_msgs/msg/PoseStamped…its field `pose` does",
        ],
    );
}

#[test]
fn a_type_passes_through_loops_copies_remaps_scripts_and_manifests() {
    for body in [
        format!(r#"<Loop queue="{{plan.poses}}" value="{{p}}">{SEND}</Loop>"#),
        format!(r#"<Each of="{{plan}}" item="{{p}}">{SEND}</Each>"#),
        format!(r#"<First list="{{plan.poses}}" item="{{p}}"/>{SEND}"#),
        format!(r#"<SetBlackboard output_key="p" value="{{plan.poses[1]}}"/>{SEND}"#),
        r#"<SubTree ID="Send" target="{plan.poses[i]}"/>"#.into(),
        script("target := plan.poses[0]") + r#"<SubTree ID="Send" _autoremap="true"/>"#,
        script("p := max_by(filter(plan.poses, q -> q.pose.position.x > 0), q -> q.pose.position.y)") + SEND,
        script("p := plan.poses[0]; p.pose.position.x = 1; ok := exists(p)") + SEND,
        script("p := stamped(pose(1, 2, 0), 'map')") + SEND,
    ] {
        assert_says(&errors(&body), &["is a geometry_msgs/msg/PoseStamped, which does not fit"]);
    }
}

#[test]
fn ports_fields_and_conditions_say_what_they_need() {
    let subscribe = |condition| {
        format!(r#"<RosSubscribe topic="t" type="nav_msgs/msg/Path" wait="1" condition="{condition}"/>"#)
    };
    for (body, error) in [
        (r#"<Sleep msec="{plan.header}"/>"#.into(), "`msec`…no number"),
        (r#"<Loop queue="{plan}" value="{p}"><AlwaysSuccess/></Loop>"#.into(), "`queue`…no list"),
        (r#"<ScriptCondition code="plan.header"/>"#.into(), "no number"),
        (r#"<AlwaysSuccess _skipIf="plan.poses == 0"/>"#.into(), "`_skipIf`: `plan.poses` is a list"),
        (script("x := plan.poses.pose"), "name an item"),
        (script("x := plan.header.frame_id[0]"), "a string, which has no items"),
        (script("plan.haeder.frame_id = 'map'"), "did you mean `header`?"),
        (subscribe("plan.heder.frame_id == 'a'"), "did you mean `header`?"),
        (subscribe("any(msg.poses, p -> p.pose.x > 0)"), "`msg.poses[].pose`…no field `x`"),
        (script("p := 0; p += 1") + SEND, "`p` is a number"),
        (format!(r#"<LoopInt queue="1;2" value="{{p}}">{SEND}</LoopInt>"#), "`p` is a number"),
        (
            publish("geometry_msgs/msg/PoseArray", r#"msg.poses="{plan.poses}""#),
            "fit a list of geometry_msgs/msg/Pose",
        ),
    ] {
        assert_says(&errors(&body), &[error]);
    }
}

#[test]
fn what_can_run_is_not_refused() {
    let stamped = script("p := plan.poses[0]");
    for body in [
        // What converts.
        publish("geometry_msgs/msg/Vector3", r#"msg="{plan.poses[0].pose.position}""#),
        publish("geometry_msgs/msg/Quaternion", r#"msg="{plan.poses[0].pose.position}""#),
        script("t := now()") + &publish("std_msgs/msg/Header", r#"msg.stamp="{t}" msg.frame_id="{t}""#),
        script("p := '{position: {x: 1}}'") + SEND,
        script("p := pose(1, 2, 0)") + SEND,
        script("x := plan.poses.length + plan.poses[0].pose.orientation.yaw + len(plan['poses'])"),
        script("same := plan.header == plan.poses[0].header; both := plan.poses + plan.poses"),
        // Several types, or none that is known.
        format!("{stamped}{}{SEND}", script("p := p.pose")),
        format!(r#"{stamped}<Unknown out="{{p}}"/>{SEND}"#),
        format!(r#"{stamped}<SubTree ID="Elsewhere" _autoremap="true"/>{SEND}"#),
        format!(r#"{stamped}<Script code="{{code}}"/>{SEND}"#),
        format!(r#"{stamped}<SetBlackboard output_key="{{name}}" value="1"/>{SEND}"#),
        format!("{stamped}{}", script("p.header.stamp = 3; x := p.header.stamp + 1")),
        format!("{stamped}{}", script("x := exists(p.position) ? p.position.x : p.pose.position.x")),
        script("l := plan.poses; l += [1]; x := l[3] + 1; a := b; b := a; c := a.x"),
    ] {
        assert_eq!(errors(&body), [""; 0], "{body}");
    }
}

#[test]
fn nested_lambdas_do_not_multiply_the_work() {
    let nested = (0..40).fold("1".to_owned(), |inner, _| format!("any(p + p, p -> {inner})"));
    assert_says(&errors(&script(&format!("p := plan.poses; x := {nested}"))), &[]);
}

#[test]
fn a_long_chain_of_copies_is_given_up_on() {
    let copies: String = (0..5000).map(|index| script(&format!("k{} := k{index}", index + 1))).collect();
    assert_says(&errors(&format!(r#"<Pose it="{{k5000}}"/>{}{copies}"#, script("k0 := pose(0, 0, 0)"))), &[]);
}
