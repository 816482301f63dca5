"""RosPublish when its branch is halted, when it floods, and while it connects."""

import pytest
from geometry_msgs.msg import PoseStamped
from harness import wait_for, work
from nav_msgs.msg import Path
from std_msgs.msg import Float32

READ = '<RosSubscribe topic="plan" type="nav_msgs/msg/Path" msg="{plan}" wait="20"/>'
SHOW = '<RosPublish topic="shown" type="nav_msgs/msg/Path" msg="{plan}" depth="100"/>'
END = '<RosPublish topic="shown" type="nav_msgs/msg/Path" depth="100"/>'
SPEED = '<RosPublish name="speed" topic="speed" type="std_msgs/msg/Float32"/>'
IDLE = '<Sleep msec="600000"/>'


@pytest.fixture
def shown(graph):
    """The serialized paths on `shown`. There is one on `plan` that takes long to send."""
    graph.latch("plan", Path(poses=[PoseStamped()] * 5000))
    return graph.record(Path, "shown", raw=True)


def test_a_stop_drops_unsent_messages_and_sends_those_of_the_halt_last(executor, graph, shown):
    speeds = graph.record(Float32, "speed")
    node = executor(f"""<TryCatch catch_on_halt="true">
        <Sequence>{READ}{SPEED}{SHOW * 50}{SPEED}{IDLE}</Sequence>{END}</TryCatch>""")
    node.start()
    wait_for(lambda: len(speeds) == 2, "the topic that has no backlog")
    assert node.stop().success
    wait_for(lambda: shown and len(shown[-1]) < 100, "the empty path")
    assert len(shown) < 50


def test_a_run_ends_only_once_its_messages_have_gone_out(executor, shown):
    node = executor(f"<Sequence>{READ}{SHOW * 10}{END}</Sequence>", {"halt_timeout": 20})
    assert node.run().run.state == "SUCCESS"
    # An exit waits only briefly for messages.
    node.process.terminate()
    wait_for(lambda: len(shown) == 11, "every path")


def test_a_flood_is_refused_past_the_limit(executor, shown):
    node = executor(f"<Fallback><Sequence>{READ}{SHOW * 300}</Sequence>{IDLE}</Fallback>")
    node.start()
    node.wait_log("are waiting to be sent")
    assert node.stop().success


def test_only_the_leaf_that_connects_waits_and_in_a_halt_it_does_not(executor):
    tree = f"""<TryCatch catch_on_halt="true"><Parallel>{SPEED}{IDLE}</Parallel>
        <Sequence>{END}<Log message="queued"/></Sequence></TryCatch>"""
    node = executor(tree, {"discovery_time": 30})
    node.start()
    status = node.wait_ticks(5)
    assert status["speed"].state == status["Sleep"].state == "RUNNING"
    node.stop_async()
    node.wait_log("queued")


def test_a_new_subscriber_does_not_make_a_connected_leaf_wait(executor, graph, action_server):
    server = action_server("move")
    node = executor(f"<ReactiveSequence>{SPEED}{work('move')}</ReactiveSequence>")
    node.start()
    server.wait_goal(0, "executing")
    speeds = graph.record(Float32, "speed")
    wait_for(lambda: len(speeds) > 20, "messages")
    assert [goal.state for goal in server.goals] == ["executing"]
