"""Every kind of field reaches a real peer intact, and what does not fit is refused at load."""

import os
import re
import subprocess
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from harness import ROOT, WORK, binary, build_interfaces, document, wait_for, work
from rclpy.serialization import deserialize_message, serialize_message
from test_msgs import message_fixtures, msg
from test_msgs.action import Fibonacci, NestedMessage
from test_msgs.srv import Arrays


def publish(kind, **fields):
    written = "".join(f" msg.{name}={quoteattr(text)}" for name, text in fields.items())
    return f'<RosPublish topic="out" type="test_msgs/msg/{kind.__name__}"{written}/>'


def published(executor, graph, kind, **fields):
    heard = graph.record(kind, "out")
    assert executor(publish(kind, **fields)).run().run.state == "SUCCESS"
    return wait_for(lambda: heard, "the message")[0]


def test_messages_of_every_kind_pass_through_the_blackboard_unchanged(executor, graph):
    kinds = "Arrays BasicTypes BoundedSequences Builtins Defaults Empty MultiNested Nested"
    leaves, pairs = "", []
    for name in [*kinds.split(), "Strings", "UnboundedSequences", "WStrings"]:
        kind = getattr(msg, name)
        for index, sample in enumerate(message_fixtures.get_test_msg(name)):
            topic, typed = f"{name}{index}", f'type="test_msgs/msg/{name}" msg="{{m}}"'
            leaves += f'<RosSubscribe topic="in/{topic}" {typed} wait="20"/>'
            leaves += f'<RosPublish topic="out/{topic}" {typed}/>'
            graph.latch(f"in/{topic}", sample)
            sent = deserialize_message(serialize_message(sample), kind)
            pairs.append((sent, graph.record(kind, f"out/{topic}")))

    assert executor(f"<Sequence>{leaves}</Sequence>").run().run.state == "SUCCESS"
    wait_for(lambda: all(heard for _, heard in pairs), "every message")
    for sent, heard in pairs:
        assert heard == [sent]


def test_literals_reach_the_ends_of_their_ranges(executor, graph):
    limits = {"int8_value": -128, "uint8_value": 255, "char_value": 200, "int16_value": -32768}
    limits |= {"uint16_value": 65535, "int32_value": -(2**31), "uint32_value": 2**32 - 1}
    limits |= {"int64_value": -(2**63), "uint64_value": 2**64 - 1, "bool_value": True}
    limits |= {"float32_value": -1.5, "float64_value": 1e308}
    texts = {name: str(value) for name, value in limits.items()}
    heard = published(executor, graph, msg.BasicTypes, byte_value="0xff", **texts)
    assert heard == msg.BasicTypes(byte_value=b"\xff", **limits)


def test_fields_that_are_not_given_keep_their_defaults(executor, graph):
    heard = published(executor, graph, msg.Defaults, int8_value="1")
    assert heard == msg.Defaults(int8_value=1)


def test_lists_of_messages_are_written_in_flow_syntax(executor, graph):
    heard = published(
        executor,
        graph,
        msg.UnboundedSequences,
        bool_values="[true, false]",
        string_values="[1.10, 'a, b', '']",
        int32_values_default="[]",
        defaults_values="[{}, {uint8_value: 7}]",
    )
    assert heard == msg.UnboundedSequences(
        bool_values=[True, False],
        string_values=["1.10", "a, b", ""],
        int32_values_default=[],
        defaults_values=[msg.Defaults(), msg.Defaults(uint8_value=7)],
    )


def test_an_item_can_be_set_by_its_index(executor, graph):
    fields = {"int32_values[2]": "5", "basic_types_values[1].int8_value": "-1"}
    heard = published(executor, graph, msg.BoundedSequences, **fields)
    assert list(heard.int32_values) == [0, 0, 5]
    assert heard.basic_types_values == [msg.BasicTypes(), msg.BasicTypes(int8_value=-1)]


def test_wide_strings_hold_any_text(executor, graph):
    fields = {"wstring_value": "ハロー 🤖", "array_of_wstrings": "[ä, '', <b>]"}
    heard = published(executor, graph, msg.WStrings, **fields)
    assert (heard.wstring_value, heard.array_of_wstrings) == ("ハロー 🤖", ["ä", "", "<b>"])


def test_a_string_constant_can_be_named(executor, graph):
    heard = published(executor, graph, msg.Strings, bounded_string_value="STRING_CONST")
    assert heard.bounded_string_value == msg.Strings.STRING_CONST


def test_goals_requests_and_their_answers_carry_nested_fields_and_arrays(
    executor, action_server, service_server
):
    nested = action_server("nested", NestedMessage, duration=0)
    action_server("fibonacci", Fibonacci, duration=0, result={"sequence": [1, 1, 2]})
    arrays = service_server("arrays", Arrays)
    tree = """<Sequence>
      <RosAction action="fibonacci" type="test_msgs/action/Fibonacci"
                 result.sequence="{all}" result.sequence[2]="{last}"/>
      <RosAction action="nested" type="test_msgs/NestedMessage"
                 goal.nested_field.int8_value="{last}"/>
      <RosService service="arrays" type="test_msgs/srv/Arrays" request.float64_values="{all}"/>
    </Sequence>"""
    assert executor(tree).run().run.state == "SUCCESS"
    assert nested.goals[0].request.nested_field.int8_value == 2
    assert list(arrays.calls[0].request.float64_values) == [1.0, 1.0, 2.0]


