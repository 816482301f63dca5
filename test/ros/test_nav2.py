"""Nav2's nodes in a plain node, against scripted servers of Nav2's real types."""

import importlib
import math
import subprocess

import pytest
from builtin_interfaces.msg import Duration
from harness import ROOT, Script, binary, document, nav2
from harness.navigator import action, end_of, pose
from nav_msgs.msg import Path
from sensor_msgs.msg import BatteryState
from std_msgs.msg import String
from std_srvs.srv import Empty

NODES = {"nodes": ["nav2"]}
POSE = "0;map;1.5;2;0;0;0;0;1"
PATH = f"0;map;{POSE}"
X = "pose.position.x"

# Each action's server, some attributes, and fields that its goal must then have.
GOALS = [
    ("Spin", "spin", "", {"target_yaw": 1.57, "time_allowance.sec": 10}),
    (
        "BackUp",
        "backup",
        'time_allowance="2.5"',
        {"target.x": 0.15, "speed": 0.025, "time_allowance.nanosec": 5e8},
    ),
    (
        "DriveOnHeading",
        "drive_on_heading",
        'dist_to_travel="2" speed="0.2"',
        {"target.x": 2, "speed": 0.2},
    ),
    ("Wait", "wait", 'wait_duration="-5"', {"time.sec": 5}),
    ("AssistedTeleop", "assisted_teleop", "", {"time_allowance.sec": 10}),
    (
        "ComputePathToPose",
        "compute_path_to_pose",
        f'goal="{POSE}" start="{{unset}}" planner_id="007"',
        {f"goal.{X}": 1.5, "use_start": False, "planner_id": "007"},
    ),
    (
        "ComputePathToPose",
        "compute_path_to_pose",
        f'goal="{POSE}" start="{POSE}"',
        {f"start.{X}": 1.5, "use_start": True},
    ),
    (
        "ComputePathToPose",
        "compute_path_to_pose",
        f'goal="{POSE}" start="{POSE}" use_start="false"',
        {"use_start": False},
    ),
    (
        "ComputePathThroughPoses",
        "compute_path_through_poses",
        f'goals="{POSE};{POSE}" start="{POSE}"',
        {f"goals.1.{X}": 1.5, "use_start": True},
    ),
    (
        "FollowPath",
        "follow_path",
        f'path="{PATH}" controller_id="{{unset}}" goal_checker_id="g" progress_checker_id="p"',
        {
            f"path.poses.0.{X}": 1.5,
            "controller_id": "",
            "goal_checker_id": "g",
            "progress_checker_id": "p",
        },
    ),
    (
        "SmoothPath",
        "smooth_path",
        f'unsmoothed_path="{PATH}" smoother_id="s"',
        {
            f"path.poses.0.{X}": 1.5,
            "smoother_id": "s",
            "max_smoothing_duration.sec": 3,
            "check_for_collisions": False,
        },
    ),
    (
        "ComputeRoute",
        "compute_route",
        'start_id="3" goal_id="4"',
        {"start_id": 3, "goal_id": 4, "use_poses": False},
    ),
    (
        "ComputeAndTrackRoute",
        "compute_and_track_route",
        f'use_poses="true" goal="{POSE}"',
        {f"goal.{X}": 1.5, "use_poses": True, "use_start": False},
    ),
    (
        "NavigateToPose",
        "navigate_to_pose",
        'goal="0;odom;1;2;0;0;0;0;1" behavior_tree="t.xml"',
        {f"pose.{X}": 1, "pose.header.frame_id": "odom", "behavior_tree": "t.xml"},
    ),
    (
        "NavigateToPose",
        "navigate_to_pose",
        'x="1.5" y="-2" yaw="1.2"',
        {
            "pose.pose.position.y": -2,
            "pose.header.frame_id": "map",
            "pose.pose.orientation.z": math.sin(0.6),
        },
    ),
    ("NavigateThroughPoses", "navigate_through_poses", f'goals="{POSE}"', {f"poses.0.{X}": 1.5}),
    (
        "NavigateThroughPoses",
        "navigate_through_poses",
        'poses="[{}, {pose: {position: {x: 4}}}]"',
        {f"poses.1.{X}": 4},
    ),
    (
        "DockRobot",
        "dock_robot",
        'dock_id="home"',
        {
            "use_dock_id": True,
            "dock_id": "home",
            "max_staging_time": 1000,
            "navigate_to_staging_pose": True,
        },
    ),
    (
        "DockRobot",
        "dock_robot",
        f'use_dock_id="false" dock_pose="{POSE}" dock_type="t"',
        {"use_dock_id": False, f"dock_pose.{X}": 1.5, "dock_type": "t"},
    ),
    ("UndockRobot", "undock_robot", "", {"max_undocking_time": 30}),
]


