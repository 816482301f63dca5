"""`sim` launches and cancels as the node does, with the same values."""

import json
import subprocess

import pytest
from harness import WORK, binary, document, nav2, work

RESULT = {"error_code": 7}
# For each server, how long a goal takes, how long its cancel takes, and how it ends.
SERVERS = {
    "arm": (None, 1.0, "succeeded"),
    "base": (0.1, 0, "succeeded"),
    "look": (0.1, 0, "aborted"),
}
ARM = f'<Timeout msec="2000">{work("arm")}</Timeout>'
MEASURE = work("base", name="measure", condition="result.error_code == 0")
TREES = {
    "replaced": f"<Fallback>{ARM}{work('base')}</Fallback>",
    "urgent": f"<Fallback>{ARM}{work('base', urgent='true')}</Fallback>",
    "cleanup": f"""<Fallback><Timeout msec="2000">
        <Finally>{work("arm")}{work("base", name="stow")}</Finally>
        </Timeout>{work("look")}</Fallback>""",
    "data": f"""<Fallback>{work("look", **{"result.error_code": "{code}"})}{MEASURE}
        {work("base", **{"goal.amount": "{code}", "goal.allowance": "1.5"})}</Fallback>""",
}


def rehearse(tree, folder):
    outcomes = {
        name: {
            "takes": takes or "forever",
            "halt_takes": halt,
            "outcome": outcome,
            "result": RESULT,
        }
        for name, (takes, halt, outcome) in SERVERS.items()
        if f'action="{name}"' in tree
    }
    (folder / "outcomes.json").write_text(json.dumps(outcomes))
    command = [binary(), "sim", document(tree), "--outcomes", folder / "outcomes.json", "--json"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("tree", TREES.values(), ids=TREES)
def test_a_rehearsal_does_what_the_node_does(executor, action_server, tmp_path, tree):
    servers = [
        action_server(name, duration=takes, cancel_time=halt, outcome=outcome, result=RESULT)
        for name, (takes, halt, outcome) in SERVERS.items()
    ]
    node = executor(tree)
    status = node.run().run.state
    goals = sorted((goal for one in servers for goal in one.goals), key=lambda goal: goal.received)
    events = [(goal.received, f"{goal.request.label}:send") for goal in goals]
    events += [(goal.ended, f"{goal.request.label}:end") for goal in goals if goal.cancels]

    ran = rehearse(tree, tmp_path)
    assert ran.returncode == 0, ran.stderr
    run = json.loads(ran.stdout)
    rehearsed = [event for tick in run["ticks"] for event in tick["events"]] + run["halt"]

    assert run["ticks"][-1]["status"] == status
    assert [one for one in rehearsed if one.endswith((":send", ":end"))] == [
        event for _, event in sorted(events)
    ]
    assert [one for one in rehearsed if one.endswith(":cancel")] == [
        f"{goal.request.label}:cancel" for goal in goals if goal.cancels
    ]
    assert [call["sent"]["goal"] for call in run["calls"]] == [
        {
            "label": sent.label,
            "amount": sent.amount,
            "allowance": {"sec": sent.allowance.sec, "nanosec": sent.allowance.nanosec},
        }
        for sent in (goal.request for goal in goals)
    ]


@pytest.mark.usefixtures("action_server")
def test_the_installed_type_checks_what_a_leaf_sends(tmp_path):
    ran = rehearse(f'<RosAction action="base" type="{WORK}" goal.amuont="1"/>', tmp_path)
    assert ran.returncode == 1
    assert "did you mean `amount`?" in ran.stderr


@nav2.needs_jazzy
def test_a_reason_names_the_error_code_as_the_nodes_does(tmp_path):
    nav2.require("nav2_msgs")
    (tmp_path / "o.yaml").write_text("spin: {outcome: aborted, result.error_code: 703}")
    tree = document('<RosAction action="spin" type="nav2_msgs/action/Spin"/>')
    command = [binary(), "sim", tree, "--outcomes", tmp_path / "o.yaml"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "goal aborted by action server /spin; error_code: 703 (COLLISION_AHEAD)" in ran.stdout
