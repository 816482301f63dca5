"""What a launch does about a halted goal or call whose server is silent, slow or forgetful."""

import threading
import time

import pytest
from bt_exec_test_interfaces.action import Work
from harness import Graph, Script, wait_for, work
from rclpy.action import ActionServer
from std_srvs.srv import Trigger


@pytest.fixture
def replacing(executor, action_server):
    """replacing(old, new, **params) runs the leaf `old`, and gives the node and a function.

    That function halts `old`, and has the leaf `new` take its place.
    """

    def start(old, new, **params):
        gate = action_server("gate")
        race = f'<Parallel success_count="1" failure_count="1">{old}{work("gate")}</Parallel>'
        node = executor(f"<Sequence>{race}{new}</Sequence>", params, defaults=not params)
        node.start()
        goal = gate.wait_goal(0, "executing")
        return node, lambda: gate.finish(goal)

    return start


def wait_stuck(node):
    node.wait_status(lambda status: "is stuck" in status.run.message, "the goal to be overdue")


def test_a_killed_server_delays_the_recovery_for_its_lease_and_does_not_fail_it(
    replacing, server_process, action_server
):
    server, dock = server_process("move", lease=None), action_server("dock", duration=0)
    node, replace = replacing(work("move"), work("dock"))
    server.wait_goal(0, "executing")
    server.kill()
    replace()
    wait_stuck(node)
    assert not dock.goals
    assert node.wait_end(40).run.state == "SUCCESS"


def test_a_server_that_is_respawned_during_the_wait_gets_the_next_goal(replacing, server_process):
    first = server_process("move", lease=6)
    node, replace = replacing(work("move"), work("move", name="again"), halt_timeout=0.5)
    first.wait_goal(0, "executing")
    first.kill()
    replace()
    wait_stuck(node)
    second = server_process("move", duration=0)
    assert node.wait_end().run.state == "SUCCESS"
    assert [goal.request.label for goal in second.goals] == ["again"]


def test_a_frozen_server_that_thaws_ends_the_old_goal_before_the_new_one_goes(
    replacing, server_process, action_server
):
    server, dock = server_process("move", cancel_time=0.3), action_server("dock", duration=0)
    node, replace = replacing(work("move"), work("dock"), halt_timeout=2)
    server.wait_goal(0, "executing")
    server.freeze()
    replace()
    wait_stuck(node)
    server.thaw()
    assert node.wait_end().run.state == "SUCCESS"
    assert server.wait_goal(0, "canceled").ended < dock.goals[0].received


def test_a_busy_server_with_one_thread_is_not_taken_for_dead(replacing, action_server):
    working, release, elsewhere = threading.Event(), threading.Event(), Graph("busy")

    def execute(handle):
        working.set()
        release.wait(60)
        handle.succeed()
        return Work.Result()

    elsewhere.between_callbacks(lambda: ActionServer(elsewhere.node, Work, "move", execute))
    dock = action_server("dock", duration=0)
    try:
        node, replace = replacing(work("move"), work("dock"), halt_timeout=0.5, server_timeout=2)
        wait_for(working.is_set, "the server to be busy")
        replace()
        wait_stuck(node)
        assert node.wait_ticks(400)["dock"].state == "RUNNING" and not dock.goals
        release.set()
        assert node.wait_end().run.state == "SUCCESS"
    finally:
        release.set()
        elsewhere.close()


def test_silence_fails_the_launch_after_30_seconds_more(replacing, action_server):
    server, dock = action_server("move", on_cancel="ignore"), action_server("dock")
    node, replace = replacing(work("move"), work("dock"), halt_timeout=1, tick_rate=5)
    server.wait_goal(0, "executing")
    halted = time.monotonic()
    replace()
    final = node.wait_end(45)
    assert "not launched" in final["dock"].message and not dock.goals
    assert final.received > halted + 31


def test_a_stop_does_not_wait_out_a_silence(replacing, action_server):
    server, dock = action_server("move", on_cancel="ignore"), action_server("dock")
    node, replace = replacing(work("move"), work("dock"), halt_timeout=0.5)
    goal = server.wait_goal(0, "executing")
    replace()
    wait_stuck(node)
    reply = node.stop()
    assert not reply.success and "/move" in reply.message
    server.finish(goal)
    wait_for(lambda: node.stop().success, "stop to report success")
    assert not dock.goals


@pytest.mark.parametrize("script", [{"on_cancel": "refuse"}, {"cancel_time": None}], ids=str)
def test_a_server_that_answers_and_goes_on_fails_the_launch_at_the_halt_timeout(
    replacing, stock_server, action_server, script
):
    server, dock = stock_server("move", **script), action_server("dock")
    node, replace = replacing(work("move"), work("dock"), halt_timeout=1)
    server.wait_goal(0, "executing")
    replace()
    assert "not launched" in node.wait_end()["dock"].message and not dock.goals


@pytest.mark.parametrize("new", ["goal", "call"])
def test_a_halted_call_holds_up_a_launch_for_the_halt_timeout_and_fails_nobody(
    replacing, service_server, action_server, new
):
    service = service_server("save", Trigger, {"success": True}, delay=None)
    action_server("dock", duration=0)
    call = '<RosService service="save" type="std_srvs/srv/Trigger" server_timeout="60"/>'
    node, replace = replacing(call, call if new == "call" else work("dock"), halt_timeout=1)
    service.wait_call()
    service.delay, halted = 0, time.monotonic()
    replace()
    final = node.wait_end()
    assert final.run.state == "SUCCESS" and final.received > halted + 1


@pytest.fixture
def dropped(executor, action_server):
    """A node whose first run has failed, since its server dropped the goal as rclcpp does."""
    server = action_server("move", accept_after=None)
    node = executor(work("move"), {"server_timeout": 1, "halt_timeout": 1})
    assert node.run().run.state == "FAILURE"
    return node, server


def test_a_dropped_goal_does_not_block_its_server(dropped):
    node, server = dropped
    server.script = Script(duration=0)
    assert node.run().run.state == "SUCCESS"


def test_a_dropped_goal_that_appears_after_all_is_cancelled_before_the_next_one_goes(dropped):
    node, server = dropped
    server.script, late = Script(duration=0), server.goals[0]
    late.script = Script(cancel_time=0.5)
    server.accept(late)
    server.wait_goal(0, "canceling")
    assert node.run().run.state == "SUCCESS"
    assert late.ended < server.goals[1].received


def test_a_goal_left_by_an_earlier_run_wakes_the_run_that_waits_for_it(executor, action_server):
    server = action_server("move", on_cancel="ignore")
    node = executor(work("move"), {"halt_timeout": 0.3, "tick_rate": 0.001})
    node.start()
    goal = server.wait_goal(0, "executing")
    assert not node.stop().success
    node.wait_end()
    server.script = Script(duration=0)
    node.start()
    server.finish(goal)
    assert node.wait_end().run.state == "SUCCESS"
