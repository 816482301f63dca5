"""A served action whose goals choose their trees, and preempt one another."""

# ruff: noqa: F811 (`send` is an imported fixture)

import signal
import subprocess

import pytest
from action_msgs.msg import GoalStatus
from bt_exec_test_interfaces.action import Work
from harness import ActionClient, Script, binary, wait_for, work
from test_serve import SERVE, outcome, resolved, send  # noqa: F401

ABORTED, CANCELED = GoalStatus.STATUS_ABORTED, GoalStatus.STATUS_CANCELED
SUCCEEDED = GoalStatus.STATUS_SUCCEEDED
PREEMPTED = "preempted by a newer goal"


def document(**trees):
    parts = "".join(f'<BehaviorTree ID="{id}">{body}</BehaviorTree>' for id, body in trees.items())
    return f'<root BTCPP_format="4">{parts}</root>'


DRIVE = work("drive", **{"goal.amount": "{far}"})
TREES = document(
    Drive=f'<Sequence><Script code="code := 1"/>{DRIVE}</Sequence>',
    Lift=work("lift"),
    Hidden=work("lift"),
)
DISPATCH = {
    **SERVE,
    "serve.tree_field": "label",
    "serve.trees": ["Drive", "Lift"],
    "serve.goal.amount": "far",
    "serve.result.error_code": "code",
}
PREEMPT = {**DISPATCH, "serve.preempt": True}


def ending(handle):
    ended = outcome(handle)
    return ended.status, ended.result.message


@pytest.fixture
def handover(executor, action_server, send):
    """A Lift that waits for the Drive that it has preempted, whose goal is still cancelling."""
    drive, lift = action_server("drive", cancel_time=None), action_server("lift")
    node = executor(TREES, {**PREEMPT, "halt_timeout": 60})
    old = send(label="Drive")
    drive.wait_goal(0, "executing")
    new = send(label="Lift")
    drive.wait_goal(0, "canceling")
    return node, drive, lift, old, new


def test_a_goal_chooses_its_tree_which_need_not_use_every_key(executor, action_server, send):
    drive, lift = action_server("drive", duration=0), action_server("lift", duration=0)
    executor(TREES, DISPATCH)
    ended = [outcome(send(label=name, amount=2.5)) for name in ("Lift", "Drive", "Lift")]
    assert [(one.status, one.result.error_code) for one in ended] == [
        (SUCCEEDED, code) for code in (0, 1, 0)
    ]
    assert [goal.request.amount for goal in drive.goals] == [2.5] and len(lift.goals) == 2


@pytest.mark.parametrize("with_file", [True, False])
def test_a_tree_may_come_from_the_folders(executor, send, tmp_path, with_file):
    folder = tmp_path / "missions"
    folder.mkdir()
    trees = document(Count='<SubTree ID="Part" out="{code}"/>', Part='<Script code="out := 7"/>')
    (folder / "count.xml").write_text(trees)
    settings = {**DISPATCH, "serve.trees": ["Count"], "trees": [str(folder)]}
    del settings["serve.goal.amount"]
    node = executor("<AlwaysFailure/>" if with_file else None, settings)
    command = [binary(), "check", "--params-file", node.folder / "params.yaml", "--main", "Count"]
    assert subprocess.run(command, capture_output=True, text=True, check=False).stdout == "ok\n"
    ended = outcome(send(label="Count"))
    assert (ended.status, ended.result.error_code) == (SUCCEEDED, 7)
    refusal = "there is no tree to run: set the parameter `tree` or `main_tree`"
    assert node.try_start().message == ("started Main" if with_file else refusal)


def test_a_goal_that_cannot_run_does_not_end_the_one_that_does(
    executor, action_server, send, tmp_path
):
    drive, lift = action_server("drive"), action_server("lift")
    (tmp_path / "other.xml").write_text(document(Main=work("lift")))
    (tmp_path / "missions").mkdir()
    (tmp_path / "missions/broken.xml").write_text(document(Broken="<Nonsense/>"))
    settings = {"serve.trees": ["Drive", "Lift", "Broken"], "trees": [str(tmp_path / "missions")]}
    executor(TREES, {**PREEMPT, **settings})
    running = send(label="Drive")
    goal = drive.wait_goal(0, "executing")
    for name, reason in [
        ("Lfit", "`Lfit` is not one of the served trees; did you mean `Lift`?"),
        ("Hidden", "the choices are Drive, Lift, Broken"),
        ("", "not one of the served trees"),
        (str(tmp_path / "other.xml"), "not one of the served trees"),
        (document(Main=work("lift")), "not one of the served trees"),
        ("Broken", "Nonsense"),
    ]:
        status, message = ending(send(label=name))
        assert status == ABORTED and reason in message
    assert goal.state == "executing" and not lift.goals
    drive.finish(goal)
    assert outcome(running).status == SUCCEEDED


def test_the_old_missions_goals_end_before_the_new_one_starts(handover):
    node, drive, lift, old, new = handover
    result = old.get_result_async()
    node.wait_statuses(3)
    assert not lift.goals and not result.done()
    drive.finish(drive.goals[0], "canceled")
    assert ending(old) == (ABORTED, PREEMPTED) and resolved(result).result.error_code == 1
    lift.finish(lift.wait_goal(0, "executing"))
    assert outcome(new).status == SUCCEEDED


def test_a_stuck_goal_holds_up_the_new_mission(executor, action_server, send):
    drive, lift = action_server("drive", cancel_time=None), action_server("lift", duration=0)
    node = executor(TREES, {**PREEMPT, "halt_timeout": 0.2})
    send(label="Drive")
    drive.wait_goal(0, "executing")
    new = send(label="Lift")
    node.wait_end()
    node.wait_statuses(2)
    assert not lift.goals
    drive.finish(drive.goals[0], "canceled")
    assert outcome(new).status == SUCCEEDED


