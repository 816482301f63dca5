"""What a user expects of any ROS node: names, parameters, logging and simulated time."""

import subprocess

import pytest
import yaml
from harness import IS_HUMBLE, document, wait_for, work
from rcl_interfaces.msg import Log, ParameterEvent
from rcl_interfaces.srv import (
    DescribeParameters,
    GetParameters,
    ListParameters,
    SetParameters,
    SetParametersAtomically,
)
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from std_srvs.srv import Trigger

LATCHED = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def messages(values):
    return [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]


def set_parameter(node, name, value):
    request = SetParameters.Request(parameters=messages({name: value}))
    return node.graph.call(SetParameters, f"{node.name}/set_parameters", request).results[0]


def get_parameter(node, name):
    request = GetParameters.Request(names=[name])
    reply = node.graph.call(GetParameters, f"{node.name}/get_parameters", request)
    return parameter_value_to_python(reply.values[0])


def params_file(folder, sections, name="extra.yaml"):
    nodes = {node: {"ros__parameters": values} for node, values in sections.items()}
    (folder / name).write_text(yaml.dump(nodes, sort_keys=False))
    return ["--params-file", folder / name]


def test_one_tree_talks_to_the_servers_of_each_namespace(executor, action_server):
    servers = {robot: action_server(f"{robot}/move", duration=0) for robot in ("/a", "/b")}
    nodes = {robot: executor(work("move"), namespace=robot) for robot in servers}
    assert nodes["/a"].run().run.state == "SUCCESS"
    assert [len(server.goals) for server in servers.values()] == [1, 0]
    assert nodes["/b"].run().run.state == "SUCCESS"
    assert [len(server.goals) for server in servers.values()] == [1, 1]


def test_actions_services_and_topics_are_remapped(executor, action_server, service_server, graph):
    unmapped = action_server("/r/move", duration=0)
    moves = [action_server(name, duration=0) for name in ("/other/move", "/r/boss/private")]
    service = service_server("/other/ask", Trigger, {"success": True})
    said = graph.record(String, "/other/say")
    tree = f"""<Sequence>{work("move")}{work("~/private", name="private")}
      <RosService service="ask" type="std_srvs/srv/Trigger"/>
      <RosPublish topic="say" type="std_msgs/msg/String" msg.data="hello"/>
    </Sequence>"""
    rules = ["move:=/other/move", "boss:ask:=/other/ask", "/r/say:=/other/say", "nobody:move:=/no"]
    remaps = [word for rule in rules for word in ("-r", rule)]
    node = executor(tree, name="boss", namespace="/r", ros_args=remaps)
    assert node.run().run.state == "SUCCESS"
    assert [len(server.goals) for server in (unmapped, *moves)] == [0, 1, 1]
    assert len(service.calls) == 1 and wait_for(lambda: said)[0].data == "hello"
    assert graph.node.get_node_names().count("boss") == 1


def test_a_parameter_file_applies_by_node_pattern(executor, tmp_path):
    sections = {
        "/**/bt_exec": {"tree": document("<AlwaysSuccess/>"), "tick_rate": 20},
        "/*/bt_exec": {"halt_timeout": 2.5},
        "/b/bt_exec": {"tick_rate": 30},
        "bt_exec": {"server_timeout": 9},
    }
    node = executor(namespace="/a", ros_args=params_file(tmp_path, sections))
    assert node.run().run.state == "SUCCESS"
    names = ("tick_rate", "halt_timeout", "server_timeout")
    assert [get_parameter(node, name) for name in names] == [20, 2.5, 5]
    node.wait_log("write `/**/bt_exec`")


def test_a_later_argument_overrides_an_earlier_one(executor, tmp_path):
    sections = {"/**": {"tick_rate": 1}, "bt_exec": {"tick_rate": 2, "halt_timeout": 2}}
    arguments = ["-p", "halt_timeout:=3", *params_file(tmp_path, sections), "-p", "tick_rate:=3"]
    node = executor(ros_args=arguments)
    assert [get_parameter(node, name) for name in ("tick_rate", "halt_timeout")] == [3, 2]


