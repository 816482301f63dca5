"""run.launch.py, under the real `ros2 launch`."""

import os
import signal

import pytest
import yaml
from harness import ROOT, binary, document, wait_for, work
from harness.process import Process
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_srvs.srv import Trigger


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

    def launch(**arguments):
        command = [ros2, "launch", ROOT / "launch" / "run.launch.py"]
        command += [f"{name}:={value}" for name, value in arguments.items()]
        return spawn(lambda folder: Process(command, folder, env))

    return launch


def test_no_arguments_give_the_demo_waiting_for_a_start(launch, graph):
    launched = launch()
    wait_for(lambda: graph.node.count_publishers("scan/_action/status"), "the demo servers")
    assert graph.call(Trigger, "/bt_exec/start").success
    for line in ("lift: succeeded", "drive: succeeded", "scan: cancelled", "SUCCESS"):
        launched.wait_log(line)


def test_only_arguments_that_are_given_override_the_file(launch, graph, tmp_path):
    in_file = {"tree": document("<AlwaysSuccess/>"), "tick_rate": 20, "halt_timeout": 7}
    (tmp_path / "p.yaml").write_text(yaml.dump({"/r/bt_exec": {"ros__parameters": in_file}}))
    launched = launch(params_file=tmp_path / "p.yaml", namespace="r", tick_rate=30, nodes="a,b")
    request = GetParameters.Request(names=[*in_file, "nodes"])
    values = graph.call(GetParameters, "/r/bt_exec/get_parameters", request).values
    assert [*map(parameter_value_to_python, values)] == [in_file["tree"], 30, 7, ["a", "b"]]
    assert launched.log.count("process started") == 1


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
