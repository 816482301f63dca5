"""Long service: nothing leaks and nothing grows. `--soak` runs these at full length."""

import random
import time

import pytest
from harness import Script, binary, wait_for, work
from std_msgs.msg import String


def assert_flat(node, cycle, count):
    """Runs `cycle` `count` times, and compares the node's usage halfway and at the end."""
    for index in range(count):
        cycle(index)
        if index == count // 2:
            before = node.usage()
    after = node.usage()
    print(f"{count} cycles\nhalfway: {before}\nat the end: {after}")
    assert after.memory < before.memory + 1.5
    assert after.threads <= before.threads
    assert after.descriptors <= before.descriptors


def test_halts_at_random_moments_leak_nothing(executor, action_server, soak):
    rng = random.Random(1)
    delays = [0, 0, 0.001, 0.005]
    server = action_server(
        "move", script=lambda _: Script(rng.choice(delays), cancel_time=rng.choice(delays))
    )
    node = executor(work("move"), watch=False)

    def halt(index):
        node.start()
        while len(server.goals) <= index:
            time.sleep(0.0005)
        time.sleep(rng.uniform(0, 0.004))
        replies = [node.stop_async() for _ in range(rng.randint(1, 2))]
        assert all(reply.result(20).success for reply in replies)
        assert server.goals[index].state == "canceled"

    assert_flat(node, halt, 10_000 if soak else 500)
    assert not server.live


def test_reloading_a_tree_leaks_nothing(executor, stock_server, graph, soak):
    server = stock_server("move")
    node = executor(work("move"))

    def endpoints():
        topics = graph.node.get_topic_names_and_types(no_demangle=True)
        about = (
            graph.node.get_publishers_info_by_topic,
            graph.node.get_subscriptions_info_by_topic,
        )
        return sum(len(list_them(name, True)) for name, _ in topics for list_them in about)

    def reload(index):
        node.write_tree(f"""<Parallel success_count="2">{work("move", name=f"move{index}")}
            <RosPublish topic="say" type="std_msgs/msg/String" msg.data="{index}"/>
            <Sleep msec="{600_000 + index}"/></Parallel>""")
        node.start()
        server.wait_goal(index)
        wait_for(lambda: heard)
        assert node.stop().success

    heard = graph.record(String, "say")
    reload(0)
    before = endpoints()
    assert_flat(node, lambda index: reload(index + 1), 1000 if soak else 150)
    wait_for(lambda: endpoints() <= before, "the number of ROS endpoints to be as it was")
    assert not server.live


@pytest.mark.parametrize("waiting", [False, True], ids=["stopped", "waiting on a goal"])
def test_an_idle_node_uses_little_cpu(executor, action_server, waiting):
    server = action_server("move")
    node = executor(work("move"), watch=False)
    node.start()
    server.wait_goal(0, "executing")
    if not waiting:
        node.stop()
    # CPU time, unlike elapsed time, hardly depends on the machine's load.
    before, window = node.usage().cpu, 3
    time.sleep(window)
    share = (node.usage().cpu - before) / window
    print(f"{share:.1%} of a core")
    assert share < (0.05 if binary().parent.name == "debug" else 0.02)
