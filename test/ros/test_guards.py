"""RosSubscribe as a guard: it sees each change at once, and trusts no publisher that has left."""

import pytest
from geometry_msgs.msg import PoseStamped
from harness import wait_for, work
from harness.topics import LATCHED, SLOW_TICKS, Sensor, level
from nav_msgs.msg import Path
from rclpy.serialization import serialize_message
from std_msgs.msg import Float32

SAFE = 'condition="msg.data > 0" max_age="inf"'
ABOVE = 'condition="msg.data > least" max_age="inf"'
IDLE = '<Sleep msec="600000"/>'
MOVE = work("move")
SHAPES = {
    "plain": f"<ReactiveSequence>{level(SAFE)}{MOVE}</ReactiveSequence>",
    "key": f"""<Sequence><Script code="least := 0"/><ReactiveSequence>
        {level(ABOVE)}{MOVE}</ReactiveSequence></Sequence>""",
    "output": f"""<ReactiveSequence>
        {level('msg.data="{seen}" condition="seen > 0" max_age="inf"')}{MOVE}</ReactiveSequence>""",
    "decorator": f"<ReactiveFallback><Inverter>{level(SAFE)}</Inverter>{MOVE}</ReactiveFallback>",
    "WhileDoElse": f"<WhileDoElse>{level(SAFE)}{MOVE}</WhileDoElse>",
    "subtree": f"""<root BTCPP_format="4" main_tree_to_execute="Main"><BehaviorTree ID="Main">
        <ReactiveSequence><SubTree ID="Safe" least="0"/>{MOVE}</ReactiveSequence></BehaviorTree>
        <BehaviorTree ID="Safe">{level(ABOVE)}</BehaviorTree>
        </root>""",
}


@pytest.fixture
def guarded(executor, graph, action_server):
    """guarded(tree) runs `tree` without regular ticks, until its goal runs at a level of 1."""

    def start(tree, params=None):
        sensor, server = Sensor(graph, None, 1000), action_server("move")
        node = executor(tree, {**SLOW_TICKS, **(params or {})})
        sensor.connect()
        sensor.send(1)
        node.start()
        return node, sensor, server.wait_goal(0, "executing")

    return start


@pytest.mark.parametrize("shape", SHAPES)
def test_a_pulse_halts_the_goal_without_a_regular_tick(guarded, shape):
    node, sensor, goal = guarded(SHAPES[shape])
    sensor.send(1, 0, 1)
    node.wait_end()
    assert goal.state == "canceled"


def test_a_pulse_reaches_a_manifests_node(guarded, tmp_path):
    manifest = tmp_path / "nodes.yaml"
    manifest.write_text(
        "Safe: {subscribe: level, type: std_msgs/Float32, max_age: .inf,"
        " condition: msg.data > least, ports: {least: {default: 0}}}"
    )
    tree = f"<ReactiveSequence><Safe/>{MOVE}</ReactiveSequence>"
    node, sensor, goal = guarded(tree, {"nodes": [str(manifest)]})
    sensor.send(*[1] * 50, 0, 1)
    assert node.wait_end().tick < 10
    assert goal.state == "canceled"


def test_a_pulse_is_judged_by_a_key_that_was_written_after_the_guards_tick(executor, graph):
    sensor, guard = Sensor(graph, None, 1000), level(ABOVE)
    tree = f"""<Sequence><Script code="least := 0"/><ReactiveSequence>{guard}
        <Sequence><Script code="least := 5"/>{IDLE}</Sequence></ReactiveSequence></Sequence>"""
    node = executor(tree, {"tick_rate": 0.5})
    sensor.connect()
    sensor.send(9)
    node.start()
    node.wait_node("Sleep", "RUNNING")
    sensor.send(3, 9)
    assert node.wait_end()["level"].state == "FAILURE"


def test_each_of_several_pulses_is_seen_by_a_tick(guarded):
    count = '<ForceSuccess><Sequence><Script code="n += 1"/>{}</Sequence></ForceSuccess>'
    tree = f"""<Sequence><Script code="n := 0"/><Parallel failure_count="1">{MOVE}
        <WhileDoElse>{level(SAFE)}{IDLE}{count.format(IDLE)}</WhileDoElse>
        <KeepRunningUntilFailure>
        <ScriptCondition name="few" code="20 > n"/></KeepRunningUntilFailure>
        </Parallel></Sequence>"""
    node, sensor, _ = guarded(tree)
    sensor.send(*[0, 1] * 20)
    assert node.wait_end()["few"].state == "FAILURE"


