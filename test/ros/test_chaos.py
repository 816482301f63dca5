"""Random trees, server faults, pauses, stops, signals and crashes, judged by the servers' records.

`--seed` chooses the trees and the faults; timing still varies. The sleeps here are the random
moments, not waits for anything.
"""

import math
import random
import signal
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from chaos import judge, missions
from chaos.judge import HALT_TIMEOUT
from chaos.missions import ASK, ENDLESS, INNER_SERVERS, JOB, OUTER_SERVERS, RandomScripts
from chaos.records import HELD, LAP, PULSE, PULSES, STANDING, TIDIED, Ending, Pause, Request, Run
from harness import WORK, wait_for
from harness.waiting import PATIENCE
from rclpy.qos import qos_profile_action_status_default
from std_srvs.srv import Trigger
from test_msgs.srv import BasicTypes

PARAMS = {"server_timeout": 1.5, "halt_timeout": HALT_TIMEOUT, "discovery_time": 1.5}
SERVE = {"serve.action": JOB, "serve.type": WORK, "serve.goal.label": "caller"}
QUIET = {"watch": False, "ros_args": ["--log-level", "warn"]}

# What happens during a run, and how it ends. The short test has each of them.
TROUBLES = ["none"] * 28 + ["hiccup"] * 6 + ["slow halt"] * 4 + ["stuck goal", "frozen server"]
TROUBLES += ["pauses"] * 12 + ["last pause"] * 4
ENDINGS = ["stop"] * 20 + ["signal"] * 3 + ["crash"] * 2 + ["kill"]
SHORT = [
    ("none", "stop"),
    ("slow halt", "stop"),
    ("none", "signal"),
    ("hiccup", "stop"),
    ("stuck goal", "stop"),
    ("none", "crash"),
    ("frozen server", "stop"),
    ("none", "kill"),
    ("pauses", "stop"),
    ("last pause", "stop"),
    ("pauses", "signal"),
]


