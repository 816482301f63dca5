"""A run: its tree, and its state tick by tick."""

import re
import sys
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

# One letter a node, in upper case if the node was ticked in that tick.
STATUS_NAMES = {
    "i": "IDLE",
    "r": "RUNNING",
    "c": "HALTING",
    "s": "SUCCESS",
    "f": "FAILURE",
    "k": "SKIPPED",
    "h": "HALTED",
}


def flags(statuses: bytes, letters: bytes) -> int:
    """The set of nodes whose status is among `letters`, a byte each, for fast set operations."""
    table = bytearray(256)
    for letter in letters:
        table[letter] = 1
    return int.from_bytes(statuses.translate(table), "little")


def members(nodes: int) -> list[int]:
    """The indices in a set made by `flags`."""
    data = nodes.to_bytes((nodes.bit_length() + 7) // 8, "little")
    return [match.start() for match in re.finditer(b"\x01", data)]


@dataclass(slots=True)
class Node:
    """A node. Its descendants are the nodes after it, up to `end`."""

    name: str
    id: str
    kind: str
    parent: int | None
    attributes: dict[str, str]
    # For an attribute that names a blackboard entry, the entry's name.
    bindings: dict[str, str]
    file: str = field(compare=False)
    line: int = field(compare=False)
    end: int = 0
    children: list[int] = field(default_factory=list)


@dataclass
class Outline:
    """What does not change in a run."""

    tree: str
    number: int
    nodes: list[Node]

    def ancestors(self, index: int) -> list[int]:
        """From the node's parent up to the root."""
        found = []
        while (parent := self.nodes[index].parent) is not None:
            found.append(parent)
            index = parent
        return found

    def label(self, index: int) -> str:
        """The node's name, and that of the subtree it is in."""
        around = (self.nodes[node] for node in self.ancestors(index))
        subtree = next((node.name for node in around if node.kind == "SubTree"), None)
        return self.nodes[index].name + (f" in {subtree}" if subtree else "")

    def path(self, index: int) -> str:
        names = [self.nodes[node].name for node in reversed([index, *self.ancestors(index)])]
        return "/".join(["", self.tree, *names])


@dataclass(slots=True)
class Frame:
    """The state after a tick. Frames share the parts that did not change, so never modify one."""

    tick: int = 0
    # The tick, and a fraction that orders the frames of one tick. Set by the run.
    moment: float = field(default=0.0, compare=False)
    seconds: float = 0.0
    wall: float = 0.0
    state: str = "IDLE"
    message: str = ""
    cause: int | None = None
    overruns: int = 0
    after_gap: bool = False
    statuses: bytes = b""
    notes: dict[int, str] = field(default_factory=dict)
    blackboard: dict[str, str] = field(default_factory=dict)

    def status(self, index: int) -> str:
        return chr(self.statuses[index]).lower()

    def ticked(self, index: int) -> bool:
        return chr(self.statuses[index]).isupper()

    def current(self, index: int) -> bool:
        """Whether the node's status is more than a result left from an earlier tick."""
        return self.ticked(index) or self.status(index) in "rc"

    def focus(self, outline: Outline) -> int | None:
        """The node that matters most: the cause of the run's failure, or else the running leaf."""
        return self.busy_leaf(outline) if self.cause is None else self.cause

    def busy_leaf(self, outline: Outline, under: int = 0) -> int | None:
        """The first running or halting node at or below `under` with no such child."""
        busy = re.compile(b"[rRcC]")
        found, start, end = None, under, outline.nodes[under].end
        while match := busy.search(self.statuses, start, end):
            found = match.start()
            start, end = found + 1, outline.nodes[found].end
        return found


@dataclass(slots=True)
class Failures:
    """A node's failures. The latest streak of them began in `frame`, and may be `ongoing`."""

    count: int
    frame: Frame
    ongoing: bool

    def total(self, tick: int) -> int:
        return self.count + (max(tick - self.frame.tick, 0) if self.ongoing else 0)


class Run:
    """The frames of a run. The oldest are dropped once they take more than `budget` bytes."""

    def __init__(self, run_id: str, outline: Outline, budget: int) -> None:
        self.id = run_id
        self.outline = outline
        self.frames: list[Frame] = []
        self.failures: dict[int, Failures] = {}
        self.failure_moments: list[float] = []
        self.gap_moments: list[float] = []
        self._budget = budget
        self._size = 0

    def add(self, frame: Frame) -> None:
        previous = self.frames[-1] if self.frames else Frame(tick=-1)
        if frame == previous:
            return
        same_tick = frame.tick == previous.tick
        frame.moment = (previous.moment + frame.tick + 1) / 2 if same_tick else frame.tick
        self.frames.append(frame)
        self._count_failures(frame, previous)
        if frame.after_gap and len(self.frames) > 1:
            self.gap_moments.append(frame.moment)
        self._size += 300
        for part in ("statuses", "notes", "blackboard"):
            if getattr(frame, part) is not getattr(previous, part):
                self._size += 2 * sys.getsizeof(getattr(frame, part))
        if self._size > self._budget:
            self._forget()

    def at(self, moment: float) -> Frame:
        """The frame that holds at `moment`, or the first one."""
        return self.frames[self._position(moment)]

    def next_change(self, moment: float, step: int, node: int | None) -> float | None:
        """The nearest moment after (`step` 1) or before (-1) at which `node`, or any, changed."""

        def shown(frame: Frame) -> object:
            return (frame.statuses.lower(), frame.state) if node is None else frame.status(node)

        frames = self.frames
        for at in range(self._position(moment) + step, len(frames) if step > 0 else -1, step):
            if at == 0 or shown(frames[at]) != shown(frames[at - 1]):
                return frames[at].moment
        return None

    def next_failure(self, moment: float, step: int) -> float | None:
        """The nearest moment after or before at which a node began to fail."""
        moments = self.failure_moments
        at = bisect_right(moments, moment) if step > 0 else bisect_left(moments, moment) - 1
        return moments[at] if 0 <= at < len(moments) else None

    def last_failure(self, node: int, moment: float) -> Frame | None:
        """The latest frame up to `moment` in which `node` failed."""
        failures = self.failures.get(node)
        if failures is None or failures.frame.moment <= moment:
            return failures.frame if failures else None
        earlier = reversed(self.frames[: self._position(moment) + 1])
        return next((frame for frame in earlier if frame.statuses[node] == ord("F")), None)

    def _position(self, moment: float) -> int:
        return max(bisect_right(self.frames, moment, key=lambda frame: frame.moment) - 1, 0)

    def _count_failures(self, frame: Frame, previous: Frame) -> None:
        if frame.statuses is previous.statuses:
            return
        failing, was_failing = flags(frame.statuses, b"F"), flags(previous.statuses, b"F")
        for node in members(was_failing & ~failing):
            if failures := self.failures.get(node):
                failures.count = failures.total(max(frame.tick - 1, previous.tick))
                failures.ongoing = False
        unseen = flags(frame.statuses, b"f") & ~flags(previous.statuses, b"fF")
        fresh = failing & ~was_failing | unseen
        for node in members(fresh):
            # A control node that only passes on its child's failure is not news.
            if node in frame.notes or not self.outline.nodes[node].children:
                count = self.failures[node].count if node in self.failures else 0
                self.failures[node] = Failures(count + 1, frame, frame.ticked(node))
        if fresh:
            self.failure_moments.append(frame.moment)

    def _forget(self) -> None:
        del self.frames[: len(self.frames) // 4]
        self._size = self._size * 3 // 4
        for moments in (self.failure_moments, self.gap_moments):
            del moments[: bisect_left(moments, self.frames[0].moment)]
