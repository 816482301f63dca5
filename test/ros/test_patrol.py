"""trees/patrol.xml, against scripted servers of Nav2's real types."""

import importlib
import math

import pytest
from harness import ROOT, ActionClient, Script, nav2, wait_for
from harness.navigator import action, pose
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from sensor_msgs.msg import BatteryState

LAP = [(2, 0, 0), (2, 2, 1.57), (0, 2, 3.14)]
STUCK = {"error_code": 105}


@pytest.fixture(scope="module", autouse=True)
def nav2_msgs():
    nav2.require("nav2_msgs")


def target(goal):
    """A NavigateToPose goal's x, y and yaw."""
    place = goal.request.pose.pose
    yaw = 2 * math.atan2(place.orientation.z, place.orientation.w)
    return place.position.x, place.position.y, round(yaw, 3)


def wait_excuse(node, name):
    """Waits until a try has been excused by the node of this name."""
    node.wait_status(
        lambda status: any(
            n.name.endswith(f"/{name}") and n.state == "SUCCESS" for n in status.nodes
        )
    )


@pytest.fixture
def patrol(executor):
    def start(**params):
        nodes = {"nodes": [str(ROOT / "config" / "nav2.yaml")]}
        node = executor(ROOT / "trees" / "patrol.xml", nodes | params)
        node.start()
        return node

    return start


@pytest.fixture
def server(action_server):
    return action_server("navigate_to_pose", action("NavigateToPose"), cancel_time=0.2)


@pytest.fixture
def lifecycle(service_server):
    active = {"current_state": State(label="active")}
    return service_server("bt_navigator/get_state", GetState, active)


@pytest.fixture
def back_up(action_server, service_server):
    kind = importlib.import_module("nav2_msgs.srv").ClearEntireCostmap
    for side in ("local", "global"):
        service_server(f"{side}_costmap/clear_entirely_{side}_costmap", kind)
    return action_server("backup", action("BackUp"), duration=0)


@pytest.fixture
def battery(graph):
    """A message that is published again and again, as the test changes it."""
    state = BatteryState(percentage=1.0)
    publisher = graph.node.create_publisher(BatteryState, "battery_state", 1)
    graph.node.create_timer(0.05, lambda: publisher.publish(state))
    return state


def test_it_docks_when_the_battery_is_low_and_goes_on_when_it_is_charged(patrol, server, battery):
    node = patrol()
    for index, waypoint in enumerate([*LAP, LAP[0]]):
        assert target(server.wait_goal(index, "executing")) == waypoint
        server.finish(server.goals[index])
    interrupted = server.wait_goal(4, "executing")
    battery.percentage = 0.1
    dock = server.wait_goal(5, "executing")
    assert target(dock) == (0, 0, 0)
    assert interrupted.state == "canceled" and interrupted.ended <= dock.received
    server.finish(dock)
    battery.percentage = 0.5
    node.wait_node("charged", "RUNNING")
    node.wait_ticks(30)
    assert len(server.goals) == 6
    battery.percentage = 0.95
    assert target(server.wait_goal(6, "executing")) == LAP[0]
    assert node.stop().success and not server.live


def test_without_a_battery_reading_it_goes_to_the_dock(patrol, server):
    patrol()
    assert target(wait_for(lambda: server.goals)[0]) == (0, 0, 0)


@pytest.mark.parametrize(
    ("result", "back_ups"), [pytest.param(STUCK, 2, marks=nav2.needs_jazzy), ({}, 0)]
)
def test_a_leg_is_tried_three_times(patrol, server, battery, back_up, lifecycle, result, back_ups):
    server.script = Script(duration=0, outcome="aborted", result=result)
    patrol()
    server.wait_goal(3)
    assert [target(goal) for goal in server.goals[:4]] == [LAP[0]] * 3 + [(0, 0, 0)]
    assert len(back_up.goals) == back_ups


def test_it_waits_for_a_nav2_that_is_starting(patrol, action_server, battery, back_up):
    node = patrol(server_timeout=0.5)
    wait_excuse(node, "not_ready")
    server = action_server("navigate_to_pose", action("NavigateToPose"), reject=True)
    server.wait_goal(3, "rejected")
    server.script = Script()
    wait_for(lambda: server.live and server.live[0].running)
    assert {target(goal) for goal in server.goals} == {LAP[0]} and not back_up.goals


@nav2.needs_jazzy
def test_a_pause_during_a_recovery_is_no_failure(patrol, server, battery, back_up, lifecycle):
    server.script = Script(result=STUCK)
    patrol()
    leg = server.wait_goal(0, "executing")
    lifecycle.response = {"current_state": State(label="inactive")}
    server.script = Script(reject=True)
    server.finish(leg, "aborted")
    assert target(server.wait_goal(1)) == LAP[0] and not back_up.goals


@nav2.needs_jazzy
def test_it_gives_way_to_an_operator(patrol, graph, server, battery, back_up, lifecycle):
    server.script = Script(result=STUCK)
    node = patrol()
    leg = server.wait_goal(0, "executing")
    client = ActionClient(graph.node, action("NavigateToPose"), "navigate_to_pose")
    wait_for(client.server_is_ready)
    client.send_goal_async(action("NavigateToPose").Goal(pose=pose(9)))
    theirs = server.wait_goal(1, "executing")
    server.finish(leg, "aborted")
    wait_excuse(node, "taken_over")
    node.wait_ticks(50)
    assert server.goals == [leg, theirs]
    server.finish(theirs)
    assert target(server.wait_goal(2)) == LAP[0] and not back_up.goals


def test_it_stands_still_after_an_operators_cancel(patrol, server, battery, back_up):
    node = patrol()
    server.finish(server.wait_goal(0, "executing"), "canceled")
    assert node.wait_end().run.state == "FAILURE"
    assert len(server.goals) == 1 and not back_up.goals
