"""Measures the bounds of docs/guarantees.md. These need `--soak`, and an idle machine."""

import statistics
import time

import pytest
from harness import wait_for, work


@pytest.fixture(autouse=True)
def _only_when_asked(soak):
    if not soak:
        pytest.skip("timed: run with --soak")


def summarize(what, times):
    median, worst = statistics.median(times), max(times)
    print(f"{what}: median {median * 1000:.0f} ms, worst of {len(times)} {worst * 1000:.0f} ms")
    return median, worst


def test_eight_slow_goals_stop_in_the_time_of_one(executor, stock_server):
    server = stock_server("move", cancel_time=0.25)
    leaves = "".join(work("move", name=f"move{index}") for index in range(8))
    node = executor(f"<Parallel>{leaves}</Parallel>", watch=False)
    times = []
    for _ in range(20):
        node.start()
        wait_for(lambda: len(server.live) == 8)
        asked = time.monotonic()
        assert node.stop().success
        times.append(time.monotonic() - asked)
        assert not server.live
    median, _ = summarize("stop of 8 goals that each take 250 ms to cancel", times)
    assert median < 0.3


@pytest.mark.parametrize(
    ("end", "lease", "repeats"), [("exit", 20, 10), ("kill", 2, 10), ("kill", 20, 1)]
)
def test_a_lost_server_fails_its_leaf_within_a_second(
    executor, server_process, graph, end, lease, repeats
):
    node = executor(work("move"))
    since_leaving, since_end = [], []
    for index in range(repeats):
        node.write_tree(work(f"move{index}"))
        server = server_process(f"move{index}", lease=lease)
        topic = f"move{index}/_action/status"
        node.start()
        server.wait_goal(0, "executing")
        wait_for(lambda topic=topic: graph.node.count_publishers(topic))
        ended = time.monotonic()
        server.kill() if end == "kill" else server.process.stdin.close()
        wait_for(lambda topic=topic: not graph.node.count_publishers(topic), timeout=lease + 5)
        left = time.monotonic()
        failed = node.wait_end().received
        since_leaving.append(failed - left)
        since_end.append(failed - ended)
    summarize(f"from {end} to FAILURE, with a lease of {lease} s", since_end)
    _, worst = summarize("from leaving the graph to FAILURE", since_leaving)
    assert worst < 1


def test_a_server_with_no_status_delays_only_the_first_goal(executor, action_server):
    server = action_server("move", duration=0, publish_status=False)
    node = executor("<AlwaysSuccess/>")
    node.run()
    node.write_tree(work("move"))
    delays = []
    for index in range(2):
        asked = time.monotonic()
        node.run()
        delays.append(server.goals[index].received - asked)
    print(f"from start to the goal: {delays[0] * 1000:.0f} ms, then {delays[1] * 1000:.0f} ms")
    assert delays[0] < delays[1] + 0.2 and delays[1] < 0.05


def test_a_restart_soon_cancels_what_was_left(executor, stock_server):
    server = stock_server("move")
    times = []
    for index in range(10):
        killed = executor(work("move"), {"autostart": True}, watch=False, wait=False)
        goal = server.wait_goal(index)
        killed.kill()
        launched = time.monotonic()
        successor = executor(work("move"), watch=False, wait=False)
        server.wait_goal(index, "canceled")
        times.append(goal.cancels[0] - launched)
        successor.kill()
    _, worst = summarize("from the restart to the cancel", times)
    assert worst < 4
