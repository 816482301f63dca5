"""Random trees whose requests say where they come from, and random faults for their servers."""

import itertools
import random
from typing import Any

from harness import WORK, Script

from .judge import HALT_TIMEOUT
from .records import FINALLY, HELD, LAP, OTHER, PARALLEL, PULSE, STANDING, TIDIED

OUTER_SERVERS = ("near", "beside", "far")
INNER_SERVERS = ("deep", "deeper")
# A service, the inner executor's action, and a server whose goals end only when cancelled.
ASK, JOB, ENDLESS = "ask", "job", "endless"
# For the leaves that must not time out on a loaded machine.
PATIENT = 'server_timeout="15"'

PARALLELS = ("Parallel", "Parallel", "ParallelAll", "PipelineSequence")
CONTROLS = ("Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback", *PARALLELS)


class RandomScripts:
    """Any fault after which a goal can still be seen to end."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def __call__(self, _request: Any) -> Script:
        choose, chance = self.random.choice, self.random.random
        on_cancel = choose(["accept"] * 6 + ["finish", "refuse", "ignore"])
        endless = [None] if on_cancel in ("accept", "finish") else []
        silent = choose([None] * 40 + ["deliver_result", "publish_status"])
        return Script(
            accept_after=choose([0] * 20 + [0.01] * 4 + [0.05, 0.05, 0.4]),
            reject=chance() < 0.08,
            duration=choose([0, 0.005, 0.02, 0.1, *endless]),
            outcome=choose(["succeeded", "succeeded", "aborted"]),
            on_cancel=on_cancel,
            lost_cancels=int(chance() < 0.05),
            # A halt itself waits for 0.1 s, so only slower cancels put the launches to the test.
            cancel_time=choose([0] * 4 + [0.01, 0.03, 0.15, 0.15, 0.2, 0.4]),
            feedback_period=choose([None, None, 0.01]),
            **({silent: False} if silent else {}),
        )


class Place:
    """A node's place in its tree. Its scripts keep the entries that labels are made of."""

    def __init__(self, key: str = "route", step: str = "", parent: str = "") -> None:
        self.key = key
        self.on_start = (
            f"starts += 1; {key}_start := starts;"
            f" {key} := {parent} .. '/{step}:' .. starts;"
            f" {key}_label := halted .. '|' .. {key}"
        )
        self.on_halt = f"_onHalted=\"halted := halted .. ' ' .. {key}_start\""

    def child(self, kind: str, index: int) -> "Place":
        return Place(f"{self.key}_{index}", f"{kind}{index}", self.key)

    def node(self, xml: str) -> str:
        return f'<Sequence><Script code="{self.on_start}"/>{xml}</Sequence>'

    def goal(self, server: str, attributes: str = PATIENT) -> str:
        return self.node(
            f'<RosAction action="{server}" type="{WORK}" goal.label="{{{self.key}_label}}"'
            f" {attributes} {self.on_halt}/>"
        )

    def call(self) -> str:
        return self.node(
            f'<RosService service="{ASK}" type="test_msgs/srv/BasicTypes"'
            f' request.string_value="{{{self.key}_label}}" server_timeout="{HALT_TIMEOUT + 1}"'
            f" {self.on_halt}/>"
        )

    def numbered(self, server: str) -> str:
        """A goal with the next number, so that a launch that fails leaves a gap."""
        goal = self.goal(server, f'{PATIENT} goal.amount="{{{server}}}"')
        return f'<Script code="{server} += 1"/><ForceSuccess>{goal}</ForceSuccess>'


