"""Servers that misbehave, and faults of our own: each gives a status and a true reason."""

import re

import pytest
from action_msgs.msg import GoalInfo
from action_msgs.srv import CancelGoal
from harness import Graph, Script, ServiceServer, example, wait_for, work
from std_srvs.srv import Trigger
from unique_identifier_msgs.msg import UUID

LOST = "gone|lost|left"


def assert_fails(node, leaf, reason):
    """The run ends, no node is left RUNNING, and the leaf has failed for this reason."""
    final = node.wait_end()
    assert final[leaf].state == "FAILURE"
    assert re.search(reason, final[leaf].message)
    assert not [entry for entry in final.nodes if entry.state == "RUNNING"]
    return final


@pytest.fixture
def running(executor):
    """running(server, tree, **params) returns a node whose goal is running on the server."""

    def start(server, tree=None, lease=None, **params):
        node = executor(tree or work("move"), params, lease=lease)
        node.start()
        server.wait_goal(0, "executing")
        node.wait_ticks(10)
        return node

    return start


def test_a_rejected_goal_fails_and_the_fallback_goes_on(executor, action_server):
    action_server("move", reject=True)
    recovery = action_server("recover", duration=0)
    node = executor(f"<Fallback>{work('move')}{work('recover')}</Fallback>")
    node.start()
    assert assert_fails(node, "move", "rejected").run.state == "SUCCESS"
    assert recovery.goals[0].state == "succeeded"


@pytest.mark.parametrize(
    ("outcome", "reason"), [("aborted", "aborted"), ("canceled", "cancell?ed")]
)
def test_a_goal_that_its_server_ends_without_success_fails(running, action_server, outcome, reason):
    server = action_server("move")
    node = running(server)
    server.finish(server.goals[0], outcome)
    assert_fails(node, "move", reason)


def test_a_goal_cancelled_by_someone_else_fails(running, stock_server, graph):
    server = stock_server("move")
    node = running(server)
    request = CancelGoal.Request(goal_info=GoalInfo(goal_id=UUID(uuid=list(server.goals[0].id))))
    graph.call(CancelGoal, "move/_action/cancel_goal", request)
    assert_fails(node, "move", "cancell?ed")


def test_a_goal_that_outlasts_a_timeout_is_cancelled_and_fails(executor, stock_server):
    server = stock_server("move")
    node = executor(f'<Timeout msec="1500">{work("move")}</Timeout>')
    assert node.run().run.state == "FAILURE"
    assert server.goals[0].state == "canceled"


def test_a_thousand_goals_that_finish_at_once_all_succeed(executor, stock_server):
    server = stock_server("move", duration=0)
    node = executor(f'<Repeat num_cycles="1000">{work("move")}</Repeat>')
    assert node.run(timeout=120).run.state == "SUCCESS"
    assert [goal.state for goal in server.goals] == ["succeeded"] * 1000


def test_a_goal_that_is_never_answered_fails_and_is_never_called_ended(executor, action_server):
    server = action_server("move", accept_after=None)
    node = executor(work("move"), {"server_timeout": 1, "halt_timeout": 0.5})
    node.start()
    assert "accept" in node.wait_node("move", "FAILURE").message
    assert node.wait_end().run.state == "FAILURE"
    reply = node.stop()
    assert not reply.success and "move" in reply.message

    server.accept(server.goals[0])

    server.wait_goal(0, "canceled")
    wait_for(lambda: node.stop().success, "stop to report success")


def test_a_goal_whose_acceptance_is_lost_is_still_cancelled(running, action_server):
    server = action_server("move", answer_goal=False)
    assert running(server).stop().success
    assert server.goals[0].state == "canceled"


def test_cancels_are_repeated_until_one_is_heard(running, action_server):
    server = action_server("move", lost_cancels=2)
    assert running(server, halt_timeout=15).stop().success
    assert server.goals[0].state == "canceled"


@pytest.mark.parametrize("on_cancel", ["refuse", "ignore"])
def test_a_goal_that_will_not_be_cancelled_is_reported_until_it_ends(
    running, action_server, on_cancel
):
    server = action_server("move", on_cancel=on_cancel)
    node = running(server, halt_timeout=0.3)
    goal = server.goals[0]

    reply = node.stop()

    assert not reply.success and "/move" in reply.message
    assert "stuck" in repr(node.wait_end())
    asked = len(goal.cancels)
    wait_for(lambda: len(goal.cancels) > asked, "another cancel")
    server.finish(goal)
    wait_for(lambda: node.stop().success, "stop to report success")


