"""What the judge is given: the requests that servers received, and what the test did to a run.

A request's label is `halted|route`. Its route has one step for each node from the root to its leaf,
such as `/p1:17`: the child with index 1 of a parallel node, which was the 17th node to start.
So two routes share a step only if they come from the same start of that node.
`halted` lists the starts that the same executor had halted when the leaf started.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

# The kinds of parent. Parallel, ParallelAll and PipelineSequence are all PARALLEL.
PARALLEL, FINALLY, OTHER = "p", "f", "s"

# Servers with one purpose each. Their goals are numbered, or mark a place in the tree.
PULSE = "pulse"  # The branch beside the mission, which nothing there may disturb.
LAP = "lap"  # The start of each lap of the mission.
TIDIED = "tidied"  # The last leaf of each Finally's second child.
HELD = "held"  # A halted goal that the test keeps live until it has seen PULSES.
STANDING = "standing"  # A goal that only a pause or the end of the run ends.
PULSES = 3


class Step(NamedTuple):
    parent: str
    child: int
    start: int

    @property
    def is_cleanup(self) -> bool:
        return (self.parent, self.child) == (FINALLY, 1)


Route = tuple[Step, ...]


def _count(text: str) -> int:
    return int(float(text))


@dataclass(frozen=True)
class Request:
    """A goal or a service call. Times are the server's. While it is live, `ended` is infinite."""

    server: str
    label: str
    received: float
    ended: float
    cancelled: float | None = None
    number: int = 0
    succeeded: bool = False
    is_goal: bool = True

    @cached_property
    def route(self) -> Route:
        steps = (step.split(":") for step in self.label.rpartition("|")[2].split("/")[1:])
        return tuple(Step(place[0], int(place[1:]), _count(start)) for place, start in steps)

    @property
    def run(self) -> int:
        """The first step has the run's number, negated so that it is no node's start."""
        return -int(self.label.partition(":")[2].partition("/")[0])

    @property
    def is_inner(self) -> bool:
        """Whether the inner executor sent it."""
        return self.label.count("|") > 1

    @cached_property
    def halted(self) -> set[int]:
        return {_count(start) for start in self.label.partition("|")[0].split()}

    def __str__(self) -> str:
        route = "".join(f"/{parent}{child}:{start}" for parent, child, start in self.route)
        cancelled = f", cancelled {self.cancelled:.3f}" if self.cancelled else ""
        return f"{self.server} {route} ({self.received:.3f} to {self.ended:.3f}{cancelled})"


class Ending(NamedTuple):
    """A stop, an exit or the search after a crash. `success` claims that no goal is left."""

    what: str
    asked: float
    answered: float
    success: bool


@dataclass
class Pause:
    """`success` claims that no goal is live from `answered` to `resumed`. Steps end at `over`."""

    asked: float
    answered: float = math.inf
    success: bool = False
    resumed: float = math.inf
    over: float = math.inf


@dataclass
class Run:
    """`crashed` says that the executor was gone before it could finish its cleanups."""

    started: float
    requests: list[Request] = field(default_factory=list)
    endings: list[Ending] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    freezes: list[tuple[float, float]] = field(default_factory=list)
    crashed: bool = False
