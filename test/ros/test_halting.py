"""The halting rules, judged by what the servers saw."""

import pytest
from bt_exec_test_interfaces.action import Work
from harness import ActionClient, wait_for, work
from std_msgs.msg import String
from std_srvs.srv import Trigger

# Long enough that nothing becomes stuck, or is given up on, unless a test says so.
PATIENT = {"halt_timeout": 60, "server_timeout": 60}
CALL = '<RosService name="call" service="call" type="std_srvs/srv/Trigger" {}/>'


def switched(tree: str) -> str:
    """Runs a tree beside a goal on the action `switch`, whose feedback sets the key `on`."""
    switch = work("switch", **{"feedback.count": "{on}"})
    return f"""<Sequence><Script code="on := 0"/>
        <Parallel success_count="1" failure_count="1">{switch}{tree}</Parallel></Sequence>"""


def preempting(new, old):
    """Runs `old` until the switch is turned on, and then `new`, which is ticked first."""
    return switched(f"""<ReactiveFallback>
        <ReactiveSequence><ScriptCondition code="on == 1"/>{new}</ReactiveSequence>
        {old}</ReactiveFallback>""")


@pytest.fixture
def turn(action_server):
    """turn(value) sets the key `on` in a `switched` tree."""
    # Feedback is repeated, since the first may be published before the leaf is listening.
    feedback = {"count": 0}
    action_server("switch", feedback=feedback, feedback_period=0.02)
    return lambda value=1: feedback.update(count=value)


@pytest.fixture
def preempt(executor, action_server, turn):
    """preempt(new) switches to `new` from a goal that goes on canceling until the test ends it."""

    def preempt(new, **params):
        old = action_server("old", cancel_time=None)
        node = executor(preempting(new, work("old")), PATIENT | params)
        node.start()
        old.wait_goal(0, "executing")
        turn()
        old.wait_goal(0, "canceling")
        return node, old

    return preempt


def test_a_goal_halted_before_acceptance_is_cancelled_and_no_other(executor, action_server, graph):
    server = action_server("move", accept_after=None)
    other_client = ActionClient(graph.node, Work, "move")
    wait_for(other_client.server_is_ready)
    other_client.send_goal_async(Work.Goal(label="someone else's"))
    theirs = server.wait_goal(0)
    server.accept(theirs)
    node = executor(work("move"), PATIENT)
    node.start()
    ours = server.wait_goal(1)

    stopping = node.stop_async()
    node.wait_node("move", "HALTING")
    node.wait_statuses(3)
    assert not stopping.done(), "a goal that is unknown to its server may yet be accepted"
    server.accept(ours)

    assert stopping.result(20).success
    assert ours.state == "canceled"
    assert theirs.state == "executing" and not theirs.cancels


def test_a_goal_halted_before_it_is_rejected_has_ended(executor, action_server):
    server = action_server("move", accept_after=None, reject=True)
    node = executor(work("move"), PATIENT)
    node.start()
    goal = server.wait_goal()
    stopping = node.stop_async()
    node.wait_node("move", "HALTING")
    server.accept(goal)
    assert stopping.result(20).success


def test_a_goal_accepted_after_the_timeout_is_cancelled_before_the_next(executor, action_server):
    slow, recovery = action_server("slow", accept_after=None), action_server("recover", duration=0)
    tree = f"<Fallback>{work('slow', server_timeout=1)}{work('recover')}</Fallback>"
    node = executor(tree, PATIENT)
    node.start()
    goal = slow.wait_goal()
    node.wait_node("recover", "RUNNING")
    node.wait_ticks(20)
    assert not recovery.goals

    slow.accept(goal)

    assert node.wait_end().run.state == "SUCCESS"
    assert goal.state == "canceled"
    assert goal.ended < recovery.goals[0].received


def test_the_old_goal_ends_before_the_new_branch_sends_its_own(preempt, action_server):
    new = action_server("new")
    node, old = preempt(work("new"))
    node.wait_node("old", "HALTING")
    waiting = node.wait_ticks(20)["new"]
    assert waiting.state == "RUNNING" and "old" in waiting.message
    assert not new.goals

    old.finish(old.goals[0], "canceled")

    assert new.wait_goal().received > old.goals[0].ended
    node.wait_status(lambda status: "halted" in status["old"].message)
    assert node.status["old"].state == "IDLE"


