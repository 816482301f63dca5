"""A service that records its calls, and answers at once, late or never."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .graph import Graph, Reply
from .waiting import wait_for


@dataclass
class Call:
    """What a server saw of one call. Times are time.monotonic()."""

    request: Any
    received: float
    reply: Reply
    answered: float | None = None


class ServiceServer:
    """`response` is its fields, or a function from the request to a response message.

    With a `delay` of None, a call is answered only when the test says so.
    """

    def __init__(
        self,
        graph: Graph,
        name: str,
        kind: Any,
        response: dict[str, Any] | Callable[[Any], Any] | None = None,
        delay: float | None = 0,
    ) -> None:
        self.response, self.delay = response or {}, delay
        self.calls: list[Call] = []
        self._graph, self._kind = graph, kind
        self._service = graph.serve(kind, name, self._on_call)

    def _on_call(self, request: Any, reply: Reply) -> None:
        call = Call(request, time.monotonic(), reply)
        self.calls.append(call)
        self._graph.after(self.delay, lambda: self.answer(call))

    def answer(self, call: Call) -> None:
        call.answered = time.monotonic()
        if callable(self.response):
            call.reply(self.response(call.request))
        else:
            call.reply(self._kind.Response(**self.response))

    def wait_call(self, index: int = 0) -> Call:
        wait_for(lambda: len(self.calls) > index, f"call {index} to arrive")
        return self.calls[index]

    def close(self) -> None:
        """Takes the server out of the graph."""
        self._graph.between_callbacks(lambda: self._graph.node.destroy_service(self._service))
