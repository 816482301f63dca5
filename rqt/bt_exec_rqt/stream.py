"""Reads the messages of docs/recording.md, from the live topics or from a file."""

import json
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from .flow import flow
from .frame import STATUS_NAMES, Event, Frame, Node, Outline, Payload
from .run import Run

VERSION = 1
LIVE_BUDGET = 48 << 20
FILE_BUDGET = 768 << 20
LETTERS = "".join(STATUS_NAMES).encode()

T = TypeVar("T")


class FormatError(Exception):
    """A message or file that cannot be read, with the cause."""


class Reader:
    """Turns messages into runs. After a late start or a lost batch it waits for a key frame."""

    def __init__(self, budget: int = LIVE_BUDGET) -> None:
        self.run: Run | None = None
        self._budget = budget
        self._expected: int | None = None
        # Outlines and batches travel on two topics, so either may overtake the other.
        self._outlines: dict[str, Outline] = {}
        self._early: deque[Any] = deque(maxlen=50)

    def read(self, text: str | bytes) -> list[tuple[Run, Frame]]:
        """Applies one message, and returns the frames that it brought."""
        try:
            message = json.loads(text)
            version = _typed(message["bt_exec"], int)
            if version > VERSION:
                raise FormatError(
                    f"format version {version} needs a newer bt_exec; this one reads {VERSION}"
                )
            if "outline" not in message:
                return self._batch(message)
            recent = list(self._outlines.items())[-15:]
            self._outlines = dict(
                [*recent, (_typed(message["run"], str), _outline(message["outline"]))]
            )
            early, self._early = self._early, deque(maxlen=self._early.maxlen)
            return [frame for batch in early for frame in self._batch(batch)]
        except KeyError as error:
            raise FormatError(f"not a bt_exec message: it has no field {error}") from error
        except (
            ValueError,
            TypeError,
            IndexError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise FormatError(f"not a bt_exec message: {error}") from error

    def _batch(self, batch: Any) -> list[tuple[Run, Frame]]:
        run_id, number, changes = batch["run"], batch["batch"], batch["frames"]
        if run_id not in self._outlines:
            self._early.append(batch)
            return []
        in_order = self.run is not None and self.run.id == run_id and number == self._expected
        if not changes or not (in_order or changes[0].get("key")):
            return []
        run = self.run
        if run is None or run.id != run_id:
            run = Run(run_id, self._outlines[run_id], self._budget)
        added = []
        for change in changes:
            previous = run.frames[-1] if run.frames else Frame()
            frame = _apply(previous, change, run.outline)
            frame.after_gap |= not in_order and frame.tick > previous.tick + 1
            frame.values = _values(previous if in_order else Frame(), frame, change)
            in_order = True
            run.add(frame)
            added.append((run, frame))
        self.run, self._expected = run, number + 1
        return added


def read_recording(path: Path) -> tuple[Run, str]:
    """The run in a file, and a remark if part of the file could not be read."""
    reader, remark = Reader(FILE_BUDGET), ""
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        reader.read(line)
                except FormatError as error:
                    if reader.run is None:
                        raise FormatError(f"{path}:{number}: {error}") from error
                    cause = error if line.endswith(b"\n") else "the file ends in mid-line"
                    remark = remark or f"{path}:{number}: {cause}"
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror}") from error
    if reader.run is None:
        raise FormatError(f"{path}: it holds no tick of a run")
    return reader.run, remark


