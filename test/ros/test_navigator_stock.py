"""The navigator with Nav2's stock trees and parameters."""

import importlib
import json
import os

import pytest
from harness import Script, binary, nav2, wait_for
from harness.navigator import action, pose
from harness.process import Process
from test_pause import command
from test_record import reported

TREES = nav2.trees()
# The section `bt_navigator` of Nav2's own parameter file.
PARAMETERS = {
    "global_frame": "map",
    "robot_base_frame": "base_link",
    "odom_topic": "/odom",
    "bt_loop_duration": 10,
    "default_server_timeout": 20,
    "wait_for_service_timeout": 1000,
    "action_server_result_timeout": 900.0,
    "navigators": ["navigate_to_pose", "navigate_through_poses"],
    "navigate_to_pose": {"plugin": "nav2_bt_navigator::NavigateToPoseNavigator"},
    "navigate_through_poses": {"plugin": "nav2_bt_navigator::NavigateThroughPosesNavigator"},
    "error_code_names": ["compute_path_error_code", "follow_path_error_code"],
}
DRIVING = [
    "navigate_to_pose_w_replanning_and_recovery",
    "navigate_to_pose_w_replanning_goal_patience_and_recovery",
    "navigate_through_poses_w_replanning_and_recovery",
    "navigate_w_recovery_and_replanning_only_if_path_becomes_invalid",
    "navigate_w_replanning_distance",
    "navigate_w_replanning_only_if_goal_is_updated",
    "navigate_w_replanning_only_if_path_becomes_invalid",
    "navigate_w_replanning_speed",
    "navigate_w_replanning_time",
    "nav_to_pose_with_consistent_replanning_and_if_path_becomes_invalid",
]

pytestmark = pytest.mark.skipif(not TREES.is_dir(), reason="Nav2's stock trees were not found")


@pytest.fixture
def stock(navigator, service_server, tmp_path):
    """A navigator with Nav2's parameters, where the package nav2_bt_navigator is installed."""
    share = tmp_path / "prefix" / "share"
    (share / "ament_index/resource_index/packages").mkdir(parents=True)
    (share / "ament_index/resource_index/packages/nav2_bt_navigator").touch()
    (share / "nav2_bt_navigator").mkdir()
    (share / "nav2_bt_navigator" / "behavior_trees").symlink_to(TREES)
    services = importlib.import_module("nav2_msgs.srv")

    def check(request):
        return services.IsPathValid.Response(is_valid=bool(request.path.poses))

    service_server("is_path_valid", services.IsPathValid, check)
    for side in ("local", "global"):
        name = f"{side}_costmap/clear_entirely_{side}_costmap"
        service_server(name, services.ClearEntireCostmap)
    prefixes = os.pathsep.join([str(share.parent), os.environ["AMENT_PREFIX_PATH"]])
    return navigator(
        None, {**PARAMETERS, "record": str(tmp_path / "runs")}, env={"AMENT_PREFIX_PATH": prefixes}
    )


def test_nav2s_parameters_and_default_trees_draw_no_warning(stock, world):
    stock.wait_log("is active")
    assert "[WARN]" not in stock.log and "[ERROR]" not in stock.log
    to_pose = stock.send(pose(2))
    world.controller.finish(world.driving_to(2))
    assert to_pose.wait() == "succeeded"
    through = stock.send([0.1, 3, 4])
    follow = world.driving_to(4)
    wait_for(lambda: through.feedback and through.feedback[-1].number_of_poses_remaining == 2)
    world.controller.finish(follow)
    assert through.wait() == "succeeded"


