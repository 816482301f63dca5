"""Measures pauses, steps and the reading and writing of entries, from outside.

`scripts/bench` runs it.
"""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from harness import ROOT, Executor, binary, build_interfaces, work
from isolate import isolate
from node import rig
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import GetParameters, SetParameters


def milliseconds(action: Callable[[], Any], rounds: int) -> str:
    def once() -> float:
        start = time.monotonic()
        action()
        return time.monotonic() - start

    return f"{median(once() for _ in range(rounds)) * 1e3:.2f} ms"


def pauses() -> None:
    with rig() as it:
        server, node = it.server(), it.node(work("work"))
        node.start()
        to_cancel, to_goal = [], []
        for index in range(100):
            goal, asked = server.wait_goal(index, "executing"), time.monotonic()
            assert node.call("pause").success
            to_cancel.append(goal.cancels[0] - asked)
            asked = time.monotonic()
            assert node.call("resume").success
            to_goal.append(server.wait_goal(index + 1).received - asked)
        print(f"~/pause to the cancel: {median(to_cancel) * 1e3:.2f} ms")
        print(f"~/resume to the goal: {median(to_goal) * 1e3:.2f} ms")
        command = [binary(), "get"]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        print(f"the whole command `bt_exec get`: {milliseconds(run, 9)}")


def change(node: Executor, service: str, name: str, **value: Any) -> None:
    request = SetParameters.Request(
        parameters=[Parameter(name=name, value=ParameterValue(**value))]
    )
    (result,) = node.graph.call(SetParameters, f"{node.name}/{service}", request).results
    assert result.successful, result.reason


def steps() -> None:
    for count in (100, 10_000):
        with rig() as it:
            node = it.node(f'<Sequence name="all">{"<AlwaysSuccess/>" * count}</Sequence>')
            change(node, "set_breakpoints", "/Main/all", bool_value=True)
            node.start()
            assert node.call("pause").success
            print(f"~/step among {count} leaves: {milliseconds(partial(node.call, 'step'), 50)}")


def entries() -> None:
    for count in (1, 20_000):
        with rig() as it:
            node = it.node(
                '<Sequence><Script code="poses := []"/><Sleep msec="1h"/></Sequence>', watch=True
            )
            node.start()
            poses = ", ".join(f"{{x: {index / 7}, y: 2.5, yaw: 0.1}}" for index in range(count))
            write = partial(change, node, "set_entries", "poses", string_value=f"[{poses}]")
            request = GetParameters.Request(names=["poses"])
            read = partial(it.graph.call, GetParameters, f"{node.name}/get_entries", request)
            times = f"{milliseconds(write, 9)} to write, {milliseconds(read, 9)} to read"
            late = node.wait_ticks(1).run.values["overruns"]
            print(f"a list of {count} records: {times}; {late} ticks late")


if __name__ == "__main__":
    with isolate():
        build_interfaces(ROOT / "test/ros/interfaces")
        pauses()
        steps()
        entries()
