"""Runs trees/demo.xml, and checks from the servers' side that the third goal was cancelled."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from servers import Robot
from std_srvs.srv import Trigger

TREE = Path(__file__).resolve().parent.parent / "trees" / "demo.xml"
EXPECTED = {"drive": "succeeded", "lift": "succeeded", "scan": "cancelled"}
PATIENCE_SECONDS = 30.0


def states(rows: list[tuple[str, str]]) -> list[str]:
    """The word that each entry's message starts with."""
    return [message.partition(":")[0] for _, message in rows]


class Demo:
    """The servers, and a client of the bt_exec process `node`."""

    def __init__(self, node: subprocess.Popen[bytes]) -> None:
        self._node = node
        self._robot = Robot()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._robot)
        self._shown: list[tuple[str, str]] = []
        self._robot.create_subscription(DiagnosticArray, "bt_exec/status", self._show, 100)

    def run(self) -> None:
        """Starts the tree and waits for its end. Exits with the cause if anything is wrong."""
        start = self._robot.create_client(Trigger, "bt_exec/start")
        self._wait("bt_exec to come up", lambda: bool(self._shown) and start.service_is_ready())
        reply = start.call_async(Trigger.Request())
        self._wait("the reply to ~/start", reply.done)
        if not reply.result().success:
            sys.exit(f"The tree did not start: {reply.result().message}")
        self._wait("the run to end", lambda: not self._shown[0][1].startswith(("IDLE", "RUNNING")))
        result, outcomes = self._shown[0][1], self._robot.outcomes
        if not result.startswith("SUCCESS") or outcomes != EXPECTED:
            sys.exit(f"Expected SUCCESS and {EXPECTED}, but got {result} and {outcomes}.")
        print(
            "\nThe servers saw: "
            + ", ".join(f"{name} {outcome}" for name, outcome in outcomes.items())
            + "."
        )

    def _show(self, message: DiagnosticArray) -> None:
        rows = [(entry.name, entry.message) for entry in message.status]
        if states(rows) != states(self._shown):
            print("\n" + "\n".join(f"  {name:24}{text}" for name, text in rows), flush=True)
        self._shown = rows

    def _wait(self, what: str, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            if self._node.poll() is not None:
                sys.exit(f"Waited for {what}, but bt_exec exited with {self._node.returncode}.")
            if time.monotonic() > deadline:
                sys.exit(f"The demo waited {PATIENCE_SECONDS:.0f} s for {what}.")
            self._executor.spin_once()


def main() -> None:
    """Exits with 0 if two goals succeeded and the third was cancelled."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the bt_exec executable")
    binary = parser.parse_args().binary.resolve()
    if not binary.is_file():
        parser.error(f"{binary} does not exist")
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    tree = json.dumps(str(TREE), ensure_ascii=False)
    # No earlier node has left goals here, so the exit need not wait for a search for them.
    parameters = ["-p", f"tree:={tree}", "-p", "discovery_time:=0"]
    with subprocess.Popen([binary, "--ros-args", *parameters]) as node:
        try:
            Demo(node).run()
        finally:
            node.terminate()
    rclpy.shutdown()
    sys.exit(node.returncode)


if __name__ == "__main__":
    main()
