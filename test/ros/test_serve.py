"""A tree as an action server."""

import signal

import pytest
from action_msgs.msg import GoalStatus
from bt_exec_test_interfaces.action import Work
from builtin_interfaces.msg import Duration
from harness import WORK, ActionClient, Script, wait_for, work

SERVE = {"serve.action": "job", "serve.type": WORK}


def resolved(future):
    wait_for(future.done, "the served action to answer")
    return future.result()


def answer(client, ask):
    """Asks on the spinning thread. rclpy can lose an answer that comes while another still asks."""
    (future,) = resolved(client._node.executor.create_task(lambda: [ask()]))
    return resolved(future)


@pytest.fixture
def send(graph):
    """send(**fields) sends a goal to `job` and returns its handle. `send.feedback` collects."""
    client = ActionClient(graph.node, Work, "job")

    def send(**fields):
        wait_for(client.server_is_ready, "the served action")
        goal, collect = Work.Goal(**fields), lambda got: send.feedback.append(got.feedback)
        return answer(client, lambda: client.send_goal_async(goal, collect))

    send.feedback = []
    return send


def outcome(handle):
    return answer(handle._action_client, handle.get_result_async)


def test_a_goal_runs_the_tree_with_its_fields_feedback_and_result(executor, action_server, send):
    server = action_server("move", result={"error_code": 7})
    ports = {"goal.amount": "{far}", "feedback.count": "{steps}", "result.error_code": "{code}"}
    mapping = {
        "goal": {"amount": "far"},
        "feedback": {"count": "steps"},
        "result": {"error_code": "{code}"},
    }
    executor(work("move", **ports), {**SERVE, "serve": mapping, "blackboard.far": 9.0})
    for index, amount in enumerate((2.5, -1.0)):
        handle = send(amount=amount)
        goal = server.wait_goal(index, "executing")
        assert goal.request.amount == amount
        send.feedback.clear()
        wait_for(lambda goal=goal: server.send_feedback(goal, count=4) or send.feedback, "feedback")
        assert send.feedback[0].count == 4
        server.finish(goal)
        ended = outcome(handle)
        assert ended.status == GoalStatus.STATUS_SUCCEEDED
        assert ended.result.success and ended.result.error_code == 7


def test_a_failed_tree_aborts_the_goal_with_its_result_and_reason(executor, send):
    tree = '<Sequence><Script code="code := 3"/><AlwaysFailure name="culprit"/></Sequence>'
    executor(tree, {**SERVE, "serve.result.error_code": "code"})
    ended = outcome(send())
    assert ended.status == GoalStatus.STATUS_ABORTED
    assert ended.result.error_code == 3
    assert not ended.result.success and "culprit" in ended.result.message


def test_a_result_that_does_not_fit_aborts_the_goal(executor, send):
    executor("""<Script code="code := 'none'"/>""", {**SERVE, "serve.result.error_code": "code"})
    ended = outcome(send())
    assert ended.status == GoalStatus.STATUS_ABORTED and "error_code" in ended.result.message


def test_a_tree_that_does_not_load_aborts_the_goal(executor, send):
    executor("<Nonsense/>", SERVE)
    ended = outcome(send())
    assert ended.status == GoalStatus.STATUS_ABORTED and "Nonsense" in ended.result.message


def test_a_second_goal_is_rejected_while_one_runs(executor, action_server, send):
    server = action_server("move")
    node = executor(work("move"), SERVE)
    first = send()
    goal = server.wait_goal(0, "executing")
    assert not send().accepted and not node.try_start().success
    server.finish(goal)
    assert outcome(first).status == GoalStatus.STATUS_SUCCEEDED
    assert len(server.goals) == 1


def test_a_cancel_is_confirmed_only_once_a_stuck_goal_has_ended(executor, action_server, send):
    server = action_server("move", cancel_time=None)
    node = executor(work("move"), {**SERVE, "halt_timeout": 0.2})
    handle = send()
    result = handle.get_result_async()
    goal = server.wait_goal(0, "executing")
    assert resolved(handle.cancel_goal_async()).goals_canceling
    server.wait_goal(0, "canceling")
    node.wait_end()
    seen = len(node.statuses)
    wait_for(lambda: len(node.statuses) > seen, "the next repeat of the status")
    assert not result.done()
    server.finish(goal, "canceled")
    assert resolved(result).status == GoalStatus.STATUS_CANCELED


def test_a_cancel_is_not_confirmed_if_a_server_is_lost_first(executor, action_server, send):
    server = action_server("move", cancel_time=None)
    executor(work("move"), SERVE)
    handle = send()
    server.wait_goal(0, "executing")
    handle.cancel_goal_async()
    server.wait_goal(0, "canceling")
    server.close()
    ended = outcome(handle)
    assert ended.status == GoalStatus.STATUS_ABORTED and "/move" in ended.result.message


def test_a_cancel_halts_a_leaf_that_is_still_connecting(executor, send):
    quiet = '<RosSubscribe name="quiet" topic="quiet" type="std_msgs/msg/Empty"/>'
    node = executor(quiet, {**SERVE, "discovery_time": 30})
    handle = send()
    node.wait_node("quiet", "RUNNING")
    handle.cancel_goal_async()
    assert outcome(handle).status == GoalStatus.STATUS_CANCELED


@pytest.mark.parametrize("end", [lambda node: node.stop(), lambda node: node.signal(signal.SIGINT)])
def test_a_stop_or_a_signal_aborts_the_goal(executor, action_server, send, end):
    server = action_server("move", cancel_time=0.1)
    node = executor(work("move"), SERVE)
    result = send().get_result_async()
    goal = server.wait_goal(0, "executing")
    end(node)
    assert resolved(result).status == GoalStatus.STATUS_ABORTED
    assert goal.state == "canceled"


