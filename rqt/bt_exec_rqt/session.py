"""What is being looked at: a source, its runs, and a position in one of them."""

import time
from collections import deque
from pathlib import Path

from .frame import Frame, flags, members
from .run import Run
from .stream import FormatError, Reader, read_recording

KEPT_RUNS = 5
# Seconds of silence after which the data is stale. An executor sends at least once a second.
STALE_AFTER = 2.5
# Seconds for which a result stays flagged once it no longer shows.
AFTERGLOW = 1.5


class Session:
    """The runs of one executor, or the run of one recording."""

    def __init__(self, recording: Path | None = None) -> None:
        """Raises FormatError if the recording cannot be read."""
        self.recording = recording
        self.runs: deque[Run] = deque(maxlen=KEPT_RUNS)
        self.problem = ""
        # The run and moment that the user went back to, or None to show the latest.
        self.position: tuple[Run, float] | None = None
        self._reader = Reader()
        self._heard = time.monotonic()
        self._results: deque[tuple[float, int, int]] = deque()
        self._statuses = b""
        if recording is not None:
            run, self.problem = read_recording(recording)
            self.runs.append(run)

    @property
    def run(self) -> Run | None:
        if self.position is not None:
            return self.position[0]
        return self.runs[-1] if self.runs else None

    @property
    def frame(self) -> Frame:
        if self.position is not None:
            return self.position[0].at(self.position[1])
        return self.runs[-1].frames[-1] if self.runs else Frame()

    @property
    def is_present(self) -> bool:
        """Whether an executor is shown as it is now, and not a recording or a past tick."""
        return self.recording is None and self.position is None

    @property
    def silence(self) -> float | None:
        """Seconds since the executor was last heard, if that makes the data stale."""
        seconds = time.monotonic() - self._heard
        return seconds if self.recording is None and self.runs and seconds > STALE_AFTER else None

    def receive(self, message: str) -> None:
        try:
            frames = self._reader.read(message)
        except FormatError as error:
            self.problem = str(error)
            return
        succeeded = failed = 0
        for run, frame in frames:
            if not self.runs or run is not self.runs[-1]:
                if self.runs and self.runs[-1].frames[-1].state == "IDLE":
                    self.runs.pop()
                self.runs.append(run)
                self._results.clear()
                succeeded = failed = 0
                self._statuses = frame.statuses
            self._heard, self.problem = time.monotonic(), ""
            if frame.statuses != self._statuses:
                # The results that this frame replaces.
                succeeded |= flags(self._statuses, b"sS") & ~flags(frame.statuses, b"sS")
                failed |= flags(self._statuses, b"fF") & ~flags(frame.statuses, b"fF")
                self._statuses = frame.statuses
        while self._results and self._results[0][0] < time.monotonic():
            self._results.popleft()
        if succeeded or failed:
            self._results.append((time.monotonic() + AFTERGLOW, succeeded, failed))

    def recent_results(self) -> dict[int, str]:
        """The results that nodes had a moment ago, however briefly, and no longer show."""
        if self.position is not None:
            return {}
        succeeded = failed = 0
        for until, successes, failures in self._results:
            if until > time.monotonic():
                succeeded, failed = succeeded | successes, failed | failures
        succeeded &= ~flags(self._statuses, b"sS")
        failed &= ~flags(self._statuses, b"fF")
        return dict.fromkeys(members(succeeded), "s") | dict.fromkeys(members(failed), "f")