class Chaos:
    """Two executors, of which the outer calls the inner, and their servers."""

    def __init__(self, seed, graph, executor, action_server, server_process, service_server):
        self.rng, self.runs, self._executor = random.Random(seed), [], executor
        self.servers = {
            name: (server_process if name == "far" else action_server)(
                name, script=RandomScripts(f"{seed}{name}")
            )
            for name in (*OUTER_SERVERS, *INNER_SERVERS)
        }
        self.servers |= {name: action_server(name, duration=0) for name in (PULSE, LAP, TIDIED)}
        self.servers[ENDLESS] = action_server(ENDLESS, cancel_time=0.15)
        self.servers[STANDING] = action_server(STANDING, cancel_time=0.05)
        self.servers[HELD] = action_server(
            HELD, cancel_time=None, feedback={"count": 1}, feedback_period=0.05
        )
        self.service = service_server(ASK, BasicTypes)
        self._jobs = graph.record(
            GoalStatusArray, f"{JOB}/_action/status", qos_profile_action_status_default
        )
        self.inner = executor(missions.errand(self.rng), PARAMS | SERVE, name="inner", **QUIET)
        self.outer = self._launch()

    def _launch(self):
        return self._executor("<AlwaysSuccess/>", PARAMS, **QUIET)

    def play(self, trouble, ending):
        """Makes one run, and returns its records."""
        rng, number = self.rng, len(self.runs) + 1
        self.inner.write_tree(missions.errand(rng))
        held = trouble in ("slow halt", "stuck goal")
        self.outer.write_tree(missions.mission(rng, number, held, "pause" in trouble))
        self.service.delay = rng.choice([0, 0.02, 0.15, 0.15, 0.3, 0.3, None])
        run = Run(time.monotonic())
        self.runs.append(run)
        self._start(run)
        if held:
            self._hold(run, stuck=trouble == "stuck goal")
        else:
            wait_for(
                lambda: any(g.received > run.started for g in self.servers[LAP].goals), "a lap"
            )
        time.sleep(min(rng.expovariate(1.5), 1.5))
        if trouble == "hiccup":
            with self._frozen(run, rng.choice([self.servers["far"], self.outer, self.inner])):
                time.sleep(rng.uniform(0, 0.2))
        elif trouble == "frozen server":
            with self._frozen(run, self.servers["far"]):
                time.sleep(rng.uniform(0, 1))
                self._stop(run) if rng.random() < 0.5 else time.sleep(HALT_TIMEOUT)
        elif trouble == "pauses":
            for _ in range(rng.randint(2, 5)):
                self._pause(run)
                self._resume(run)
        elif trouble == "last pause":
            self._pause(run)
            run.pauses[-1].resumed = time.monotonic()
        getattr(self, f"_end_by_{ending}")(run)
        if not self.outer.alive:
            self.outer = self._launch()
        self.collect()
        return run

    def _start(self, run):
        """Goes by the pulse, since DDS can lose the first reply of a process that is new."""
        reply = self.outer.graph.call_async(Trigger, f"{self.outer.name}/start")

        def started():
            assert not reply.done() or reply.result().success, reply.result().message
            return any(beat.received > run.started for beat in self.servers[PULSE].goals)

        wait_for(started, "the run to start")

    def collect(self):
        """Gives each run the requests that carry its number, however late they came."""
        requests = [
            Request(
                name,
                goal.request.label,
                goal.received,
                goal.ended or math.inf,
                min(goal.cancels, default=None),
                int(goal.request.amount),
                goal.state == "succeeded",
            )
            for name, server in self.servers.items()
            for goal in server.goals
        ]
        for call in list(self.service.calls):
            label, ended = call.request.string_value, call.answered or math.inf
            requests.append(Request(ASK, label, call.received, ended, is_goal=False))
        for run in self.runs:
            run.requests = []
        for request in requests:
            self.runs[request.run - 1].requests.append(request)

    @contextmanager
    def _frozen(self, run, process):
        since = time.monotonic()
        process.freeze()
        yield
        process.thaw()
        run.freezes.append((since, time.monotonic()))

    def _hold(self, run, stuck):
        """Keeps a halted goal live until the other branch has been seen to go on."""
        server, pulse = self.servers[HELD], self.servers[PULSE]
        (goal,) = wait_for(lambda: [g for g in server.live if g.state == "canceling"], "a halt")

        def pulsed():
            since = goal.cancels[0]
            if stuck or time.monotonic() > since + judge.TIMED_OUT:
                since += HALT_TIMEOUT
            return sum(beat.received > since for beat in pulse.goals) >= PULSES

        # If they never come, the judge says so.
        with suppress(AssertionError):
            wait_for(pulsed)
        if stuck and self.rng.random() < 0.5:
            self._stop(run)
        server.finish(goal, "canceled")

    def _pause(self, run):
        """Pauses for a while, or not even until the answer."""
        pause, reply = Pause(time.monotonic()), self.outer.call_async("pause")
        run.pauses.append(pause)
        if self.rng.random() < 0.8:
            pause.success, pause.answered = reply.result(PATIENCE).success, time.monotonic()
            time.sleep(self.rng.uniform(0, 0.4))

    def _resume(self, run):
        run.pauses[-1].resumed = time.monotonic()
        for service in ["step"] * self.rng.choice([0, 0, 3, 10]) + ["resume"]:
            self.outer.call(service)
            time.sleep(self.rng.uniform(0, 0.3 if service == "resume" else 0.03))
        run.pauses[-1].over = time.monotonic()
        standing = self.servers[STANDING]
        wait_for(lambda: any(not goal.cancels for goal in standing.live), "the goal to be back")

    def _stop(self, run):
        """Stops once or twice at a time, and returns whether that succeeded."""
        asked, endings = time.monotonic(), []
        count = self.rng.randint(1, 2) if not run.endings else 1
        for _ in range(count):
            self.outer.stop_async().add_done_callback(
                lambda reply: endings.append(
                    Ending("a stop", asked, time.monotonic(), reply.result().success)
                )
            )
        wait_for(lambda: len(endings) == count, "the stop's answer")
        run.endings += endings
        return all(ending.success for ending in endings)

    def _end_by_stop(self, run):
        wait_for(lambda: self._stop(run), "a stop to succeed")

    def _end_by_signal(self, run):
        asked = time.monotonic()
        self.outer.signal(self.rng.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP]))
        code = self.outer.wait_exit()
        assert code in (0, 1), self.outer.log
        run.endings.append(Ending(f"an exit with {code}", asked, time.monotonic(), code == 0))
        if code:
            self._await_search(run, "the search after an exit with 1")

    def _end_by_crash(self, run):
        self.outer.crash()
        self._await_search(run, "a crash")

    def _end_by_kill(self, run):
        self.outer.kill()
        self.outer = self._launch()
        self._await_search(run, "a restart")

    def _await_search(self, run, what):
        """Waits for the dead executor's goals to end, with no help but for those it cannot see."""
        run.crashed, asked = True, time.monotonic()

        def over():
            live = [(server, goal) for server in self.servers.values() for goal in server.live]
            for server, goal in live:
                if not goal.script.publish_status:
                    server.accept(goal)
                    server.finish(goal)
            jobs = self._jobs[-1].status_list if self._jobs else []
            busy = live or any(job.status < GoalStatus.STATUS_SUCCEEDED for job in jobs)
            searching = not self.outer.alive and self.outer.family()
            return not (busy or searching) and time.monotonic() > asked + judge.TRANSIT

        with suppress(AssertionError):
            wait_for(over, timeout=PATIENCE)
        run.endings.append(Ending(what, asked, time.monotonic(), True))


