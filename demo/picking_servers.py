"""A pretend robot for the order-picking mission, which knows nothing of orders or shelves' names.

A cup slips from the gripper once, soap always does, and there are no gears. The battery drains
while the robot works, and charges at the dock. All names and frames are under `bt_exec_demo/`, so
that none can pass for a real robot's.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from bt_exec_picking.action import Detect, Drive, Pick, Stow
from bt_exec_picking.msg import Detection
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from servers import PREFIX, STEP_SECONDS, serve
from tf2_msgs.msg import TFMessage

NAMES = f"{PREFIX}/picking"
BASE, CAMERA = f"{PREFIX}/base", f"{PREFIX}/camera"
STEPS = {"drive": 10, "detect": 2, "pick": 5, "stow": 2}
DRAIN_PER_STEP, CHARGE_PER_STEP = 0.01, 0.05
DOCK = (0.0, 0.0)
STOCK = {(2.0, 1.0): "bolt", (4.0, 1.0): "cup", (2.0, -1.0): "soap"}
SLIPS = {"cup": 1, "soap": math.inf}
# The camera looks to the left. It sees the item 0.5 m ahead, between two reflections.
CAMERA_HEIGHT = 0.8
SIGHTINGS = ((0.4, 0.3), (0.9, 0.0), (0.6, -0.3))
ITEM_RANGE, GRIPPER_REACH = 0.5, 0.03


class Fault(Exception):
    """Aborts a goal, with this message."""


class Robot(Node):
    """The servers, and the state of the robot."""

    def __init__(self, **options: Any) -> None:
        super().__init__(f"{PREFIX}_picking", **options)
        self.goals: list[ServerGoalHandle] = []
        self.charge = 1.0
        self.place = DOCK
        self.arm_is_out = False
        self.held: list[str] = []
        self.tote: list[str] = []
        self._tries: Counter[str] = Counter()
        self._waiting: list[Future] = []
        self._battery = self.create_publisher(BatteryState, f"{NAMES}/battery", 1)
        self.create_timer(STEP_SECONDS, self._step)
        self._mount_camera()
        actions = {Drive: self._drive, Detect: self._detect, Pick: self._pick, Stow: self._stow}
        for kind, finish in actions.items():
            ActionServer(
                self,
                kind,
                f"{NAMES}/{kind.__name__.lower()}",
                partial(self._execute, kind, finish),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                callback_group=ReentrantCallbackGroup(),
            )

    async def work(self, name: str, handle: ServerGoalHandle) -> bool:
        """Takes an action's time. False if it was cancelled meanwhile."""
        for _ in range(STEPS[name]):
            await self.next_step()
            if handle.is_cancel_requested:
                return False
        return True

    def next_step(self) -> Future:
        """Is done at the next step of time."""
        self._waiting.append(Future(executor=self.executor))
        return self._waiting[-1]

    async def _execute(
        self, kind: Any, finish: Callable[[Any], Any], handle: ServerGoalHandle
    ) -> Any:
        name, result = kind.__name__.lower(), kind.Result()
        self.goals.append(handle)
        self.arm_is_out |= kind is Pick
        try:
            if kind is Drive and self.arm_is_out:
                raise Fault("the arm is out")
            if await self.work(name, handle):
                result = finish(handle.request)
                handle.succeed()
            else:
                self.get_logger().info(f"{name}: cancelled")
                handle.canceled()
        except Fault as fault:
            self.get_logger().info(f"{name}: {fault}")
            result.message = str(fault)
            handle.abort()
        self.goals.remove(handle)
        return result

    def _drive(self, goal: Drive.Goal) -> Drive.Result:
        self.place = (goal.x, goal.y)
        self.get_logger().info(f"drive: at {self.place}, with {self.charge:.0%} of the battery")
        return Drive.Result()

    def _detect(self, goal: Detect.Goal) -> Detect.Result:
        result = Detect.Result()
        for score, aside in SIGHTINGS if STOCK.get(self.place) == goal.item else ():
            seen = Detection(score=score)
            seen.pose.header.frame_id = CAMERA
            seen.pose.header.stamp = self.get_clock().now().to_msg()
            seen.pose.pose.position.x, seen.pose.pose.position.y = ITEM_RANGE, aside
            result.detections.append(seen)
        self.get_logger().info(f"detect: {len(result.detections)} candidates for {goal.item}")
        return result

    def _pick(self, goal: Pick.Goal) -> Pick.Result:
        at = goal.grasp.pose.position
        miss = math.dist((at.x, at.y, at.z), (0.0, ITEM_RANGE, CAMERA_HEIGHT))
        if goal.grasp.header.frame_id != BASE or miss > GRIPPER_REACH:
            raise Fault("the gripper closed on nothing")
        self._tries[goal.item] += 1
        if self._tries[goal.item] <= SLIPS.get(goal.item, 0):
            raise Fault(f"the {goal.item} slipped")
        self.held.append(goal.item)
        self.get_logger().info(f"pick: holding the {goal.item}")
        return Pick.Result()

    def _stow(self, _: Stow.Goal) -> Stow.Result:
        self.tote += self.held
        self.held, self.arm_is_out = [], False
        return Stow.Result(in_tote=len(self.tote))

    def _mount_camera(self) -> None:
        mount = TransformStamped(child_frame_id=CAMERA)
        mount.header.frame_id = BASE
        mount.transform.translation.z = CAMERA_HEIGHT
        mount.transform.rotation.z = mount.transform.rotation.w = math.sqrt(0.5)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        publisher = self.create_publisher(TFMessage, "/tf_static", latched)
        publisher.publish(TFMessage(transforms=[mount]))

    def _step(self) -> None:
        if self.goals:
            self.charge = max(0.0, self.charge - DRAIN_PER_STEP)
        elif self.place == DOCK:
            self.charge = min(1.0, self.charge + CHARGE_PER_STEP)
        self._battery.publish(BatteryState(percentage=self.charge))
        waiting, self._waiting = self._waiting, []
        for future in waiting:
            future.set_result(None)


if __name__ == "__main__":
    serve(Robot)
