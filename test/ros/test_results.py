"""What the client of a served goal or a navigation is told, where its end meets something else."""

# ruff: noqa: F811 (`send` is an imported fixture)

import pytest
from builtin_interfaces.msg import Time
from harness import Script, nav2, wait_for, work
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from test_dispatch import ABORTED, CANCELED, PREEMPTED, SUCCEEDED, document, ending
from test_navigator import TREE
from test_serve import SERVE, answer, outcome, resolved, send  # noqa: F401

EARLIER = "; still unaccounted for from an earlier run: "
CARRY = f"<Finally>{work('drive')}{work('stow')}</Finally>"
TREES = document(
    Drive=work("drive"),
    Lift=work("lift"),
    Carry=CARRY,
    CarryOn=f"<Sequence>{CARRY}{work('more')}</Sequence>",
    DriveOn=f"<Sequence>{work('drive')}{work('more')}</Sequence>",
)
MISSIONS = {
    **SERVE,
    "serve.tree_field": "label",
    "serve.trees": ["Drive", "Lift", "Carry", "CarryOn", "DriveOn"],
    "serve.preempt": True,
}
STOWING = f"<Finally>{TREE}{work('stow')}</Finally>"


def cancel(handle):
    assert answer(handle._action_client, handle.cancel_goal_async).goals_canceling


def wait_for_successor(node):
    node.wait_status(lambda status: "a new goal has asked" in status.run.message)


def test_a_goal_that_an_earlier_mission_lost_spoils_no_later_result(
    executor, server_process, action_server, send
):
    drive, lift = server_process("drive", lease=2), action_server("lift")
    node = executor(TREES, MISSIONS)
    lost = send(label="Drive")
    drive.wait_goal(0, "executing")
    drive.kill()
    status, message = ending(lost)
    assert status == ABORTED and "/drive" in message and EARLIER not in message

    cancelled = send(label="Lift")
    lift.wait_goal(0, "executing")
    cancel(cancelled)
    outcome(cancelled)
    preempted = send(label="Lift")
    lift.wait_goal(1, "executing")
    succeeded = send(label="Lift")
    lift.finish(lift.wait_goal(2, "executing"))
    for handle, expected in [
        (cancelled, (CANCELED, "cancelled")),
        (preempted, (ABORTED, PREEMPTED)),
        (succeeded, (SUCCEEDED, "succeeded")),
    ]:
        status, message = ending(handle)
        own, _, earlier = message.partition(EARLIER)
        assert (status, own) == expected
        assert earlier.startswith("/Drive/drive on /drive is not known to have ended")
    assert not node.stop().success


@nav2.needs_jazzy
def test_a_goal_that_an_earlier_navigation_lost_spoils_no_later_result(
    navigator, world, action_server, tmp_path
):
    lift = action_server("lift")
    (tmp_path / "lift.xml").write_text(document(Lift=work("lift")))
    node = navigator(TREE)
    lost = node.send(1, tmp_path / "lift.xml")
    lift.wait_goal(0, "executing")
    lift.close()
    assert lost.wait() == "aborted" and EARLIER not in lost.result.error_msg
    cancelled = node.send(2)
    world.driving_to(2)
    cancelled.cancel()
    assert cancelled.wait() == "canceled"
    assert cancelled.result.error_msg.startswith(f"cancelled{EARLIER}/Lift/lift on /lift")


@pytest.mark.parametrize("how", ["cancel", "stop", "preemption"])
@pytest.mark.parametrize(
    ("stowing", "fault"),
    [
        ({"duration": 0, "outcome": "aborted"}, "failed"),
        ({"duration": None}, "was halted"),
    ],
)
def test_a_cleanup_that_goes_wrong_is_told_of(executor, action_server, send, how, stowing, fault):
    drive = action_server("drive")
    action_server("stow", **stowing)
    action_server("lift", duration=0)
    node = executor(TREES, {**MISSIONS, "halt_timeout": 1})
    handle, told = send(label="Carry"), f", but a cleanup {fault} at /Carry/Finally/stow ("
    drive.wait_goal(0, "executing")
    if how == "cancel":
        cancel(handle)
    elif how == "stop":
        reply = node.stop()
        assert reply.success and reply.message.startswith(f"stopped{told}")
    else:
        assert ending(send(label="Lift")) == (SUCCEEDED, "")
    status, message = ending(handle)
    reason = {"cancel": "cancelled", "stop": "the run was stopped", "preemption": PREEMPTED}[how]
    assert status == (CANCELED if how == "cancel" else ABORTED)
    assert message.startswith(reason + told)
    assert node.stop().message == "no run was on"


