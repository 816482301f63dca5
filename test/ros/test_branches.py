"""Parallel branches and Finally, under default timeouts, judged by what the servers saw."""

import signal

import pytest
from harness import wait_for, work
from std_srvs.srv import Trigger

DONE = {"success": True}
OPEN = '<RosService name="open" service="open" type="std_srvs/srv/Trigger"/>'
BEAT = '<RosService name="beat" service="beat" type="std_srvs/srv/Trigger"/>'


def test_a_stuck_cancel_in_one_branch_neither_delays_nor_fails_another(
    executor, action_server, service_server
):
    arm, beat = action_server("arm", cancel_time=None), service_server("beat", Trigger, DONE)
    gate = action_server("gate")
    node = executor(f"""<Parallel>
        <Repeat num_cycles="-1"><Sequence>{BEAT}<Sleep msec="20"/></Sequence></Repeat>
        <Parallel success_count="1" failure_count="1">{work("gate")}{work("arm")}</Parallel>
        </Parallel>""")
    node.start()
    arm.wait_goal(0, "executing")
    gate.finish(gate.wait_goal(0, "executing"))
    arm.wait_goal(0, "canceling")

    for stage in ("halting", "stuck"):
        if stage == "stuck":
            node.wait_log("is stuck")
        calls = len(beat.calls)
        wait_for(lambda calls=calls: len(beat.calls) > calls + 3, f"calls while the arm is {stage}")
        assert ("is stuck" in node.log) == (stage == "stuck")
    assert node.status.run.state == "RUNNING"


@pytest.mark.parametrize("ending", ["stop", "signal", "failure"])
def test_the_second_child_runs_to_its_end_after_the_first_childs_goal(
    executor, action_server, service_server, ending
):
    drive, stow = action_server("drive", cancel_time=0.3), action_server("stow", duration=0.2)
    gate, gripper = action_server("gate"), service_server("open", Trigger, DONE)
    cleanup = f"<Sequence>{OPEN}{work('stow')}</Sequence>"
    node = executor(
        f"<Parallel>{work('gate')}<Finally>{work('drive')}{cleanup}</Finally></Parallel>"
    )
    node.start()
    goal, other = drive.wait_goal(0, "executing"), gate.wait_goal(0, "executing")

    if ending == "stop":
        assert node.stop().success
    elif ending == "signal":
        node.signal(signal.SIGTERM)
        assert node.wait_exit() == 0
    else:
        gate.finish(other, "aborted")
        assert node.wait_end().run.state == "FAILURE"

    assert (goal.state, stow.goals[0].state) == ("canceled", "succeeded")
    assert goal.ended < gripper.calls[0].received < stow.goals[0].received


def test_a_cleanup_that_outlasts_the_halt_timeout_is_cancelled(executor, action_server):
    drive, stow = action_server("drive"), action_server("stow")
    node = executor(f"<Finally>{work('drive')}{work('stow')}</Finally>", {"halt_timeout": 1})
    node.start()
    drive.wait_goal(0, "executing")
    assert node.stop().success
    assert stow.goals[0].state == "canceled"
    assert "/Main/Finally/stow was halted" in node.log


def test_a_stop_answers_while_a_silent_server_holds_up_a_cleanup(
    executor, server_process, action_server
):
    drive, stow = server_process("drive"), action_server("stow", duration=0)
    node = executor(f"<Finally>{work('drive')}{work('stow')}</Finally>", {"halt_timeout": 1})
    node.start()
    drive.wait_goal(0, "executing")
    drive.freeze()

    reply = node.stop()

    assert not reply.success and "/drive" in reply.message and "cleanup" in reply.message
    assert not stow.goals
    drive.thaw()
    assert drive.wait_goal(0, "canceled").ended < stow.wait_goal(0, "succeeded").received
    assert node.wait_end().run.state == "STOPPED"
    assert node.stop().success


def test_a_stuck_goal_fails_the_cleanups_goals_unless_they_are_urgent(executor, action_server):
    drive, stow = action_server("drive", on_cancel="refuse"), action_server("stow")
    brake = action_server("brake", duration=0)
    cleanup = f"<Fallback>{work('stow')}{work('brake', urgent='true')}</Fallback>"
    node = executor(f"<Finally>{work('drive')}{cleanup}</Finally>", {"halt_timeout": 1})
    node.start()
    drive.wait_goal(0, "executing")
    assert not node.stop().success
    assert (stow.goals, brake.goals[0].state) == ([], "succeeded")