@pytest.mark.parametrize("script", [{"cancel_time": None}, {"on_cancel": "refuse"}], ids=str)
def test_a_misleading_reply_to_a_cancel_is_not_taken_for_the_end(running, stock_server, script):
    # rclpy says "terminated" of a goal that is still canceling, and refuses with "no error".
    server = stock_server("move", **script)
    assert not running(server, halt_timeout=1).stop().success


@pytest.mark.parametrize("outcome", ["succeeded", "aborted"])
def test_a_goal_that_finishes_as_the_cancel_arrives_counts_as_halted(
    running, action_server, outcome
):
    server, after = (
        action_server("move", on_cancel="finish", outcome=outcome),
        action_server("next"),
    )
    node = running(server, f"<Sequence>{work('move')}{work('next')}</Sequence>")
    assert node.stop().success
    final = node.wait_end()
    assert (final.run.state, final["move"].state) == ("STOPPED", "IDLE")
    assert not after.goals


def test_a_result_that_never_comes_fails_the_leaf(executor, action_server):
    action_server("move", duration=0, deliver_result=False)
    node = executor(work("move"), {"server_timeout": 1})
    node.start()
    assert_fails(node, "move", "result")
    assert node.stop().success


@pytest.mark.parametrize("missing", ["deliver_result", "publish_status"])
def test_either_a_result_or_a_status_shows_that_a_halted_goal_ended(
    running, action_server, missing
):
    server = action_server("move", **{missing: False})
    assert running(server).stop().success
    assert server.goals[0].state == "canceled"


def test_a_flood_of_feedback_delays_no_halt_and_fills_no_memory(running, server_process):
    server = server_process("move", feedback_period=1e-5)
    node = running(server, work("move", **{"feedback.count": "{count}"}))
    before = node.usage().memory
    node.wait_ticks(200)
    assert node.usage().memory < before + 5
    assert node.stop().success
    assert server.goals[0].state == "canceled"


@pytest.mark.parametrize("end", ["exit", "kill"])
def test_a_server_that_dies_fails_its_leaf_and_holds_up_nothing(
    running, server_process, action_server, end
):
    server, recovery = server_process("move", lease=2), action_server("recover", duration=0)
    tree = f"<Fallback>{work('move', name='drive')}{work('recover')}</Fallback>"
    node = running(server, tree, halt_timeout=60)

    getattr(server, end)()

    final = assert_fails(node, "drive", LOST)
    assert "/move" in final["drive"].message
    assert final.run.state == "SUCCESS" and recovery.goals


def test_a_server_that_dies_during_a_halt_does_not_hold_up_stop(running, server_process):
    server = server_process("move", cancel_time=None)
    node = running(server, halt_timeout=60)
    stopping = node.stop_async()
    server.wait_goal(0, "canceling")
    server.exit()
    reply = stopping.result(20)
    assert not reply.success and "/move" in reply.message


@pytest.mark.parametrize(
    ("leave", "come_back", "own_lease"),
    [("freeze", "thaw", None), ("cut_off", "reconnect", None), ("cut_off", "reconnect", 2)],
    ids=["frozen", "cut off", "cut off until it forgets the node too"],
)
def test_a_goal_is_cancelled_when_its_lost_server_returns(
    running, server_process, leave, come_back, own_lease
):
    server = server_process("move", lease=2)
    node = running(server, lease=own_lease)

    getattr(server, leave)()

    assert_fails(node, "move", LOST)
    reply = node.stop()
    assert not reply.success and "/move" in reply.message
    getattr(server, come_back)()
    server.wait_goal(0, "canceled")
    wait_for(lambda: node.stop().success, "stop to report success")


def test_a_returning_servers_old_goal_ends_before_it_gets_a_new_one(running, server_process):
    server = server_process("move", lease=2, cancel_time=0.5)
    leaf = work("move", server_timeout=60)
    node = running(server, f'<RetryUntilSuccessful num_attempts="2">{leaf}</RetryUntilSuccessful>')
    server.cut_off()
    wait_for(lambda: re.search(LOST, node.log), "the server to be missed")
    server.reconnect()
    new = server.wait_goal(1)
    old = server.wait_goal(0, "canceled")
    assert old.ended < new.received


def test_a_goal_is_cancelled_although_its_server_forgot_the_node_for_a_while(
    running, action_server, graph
):
    server = action_server("move")
    node = running(server, lease=2, halt_timeout=1)
    node.freeze()
    wait_for(lambda: not graph.node.count_subscribers("move/_action/status"), "the lease to end")
    node.thaw()
    node.process.terminate()
    server.wait_goal(0, "canceled")


