"""RosPublish and RosSubscribe, against real publishers and subscribers."""

import time

import pytest
from harness import wait_for, work
from harness.topics import LATCHED, Sensor, level
from rclpy.node import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy, qos_profile_sensor_data
from std_msgs.msg import Float32, Int32, String

SAY = '<RosPublish topic="say" type="std_msgs/msg/String" msg.data="hello" {}/>'


def guarded(attributes=""):
    return f"<ReactiveSequence>{level(attributes)}{work('move')}</ReactiveSequence>"


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best_effort"])
def test_a_new_nodes_first_message_reaches_a_running_subscriber(executor, graph, qos):
    heard = graph.record(String, "say", qos)
    for count in range(1, 6):
        node = executor(SAY.format(""), {"autostart": True}, watch=False, wait=False)
        wait_for(lambda count=count: len(heard) >= count, f"message {count}")
        node.process.terminate()
        node.wait_exit()
    assert heard == [String(data="hello")] * 5


def test_publishing_succeeds_in_its_tick_and_keeps_its_order(executor, graph):
    heard = graph.record(Int32, "count")
    tree = """<Sequence><Script code="n := 0"/><Repeat num_cycles="50"><Sequence>
      <RosPublish topic="count" type="std_msgs/msg/Int32" msg.data="{n}" depth="50"/>
      <Script code="n += 1"/>
    </Sequence></Repeat></Sequence>"""
    node = executor(tree)
    assert node.run().run.state == "SUCCESS"
    wait_for(lambda: len(heard) == 50, "every message")
    assert [message.data for message in heard] == list(range(50))
    assert node.run().run.state == "SUCCESS"
    assert all(status["RosPublish"].state != "RUNNING" for status in node.run_statuses)


def test_publishing_needs_no_subscriber_and_can_latch(executor, graph):
    node = executor(SAY.format('durability="transient_local"'))
    assert node.run().run.state == "SUCCESS"
    heard = graph.record(String, "say", LATCHED)
    assert wait_for(lambda: heard, "the latched message") == [String(data="hello")]


def test_publishing_does_not_wait_for_a_halting_goal(executor, graph, action_server):
    server, heard = action_server("move", cancel_time=None), graph.record(String, "say")
    timed = f'<Timeout msec="500">{work("move")}</Timeout>'
    executor(f"<Fallback>{timed}{SAY.format('')}</Fallback>", {"halt_timeout": 60}).start()
    wait_for(lambda: heard, "the message")
    server.wait_goal(0, "canceling")


def test_qos_can_be_set(executor, graph):
    attributes = 'reliability="best_effort" durability="transient_local"'
    executor(f"<Sequence>{SAY.format(attributes)}{level(attributes)}</Sequence>").run()
    for endpoints in (
        wait_for(lambda: graph.node.get_publishers_info_by_topic("say")),
        wait_for(lambda: graph.node.get_subscriptions_info_by_topic("level")),
    ):
        (qos,) = [endpoint.qos_profile for endpoint in endpoints]
        assert qos.reliability == ReliabilityPolicy.BEST_EFFORT
        assert qos.durability == DurabilityPolicy.TRANSIENT_LOCAL


def test_a_latched_message_is_read_again_in_the_first_tick_of_the_next_run(
    executor, graph, action_server
):
    graph.latch("level", Float32(data=0.5))
    server = action_server("move")
    node = executor(guarded('condition="msg.data == 0.5" max_age="inf"'))
    for index in range(2):
        node.start()
        server.wait_goal(index, "executing")
        assert node.stop().success
    assert node.run_statuses[0]["level"].state == "SUCCESS"


def test_a_best_effort_topic_guards_a_goal(executor, graph, action_server):
    sensor, server = Sensor(graph, 0.9), action_server("move")
    node = executor(guarded('condition="msg.data > 0.2" max_age="inf"'))
    node.start()
    server.wait_goal(0, "executing")
    sensor.value = 0.1
    assert "msg.data > 0.2" in node.wait_end()["level"].message
    assert [goal.state for goal in server.goals] == ["canceled"]


def test_a_guard_fails_when_its_sensor_leaves(executor, graph, action_server):
    sensor, server = Sensor(graph, 0.9), action_server("move")
    node = executor(guarded('max_age="inf"'))
    node.start()
    server.wait_goal(0, "executing")
    sensor.close()
    assert "/level has lost all its publishers" in node.wait_end()["level"].message

    # The old sensor's message does not come back to life with a silent new one.
    sensor = Sensor(graph, None)
    assert node.run()["level"].state == "FAILURE"
    sensor.value = 0.9
    node.write_tree(level('wait="20" max_age="inf"'))
    assert node.run().run.state == "SUCCESS"


def test_a_guard_fails_when_its_sensor_falls_silent(executor, graph, action_server):
    sensor, server = Sensor(graph, 0.9), action_server("move")
    node = executor(guarded('max_age="1"'))
    node.start()
    server.wait_goal(0, "executing")
    sensor.value = None
    assert "older than" in node.wait_end()["level"].message


