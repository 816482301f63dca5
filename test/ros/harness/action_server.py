"""An action server that follows a script, and keeps its own record of every goal.

It is built on the action's three services and two topics, so that it can break the protocol.
Unless its script says otherwise it answers as rcl_action does.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.qos import qos_profile_action_status_default
from rclpy.time import Time
from unique_identifier_msgs.msg import UUID

from .graph import Graph, Reply
from .waiting import wait_for

Outcome = Literal["succeeded", "aborted", "canceled"]


@dataclass(frozen=True)
class Script:
    """How to treat a goal. Times are in seconds. None is never, unless the test steps in."""

    accept_after: float | None = 0
    reject: bool = False
    # False runs the goal, but loses the reply that says so.
    answer_goal: bool = True
    duration: float | None = None
    outcome: Outcome = "succeeded"
    # "ignore" sends no reply. "finish" reaches `outcome` just as the cancel arrives.
    on_cancel: Literal["accept", "refuse", "ignore", "finish"] = "accept"
    # How many cancels are lost before `on_cancel` applies.
    lost_cancels: int = 0
    cancel_time: float | None = 0
    result: dict[str, Any] = field(default_factory=dict)
    deliver_result: bool = True
    publish_status: bool = True
    feedback: dict[str, Any] = field(default_factory=dict)
    feedback_period: float | None = None


@dataclass
class Goal:
    """What a server saw of one goal. Times are time.monotonic(), which all processes share."""

    id: bytes
    request: Any
    script: Script
    received: float
    # pending, rejected, executing, canceling, or an outcome.
    state: str = "pending"
    accepted: float | None = None
    cancels: list[float] = field(default_factory=list)
    ended: float | None = None

    @property
    def live(self) -> bool:
        """Whether the goal is running, or may yet run."""
        return self.ended is None

    @property
    def running(self) -> bool:
        return self.state in ("executing", "canceling")


class Records:
    """Questions about a server's goals."""

    @property
    def goals(self) -> list[Goal]:
        """Every goal received, in order. The records change as the goals go on."""
        raise NotImplementedError

    @property
    def live(self) -> list[Goal]:
        return [goal for goal in self.goals if goal.live]

    def wait_goal(self, index: int = 0, state: str | None = None) -> Goal:
        """Waits until the goal with this index has arrived and, if one is given, is in `state`."""
        wait_for(lambda: len(self.goals) > index, f"goal {index} to arrive")
        wait_for(lambda: state in (None, self.goals[index].state), f"goal {index} to be {state}")
        return self.goals[index]


def _status_code(goal: Goal) -> int:
    return getattr(GoalStatus, f"STATUS_{goal.state.upper()}", GoalStatus.STATUS_UNKNOWN)


def _info(goal: Goal) -> GoalInfo:
    stamp = Time(seconds=goal.accepted or 0).to_msg()
    return GoalInfo(goal_id=UUID(uuid=list(goal.id)), stamp=stamp)


