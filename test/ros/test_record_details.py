"""What a recording says of why a run went as it did."""

import csv
import io
import json
import subprocess

import pytest
from harness import WORK, binary, work
from harness.process import Process
from std_srvs.srv import SetBool
from test_record import reported, row

MOVE = f"""<RosAction name="move" action="move" type="{WORK}" goal.label="{{label}}"
  goal.amount="{{n}}"/>"""
HELLO = """<Repeat num_cycles="5"><Sequence>
  <Log name="hello" message="hello"/><Sleep name="nap" msec="20"/></Sequence></Repeat>"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "runs"


def query(folder, *arguments):
    (path,) = folder.iterdir()
    command = [binary(), "report", path, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def history(folder, key):
    return list(csv.DictReader(io.StringIO(query(folder, "--entry", key).stdout)))


def events(folder):
    (path,) = folder.iterdir()
    batches = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    return [
        one for batch in batches for frame in batch["frames"] for one in frame.get("events", [])
    ]


def test_executors_that_share_a_folder_are_told_apart(executor, folder):
    for name in ("left", "right"):
        executor("<AlwaysSuccess/>", {"record": str(folder)}, name=name).run()
        reported(folder, f"Executor: /{name}.")
    assert [path.name.split("_")[1] for path in sorted(folder.iterdir())] == [
        "Main@left",
        "Main@right",
    ]


def test_counts_a_node_that_a_repeat_starts_again(executor, folder):
    executor(HELLO, {"record": str(folder)}).run()
    output = reported(folder, "SUCCESS")
    assert row(output, "hello") == [5, 5, 0, 0]
    assert row(output, "nap")[1:] == [5, 0, 0]


def test_counts_every_round_of_one_tick_and_names_the_cause_first(executor, folder):
    tree = """<RecoveryNode number_of_retries="9"><Fail name="plan" reason="no path"/>
      <Sequence name="recover"><Script name="count" code="n += 1"/>
        <ScriptCondition name="patient" code="n &lt; 4"/></Sequence></RecoveryNode>"""
    assert executor(tree, {"record": str(folder), "blackboard.n": 0}).run().tick == 1
    output = reported(folder, "FAILURE")
    assert row(output, "plan") == [1, 0, 4, 0]
    assert row(output, "count") == [1, 4, 0, 0]
    assert row(output, "patient") == [1, 3, 1, 0]
    assert output.splitlines()[1] == "First /Main/RecoveryNode/plan: no path"
    assert output.splitlines()[2].startswith("Then /Main/RecoveryNode/recover/patient ")
    assert "4x  /Main/RecoveryNode/plan: no path" in output


def test_expected_failures_do_not_lead_the_list(executor, folder):
    tree = """<Sequence>
      <ForceSuccess><Sequence><Fail name="beep" reason="mute"/></Sequence></ForceSuccess>
      <Fallback><ScriptCondition name="there" code="0"/><AlwaysSuccess/></Fallback></Sequence>"""
    executor(tree, {"record": str(folder)}).run()
    usual, expected = reported(folder, "SUCCESS").split("Failures that the tree expects or ignores")
    assert "No node failed unexpectedly." in usual
    assert "beep: mute" in expected and "Fallback/there" in expected


def test_keeps_each_goal_and_result_whole(executor, action_server, folder):
    label, message = "l" * 5000, "m" * 5000
    action_server("move", duration=0, outcome="aborted", result={"message": message})
    tree = f"""<RetryUntilSuccessful num_attempts="3"><Sequence><Script code="n += 1"/>{MOVE}
      </Sequence></RetryUntilSuccessful>"""
    executor(tree, {"record": str(folder), "blackboard": {"label": label, "n": 0}}).run()
    goal, result = reported(folder, "FAILURE").split(" 3x ")[1].splitlines()[1:3]
    assert goal.strip().startswith("goal to /move: {") and "result, aborted: {" in result

    calls = events(folder)
    assert [(one["kind"], one["text"]) for one in calls] == 3 * [
        ("goal", "/move"),
        ("result", "aborted"),
    ]
    assert [(one["value"]["amount"], one["value"]["label"]) for one in calls[::2]] == [
        (amount, label) for amount in (1, 2, 3)
    ]
    listed = query(folder, "--calls", "move").stdout
    assert listed.count(label) == listed.count(message) == 3
    assert "did you mean `move`?" in query(folder, "--calls", "mvoe").stderr


def test_marks_what_is_past_the_limit_and_keeps_a_halted_goals_end(executor, action_server, folder):
    server = action_server("move")
    settings = {"record": str(folder), "blackboard": {"label": "l" * 70_000, "n": 2}}
    node = executor(MOVE, settings)
    node.start()
    server.wait_goal(0, "executing")
    node.stop()
    reported(folder, "STOPPED")
    goal, result = (one for one in events(folder) if "node" in one)
    assert goal["cut"] and goal["value"]["amount"] == 2 and len(goal["value"]["label"]) == 301
    assert result["text"] == "cancelled" and "cut" not in result
    assert [one["state"] for one in history(folder, "label")] == ["cut"]


def test_keeps_requests_and_replies(executor, service_server, folder):
    service_server("grip", SetBool, response={"success": False, "message": "empty"})
    tree = '<RosService service="grip" type="std_srvs/srv/SetBool" request.data="true"/>'
    executor(tree, {"record": str(folder)}).run()
    output = reported(folder, "FAILURE")
    assert "request to /grip: {data: true}" in output
    assert 'reply, answered: {success: false, message: "empty"}' in output


def test_an_entrys_history_has_the_whole_value_of_every_tick(executor, folder):
    tree = (
        """<Repeat num_cycles="200"><Script code="n -= 1; found := {pad: pad, n: n}"/></Repeat>"""
    )
    pad = "p" * 400
    executor(tree, {"record": str(folder), "blackboard": {"n": 0, "pad": pad}}).run()
    reported(folder, "SUCCESS")
    assert [(one["tick"], one["value"]) for one in history(folder, "n")] == [
        (str(tick), str(-tick)) for tick in range(1, 201)
    ]
    assert [(one["value"], one["state"], one["skipped"]) for one in history(folder, "found")] == [
        (f'{{pad: "{pad}", n: {-tick}}}', "whole", "0") for tick in range(1, 201)
    ]
    assert "did you mean `found`?" in query(folder, "--entry", "fuond").stderr


def test_a_large_entry_is_sampled_and_says_so(executor, folder):
    tree = """<Sequence><Repeat num_cycles="50"><Script code="n += 1; big := pad .. n"/></Repeat>
      <Sleep msec="300"/></Sequence>"""
    executor(tree, {"record": str(folder), "blackboard": {"n": 0, "pad": "p" * 9000}}).run()
    reported(folder, "SUCCESS")
    rows = history(folder, "big")
    assert rows[-1]["value"] == "p" * 9000 + "50"
    assert len(rows) + sum(int(one["skipped"]) for one in rows) == 50


def test_text_stays_text_in_csv(executor, folder):
    texts = ['=HYPERLINK("x")', 'a,"b"\nc', "-2+3", "@x", "'tis", " =1", "-1.5"]
    tree = """<Sequence><LoopString queue="{texts}" value="{text}"><AlwaysSuccess/></LoopString>
      <UnsetBlackboard key="text"/></Sequence>"""
    executor(tree, {"record": str(folder), "blackboard.texts": texts}).run()
    reported(folder, "SUCCESS")
    *rows, last = history(folder, "text")
    assert [one["value"].removeprefix("'") for one in rows] == texts
    assert [one["value"][0] for one in rows] == list("'a''''-")
    assert last["state"] == "unset"


def test_watch_prints_each_execution_and_call(executor, action_server, spawn):
    action_server("move", duration=0)
    node = executor(f"<Sequence>{HELLO}{work('move')}</Sequence>")
    watch = spawn(lambda folder: Process([binary(), "watch", "/bt_exec"], folder))
    watch.wait_log("IDLE")
    node.run()
    watch.wait_log("SUCCESS run 1")
    assert watch.log.count("SUCCESS /Main/Sequence/Repeat/Sequence/hello") == 5
    assert "goal to /move: {" in watch.log and "result, succeeded: {" in watch.log


def test_lists_interventions_with_their_time_and_tick(executor, action_server, folder):
    server = action_server("move")
    node = executor(work("move"), {"record": str(folder)})
    node.start()
    server.wait_goal(0, "executing")
    assert node.call("pause").success
    tick = node.wait_status(lambda status: status.run.state == "PAUSED").tick
    assert node.call("resume").success
    server.finish(server.wait_goal(1, "executing"))
    listed = reported(folder, "SUCCESS").split("Interventions:\n")[1].split("\n\n")[0]
    pause, resume = (line.split() for line in listed.splitlines())
    assert pause[2:4] == resume[2:4] == ["tick", str(tick)] and float(pause[0]) <= float(resume[0])
    assert "pause" in " ".join(pause) and "resume" in " ".join(resume)
    ends = [one["text"] for one in events(folder) if one["kind"] == "result"]
    assert ends == ["cancelled", "succeeded"]


def test_large_messages_cannot_crowd_the_ticks_out(executor, action_server, folder):
    action_server("move", duration=0)
    blackboard = {"label": "l" * 20_000, "n": 0}
    settings = {"record": str(folder), "record_run_mb": 1, "blackboard": blackboard}
    executor(f'<Repeat num_cycles="60">{MOVE}</Repeat>', settings).run()
    assert row(reported(folder, "SUCCESS"), "move")[1] == 60
    cut = [one.get("cut", False) for one in events(folder) if one["kind"] == "goal"]
    assert cut[:7] == 6 * [False] + [True] and len(cut) == 60