def test_a_cleanup_that_a_stuck_goal_keeps_from_starting_is_told_of(executor, action_server, send):
    drive, stow = action_server("drive", cancel_time=None), action_server("stow")
    node = executor(TREES, {**MISSIONS, "halt_timeout": 0.3})
    handle = send(label="Carry")
    goal = drive.wait_goal(0, "executing")
    reply = node.stop()
    drive.finish(goal, "canceled")
    assert not reply.success and not stow.goals
    for message in (reply.message, ending(handle)[1]):
        assert "a cleanup failed at /Carry/Finally/stow" in message and "not launched" in message


def test_an_error_in_a_cleanup_is_told_of_once(executor, action_server, send):
    drive = action_server("drive")
    node = executor(f'<Finally>{work("drive")}<Script code="a := [1][2]"/></Finally>', SERVE)
    handle = send()
    drive.wait_goal(0, "executing")
    assert node.stop().message.startswith("stopped, but a cleanup failed at /Main/Finally/Script")
    status, message = ending(handle)
    assert status == ABORTED and message.count("/Main/Finally/Script") == 1


@nav2.needs_jazzy
def test_a_navigations_failed_cleanup_is_told_of(navigator, world, action_server):
    action_server("stow", duration=0, outcome="aborted")
    navigation = navigator(STOWING).send(1)
    world.driving_to(1)
    navigation.cancel()
    assert navigation.wait() == "canceled"
    assert navigation.result.error_msg.startswith("cancelled, but a cleanup failed at /Main/")


def test_a_cancel_of_a_goal_that_waits_for_a_paused_mission_leaves_that_as_it_is(
    executor, action_server, send
):
    drive, stow, lift = map(action_server, ("drive", "stow", "lift"))
    node = executor(TREES, MISSIONS)
    old = send(label="Carry")
    drive.wait_goal(0, "executing")
    assert node.call("pause").success
    new = send(label="Lift")
    wait_for_successor(node)
    cancel(new)
    wait_for(lambda: node.status.run.message == "PAUSED" or stow.goals, "the cancel's effect")
    assert not stow.goals and ending(new) == (CANCELED, "cancelled")

    assert node.call("resume").message == "resumed"
    drive.finish(drive.wait_goal(1, "executing"))
    stow.finish(stow.wait_goal(0, "executing"))
    assert outcome(old).status == SUCCEEDED and not lift.goals


@pytest.mark.parametrize("then", ["resume", "cancel", "deactivate"])
def test_a_cancel_of_a_goal_that_waits_for_a_paused_navigation_moves_nothing(
    graph, navigator, world, action_server, then
):
    stow = action_server("stow", duration=0)
    node = navigator(STOWING)
    old = node.send(1)
    world.driving_to(1)
    assert graph.call(Trigger, "/bt_navigator/pause").success
    for x in (2, 3):
        new = node.send(x)
        wait_for(lambda new=new: new.feedback, "feedback on the new goal")
        new.cancel()
        assert new.wait() == "canceled" and not stow.goals
    assert graph.call(Trigger, "/bt_navigator/pause").success and old.outcome is None

    if then == "resume":
        assert graph.call(Trigger, "/bt_navigator/resume").success
    elif then == "cancel":
        old.cancel()
    else:
        assert node.change("deactivate")
    assert old.wait() == ("canceled" if then == "cancel" else "aborted")
    assert (len(stow.goals), len(world.controller.goals)) == (1, 1)


def test_a_mission_that_was_stopped_is_not_called_preempted(executor, action_server, send):
    drive = action_server("drive", cancel_time=None)
    action_server("lift", duration=0)
    node = executor(TREES, {**MISSIONS, "halt_timeout": 60})
    old = send(label="Drive")
    drive.wait_goal(0, "executing")
    stop = node.stop_async()
    goal, new = drive.wait_goal(0, "canceling"), send(label="Lift")
    node.wait_statuses(5)
    drive.finish(goal, "canceled")
    assert resolved(stop).success and ending(old) == (ABORTED, "the run was stopped")
    assert outcome(new).status == SUCCEEDED


