"""A test's own presence in the ROS graph."""

import queue
import sched
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import rclpy
from rclpy.action import ActionClient, ActionServer
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from .waiting import PATIENCE, wait_for

Reply = Callable[[Any], None]


class Graph:
    """An rclpy node, `node`, in a DDS participant of its own, spun in the background."""

    def __init__(self, name: str = "test") -> None:
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            name, context=self.context, start_parameter_services=False, enable_rosout=False
        )
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._clients: dict[str, Any] = {}
        self._timers = sched.scheduler()
        self._timers_changed: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._open = True
        self._threads = [
            threading.Thread(target=run, daemon=True) for run in (self._spin, self._run_timers)
        ]
        for thread in self._threads:
            thread.start()

    def _spin(self) -> None:
        while self._open:
            self._executor.spin_once()

    def _run_timers(self) -> None:
        while self._open:
            try:
                self._timers_changed.get(timeout=self._timers.run(blocking=False))
            except queue.Empty:
                continue

    def add(self, node: Any) -> Any:
        """Spins another node of `context` too, and destroys it at the end."""
        self._executor.add_node(node)
        return node

    def after(self, delay: float | None, callback: Callable[[], object]) -> None:
        """Calls back after `delay` seconds: at once for 0, and never for None."""
        if delay == 0:
            callback()
        elif delay is not None:
            self._timers.enter(delay, 0, lambda: self._open and callback())
            self._timers_changed.put(None)

    def between_callbacks(self, function: Callable[[], object]) -> None:
        """Runs `function` on the spinning thread, the only safe place to destroy an entity."""
        task = self._executor.create_task(function)
        wait_for(task.done, "the test's node to spin")

    def serve(self, kind: Any, name: str, handle: Callable[[Any, Reply], None]) -> Any:
        """Creates a service whose handler may reply later, from any thread, or never."""
        qos = QoSProfile(depth=1000)
        services = []

        def create() -> None:
            # rclpy sends whatever the callback returns, so the request is diverted on its way out.
            service = self.node.create_service(kind, name, lambda asked, _: asked, qos_profile=qos)
            send = service.send_response
            service.send_response = lambda asked, header: handle(
                asked, lambda response: send(response, header)
            )
            services.append(service)

        self.between_callbacks(create)
        return services[0]

    def client(self, kind: Any, name: str) -> Any:
        """A client of the service, made once."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        return self._clients[name]

    def call_async(self, kind: Any, name: str, request: Any = None) -> Future[Any]:
        """Waits for a service to appear, and sends it a request."""
        client = self.client(kind, name)
        wait_for(client.service_is_ready, f"the service {name}")
        reply: Future[Any] = Future()
        sent = client.call_async(request or kind.Request())
        sent.add_done_callback(lambda done: reply.set_result(done.result()))
        return reply

    def call(self, kind: Any, name: str, request: Any = None, timeout: float = PATIENCE) -> Any:
        """Calls a service and returns its response."""
        return self.call_async(kind, name, request).result(timeout)

    def record(self, kind: Any, topic: str, qos: Any = 100, raw: bool = False) -> list[Any]:
        """Subscribes to a topic, and returns the list that its messages are appended to."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, lambda got: messages.append(got), qos, raw=raw)
        return messages

    def latch(self, topic: str, message: Any) -> Any:
        """Publishes a message for all later subscribers, and returns the publisher."""
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        publisher = self.node.create_publisher(type(message), topic, qos)
        publisher.publish(message)
        return publisher

    def close(self) -> None:
        """Leaves the graph in good order."""
        if not self._open:
            return
        self._open = False
        self._timers_changed.put(None)
        self._executor.create_task(time.monotonic)
        for thread in self._threads:
            thread.join()
        nodes = self._executor.get_nodes()
        self._executor.shutdown()
        # rclpy leaves action servers and clients in the graph, where the next test would meet them.
        for node in nodes:
            for waitable in list(node.waitables):
                if isinstance(waitable, ActionClient | ActionServer):
                    waitable.destroy()
            node.destroy_node()
        self.context.shutdown()
        self.context.destroy()
