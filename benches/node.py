"""Measures the node from outside, on real ROS 2. `scripts/bench` runs it.

Usage: node.py [MEASURE]...
"""

import itertools
import os
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from geometry_msgs.msg import PoseStamped
from harness import (
    ROOT,
    WORK,
    ActionServer,
    Executor,
    Graph,
    Script,
    ServiceServer,
    StockServer,
    build_interfaces,
    example,
    wait_for,
    work,
)
from harness.process import Process
from harness.tf import link, tf_message
from harness.topics import Sensor, level
from isolate import isolate
from nav_msgs.msg import Path as PosePath
from nav_msgs.srv import GetPlan
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64

GOALS = 200
ROUNDS = 9
SAFE = 'condition="msg.data > 0" max_age="10"'
UNHEARD = '<RosSubscribe topic="unheard" type="std_msgs/msg/Empty"/>'
AWAITED = '<RosSubscribe topic="unheard" type="std_msgs/msg/Empty" wait="60"/>'
UNSAID = '<RosPublish topic="unsaid" type="std_msgs/msg/Empty"/>'
CHAIN = f'<Repeat num_cycles="{GOALS}">{work("work")}</Repeat>'


class Rig:
    """A ROS graph of its own, and the processes in it."""

    def __init__(self, stack: ExitStack) -> None:
        from bt_exec_test_interfaces.action import Work

        self._stack, self._work = stack, Work
        self.graph = Graph("bench")
        stack.callback(self.graph.close)

    def _spawn(self, make: Callable[[Path], Any]) -> Any:
        process = make(Path(self._stack.enter_context(tempfile.TemporaryDirectory())))
        self._stack.callback(process.kill)
        return process

    def process(self, *command: object) -> Process:
        return self._spawn(partial(Process, command))

    def node(self, tree: str, watch: bool = False, **options: Any) -> Executor:
        return self._spawn(
            lambda folder: Executor(self.graph, folder, tree, watch=watch, **options)
        )

    def server(self, name: str = "work") -> ActionServer:
        return ActionServer(self.graph, name, self._work, Script())

    def stock_server(self) -> StockServer:
        return StockServer(self.graph, "work", self._work, Script(duration=0.005))


@contextmanager
def rig() -> Iterator[Rig]:
    with ExitStack() as stack:
        yield Rig(stack)


