"""Ending the process stops the robot."""

import signal
import time

import pytest
from harness import work

each_signal = pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name
)


@pytest.fixture
def cancelling(executor, action_server):
    """cancelling(number, **params) signals a node whose goal stays canceling until it is ended."""

    def start(number=signal.SIGINT, **params):
        server = action_server("move", cancel_time=None)
        node = executor(work("move", name="drive"), {"halt_timeout": 60} | params)
        node.start()
        server.wait_goal(0, "executing")
        node.signal(number)
        server.wait_goal(0, "canceling")
        return node, server

    return start


@each_signal
def test_a_signal_cancels_the_goals_and_exits_once_they_have_ended(cancelling, number):
    node, server = cancelling(number)
    node.wait_statuses(2)
    assert node.alive
    server.finish(server.goals[0], "canceled")
    assert node.wait_exit() == 0
    final = node.wait_end()
    assert (final.run.state, final["drive"].state) == ("STOPPED", "IDLE")


@each_signal
@pytest.mark.parametrize("has_run", [False, True], ids=["idle", "finished"])
def test_a_signal_between_runs_exits_cleanly(executor, stock_server, number, has_run):
    stock_server("move", duration=0)
    node = executor(work("move"))
    if has_run:
        assert node.run().run.state == "SUCCESS"
    node.signal(number)
    assert node.wait_exit() == 0
    assert "panic" not in node.log


def test_a_signal_waits_for_a_goal_that_is_not_yet_accepted(executor, action_server):
    server = action_server("move", accept_after=None)
    node = executor(work("move"), {"halt_timeout": 60})
    node.start()
    goal = server.wait_goal()
    node.signal(signal.SIGTERM)
    node.wait_node("move", "HALTING")
    server.accept(goal)
    assert node.wait_exit() == 0
    assert goal.state == "canceled"


def test_no_run_starts_after_a_signal(cancelling):
    node, server = cancelling()
    assert not node.try_start().success
    assert len(server.goals) == 1


def test_one_interrupt_delivered_twice_counts_once(cancelling):
    node, server = cancelling()
    node.signal(signal.SIGINT)
    node.wait_statuses(2)
    server.finish(server.goals[0], "canceled")
    assert node.wait_exit() == 0


def test_a_later_signal_exits_at_once_and_names_what_is_left(cancelling):
    node, _ = cancelling()
    seen = time.monotonic()
    node.wait_status(lambda status: status.received > seen + 1.1, "a second to pass")
    logged = len(node.log)
    node.signal(signal.SIGINT)
    assert node.wait_exit() > 0
    assert "drive" in node.log[logged:]


def test_a_stuck_goal_does_not_prevent_exit_and_is_named(cancelling):
    node, _ = cancelling(halt_timeout=0.5)
    assert node.wait_exit() > 0
    assert "drive" in node.log


def test_goals_are_cancelled_when_the_terminal_has_gone(executor, action_server):
    # After a hang-up, or in a pipe whose reader got the Ctrl-C too, nothing can be written.
    server = action_server("move", cancel_time=0.2)
    node = executor(work("move"), wrapper=["bash", "-c", 'exec "$@" &> >(true)', "-"])
    node.start()
    server.wait_goal(0, "executing")
    node.signal(signal.SIGHUP)
    assert node.wait_exit() == 0
    assert server.goals[0].state == "canceled"


def test_under_nohup_a_hangup_ends_nothing(executor, action_server):
    server = action_server("move")
    node = executor(work("move"), wrapper=["nohup"])
    node.start()
    goal = server.wait_goal(0, "executing")
    node.signal(signal.SIGHUP)
    assert node.wait_ticks(50).run.state == "RUNNING" and not goal.cancels
    node.signal(signal.SIGTERM)
    assert node.wait_exit() == 0 and goal.state == "canceled"
