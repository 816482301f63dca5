"""A well-behaved action server made of rclpy's own, and so of rcl_action, with the same records."""

import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from .action_server import Goal, Records, Script
from .graph import Graph


class StockServer(Records):
    """Of the script, it follows `duration`, `cancel_time` and an `on_cancel` of "refuse"."""

    def __init__(self, graph: Graph, name: str, kind: Any, script: Script) -> None:
        self._graph, self._kind, self._script = graph, kind, script
        self._goals: dict[bytes, Goal] = {}
        self._endings: dict[bytes, Future] = {}
        graph.between_callbacks(
            lambda: ActionServer(
                graph.node,
                kind,
                name,
                self._execute,
                handle_accepted_callback=self._on_accepted,
                cancel_callback=self._on_cancel,
                callback_group=ReentrantCallbackGroup(),
            )
        )

    @property
    def goals(self) -> list[Goal]:
        return list(self._goals.values())

    def _on_accepted(self, handle: Any) -> None:
        now = time.monotonic()
        goal = Goal(bytes(handle.goal_id.uuid), handle.request, self._script, now, "executing", now)
        self._goals[goal.id] = goal
        self._endings[goal.id] = Future(executor=self._graph.node.executor)
        handle.execute()
        self._end_after(self._script.duration, goal)

    def _on_cancel(self, handle: Any) -> CancelResponse:
        goal = self._goals[bytes(handle.goal_id.uuid)]
        goal.cancels.append(time.monotonic())
        if self._script.on_cancel == "refuse":
            return CancelResponse.REJECT
        self._end_after(self._script.cancel_time, goal)
        return CancelResponse.ACCEPT

    def _end_after(self, delay: float | None, goal: Goal) -> None:
        def end() -> None:
            if not self._endings[goal.id].done():
                self._endings[goal.id].set_result(None)

        self._graph.after(delay, lambda: self._graph.node.executor.create_task(end))

    async def _execute(self, handle: Any) -> Any:
        goal = self._goals[bytes(handle.goal_id.uuid)]
        await self._endings[goal.id]
        goal.ended = time.monotonic()
        goal.state = "canceled" if handle.is_cancel_requested else "succeeded"
        (handle.canceled if handle.is_cancel_requested else handle.succeed)()
        return self._kind.Result()
