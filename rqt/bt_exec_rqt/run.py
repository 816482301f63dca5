"""A run: its frames in order, and the failures and events among them."""

import sys
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from operator import itemgetter

from .frame import Event, Frame, Outline, flags, members


@dataclass(slots=True)
class Failures:
    """A node's failures. The latest streak of them began in `frame`, and may be `ongoing`."""

    count: int
    frame: Frame
    ongoing: bool
    reason: str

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
        # Each with its moment. The calls are by node.
        self.interventions: list[tuple[float, Event]] = []
        self.calls: dict[int, list[tuple[float, Event]]] = {}
        self._frames_of_tick = 0
        self._budget = budget
        self._size = 0

    def add(self, frame: Frame) -> None:
        """Leaves out a frame that only tells the time, as those of a long pause do."""
        previous = self.frames[-1] if self.frames else Frame(tick=-1)
        is_quiet = frame.tick == previous.tick and not frame.events
        if is_quiet and replace(frame, events=previous.events) == previous:
            return
        self._frames_of_tick = self._frames_of_tick + 1 if frame.tick == previous.tick else 1
        frame.moment = frame.tick + 1 - 1 / self._frames_of_tick
        self.frames.append(frame)
        self._count_failures(frame, previous)
        if frame.after_gap and len(self.frames) > 1:
            self.gap_moments.append(frame.moment)
        self._size += 300
        for part in ("statuses", "notes", "blackboard", "values"):
            if getattr(frame, part) is not getattr(previous, part):
                self._size += 2 * sys.getsizeof(getattr(frame, part))
        if frame.values is not previous.values:
            new = (it for key, it in frame.values.items() if it is not previous.values.get(key))
            self._size += sum(len(value.text) for value in new)
        for event in frame.events:
            self._size += 300 + len(event.text) + len(event.payload.text)
            # One without a node is a served goal, or its result.
            if event.kind == "intervention" or event.node is None:
                self.interventions.append((frame.moment, event))
            else:
                self.calls.setdefault(event.node, []).append((frame.moment, event))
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

    def latest_calls(self, node: int, moment: float, most: int) -> list[Event]:
        """What a node had sent and got by `moment`, the latest last."""
        calls = self.calls.get(node, [])
        end = bisect_right(calls, moment, key=itemgetter(0))
        return [event for _, event in calls[max(end - most, 0) : end]]

    def _position(self, moment: float) -> int:
        return max(bisect_right(self.frames, moment, key=lambda frame: frame.moment) - 1, 0)

    def _count_failures(self, frame: Frame, previous: Frame) -> None:
        if frame.statuses is previous.statuses and not frame.repeated_failures:
            return
        failing, was_failing = flags(frame.statuses, b"F"), flags(previous.statuses, b"F")
        for node in members(was_failing & ~failing):
            if failures := self.failures.get(node):
                failures.count = failures.total(max(frame.tick - 1, previous.tick))
                failures.ongoing = False
        unseen = flags(frame.statuses, b"f") & ~flags(previous.statuses, b"fF")
        fresh = failing & ~was_failing | unseen
        for node, times, reason in frame.repeated_failures:
            if self._is_news(node, reason):
                known = self.failures.setdefault(node, Failures(0, frame, False, reason))
                known.count += times
        for node in members(fresh):
            if self._is_news(node, reason := frame.notes.get(node, "")):
                count = self.failures[node].count if node in self.failures else 0
                self.failures[node] = Failures(count + 1, frame, frame.ticked(node), reason)
        if fresh:
            self.failure_moments.append(frame.moment)

    def _is_news(self, node: int, reason: str) -> bool:
        """A control node that only passes on its child's failure is not."""
        return bool(reason) or not self.outline.nodes[node].children

    def _forget(self) -> None:
        del self.frames[: len(self.frames) // 4]
        self._size = self._size * 3 // 4
        for moments in (self.failure_moments, self.gap_moments):
            del moments[: bisect_left(moments, self.frames[0].moment)]
        for events in (self.interventions, *self.calls.values()):
            del events[: bisect_left(events, self.frames[0].moment, key=itemgetter(0))]