@pytest.mark.parametrize("ending", ["canceled", "succeeded"])
def test_a_node_that_was_frozen_for_less_than_its_lease_learns_how_its_goal_ended(
    running, action_server, ending
):
    server = action_server("move")
    node = running(server)
    node.freeze()
    if ending == "succeeded":
        server.finish(server.goals[0])
    node.thaw()
    node.process.terminate()
    assert node.wait_exit() == 0
    assert server.goals[0].state == ending


def test_a_node_that_cannot_reach_its_server_exits_with_1_and_the_goal_is_cancelled_later(
    running, server_process
):
    server = server_process("move")
    node = running(server, halt_timeout=0.5, server_timeout=20)
    server.cut_off()
    node.process.terminate()
    assert node.wait_exit() == 1
    assert re.search("left behind: /Main/move .* is stuck", node.log) and server.live
    server.reconnect()
    server.wait_goal(0, "canceled")


def test_a_short_break_in_the_link_fails_nothing(running, server_process):
    server = server_process("move")
    node = running(server)
    server.cut_off()
    server.finish(server.goals[0])
    server.wait_goal(0, "succeeded")
    server.reconnect()
    assert node.wait_end().run.state == "SUCCESS"


def test_a_frozen_server_that_is_still_in_the_graph_makes_stop_fail(running, server_process):
    server = server_process("move")
    node = running(server, halt_timeout=0.5)
    server.freeze()
    assert not node.stop().success
    server.thaw()
    server.wait_goal(0, "canceled")


def test_a_server_that_restarts_in_mid_goal_fails_the_leaf_and_serves_the_next(
    running, server_process
):
    # The killed server stays in the graph for its lease, so the name never lacks a server.
    first = server_process("move", lease=4)
    node = running(first)
    first.kill()
    second = server_process("move", duration=0)

    assert_fails(node, "move", f"{LOST}|restart|know")
    assert not second.goals
    assert node.run().run.state == "SUCCESS"


def test_a_stranger_on_the_name_cannot_vouch_for_a_goal_it_never_had(running, server_process):
    owner = server_process("move", on_cancel="ignore")
    node = running(owner, halt_timeout=1.5)
    stranger = server_process("move")
    node.wait_ticks(100)
    assert not node.stop().success
    assert owner.live and not stranger.goals


@pytest.mark.parametrize("leaves", ["owner", "refuser"])
def test_of_two_servers_only_the_loss_of_the_one_with_the_goal_counts(
    executor, server_process, leaves
):
    owner, refuser = server_process("move", lease=2), server_process("move", lease=2, reject=True)
    # Fast DDS often fails to find a server again that has not forgotten the node too.
    node = executor(work("move"), lease=2)

    def reaches_both():
        node.stop()
        node.start()
        node.wait_ticks(30)
        return any(goal.live and goal.id in {g.id for g in refuser.goals} for goal in owner.goals)

    wait_for(reaches_both, "a goal to reach both servers")
    if leaves == "owner":
        owner.cut_off()
        assert_fails(node, "move", LOST)
        assert not node.stop().success
        owner.reconnect()
        wait_for(lambda: node.stop().success, "stop to report success")
        assert not owner.live
    else:
        refuser.exit()
        node.wait_ticks(100)
        owner.finish(owner.goals[-1])
        assert node.wait_end().run.state == "SUCCESS"


@pytest.mark.parametrize(
    "second",
    [Script(cancel_time=0.5), Script(reject=True), Script(duration=0), Script(accept_after=0.5)],
    ids=["slower to cancel", "rejects", "finishes at once", "slower to accept"],
)
def test_two_servers_on_one_name_leave_no_goal_behind(executor, server_process, second):
    servers = [server_process("move"), server_process("move", script=second)]
    node = executor(work("move"))

    def reaches_both():
        # Until the node has discovered both servers, only one gets the goal.
        node.start()
        wait_for(lambda: any(len(s.goals) > n for s, n in zip(servers, before, strict=True)))
        assert node.stop().success
        assert not any(server.live for server in servers)
        before[:] = [len(server.goals) for server in servers]
        return set.intersection(*({goal.id for goal in server.goals} for server in servers))

    before = [0, 0]
    wait_for(reaches_both, "a goal to reach both servers")


def test_two_servers_that_both_accept_fail_the_leaf(executor, action_server):
    servers = [action_server("move"), action_server("move")]
    node = executor(work("move"))
    node.start()
    assert_fails(node, "move", "two servers")
    assert [server.goals[0].state for server in servers] == ["canceled"] * 2


def test_a_service_that_never_answers_fails_at_its_timeout(executor, service_server):
    service = service_server("ask", Trigger, delay=None)
    leaf = '<RosService name="ask" service="ask" type="std_srvs/srv/Trigger" server_timeout="1"/>'
    node = executor(leaf)
    node.start()
    assert_fails(node, "ask", "answer|repl")
    assert len(service.calls) == 1