def test_an_unknown_parameter_draws_a_warning(executor):
    node = executor("<AlwaysSuccess/>", {"tickrate": 10, "blackbord.x": 1, "nodes": []})
    node.wait_log("unknown parameter `tickrate`; did you mean `tick_rate`?")
    node.wait_log("did you mean `blackboard.<name>`?")
    assert node.run().run.state == "SUCCESS"


def test_blackboard_parameters_keep_their_types_and_shapes(executor):
    check = "on && n == 3 && label == 'x' && ranges[1] == 2.5 && dock.at.y == 1.5"
    entries = {"on": True, "n": 3, "label": "x", "ranges": [1.0, 2.5], "dock": {"at": {"y": 1.5}}}
    node = executor(f'<ScriptCondition code="{check}"/>', {"blackboard": entries})
    assert node.run().run.state == "SUCCESS"
    assert set_parameter(node, "blackboard.n", 4).successful
    assert node.run().run.state == "FAILURE"
    assert "field of the other" in set_parameter(node, "blackboard.dock", 1).reason
    assert set_parameter(node, "blackboard.n", None).successful
    assert get_parameter(node, "blackboard.n") is None


def test_an_empty_list_is_an_entry_too(executor):
    node = executor('<Loop queue="{stops}"><AlwaysFailure/></Loop>', {"blackboard.stops": []})
    assert node.run().run.state == "SUCCESS"


def pause_clock(graph):
    """Publishes one and the same time, as a paused simulator does."""
    clock = graph.node.create_publisher(Clock, "/clock", 1)
    graph.node.create_timer(0.05, lambda: clock.publish(Clock()))


def test_no_run_starts_before_simulated_time_has_been_heard(executor, action_server):
    server = action_server("move")
    tree = f'<Timeout msec="100">{work("move")}</Timeout>'
    reply = executor(tree, {"use_sim_time": True, "server_timeout": 0.5}).try_start()
    assert not reply.success and "/clock" in reply.message and not server.goals


def test_autostart_waits_for_simulated_time_however_long(executor, graph):
    settings = {"use_sim_time": True, "autostart": True, "server_timeout": 0.1, "discovery_time": 0}
    node = executor("<AlwaysSuccess/>", settings, watch=False)
    node.wait_log("waits for the first message on /clock")
    assert "already" in node.try_start().message and "started" not in node.log
    pause_clock(graph)
    node.wait_log("SUCCESS")


def test_simulated_time_can_be_turned_on_between_runs(executor, graph):
    node = executor('<Sleep msec="1"/>')
    assert node.run().run.state == "SUCCESS" and not graph.node.count_subscribers("/clock")
    assert set_parameter(node, "use_sim_time", True).successful
    wait_for(lambda: graph.node.count_subscribers("/clock"))
    pause_clock(graph)
    node.start()
    assert node.wait_ticks(20).run.state == "RUNNING"


def test_a_changed_tree_takes_effect_at_the_next_start(executor, tmp_path):
    node = executor('<Sleep name="old" msec="3600000"/>')
    node.start()
    (tmp_path / "new.xml").write_text(document('<AlwaysSuccess name="new"/>'))
    assert set_parameter(node, "tree", str(tmp_path / "new.xml")).successful
    assert node.wait_ticks(3)["old"].state == "RUNNING"
    node.stop()
    node.wait_end()
    assert node.run()["new"].state == "SUCCESS"
    (tmp_path / "new.xml").write_text("<root>")
    assert not node.try_start().success
    assert set_parameter(node, "tree", document('<AlwaysFailure name="inline"/>')).successful
    assert node.run()["inline"].state == "FAILURE"


def test_a_fixed_parameter_takes_the_value_that_it_has_in_any_form(executor):
    node = executor()
    # An empty list arrives as one of bytes here, and as one of booleans from `ros2 param load`.
    assert set_parameter(node, "serve.trees", []).successful
    assert "start-up" in set_parameter(node, "serve.trees", ["Main"]).reason