@pytest.fixture(scope="module", autouse=True)
def nav2_msgs():
    nav2.require("nav2_msgs")


def service(name):
    return getattr(importlib.import_module("nav2_msgs.srv"), name)


def part(value, path):
    for step in path.split("."):
        value = value[int(step)] if step.isdigit() else getattr(value, step)
    return value


def sequence(*nodes):
    """Words that do not start with `<` are conditions."""
    written = (n if n.startswith("<") else f'<ScriptCondition code="{n}"/>' for n in nodes)
    return f"<Sequence>{''.join(written)}</Sequence>"


def succeeds(node):
    status = node.run()
    assert status.run.state == "SUCCESS", status


@nav2.needs_jazzy
def test_each_action_sends_its_ports_and_defaults(executor, action_server):
    kinds = {server: kind for kind, server, *_ in GOALS}
    servers = {name: action_server(name, action(kind), duration=0) for name, kind in kinds.items()}
    succeeds(executor(sequence(*(f"<{kind} {given}/>" for kind, _, given, _ in GOALS)), NODES))
    goals = {name: iter(server.goals) for name, server in servers.items()}
    for kind, server, _, fields in GOALS:
        goal = next(goals[server]).request
        assert {path: part(goal, path) for path in fields} == pytest.approx(fields), kind


@nav2.needs_jazzy
def test_each_service_sends_its_ports_and_defaults(executor, service_server):
    kinds = ["EntireCostmap", "CostmapExceptRegion", "CostmapAroundRobot", "CostmapAroundPose"]
    servers = [service_server(kind, service(f"Clear{kind}")) for kind in kinds]
    amcl = service_server("spread", Empty)
    planner = service_server("is_path_valid", service("IsPathValid"), {"is_valid": True})
    tree = sequence(
        '<ClearEntireCostmap service_name="EntireCostmap"/>',
        '<ClearCostmapExceptRegion service_name="CostmapExceptRegion"/>',
        '<ClearCostmapAroundRobot service_name="CostmapAroundRobot" reset_distance="2"/>',
        f'<ClearCostmapAroundPose service_name="CostmapAroundPose" pose="{POSE}"/>',
        '<ReinitializeGlobalLocalization service_name="spread"/>',
        "number_recoveries == 4",
        f'<IsPathValid path="{PATH}"/><IsPathValid name="unset" path="{{unset}}"/>',
    )
    node = executor(tree, NODES)
    succeeds(node)
    requests = [server.calls[0].request for server in servers]
    assert [request.reset_distance for request in requests[1:]] == [1, 2, 1]
    assert part(requests[3], f"pose.{X}") == 1.5 and len(amcl.calls) == 1
    assert [len(call.request.path.poses) for call in planner.calls] == [1, 0]
    planner.response = {"is_valid": False}
    assert node.run().run.state == "FAILURE"


