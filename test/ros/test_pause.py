"""Pauses, steps, breakpoints, forced results and entries, through the services and the commands."""

import signal
import subprocess

import pytest
import yaml
from harness import Script, binary, wait_for, work
from harness.topics import Sensor, level
from harness.waiting import PATIENCE
from rcl_interfaces.msg import Parameter, ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters, SetParameters
from std_srvs.srv import Trigger
from test_navigator import TREE

ASK = '<RosService name="ask" service="ask" type="std_srvs/srv/Trigger" response.message="{said}"/>'


def command(*arguments, code=0):
    """What `bt_exec` prints."""
    done = subprocess.run(
        [binary(), *arguments], capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode == code, done
    return (done.stderr if code else done.stdout).rstrip("\n")


def change(node, service, name, **value):
    request = SetParameters.Request(
        parameters=[Parameter(name=name, value=ParameterValue(**value))]
    )
    return node.graph.call(SetParameters, f"{node.name}/{service}", request).results[0]


def read(node, name):
    request = GetParameters.Request(names=[name])
    (value,) = node.graph.call(GetParameters, f"{node.name}/get_entries", request).values
    assert value.type == ParameterType.PARAMETER_STRING, value.string_value
    return value.string_value


def entry(node, name):
    return yaml.safe_load(read(node, name))


def test_a_pause_cancels_the_goals_and_a_resume_sends_the_same_ones(executor, action_server):
    done, left, right = (action_server(name, cancel_time=0.3) for name in ("done", "left", "right"))
    done.script = Script(duration=0)
    tree = f"""<Sequence>{work("done")}<Script code="far := 1"/><Parallel>
        {work("left", **{"goal.amount": "{far}"})}{work("right")}<Script code="far = 2"/>
        </Parallel></Sequence>"""
    node = executor(tree)
    node.start()
    goals = [server.wait_goal(0, "executing") for server in (left, right)]
    assert node.call("pause").success
    assert [goal.state for goal in goals] == ["canceled"] * 2
    paused = node.wait_status(lambda status: status.run.state == "PAUSED")
    assert paused["left"].message == "RUNNING: interrupted by the pause"
    assert node.wait_statuses(2).tick == paused.tick and len(left.goals) == 1

    assert node.call("resume").success
    for server in (left, right):
        server.finish(server.wait_goal(1, "executing"))
    assert node.wait_end().run.state == "SUCCESS"
    assert [goal.request.amount for goal in left.goals] == [1, 1] and len(done.goals) == 1


def test_a_goal_that_succeeds_during_the_pause_keeps_its_result(executor, action_server):
    server = action_server("move", on_cancel="finish", result={"error_code": 7})
    node = executor(work("move", **{"result.error_code": "{code}"}))
    node.start()
    server.wait_goal(0, "executing")
    assert node.call("pause").success and node.call("resume").success
    assert node.wait_end().run.state == "SUCCESS"
    assert (entry(node, "code"), len(server.goals)) == (7, 1)


def test_a_goal_that_is_accepted_only_after_the_pause_came_is_cancelled(executor, action_server):
    server = action_server("move", accept_after=None)
    node = executor(work("move"), {"server_timeout": 60, "halt_timeout": 60})
    node.start()
    goal, reply = server.wait_goal(0), node.call_async("pause")
    node.wait_status(lambda status: status.run.message == "RUNNING: pausing")
    assert not reply.done()
    server.accept(goal)
    assert reply.result(PATIENCE).success and goal.state == "canceled"


@pytest.mark.parametrize("answered", ["during the pause", "after the resume"])
def test_no_service_is_called_twice(executor, service_server, answered):
    server = service_server("ask", Trigger, {"success": True, "message": "yes"}, delay=None)
    is_late = answered == "after the resume"
    node = executor(ASK, {"server_timeout": 60, "halt_timeout": 0.2 if is_late else 60})
    node.start()
    call, reply = server.wait_call(), node.call_async("pause")
    node.wait_log("paused")
    if not is_late:
        server.answer(call)
    assert reply.result(PATIENCE).success != is_late
    assert node.call("resume").success
    if is_late:
        server.answer(call)
    assert node.wait_end().run.state == "SUCCESS"
    assert (entry(node, "said"), len(server.calls)) == ("yes", 1)


def test_a_pause_names_a_goal_that_will_not_end_and_no_second_one_is_sent(executor, action_server):
    server = action_server("move", on_cancel="refuse")
    node = executor(work("move"), {"halt_timeout": 0.3})
    node.start()
    goal = server.wait_goal(0, "executing")
    reply = node.call("pause")
    assert not reply.success and reply.message.startswith(
        "paused, but /Main/move on /move is stuck"
    )
    assert node.call("resume").success
    node.wait_ticks(20)
    server.finish(goal)
    assert node.wait_end().run.state == "SUCCESS" and len(server.goals) == 1


@pytest.mark.parametrize("how", ["stop", "signal"])
def test_a_paused_run_can_be_ended_and_then_cleans_up(executor, action_server, how):
    move, stow = action_server("move"), action_server("stow", duration=0)
    node = executor(f"<Finally>{work('move')}{work('stow')}</Finally>")
    node.start()
    move.wait_goal(0, "executing")
    assert node.call("pause").success and not stow.goals
    if how == "stop":
        assert node.stop().success
    else:
        node.signal(signal.SIGINT)
        assert node.wait_exit() == 0
    assert ([goal.state for goal in stow.goals], len(move.goals)) == (["succeeded"], 1)


@pytest.mark.parametrize(("last", "goals"), [(1.0, 2), (0.0, 1)])
def test_a_resume_judges_a_guard_as_it_stands(graph, executor, action_server, last, goals):
    sensor, server = Sensor(graph, None, 10), action_server("move")
    guard = level('max_age="inf" condition="msg.data > 0.5"')
    seen = level('wait="60" condition="msg.data > 0.5"', name="seen")
    node = executor(
        f"<Sequence>{seen}<ReactiveSequence>{guard}{work('move')}</ReactiveSequence></Sequence>"
    )
    node.start()
    sensor.connect()
    sensor.send(1)
    server.wait_goal(0, "executing")
    assert node.call("pause").success
    sensor.send(0, 1, 0, last)
    node.wait_statuses(2)
    server.script = Script(duration=0)
    assert node.call("resume").success
    assert node.wait_end().run.state == ("SUCCESS" if last else "FAILURE")
    assert len(server.goals) == goals


def test_timers_and_waits_stand_still(graph, executor):
    sensor = Sensor(graph, 0.0)
    wait = level('wait="2" max_age="60" condition="msg.data > 0.5"')
    node = executor(
        f'<Timeout msec="2000"><Sequence>{wait}<Log message="on"/></Sequence></Timeout>'
    )
    assert change(node, "set_breakpoints", "Log", bool_value=True).successful
    node.start()
    assert node.call("pause").success
    # They come every half second.
    node.wait_statuses(7)
    assert node.call("resume").success
    node.wait_ticks(3)
    sensor.value = 1.0
    node.wait_status(lambda status: status.run.message.startswith("PAUSED: before /Main/Timeout"))
    assert node.call("resume").success and node.wait_end().run.state == "SUCCESS"


def test_a_python_leaf_is_called_again_only_if_it_takes_its_halt(executor, tmp_path):
    (tmp_path / "skills.py").write_text(f"""
import pathlib, time
HERE = pathlib.Path({str(tmp_path)!r})

def count(name):
    with open(HERE / name, "a") as calls:
        calls.write("x")

def deaf():
    count("deaf")
    while not (HERE / "go").exists():
        time.sleep(0.01)

def heedful(halt):
    count("heedful")
    if not (HERE / "go").exists():
        halt.wait()
        (HERE / "go").touch()
""")
    nodes = tmp_path / "nodes.yaml"
    nodes.write_text("Deaf: {python: skills.deaf}\nHeedful: {python: skills.heedful}\n")
    node = executor("<Parallel><Deaf/><Heedful/></Parallel>", {"nodes": [str(nodes)]})
    node.start()
    calls = [tmp_path / "deaf", tmp_path / "heedful"]
    wait_for(lambda: all(file.exists() for file in calls), "both calls")
    assert node.call("pause").success and node.call("resume").success
    assert node.wait_end().run.state == "SUCCESS"
    assert [file.read_text() for file in calls] == ["x", "xx"]


def test_the_commands_debug_a_mission(executor, action_server):
    move, pick = action_server("move", duration=0), action_server("pick", cancel_time=0.2)
    tree = f"""<Sequence><Script code="at := pose(1, 2, 0)"/>
        {work("move", **{"goal.amount": "{at.position.x}"})}{work("pick")}<Log message="done"/>
        </Sequence>"""
    node = executor(tree)
    assert command("break", "move").startswith("breakpoint at /Main/Sequence/move (")
    assert "did you mean `pick`?" in command("break", "pikc", code=1)
    assert command("start") == "started Main"
    node.wait_status(lambda status: status.run.state == "PAUSED")
    assert command("status").splitlines()[1] == "  /Main/Sequence/move RUNNING: about to start"
    assert command("set", "at.position.x", "-3") == "set at.position.x to -3.0"
    assert command("get", "at.position") == "{x: -3.0, y: 2.0, z: 0.0}  # geometry_msgs/msg/Point"
    assert list(yaml.safe_load(command("get"))) == ["at"] and not move.goals

    assert "before /Main/Sequence/pick" in command("step")
    assert [goal.request.amount for goal in move.goals] == [-3] and not pick.goals
    assert command("resume") == "resumed"
    goal = pick.wait_goal(0, "executing")
    assert command("force", "pick", "success") == "/Main/Sequence/pick gives SUCCESS"
    assert goal.state == "canceled" and node.wait_end().run.state == "SUCCESS"
    assert command("break", "--clear") == "no breakpoints"
    assert command("pause", code=1) == "error: no run is on"
    for said in ("set a breakpoint at move", "set at.position.x to -3.0", "pick to SUCCESS"):
        node.wait_log(said)


def test_a_command_names_the_executors_that_it_could_have_meant(executor):
    executor("<AlwaysSuccess/>", namespace="/robot")
    assert command("pause", code=2).endswith("name one of these with --node: /robot/bt_exec")
    assert command("stop", "--node", "/robot/bt_exec") == "no run was on"


def test_an_entry_of_megabytes_is_read_whole_and_written_back(executor):
    node = executor('<Sleep msec="600000"/>', {"blackboard.data": [0.5]})
    node.start()
    data = [index / 7 for index in range(50_000)]
    typed = {"type": ParameterType.PARAMETER_DOUBLE_ARRAY, "double_array_value": data}
    assert change(node, "set_entries", "data", **typed).successful
    assert change(node, "set_entries", "data", string_value=read(node, "data")).successful
    assert read(node, "data") == str(data) and entry(node, "data[49999]") == data[-1]


def test_no_overrides_leaves_pausing_and_reading(executor, action_server):
    server = action_server("move")
    node = executor(work("move"), {"no_overrides": True, "blackboard.far": 1.0})
    node.start()
    goal = server.wait_goal(0, "executing")
    for service, name, value in [("force", "move", "success"), ("set_entries", "far", "2")]:
        result = change(node, service, name, string_value=value)
        assert not result.successful and "`no_overrides` is set" in result.reason
    assert entry(node, "far") == 1.0 and not goal.cancels
    assert node.call("pause").success


@pytest.mark.parametrize("how", ["resume", "cancel", "new goal"])
def test_the_navigator_can_be_paused(graph, navigator, world, how):
    node = navigator(TREE)
    navigation = node.send(3.0)
    first = world.driving_to(3.0)
    assert graph.call(Trigger, "/bt_navigator/pause").success and not first.live
    if how == "cancel":
        navigation.cancel()
        assert navigation.wait() == "canceled" and len(world.controller.goals) == 1
        return
    if how == "new goal":
        navigation = node.send(5.0)
        wait_for(lambda: navigation.feedback, "feedback on the new goal")
        assert graph.call(Trigger, "/bt_navigator/pause").success
    assert len(world.controller.goals) == 1
    assert graph.call(Trigger, "/bt_navigator/resume").success
    second = world.controller.wait_goal(1, "executing")
    assert world.driving_to(5.0 if how == "new goal" else 3.0) is second
    world.controller.finish(second)
    assert navigation.wait() == "succeeded"