def test_a_cancel_passes_through_two_executors(executor, action_server):
    server = action_server("move", cancel_time=0.3)
    inner = executor(work("move"), SERVE, name="inner")
    outer = executor(work("job"), name="outer")
    outer.start()
    goal = server.wait_goal(0, "executing")
    assert outer.stop().success
    assert goal.state == "canceled"
    assert [node.wait_end().run.state for node in (inner, outer)] == ["STOPPED", "STOPPED"]
    server.script = Script(duration=0)
    assert outer.run().run.state == "SUCCESS"


def test_a_served_goal_stays_open_while_a_stuck_goals_leaf_is_tried_again(executor, action_server):
    drive, arm = action_server("drive", on_cancel="refuse"), action_server("arm", duration=0)
    attempt = f'<Timeout msec="1500">{work("drive")}</Timeout>'
    tree = f'<RetryUntilSuccessful num_attempts="2">{attempt}</RetryUntilSuccessful>'
    inner = executor(tree, {**SERVE, "halt_timeout": 0.3}, name="inner")
    outer = executor(f"<Fallback>{work('job')}{work('arm')}</Fallback>", name="outer")
    outer.start()
    assert inner.wait_end().run.state == "FAILURE"
    assert outer.wait_ticks(50)["job"].state == "RUNNING" and not arm.goals
    drive.finish(drive.goals[0])
    assert outer.wait_end().run.state == "SUCCESS"
    assert drive.goals[0].ended < arm.goals[0].received


def test_an_inner_executor_that_exits_with_a_goal_left_gives_no_result(executor, action_server):
    server = action_server("move", cancel_time=None)
    inner = executor(work("move"), {**SERVE, "halt_timeout": 0.3}, name="inner")
    outer = executor(work("job"), name="outer")
    outer.start()
    server.wait_goal(0, "executing")
    inner.signal(signal.SIGTERM)
    assert inner.wait_exit() == 1
    reply = outer.stop()
    assert not reply.success and "/job" in reply.message


def test_a_goal_whose_acceptance_cannot_be_sent_never_runs(
    executor, action_server, graph, send, rcl_faults
):
    server, (env, faults) = action_server("move", duration=0), rcl_faults
    node = executor(work("move"), SERVE, env=env)
    client = ActionClient(graph.node, Work, "job")
    wait_for(client.server_is_ready, "the served action")
    (faults / "send_goal").touch()
    client.send_goal_async(Work.Goal())
    node.wait_log("its acceptance could not be sent")
    assert node.wait_statuses(1).run.state == "IDLE" and not server.goals
    (faults / "send_goal").unlink()
    assert outcome(send()).status == GoalStatus.STATUS_SUCCEEDED
    assert len(server.goals) == 1


def test_the_last_feedback_reaches_the_outer_tree(executor):
    inner = '<Sequence><Script code="i := 1"/><Sleep msec="20"/><Script code="i := 2"/></Sequence>'
    executor(inner, {**SERVE, "serve.feedback.count": "i"}, name="inner")
    job = work("job", **{"feedback.count": "{heard}"})
    attempt = f'<Script code="heard := 0"/>{job}<ScriptCondition code="heard == 2"/>'
    outer = executor(f'<Repeat num_cycles="20"><Sequence>{attempt}</Sequence></Repeat>')
    assert outer.run().run.state == "SUCCESS"


@pytest.mark.parametrize(
    ("parameter", "key", "fault"),
    [
        ("goal.amount", "distnace", "never reads `distnace`; did you mean `distance`?"),
        ("feedback.count", "stpes", "never writes `stpes`; did you mean `steps`?"),
        ("result.error_code", "{stpes}", "never writes `stpes`; did you mean `steps`?"),
    ],
)
def test_a_mistyped_key_keeps_the_tree_from_running(executor, send, parameter, key, fault):
    settings = {**SERVE, f"serve.{parameter}": key, "blackboard.distance": 9}
    node = executor('<Script code="steps := distance"/>', settings)
    assert f"`serve.{parameter}`: the tree {fault}" in node.status.run.message
    ended = outcome(send())
    assert ended.status == GoalStatus.STATUS_ABORTED and fault in ended.result.message


def test_a_key_may_be_used_in_part_in_a_subtree_or_only_by_the_client(executor, send):
    tree = """<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><SubTree ID="Inner" span="{time}" out="{code}"/></BehaviorTree>
        <BehaviorTree ID="Inner"><Script code="out := span.sec"/></BehaviorTree></root>"""
    goal, result = {"allowance": "time", "label": "echo"}, {"error_code": "code", "message": "echo"}
    executor(tree, {**SERVE, "serve": {"goal": goal, "result": result}})
    ended = outcome(send(label="hello", allowance=Duration(sec=4))).result
    assert (ended.error_code, ended.message) == (4, "hello")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"serve.action": "job"}, "serve.type"),
        ({"serve.type": WORK}, "serve.action"),
        ({**SERVE, "serve.type": "no_such/action/Thing"}, "no_such"),
        ({**SERVE, "serve.goal.amuont": "far"}, "amuont"),
        ({**SERVE, "serve.result.message": ""}, "serve.result.message"),
        ({"serve.actoin": "job"}, "did you mean `serve.action`"),
        ({**SERVE, "serve.feedbak.count": "n"}, "did you mean `serve.feedback.<name>`"),
    ],
)
def test_a_bad_configuration_is_an_error_at_start_up(executor, settings, cause):
    node = executor("<AlwaysSuccess/>", settings, wait=False)
    assert node.wait_exit() == 2
    assert cause in node.log
