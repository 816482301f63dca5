"""A child process that a test can signal, and whose output it can read."""

import os
import resource
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from isolate import CYCLONE_PROFILE, FAST_DDS_PROFILE, profile_variables

from .waiting import PATIENCE, wait_for


def eager_profile(folder: Path, lease: int = 20) -> dict[str, str]:
    """The environment for a participant that announces itself often, and so is found quickly.

    By default a newcomer can take 3 s to find it. Others forget it after `lease` silent seconds.
    """
    settings = f"""<builtin><discovery_config>
        <leaseDuration><sec>{lease}</sec></leaseDuration>
        <leaseAnnouncement><sec>0</sec><nanosec>200000000</nanosec></leaseAnnouncement>
        </discovery_config>"""
    fast_dds, cyclone = folder / "eager.xml", folder / "eager-cyclone.xml"
    fast_dds.write_text(FAST_DDS_PROFILE.read_text().replace("<builtin>", settings))
    settings = f"""<Discovery>
        <LeaseDuration>{lease}s</LeaseDuration><SPDPInterval>200ms</SPDPInterval>"""
    cyclone.write_text(CYCLONE_PROFILE.read_text().replace("<Discovery>", settings))
    return profile_variables(fast_dds, cyclone)


class Usage(NamedTuple):
    """What a process holds, and has used: resident memory in MiB, and CPU time in seconds."""

    memory: float
    threads: int
    descriptors: int
    cpu: float


class Process:
    """Runs in a process group of its own, with its files in `folder`.

    Unless it is given a `lease`, it has the middleware's default timing, as on a robot.
    """

    def __init__(
        self,
        command: Sequence[object],
        folder: Path,
        env: Mapping[str, str] | None = None,
        lease: int | None = None,
        **popen: Any,
    ) -> None:
        self.folder = folder
        self.aborted = False
        self._log = folder / "log"
        profile = eager_profile(folder, lease) if lease else profile_variables()
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env={**os.environ, "ROS_LOG_DIR": str(folder), **profile, **(env or {})},
                stdout=log,
                stderr=log,
                start_new_session=True,
                **popen,
            )

    @property
    def log(self) -> str:
        """All output so far, of both streams."""
        return self._log.read_text(errors="replace")

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def usage(self) -> Usage:
        proc = Path(f"/proc/{self.process.pid}")
        threads = list((proc / "task").iterdir())
        pages = int((proc / "statm").read_text().split()[1])
        user, system = (proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        return Usage(
            memory=pages * os.sysconf("SC_PAGE_SIZE") / 2**20,
            threads=len(threads),
            descriptors=len(list((proc / "fd").iterdir())),
            cpu=(int(user) + int(system)) / os.sysconf("SC_CLK_TCK"),
        )

    def wait_log(self, text: str, timeout: float = PATIENCE) -> None:
        wait_for(lambda: text in self.log, f"{text!r} in the log", timeout)

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def freeze(self) -> None:
        self.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)

    def wait_exit(self, timeout: float = PATIENCE) -> int:
        return self.process.wait(timeout)

    def family(self) -> list[int]:
        """The living processes of its session, which outlasts the process itself."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, _, session = stat.read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.process.pid and state != "Z":
                    found.append(int(stat.parent.name))
        return found

    def kill(self) -> None:
        """Sends SIGKILL to the process and all that it started, as a container's end would."""
        # All are stopped first, so that none sees another die.
        family = self.family()
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in family:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
        self.process.wait()

    def crash(self) -> None:
        """Sends SIGKILL to the process alone, as the OOM killer would."""
        self.process.kill()
        self.process.wait()

    def abort(self) -> None:
        """Sends SIGABRT to the process alone, as a failed assertion in a library would."""
        self.aborted = True
        resource.prlimit(self.process.pid, resource.RLIMIT_CORE, (0, 0))
        self.signal(signal.SIGABRT)
        self.process.wait()
