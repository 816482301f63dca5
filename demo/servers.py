"""A pretend robot for the example trees.

The actions `drive`, `lift` and `scan` take `order` steps of 0.1 s, and list those done in
`sequence`. They borrow the type test_msgs/action/Fibonacci, so that nothing has to be built. The
service `gripper` closes or opens, and `battery` drains while a goal runs and charges otherwise.
All of these names are under `bt_exec_demo/`, so that none can pass for a real robot's.
"""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from std_srvs.srv import SetBool
from test_msgs.action import Fibonacci

PREFIX = "bt_exec_demo"
ACTIONS = ("drive", "lift", "scan")
STEP_SECONDS = 0.1
CHARGE_PER_STEP = 0.005
LINGER_SECONDS = 2.0
RESULT_SECONDS = 0.2


@dataclass
class Goal:
    """A goal that is being worked on."""

    handle: ServerGoalHandle
    steps: list[int] = field(default_factory=list)
    over: Future = field(default_factory=Future)


class Robot(Node):
    """The servers. `outcomes` says how each action's latest goal ended."""

    def __init__(self) -> None:
        super().__init__(PREFIX)
        self.outcomes: dict[str, str] = {}
        self.goals: list[Goal] = []
        self._charge = 1.0
        self._battery = self.create_publisher(BatteryState, f"{PREFIX}/battery", 1)
        self.create_service(SetBool, f"{PREFIX}/gripper", self._grip)
        self.create_timer(STEP_SECONDS, self._step)
        for name in ACTIONS:
            ActionServer(
                self,
                Fibonacci,
                f"{PREFIX}/{name}",
                partial(self._execute, name),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                callback_group=ReentrantCallbackGroup(),
            )

    async def _execute(self, name: str, handle: ServerGoalHandle) -> Fibonacci.Result:
        self.get_logger().info(f"{name}: started, {handle.request.order} steps")
        goal = Goal(handle, over=Future(executor=self.executor))
        self.goals.append(goal)
        await goal.over
        self.goals.remove(goal)
        if handle.is_cancel_requested:
            handle.canceled()
            self.outcomes[name] = "cancelled"
        else:
            handle.succeed()
            self.outcomes[name] = "succeeded"
        self.get_logger().info(f"{name}: {self.outcomes[name]} after {len(goal.steps)} steps")
        return Fibonacci.Result(sequence=goal.steps)

    def _step(self) -> None:
        for goal in self.goals:
            if goal.over.done():
                continue
            if goal.handle.is_cancel_requested or len(goal.steps) >= goal.handle.request.order:
                goal.over.set_result(None)
            else:
                goal.steps.append(len(goal.steps) + 1)
                goal.handle.publish_feedback(Fibonacci.Feedback(sequence=goal.steps))
        self._charge = min(
            1.0, max(0.0, self._charge + (-CHARGE_PER_STEP if self.goals else CHARGE_PER_STEP))
        )
        self._battery.publish(BatteryState(percentage=self._charge))

    def _grip(self, request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        state = "closed" if request.data else "open"
        self.get_logger().info(f"gripper: {state}")
        return SetBool.Response(success=True, message=state)


def serve(make: Callable[[], Any]) -> None:
    """Spins a robot, which lists its live goals in `goals`, until a signal comes."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    robot = make()
    executor = SingleThreadedExecutor()
    executor.add_node(robot)
    while not signals:
        executor.spin_once()
    # Ctrl-C reaches bt_exec at the same moment, and it is about to cancel its goals.
    deadline = time.monotonic() + LINGER_SECONDS
    if robot.goals:
        while robot.goals and time.monotonic() < deadline:
            executor.spin_once()
        deadline = time.monotonic() + RESULT_SECONDS
        while time.monotonic() < deadline:
            executor.spin_once()
    rclpy.shutdown()


if __name__ == "__main__":
    serve(Robot)
