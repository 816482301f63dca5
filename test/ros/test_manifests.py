"""Manifests' conditions, units and Python leaves, in the node."""

import os
from pathlib import Path

import pytest
from harness import WORK, wait_for, work
from sensor_msgs.msg import BatteryState

MANIFEST = f"""
constants: {{LOW: 0.2}}
BatteryAbove:
  subscribe: battery
  type: sensor_msgs/BatteryState
  max_age: 60s
  condition: msg.percentage > min
  ports: {{min: {{default: LOW}}}}
Work:
  action: move
  type: {WORK}
  ports: {{time: {{field: goal.allowance, unit: ms}}, server_timeout: {{unit: ms}}}}
Plan: {{python: skills.plan, ports: {{battery: in, goal: out}}}}
Raise: {{python: skills.fail}}
Spin: {{python: skills.spin, halt_timeout: 1}}
"""
SKILLS = """
import re
from builtin_interfaces.msg import Duration

def plan(battery):
    goal = {"label": battery.header.frame_id, "amount": battery.percentage}
    return {"goal": {**goal, "allowance": Duration(sec=3)}}

def fail():
    raise ValueError("no grasp")

def spin():
    print("spinning")
    re.match("(a+)+b", "a" * 99)
"""


@pytest.fixture
def node_with(executor, tmp_path):
    """The module is on PYTHONPATH, and not beside the manifest."""
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules/skills.py").write_text(SKILLS)
    (tmp_path / "nodes.yaml").write_text(MANIFEST)
    env = {"PYTHONPATH": f"{tmp_path / 'modules'}:{os.environ.get('PYTHONPATH', '')}"}
    return lambda tree: executor(tree, {"nodes": [str(tmp_path / "nodes.yaml")]}, env=env)


@pytest.fixture
def battery(graph):
    message = BatteryState(percentage=0.5)
    message.header.frame_id = "base"
    publisher = graph.node.create_publisher(BatteryState, "battery", 10)
    timer = graph.node.create_timer(0.02, lambda: publisher.publish(message))
    yield
    timer.cancel()


def test_ports_feed_a_condition(node_with, battery):
    node = node_with(
        """<Sequence><Script code="min := 0.9; high := 0.6"/>
        <BatteryAbove wait="30"/><BatteryAbove min="0.4" wait="30"/>
        <Inverter><BatteryAbove name="high" min="{high}" wait="500ms"/></Inverter></Sequence>"""
    )
    status = node.run()
    assert (status.run.state, status["high"].state) == ("SUCCESS", "FAILURE")


def test_a_port_gives_its_unit_to_a_field_and_a_timeout(node_with, action_server):
    server = action_server("move")
    node_with('<Work time="1500" server_timeout="30000"/>').start()
    allowance = server.wait_goal(0, "executing").request.allowance
    assert (allowance.sec, allowance.nanosec) == (1, 500_000_000)


def test_a_function_reads_a_message_and_returns_a_goal(node_with, action_server, battery):
    server = action_server("move")
    node_with(
        f"""<Sequence>
        <RosSubscribe topic="battery" type="sensor_msgs/BatteryState" msg="{{state}}" wait="30"/>
        <Plan battery="{{state}}" goal="{{goal}}"/>
        <RosAction action="move" type="{WORK}" goal="{{goal}}"/></Sequence>"""
    ).start()
    goal = server.wait_goal(0, "executing").request
    assert (goal.label, goal.amount, goal.allowance.sec) == ("base", 0.5, 3)


def test_a_traceback_reaches_the_log(node_with):
    node = node_with("<Raise/>")
    assert node.run().run.state == "FAILURE"
    node.wait_log('skills.py", line 10, in fail')
    node.wait_log("ValueError: no grasp")


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_a_function_that_holds_the_interpreter_leaves_nothing(node_with, action_server, ending):
    server = action_server("move")
    node = node_with(f"<Parallel><Spin/>{work('move')}</Parallel>")
    node.start()
    goal = server.wait_goal(0, "executing")
    node.wait_log("skills.spin: spinning")

    def pythons():
        return [pid for pid in node.family() if b"skills.spin" in command_line(pid)]

    assert pythons()
    if ending == "stop":
        assert node.stop().success
    else:
        node.crash()
    wait_for(lambda: goal.state == "canceled" and not pythons(), "the end of the goal and Python")


def command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""
