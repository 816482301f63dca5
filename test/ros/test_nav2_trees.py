"""Each of Nav2's stock trees, unchanged, against scripted servers of Nav2's real types."""

import importlib
from types import SimpleNamespace

import pytest
from harness import Script, nav2, wait_for
from harness.navigator import action, plan, pose
from nav_msgs.msg import Path

DEFAULT = "navigate_to_pose_w_replanning_and_recovery"
THROUGH = "navigate_through_poses_w_replanning_and_recovery"
PATIENT = "navigate_to_pose_w_replanning_goal_patience_and_recovery"
RECOVERING = [
    DEFAULT,
    THROUGH,
    PATIENT,
    "navigate_w_recovery_and_replanning_only_if_path_becomes_invalid",
    "nav_to_pose_with_consistent_replanning_and_if_path_becomes_invalid",
]
WAYS = ["time", "distance", "speed", "only_if_goal_is_updated", "only_if_path_becomes_invalid"]
NAVIGATING = [*RECOVERING, *(f"navigate_w_replanning_{way}" for way in WAYS)]
GOAL = "0;map;3;0;0;0;0;0;1"
PARAMS = {
    "nodes": ["nav2"],
    "blackboard.goal": GOAL,
    "blackboard.goals": f"0;map;1;0;0;0;0;0;1;{GOAL}",
}


def stock(name):
    file = nav2.trees() / f"{name}.xml"
    if not file.exists():
        pytest.skip("Nav2's stock trees were not found")
    return file


@pytest.fixture
def others(world, action_server, service_server):
    """The servers that the trees use besides the planners and the controller."""
    services = importlib.import_module("nav2_msgs.srv")
    kinds = {
        "spin": "Spin",
        "wait": "Wait",
        "backup": "BackUp",
        "drive_on_heading": "DriveOnHeading",
    }
    servers = {name: action_server(name, action(kind), duration=0) for name, kind in kinds.items()}
    for side in ("local", "global"):
        name = f"{side}_costmap/clear_entirely_{side}_costmap"
        servers[f"{side}_costmap"] = service_server(name, services.ClearEntireCostmap)
    valid = service_server(
        "is_path_valid",
        services.IsPathValid,
        lambda request: services.IsPathValid.Response(is_valid=bool(request.path.poses)),
    )
    return SimpleNamespace(**servers, is_path_valid=valid)


def stuck():
    """A controller that makes no progress. Humble's result has no code for that."""
    has_code = hasattr(action("FollowPath").Result(), "error_code")
    return Script(duration=0, outcome="aborted", result={"error_code": 105} if has_code else {})


@pytest.mark.parametrize("name", NAVIGATING)
def test_it_plans_again_and_arrives(executor, world, others, name):
    planner = world.through_planner if name == THROUGH else world.planner
    node = executor(stock(name), PARAMS)
    node.start()
    assert world.driving_to(3).request.controller_id == "FollowPath"
    assert planner.goals[0].request.planner_id == "GridBased"
    if "invalid" in name:
        others.is_path_valid.wait_call(1)
    if any(word in name for word in ("invalid", "distance", "updated")):
        node.wait_ticks(20)
        assert len(planner.goals) == 1
    end = 3
    if "updated" not in name:
        end = 4
        planner.script = Script(duration=0, result={"path": Path(poses=[pose(end)])})
        others.is_path_valid.response, world.x, world.speed = {"is_valid": False}, 1.2, 1.0
    world.controller.finish(world.driving_to(end))
    assert node.wait_end().run.state == "SUCCESS"
    assert not any(goal.cancels for goal in world.controller.goals)
    assert ".xml:" not in node.log, "the load gave a warning"
    if name == THROUGH:
        assert [len(planner.goals[index].request.goals) for index in (0, -1)] == [2, 1]


@pytest.mark.parametrize("name", RECOVERING)
def test_it_tries_each_recovery_in_turn_and_gives_up(executor, world, others, name):
    world.controller.script = stuck()
    assert executor(stock(name), PARAMS).run().run.state == "FAILURE"
    assert len(world.controller.goals) == 14
    assert (len(others.local_costmap.calls), len(others.global_costmap.calls)) == (9, 2)
    (spin, again), (wait,), (back,) = others.spin.goals, others.wait.goals, others.backup.goals
    assert spin.ended <= wait.received <= back.received <= again.received
    assert (wait.request.time.sec, back.request.target.x) == (5, 0.3)


def test_a_detour_near_the_goal_stops_the_robot_for_a_while(executor, world, others):
    others.wait.script = Script()
    world.planner.script = Script(duration=0, result={"path": Path(poses=[pose(2), pose(3)])})
    executor(stock(PATIENT), PARAMS).start()
    world.driving_to(3)
    world.planner.script = Script(
        duration=0, result={"path": Path(poses=[pose(2), pose(0), pose(3)])}
    )
    waiting = others.wait.wait_goal(0, "executing")
    assert not world.controller.live and world.controller.goals[-1].state == "canceled"
    others.wait.finish(waiting)
    assert len(world.driving_to(3).request.path.poses) == 3


def test_follow_point_stays_a_metre_behind(executor, graph, world):
    update = pose(6)
    update.header.stamp.sec = 1
    publisher = graph.node.create_publisher(type(update), "goal_update", 1)
    executor(stock("follow_point"), PARAMS).start()
    first = world.driving_to(2)
    world.controller.finish(first)
    assert world.driving_to(2) is not first
    graph.node.create_timer(0.05, lambda: publisher.publish(update))
    world.driving_to(5)


def test_odometry_calibration_drives_three_squares(executor, others):
    assert executor(stock("odometry_calibration"), PARAMS).run().run.state == "SUCCESS"
    assert [goal.request.target.x for goal in others.drive_on_heading.goals] == [2] * 12
    assert len(others.spin.goals) == 12


@pytest.mark.parametrize("name", NAVIGATING)
def test_a_path_that_ends_while_a_new_goal_is_planned_is_no_success(navigator, world, others, name):
    is_through = name == THROUGH
    planner = world.through_planner if is_through else world.planner
    served = "navigate_through_poses" if is_through else "navigate_to_pose"
    node = navigator(stock(name), {"navigators": [served]})
    node.send([3] if is_through else 3)
    old = world.driving_to(3)

    def slow_for_the_new_goal(goal):
        is_new = plan(goal).result["path"].poses[-1].pose.position.x == 7
        return plan(goal, duration=None if is_new else 0)

    planner.script = slow_for_the_new_goal
    new = node.send([7] if is_through else 7)
    wait_for(lambda: any(goal.script.duration is None for goal in planner.live))
    planner.script = plan
    world.controller.finish(old)
    world.controller.finish(world.driving_to(7))
    assert new.wait() == "succeeded"
