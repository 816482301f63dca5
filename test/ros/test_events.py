"""RosSubscribe with `wait` or `consume`: which messages belong to a run."""

import pytest
from harness import wait_for, work
from harness.topics import LATCHED, SLOW_TICKS, Sensor, level
from sensor_msgs.msg import Image
from std_msgs.msg import Float32

TAKE = 'consume="true" wait="60" msg.data="{got}"'
ECHO = '<RosPublish topic="echo" type="std_msgs/msg/Float32" msg.data="{got}" depth="1000"/>'
RELAY = f'<Repeat num_cycles="-1"><Sequence>{level(TAKE)}{ECHO}</Sequence></Repeat>'


def echoed(echo, count):
    wait_for(lambda: len(echo) >= count, f"{count} echoes")
    return [message.data for message in echo]


@pytest.mark.parametrize(
    ("qos", "attributes", "state"),
    [
        (10, "", "RUNNING"),
        (10, 'max_age="inf"', "SUCCESS"),
        (LATCHED, "", "SUCCESS"),
        (10, 'consume="true"', "RUNNING"),
        (LATCHED, 'consume="true"', "RUNNING"),
    ],
    ids=["volatile", "any_age", "latched", "consume", "consume_latched"],
)
def test_whether_an_earlier_runs_message_ends_a_wait(executor, graph, qos, attributes, state):
    button, leaf = Sensor(graph, None, qos), level(f'wait="60" {attributes}')
    node = executor(f'<Sequence>{leaf}<Sleep msec="60000"/></Sequence>')
    button.connect()
    node.start()
    button.send(1)
    node.wait_node("level", "SUCCESS")
    assert node.stop().success
    node.start()
    assert node.wait_ticks(20)["level"].state == state


def test_a_message_of_this_run_ends_a_wait_that_begins_later(executor, graph, action_server):
    button, server, leaf = Sensor(graph, None, 10), action_server("move"), level('wait="60"')
    node = executor(f"<Sequence>{work('move')}{leaf}</Sequence>")
    button.connect()
    node.start()
    goal = server.wait_goal(0, "executing")
    button.send(1)
    node.wait_ticks(5)
    server.finish(goal)
    assert node.wait_end().run.state == "SUCCESS"


def test_each_message_of_a_burst_is_consumed_once_and_in_order(executor, graph):
    sensor, echo = Sensor(graph, None, 1000), graph.record(Float32, "echo", 1000)
    node = executor(RELAY, SLOW_TICKS)
    sensor.connect()
    node.start()
    sensor.send(*range(300))
    assert echoed(echo, 300) == list(range(300))


def test_a_message_is_consumed_after_its_publisher_has_gone(executor, graph, action_server):
    server, echo = action_server("move"), graph.record(Float32, "echo")
    node = executor(f"<Sequence>{work('move')}{RELAY}</Sequence>")
    node.start()
    goal = server.wait_goal(0, "executing")
    sensor = Sensor(graph, None, 10)
    sensor.connect()
    sensor.send(1, 2, 3)
    assert sensor.publisher.wait_for_all_acked()
    sensor.close()
    node.wait_ticks(20)
    server.finish(goal)
    assert echoed(echo, 3) == [1, 2, 3]


def test_leaves_share_the_messages_and_each_takes_those_that_pass(executor, graph):
    sensor, echo = Sensor(graph, None, 10), graph.record(Float32, "echo")
    leaves = [
        level(f'{TAKE} condition="msg.data > {least}"', f"over{least}") for least in (5, 0, 1)
    ]
    node = executor(f"<Sequence>{ECHO.join(leaves)}{ECHO}</Sequence>")
    sensor.connect()
    node.start()
    sensor.send(2, 7)
    assert echoed(echo, 2) == [7, 2]
    assert node.wait_ticks(5)["over1"].state == "RUNNING"


@pytest.mark.parametrize(
    ("message", "count", "kept"),
    [(Image(), 1010, 1000), (Image(data=bytes(1 << 20)), 70, 64)],
    ids=["messages", "bytes"],
)
def test_a_full_queue_keeps_the_oldest_and_says_so(
    executor, graph, action_server, message, count, kept
):
    server, camera = action_server("move"), graph.node.create_publisher(Image, "camera", 2000)
    take = """<RosSubscribe name="take" topic="camera" type="sensor_msgs/msg/Image"
        consume="true" msg="{image}" depth="2000"/>"""
    node = executor(f"""<Sequence>{work("move")}<Script code="n := 0"/><Fallback>
        <Repeat num_cycles="-1"><Sequence>{take}<Script code="n += 1"/></Sequence></Repeat>
        <ScriptCondition code="n == {kept}"/></Fallback></Sequence>""")
    node.start()
    goal = server.wait_goal(0, "executing")
    wait_for(camera.get_subscription_count, "the subscription")
    for _ in range(count):
        camera.publish(message)
    assert camera.wait_for_all_acked()
    node.wait_ticks(50)
    server.finish(goal)
    end = node.wait_end()
    assert end.run.state == "SUCCESS" and "were lost" in end["take"].message