def test_a_waiting_leaf_sends_the_inputs_it_was_ticked_with(preempt, action_server):
    new = action_server("new")
    leaf = work("new", **{"goal.amount": "{amount}"})
    counter = '<KeepRunningUntilFailure><Script code="amount += 1"/></KeepRunningUntilFailure>'
    node, old = preempt(f"<Parallel>{leaf}{counter}</Parallel>", **{"blackboard.amount": 7})
    node.wait_ticks(20)
    old.finish(old.goals[0], "canceled")
    assert new.wait_goal().request.amount == 7


def test_a_waiting_leafs_timeout_counts_from_its_launch(preempt, action_server):
    new = action_server("new", duration=0)
    node, old = preempt(work("new", server_timeout=1))
    node.wait_ticks(130)
    old.finish(old.goals[0], "canceled")
    assert node.wait_end().run.state == "SUCCESS"
    assert len(new.goals) == 1


def test_a_leaf_halted_while_it_waits_never_sends_its_goal(preempt, action_server):
    new = action_server("new")
    node, old = preempt(work("new"))
    stopping = node.stop_async()
    node.wait_status(lambda status: "halted" in status["new"].message)
    old.finish(old.goals[0], "canceled")
    assert stopping.result(20).success
    assert not new.goals


def test_an_urgent_leaf_does_not_wait(preempt, action_server):
    brake = action_server("brake")
    _, old = preempt(work("brake", urgent="true"))
    brake.wait_goal()
    assert old.goals[0].live


def test_publishing_does_not_wait(preempt, graph):
    heard = graph.record(String, "say")
    _, old = preempt('<RosPublish topic="say" type="std_msgs/msg/String" msg.data="stop"/>')
    assert wait_for(lambda: heard)[0].data == "stop"
    assert old.goals[0].live


def test_a_second_halt_does_not_wait_for_the_first(executor, action_server, turn):
    first, second = action_server("first", cancel_time=None), action_server("second")
    branches = "".join(
        f"""<Fallback><ReactiveSequence><ScriptCondition code="on &lt; {limit}"/>{work(name)}
            </ReactiveSequence><Sleep msec="600000"/></Fallback>"""
        for limit, name in ((1, "first"), (2, "second"))
    )
    node = executor(switched(f"<Parallel>{branches}</Parallel>"), PATIENT)
    node.start()
    first.wait_goal(0, "executing")
    second.wait_goal(0, "executing")
    turn(1)
    first.wait_goal(0, "canceling")
    turn(2)
    second.wait_goal(0, "canceled")
    assert first.goals[0].live


def test_all_goals_are_cancelled_together_and_stop_waits_for_the_last(executor, action_server):
    server = action_server("move", cancel_time=None)
    leaves = "".join(work("move", name=f"move{index}") for index in range(8))
    node = executor(f"<Parallel>{leaves}</Parallel>", PATIENT)
    node.start()
    server.wait_goal(7, "executing")

    stopping = node.stop_async()
    *others, last = [server.wait_goal(index, "canceling") for index in range(8)]
    for goal in others:
        server.finish(goal, "canceled")
    node.wait_status(lambda status: [n.state for n in status.nodes].count("HALTING") == 1)
    assert not stopping.done()
    assert not node.try_start().success
    server.finish(last, "canceled")

    assert stopping.result(20).success
    assert node.wait_end().run.state == "STOPPED"
    node.start()
    server.wait_goal(15, "executing")


def test_every_caller_of_stop_waits_for_the_goal(executor, action_server):
    server = action_server("move", cancel_time=None)
    node = executor(work("move"), PATIENT)
    node.start()
    goal = server.wait_goal(0, "executing")
    first = node.stop_async()
    node.wait_node("move", "HALTING")
    second = node.stop_async()
    node.wait_statuses(2)
    assert not first.done() and not second.done()
    server.finish(goal, "canceled")
    assert first.result(20).success and second.result(20).success


def test_a_run_is_not_over_until_its_halted_goals_are(executor, action_server):
    winner, loser = action_server("winner"), action_server("loser", cancel_time=None)
    tree = f'<Parallel success_count="1">{work("winner")}{work("loser")}</Parallel>'
    node = executor(tree, PATIENT)
    node.start()
    goal = loser.wait_goal(0, "executing")
    winner.finish(winner.wait_goal(0, "executing"))
    node.wait_node("loser", "HALTING")
    assert node.wait_statuses(2).run.state == "RUNNING"
    loser.finish(goal, "canceled")
    assert node.wait_end().run.state == "SUCCESS"