def test_a_latched_message_is_as_old_as_its_publication(executor, graph):
    graph.latch("level", Float32())
    published = time.monotonic()
    node = executor("<AlwaysSuccess/>")
    wait_for(lambda: time.monotonic() > published + 1.5)
    node.write_tree(level('max_age="1.4"'))
    assert "older than" in node.run()["level"].message


def test_latched_and_best_effort_publishers_are_heard_side_by_side(executor, graph):
    graph.latch("level", Float32(data=1.0))
    sensor = Sensor(graph, None)
    node = executor(level('condition="msg.data == 1"'))
    assert node.run().run.state == "SUCCESS"
    sensor.value = 2.0
    node.write_tree(level('condition="msg.data == 2" wait="20"'))
    assert node.run().run.state == "SUCCESS"


@pytest.mark.parametrize(
    ("publisher", "attributes", "reason"),
    [
        (None, "", "has no publisher"),
        (None, 'wait="0.1"', "within 0.1 s"),
        ((Float32, 10), "", "no message on /level yet"),
        ((Int32, 10), "", "has the type std_msgs/msg/Int32"),
        ((Float32, qos_profile_sensor_data), 'reliability="reliable"', "QoS"),
    ],
)
def test_a_missing_message_is_explained(executor, graph, publisher, attributes, reason):
    if publisher:
        graph.node.create_publisher(publisher[0], "level", publisher[1])
    entry = executor(level(attributes)).run()["level"]
    assert entry.state == "FAILURE" and reason in entry.message


def test_a_leaf_can_wait_for_a_publisher_that_comes_later(executor, graph):
    node = executor(level('wait="20"'))
    node.start()
    node.wait_node("level", "RUNNING")
    Sensor(graph, 1.0)
    assert node.wait_end().run.state == "SUCCESS"


def test_a_waiting_leaf_misses_no_message_that_meets_its_condition(executor, graph):
    sensor = Sensor(graph, None, LATCHED)
    sensor.send(0)
    leaf = level('wait="20" condition="msg.data == 2" msg.data="{seen}"')
    node = executor(f'<Sequence>{leaf}<ScriptCondition code="seen == 2"/></Sequence>')
    sensor.connect()
    node.start()
    node.wait_node("level", "RUNNING")
    sensor.send(1, 2, 3)
    assert node.wait_end().run.state == "SUCCESS"


def test_a_leaf_with_no_tolerance_for_age_waits_for_the_next_message(executor, graph):
    sensor = Sensor(graph, None, LATCHED)
    sensor.send(0)
    node = executor(level('wait="20" max_age="0"'))
    sensor.connect()
    node.start()
    assert node.wait_ticks(5)["level"].state == "RUNNING"
    sensor.send(0)
    assert node.wait_end().run.state == "SUCCESS"


def test_leaves_share_a_subscription_and_it_goes_with_their_tree(executor, graph):
    graph.latch("level", Float32())
    node = executor(f"<Sequence>{level() * 20}</Sequence>")
    for _ in range(3):
        assert node.run().run.state == "SUCCESS"
    wait_for(lambda: graph.node.count_subscribers("level") == 1, "one subscription")
    node.write_tree("<AlwaysSuccess/>")
    node.run()
    wait_for(lambda: graph.node.count_subscribers("level") == 0, "no subscription")


@pytest.mark.parametrize("attributes", ['max_age="9"', 'wait="20"'])
def test_a_best_effort_publisher_finds_nothing_incompatible(executor, graph, attributes):
    complaints = []
    events = PublisherEventCallbacks(incompatible_qos=complaints.append)
    node = executor(f'<Sequence>{level(attributes)}<Sleep msec="60000"/></Sequence>')
    wait_for(lambda: graph.node.count_subscribers("level"), "the subscription")
    publisher = graph.node.create_publisher(
        Float32, "level", qos_profile_sensor_data, event_callbacks=events
    )
    graph.node.create_timer(0.01, lambda: publisher.publish(Float32()))
    node.start()
    node.wait_node("level", "SUCCESS")
    node.wait_ticks(10)
    assert not complaints


def test_a_silent_topic_delays_neither_the_run_nor_its_leaf_once_it_has_connected(executor, graph):
    Sensor(graph, None)
    node = executor(f"<Sequence><AlwaysSuccess/>{level()}</Sequence>")
    assert "no message on /level yet" in node.run()["level"].message
    assert node.run().tick == 1


def test_a_guard_waits_for_discovery_and_the_rest_of_the_tree_does_not(executor, graph):
    tree = f"<Sequence><AlwaysSuccess/>{level()}</Sequence>"
    node = executor(tree, {"discovery_time": 30})
    node.start()
    status = node.wait_ticks(5)
    assert (status["AlwaysSuccess"].state, status["level"].state) == ("SUCCESS", "RUNNING")
    Sensor(graph, 1)
    assert node.wait_end().run.state == "SUCCESS"


def test_of_a_latched_history_only_the_last_message_counts(executor, graph):
    Sensor(graph, None, LATCHED).send(1, 1, 1, 0)
    node = executor(level('condition="msg.data > 0"'), {"autostart": True, "discovery_time": 30})
    assert "msg.data > 0" in node.wait_end()["level"].message
