"""A scripted action server in a process of its own, which can be killed, frozen or cut off.

The process takes pickled orders on its input, and appends each change of a goal to a file, so
that its records outlive it.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .action_server import ActionServer, Goal, Outcome, Records, Script
from .builds import shim
from .graph import Graph
from .process import Process


class ServerProcess(Process, Records):
    """One action server. A `script` that is a function must be one that pickle can name."""

    def __init__(
        self,
        folder: Path,
        name: str,
        kind: Any,
        script: Script | Callable[[Any], Script],
        lease: int | None,
    ) -> None:
        self._journal = folder / "goals.pickle"
        self._journal.touch()
        self._read = 0
        self._goals: dict[bytes, Goal] = {}
        command = [sys.executable, "-c", f"from {__name__} import main; main()"]
        self._cut_off = folder / "cut_off"
        env = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "LD_PRELOAD": shim("cut_off", folder),
            "CUT_OFF": str(self._cut_off),
        }
        super().__init__(command, folder, env, lease, stdin=subprocess.PIPE, bufsize=0)
        self._order(self._journal, name, kind, script)
        self.wait_log("serving")

    @property
    def goals(self) -> list[Goal]:
        """As for any server, but records change only when this is read."""
        with self._journal.open("rb") as journal:
            journal.seek(self._read)
            try:
                while True:
                    goal = pickle.load(journal)
                    vars(self._goals.setdefault(goal.id, goal)).update(vars(goal))
                    self._read = journal.tell()
            except (EOFError, pickle.UnpicklingError):
                return list(self._goals.values())

    def _order(self, *order: object) -> None:
        pickle.dump(order, self.process.stdin)

    def accept(self, goal: Goal) -> None:
        self._order("accept", goal.id)

    def finish(self, goal: Goal, outcome: Outcome = "succeeded") -> None:
        self._order("finish", goal.id, outcome)

    def block(self) -> None:
        """Leaves requests unread, as a busy server does, while it stays in the graph."""
        self._order("block")

    def unblock(self) -> None:
        self._order("unblock")

    def cut_off(self) -> None:
        """Loses all of the server's traffic, while it goes on running."""
        self._cut_off.touch()

    def reconnect(self) -> None:
        self._cut_off.unlink()

    def exit(self) -> None:
        """Leaves the graph in good order, without ending any goal."""
        self.process.stdin.close()
        assert self.wait_exit() == 0, self.log


def main() -> None:
    orders = sys.stdin.buffer
    path, name, kind, script = pickle.load(orders)
    threading.excepthook = lambda fault: (sys.excepthook(*fault[:3]), os._exit(1))
    graph = Graph(f"server_{os.getpid()}")
    with path.open("ab", buffering=0) as journal:
        server = ActionServer(graph, name, kind, script, lambda goal: pickle.dump(goal, journal))
        print("serving", flush=True)
        while orders.peek():
            method, *arguments = pickle.load(orders)
            goals = {goal.id: goal for goal in server.goals}
            getattr(server, method)(*(goals.get(argument, argument) for argument in arguments))
        graph.close()
