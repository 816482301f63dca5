"""config/nav2.yaml and the patrol, against scripted servers of Nav2's real types.

The types are Nav2's own files, and are not part of this project. They come from an installed
nav2_msgs, or are built from the folder $NAV2_MSGS.
"""

import importlib
import importlib.util
import math
import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT, Script, build_interfaces, wait_for
from sensor_msgs.msg import BatteryState

MANIFEST = {"nodes": [str(ROOT / "config" / "nav2.yaml")]}
PATROL = ROOT / "trees" / "patrol.xml"
SOURCES = Path(os.environ.get("NAV2_MSGS", ROOT.parent / "shared" / "nav2" / "nav2_msgs"))

PACKAGE_XML = """<package format="3">
  <name>nav2_msgs</name><version>0.0.0</version><description>For a test.</description>
  <maintainer email="none@example.invalid">none</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project(nav2_msgs)
foreach(package ament_cmake rosidl_default_generators geometry_msgs)
  find_package(${package} REQUIRED)
endforeach()
file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} action/* srv/*)
rosidl_generate_interfaces(nav2_msgs ${files} DEPENDENCIES geometry_msgs)
ament_package()
"""
ACTIONS = ("NavigateToPose", "NavigateThroughPoses", "Spin", "BackUp", "Wait")


@pytest.fixture(scope="module", autouse=True)
def nav2_msgs(tmp_path_factory):
    if importlib.util.find_spec("nav2_msgs"):
        return
    if not SOURCES.is_dir():
        pytest.skip("nav2_msgs is not installed, and NAV2_MSGS does not name its sources")
    package = tmp_path_factory.mktemp("nav2_msgs")
    for file in [*(f"action/{name}.action" for name in ACTIONS), "srv/ClearEntireCostmap.srv"]:
        (package / file).parent.mkdir(exist_ok=True)
        shutil.copy(SOURCES / file, package / file)
    (package / "package.xml").write_text(PACKAGE_XML)
    (package / "CMakeLists.txt").write_text(CMAKE_LISTS)
    build_interfaces(package)


def action(name):
    return getattr(importlib.import_module("nav2_msgs.action"), name)


def target(goal):
    """A NavigateToPose goal's x, y and yaw."""
    pose = goal.request.pose.pose
    yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
    return pose.position.x, pose.position.y, round(yaw, 3)


@pytest.fixture
def costmaps(service_server):
    kind = importlib.import_module("nav2_msgs.srv").ClearEntireCostmap
    names = [f"{side}_costmap/clear_entirely_{side}_costmap" for side in ("local", "global")]
    return [service_server(name, kind) for name in names]


@pytest.fixture
def battery(graph):
    """A message that is published again and again, as the test changes it."""
    state = BatteryState(percentage=1.0)
    publisher = graph.node.create_publisher(BatteryState, "battery_state", 1)
    graph.node.create_timer(0.05, lambda: publisher.publish(state))
    return state


def test_each_leaf_sends_its_ports_and_defaults(executor, action_server, costmaps):
    names = ("navigate_to_pose", "navigate_through_poses", "spin", "backup", "wait")
    servers = [
        action_server(n, action(kind), duration=0) for n, kind in zip(names, ACTIONS, strict=True)
    ]
    tree = """<Sequence>
      <NavigateToPose x="1.5" y="-2" yaw="1.2"/>
      <NavigateThroughPoses poses="[{header: {frame_id: map}}, {pose: {position: {x: 4}}}]"/>
      <Spin spin_dist="-0.5"/><BackUp backup_dist="0.25" time_allowance="2.5"/><Wait/>
      <ClearLocalCostmap/><ClearGlobalCostmap/>
    </Sequence>"""
    assert executor(tree, MANIFEST).run().run.state == "SUCCESS"
    assert target(servers[0].goals[0]) == (1.5, -2, 1.2)
    to_pose, through, spin, back_up, wait = (server.goals[0].request for server in servers)
    assert to_pose.pose.header.frame_id == through.poses[0].header.frame_id == "map"
    assert through.poses[1].pose.position.x == 4
    assert (spin.target_yaw, spin.time_allowance.sec) == (-0.5, 10)
    assert (back_up.target.x, back_up.time_allowance.nanosec) == (0.25, 500_000_000)
    assert back_up.speed == pytest.approx(0.025) and wait.time.sec == 1
    assert [len(server.calls) for server in costmaps] == [1, 1]


def test_a_tree_can_branch_on_the_error_code(executor, action_server):
    spin = action("Spin")
    action_server("spin", spin, duration=0, outcome="aborted", result={"error_code": 703})
    tree = '<Fallback><Spin error_code="{e}"/><ScriptCondition code="e == 703"/></Fallback>'
    assert executor(tree, MANIFEST).run().run.state == "SUCCESS"


def test_the_patrol_docks_when_the_battery_is_low_and_goes_on_when_it_is_charged(
    executor, action_server, battery
):
    server = action_server("navigate_to_pose", action("NavigateToPose"), cancel_time=0.2)
    node = executor(PATROL, MANIFEST)
    node.start()
    lap = [(2, 0, 0), (2, 2, 1.57), (0, 2, 3.14)]
    for index, waypoint in enumerate([*lap, lap[0]]):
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
    assert target(server.wait_goal(6, "executing")) == lap[0]
    assert node.stop().success and not server.live


def test_the_patrol_recovers_from_a_failed_leg(executor, action_server, battery, costmaps):
    scripts = iter([Script(duration=0, outcome="aborted"), Script()])
    server = action_server("navigate_to_pose", action("NavigateToPose"), lambda _: next(scripts))
    back_up = action_server("backup", action("BackUp"), duration=0)
    executor(PATROL, MANIFEST).start()
    assert target(server.wait_goal(1, "executing")) == target(server.goals[0])
    assert len(back_up.goals) == 1 and all(costmap.calls for costmap in costmaps)


def test_without_a_battery_reading_the_patrol_goes_to_the_dock(executor, action_server):
    server = action_server("navigate_to_pose", action("NavigateToPose"))
    executor(PATROL, MANIFEST).start()
    assert target(wait_for(lambda: server.goals)[0]) == (0, 0, 0)