def test_an_invalid_change_is_refused_with_its_cause(executor, graph):
    node = executor()
    for name, value, cause in [
        ("tick_rate", -1, "a number from"),
        ("tick_rate", float("inf"), "a number from"),
        ("tick_rate", "fast", "fast"),
        ("tree", None, "a string"),
        ("autostart", True, "start-up"),
        ("tre", "x", "did you mean `tree`"),
    ]:
        result = set_parameter(node, name, value)
        assert not result.successful and cause in result.reason
    both = SetParametersAtomically.Request(parameters=messages({"tick_rate": 5, "tree": 5}))
    reply = graph.call(SetParametersAtomically, "/bt_exec/set_parameters_atomically", both)
    assert not reply.result.successful
    assert get_parameter(node, "tick_rate") == 100


def test_a_change_is_announced(executor, graph):
    events = graph.record(ParameterEvent, "/parameter_events")
    node = executor()

    def announced():
        assert set_parameter(node, "tick_rate", 50).successful
        return [event for event in events if event.node == "/bt_exec"]

    assert wait_for(announced)[0].changed_parameters == messages({"tick_rate": 50.0})


def test_every_parameter_has_a_description(executor, graph):
    executor(params={"blackboard.x": 1})
    names = graph.call(ListParameters, "/bt_exec/list_parameters").result.names
    assert {"tree", "use_sim_time", "blackboard.x"} <= set(names)
    request = DescribeParameters.Request(names=names)
    described = graph.call(DescribeParameters, "/bt_exec/describe_parameters", request).descriptors
    assert [entry.name for entry in described if entry.description] == names


@pytest.mark.skipif(IS_HUMBLE, reason="Humble's ros2 param cannot load an empty string")
def test_ros2_param_loads_what_it_dumped(executor, ros2, tmp_path):
    node = executor("<AlwaysSuccess/>", {"tick_rate": 20, "blackboard.dock.x": 1.5})

    def param(verb, *words):
        command = [ros2, "param", verb, "--no-daemon", "--timeout", "20", "/bt_exec", *words]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert ended.returncode == 0, ended.stderr
        return ended

    (tmp_path / "dump.yaml").write_text(param("dump").stdout)
    assert set_parameter(node, "tick_rate", 30).successful
    loaded = param("load", tmp_path / "dump.yaml")
    assert "failed" not in loaded.stdout + loaded.stderr
    assert get_parameter(node, "tick_rate") == 20


def test_the_log_goes_to_rosout_at_the_chosen_level(executor, graph):
    lines = graph.record(Log, "/rosout", LATCHED)
    tree = '<Sequence><Log message="quiet"/><Log level="warn" message="loud"/></Sequence>'
    node = executor(tree, namespace="/a", ros_args=["--log-level", "a.bt_exec:=warn"])
    node.run()
    loud = wait_for(lambda: [line for line in lines if "loud" in line.msg])
    assert [(line.name, line.level) for line in loud] == [("a.bt_exec", 30)]
    assert all(line.level >= 30 for line in lines)
    assert "[WARN]" in node.log and "quiet" not in node.log


def test_rosout_can_be_turned_off(executor, graph):
    executor(ros_args=["--disable-rosout-logs"])
    topics = dict(graph.node.get_publisher_names_and_types_by_node("bt_exec", "/"))
    assert "/bt_exec/status" in topics and "/rosout" not in topics


def test_timers_follow_simulated_time(executor, graph):
    clock = graph.node.create_publisher(Clock, "/clock", 1)
    node = executor('<Sleep msec="10000"/>', {"use_sim_time": True})

    def show(seconds):
        """Publishes the time until the node stamps its status with it."""
        stamp = Time(seconds=seconds).to_msg()

        def heard():
            clock.publish(Clock(clock=stamp))
            return node.status.message.header.stamp == stamp

        wait_for(heard, f"{seconds} s to be heard")

    show(500)
    node.start()
    for seconds in (500, 509.9):
        show(seconds)
        assert node.wait_ticks(20).run.state == "RUNNING"
    show(510)
    assert node.wait_end().run.state == "SUCCESS"


def test_network_timeouts_ignore_a_paused_clock(executor, graph):
    pause_clock(graph)
    node = executor(work("absent"), {"use_sim_time": True, "server_timeout": 2})
    assert node.run()["absent"].state == "FAILURE"
