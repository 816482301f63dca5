//! What each of Nav2's nodes does, tick by tick.

use super::bench::assert_steps;

const PLAN: &str = r#"<RosAction name="plan" action="a" type="t"/>"#;
const DRIVE: &str = r#"<RosAction name="drive" action="b" type="t"/>"#;

/// A script that makes `key` a path in the map through these values of x.
fn path(key: &str, xs: &str) -> String {
    format!(
        "{key} := {{header: {{frame_id: 'map'}}, poses: map([{xs}], x -> stamped(pose(x, 0, 0), 'map'))}}"
    )
}

/// The condition that `poses` have these values of x.
fn at(status: &str, poses: &str, xs: &str) -> String {
    format!("{status} ?map({poses}, p -> p.pose.position.x) == [{xs}]")
}

fn robot(x: f64) -> String {
    format!("map_base_link := pose({x:?}, 0, 0)")
}

/// A pipeline that goes on ticking `controller` and a plan below it.
fn planning(controller: &str, attributes: &str) -> String {
    format!("<PipelineSequence><{controller} {attributes}>{PLAN}</{controller}>{DRIVE}</PipelineSequence>")
}

#[test]
fn a_new_goal_interrupts_a_recovery_but_one_from_before_it_does_not() {
    let tree =
        format!("<Sequence>{DRIVE}<ReactiveFallback><GoalUpdated/><Spin/></ReactiveFallback></Sequence>");
    assert_steps(
        &tree,
        &[
            ("goal := pose(1, 0, 0); drive := 'S'", "R drive spin"),
            ("goal := pose(1, 0, 0)", "R"),
            ("goal := pose(2, 0, 0)", "S !spin"),
            ("drive := 'R'; goal := pose(3, 0, 0)", "R drive"),
            ("drive := 'S'", "R spin"),
            ("goals := [goal]", "S !spin ?number_recoveries == 2"),
        ],
    );
}