@nav2.needs_jazzy
def test_results_reach_their_ports(executor, action_server):
    path = Path(poses=[pose(1), pose(2)])
    smoothed = {"path": path, "smoothing_duration": Duration(sec=1, nanosec=5 * 10**8)}
    results = iter([Script(duration=0, result=smoothed), Script(duration=0, outcome="aborted")])
    action_server("smooth_path", action("SmoothPath"), lambda _: next(results))
    action_server("compute_route", action("ComputeRoute"), duration=0, result={"path": path})
    action_server("dock_robot", action("DockRobot"), duration=0, result={"num_retries": 2})
    action_server("undock_robot", action("UndockRobot"), reject=True)
    tree = sequence(
        f'<SmoothPath unsmoothed_path="{PATH}" smoothed_path="{{p}}" smoothing_duration="{{t}}"/>',
        '<Inverter><SmoothPath unsmoothed_path="{p}" smoothed_path="{p}"/></Inverter>',
        "len(p.poses) == 2 && t == 1.5",
        '<ComputeRoute path="{routed}"/><DockRobot success="{docked}" num_retries="{n}"/>',
        '<Inverter><UndockRobot success="{undocked}"/></Inverter>',
        "routed == p && docked && n == 2 && !undocked",
    )
    succeeds(executor(tree, NODES))


def test_a_route_is_tracked_through_feedback(executor, action_server):
    server = action_server(
        "compute_and_track_route",
        action("ComputeAndTrackRoute"),
        feedback={"next_node_id": 7, "path": Path(poses=[pose(1)]), "rerouted": True},
        feedback_period=0.02,
    )
    track = '<ComputeAndTrackRoute goal_id="{to}" next_node_id="{next}" path="{p}" rerouted="{r}"/>'
    tree = sequence(
        '<Script code="to := 1"/>',
        f"""<ReactiveSequence>
          <Script code="to = exists(next) && next == 7 && r ? len(p.poses) + 1 : to"/>{track}
        </ReactiveSequence>""",
        "next == 0 && len(p.poses) == 0 && !r",
    )
    node = executor(tree, NODES)
    node.start()
    updated = server.wait_goal(1, "executing")
    assert updated.request.goal_id == 2
    server.finish(updated)
    assert node.wait_end().run.state == "SUCCESS"


@pytest.mark.parametrize("port", ["error_code_id", "error_code"])
@nav2.needs_jazzy
def test_a_tree_can_branch_on_the_error_code(executor, action_server, port):
    action_server("spin", action("Spin"), duration=0, outcome="aborted", result={"error_code": 703})
    tree = f'<Fallback><Spin {port}="{{e}}"/><ScriptCondition code="e == 703"/></Fallback>'
    succeeds(executor(tree, {"nodes": [str(ROOT / "config" / "nav2.yaml")]}))


def test_an_aborted_teleop_fails_only_as_a_recovery(executor, action_server):
    action_server("assisted_teleop", action("AssistedTeleop"), duration=0, outcome="aborted")
    tree = sequence('<AssistedTeleop/><Inverter><AssistedTeleop is_recovery="true"/></Inverter>')
    succeeds(executor(tree, NODES))


def test_no_navigation_is_sent_without_a_target(executor, action_server):
    server = action_server("navigate_to_pose", action("NavigateToPose"), duration=0)
    tree = '<Fallback><NavigateToPose goal="{unset}"/><NavigateToPose x="1"/></Fallback>'
    assert executor(tree, NODES).run().run.state == "FAILURE"
    assert not server.goals


@pytest.mark.parametrize(
    ("given", "params"),
    [
        ('server_timeout="10"', {}),
        ('server_timeout="30000"', {"server_timeout": 0.1}),
        ("", {"server_timeout": 0.1, "blackboard.server_timeout": 30000}),
    ],
)
def test_a_timeout_is_in_milliseconds_and_a_lower_bound(executor, action_server, given, params):
    action_server("wait", action("Wait"), accept_after=0.5, duration=0)
    succeeds(executor(f"<Wait {given}/>", NODES | params))


def test_follow_path_keeps_its_path_while_the_planner_fails(executor, world, service_server):
    clear = service_server("clear", service("ClearEntireCostmap"), delay=None)
    tree = f"""<PipelineSequence>
      <RateController hz="20"><RecoveryNode>
        <ComputePathToPose goal="{POSE}" path="{{path}}"/>
        <ClearEntireCostmap service_name="clear" server_timeout="60000"/>
      </RecoveryNode></RateController>
      <FollowPath path="{{path}}"/>
    </PipelineSequence>"""
    node = executor(tree, NODES)
    node.start()
    driving = world.driving_to(1.5)
    world.planner.script = Script(duration=0, outcome="aborted")
    call = clear.wait_call()
    node.wait_ticks(20)
    assert world.controller.goals == [driving] and driving.running
    world.planner.script = Script(duration=0, result={"path": Path(poses=[pose(4)])})
    clear.answer(call)
    world.driving_to(4)
    assert [end_of(goal) for goal in world.controller.goals] == [1.5, 4]