@pytest.mark.parametrize("name", DRIVING)
def test_a_stock_tree_takes_up_a_new_goal_without_stopping(stock, world, name):
    def send(x):
        return stock.send([x - 1, x] if "through" in name else x, TREES / f"{name}.xml")

    first = send(3)
    world.driving_to(3)
    second = send(5)
    world.driving_to(5)
    assert first.wait() == "aborted"
    wait_for(lambda: [*map(world.controller.finish, world.controller.live), second.outcome][-1])
    assert second.outcome == "succeeded"
    assert not any(goal.cancels for goal in world.controller.goals)
    # The same goal again must be planned again, since the robot may be elsewhere.
    plans = len(world.planner.goals) + len(world.through_planner.goals)
    send(5)
    world.driving_to(5)
    assert len(world.planner.goals) + len(world.through_planner.goals) > plans


@nav2.needs_jazzy
def test_a_new_goal_interrupts_the_default_trees_recovery(stock, world, action_server):
    spin, reachable = action_server("spin", action("Spin")), world.planner.script
    blocked = {"duration": 0, "outcome": "aborted", "result": {"error_code": 208}}
    world.planner.script = Script(**blocked)
    first = stock.send(1)
    spin.wait_goal(0, "executing")
    world.planner.script = reachable
    second = stock.send(2)
    world.controller.finish(world.driving_to(2))
    assert (first.wait(), second.wait()) == ("aborted", "succeeded")
    assert spin.goals[0].state == "canceled" and second.result.error_code == 0


def operate(*arguments):
    return command(*arguments, "--node", "/bt_navigator")


@nav2.needs_jazzy
def test_the_error_code_of_a_forced_controller_chooses_the_recovery(stock, world):
    navigation, first = stock.send(1), world.driving_to(1)
    operate("set", "follow_path_error_code", "105")
    operate("force", "FollowPath", "failure")
    second = world.controller.wait_goal(1, "executing")
    assert first.state == "canceled" and operate("get", "number_recoveries") == "1"
    world.controller.finish(second)
    assert navigation.wait() == "succeeded"


def test_a_forced_planner_leaves_the_path_that_the_operator_has_set(stock, world):
    world.planner.script = Script()
    stock.send(1)
    world.planner.wait_goal(0, "executing")
    operate("set", "path", "{poses: [{pose: {position: {x: 7}}}]}")
    operate("force", "ComputePathToPose", "success")
    follow = world.controller.wait_goal(0, "executing")
    assert world.driving_to(7) is follow


def test_a_result_names_the_node_that_was_forced_to_fail(stock, world):
    navigation = stock.send(1)
    world.driving_to(1)
    operate("force", "FollowPath", "failure")
    assert navigation.wait() == "aborted"
    said = "FollowPath: forced by an operator; the tree gave up at"
    assert navigation.result.error_msg.startswith(said)


@nav2.needs_jazzy
def test_viewers_show_no_failure_but_the_cause(stock, world, action_server, spawn, tmp_path):
    for name in ("Spin", "Wait", "BackUp"):
        action_server(name.lower(), action(name), duration=0)
    watch = spawn(lambda folder: Process([binary(), "watch", "/bt_navigator"], folder))
    healthy, goal = stock.send(1), world.driving_to(1)
    watch.wait_log("RUNNING run 1")
    world.controller.finish(goal)
    assert healthy.wait() == "succeeded"
    assert "No node failed.\n" in reported(tmp_path / "runs", "run 1: SUCCESS")
    watch.wait_log("SUCCESS run 1")
    assert "/controller_selector" in watch.log and "FAILURE" not in watch.log

    # Recoveries are tried for the first code, and not for the second.
    for run, code in enumerate((208, 206), 2):
        world.planner.script = Script(duration=0, outcome="aborted", result={"error_code": code})
        assert stock.send(2).wait() == "aborted"
        output = reported(tmp_path / "runs", f"run {run}: FAILURE")
        cause = output.splitlines()[1]
        assert "/ComputePathToPose" in cause and "aborted" in cause and "Help" not in cause
    for path in (tmp_path / "runs").iterdir():
        first = json.loads(path.read_text().splitlines()[1])["frames"][0]
        assert not set("".join(letters for _, letters in first["statuses"])) & set("sfhk")
