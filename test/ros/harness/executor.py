"""A bt_exec node, seen from outside: its services, its status topic and its log."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message
from std_srvs.srv import Trigger

from . import builds
from .graph import Graph
from .process import Process
from .waiting import PATIENCE, wait_for

ENDED = ("SUCCESS", "FAILURE", "STOPPED")
EAGER_DISCOVERY = 0.7


def document(tree: str) -> str:
    """A whole file, from one or from the root node of a tree, which is given the ID Main."""
    if "<root" in tree:
        return tree
    return f'<root BTCPP_format="4"><BehaviorTree ID="Main">{tree}</BehaviorTree></root>'


@dataclass(frozen=True)
class Entry:
    """The run or one node, in a status message."""

    name: str
    message: str
    level: int
    values: dict[str, str]

    @property
    def state(self) -> str:
        """The word that the message starts with."""
        return self.message.split()[0].rstrip(":,")


class Status:
    """One message of ~/status. `status["drive"]` is the node whose path ends with /drive."""

    def __init__(self, serialized: bytes) -> None:
        self.received = time.monotonic()
        self._serialized = serialized

    @cached_property
    def message(self) -> DiagnosticArray:
        # Decoded on demand, so that a fast topic does not slow the servers in this process.
        return deserialize_message(self._serialized, DiagnosticArray)

    @cached_property
    def entries(self) -> list[Entry]:
        return [
            Entry(s.name, s.message, ord(s.level), {pair.key: pair.value for pair in s.values})
            for s in self.message.status
        ]

    @property
    def run(self) -> Entry:
        return self.entries[0]

    @property
    def nodes(self) -> list[Entry]:
        return self.entries[1:]

    @property
    def tick(self) -> int:
        return int(self.run.values["tick"])

    def get(self, name: str) -> Entry | None:
        found = [node for node in self.nodes if f"/{node.name}".endswith(f"/{name}")]
        assert len(found) <= 1, f"several nodes are called {name}"
        return found[0] if found else None

    def __getitem__(self, name: str) -> Entry:
        entry = self.get(name)
        assert entry, f"no node is called {name} in\n{self}"
        return entry

    def __repr__(self) -> str:
        return "\n".join(f"{entry.name}: {entry.message}" for entry in self.entries)


class Executor(Process):
    """`tree` is XML, which is written to `tree_file`, or a Path. `params` go in a file.

    Without `watch` nothing subscribes to ~/status. Without `wait` the node may not be up yet.
    Without `defaults` its `discovery_time` is short, since its peers announce themselves often.
    """

    def __init__(
        self,
        graph: Graph,
        folder: Path,
        tree: str | Path | None = None,
        params: Mapping[str, Any] | None = None,
        *,
        name: str = "bt_exec",
        namespace: str = "",
        ros_args: Sequence[object] = (),
        binary: Path | None = None,
        wrapper: Sequence[object] = (),
        env: Mapping[str, str] | None = None,
        lease: int | None = None,
        watch: bool = True,
        wait: bool = True,
        defaults: bool = False,
    ) -> None:
        self.graph = graph
        self.name = f"{namespace}/{name}"
        self.statuses: list[Status] = []
        self.tree_file = tree if isinstance(tree, Path) else folder / "tree.xml"
        self._first = 0
        if isinstance(tree, str):
            self.write_tree(tree)
        parameters = {**({"tree": str(self.tree_file)} if tree else {}), **(params or {})}
        command = [*wrapper, binary or builds.binary(), "--ros-args"]
        if not defaults:
            parameters.setdefault("discovery_time", EAGER_DISCOVERY)
        if parameters:
            (folder / "params.yaml").write_text(yaml.dump({"/**": {"ros__parameters": parameters}}))
            command += ["--params-file", folder / "params.yaml"]
        if name != "bt_exec":
            command += ["-r", f"__node:={name}"]
        if namespace:
            command += ["-r", f"__ns:={namespace}"]
        self._subscription = watch and graph.node.create_subscription(
            DiagnosticArray,
            f"{self.name}/status",
            lambda serialized: self.statuses.append(Status(serialized)),
            1000,
            raw=True,
        )
        namesakes = self._endpoints()
        super().__init__([*command, *ros_args], folder, env, lease)
        if wait:
            self._wait_up(namesakes)

    def _endpoints(self) -> dict[bytes, str]:
        """The DDS endpoints of ~/start and ~/stop in all processes, with their nodes' names."""
        node, found = self.graph.node, []
        for service in (f"{self.name}/start", f"{self.name}/stop"):
            found += node.get_subscriptions_info_by_topic(f"rq{service}Request", no_mangle=True)
            found += node.get_publishers_info_by_topic(f"rr{service}Reply", no_mangle=True)
        return {bytes(endpoint.endpoint_gid): endpoint.node_name for endpoint in found}

    def _wait_up(self, namesakes: dict[bytes, str]) -> None:
        clients = [self.graph.client(Trigger, f"{self.name}/{s}") for s in ("start", "stop")]

        def up() -> bool:
            assert self.alive, f"the node exited with {self.process.returncode}:\n{self.log}"
            heard = self.statuses or not self._subscription
            # A killed namesake stays in the graph, and would pass for this process.
            owners = [owner for gid, owner in self._endpoints().items() if gid not in namesakes]
            found = owners.count(self.name.rpartition("/")[2]) >= 4
            return bool(heard) and found and all(client.service_is_ready() for client in clients)

        try:
            wait_for(up, f"{self.name} to come up")
        except BaseException:
            self.kill()
            raise

    def write_tree(self, tree: str) -> None:
        """Replaces the file in one step, since the node may be reading it."""
        draft = self.tree_file.with_suffix(".draft")
        draft.write_text(document(tree))
        draft.replace(self.tree_file)

    def try_start(self) -> Trigger.Response:
        """Calls ~/start. If a run starts, the `wait_` methods look only at that run from now on."""
        earlier = self.status.run.values["run"] if self.statuses else None
        self._first, first = len(self.statuses), self._first
        reply = self.graph.call(Trigger, f"{self.name}/start")
        if reply.success and self._subscription:
            opening = self.wait_status(lambda s: s.run.values["run"] != earlier, "the new run")
            first = self.statuses.index(opening, self._first)
        self._first = first
        return reply

    def start(self) -> Trigger.Response:
        """Starts a run, and fails the test if that is refused."""
        reply = self.try_start()
        assert reply.success, reply.message
        return reply

    def call_async(self, service: str) -> Future[Trigger.Response]:
        """Calls one of the node's Triggers, such as `pause`."""
        return self.graph.call_async(Trigger, f"{self.name}/{service}")

    def call(self, service: str) -> Trigger.Response:
        return self.call_async(service).result(PATIENCE)

    def stop_async(self) -> Future[Trigger.Response]:
        return self.call_async("stop")

    def stop(self) -> Trigger.Response:
        return self.stop_async().result(PATIENCE)

    def run(self, timeout: float = PATIENCE) -> Status:
        """Starts a run and returns its final status."""
        self.start()
        return self.wait_end(timeout)

    @property
    def status(self) -> Status:
        """The latest status."""
        return self.statuses[-1]

    @property
    def run_statuses(self) -> list[Status]:
        """The statuses since the latest start."""
        return self.statuses[self._first :]

    def wait_status(
        self, condition: Callable[[Status], object], what: str = "", timeout: float = PATIENCE
    ) -> Status:
        """The first status since the latest start, past or future, that meets the condition."""
        __tracebackhide__ = True
        index = self._first

        def search() -> Status | None:
            nonlocal index
            while index < len(self.statuses):
                index += 1
                if condition(self.statuses[index - 1]):
                    return self.statuses[index - 1]
            return None

        return wait_for(search, what or "a status", timeout)

    def wait_node(self, name: str, state: str, timeout: float = PATIENCE) -> Entry:
        """Waits until a node has been in `state` in this run."""
        __tracebackhide__ = True

        def reached(status: Status) -> bool:
            entry = status.get(name)
            return entry is not None and entry.state == state

        return self.wait_status(reached, f"{name} to be {state}", timeout)[name]

    def wait_end(self, timeout: float = PATIENCE) -> Status:
        """The run's final status."""
        __tracebackhide__ = True
        return self.wait_status(lambda status: status.run.state in ENDED, "the run's end", timeout)

    def wait_ticks(self, count: int) -> Status:
        """Waits for the running tree to be ticked `count` more times."""
        target = self.status.tick + count
        return self.wait_status(lambda status: status.tick >= target, f"tick {target}")

    def wait_statuses(self, count: int) -> Status:
        """Waits for `count` more statuses. They go on coming, slowly, after the last tick."""
        target = len(self.statuses) + count
        wait_for(lambda: len(self.statuses) >= target, f"{count} more statuses")
        return self.status
