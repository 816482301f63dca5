"""The halting rules of docs/guarantees.md, as checks on what the servers saw of one run."""

import itertools
from collections.abc import Iterator

from .records import FINALLY, HELD, LAP, PARALLEL, PULSE, PULSES, TIDIED, Request, Route, Run, Step

HALT_TIMEOUT = 2.0
# The longest that a message may be on its way. Only checks that have no exact order need it.
TRANSIT = 0.75
# A server that sees this much time pass cannot rule out that `halt_timeout` has.
TIMED_OUT = HALT_TIMEOUT - TRANSIT


def faults(run: Run) -> list[str]:
    """Each breach of a rule, in words."""
    checks = (_overlaps, _endings, _cleanups, _branches, _pauses)
    return [fault for check in checks for fault in check(run)]


def fork(one: Route, other: Route) -> tuple[Step, Step] | None:
    """The first steps in which two routes differ, unless one leads on from the other."""
    return next(((a, b) for a, b in zip(one, other, strict=False) if a != b), None)


def replaces(new: Route, old: Route) -> bool:
    """Whether `new` has to wait for all of `old`.

    Only branches of one start of a parallel node are exempt. If that node has finished or been
    halted since, the routes fork further up. A cleanup keeps the route of its Finally.
    """
    steps = fork(new, old)
    if not steps:
        return False
    mine, theirs = steps
    beside = mine.parent == PARALLEL and mine.child != theirs.child
    return not beside and mine.start > theirs.start


def holds_until(request: Request) -> float:
    """A halted call holds up launches for `halt_timeout` at most, and a goal until it ends."""
    return request.ended if request.is_goal else min(request.ended, request.received + TIMED_OUT)


def _was_halting(old: Request, new: Request) -> bool:
    """Whether `old` must have been halted before `new` was launched."""
    long_cancelled = old.cancelled is not None and old.cancelled + TRANSIT < new.received
    # Each run of the inner executor counts its starts anew, so a number alone says nothing.
    return long_cancelled or (old.received < new.received and old.route[-1].start in new.halted)


def _overlaps(run: Run) -> Iterator[str]:
    for old, new in itertools.permutations(run.requests, 2):
        if new.received >= holds_until(old):
            continue
        # After a pause, a goal is sent again, and the inner executor counts its starts anew.
        is_anew = old.route == new.route or (old.is_inner and new.is_inner)
        if is_anew and new.received < old.received and _is_paused(run, new.received, old.received):
            continue
        if old.route == new.route:
            yield f"{new} was sent twice"
        elif replaces(new.route, old.route):
            yield f"{new} came before the end of what it replaces, {old}"
        elif old.server == new.server and _was_halting(old, new):
            yield f"{new} came while its server had the halting {old}"


def _is_paused(run: Run, since: float, until: float) -> bool:
    """Whether a pause or a step may have halted goals between those times."""
    return any(pause.asked < until and since < pause.over + TRANSIT for pause in run.pauses)


def sent_again(run: Run) -> list[tuple[Request, Request]]:
    """Each request of the outer executor that follows one from the same start of its leaf."""
    outer = sorted((r for r in run.requests if not r.is_inner), key=lambda r: r.received)
    return [(old, new) for old, new in itertools.combinations(outer, 2) if old.route == new.route]


def _pauses(run: Run) -> Iterator[str]:
    for pause in (pause for pause in run.pauses if pause.success):
        for r in run.requests:
            if r.is_goal and r.received < pause.resumed and r.ended > pause.answered:
                yield f"the pause from {pause.answered:.3f} to {pause.resumed:.3f} had {r}"
    for old, new in sent_again(run):
        if old.succeeded or not old.is_goal or not _is_paused(run, old.received, new.received):
            yield f"{new} was sent twice, after {old}"


def stuck_goals(run: Run) -> list[Request]:
    """The goals that may have outlasted `halt_timeout`. A frozen server sees a cancel late."""

    def halted(cancelled: float) -> float:
        spans = (frozen for frozen, thawed in run.freezes if frozen < cancelled < thawed + TRANSIT)
        return min(spans, default=cancelled)

    return [r for r in run.requests if r.cancelled and r.ended - halted(r.cancelled) > TIMED_OUT]


def _endings(run: Run) -> Iterator[str]:
    if not any(ending.success for ending in run.endings):
        yield "the run never ended with all goals accounted for"
    unanswered = [r for r in run.requests if not r.is_goal and r.ended - r.received > TIMED_OUT]
    for what, _, answered, success in run.endings:
        if success:
            left = (goal for goal in run.requests if goal.is_goal and goal.ended > answered)
            yield from (f"{what} at {answered:.3f} left {goal}" for goal in left)
        elif answered - run.endings[0].asked < TIMED_OUT and not stuck_goals(run) + unanswered:
            yield f"{what} at {answered:.3f} gave up early"


def finally_starts(run: Run) -> dict[Route, list[Request]]:
    """Each start of a Finally that reached a server, with the requests from under it."""
    found: dict[Route, list[Request]] = {}
    for request in run.requests:
        for depth, step in enumerate(request.route):
            if step.parent == FINALLY:
                found.setdefault(request.route[:depth], []).append(request)
    return found


def is_tidied(node: Route, requests: list[Request]) -> bool:
    """Whether the second child of the Finally at `node` ran to its end."""
    return any(
        request.server == TIDIED
        and (request.cancelled is None or request.succeeded)
        and [step.parent for step in request.route[len(node) :]].count(FINALLY) == 1
        for request in requests
    )


def _cleanups(run: Run) -> Iterator[str]:
    """A second child runs to its end, unless its time is up or a stuck goal fails it."""
    if run.crashed:
        return
    end = min((ending.answered for ending in run.endings if ending.success), default=run.started)
    stuck = stuck_goals(run)
    for node, requests in finally_starts(run).items():
        if is_tidied(node, requests):
            continue
        # It was halted after its last ordinary launch, and was over before it was replaced.
        ordinary = (r for r in requests if not any(step.is_cleanup for step in r.route))
        since = max((request.received for request in ordinary), default=run.started)
        over = min((r.received for r in run.requests if replaces(r.route, node)), default=end)
        if over - since < TIMED_OUT and not any(goal.ended > since for goal in stuck):
            yield f"the cleanup after {requests[0]} had not run to its end by {over:.3f}"


def _branches(run: Run) -> Iterator[str]:
    """Nothing delays or fails the pulse. Only a stuck goal fails a lap."""
    pulses, laps, held = ([r for r in run.requests if r.server == s] for s in (PULSE, LAP, HELD))
    for requests in [pulses] if stuck_goals(run) else [pulses, laps]:
        starts = {request.route: request for request in requests}.values()
        for expected, request in enumerate(sorted(starts, key=lambda r: r.number), 1):
            if request.number != expected:
                yield f"the launch before {request} failed"
                break
    for goal in held:
        if goal.cancelled is None:
            continue
        for since in (goal.cancelled, goal.cancelled + HALT_TIMEOUT):
            seen = sum(since < pulse.received < goal.ended for pulse in pulses)
            if since < min(goal.ended, run.endings[0].asked) and seen < PULSES:
                yield f"another branch was held up from {since:.3f} by {goal}"