def test_a_package_that_is_built_after_the_binary_can_be_called(executor, action_server, tmp_path):
    package = tmp_path / "late_interfaces"
    (package / "action").mkdir(parents=True)
    (package / "action/Greet.action").write_text(
        "uint8 LOUD=9\nwstring<=4 name\nuint8 volume\n---\nuint8 SHY=3\nuint8 mood\n---\n"
    )
    for name in ("CMakeLists.txt", "package.xml"):
        text = (ROOT / "test/ros/interfaces" / name).read_text()
        text = text.replace("bt_exec_test_interfaces", package.name)
        text = re.sub(r"(action/\S+ )+", "action/Greet.action ", text)
        (package / name).write_text(text)
    build_interfaces(package)
    from late_interfaces.action import Greet

    server = action_server("greet", Greet, duration=0, result={"mood": 3})
    leaf = '<RosAction action="greet" type="late_interfaces/action/Greet" goal.volume="LOUD"'
    node = executor(f'{leaf} goal.name="ハロー!" condition="result.mood == SHY"/>')
    assert node.run().run.state == "SUCCESS"
    assert server.goals[0].request == Greet.Goal(name="ハロー!", volume=9)
    node.write_tree(f'{leaf} goal.name="ハロー!!"/>')
    assert "at most 4 UTF-16 units" in node.try_start().message


ACTION = f'RosAction action="move" type="{WORK}"'
FAULTS = [
    ('RosAction action="a" type="nowhere/action/A"', "no interface package `nowhere`"),
    ('RosAction action="a" type="test_msgs/action/Fibonaci"', "`test_msgs/action/Fibonacci`?"),
    ('RosAction action="a" type="std_srvs/srv/Empty"', "wrong kind"),
    ('RosService service="a" type="../../tmp/srv/A"', "not a type name"),
    ('RosService service="a b" type="std_srvs/srv/Empty"', "not a valid ROS name"),
    (f'{ACTION} goal.lable="x"', "did you mean `label`?"),
    (f'{ACTION} result.code="{{c}}"', "has no field `code`"),
    (f'{ACTION} feedback.count.x="{{c}}"', "has no fields"),
    (f'{ACTION} goal.amount="far"', "`far` does not fit float64"),
    (f'{ACTION} goal.allowance="now"', "a number of seconds"),
    (f'{ACTION} condition="result.eror_code == 0"', "did you mean `error_code`?"),
    (
        'RosSubscribe topic="t" type="nav_msgs/msg/Path" condition="msg.poses[1].pos"',
        "did you mean `pose`?",
    ),
    (publish(msg.BasicTypes, uint8_value="256")[1:-2], "from 0 to 255"),
    (publish(msg.Arrays, int8_values="[1, 2]")[1:-2], "exactly 3 items"),
    (publish(msg.BoundedSequences, int8_values="[1, 2, 3, 4]")[1:-2], "at most 3 items"),
    (publish(msg.Strings, bounded_string_value="x" * 23)[1:-2], "at most 22 bytes"),
    ('RosSubscribe topic="a" type="std_msgs/msg/Bool" reliability="sure"', "best_effort"),
    ('RosSubscribe topic="a" type="std_msgs/msg/Bool" depth="0"', "depth"),
    ('RosSubscribe topic="a" type="std_msgs/msg/Bool" max_age="-1"', "max_age"),
]


def test_a_fault_is_refused_with_its_place_and_no_goal_is_sent(executor, action_server):
    server = action_server("move", duration=0)
    node = executor(work("move"))
    for leaf, cause in FAULTS:
        node.write_tree(f"<Sequence>{work('move')}\n\n<{leaf}/></Sequence>")
        reply = node.try_start()
        assert not reply.success, leaf
        assert f"{node.tree_file}:3" in reply.message and cause in reply.message, leaf
        node.wait_log(cause)
    assert not server.goals

    node.write_tree(work("move"))
    assert node.run().run.state == "SUCCESS"


def test_check_finds_every_fault_without_a_ros_graph(tmp_path):
    leaves = "\n".join(f"<{leaf}/>" for leaf, _ in FAULTS)
    (tmp_path / "tree.xml").write_text(document(f"<Sequence>{leaves}</Sequence>"))
    checked = subprocess.run(
        [binary(), "check", tmp_path / "tree.xml"],
        # No node could start in this domain.
        env={**os.environ, "ROS_DOMAIN_ID": "none"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 1
    output = " ".join((checked.stdout + checked.stderr).replace("│", "").split())
    assert [cause for _, cause in FAULTS if cause not in output] == []


def test_a_type_is_not_loaded_from_outside_the_ament_prefixes(executor):
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    (own,) = {p for p in prefixes if Path(p, "share", WORK.partition("/")[0]).exists()}
    # Its libraries stay on LD_LIBRARY_PATH, where the loader would find them by name.
    env = {"AMENT_PREFIX_PATH": os.pathsep.join(p for p in prefixes if p != own)}
    node = executor(work("move"), env=env)
    assert "no interface package" in node.try_start().message
    assert own not in Path(f"/proc/{node.process.pid}/maps").read_text()


@pytest.mark.parametrize("leaf", ["RosPublish", "RosSubscribe"])
def test_a_wrong_type_can_be_corrected_without_a_restart(executor, graph, leaf):
    graph.latch("flag", msg.BasicTypes())
    node = executor(f'<{leaf} topic="flag" type="test_msgs/msg/Empty"/>')
    node.run()
    node.write_tree('<RosSubscribe topic="flag" type="test_msgs/msg/BasicTypes" wait="20"/>')
    assert node.run().run.state == "SUCCESS"
