"""The plugin's connection to ROS."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import rclpy
from rcl_interfaces.msg import Parameter, ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

OUTLINE_TOPIC = "/view/outline"
TICKS_TOPIC = "/view/ticks"
# Seconds for a service to appear. Its answer may take as long as the slowest halt.
SERVICE_WAIT = 3.0
SERVICES = {
    **dict.fromkeys(("start", "stop", "pause", "resume", "step"), Trigger),
    **dict.fromkeys(("set_breakpoints", "force", "set_entries"), SetParameters),
    **dict.fromkeys(("get_entries", "get_parameters"), GetParameters),
}
# The services that an executor can turn off.
OVERRIDES = ("force", "set_entries")
OVERRIDES_ARE_OFF = "The executor's parameter no_overrides turns forcing and writing off."

OnReply = Callable[[bool, str], None]


@dataclass(eq=False)
class _Call:
    client: Any
    request: Any
    on_reply: OnReply
    last_seen: float
    future: Any = None


class Link:
    """A node of our own, spun only by `poll`, so that everything happens on the GUI thread.

    rqt's shared node will not do: other plugins take it off its executor.
    """

    def __init__(self, context: Any) -> None:
        self._context = context
        self._node = rclpy.create_node(
            f"bt_exec_rqt_{uuid.uuid4().hex[:8]}",
            context=context,
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._subscriptions: list[Any] = []
        self._clients: dict[str, Any] = {}
        self._calls: list[_Call] = []
        self._messages: list[str] = []
        self.refuses_overrides = False

    def executors(self) -> list[str]:
        """The names of the executors that are up."""
        if not self._context.ok():
            return []
        topics = (topic for topic, _ in self._node.get_topic_names_and_types())
        ours = (topic for topic in topics if topic.endswith(TICKS_TOPIC))
        return sorted(
            topic.removesuffix(TICKS_TOPIC) for topic in ours if self._node.count_publishers(topic)
        )

    def watch(self, executor: str | None) -> None:
        """Listens to this executor alone. Raises ValueError if that is no node name."""
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for client in self._clients.values():
            self._node.destroy_client(client)
        self._subscriptions, self._clients, self._calls, self._messages = [], {}, [], []
        self.refuses_overrides = False
        if executor is None:
            return
        latched = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        try:
            for topic, qos in ((OUTLINE_TOPIC, latched), (TICKS_TOPIC, QoSProfile(depth=100))):
                subscription = self._node.create_subscription(
                    String, executor + topic, self._receive, qos
                )
                self._subscriptions.append(subscription)
        except rclpy.exceptions.InvalidTopicNameException as error:
            raise ValueError(f"{executor} is not a node name") from error
        for service, kind in SERVICES.items():
            self._clients[service] = self._node.create_client(kind, f"{executor}/{service}")

    def offers(self, service: str) -> bool:
        """Whether the watched executor has this service on. The navigator has no start or stop."""
        client = self._clients.get(service)
        if client is None or (service in OVERRIDES and self.refuses_overrides):
            return False
        return bool(self._context.ok() and client.service_is_ready())

    def ask_about_overrides(self) -> None:
        """Has a later `poll` bring `refuses_overrides` up to date."""

        def on_reply(success: bool, value: str) -> None:
            self.refuses_overrides = success and value == "true"

        if client := self._clients.get("get_parameters"):
            self._calls = [call for call in self._calls if call.client is not client]
            self.call("get_parameters", on_reply, "no_overrides")

    def call(self, service: str, on_reply: OnReply, name: str = "", value: bool | str = "") -> None:
        """Calls the watched executor about a node or an entry. A later `poll` gives the reply."""
        request = _request(SERVICES[service], name, value)
        self._calls.append(_Call(self._clients[service], request, on_reply, time.monotonic()))

    def poll(self) -> list[str]:
        """The messages that have arrived. Never waits."""
        if not self._context.ok():
            return []
        # A reply may lead to a further call.
        for call in list(self._calls):
            if not self._advance(call):
                self._calls.remove(call)
        quiet = 0
        # Each spin runs one callback at most, and a quiet one may have served a client.
        while quiet < 2 and len(self._messages) < 100:
            before = len(self._messages)
            self._executor.spin_once(timeout_sec=0)
            quiet = quiet + 1 if len(self._messages) == before else 0
        messages, self._messages = self._messages, []
        return messages

    def close(self) -> None:
        self._executor.shutdown(timeout_sec=0)
        self._node.destroy_node()

    def _receive(self, message: Any) -> None:
        self._messages.append(message.data)

    def _advance(self, call: _Call) -> bool:
        """Whether the call is still open."""
        if call.future is not None and call.future.done():
            call.on_reply(*_verdict(call.future.result()))
            return False
        if call.client.service_is_ready():
            call.last_seen = time.monotonic()
            if call.future is None:
                call.future = call.client.call_async(call.request)
        elif time.monotonic() - call.last_seen > SERVICE_WAIT:
            problem = "is not available" if call.future is None else "went away without answering"
            call.on_reply(False, f"{call.client.srv_name} {problem}")
            return False
        return True


def _request(kind: Any, name: str, value: bool | str) -> Any:
    if kind is Trigger:
        return Trigger.Request()
    if kind is GetParameters:
        return GetParameters.Request(names=[name])
    if isinstance(value, bool):
        typed = ParameterValue(type=ParameterType.PARAMETER_BOOL, bool_value=value)
    else:
        typed = ParameterValue(type=ParameterType.PARAMETER_STRING, string_value=value)
    return SetParameters.Request(parameters=[Parameter(name=name, value=typed)])


def _verdict(response: Any) -> tuple[bool, str]:
    if isinstance(response, Trigger.Response):
        return response.success, response.message
    if isinstance(response, SetParameters.Response):
        answers = [(one.successful, one.reason) for one in response.results]
    else:
        answers = [(bool(one.type), _text(one)) for one in response.values]
    return answers[0] if answers else (False, "the reply is empty")


def _text(value: Any) -> str:
    is_flag = value.type == ParameterType.PARAMETER_BOOL
    return str(value.bool_value).lower() if is_flag else str(value.string_value)