def _typed(value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {value!r:.40}")
    return value


def _index(value: Any, count: int) -> int:
    if not 0 <= int(value) < count:
        raise ValueError(f"the index {value} is out of range")
    return int(value)


def _texts(mapping: Any) -> dict[str, str]:
    return {name: _typed(text, str) for name, text in mapping.items()}


def _outline(data: Any) -> Outline:
    nodes: list[Node] = []
    open_nodes: list[int] = []
    for index, item in enumerate(data["nodes"]):
        parent = item.get("parent")
        while open_nodes and open_nodes[-1] != parent:
            nodes[open_nodes.pop()].end = index
        if bool(open_nodes) != (index > 0) or (index == 0 and parent is not None):
            raise ValueError(f"node {index} is not in pre-order")
        if open_nodes:
            nodes[parent].children.append(index)
        name, node_id, kind = (_typed(item[part], str) for part in ("name", "id", "kind"))
        attributes = _texts(item.get("attributes", {}))
        bindings = _texts(item.get("bindings", {}))
        file = item["file"] if "file" in item or parent is None else nodes[parent].file
        node = Node(name, node_id, kind, parent, attributes, bindings, file, item["line"])
        node.end = len(data["nodes"])
        nodes.append(node)
        open_nodes.append(index)
    if not nodes:
        raise ValueError("the tree has no nodes")
    return Outline(_typed(data["tree"], str), _typed(data["number"], int), nodes)


def _apply(previous: Frame, change: Any, outline: Outline) -> Frame:
    count = len(outline.nodes)
    frame = Frame(statuses=b"i" * count) if change.get("key") else replace(previous)
    frame.tick = _typed(change["tick"], int)
    if frame.tick < previous.tick:
        raise ValueError(f"tick {frame.tick} follows tick {previous.tick}")
    frame.seconds, frame.wall = change["time"] / 1e6, change["wall"] / 1e6
    frame.after_gap = bool(change.get("lost"))
    frame.overruns = _typed(change.get("overruns", frame.overruns), int)
    if summary := change.get("summary"):
        frame.state = _typed(summary["state"], str)
        frame.is_pausing = _typed(summary.get("pausing", False), bool)
        frame.is_ending = _typed(summary.get("ending", False), bool)
        frame.message = _typed(summary.get("message", ""), str)
        frame.cause = _index(summary["cause"], count) if "cause" in summary else None
        frame.breakpoints = frozenset(_index(at, count) for at in summary.get("breakpoints", ()))
    frame.events = tuple(_event(event, count) for event in change.get("events", ()))
    frame.repeated_failures = tuple(
        (_index(one["node"], count), _typed(one["count"], int), _typed(one.get("note", ""), str))
        for one in change.get("repeats", ())
        if one.get("failed")
    )
    if spans := change.get("statuses"):
        statuses = bytearray(frame.statuses)
        for start, letters in spans:
            at = _index(start, count - len(letters) + 1)
            statuses[at : at + len(letters)] = letters.encode("ascii")
        if statuses.lower().translate(None, LETTERS):
            raise ValueError("a status is not one of the known letters")
        frame.statuses = bytes(statuses)
    if notes := change.get("notes"):
        frame.notes = _merged(frame.notes, {_index(node, count): notes[node] for node in notes})
    if entries := change.get("blackboard"):
        frame.blackboard = _merged(frame.blackboard, entries)
    return frame


def _payload(data: Any) -> Payload:
    return Payload(flow(data["value"]) if "value" in data else "", bool(data.get("cut")))


def _event(data: Any, count: int) -> Event:
    node = _index(data["node"], count) if "node" in data else None
    kind, text = _typed(data["kind"], str), _typed(data.get("text", ""), str)
    return Event(kind, node, data["time"] / 1e6, text, _payload(data))


def _values(previous: Frame, frame: Frame, change: Any) -> dict[str, Payload]:
    """A value is told once, and holds until another is told or its entry's text changes."""
    texts, old = frame.blackboard, previous.values
    told = {key: _payload(data) for key, data in change.get("values", {}).items()}
    if not told and texts is previous.blackboard:
        return old
    kept = {key: old[key] for key in old if texts.get(key) == previous.blackboard.get(key)}
    new = {key: value for key, value in (kept | told).items() if value != Payload()}
    return old if new == old else new


def _merged(old: dict[T, str], changes: dict[T, Any]) -> dict[T, str]:
    new = old.copy()
    for index, value in changes.items():
        if value is None:
            new.pop(index, None)
        else:
            new[index] = _typed(value, str)
    return new