def test_a_service_that_leaves_during_a_call_fails_its_leaf(executor):
    elsewhere = Graph("elsewhere")
    service = ServiceServer(elsewhere, "ask", Trigger, delay=None)
    leaf = '<RosService name="ask" service="ask" type="std_srvs/srv/Trigger" server_timeout="60"/>'
    node = executor(leaf)
    node.start()
    service.wait_call()
    elsewhere.close()
    assert_fails(node, "ask", LOST)


def test_a_script_error_halts_everything_and_fails_the_run(running, action_server):
    server, gate = action_server("move", cancel_time=0.2), action_server("gate")
    tree = f"""<ForceSuccess><Parallel>{work("move")}
        <Sequence>{work("gate")}<Script code="x := never_set + 1"/></Sequence>
        </Parallel></ForceSuccess>"""
    node = running(server, tree)

    gate.finish(gate.wait_goal(0, "executing"))

    final = node.wait_end()
    assert final.run.state == "FAILURE" and "never_set" in final.run.message
    assert not [entry for entry in final.nodes if entry.state in ("RUNNING", "HALTING")]
    assert server.goals[0].state == "canceled"


@pytest.mark.parametrize("leaf", ["Panics", "PanicsAtOnce"])
def test_a_panic_fails_only_its_leaf(executor, action_server, leaf):
    recovery = action_server("recover", duration=0)
    tree = f"<Fallback><{leaf}/>{work('recover')}</Fallback>"
    node = executor(tree, binary=example("misbehaving"))
    for _ in range(2):
        node.start()
        assert assert_fails(node, leaf, "panic").run.state == "SUCCESS"
    assert len(recovery.goals) == 2


def test_a_thread_that_ignores_its_halt_is_stuck_and_blocks_nothing(executor, action_server):
    server = action_server("move")
    tree = f"<Parallel><IgnoresHalt/>{work('move')}</Parallel>"
    node = executor(tree, {"halt_timeout": 1}, binary=example("misbehaving"))
    node.start()
    server.wait_goal(0, "executing")

    reply = node.stop()

    assert not reply.success and "IgnoresHalt" in reply.message
    assert server.goals[0].state == "canceled"
    node.write_tree(work("move"))
    assert "IgnoresHalt" in node.start().message
    server.wait_goal(1, "executing")
    node.process.terminate()
    node.wait_exit()
    assert server.goals[1].state == "canceled"


def test_a_panic_of_the_tick_thread_ends_the_run_and_its_goals(executor, action_server):
    server, gate = action_server("move", cancel_time=0.2), action_server("gate")
    tree = f"""<Parallel>{work("move")}
        <Sequence>{work("gate")}<PanicsTheTickThread/></Sequence></Parallel>"""
    node = executor(tree, binary=example("misbehaving"))
    node.start()
    server.wait_goal(0, "executing")

    gate.finish(gate.wait_goal(0, "executing"))

    final = node.wait_end()
    assert final.run.state == "FAILURE" and "the tick thread panicked" in final.run.message
    assert server.goals[0].state == "canceled"
    node.write_tree("<AlwaysSuccess/>")
    assert node.run().run.state == "SUCCESS"


def test_a_stop_whose_reply_is_lost_still_stops_and_is_logged(executor, action_server, rcl_faults):
    server, (env, faults) = action_server("move"), rcl_faults
    node = executor(work("move"), env=env)
    node.start()
    server.wait_goal(0, "executing")
    (faults / "stop").touch()
    node.stop_async()
    server.wait_goal(0, "canceled")
    node.wait_log("its reply could not be sent")
    (faults / "stop").unlink()
    assert node.stop().success


@pytest.mark.parametrize("thread", ["ros-control", "ros-data"])
def test_a_failed_wait_ends_the_node_and_its_goals(executor, action_server, rcl_faults, thread):
    server, (env, faults) = action_server("move"), rcl_faults
    node = executor(work("move"), {"halt_timeout": 1}, env=env)
    node.start()
    server.wait_goal(0, "executing")
    (faults / thread).touch()
    assert node.wait_exit() == 1
    assert f"the thread {thread} has died" in node.log
    assert server.goals[0].state == "canceled"


def test_a_failed_wait_of_the_main_thread_does_not_leave_the_node_deaf(
    executor, action_server, rcl_faults
):
    server, (env, faults) = action_server("move"), rcl_faults
    node = executor(work("move"), env=env)
    node.start()
    server.wait_goal(0, "executing")
    (faults / "bt_exec").touch()
    node.wait_ticks(50)
    assert node.stop().success
    assert server.goals[0].state == "canceled"
