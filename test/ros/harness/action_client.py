"""An action client for a node that another thread spins."""

import threading
from typing import Any

import rclpy.action


class ActionClient(rclpy.action.ActionClient):
    """rclpy's own drops an answer that it takes before the sending thread has noted the request."""

    def __init__(self, *arguments: Any) -> None:
        self._sending = threading.Lock()
        super().__init__(*arguments)

    def take_data(self) -> Any:
        with self._sending:
            return super().take_data()

    def send_goal_async(self, *arguments: Any, **options: Any) -> Any:
        with self._sending:
            return super().send_goal_async(*arguments, **options)

    def _cancel_goal_async(self, handle: Any) -> Any:
        with self._sending:
            return super()._cancel_goal_async(handle)

    def _get_result_async(self, handle: Any) -> Any:
        with self._sending:
            return super()._get_result_async(handle)