def test_a_stop_during_a_preemption_starts_nothing(handover, send):
    node, drive, lift, old, new = handover
    stop = node.call_async("stop")
    node.wait_statuses(3)
    drive.finish(drive.goals[0], "canceled")
    assert resolved(stop).success
    assert ending(new) == (ABORTED, "the run was stopped") and outcome(old).status == ABORTED
    assert not lift.goals
    lift.script = Script(duration=0)
    assert outcome(send(label="Lift")).status == SUCCEEDED


def test_a_signal_during_a_preemption_starts_nothing(handover):
    node, drive, lift, old, new = handover
    results = [handle.get_result_async() for handle in (old, new)]
    node.signal(signal.SIGTERM)
    node.wait_log("SIGTERM")
    drive.finish(drive.goals[0], "canceled")
    assert [resolved(result).status for result in results] == [ABORTED, ABORTED]
    assert node.wait_exit() == 0 and not lift.goals


def test_a_cancel_of_the_new_goal_is_confirmed_once_the_old_ones_work_has_ended(handover):
    node, drive, lift, old, new = handover
    result = new.get_result_async()
    assert resolved(new.cancel_goal_async()).goals_canceling
    node.wait_statuses(3)
    assert not result.done()
    drive.finish(drive.goals[0], "canceled")
    assert resolved(result).status == CANCELED and ending(old) == (ABORTED, PREEMPTED)
    assert not lift.goals


def test_a_cancel_of_the_old_goal_leaves_the_new_one(handover):
    _, drive, lift, old, new = handover
    assert resolved(old.cancel_goal_async()).goals_canceling
    drive.finish(drive.goals[0], "canceled")
    assert outcome(old).status == CANCELED
    lift.finish(lift.wait_goal(0, "executing"))
    assert outcome(new).status == SUCCEEDED


def test_the_old_goal_is_not_called_preempted_if_its_server_is_lost(handover):
    _, drive, _, old, _ = handover
    drive.close()
    status, message = ending(old)
    assert status == ABORTED and "/drive" in message and PREEMPTED not in message


def test_a_paused_mission_is_preempted_only_at_its_resume(executor, action_server, send):
    drive, lift = action_server("drive"), action_server("lift", duration=0)
    node = executor(TREES, PREEMPT)
    old = send(label="Drive")
    drive.wait_goal(0, "executing")
    assert node.call("pause").success
    first, new = send(label="Lift"), send(label="Lift")
    assert ending(first) == (ABORTED, PREEMPTED) and not lift.goals
    assert node.call("resume").success
    assert outcome(new).status == SUCCEEDED and ending(old) == (ABORTED, PREEMPTED)
    assert len(drive.goals) == 1


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_burst_leaves_only_the_newest_running(executor, action_server, graph, is_stopped):
    drive = action_server("drive", cancel_time=0.02)
    node = executor(TREES, PREEMPT)
    client = ActionClient(graph.node, Work, "job")
    wait_for(client.server_is_ready, "the served action")
    goals = [Work.Goal(label="Drive", amount=float(number)) for number in range(40)]
    handles = []
    # A client's own queue holds ten requests.
    for start in range(0, len(goals), 8):
        sent = [client.send_goal_async(goal) for goal in goals[start : start + 8]]
        handles += map(resolved, sent)
    if is_stopped:
        assert node.stop().success
        assert {outcome(handle).status for handle in handles} == {ABORTED}
    else:
        assert {ending(handle) for handle in handles[:-1]} == {(ABORTED, PREEMPTED)}
        wait_for(lambda: drive.goals and drive.goals[-1].request.amount == 39, "the newest goal")
        drive.finish(drive.wait_goal(len(drive.goals) - 1, "executing"))
        assert outcome(handles[-1]).status == SUCCEEDED
    assert all(goal.ended for goal in drive.goals)
    assert all(a.ended < b.received for a, b in zip(drive.goals, drive.goals[1:], strict=False))


def test_a_goal_does_not_preempt_an_operators_run(executor, action_server, send):
    server = action_server("move")
    node = executor(work("move"), {**SERVE, "serve.preempt": True})
    node.start()
    goal = server.wait_goal(0, "executing")
    assert not send().accepted and goal.state == "executing"


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"serve.goal.amount": "fra"}, "no served tree reads `fra`; did you mean `far`?"),
        ({"serve.feedback.count": "cdoe"}, "no served tree writes `cdoe`; did you mean `code`?"),
        ({"serve.trees": ["Drive", "Lfit"]}, "there is no tree `Lfit`; did you mean `Lift`?"),
    ],
)
def test_a_mistyped_key_or_tree_shows_at_start_up(executor, settings, fault):
    node = executor(TREES, {**DISPATCH, **settings})
    node.wait_status(lambda status: fault in status.run.message)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({**SERVE, "serve.tree_field": "label"}, "`serve.trees`"),
        ({**SERVE, "serve.trees": ["Drive"]}, "`serve.tree_field`"),
        ({**DISPATCH, "serve.tree_field": "amount"}, "`amount` is not a string"),
        ({**DISPATCH, "serve.tree_field": "lable"}, "lable"),
        ({"serve.preempt": True}, "serve.action"),
    ],
)
def test_a_bad_configuration_is_an_error_at_start_up(executor, settings, cause):
    node = executor(TREES, settings, wait=False)
    assert node.wait_exit() == 2
    assert cause in node.log