def test_stop_gives_up_at_the_limit_and_names_only_the_goal_that_is_left(executor, action_server):
    slow, quick = action_server("slow", cancel_time=None), action_server("quick")
    node = executor(f"<Parallel>{work('slow')}{work('quick')}</Parallel>", {"halt_timeout": 1})
    node.start()
    slow.wait_goal(0, "executing")
    quick.wait_goal(0, "executing")

    reply = node.stop()

    assert not reply.success
    assert "slow" in reply.message and "quick" not in reply.message
    assert not node.stop().success
    slow.finish(slow.goals[0], "canceled")
    wait_for(lambda: node.stop().success, "stop to report success")


def test_a_leafs_own_halt_timeout_applies(executor, action_server):
    server = action_server("move", cancel_time=None)
    node = executor(work("move", halt_timeout=0.2), PATIENT)
    node.start()
    server.wait_goal(0, "executing")
    assert not node.stop().success


def test_a_stuck_goal_fails_the_runs_other_leaves_unless_urgent(preempt, action_server):
    new, brake = action_server("new"), action_server("brake", duration=0)
    tree = f"<Fallback>{work('new')}{work('brake', urgent='true')}</Fallback>"
    node, _ = preempt(tree, halt_timeout=1)
    final = node.wait_end()
    assert final["new"].state == "FAILURE" and "old" in final["new"].message
    assert not new.goals
    assert brake.goals[0].state == "succeeded"


def test_in_later_runs_a_stuck_goal_holds_up_only_its_own_server(executor, action_server):
    stuck, other = action_server("arm", cancel_time=None), action_server("base", duration=0)
    node = executor(work("arm", name="reach"), {"halt_timeout": 0.2})
    node.start()
    goal = stuck.wait_goal(0, "executing")
    assert not node.stop().success
    node.write_tree(f"<Sequence>{work('base')}{work('/arm', name='again')}</Sequence>")

    assert "reach" in node.start().message
    final = node.wait_end()

    assert other.goals[0].state == "succeeded"
    assert final["again"].state == "FAILURE" and "reach" in final["again"].message
    assert len(stuck.goals) == 1
    stuck.finish(goal, "canceled")
    wait_for(lambda: node.stop().success, "stop to report success")
    assert "reach" not in node.start().message
    stuck.wait_goal(1)


def test_an_earlier_goals_result_and_feedback_change_nothing(executor, action_server):
    server = action_server("move", deliver_result=False, result={"error_code": 9})
    echo = action_server("echo", duration=0)
    outputs = {"feedback.count": "{seen}", "result.error_code": "{seen}"}
    tree = f"""<Sequence><Parallel success_count="1">{work("move", **outputs)}{work("gate")}
        </Parallel>{work("echo", **{"goal.amount": "{seen}"})}</Sequence>"""
    gate = action_server("gate")
    node = executor(tree, PATIENT | {"blackboard.seen": 1})
    node.start()
    earlier = server.wait_goal(0, "executing")
    assert node.stop().success
    node.start()
    server.wait_goal(1, "executing")

    server.send_feedback(earlier, count=9)
    server.deliver_result(earlier)

    assert node.wait_ticks(20)["move"].state == "RUNNING"
    gate.finish(wait_for(lambda: [goal for goal in gate.goals if goal.running])[0])
    assert echo.wait_goal().request.amount == 1


def test_a_halted_call_holds_up_the_next_goal_until_its_reply(
    executor, action_server, service_server, turn
):
    service, new = service_server("call", Trigger, delay=None), action_server("new")
    node = executor(preempting(work("new"), CALL.format("")), PATIENT)
    node.start()
    call = service.wait_call()
    turn()
    node.wait_node("call", "HALTING")
    node.wait_ticks(20)
    assert not new.goals
    service.answer(call)
    assert new.wait_goal().received > call.answered


def test_a_halted_call_is_dropped_at_its_timeout(executor, service_server):
    service = service_server("call", Trigger, delay=None)
    node = executor(CALL.format('server_timeout="2"'), PATIENT)
    node.start()
    service.wait_call()
    assert node.stop().success
    node.wait_log("/call")
    assert len(service.calls) == 1
