"""Measures `bt_exec navigator` beside Nav2's bt_navigator, against a Nav2 that has no navigator.

It starts each navigator in turn, and DRIVES THE ROBOT, which needs free floor 3.5 m to either side
of the map's origin along x, and 1 m along y. Times are those that the servers put on their goals'
statuses. See docs/performance.md.
"""

import argparse
import math
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from ament_index_python.packages import get_package_prefix
from harness import Graph, binary, wait_for
from isolate import isolate
from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

# Long enough for a machine that runs the busy loops.
PATIENCE = 120.0
FAR = 3.0
CPU_SECONDS = 4.0
# The goals beside the busy loops go round a circle, in so many steps.
RADIUS, STEPS = 0.8, 10
# A FollowPath that is live for this long after the navigation's result has been left driving.
GRACE = 1.0
LIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)

Figures = dict[str, list[float]]


@contextmanager
def running(command: Sequence[object]) -> Iterator[subprocess.Popen[bytes]]:
    words = [str(word) for word in command]
    # Linux would give a new session its own share of the CPU, whatever the busy loops do.
    with subprocess.Popen(words, stdout=sys.stderr, preexec_fn=os.setpgrp) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Statuses:
    """A server's statuses, which are decoded only on demand, so as not to disturb the timing."""

    def __init__(self, graph: Graph, action: str) -> None:
        self.heard: list[tuple[float, bytes]] = []
        topic, qos = f"{action}/_action/status", QoSProfile(depth=100)
        graph.node.create_subscription(GoalStatusArray, topic, self._hear, qos, raw=True)

    def _hear(self, message: bytes, info: dict[str, int]) -> None:
        self.heard.append((info["source_timestamp"] / 1e9, message))

    def first(self, since: float, *states: int) -> tuple[float, float] | None:
        """Of a goal that was accepted after `since`: when, and when it came into a state."""
        for sent, message in [one for one in self.heard if one[0] >= since]:
            for goal in deserialize_message(message, GoalStatusArray).status_list:
                accepted = goal.goal_info.stamp.sec + goal.goal_info.stamp.nanosec / 1e9
                if accepted >= since and goal.status in states:
                    return accepted, sent
        return None

    def is_live(self) -> bool:
        latest = [deserialize_message(message, GoalStatusArray) for _, message in self.heard[-1:]]
        return any(goal.status in LIVE for one in latest for goal in one.status_list)


class Operator:
    """Sends goals to whichever navigator runs, and listens to its feedback."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.x, self.feedbacks = graph, 0.0, 0
        self.planner = Statuses(graph, "compute_path_to_pose")
        self.controller = Statuses(graph, "follow_path")
        self.client = ActionClient(graph.node, NavigateToPose, "navigate_to_pose")

    def ask(self, request: Callable[[], Any]) -> tuple[float, Any]:
        """Makes a request on the spinning thread. Returns the time, and the answer's future."""
        asked: list[tuple[float, Any]] = []
        self.graph.between_callbacks(lambda: asked.append((time.time(), request())))
        return asked[0]

    def answer(self, future: Any) -> Any:
        wait_for(future.done, "the navigator's answer", PATIENCE)
        return future.result()

    def _hear(self, message: Any) -> None:
        self.x, self.feedbacks = message.feedback.current_pose.pose.position.x, self.feedbacks + 1

    def send(self, x: float, y: float = 0, yaw: float = 0) -> tuple[float, Any]:
        goal = NavigateToPose.Goal()
        goal.pose.header.frame_id, pose = "map", goal.pose.pose
        pose.position.x, pose.position.y = float(x), float(y)
        pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        sent, future = self.ask(lambda: self.client.send_goal_async(goal, self._hear))
        return sent, self.answer(future)

    def send_far(self, y: float = 0) -> tuple[float, Any]:
        return self.send(-math.copysign(FAR, self.x), y)

    def result(self, handle: Any) -> Any:
        return self.answer(self.ask(handle.get_result_async)[1])

    def cancel(self, handle: Any) -> float:
        """Returns once the goal has ended, with the time of the request."""
        sent, _ = self.ask(handle.cancel_goal_async)
        self.result(handle)
        return sent

    def is_left_driving(self) -> bool:
        """Stops a robot that is."""
        time.sleep(0.15)
        deadline = time.monotonic() + GRACE
        while self.controller.is_live() and time.monotonic() < deadline:
            time.sleep(0.05)
        if is_left := self.controller.is_live():
            self.graph.call(CancelGoal, "follow_path/_action/cancel_goal", timeout=PATIENCE)
            wait_for(lambda: not self.controller.is_live(), "the controller to stop", PATIENCE)
        del self.controller.heard[:-1], self.planner.heard[:-1]
        return is_left


