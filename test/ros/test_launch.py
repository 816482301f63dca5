"""run.launch.py, under the real `ros2 launch`."""

import os
import signal
from pathlib import Path

import pytest
import yaml
from harness import ROOT, binary, document, picking, wait_for, work
from harness.process import Process
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_srvs.srv import Trigger

LAUNCH_FILE = ROOT / "launch" / "run.launch.py"


@pytest.fixture
def launch(ros2, spawn, tmp_path):
    """launch(**arguments), with the sources laid out as colcon installs them."""
    prefix = tmp_path / "install"
    links = {
        "lib/bt_exec/bt_exec": binary(),
        "share/bt_exec": ROOT,
        "share/ament_index/resource_index/packages/bt_exec": ROOT / "package.xml",
    }
    for link, target in links.items():
        (prefix / link).parent.mkdir(parents=True, exist_ok=True)
        (prefix / link).symlink_to(target)
    env = {
        "AMENT_PREFIX_PATH": f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}",
        "PYTHONUNBUFFERED": "1",
    }

    def launch(file=LAUNCH_FILE, **arguments):
        command = [ros2, "launch", file]
        command += [f"{name}:={value}" for name, value in arguments.items()]
        return spawn(lambda folder: Process(command, folder, env))

    return launch


def test_no_arguments_give_the_demo_waiting_for_a_start(launch, graph):
    launched = launch()
    wait_for(lambda: graph.node.count_publishers("bt_exec_demo/scan/_action/status"), "the demo")
    topics = [name for name, _ in graph.node.get_topic_names_and_types()]
    assert all(name.startswith(("/bt_exec", "/rosout", "/parameter_events")) for name in topics)
    assert graph.call(Trigger, "/bt_exec/start").success
    for line in ("lift: succeeded", "drive: succeeded", "scan: cancelled", "SUCCESS"):
        launched.wait_log(line)


@pytest.fixture
def _picking_types():
    picking.build()


def test_the_picking_example_serves_an_order(_picking_types, launch, graph):
    launch(ROOT / "launch" / "picking.launch.py")
    wait_for(lambda: graph.node.count_publishers(f"{picking.NAMES}/battery"), "the robot")
    ended = picking.Order(graph, ["bolt"]).wait_end()
    assert [(one.item, one.picked) for one in ended.result.results] == [("bolt", True)]


def test_only_arguments_that_are_given_override_the_file(launch, graph, tmp_path):
    in_file = {"tree": document("<AlwaysSuccess/>"), "tick_rate": 20, "halt_timeout": 7}
    (tmp_path / "p.yaml").write_text(yaml.dump({"/r/bt_exec": {"ros__parameters": in_file}}))
    launched = launch(params_file=tmp_path / "p.yaml", namespace="r", tick_rate=30, nodes="a,b")
    request = GetParameters.Request(names=[*in_file, "nodes"])
    values = graph.call(GetParameters, "/r/bt_exec/get_parameters", request).values
    assert [*map(parameter_value_to_python, values)] == [in_file["tree"], 30, 7, ["a", "b"]]
    assert launched.log.count("process started") == 1


def test_folders_of_trees_get_no_demo(launch, graph):
    launched = launch(trees="package://bt_exec/trees")
    assert not graph.call(Trigger, "/bt_exec/start").success
    assert launched.log.count("process started") == 1


def test_subtrees_are_looked_up_in_the_folders(launch, tmp_path):
    (tmp_path / "lib" / "arm").mkdir(parents=True)
    (tmp_path / "lib" / "arm" / "grab.xml").write_text(
        '<root><BehaviorTree ID="Grab"><Log message="grabbed it"/></BehaviorTree></root>'
    )
    folders = f"package://bt_exec/trees,{tmp_path / 'lib'}"
    launched = launch(tree=document('<SubTree ID="Grab"/>'), trees=folders, autostart=True)
    launched.wait_log("grabbed it")


def test_ctrl_c_waits_for_a_cancel_longer_than_launch_would(launch, action_server):
    # Left to itself, launch sends SIGTERM after 5 s.
    server = action_server("move", cancel_time=5.5)
    launched = launch(tree=document(work("move")), autostart=True, halt_timeout=15)
    goal = server.wait_goal(0, "executing")
    os.killpg(launched.process.pid, signal.SIGINT)
    assert launched.wait_exit() == 0
    assert goal.state == "canceled"
    assert "process has finished cleanly" in launched.log


def test_the_goal_is_cancelled_when_launch_itself_is_terminated(launch, action_server):
    server = action_server("move")
    launched = launch(tree=document(work("move")), autostart=True)
    server.wait_goal(0, "executing")
    launched.signal(signal.SIGTERM)
    server.wait_goal(0, "canceled")


@pytest.mark.parametrize("argument", ["params_file", "tick_rate", "autostart"])
def test_a_bad_argument_starts_nothing(launch, argument):
    launched = launch(**{argument: "nonsense"})
    assert launched.wait_exit() != 0
    assert "nonsense" in launched.log and "process started" not in launched.log


def test_an_unknown_argument_starts_nothing(launch):
    launched = launch(tre="mission.xml")
    assert launched.wait_exit() != 0
    assert "`tre`; did you mean `tree`?" in launched.log and "process started" not in launched.log


@pytest.fixture
def including(tmp_path):
    """including(name) is a launch file with an argument `robot`, which passes a tree as `name`."""

    def write(name):
        (tmp_path / "robot.launch.py").write_text(f"""
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, SetLaunchConfiguration
from launch.launch_description_sources import AnyLaunchDescriptionSource

def generate_launch_description():
    source = AnyLaunchDescriptionSource({str(LAUNCH_FILE)!r})
    passed = [({name!r}, {document("<AlwaysSuccess/>")!r})]
    return LaunchDescription([
        DeclareLaunchArgument("robot"),
        SetLaunchConfiguration("tres", "its own"),
        IncludeLaunchDescription(source, launch_arguments=passed),
    ])
""")
        return tmp_path / "robot.launch.py"

    return write


def test_an_including_file_may_have_arguments_of_its_own(launch, including):
    launch(including("tree"), robot="r1").wait_log("Main is loaded")


def test_an_including_file_may_pass_no_unknown_argument(launch, including):
    launched = launch(including("tre"), robot="r1")
    assert launched.wait_exit() != 0
    assert "did you mean `tree`?" in launched.log and "process started" not in launched.log


def test_the_goal_is_cancelled_when_the_launched_node_is_killed(launch, action_server):
    server = action_server("move")
    launched = launch(tree=document(work("move")), autostart=True)
    server.wait_goal(0, "executing")
    (node,) = [p for p in launched.family() if Path(f"/proc/{p}/comm").read_text() == "bt_exec\n"]
    os.kill(node, signal.SIGKILL)
    server.wait_goal(0, "canceled")
    launched.wait_exit()
    wait_for(lambda: not launched.family(), "every process to end")
    assert len(server.goals) == 1