def cpu_seconds(process: Process) -> float:
    """To the nanosecond, of the threads that are alive."""
    threads = Path(f"/proc/{process.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def cpu_share(process: Process, wait: Callable[[], object]) -> float:
    """Percent of one core, during `wait`."""
    used, start = cpu_seconds(process), time.monotonic()
    wait()
    return 100 * (cpu_seconds(process) - used) / (time.monotonic() - start)


def has_length(items: list[Any], length: int) -> bool:
    return len(items) == length


def overruns(node: Executor) -> str:
    """Stops the run, and says how many of its ticks were late."""
    node.stop()
    last = node.wait_end()
    return f"{last.run.values['overruns']} of {last.tick} ticks late"


def goal_to_goal() -> None:
    def with_rclpy_server(client: Callable[[Rig], object]) -> float:
        with rig() as it:
            server = it.stock_server()
            client(it)
            server.wait_goal(GOALS - 1)
            return median(b.received - a.ended for a, b in itertools.pairwise(server.goals))

    def with_rust_server(client: Callable[[Rig], object]) -> float:
        with rig() as it:
            server = it.process(example("bare_action"), "server", WORK, GOALS)
            client(it)
            server.wait_exit()
            return float(server.log)

    def ours(it: Rig) -> None:
        it.node(CHAIN).start()

    def bare_rclpy(it: Rig) -> None:
        it.process(sys.executable, Path(__file__).with_name("bare_client.py"), GOALS)

    def bare_rust(it: Rig) -> None:
        it.process(example("bare_action"), "client", WORK, GOALS)

    for language, measure, bare in [
        ("rclpy", with_rclpy_server, bare_rclpy),
        ("Rust", with_rust_server, bare_rust),
    ]:
        rounds = [(measure(ours), measure(bare)) for _ in range(ROUNDS)]
        node, client = (median(gaps) * 1e3 for gaps in zip(*rounds, strict=True))
        print(
            f"goal to goal, {language} server: {node:.3f} ms;"
            f" a bare {language} client: {client:.3f} ms; ratio {node / client:.2f}"
        )


def eight_goals() -> None:
    tree = "<Parallel>" + "".join(work(f"work{index}") for index in range(8)) + "</Parallel>"
    for watch in (False, True):
        with rig() as it:
            servers = [it.server(f"work{index}") for index in range(8)]
            node = it.node(tree, watch)
            node.start()
            for server in servers:
                server.wait_goal(0, "executing")
            time.sleep(1)
            share = cpu_share(node, lambda: time.sleep(10))
            memory = node.usage().memory
            print(f"8 goals{', watched' * watch}: {share:.2f}% of a core, {memory:.1f} MiB")


def stop_to_cancel() -> None:
    with rig() as it:
        server, node, delays = it.server(), it.node(work("work")), []
        for index in range(100):
            node.start()
            goal = server.wait_goal(index, "executing")
            time.sleep(0.02)
            asked = time.monotonic()
            node.stop()
            delays.append((goal.cancels[0] - asked) * 1e3)
        print(f"stop to cancel: median {median(delays):.2f} ms, worst {max(delays):.2f} ms")


def thousand_nodes() -> None:
    tree = f'<ReactiveSequence>{"<AlwaysSuccess/>" * 998}<Sleep msec="60000"/></ReactiveSequence>'
    with rig() as it:
        node = it.node(tree, watch=True)
        node.start()
        share = cpu_share(node, lambda: node.wait_log("ended after", 90))
        # Decoding each message would keep this process from receiving the next.
        time.sleep(0.5)
        received, last = len(node.run_statuses), node.status
        print(
            f"1,000 nodes watched for a minute: {last.tick} ticks, {received} messages,"
            f" {last.run.values['overruns']} ticks late, {share:.1f}% of a core"
        )


def many_goals() -> None:
    for count in (50, 500):
        with rig() as it:
            server = it.server()
            node = it.node(f"<Parallel>{work('work') * count}</Parallel>", watch=True)
            node.start()
            used = cpu_seconds(node)
            server.wait_goal(count - 1, "executing")
            asked = time.monotonic()
            late = overruns(node)
            assert not server.live
            print(
                f"{count} goals at once: sent in {asked - server.goals[0].received:.2f} s,"
                f" cancelled in {max(goal.ended for goal in server.goals) - asked:.2f} s,"
                f" {(cpu_seconds(node) - used) * 1e3 / count:.2f} ms of CPU a goal, {late}"
            )


def long_path() -> None:
    passes = 20
    tree = f"""<Repeat num_cycles="{passes}"><Sequence>
        <RosService service="plan" type="nav_msgs/srv/GetPlan" response.plan="{{path}}"/>
        <RosPublish topic="path" type="nav_msgs/msg/Path" msg="{{path}}"/></Sequence></Repeat>"""
    for count in (1000, 10_000):
        with rig() as it:
            plan = {"plan": PosePath(poses=[PoseStamped()] * count)}
            ServiceServer(it.graph, "plan", GetPlan, plan)
            paths = it.graph.record(PosePath, "path", raw=True)
            node = it.node(tree, watch=True)
            node.start()
            used = cpu_seconds(node)
            node.wait_end()
            wait_for(partial(has_length, paths, passes), "every path")
            cost = (cpu_seconds(node) - used) * 1e3 / passes
            print(f"a path of {count} poses: {cost:.1f} ms of CPU a pass, {overruns(node)}")


def fast_guard() -> None:
    tree = """<ReactiveSequence>
        <RosSubscribe topic="range" type="std_msgs/msg/Float64"
            condition="msg.data > 0" max_age="1"/>
        <Sleep msec="60000"/></ReactiveSequence>"""

    def publish(publisher: Any, rate: int, seconds: float) -> None:
        start = time.monotonic()
        for index in range(int(rate * seconds)):
            time.sleep(max(0, start + index / rate - time.monotonic()))
            publisher.publish(Float64(data=1.0))

    for rate, watch in itertools.product((100, 1000), (False, True)):
        with rig() as it:
            publisher = it.graph.node.create_publisher(Float64, "range", 10)
            node = it.node(tree, watch)
            wait_for(publisher.get_subscription_count, "the subscription")
            publish(publisher, rate, 0.5)
            node.start()
            share = cpu_share(node, partial(publish, publisher, rate, 10))
            assert "ended" not in node.log
            late = f", watched, {overruns(node)}" if watch else ""
            print(f"a guard at {rate} Hz: {share:.1f}% of a core{late}")


def fast_tf() -> None:
    """$TF2_LISTENER may name a program that looks up f50 in f0 at 100 Hz, to be measured too."""
    kind, frames = tf_message(), 50
    message = kind(transforms=[link(f"f{i}", f"f{i + 1}", x=1) for i in range(frames)])
    marker = struct.pack("<iI", 0x12345678, 0x1234567)
    for transform in message.transforms:
        transform.header.stamp.sec, transform.header.stamp.nanosec = struct.unpack("<iI", marker)
    # rclpy cannot serialize this much a thousand times a second.
    serialized = serialize_message(message)

    def publish(publisher: Any, seconds: int) -> None:
        start = time.monotonic()
        for index in range(1000 * seconds):
            time.sleep(max(0, start + index / 1000 - time.monotonic()))
            now = struct.pack("<iI", *divmod(time.time_ns(), 10**9))
            publisher.publish(serialized.replace(marker, now))

    tree = f"""<ReactiveSequence>
        <LookupTransform target_frame="f0" source_frame="f{frames}" pose="{{pose}}" max_age="0.5"/>
        <Sleep msec="60000"/></ReactiveSequence>"""
    with rig() as it:
        publisher = it.graph.node.create_publisher(kind, "/tf", 100)
        # tf2's listener reports to nobody, so the node that is not watched is its like.
        nodes = {"bt_exec": it.node(tree), "watched": it.node(tree, watch=True, name="watched")}
        processes: dict[str, Process] = {**nodes}
        if peer := os.environ.get("TF2_LISTENER"):
            processes["tf2"] = it.process(peer)
        wait_for(lambda: publisher.get_subscription_count() == len(processes), "the listeners")
        # This fills the histories.
        publish(publisher, 11)
        for node in nodes.values():
            node.start()
        used, start = {name: cpu_seconds(one) for name, one in processes.items()}, time.monotonic()
        publish(publisher, 10)
        span = time.monotonic() - start
        shares = [
            f"{n} {100 * (cpu_seconds(p) - used[n]) / span:.1f}%" for n, p in processes.items()
        ]
        assert all("ended" not in node.log for node in nodes.values())
        late = overruns(nodes["watched"])
        print(f"TF at {10_000 / span:.0f} Hz, of a core: {', '.join(shares)}; {late}")


def guard_to_cancel() -> None:
    tree = f"<ReactiveSequence>{level(SAFE)}{work('work')}</ReactiveSequence>"
    for rate in (1, 100):
        with rig() as it:
            server, sensor, delays = it.server(), Sensor(it.graph, None, 10), []
            node = it.node(tree, params={"tick_rate": rate})
            sensor.connect()
            for index in range(100):
                sensor.send(1)
                time.sleep(0.02)
                node.start()
                goal = server.wait_goal(index, "executing")
                time.sleep(0.02)
                sent = time.monotonic()
                sensor.send(0)
                # This thread must leave the interpreter to the server's.
                time.sleep(0.02)
                node.wait_log(f"run {index + 1} of Main ended")
                delays.append((goal.cancels[0] - sent) * 1e3)
            print(
                f"guard to cancel at {rate} ticks a second:"
                f" median {median(delays):.2f} ms, worst {max(delays):.2f} ms"
            )


def start_to_goal() -> None:
    """Past `discovery_time`, a topic that has a silent publisher or none delays nothing."""
    cases = {
        "past a silent topic": f"<Fallback>{level()}{work('work')}</Fallback>",
        "past a topic with no publisher": f"<Fallback>{UNHEARD}{work('work')}</Fallback>",
        "past a publish with no subscriber": f"<Sequence>{UNSAID}{work('work')}</Sequence>",
        "beside a topic that is waited for": f"<Parallel>{AWAITED}{work('work')}</Parallel>",
    }
    for name, tree in cases.items():
        with rig() as it:
            server, sensor, delays = it.server(), Sensor(it.graph, None, 10), []
            node = it.node(tree)
            if "level" in tree:
                sensor.connect()
            time.sleep(2)
            for index in range(50):
                asked = time.monotonic()
                node.start()
                delays.append((server.wait_goal(index, "executing").received - asked) * 1e3)
                node.stop()
        print(f"start to goal, {name}: median {median(delays):.2f} ms, worst {max(delays):.2f} ms")


def process_to_goal() -> None:
    """With `autostart`, the default `discovery_time`, and peers that have DDS's default timing."""
    say, goal = '<RosPublish topic="say" type="std_msgs/msg/Float64"/>', work("work")
    cases = {
        "with no topic": goal,
        "past a guard": f"<ReactiveSequence>{level(SAFE)}{goal}</ReactiveSequence>",
        "past a publish": f"<Sequence>{say}{goal}</Sequence>",
        "beside topics with no peer": f"<Parallel>{UNHEARD}{UNSAID}{goal}</Parallel>",
        "before topics with no peer": f"<Sequence>{goal}{UNHEARD}{UNSAID}</Sequence>",
    }
    for name, tree in cases.items():
        delays = []
        for _ in range(ROUNDS):
            with rig() as it:
                server, said = it.server(), it.graph.record(Float64, "say")
                Sensor(it.graph, 1)
                # A new participant announces itself more often than one that has been up a while.
                time.sleep(1)
                asked = time.monotonic()
                it.node(tree, params={"autostart": True}, wait=False, defaults=True)
                delays.append(server.wait_goal(0).received - asked)
                wait_for(partial(has_length, said, tree.count(say)), "the message")
        print(
            f"process start to goal, {name}: median {median(delays):.2f} s,"
            f" worst {max(delays):.2f} s"
        )


MEASURES = [
    goal_to_goal,
    eight_goals,
    stop_to_cancel,
    thousand_nodes,
    many_goals,
    long_path,
    fast_guard,
    fast_tf,
    guard_to_cancel,
    start_to_goal,
    process_to_goal,
]

if __name__ == "__main__":
    with isolate():
        build_interfaces(ROOT / "test/ros/interfaces")
        for measure in MEASURES:
            if measure.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                measure()