class ActionServer(Records):
    """`script` is a Script, or a function from a goal message to one. It can be replaced."""

    def __init__(
        self,
        graph: Graph,
        name: str,
        kind: Any,
        script: Script | Callable[[Any], Script],
        on_change: Callable[[Goal], None] = lambda _: None,
    ) -> None:
        self.script = script
        # Requests that named no single goal, and so would cancel other clients' goals too.
        self.blanket_cancels = 0
        self._graph, self._kind, self._on_change = graph, kind, on_change
        self._lock = threading.RLock()
        self._open = True
        self._goals: dict[bytes, Goal] = {}
        self._running: dict[bytes, Goal] = {}
        self._recently_ended: deque[Goal] = deque(maxlen=10)
        self._goal_replies: dict[bytes, Reply] = {}
        self._result_replies: dict[bytes, list[Reply]] = {}
        prefix, node = f"{name}/_action", graph.node
        self._feedback = node.create_publisher(kind.Impl.FeedbackMessage, f"{prefix}/feedback", 10)
        self._status = node.create_publisher(
            GoalStatusArray, f"{prefix}/status", qos_profile_action_status_default
        )
        self._services = [
            graph.serve(CancelGoal, f"{prefix}/cancel_goal", self._on_cancel),
            graph.serve(kind.Impl.GetResultService, f"{prefix}/get_result", self._on_get_result),
            graph.serve(kind.Impl.SendGoalService, f"{prefix}/send_goal", self._on_goal),
        ]

    @property
    def goals(self) -> list[Goal]:
        return list(self._goals.values())

    def accept(self, goal: Goal) -> None:
        """Answers a pending goal: accepts it, unless its script rejects it."""
        with self._lock:
            if goal.state != "pending" or not self._open:
                return
            script, reply = goal.script, self._goal_replies.pop(goal.id)
            if script.reject:
                goal.ended = time.monotonic()
                self._change(goal, "rejected")
            else:
                goal.accepted = time.monotonic()
                self._running[goal.id] = goal
                self._change(goal, "executing")
            if script.answer_goal:
                reply(self._kind.Impl.SendGoalService.Response(accepted=not script.reject))
            self._graph.after(script.feedback_period, lambda: self._repeat_feedback(goal))
            self._graph.after(script.duration, lambda: self.finish(goal, script.outcome))

    def finish(self, goal: Goal, outcome: Outcome = "succeeded") -> None:
        """Ends a goal, if it is running."""
        with self._lock:
            if not self._open or not self._running.pop(goal.id, None):
                return
            goal.ended = time.monotonic()
            self._recently_ended.append(goal)
            self._change(goal, outcome)
            if goal.script.deliver_result:
                self.deliver_result(goal)

    def deliver_result(self, goal: Goal) -> None:
        """Answers those who have asked for the result of a goal that has ended."""
        with self._lock:
            result = self._kind.Result(**goal.script.result)
            response = self._kind.Impl.GetResultService.Response
            for reply in self._result_replies.pop(goal.id, []):
                reply(response(status=_status_code(goal), result=result))

    def send_feedback(self, goal: Goal, **fields: Any) -> None:
        """Publishes feedback for a goal, whatever its state."""
        self._feedback.publish(
            self._kind.Impl.FeedbackMessage(
                goal_id=_info(goal).goal_id, feedback=self._kind.Feedback(**fields)
            )
        )

    def block(self) -> None:
        """Holds up the spinning thread at its next request, until this thread calls `unblock`."""
        self._lock.acquire()

    def unblock(self) -> None:
        self._lock.release()

    def close(self) -> None:
        """Takes the server out of the graph, leaving its goals as they are."""
        with self._lock:
            self._open = False

        def destroy() -> None:
            for service in self._services:
                self._graph.node.destroy_service(service)
            for publisher in (self._feedback, self._status):
                self._graph.node.destroy_publisher(publisher)

        self._graph.between_callbacks(destroy)

    def _change(self, goal: Goal, state: str) -> None:
        goal.state = state
        self._on_change(goal)
        if goal.accepted and goal.script.publish_status:
            # A goal whose changes are not published would otherwise stay listed as it once was.
            known = [*self._recently_ended, *self._running.values()]
            listed = [one for one in known if one.script.publish_status]
            statuses = [GoalStatus(goal_info=_info(g), status=_status_code(g)) for g in listed]
            self._status.publish(GoalStatusArray(status_list=statuses))

    def _repeat_feedback(self, goal: Goal) -> None:
        with self._lock:
            if goal.running and self._open:
                self.send_feedback(goal, **goal.script.feedback)
                self._graph.after(goal.script.feedback_period, lambda: self._repeat_feedback(goal))

    def _on_goal(self, request: Any, reply: Reply) -> None:
        received = time.monotonic()
        with self._lock:
            script = self.script(request.goal) if callable(self.script) else self.script
            goal = Goal(bytes(request.goal_id.uuid), request.goal, script, received)
            assert goal.id not in self._goals, "a goal ID was used twice"
            self._goals[goal.id] = goal
            self._goal_replies[goal.id] = reply
            self._on_change(goal)
            self._graph.after(script.accept_after, lambda: self.accept(goal))

    def _on_get_result(self, request: Any, reply: Reply) -> None:
        with self._lock:
            goal = self._goals.get(bytes(request.goal_id.uuid))
            if not goal or not goal.accepted:
                reply(self._kind.Impl.GetResultService.Response(status=GoalStatus.STATUS_UNKNOWN))
                return
            self._result_replies.setdefault(goal.id, []).append(reply)
            if not goal.live and goal.script.deliver_result:
                self.deliver_result(goal)

    def _on_cancel(self, request: CancelGoal.Request, reply: Reply) -> None:
        response, info = CancelGoal.Response, request.goal_info
        with self._lock:
            if not any(info.goal_id.uuid) or info.stamp.sec or info.stamp.nanosec:
                self.blanket_cancels += 1
            goal = self._goals.get(bytes(info.goal_id.uuid))
            if goal:
                goal.cancels.append(time.monotonic())
                self._on_change(goal)
            if not goal or not goal.accepted:
                reply(response(return_code=response.ERROR_UNKNOWN_GOAL_ID))
                return
            script = goal.script
            if script.on_cancel == "ignore" or len(goal.cancels) <= script.lost_cancels:
                return
            if script.on_cancel == "finish":
                self.finish(goal, script.outcome)
            if goal.state != "executing":
                # rcl_action says this of a goal that is still canceling, too.
                reply(response(return_code=response.ERROR_GOAL_TERMINATED))
            elif script.on_cancel == "refuse":
                reply(response(return_code=response.ERROR_REJECTED))
            else:
                self._change(goal, "canceling")
                reply(response(goals_canceling=[_info(goal)]))
                self._graph.after(script.cancel_time, lambda: self.finish(goal, "canceled"))