@pytest.mark.parametrize(
    ("tree", "driven", "stowed", "status", "reason"),
    [
        ("Carry", "succeeded", "succeeded", SUCCEEDED, ""),
        ("Carry", "aborted", "succeeded", ABORTED, "/Carry/Finally/drive"),
        ("Carry", "succeeded", "aborted", ABORTED, "/Carry/Finally/stow"),
        ("CarryOn", "succeeded", "succeeded", ABORTED, PREEMPTED),
    ],
)
def test_a_preemption_during_the_last_cleanup_leaves_the_mission_its_outcome(
    executor, action_server, send, tree, driven, stowed, status, reason
):
    action_server("drive", duration=0, outcome=driven)
    stow, more, lift = action_server("stow"), action_server("more"), action_server("lift")
    node = executor(TREES, {**MISSIONS, "halt_timeout": 60})
    old = send(label=tree)
    goal = stow.wait_goal(0, "executing")
    send(label="Lift")
    node.wait_status(lambda status: status.run.message.startswith("RUNNING: halting"))
    assert node.call("pause").message == "the run is ending"
    stow.finish(goal, stowed)
    ended, message = ending(old)
    assert (ended, message.partition(" (")[0]) == (status, reason)
    assert goal.ended < lift.wait_goal().received and not more.goals and len(stow.goals) == 1


def test_an_endless_last_cleanup_does_not_hold_up_a_preemption(executor, action_server, send):
    action_server("drive", duration=0)
    action_server("lift", duration=0)
    stow = action_server("stow")
    executor(TREES, {**MISSIONS, "halt_timeout": 0.5})
    old = send(label="Carry")
    goal = stow.wait_goal(0, "executing")
    assert outcome(send(label="Lift")).status == SUCCEEDED and goal.state == "canceled"
    assert ending(old)[1].startswith(f"{PREEMPTED}, but a cleanup was halted at /Carry/")


@pytest.mark.parametrize(
    ("tree", "expected", "cleanups"),
    [
        ("Drive", (SUCCEEDED, ""), 0),
        ("Carry", (SUCCEEDED, ""), 1),
        ("DriveOn", (ABORTED, PREEMPTED), 0),
    ],
)
def test_a_mission_that_succeeded_during_its_pause_is_not_called_preempted(
    executor, action_server, send, tree, expected, cleanups
):
    drive, more = action_server("drive", on_cancel="finish"), action_server("more")
    stow, _ = action_server("stow", duration=0), action_server("lift", duration=0)
    node = executor(TREES, MISSIONS)
    old = send(label=tree)
    drive.wait_goal(0, "executing")
    assert node.call("pause").success
    new = send(label="Lift")
    wait_for_successor(node)
    assert node.call("resume").success
    assert ending(old) == expected and outcome(new).status == SUCCEEDED
    assert (len(drive.goals), len(stow.goals), more.goals) == (1, cleanups, [])


def test_a_navigation_that_succeeded_during_its_pause_is_not_called_preempted(
    graph, navigator, world
):
    world.controller.script = Script(on_cancel="finish")
    node = navigator(TREE)
    old = node.send(1)
    world.driving_to(1)
    assert graph.call(Trigger, "/bt_navigator/pause").success
    new = node.send(2)
    wait_for(lambda: new.feedback, "feedback on the new goal")
    assert graph.call(Trigger, "/bt_navigator/resume").success
    assert old.wait() == "succeeded" and world.driving_to(2) and new.outcome is None


def test_a_new_goal_during_a_navigations_last_cleanup_leaves_it_its_outcome(
    navigator, world, action_server
):
    stow = action_server("stow")
    node = navigator(STOWING, {"halt_timeout": 60})
    old = node.send(1)
    world.controller.finish(world.driving_to(1))
    goal, new = stow.wait_goal(0, "executing"), node.send(2)
    wait_for(lambda: len(new.feedback) > 1, "feedback on the new goal")
    stow.finish(goal)
    assert old.wait() == "succeeded" and world.driving_to(2) and new.outcome is None


def test_a_goal_that_comes_while_the_navigators_tree_loads_takes_over(graph, navigator, world):
    clock = graph.node.create_publisher(Clock, "/clock", 1)
    # The load ends only when the clock has started.
    node = navigator(TREE, {"use_sim_time": True, "server_timeout": 60})
    old, new = node.send(1), node.send(2)
    wait_for(lambda: new.feedback, "feedback on the new goal")
    wait_for(lambda: clock.publish(Clock(clock=Time(sec=1))) or world.controller.goals, "a goal")
    assert world.driving_to(2) and old.wait() == "aborted" and len(world.controller.goals) == 1
    new.cancel()
    assert new.wait() == "canceled" and not new.live
