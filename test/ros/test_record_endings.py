"""What a recording says of how a run, its goals and its served goal ended."""

# ruff: noqa: F811 (`folder` and `send` are imported fixtures)

import signal
import subprocess

import pytest
from harness import binary, wait_for, work
from test_navigator import TREE
from test_record import folder, report, reported  # noqa: F401
from test_record_details import events, query
from test_serve import SERVE, outcome, send  # noqa: F401


def section(output, heading):
    """The lines under a heading, without their times and ticks."""
    lines = output.split(f"{heading}:\n")[1].split("\n\n")[0].splitlines()
    return [line.split(maxsplit=4)[4] for line in lines]


def first_report(folder, text):
    """The report of the first run, once it holds `text`."""
    wait_for(lambda: text in report(min(folder.iterdir())).stdout, f"{text!r} in the first report")
    return report(min(folder.iterdir())).stdout


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        (lambda node, _: node.stop(), "a stop was requested"),
        (lambda node, _: node.signal(signal.SIGTERM), "the node got SIGTERM"),
        (lambda _, handle: handle.cancel_goal_async(), "its goal was cancelled"),
    ],
    ids=["stop", "signal", "cancel"],
)
def test_says_why_a_run_was_stopped(executor, action_server, send, folder, end, reason):
    server = action_server("move")
    node = executor(work("move"), {**SERVE, "record": str(folder)})
    handle = send(label="fetch")
    server.wait_goal(0, "executing")
    end(node, handle)
    output = reported(folder, "served result")
    assert section(output, "Interventions") == [f"stopped, since {reason}"]
    goal, result = section(output, "Served goals")
    assert goal.startswith("served goal to job: {") and 'label: "fetch"' in goal
    word = "cancelled" if "cancelled" in reason else "aborted"
    assert result.startswith(f"served result, {word}: {{") and "success: false" in result


def test_a_preempted_goals_result_is_in_its_own_run(executor, action_server, send, folder):
    server = action_server("move")
    executor(work("move"), {**SERVE, "serve.preempt": True, "record": str(folder)})
    send(label="old")
    server.wait_goal(0, "executing")
    new = send(label="new")
    server.finish(server.wait_goal(1, "executing"))
    outcome(new)
    goal, result = section(reported(folder, "served result, succeeded"), "Served goals")
    assert 'label: "new"' in goal
    output = first_report(folder, "served result")
    assert section(output, "Interventions") == ["stopped, since a newer goal has preempted the run"]
    goal, result = section(output, "Served goals")
    assert 'label: "old"' in goal and result.count("preempted by a newer goal") == 1


@pytest.mark.parametrize("later_runs", [0, 2])
def test_keeps_the_result_of_a_goal_that_was_stuck(executor, action_server, folder, later_runs):
    server = action_server("move", cancel_time=None)
    node = executor(work("move"), {"record": str(folder), "halt_timeout": 0.2})
    node.start()
    goal = server.wait_goal(0, "executing")
    assert not node.stop().success
    stopped = float(reported(folder, "STOPPED").split("after ")[1].split()[0])
    for _ in range(later_runs):
        assert node.run().run.state == "FAILURE"
    reported(folder, f"run {later_runs + 1}:")
    server.finish(goal, "canceled")
    output = first_report(folder, "After the run's end")
    (late,) = section(output, "After the run's end")
    assert late.startswith("result, cancelled: {") and late.endswith("(/Main/move)")
    assert float(output.split("After the run's end:")[1].split()[0]) > stopped


def test_a_timeout_lists_its_goal_with_the_result_that_came_later(executor, action_server, folder):
    action_server("move", cancel_time=0.3)
    tree = f'<Timeout msec="2000">{work("move")}</Timeout>'
    executor(tree, {"record": str(folder)}).run()
    goal, result = reported(folder, "run 1: FAILURE").split(" 1x ")[1].splitlines()[1:3]
    assert goal.strip().startswith("move: goal to /move: {")
    assert result.strip().startswith("move: result, cancelled: {")


def test_names_a_step_and_gives_a_written_value_once(executor, folder):
    tree = '<Sequence><Sleep msec="600000"/><Script code="n += 1"/></Sequence>'
    node = executor(tree, {"record": str(folder), "blackboard.n": 0})
    node.start()
    assert node.call("pause").success
    subprocess.run([binary(), "set", "n", "41"], check=True)
    assert node.call("step").success
    assert section(reported(folder, "step"), "Interventions") == [
        "paused",
        "set n to 41",
        "step: running until the next leaf starts",
    ]


def test_keeps_a_python_leafs_calls(executor, folder, tmp_path):
    (tmp_path / "skills.py").write_text("def invert(x):\n    return {'y': 1 / x}\n")
    manifest = tmp_path / "nodes.yaml"
    manifest.write_text("Invert: {python: skills.invert, ports: {x: {type: double}, y: out}}")
    tree = '<Sequence><Invert x="4" y="{y}"/><Invert name="zero" x="0" y="{y}"/></Sequence>'
    executor(tree, {"record": str(folder), "nodes": [str(manifest)]}).run()
    request, reply = reported(folder, "run 1: FAILURE").split(" 1x ")[1].splitlines()[1:3]
    assert request.strip() == "request to skills.invert: {x: 0}"
    assert reply.strip().startswith("no reply: ") and "ZeroDivisionError" in reply
    assert [one.get("value") for one in events(folder)] == [{"x": 4}, {"y": 0.25}, {"x": 0}, None]
    assert "reply, answered: {y: 0.25}" in query(folder, "--calls", "/").stdout


def test_lists_each_goal_that_a_navigation_worked_for(navigator, world, folder):
    node = navigator(TREE, {"record": str(folder)})
    node.send(1)
    world.driving_to(1)
    node.send(2)
    world.driving_to(2)
    assert node.change("deactivate")
    output = reported(folder, "deactivated\n")
    assert section(output, "Interventions") == ["stopped, since the navigator was deactivated"]
    wait_for(lambda: reported(folder, "STOPPED").count("served result") == 2)
    first, second, old, new = section(reported(folder, "STOPPED"), "Served goals")
    assert "x: 1," in first and "x: 2," in second
    assert "preempted by a newer goal" in old and "the navigator was deactivated" in new