def figures(runs):
    """How often each case that the judge looks at came up."""
    count = Counter()
    for run in runs:
        goals = [request for request in run.requests if request.is_goal]
        halted = [goal for goal in goals if goal.cancelled]
        work = [goal for goal in goals if goal.server != PULSE]
        count["goals"] += len(goals)
        count["halted goals"] += len(halted)
        count["goals of the inner executor"] += sum(g.is_inner for g in goals)
        count["goals beside a halting one, not counting the pulse"] += sum(
            any(old.cancelled < new.received < old.ended for old in halted) for new in work
        )
        count["goals that were stuck, or nearly"] += len(judge.stuck_goals(run))
        count["service calls"] += len(run.requests) - len(goals)
        starts = set().union(*(r.halted for r in run.requests if not r.is_inner))
        count["halted service calls"] += sum(
            not request.is_goal and request.route[-1].start in starts for request in run.requests
        )
        for node, requests in judge.finally_starts(run).items():
            whole = judge.is_tidied(node, requests)
            count["whole cleanups" if whole else "cleanups cut short by a timeout or crash"] += 1
        count["pauses"] += len(run.pauses)
        count["goals sent again after a pause"] += len(judge.sent_again(run))
        count["freezes"] += len(run.freezes)
        count.update(
            {f"runs with {e.what}{'' if e.success else ' that failed'}" for e in run.endings}
        )
    return count


@pytest.fixture
def chaos(pytestconfig, graph, executor, action_server, server_process, service_server):
    seed = pytestconfig.getoption("seed")
    return Chaos(seed, graph, executor, action_server, server_process, service_server)


def test_the_halting_rules_hold_whatever_happens(pytestconfig, soak, chaos):
    rng = chaos.rng
    plan = SHORT + [(rng.choice(TROUBLES), rng.choice(ENDINGS)) for _ in range(140 * soak)]

    def assert_sound(number):
        run = chaos.runs[number - 1]
        if found := judge.faults(run):
            print(*sorted(run.requests, key=lambda r: r.received), *run.endings, sep="\n")
            pytest.fail("\n".join([f"run {number}, {plan[number - 1]}:", *found[:10]]))

    for number, (trouble, ending) in enumerate(plan, 1):
        chaos.play(trouble, ending)
        assert_sound(number)
    # Again, for what arrived after its run had been judged.
    for number in range(1, len(plan) + 1):
        assert_sound(number)

    count = figures(chaos.runs)
    print(f"\nseed {pytestconfig.getoption('seed')}: {len(plan)} runs, and no fault")
    print(*(f"{number:7} {what}" for what, number in count.items()), sep="\n")
    assert count["halted goals"] > len(plan) and count["whole cleanups"]
    assert count["goals sent again after a pause"]
