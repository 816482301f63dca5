"""The chaos run's judge, on records made by hand."""

import math

import pytest
from chaos.judge import faults
from chaos.records import HELD, LAP, PULSE, TIDIED, Ending, Pause, Request, Run


def goal(label, received, ended, server="a", **fields):
    return Request(server, label if "|" in label else f"|{label}", received, ended, **fields)


def call(label, received, ended):
    return goal(label, received, ended, "ask", is_goal=False)


def pulses(*times, first=1):
    numbered = enumerate(times, first)
    return [goal(f"/p0:{100 + n}", time, time, PULSE, number=n) for n, time in numbered]


def stop(answered, success=True, asked=None):
    return Ending("a stop", asked or answered - 0.1, answered, success)


PAUSED = [Pause(asked=2, answered=2.1, success=True, resumed=3, over=3.1)]


def run(*requests, endings=None, **fields):
    return Run(0, list(requests), endings or [stop(10)], **fields)


FIRST = goal("/s0:1/f0:2", 1, 1.3, cancelled=1.1)
TIDY = goal("/s0:1/f1:4/s1:5", 1.4, 1.5, TIDIED)
SLOW = goal("/p1:1", 1, 2, HELD, cancelled=1.1)
STUCK = goal("/p1:1", 1, 5, HELD, cancelled=1.1)
LAPS = [goal("/p1:2", 6, 6, LAP, number=1), goal("/p1:9", 7, 7, LAP, number=3)]

REJECTED = {
    "the next in a sequence": ("replaces", run(goal("/s0:1", 1, 3), goal("/s1:2", 2, 4, "b"))),
    "the old goal arrives last": ("replaces", run(goal("/s0:1", 3, 4), goal("/s1:2", 1, 2, "b"))),
    "a branch's own next goal": ("replaces", run(goal("/p0:1", 1, 3), goal("/p0:2", 2, 4, "b"))),
    "another branch, once the Parallel has started again": (
        "replaces",
        run(goal("/s0:1/p0:2", 1, 3), goal("/s0:4/p1:6", 2, 4, "b")),
    ),
    "an inner executor's goal": (
        "replaces",
        run(goal("||/s0:7/s0:1", 1, 3), goal("/s1:8", 2, 4, "b")),
    ),
    "a goal that outlasts a pause's answer": ("pause", run(goal("/s0:1", 1, 2.2), pauses=PAUSED)),
    "a goal during a pause": ("pause", run(goal("/s0:1", 2.5, 2.6), pauses=PAUSED)),
    "a success that is sent again": (
        "twice",
        run(goal("/s0:1", 1, 2.05, succeeded=True), goal("/s0:1", 3.1, 4), pauses=PAUSED),
    ),
    "a call that is made again": (
        "twice",
        run(call("/s0:1", 1, 2.05), call("/s0:1", 3.1, 4), pauses=PAUSED),
    ),
    "one goal twice": ("twice", run(goal("/s0:1", 1, 3), goal("/s0:1", 2, 4))),
    "another branch, on the server of a halted goal": (
        "halting",
        run(goal("/p0:1", 1, 3), goal("1|/p1:2", 1.1, 4)),
    ),
    "another branch, on one server, long after the cancel": (
        "halting",
        run(goal("/p0:1", 1, 3, cancelled=1.1), goal("/p1:2", 2, 4)),
    ),
    "a halted call is not waited for": (
        "replaces",
        run(call("/s0:1", 1, 2), goal("/s1:2", 1.5, 3)),
    ),
    "a stop during a goal": ("left", run(goal("/s0:1", 1, 10.01))),
    "a goal after a stop": ("left", run(goal("/s0:1", 11, 12))),
    "the first of two stops": ("left", run(goal("/s0:1", 1, 3), endings=[stop(2), stop(4)])),
    "a goal after a crash": ("left", run(goal("/s0:1", 1, math.inf), crashed=True)),
    "a stop that fails at once": ("early", run(endings=[stop(1, False), stop(2)])),
    "no stop succeeds": ("never", run(endings=[stop(9, False, asked=1)])),
    "no cleanup before the stop": ("cleanup", run(FIRST, endings=[stop(1.5)])),
    "no cleanup before the next goal": ("cleanup", run(FIRST, goal("/s1:3", 1.5, 2))),
    "a cleanup that is cut short": (
        "cleanup",
        run(FIRST, goal("/s0:1/f1:4/s1:5", 1.4, 1.5, TIDIED, cancelled=1.4), endings=[stop(1.6)]),
    ),
    "only the inner of two cleanups": (
        "cleanup",
        run(
            goal("/s0:1/f0:2/f0:3", 1, 1.1),
            goal("/s0:1/f0:2/f1:4/s1:5", 1.2, 1.3, TIDIED),
            endings=[stop(1.5)],
        ),
    ),
    "a cleanup during the first child": ("replaces", run(goal("/s0:1/f0:2", 1, 1.45), TIDY)),
    "a cleanup after what replaces it": ("replaces", run(FIRST, goal("/s1:3", 1.31, 1.32), TIDY)),
    "a branch waits for another's halt": ("held up", run(SLOW, *pulses(1, 2.1, 2.2, 2.3))),
    "a branch waits for another's stuck goal": ("held up", run(STUCK, *pulses(1.2, 1.3, 1.4))),
    "a branch fails": ("failed", run(STUCK, *pulses(1.2, 1.3, 1.4), *pulses(4, 4.1, 4.2, first=5))),
    "a halted call fails a launch": ("failed", run(call("/p1:1", 1, math.inf), *LAPS)),
}

ALLOWED = {
    "one after the other": run(goal("/s0:1", 1, 2, cancelled=1.5), goal("1|/s1:2", 2.01, 3)),
    "another branch and server": run(goal("/p0:1", 1, 3, cancelled=1), goal("1|/p1:2", 2, 4, "b")),
    "two running goals on one server": run(goal("/p0:1", 1, 3), goal("/p1:2", 2, 4)),
    "a goal crosses a cancel": run(goal("/p0:1", 1, 3, cancelled=1.9), goal("/p1:2", 2, 4)),
    "a later inner run has the same start": run(
        goal("3||/s0:1/s0:4", 1, 2), goal("||/s1:2/s0:3", 3, 4)
    ),
    "an interrupted goal is sent again": run(
        goal("/s0:1", 1, 2.05, cancelled=2), goal("/s0:1", 3.1, 4), pauses=PAUSED
    ),
    "an unanswered call": run(call("/s0:1", 1, math.inf), goal("/s1:2", 3, 4)),
    "a whole cleanup": run(FIRST, TIDY, goal("/s1:3", 1.6, 2)),
    "a cleanup whose time is up": run(FIRST, goal("/s0:1/f1:4/s0:5", 1.4, 3.4, cancelled=3.3)),
    "no cleanup after a crash": run(FIRST, endings=[stop(1.5)], crashed=True),
    "a stuck goal fails a stop and a lap": run(
        STUCK, *pulses(2, 3, 4, 4.1, 4.2), *LAPS, endings=[stop(4.5, False), stop(10)]
    ),
    "a frozen server fails a stop": run(
        goal("/s0:1", 1, 4.1, cancelled=4), endings=[stop(3.9, False), stop(5)], freezes=[(1.5, 4)]
    ),
}


@pytest.mark.parametrize("case", REJECTED)
def test_the_judge_rejects(case):
    word, records = REJECTED[case]
    found = faults(records)
    assert found and all(word in fault for fault in found), found


@pytest.mark.parametrize("case", ALLOWED)
def test_the_judge_allows(case):
    assert faults(ALLOWED[case]) == []
