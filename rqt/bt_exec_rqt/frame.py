"""A tree, and its state after one tick."""

import re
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
# The stream has no letter for a running node of a paused run.
LOOK_NAMES = {**STATUS_NAMES, "p": "PAUSED"}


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

    def shortened(self, text: str) -> str:
        """Leaves the middle out of each long path in the executor's words."""
        path = rf"(?<!\S)(/{re.escape(self.tree)})(?:/[^/\s]+){{2,}}((?:/[^/\s]+){{3}})"
        return re.sub(path, r"\1/…\2", text)


@dataclass(frozen=True, slots=True)
class Payload:
    """A message or a value in YAML's flow syntax, and whether some of it is missing."""

    text: str = ""
    cut: bool = False


@dataclass(frozen=True, slots=True)
class Event:
    """A goal, result, request, reply or intervention."""

    kind: str
    node: int | None
    seconds: float
    text: str
    payload: Payload


@dataclass(slots=True)
class Frame:
    """The state after a tick. Frames share the parts that did not change, so never modify one."""

    tick: int = 0
    # The tick, and a fraction that orders the frames of one tick. Set by the run.
    moment: float = field(default=0.0, compare=False)
    seconds: float = field(default=0.0, compare=False)
    wall: float = field(default=0.0, compare=False)
    state: str = "IDLE"
    # Whether a pause waits for its goals to end.
    is_pausing: bool = False
    # Whether the run only waits for its halt and its cleanups.
    is_ending: bool = False
    message: str = ""
    # The node that made the run fail, or before which it is paused.
    cause: int | None = None
    breakpoints: frozenset[int] = frozenset()
    overruns: int = 0
    after_gap: bool = False
    statuses: bytes = b""
    notes: dict[int, str] = field(default_factory=dict)
    blackboard: dict[str, str] = field(default_factory=dict)
    # The values, where they are known, of the entries whose text in `blackboard` is cut.
    values: dict[str, Payload] = field(default_factory=dict)
    # What happened since the frame before.
    events: tuple[Event, ...] = ()
    # The count and the reason of each node's failures in this tick that the statuses do not show.
    repeated_failures: tuple[tuple[int, int, str], ...] = ()

    @property
    def is_on(self) -> bool:
        return self.state in ("RUNNING", "PAUSED")

    @property
    def remark(self) -> str:
        """The message, less what only repeats that the run is paused, and where."""
        place = r"^(pausing ?)?(before .*?:\d+\))?(; )?"
        return re.sub(place, "", self.message) if self.is_on else self.message

    @property
    def paused_before(self) -> int | None:
        return self.cause if self.is_on else None

    def status(self, index: int) -> str:
        return chr(self.statuses[index]).lower()

    def look(self, index: int) -> str:
        """The node's status, or `p` if it would be running but for a pause."""
        status = self.status(index)
        return "p" if status == "r" and self.state == "PAUSED" else status

    def ticked(self, index: int) -> bool:
        return chr(self.statuses[index]).isupper()

    def current(self, index: int) -> bool:
        """Whether the node's status is more than a result left from an earlier tick."""
        return self.ticked(index) or self.status(index) in "rc"

    def focus(self, outline: Outline) -> int | None:
        """The node that matters most: the `cause`, or else the running leaf."""
        return self.busy_leaf(outline) if self.cause is None else self.cause

    def busy_leaf(self, outline: Outline, under: int = 0) -> int | None:
        """The first running or halting node at or below `under` with no such child."""
        busy = re.compile(b"[rRcC]")
        found, start, end = None, under, outline.nodes[under].end
        while match := busy.search(self.statuses, start, end):
            found = match.start()
            start, end = found + 1, outline.nodes[found].end
        return found