@contextmanager
def navigator(operator: Operator, command: Sequence[object]) -> Iterator[int]:
    """Starts and activates a navigator, and gives its process ID."""
    graph = operator.graph
    with running(command) as process:
        # A newcomer can take 3 s to find the servers, and they to find it.
        for transition in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            time.sleep(3.5)
            request = ChangeState.Request(transition=Transition(id=transition))
            assert graph.call(ChangeState, "bt_navigator/change_state", request).success
        wait_for(operator.client.server_is_ready, "navigate_to_pose")
        time.sleep(1)
        yield process.pid
    wait_for(lambda: not operator.client.server_is_ready(), "the navigator to leave", PATIENCE)


def delays(operator: Operator, figures: Figures, dice: random.Random) -> None:
    sent, handle = operator.send_far()
    time.sleep(dice.uniform(0.4, 0.6))
    planned = operator.planner.first(sent, GoalStatus.STATUS_SUCCEEDED)
    followed = operator.controller.first(sent, *LIVE)
    asked = operator.cancel(handle)
    time.sleep(0.1)
    cancelled = operator.controller.first(sent, GoalStatus.STATUS_CANCELING)
    operator.is_left_driving()
    if planned and followed and cancelled and cancelled[1] > asked:
        delay, planning = followed[0] - sent, planned[1] - planned[0]
        figures["goal to the first FollowPath, ms"].append(delay * 1e3)
        figures["  less the planner's own time, ms"].append((delay - planning) * 1e3)
        figures["cancel to FollowPath's cancel, ms"].append((cancelled[1] - asked) * 1e3)


def usage(operator: Operator, pid: int, figures: Figures) -> None:
    # Linux's clock of the CPU time of a whole process.
    clock = (~pid << 3) | 2

    def cpu() -> float:
        before = time.clock_gettime(clock)
        time.sleep(CPU_SECONDS)
        return (time.clock_gettime(clock) - before) / CPU_SECONDS * 100

    figures["CPU when idle, %"].append(cpu())
    _, handle = operator.send_far()
    time.sleep(0.5)
    feedbacks = operator.feedbacks
    share = cpu()
    if operator.controller.is_live():
        figures["CPU while navigating, %"].append(share)
        figures["  with feedback at, Hz"].append((operator.feedbacks - feedbacks) / CPU_SECONDS)
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        figures["memory, MiB"].append(pages * os.sysconf("SC_PAGE_SIZE") / 2**20)
    operator.cancel(handle)
    operator.is_left_driving()


def left_driving(operator: Operator, count: int, dice: random.Random) -> int:
    """Each navigation is cancelled at a random moment, half of them after a preemption."""

    def pause() -> None:
        time.sleep(dice.uniform(0, dice.choice([0.03, 0.1, 0.3])))

    left = 0
    for _ in range(count):
        _, handle = operator.send_far()
        pause()
        if dice.random() < 0.5:
            _, handle = operator.send_far(dice.uniform(-0.3, 0.3))
            pause()
        operator.cancel(handle)
        left += operator.is_left_driving()
    return left


def failed_goals(operator: Operator, count: int, loops: int) -> int:
    def visit(step: int) -> bool:
        angle = step * math.tau / STEPS
        place = RADIUS * math.cos(angle), RADIUS * math.sin(angle), angle + math.pi / 2
        status = operator.result(operator.send(*place)[1]).status
        operator.is_left_driving()
        print(f"goal {step} has ended with the status {status}", file=sys.stderr)
        return bool(status == GoalStatus.STATUS_SUCCEEDED)

    visit(0)
    # They end by themselves if this process dies.
    spin = ["sh", "-c", f"while kill -0 {os.getpid()}; do :; done"]
    busy = [subprocess.Popen(spin) for _ in range(loops)]
    try:
        return sum(not visit(step + 1) for step in range(count))
    finally:
        for loop in busy:
            loop.kill()
            loop.wait()