def test_a_pulse_from_before_a_guard_is_reached_is_not_replayed(executor, graph, action_server):
    sensor, first, second = Sensor(graph, None, 1000), action_server("a"), action_server("move")
    steps = f"<Sequence>{SHAPES['plain']}<ForceSuccess>{work('a')}</ForceSuccess></Sequence>"
    node = executor(f'<Repeat num_cycles="2">{steps}</Repeat>')
    sensor.connect()
    sensor.send(1)
    node.start()
    second.finish(second.wait_goal(0, "executing"))
    between = first.wait_goal(0, "executing")
    sensor.send(0, 1)
    node.wait_ticks(20)
    first.finish(between)
    second.wait_goal(1, "executing")
    assert node.wait_ticks(5)["level"].state == "SUCCESS"


def test_a_message_that_grows_too_old_brings_a_tick(executor, graph):
    sensor, guard = Sensor(graph, 1), level('max_age="1"')
    node = executor(f"<ReactiveSequence>{guard}{IDLE}</ReactiveSequence>", SLOW_TICKS)
    node.start()
    node.wait_node("level", "SUCCESS")
    sensor.value = None
    assert "older than" in node.wait_end()["level"].message


@pytest.mark.parametrize("shape", ["plain", "key"])
def test_messages_that_change_no_verdict_bring_no_tick(guarded, shape):
    node, sensor, _ = guarded(SHAPES[shape].replace('"inf"', '"15"'))
    sensor.send(*range(1, 900), 0)
    assert node.wait_end().tick < 10


def test_a_guard_fails_when_its_publisher_leaves_though_the_tree_has_one_too(guarded):
    own = '<RosPublish topic="level" type="std_msgs/msg/Float32"/>'
    node, sensor, goal = guarded(f"<Sequence>{SHAPES['plain']}{own}</Sequence>")
    sensor.close()
    assert node.wait_end()["level"].state == "FAILURE"
    assert goal.state == "canceled"


def test_only_the_messages_of_the_publisher_that_left_stop_counting(executor, graph):
    first, second, third = (Sensor(graph, None, LATCHED) for _ in range(3))
    first.send(-1)
    second.send(1)
    third.send(2)
    guard = level(f'{SAFE} msg.data="{{seen}}"')
    show = '<RosPublish topic="seen" type="std_msgs/msg/Float32" msg.data="{seen}"/>'
    seen = graph.record(Float32, "seen")
    node = executor(f"<ReactiveSequence>{guard}{show}{IDLE}</ReactiveSequence>")
    first.connect()
    node.start()
    wait_for(lambda: seen and seen[-1].data == 2, "the newest message")
    third.close()
    wait_for(lambda: seen[-1].data == 1, "the newest message that is left")
    second.close()
    assert "msg.data > 0" in node.wait_end()["level"].message


def test_a_topic_that_is_slow_to_convert_does_not_delay_another(executor, graph):
    sensor, paths = Sensor(graph, None, 1000), graph.node.create_publisher(Path, "plan", 1)
    # Each leaf converts the path for itself, which together takes seconds.
    read = '<RosSubscribe topic="plan" type="nav_msgs/msg/Path" msg="{plan}" wait="600"/>'
    tree = f"<ReactiveSequence>{level(SAFE)}<Parallel>{read * 100}</Parallel></ReactiveSequence>"
    node = executor(tree, SLOW_TICKS)
    sensor.connect()
    sensor.send(1)
    node.start()
    node.wait_node("level", "SUCCESS")

    def converted():
        return sum(entry.state == "SUCCESS" for entry in node.status.nodes[3:])

    path = serialize_message(Path(poses=[PoseStamped()] * 5000))
    paths.publish(path)
    wait_for(converted, "the first leaf to get the path")
    sensor.send(0)
    assert node.wait_end()["level"].state == "FAILURE"
    assert converted() < 100