#[test]
fn a_tree_can_start_again_for_each_new_goal() {
    let tree = format!(
        r#"<RetryUntilSuccessful num_attempts="10"><ReactiveSequence><Inverter><GoalUpdated/></Inverter>{}
        </ReactiveSequence></RetryUntilSuccessful>"#,
        planning("RateController", r#"hz="0.1""#)
    );
    let start = ("goal := 1; plan := 'S'", "R plan drive");
    assert_steps(&tree, &[start, ("goal := 2; drive := 'S'; plan := 'R'", "R !drive plan"), ("", "R")]);
}

#[test]
fn goal_conditions_watch_their_port_before_the_key() {
    let steps = [("a := 1; goal := 1", "S"), ("", "F"), ("goal := 2", "F"), ("a := 2", "S"), ("", "F")];
    assert_steps(r#"<GlobalUpdatedGoal goal="{a}"/>"#, &steps);
}

#[test]
fn time_and_distance_fire_under_a_reactive_parent() {
    let guarded =
        |guard| format!("<Sequence>{DRIVE}<ReactiveFallback>{guard}{PLAN}</ReactiveFallback></Sequence>");
    let (start, away, back) =
        (("drive := 'S'", "R drive plan"), ("drive := 'R'", "R drive"), ("drive := 'S'", "R plan"));
    let (runs, fires) = (("", "R"), ("", "S !plan"));
    assert_steps(
        &guarded(r#"<TimeExpired seconds="0.2"/>"#),
        &[start, runs, fires, away, runs, back, runs, fires],
    );
    assert_steps(
        &guarded(r#"<DistanceTraveled distance="2"/>"#),
        &[
            start,
            (&robot(1.0), "R"),
            (&robot(2.9), "R"),
            (&robot(3.0), "S !plan"),
            away,
            (&robot(9.0), "R"),
            back,
        ],
    );
}

#[test]
fn time_fires_below_a_controller() {
    let tree = format!(
        r#"<PipelineSequence><RateController hz="5"><Fallback><Inverter><TimeExpired seconds="0.3"/></Inverter>
        {PLAN}</Fallback></RateController>{DRIVE}</PipelineSequence>"#
    );
    assert_steps(&tree, &[("", "R drive"), ("", "R"), ("", "R"), ("", "R"), ("", "R plan")]);
}

#[test]
fn a_path_expires_unless_it_changes() {
    let steps =
        [("p := [1]", "F"), ("", "F"), ("p := [2]", "F"), ("p := [2]", "F"), ("", "S"), ("", "F"), ("", "S")];
    assert_steps(r#"<PathExpiringTimer seconds="0.2" path="{p}"/>"#, &steps);
}

#[test]
fn a_new_goal_replaces_the_plan_in_flight() {
    for controller in ["GoalUpdatedController", "SpeedController"] {
        assert_steps(
            &planning(controller, ""),
            &[
                ("goal := 1", "R plan"),
                ("goal := 2", "R !plan plan"),
                ("plan := 'S'", "R drive"),
                ("", "R"),
                ("goal := 3", "R plan"),
                ("goal := 4; plan := 'F'", "F plan !drive"),
            ],
        );
    }
}

#[test]
fn the_distance_counts_from_the_last_plan() {
    assert_steps(
        &planning("DistanceController", ""),
        &[
            ("", "F"),
            (&robot(0.0), "R plan"),
            (&(robot(0.5) + "; plan := 'S'"), "R drive"),
            (&robot(1.4), "R"),
            (&robot(1.5), "R plan"),
            (&robot(2.0), "R"),
        ],
    );
}

#[test]
fn the_rate_follows_the_speed() {
    let speed = |x| format!("odom := {{twist: {{twist: {{linear: {{x: {x}, y: 0}}}}}}}}");
    let (idle, plans) = (("", "R"), ("", "R plan"));
    assert_steps(
        &planning("SpeedController", r#"min_rate="2.5" max_rate="10" max_speed="0.3""#),
        &[
            ("plan := 'S'", "R plan drive"),
            plans,
            (&speed("0.1001"), "R"),
            idle,
            idle,
            plans,
            (&speed("9"), "R"),
            plans,
            plans,
        ],
    );
}

#[test]
fn a_finished_action_does_not_run_again_in_a_pipeline() {
    let tree =
        format!(r#"<PipelineSequence><Spin/><ComputePathToPose goal="{{g}}"/>{DRIVE}</PipelineSequence>"#);
    let start = ("spin := 'S'; compute_path_to_pose := 'S'", "R spin compute_path_to_pose drive");
    assert_steps(&tree, &[start, ("", "R ?number_recoveries == 1")]);
    let tree = format!("<PipelineSequence><SingleTrigger>{PLAN}</SingleTrigger>{DRIVE}</PipelineSequence>");
    assert_steps(
        &tree,
        &[("", "R plan"), ("plan := 'S'", "R drive"), ("", "F !drive"), ("", "R plan drive")],
    );
}

#[test]
fn only_recoveries_are_counted() {
    for (node, leaf, count) in [
        ("Spin", "spin", 1),
        ("Spin is_recovery='false'", "spin", 0),
        ("BackUp", "backup", 1),
        ("Wait", "wait", 1),
        ("DriveOnHeading", "drive_on_heading", 0),
        ("AssistedTeleop", "assisted_teleop", 0),
        ("AssistedTeleop is_recovery='true'", "assisted_teleop", 1),
        ("ClearEntireCostmap service_name='s'", "clear_costmap", 1),
        ("ClearCostmapAroundRobot service_name='s'", "clear_costmap", 1),
    ] {
        let counted = format!("R ?number_recoveries == {count}");
        assert_steps(&format!("<{node}/>"), &[("", &format!("R {leaf}")), ("", &counted)]);
    }
}

#[test]
fn a_cancel_ends_the_running_goals_on_its_server_with_success() {
    let tree = r#"<Parallel><Spin error_code_id="{e}"/><Spin server_name="other"/>
        <Sequence><Sleep msec="100"/><CancelSpin/></Sequence></Parallel>"#;
    assert_steps(
        tree,
        &[("e := 7", "R spin spin"), ("", "R"), ("", "R !spin ?e == 0"), ("spin := 'S'", "S")],
    );
    let later = "<Sequence><CancelControl/><FollowPath path='{p}'/></Sequence>";
    assert_steps(later, &[("", "R follow_path"), ("", "R")]);
}

#[test]
fn a_halted_plan_leaves_no_path() {
    let tree = r#"<ComputePathToPose goal="{g}" path="{p}" _while="go"/>"#;
    let start = path("p", "1") + "; go := 1";
    assert_steps(
        tree,
        &[(&start, "R compute_path_to_pose"), ("go := 0", "S !compute_path_to_pose ?p.poses == []")],
    );
}

#[test]
fn a_detour_near_the_goal_runs_the_child() {
    assert_steps(
        &format!(r#"<PathLongerOnApproach path="{{p}}">{PLAN}</PathLongerOnApproach>"#),
        &[
            (&path("p", "4, 0"), "S"),
            (&path("p", "4, 9, 0"), "S"),
            (&path("p", "2, 0"), "S"),
            (&path("p", "2, 9, 1"), "S"),
            (&path("p", "2, 1"), "S"),
            (&path("p", "2, 3, 1"), "R plan"),
            ("", "R"),
            (&path("p", "2, 1"), "S !plan"),
            (&(path("p", "2, 3, 1") + "; plan := 'F'"), "F plan"),
            ("", "S"),
        ],
    );
}

#[test]
fn only_a_later_update_replaces_the_goal() {
    let update = |sec| format!("goal_update := {{header: {{stamp: {{sec: {sec}}}}}, pose: pose(7, 0, 0)}}");
    assert_steps(
        &format!(
            r#"<GoalUpdater input_goal="5000000000;map;1;0;0;0;0;0;1" output_goal="{{g}}">{PLAN}</GoalUpdater>"#
        ),
        &[
            ("", &at("R plan", "[g]", "1")),
            (&update(5), &at("R", "[g]", "1")),
            (&update(6), &at("R", "[g]", "7")),
        ],
    );
}

#[test]
fn a_selector_gives_the_last_choice_or_else_its_default() {
    for (id, name) in [
        ("Controller", "controller"),
        ("Planner", "planner"),
        ("Smoother", "smoother"),
        ("GoalChecker", "goal_checker"),
        ("ProgressChecker", "progress_checker"),
    ] {
        let choose = |choice| format!("{name}_selector := {{data: '{choice}'}}");
        assert_steps(
            &format!(r#"<{id}Selector default_{name}="A" selected_{name}="{{s}}"/>"#),
            &[("", "S ?s == 'A'"), (&choose("B"), "S ?s == 'B'"), (&choose(""), "S ?s == 'A'")],
        );
        assert_steps(&format!("<{id}Selector/>"), &[("", "F"), (&choose("B"), "S")]);
    }
}

#[test]
fn error_codes_are_told_apart() {
    for (node, yes, no) in [
        ("WouldAControllerRecoveryHelp", &[100, 104, 105, 106][..], [0, 101, 107]),
        ("WouldAPlannerRecoveryHelp", &[200, 207, 208, 300, 307, 308], [0, 201, 306]),
        ("WouldASmootherRecoveryHelp", &[500, 502, 503, 504], [0, 501, 505]),
        ("AreErrorCodesPresent error_codes_to_check='101;107'", &[101, 107], [0, 10, 104]),
    ] {
        for (code, status) in yes.iter().map(|code| (code, "S")).chain(no.iter().map(|code| (code, "F"))) {
            assert_steps(
                &format!("<{node} error_code='{{e}}'/>"),
                &[("", "F"), (&format!("e := {code}"), status)],
            );
        }
    }
    assert_steps("<InitialPoseReceived/>", &[("", "F"), ("initial_pose_received := true", "S")]);
}

#[test]
fn a_sudden_stop_is_being_stuck() {
    let odom = |ms: u32, x| {
        let stamp = format!("{{sec: 1, nanosec: {}}}", ms * 1_000_000);
        format!("odom := {{header: {{stamp: {stamp}}}, twist: {{twist: {{linear: {{x: {x}}}}}}}}}")
    };
    let steps = [
        ("", "F"),
        (&odom(0, 1.0), "F"),
        (&odom(20, 0.9), "F"),
        (&odom(40, 0.1), "S"),
        ("", "S"),
        (&odom(60, 0.1), "F"),
    ];
    assert_steps("<IsStuck/>", &steps);
}

#[test]
fn poses_are_compared_in_the_plane_and_across_frames() {
    assert_steps(
        r#"<GoalReached goal="0;map;1;0;5;0;0;1;0"/>"#,
        &[("", "F"), (&robot(0.7), "F"), (&robot(0.75), "S"), ("goal_reached_tol := 0.1", "F")],
    );
    let target = |x, frame| format!("p := stamped(pose({x}, 0, 0), '{frame}')");
    assert_steps(
        r#"<ArePosesNear ref_pose='json:{"__type": "P", "header": {"frame_id": "map"}, "pose": {"position": {"x": 1}}}'
           target_pose="{p}"/>"#,
        &[
            (&target(1.5, "map"), "S"),
            (&target(1.6, "map"), "F"),
            (&target(9.0, "odom"), "F"),
            ("map_odom := pose(10, 0, pi)", "S"),
        ],
    );
}

#[test]
fn frames_default_to_the_settings() {
    let settings =
        "global_frame := 'world'; robot_base_frame := 'foot'; world_foot := stamped(pose(4, 0, 0), 'world')";
    assert_steps(r#"<GetCurrentPose current_pose="{p}"/>"#, &[("", "F"), (settings, &at("S", "[p]", "4"))]);
    assert_steps(
        r#"<TransformAvailable child="a" parent="b"/>"#,
        &[("", "F"), ("a_b := pose(0, 0, 0)", "S")],
    );
}

#[test]
fn passed_goals_are_dropped_from_the_front() {
    assert_steps(
        r#"<RemovePassedGoals input_goals="{p.poses}" output_goals="{left}"/>"#,
        &[
            (&path("p", ""), &at("S", "left", "")),
            (&path("p", "0, 0.5, 2, 0"), "F"),
            (&robot(0.0), &at("S", "left", "2, 0")),
            (&path("p", "0, 0.1"), &at("S", "left", "0.1")),
        ],
    );
}

#[test]
fn paths_are_cut_and_joined() {
    let out = |xs| at("S", "out.poses", xs);
    assert_steps(
        r#"<TruncatePath input_path="{p}" output_path="{out}"/>"#,
        &[
            ("", &out("")),
            (
                &path("p", "3, 2, 1, 0.5, 0"),
                &(out("3, 2, 1") + " && abs(yaw(out.poses[2])) == pi && out.header == p.header"),
            ),
            (&path("p", "0, 0.1, 0.2"), &out("0, 0.1")),
        ],
    );
    assert_steps(
        r#"<ConcatenatePaths input_path1="{a}" input_path2="{b}" output_path="{out}"/>"#,
        &[("", "F"), (&path("b", "3"), "S ?out == b"), (&path("a", "1, 2"), &out("1, 2, 3"))],
    );
    assert_steps(
        r#"<GetPoseFromPath path="0;map;0;;1;0;0;0;0;0;1;0;odom;2;0;0;0;0;0;1" index="{i}" pose="{p}"/>"#,
        &[
            ("i := 0", &(at("S", "[p]", "1") + " && p.header.frame_id == 'map'")),
            ("i := -1", &(at("S", "[p]", "2") + " && p.header.frame_id == 'odom'")),
            ("i := 2", "F"),
            ("i := -3", "F"),
        ],
    );
}

#[test]
fn a_path_is_cut_around_the_robot() {
    let out = |xs| at("S", "out.poses", xs);
    let node = |more| {
        format!(
            r#"<TruncatePathLocal input_path="{{p}}" distance_forward="2" distance_backward="1" output_path="{{out}}" {more}/>"#
        )
    };
    let line = path("p", "0, 1, 2, 3, 4, 5, 6");
    assert_steps(
        &node(""),
        &[(&line, "F"), (&robot(3.1), &out("2, 3, 4, 5")), (&robot(-1.0), &out("0, 1, 2"))],
    );
    assert_steps(&node("pose='0;map;6;0;0;0;0;0;1'"), &[("", &out("")), (&line, &out("5, 6"))]);
    assert_steps(
        &node("max_robot_pose_search_dist='2'"),
        &[
            (&format!("{line}; {}", robot(6.0)), &out("1, 2, 3, 4")),
            ("", &out("3, 4, 5, 6")),
            (&robot(0.0), &out("3, 4, 5, 6")),
            (&path("p", "0, 1"), &out("0, 1")),
        ],
    );
    let turned = format!("{}; p.poses[0].pose.orientation.yaw = 3; {}", path("p", "0, 3"), robot(1.0));
    assert_steps(&node("angular_distance_weight='1'"), &[(&turned, &out("3"))]);
}
