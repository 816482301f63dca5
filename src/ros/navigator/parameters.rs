//! bt_navigator's parameters, with Nav2's names, types and defaults.

use std::time::Duration;

use super::actions::{ACTIONS, NavigateAction, THROUGH_POSES, TO_POSE};
use crate::blackboard::{self, Value};
use crate::ros::node::parameters::ParameterKind::{self, Flag, Integer, Names, Number, Text, Texts};
use crate::ros::node::parameters::{COMMON, ParameterDeclaration, Parameters, Table, per_run, read_only};

pub const TABLE: Table = Table { groups: &[NAV2, COMMON], read_at: "configure" };

const fn milliseconds(default: i64, min: i64) -> ParameterKind {
    Integer { default, min, max: 86_400_000 }
}

const fn seconds(default: f64) -> ParameterKind {
    Number { default, min: 0.0, max: 1e9 }
}

const fn port(default: i64) -> ParameterKind {
    Integer { default, min: 1, max: 65_535 }
}

const TO_POSE_TREE: &str =
    "package://nav2_bt_navigator/behavior_trees/navigate_to_pose_w_replanning_and_recovery.xml";
const THROUGH_POSES_TREE: &str =
    "package://nav2_bt_navigator/behavior_trees/navigate_through_poses_w_replanning_and_recovery.xml";

const NAV2: &[ParameterDeclaration] = &[
    per_run("global_frame", Text("map"), "The frame into which goals are transformed."),
    per_run("robot_base_frame", Text("base_link"), "The robot's frame."),
    per_run("odom_topic", Text("odom"), "The odometry that gives the robot's speed."),
    per_run("transform_tolerance", seconds(0.1), "Seconds that a goal waits for a transform, at least."),
    per_run("goal_updater_topic", Text("goal_update"), "The topic of GoalUpdater."),
    per_run("goal_reached_tol", Number { default: 0.25, min: 0.0, max: 1e9 }, "The metres of GoalReached."),
    per_run("bt_loop_duration", milliseconds(10, 1), "Milliseconds between ticks."),
    per_run(
        "default_server_timeout",
        milliseconds(20, 0),
        "A lower bound on server_timeout, in milliseconds.",
    ),
    per_run(
        "wait_for_service_timeout",
        milliseconds(1000, 0),
        "A lower bound on server_timeout, in milliseconds.",
    ),
    per_run("default_cancel_timeout", milliseconds(20, 0), "A lower bound on halt_timeout, in milliseconds."),
    per_run(
        "feedback_rate",
        Number { default: 10.0, min: 0.001, max: 1000.0 },
        "Messages a second of feedback, and at most of behavior_tree_log. Nav2 has no such parameter.",
    ),
    per_run("action_server_result_timeout", seconds(900.0), "Seconds for which a result is kept."),
    per_run(TO_POSE.tree, Text(TO_POSE_TREE), "The tree for a navigate_to_pose goal that names none."),
    per_run(THROUGH_POSES.tree, Text(THROUGH_POSES_TREE), "The same for navigate_through_poses."),
    per_run("always_reload_bt_xml", Flag, "Load the tree afresh for each navigation."),
    per_run(TO_POSE.key, Text("goal"), "The key of the goal's pose."),
    per_run(THROUGH_POSES.key, Text("goals"), "The key of the goal's poses."),
    per_run("path_blackboard_id", Text("path"), "The key of the path that the feedback measures."),
    per_run(
        "error_code_names",
        Names(&["follow_path_error_code", "compute_path_error_code"]),
        "The keys whose smallest code above 0 is the result's error_code.",
    ),
    per_run("navigators", Names(&[TO_POSE.name, THROUGH_POSES.name]), "The actions to serve."),
    per_run("navigate_to_pose.plugin", Text(TO_POSE.plugin), "It can be only Nav2's own."),
    per_run("navigate_through_poses.plugin", Text(THROUGH_POSES.plugin), "It can be only Nav2's own."),
    per_run("plugin_lib_names", Texts, "C++ libraries. Nav2's own are built in, and no other can be loaded."),
    per_run("bond_heartbeat_period", seconds(0.1), "Seconds between heartbeats. 0 for no bond."),
    read_only("autostart_node", Flag, "Configure and activate at start-up, without a lifecycle manager."),
    read_only("navigate_to_pose.enable_groot_monitoring", Flag, "Serve Groot2, if groot2_port is 0."),
    read_only("navigate_to_pose.groot_server_port", port(1667), "The port for that."),
    read_only("navigate_through_poses.enable_groot_monitoring", Flag, "Serve Groot2, if groot2_port is 0."),
    read_only("navigate_through_poses.groot_server_port", port(1669), "The port for that."),
];

pub fn duration(parameters: &Parameters, milliseconds: &str) -> Duration {
    Duration::from_millis(parameters.integer(milliseconds).unsigned_abs())
}

/// The parameters as they are now, with the timeouts raised to Nav2's where those are longer.
pub fn effective(mut parameters: Parameters) -> Parameters {
    let bounds = [
        ("server_timeout", "default_server_timeout"),
        ("server_timeout", "wait_for_service_timeout"),
        ("halt_timeout", "default_cancel_timeout"),
    ];
    for (own, bound) in bounds {
        parameters.raise(own, duration(&parameters, bound).as_secs_f64());
    }
    for library in parameters.texts("plugin_lib_names") {
        if !["nav2_", "opennav_"].iter().any(|own| library.starts_with(own)) && !library.is_empty() {
            tracing::warn!(
                "the C++ library `{library}` is not loaded; declare its nodes in a manifest, under `nodes`"
            );
        }
    }
    parameters
}

/// The actions to serve.
pub fn actions(parameters: &Parameters) -> Result<Vec<&'static NavigateAction>, String> {
    let mut names = parameters.texts("navigators");
    names.sort();
    names.dedup();
    let action = |name: &String| {
        // Nav2 has also spelt its classes with a slash.
        let plugin = || parameters.text(&format!("{name}.plugin")).replace('/', "::");
        ACTIONS.into_iter().find(|action| action.name == name && action.plugin == plugin()).ok_or_else(|| {
            format!(
                "the navigator `{name}` needs a C++ plugin; only Nav2's own navigate_to_pose and navigate_through_poses \
                 are built in, and a bt_exec node with `serve` parameters can offer any other action"
            )
        })
    };
    names.iter().map(action).collect()
}

/// One port shows whichever tree runs.
pub fn groot2_port(parameters: &Parameters) -> u16 {
    let enabled =
        ACTIONS.iter().filter(|action| parameters.flag(&format!("{}.enable_groot_monitoring", action.name)));
    let ports = enabled.map(|action| parameters.port(&format!("{}.groot_server_port", action.name)));
    [parameters.port("groot2_port")].into_iter().chain(ports).find(|&port| port != 0).unwrap_or(0)
}

/// The entries from which Nav2's nodes read the navigator's settings.
pub fn entries(parameters: &Parameters) -> Vec<(blackboard::Text, Value)> {
    let texts = ["global_frame", "robot_base_frame", "odom_topic", "goal_updater_topic"];
    let texts = texts.map(|name| (name, parameters.text(name).into()));
    let numbers =
        ["transform_tolerance", "goal_reached_tol"].map(|name| (name, parameters.number(name).into()));
    let others = [
        ("server_timeout", Value::Int(parameters.seconds("server_timeout").as_millis() as i64)),
        ("initial_pose_received", false.into()),
    ];
    texts.into_iter().chain(numbers).chain(others).map(|(key, value)| (key.into(), value)).collect()
}