def measure(operator: Operator, options: argparse.Namespace) -> None:
    ros = ["--ros-args", "--params-file", options.params, "--log-level", "warn"]
    stock = Path(get_package_prefix("nav2_bt_navigator"), "lib/nav2_bt_navigator/bt_navigator")
    commands: dict[str, list[Any]] = {
        "bt_navigator": [stock, *ros],
        "bt_exec": [binary(), "navigator", *ros, "-p", f"feedback_rate:={options.feedback_rate}"],
    }
    dice = random.Random(1)
    figures: dict[str, Figures] = {name: defaultdict(list) for name in commands}
    for _ in range(options.turns):
        for name, command in commands.items():
            with navigator(operator, command) as pid:
                for _ in range(options.rounds):
                    delays(operator, figures[name], dice)
                usage(operator, pid, figures[name])
    for row in figures["bt_exec"]:
        theirs, ours = (figures[name][row] or [math.nan] for name in commands)
        print(
            f"{row:36} bt_navigator {median(theirs):7.2f} (of {len(theirs)})"
            f"  bt_exec {median(ours):7.2f} (of {len(ours)})"
            f"  ratio {median(theirs) / median(ours):.1f}"
        )

    def chosen(count: int) -> list[tuple[str, list[Any]]]:
        return [one for one in commands.items() if count and options.only in (None, one[0])]

    for name, command in chosen(options.cancels):
        with navigator(operator, command):
            left = left_driving(operator, options.cancels, random.Random(1))
        print(f"{name}: left driving after {left} of {options.cancels} cancels")
    commands["bt_navigator_1s"] = [stock, *ros, "-p", "default_server_timeout:=1000"]
    for name, command in chosen(options.loaded_goals):
        with navigator(operator, command):
            failed = failed_goals(operator, options.loaded_goals, options.loops)
        print(f"{name}: {failed} of {options.loaded_goals} goals failed by {options.loops} loops")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    nav2 = parser.add_mutually_exclusive_group(required=True)
    nav2.add_argument("--nav2", help="a command that runs Nav2, which is then kept on loopback")
    nav2.add_argument("--running", action="store_true", help="use the Nav2 that is running")
    parser.add_argument("--params", required=True, help="the nav2_params.yaml for both navigators")
    parser.add_argument("--turns", type=int, default=3, help="how often each navigator is timed")
    parser.add_argument("--rounds", type=int, default=9, help="goals and cancels in each turn")
    parser.add_argument("--feedback-rate", type=float, default=10, help="that of bt_exec, in Hz")
    parser.add_argument("--cancels", type=int, default=0, help="cancels at random moments")
    parser.add_argument("--loaded-goals", type=int, default=0, help="goals beside busy loops")
    parser.add_argument("--loops", type=int, default=40, help="how many busy loops")
    names = ("bt_navigator", "bt_navigator_1s", "bt_exec")
    parser.add_argument("--only", choices=names, help="whose cancels and loaded goals to run")
    options = parser.parse_args()
    with ExitStack() as stack:
        if options.nav2:
            stack.enter_context(isolate())
            stack.enter_context(running(shlex.split(options.nav2)))
        graph = Graph("benchmark")
        stack.callback(graph.close)

        def is_active(server: str) -> bool:
            time.sleep(0.2)
            with suppress(TimeoutError, AssertionError):
                state = graph.call(GetState, f"{server}/get_state", timeout=2).current_state
                return bool(state.id == State.PRIMARY_STATE_ACTIVE)
            return False

        servers = ("controller_server", "planner_server", "behavior_server")
        wait_for(lambda: all(map(is_active, servers)), "Nav2 to be active", PATIENCE)
        measure(Operator(graph), options)


if __name__ == "__main__":
    main()