def test_a_follow_path_that_someone_else_cancels_fails(executor, action_server):
    action_server("follow_path", action("FollowPath"), duration=0, outcome="canceled")
    run = executor(f'<FollowPath path="{PATH}"/>', NODES).run().run
    assert run.state == "FAILURE" and "cancelled by someone else" in run.message


def test_cancel_control_cancels_the_trees_own_goal(executor, action_server):
    controller = action_server("follow_path", action("FollowPath"))
    wait = action_server("wait", action("Wait"))
    tree = f'<Parallel><FollowPath path="{PATH}"/>{sequence("<Wait/><CancelControl/>")}</Parallel>'
    node = executor(tree, NODES)
    node.start()
    goal = controller.wait_goal(0, "executing")
    wait.finish(wait.wait_goal(0, "executing"))
    assert node.wait_end().run.state == "SUCCESS"
    controller.wait_goal(0, "canceled")
    assert controller.goals == [goal]


def test_a_selectors_choice_outlives_its_publisher(executor, graph, world):
    publisher = graph.latch("controller_selector", String(data="Slow"))
    tree = f"""<PipelineSequence>
      <ControllerSelector default_controller="Fast" selected_controller="{{id}}"/>
      <FollowPath path="{PATH}" controller_id="{{id}}"/>
    </PipelineSequence>"""
    node = executor(tree, NODES)
    node.start()
    world.controller.wait_goal(0, "executing")
    publisher.publish(String(data="Careful"))
    world.controller.wait_goal(1, "executing")
    graph.between_callbacks(lambda: graph.node.destroy_publisher(publisher))
    node.wait_status(lambda status: status["controller_selector"].state == "SKIPPED")
    node.wait_ticks(10)
    assert [goal.request.controller_id for goal in world.controller.goals] == ["Slow", "Careful"]


def test_the_battery_and_the_robots_pose_are_read(executor, graph, world):
    charging = BatteryState.POWER_SUPPLY_STATUS_CHARGING
    state = BatteryState(percentage=0.25, voltage=12.0, power_supply_status=charging)
    publisher = graph.node.create_publisher(BatteryState, "/battery_status", 1)
    graph.node.create_timer(0.05, lambda: publisher.publish(state))
    world.x = 1.5
    tree = sequence(
        '<IsBatteryLow min_battery="0.25"/><IsBatteryCharging/>',
        '<Inverter><IsBatteryLow min_battery="11" is_voltage="true"/></Inverter>',
        "<Inverter><IsBatteryLow/></Inverter><Inverter><IsStuck/></Inverter>",
        '<TransformAvailable child="base_link" parent="map"/><GetCurrentPose current_pose="{p}"/>',
        f"p.{X} == 1.5 && p.header.frame_id == 'map'",
        '<GoalReached goal="0;odom;-8.4;0;0;0;0;0;1"/>',
        '<ArePosesNear ref_pose="{p}" target_pose="0;odom;-8.4;0;0;0;0;0;1"/>',
    )
    node = executor(f"<RetryUntilSuccessful num_attempts='-1'>{tree}</RetryUntilSuccessful>", NODES)
    succeeds(node)
    state.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_FULL
    node = executor(
        "<KeepRunningUntilFailure><IsBatteryCharging/></KeepRunningUntilFailure>",
        NODES,
        name="full",
    )
    assert "is false" in node.run().run.message


def test_a_literal_that_fits_no_field_is_refused_at_load():
    tree = document('<Sequence>\n<Spin spin_dist="left"/>\n<FollowPath path="0;map;1"/></Sequence>')
    command = [binary(), "check", "--nodes", "nav2", tree]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert ":2:7: error: `spin_dist`" in said and ":3:13: error: `path`" in said
    assert said.endswith("2 errors\n")
