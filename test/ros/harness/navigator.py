"""`bt_exec navigator` seen from outside, and scripted servers that stand for the rest of Nav2."""

import importlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage

from . import builds, nav2
from .action_client import ActionClient
from .action_server import ActionServer, Goal, Script
from .executor import EAGER_DISCOVERY, document
from .graph import Graph
from .process import Process
from .tf import link, tf_message
from .waiting import wait_for

OUTCOMES = {4: "succeeded", 5: "canceled", 6: "aborted"}
ACTIONS = {"navigate_to_pose": "NavigateToPose", "navigate_through_poses": "NavigateThroughPoses"}


def action(name: str) -> Any:
    return getattr(importlib.import_module("nav2_msgs.action"), name)


def pose(x: float, frame: str = "map") -> PoseStamped:
    message = PoseStamped()
    message.header.frame_id, message.pose.position.x = frame, float(x)
    return message


def end_of(goal: Goal) -> float:
    """Where a FollowPath goal leads."""
    return float(goal.request.path.poses[-1].pose.position.x)


def plan(goal: Any, duration: float | None = 0) -> Script:
    """A planner's script: a straight path from the origin, with a pose for each metre."""
    end = goal.goal if hasattr(goal, "goal") else goal.goals[-1]
    poses = [pose(x) for x in range(math.ceil(end.pose.position.x))]
    path = PathMessage(header=end.header, poses=[*poses, end])
    return Script(duration=duration, result={"path": path})


class World:
    """A robot at `x` in the map, whose frame `odom` is 10 m along, with planners and a controller.

    As Nav2's does, the controller aborts its goal when it accepts another.
    """

    def __init__(self, graph: Graph) -> None:
        for package in ("nav2_msgs", "bond"):
            nav2.require(package)
        self.x, self.speed = 0.0, 0.0
        self.planner = ActionServer(
            graph, "compute_path_to_pose", action("ComputePathToPose"), plan
        )
        self.through_planner = ActionServer(
            graph, "compute_path_through_poses", action("ComputePathThroughPoses"), plan
        )
        self.controller = ActionServer(
            graph, "follow_path", action("FollowPath"), Script(), self._replace
        )
        self._graph, self._kind = graph, tf_message()
        graph.latch("/tf_static", self._kind(transforms=[link("map", "odom", x=10)]))
        self._tf = graph.node.create_publisher(self._kind, "/tf", 10)
        self._odom = graph.node.create_publisher(Odometry, "odom", 10)
        graph.node.create_timer(0.05, self._publish)

    def _replace(self, changed: Goal) -> None:
        if changed.state == "executing":
            for goal in self.controller.live:
                if goal is not changed:
                    self.controller.finish(goal, "aborted")

    def _publish(self) -> None:
        now, odometry = self._graph.node.get_clock().now(), Odometry()
        base = link("odom", "base_link", now.nanoseconds / 1e9, self.x - 10)
        self._tf.publish(self._kind(transforms=[base]))
        odometry.header.stamp, odometry.twist.twist.linear.x = now.to_msg(), self.speed
        self._odom.publish(odometry)

    def driving_to(self, x: float) -> Goal:
        """Waits until the controller follows a path to `x`."""
        goals = self.controller
        return wait_for(
            lambda: next((g for g in goals.live if g.running and end_of(g) == x), None),
            f"a FollowPath to {x}",
        )


@dataclass
class Navigation:
    """A client's view of one goal. `live` has the controller's goals at the time of its result."""

    handle: Any = None
    feedback: list[Any] = field(default_factory=list)
    outcome: str | None = None
    result: Any = None
    live: list[Goal] = field(default_factory=list)

    def cancel(self) -> None:
        self.handle.cancel_goal_async()

    def wait(self) -> str:
        return wait_for(lambda: self.outcome, "the navigation's result")


class Navigator(Process):
    """`tree` is the default of both actions: XML, a Path, or None for those of Nav2."""

    def __init__(
        self,
        graph: Graph,
        folder: Path,
        world: World,
        tree: str | Path | None,
        params: Mapping[str, Any] | None = None,
        ros_args: Sequence[object] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.graph, self.world = graph, world
        if isinstance(tree, str):
            (folder / "tree.xml").write_text(document(tree))
            tree = folder / "tree.xml"
        own = {"discovery_time": EAGER_DISCOVERY, "navigators": ["navigate_to_pose"]}
        if tree:
            own["default_nav_to_pose_bt_xml"] = own["default_nav_through_poses_bt_xml"] = str(tree)
        file = folder / "params.yaml"
        file.write_text(yaml.dump({"bt_navigator": {"ros__parameters": {**own, **(params or {})}}}))
        command = [builds.binary(), "navigator", "--ros-args", "--params-file", file, *ros_args]
        super().__init__(command, folder, env, lease=20)
        self.clients = {
            name: ActionClient(graph.node, action(kind), name) for name, kind in ACTIONS.items()
        }

    @property
    def state(self) -> str:
        return str(self.graph.call(GetState, "bt_navigator/get_state").current_state.label)

    def change(self, label: str) -> bool:
        """Asks for a transition by its ID, as the lifecycle manager does."""
        transition = Transition(id=getattr(Transition, f"TRANSITION_{label.upper()}"))
        request = ChangeState.Request(transition=transition)
        return bool(self.graph.call(ChangeState, "bt_navigator/change_state", request).success)

    def bring_up(self) -> "Navigator":
        assert self.change("configure") and self.change("activate"), self.log
        return self

    def send(self, target: float | PoseStamped | list[float], tree: object = "") -> Navigation:
        """Sends a goal, through poses if `target` is a list, and waits for the answer."""
        if isinstance(target, list):
            name, fields = "navigate_through_poses", {"poses": [pose(x) for x in target]}
        else:
            stamped = target if isinstance(target, PoseStamped) else pose(target)
            name, fields = "navigate_to_pose", {"pose": stamped}
        client, navigation = self.clients[name], Navigation()
        wait_for(client.server_is_ready, name)

        def ended(future: Any) -> None:
            navigation.live, navigation.result = self.world.controller.live, future.result().result
            navigation.outcome = OUTCOMES[future.result().status]

        def answered(future: Any) -> None:
            if future.result().accepted:
                future.result().get_result_async().add_done_callback(ended)
            else:
                navigation.outcome = "rejected"
            navigation.handle = future.result()

        goal = action(ACTIONS[name]).Goal(behavior_tree=str(tree), **fields)
        sent = client.send_goal_async(goal, lambda got: navigation.feedback.append(got.feedback))
        sent.add_done_callback(answered)
        wait_for(lambda: navigation.handle, "the goal's answer")
        return navigation