class Trees:
    """Makes the trees of the outer executor, or of the inner one that it calls."""

    def __init__(self, rng: random.Random, inner: bool) -> None:
        self.rng, self.inner = rng, inner

    def leaf(self, place: Place) -> str:
        chance = self.rng.random()
        if self.inner or chance > 0.25:
            server = self.rng.choice(INNER_SERVERS if self.inner else OUTER_SERVERS)
            return place.goal(server, 'server_timeout="0.3"')
        return place.call() if chance < 0.13 else place.goal(JOB, f'{PATIENT} halt_timeout="15"')

    def finally_(self, place: Place, depth: int) -> str:
        second = place.child(FINALLY, 1)
        work, last = second.child(OTHER, 0), second.child(OTHER, 1)
        if self.rng.random() < 0.06:
            cleanup = work.goal(ENDLESS)
        else:
            # Without the limit, most cleanups would meet a goal that never ends.
            subtree = self.tree(work, self.rng.randrange(depth))
            cleanup = f'<Timeout msec="200">{subtree}</Timeout>'
        # The route is noted in the first child, so that it stays as it is during a cleanup.
        # A precondition does that, since a step could pause before a Script.
        first = self.tree(place.child(FINALLY, 0), depth - 1)
        return (
            f'<Finally {place.on_halt}><Sequence _skipIf="{place.on_start}; 0">{first}</Sequence>'
            f"{second.node(f'<ForceSuccess>{cleanup}</ForceSuccess>{last.goal(TIDIED)}')}</Finally>"
        )

    def control(self, place: Place, depth: int) -> str:
        rng = self.rng
        kind, count = rng.choice(CONTROLS), rng.randint(2, 3)
        mark = PARALLEL if kind in PARALLELS else OTHER
        children = [self.tree(place.child(mark, index), depth - 1) for index in range(count)]
        if kind.startswith("Reactive"):
            guard = f'<ScriptCondition code="(ticks &amp; {rng.choice([4, 8, 16])}) == 0"/>'
            children[0] = f"<ReactiveSequence>{guard}{children[0]}</ReactiveSequence>"
        ports = f' success_count="{rng.randint(1, count)}"' if kind == "Parallel" else ""
        return place.node(f"<{kind}{ports}>{''.join(children)}</{kind}>")

    def tree(self, place: Place, depth: int) -> str:
        rng = self.rng
        timeout = f'<Timeout msec="{rng.randint(1, 250)}">{{}}</Timeout>'
        if depth == 0 or rng.random() < 0.1:
            return rng.choice(["{}", "{}", timeout]).format(self.leaf(place))
        retry = '<RetryUntilSuccessful num_attempts="2">{}</RetryUntilSuccessful>'
        make = self.finally_ if rng.random() < 0.3 else self.control
        wrappers = ["{}", "<Inverter>{}</Inverter>", timeout, timeout, retry]
        return rng.choice(wrappers).format(make(place, depth))


def _with_entries(entries: str, tree: str) -> str:
    return f"""<Sequence><Script code="ticks := 0; starts := 0; halted := ''; {entries}"/>
        <ReactiveSequence><Script code="ticks += 1"/>{tree}</ReactiveSequence></Sequence>"""


def errand(rng: random.Random) -> str:
    """The inner executor's tree. Its routes lead on from the label of the goal that it serves."""
    return _with_entries("route := caller", Trees(rng, True).tree(Place().child(OTHER, 0), 2))


def mission(rng: random.Random, run: int, held: bool, standing: bool) -> str:
    """Endless laps of a random tree, beside a pulse. With `held`, a goal is halted before them.

    With `standing`, a goal that never ends runs beside both, so each pause has one to interrupt.
    """
    pulse, main, third = (Place().child(PARALLEL, index) for index in range(3))
    places = (main.child(OTHER, index) for index in itertools.count())
    first = ""
    if held:
        first = next(places).goal(HELD, f'{PATIENT} feedback.count="{{seen}}" _while="seen == 0"')
    lap = f"""{next(places).numbered(LAP)}<Sleep msec="5"/><ForceSuccess>
        <Timeout msec="{rng.randint(100, 600)}">{Trees(rng, False).tree(next(places), 3)}</Timeout>
        </ForceSuccess>"""
    laps = main.node(f'{first}<Repeat num_cycles="-1"><Sequence>{lap}</Sequence></Repeat>')
    beat = f'<Sequence>{pulse.numbered(PULSE)}<Sleep msec="50"/></Sequence>'
    kind = rng.choice(PARALLELS[:-1] if standing else PARALLELS)
    laps += third.goal(STANDING) if standing else ""
    if kind != "PipelineSequence":
        beat = f'<Repeat num_cycles="-1">{beat}</Repeat>'
    entries = f"route := '/{OTHER}0:{-run}'; seen := 0; {PULSE} := 0; {LAP} := 0"
    return _with_entries(entries, f"<{kind}>{beat}{laps}</{kind}>")
