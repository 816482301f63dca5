"""Waiting for conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Long enough for a loaded machine. Only a failing test waits this long.
PATIENCE = 20.0


def wait_for(condition: Callable[[], T | None], what: str = "", timeout: float = PATIENCE) -> T:
    """Returns the condition's first true value, or fails the test."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or 'a condition'}")
        time.sleep(0.005)
    return value
