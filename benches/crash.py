"""Measures what follows a crash of the node. `scripts/bench` runs it.

Both the node and its server, which is a process of its own, have DDS's default discovery timing.
"""

import random
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from harness import ROOT, Script, ServerProcess, binary, build_interfaces, document, work
from harness.process import Process
from isolate import isolate

ROUNDS = 15
ANNOUNCEMENT_PERIOD = 3.0


def private_kilobytes(pid: int) -> int:
    """The resident memory that a process shares with no other."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Private_"))


def crash(folder: Path, kind: Any, pause: float) -> tuple[float, int]:
    """The seconds from SIGKILL to the cancel's arrival, and the watcher's kilobytes before it."""
    server = ServerProcess(Path(tempfile.mkdtemp(dir=folder)), "work", kind, Script(), None)
    (folder / "tree.xml").write_text(document(work("work")))
    parameters = ["-p", f"tree:={folder / 'tree.xml'}", "-p", "autostart:=true"]
    node = Process([binary(), "--ros-args", *parameters], folder)
    try:
        server.wait_goal(0, "executing")
        time.sleep(pause)
        size = sum(private_kilobytes(pid) for pid in node.family() if pid != node.process.pid)
        killed = time.monotonic()
        node.crash()
        return server.wait_goal(0, "canceled").cancels[0] - killed, size
    finally:
        node.kill()
        server.kill()


def main() -> None:
    from bt_exec_test_interfaces.action import Work

    # The crash comes at any point between two of the server's announcements.
    pauses = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        rounds = [
            crash(Path(folder), Work, pauses.uniform(0, ANNOUNCEMENT_PERIOD)) for _ in range(ROUNDS)
        ]
    delays, sizes = zip(*rounds, strict=True)
    print(f"SIGKILL to cancel: median {median(delays):.2f} s, worst {max(delays):.2f} s")
    print(f"the crash watcher, while it waits: {max(sizes)} kB of its own")


if __name__ == "__main__":
    with isolate():
        build_interfaces(ROOT / "test/ros/interfaces")
        main()
