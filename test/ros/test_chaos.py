"""Random trees, server faults, stops and signals, judged by the servers' own records.

`--seed` chooses the trees and the faults; timing still varies. The sleeps here are the random
moments, not waits for anything.
"""

import itertools
import random
import signal
import time

from harness import Script, wait_for, work

SERVERS = ("near", "beside", "far")
CONTROLS = ("Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback", "Parallel", "Parallel")
PARAMS = {"server_timeout": 0.3, "halt_timeout": 15}
QUIET = ["--log-level", "error"]


class RandomScripts:
    """Any fault after which a goal can still be seen to end."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def __call__(self, _request):
        choose, chance = self.random.choice, self.random.random
        on_cancel = choose(["accept"] * 6 + ["finish", "refuse", "ignore"])
        endless = [None] * 2 if on_cancel in ("accept", "finish") else []
        silent = choose([None] * 40 + ["deliver_result", "publish_status"])
        return Script(
            accept_after=choose([0] * 20 + [0.01] * 4 + [0.05, 0.05, 0.4]),
            reject=chance() < 0.08,
            duration=choose([0, 0.005, 0.02, 0.1, *endless]),
            outcome=choose(["succeeded", "succeeded", "aborted"]),
            on_cancel=on_cancel,
            lost_cancels=int(chance() < 0.05),
            cancel_time=choose([0] * 12 + [0.01, 0.03] * 4 + [0.15, 0.6]),
            feedback_period=choose([None, None, 0.01]),
            **({silent: False} if silent else {}),
        )


def random_tree(rng, label, depth):
    """A leaf's label is its route from the root, in which `p` marks a child of a Parallel."""
    if depth == 0 or rng.random() < 0.15:
        return work(rng.choice(SERVERS), name=label)
    kind = rng.choice(CONTROLS)
    mark, count = ("p" if kind == "Parallel" else "s"), rng.randint(2, 3)
    children = [random_tree(rng, f"{label}_{mark}{index}", depth - 1) for index in range(count)]
    if kind.startswith("Reactive"):
        guard = f'<ScriptCondition code="(ticks &amp; {rng.choice([4, 8, 16])}) == 0"/>'
        children[0] = f"<ReactiveSequence>{guard}{children[0]}</ReactiveSequence>"
    ports = f' success_count="{rng.randint(1, count)}"' if kind == "Parallel" else ""
    return rng.choice(
        [
            "{}",
            "{}",
            "<Inverter>{}</Inverter>",
            f'<Timeout msec="{rng.randint(1, 200)}">{{}}</Timeout>',
            '<RetryUntilSuccessful num_attempts="2">{}</RetryUntilSuccessful>',
        ]
    ).format(f"<{kind}{ports}>{''.join(children)}</{kind}>")


def random_mission(rng, run):
    return f"""<Sequence><Script code="ticks := 0"/><ReactiveSequence><Script code="ticks += 1"/>
        <Repeat num_cycles="10"><ForceSuccess>{random_tree(rng, f"run{run}", 3)}</ForceSuccess>
        </Repeat></ReactiveSequence></Sequence>"""


def may_overlap(one, other):
    """Whether two goals come from different branches of a Parallel."""
    routes = zip(one.request.label.split("_"), other.request.label.split("_"), strict=False)
    return next((a for a, b in routes if a != b), "").startswith("p")


def overlaps(goals):
    """Each pair of goals of which the second arrived while the first was live."""
    goals = sorted(goals, key=lambda goal: goal.received)
    for index, old in enumerate(goals):
        later = itertools.islice(goals, index + 1, None)
        for new in itertools.takewhile(lambda new, end=old.ended: new.received < end, later):
            yield old, new


def test_no_goal_is_leaked_or_starts_while_a_halted_one_is_live(
    pytestconfig, soak, executor, action_server, server_process
):
    seed = pytestconfig.getoption("seed")
    rng = random.Random(seed)
    near = [action_server(name, script=RandomScripts(f"{seed}{name}")) for name in SERVERS[:2]]
    far = server_process("far", script=RandomScripts(seed))
    servers = [*near, far]

    def live():
        return [goal for server in servers for goal in server.live]

    def launch():
        return executor(node.tree_file, PARAMS, watch=False, ros_args=QUIET)

    node = executor(random_mission(rng, 0), PARAMS, watch=False, ros_args=QUIET)
    runs = 600 if soak else 20
    for run in range(1, runs + 1):
        node.write_tree(random_mission(rng, run))
        node.start()
        time.sleep(rng.expovariate(2))
        if rng.random() < 0.15:
            frozen = rng.choice([far, node])
            frozen.freeze()
            time.sleep(rng.uniform(0, 0.2))
            frozen.thaw()
        ending = rng.choice([None] * 12 + [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "kill"])
        if ending is None:
            for reply in [node.stop_async() for _ in range(rng.randint(1, 2))]:
                assert reply.result(20).success, f"run {run}: {reply.result().message}"
        elif ending == "kill":
            node.kill()
            node = launch()
            # A goal that its server never lists cannot be found by anyone.
            for server in servers:
                for goal in server.live:
                    if not goal.script.publish_status:
                        server.accept(goal)
                        server.finish(goal)
            wait_for(lambda: not live(), f"the goals of killed run {run} to end")
        else:
            node.signal(ending)
            assert node.wait_exit() == 0, f"run {run}"
        assert not live(), f"run {run}"
        if not node.alive:
            node = launch()

    goals = [goal for server in servers for goal in server.goals]
    halted = [goal for goal in goals if goal.cancels]
    print(f"seed {seed}: {runs} runs, {len(goals)} goals, {len(halted)} halted")
    assert len(halted) > runs / 2
    assert not live()
    for old, new in overlaps(goals):
        assert may_overlap(old, new), f"{new} arrived during {old}"
        # In a Parallel, a goal that is already on its way may cross a sibling's cancel.
        assert not old.cancels or new.received < old.cancels[0] + 0.45, f"{new} came during {old}"
