"""Pausing, stepping, forcing and editing from the rqt plugin, and how viewers show that."""

import json

import pytest
import yaml
from bt_exec_rqt.flow import flow, indented
from harness import WORK, binary, document, work
from harness.process import Process
from harness.window import open_window
from python_qt_binding.QtCore import Qt
from python_qt_binding.QtGui import QContextMenuEvent
from python_qt_binding.QtWidgets import QApplication
from test_navigator import TREE
from test_pause import command, entry
from test_record import reported, row
from test_rqt import FOREVER, stations

LONG = "<b>" + "long, [label] " * 60


@pytest.fixture
def window(graph):
    with open_window(graph) as window:
        yield window


def until_enabled(window, *names):
    """Waits until these commands, and no others, would send something."""
    actions = [*window.controls.run_bar.actions(), *window.controls.node_bar.actions()]
    window.until(lambda: tuple(it.text() for it in actions if it.isEnabled()) == names, str(names))


def open_entry(window, key, about):
    table = window.sidebar.blackboard
    window.until(lambda: key in table.keys, key)
    window.click_row(table, table.keys.index(key), double=True)
    until_about(window, about)
    return window.entry.editor.toPlainText()


def until_about(window, text):
    window.until(lambda: text in window.entry.notice.text(), text)


def write(window, text, about):
    window.until(window.entry.write.isEnabled, "Write to be enabled")
    window.entry.editor.setPlainText(text)
    window.entry.write.click()
    until_about(window, about)


def open_recording(window, node, folder):
    node.signal(2)
    node.wait_exit()
    window.open_recording(*folder.iterdir())


def test_pauses_and_resumes_with_only_the_commands_that_make_sense(window, executor, action_server):
    server = action_server("move")
    executor(work("move"))
    until_enabled(window, "Start", "Stop")
    window.press("Start")
    until_enabled(window, "Stop", "Pause", "Step")
    goal = server.wait_goal(0, "executing")
    window.until_reply("Start succeeded")
    window.replies.clear()
    QApplication.processEvents()
    place = window.graph.mapToGlobal(window.centre("move"))
    window.press("Pause")
    window.until_reply("Pause succeeded")
    assert goal.state == "canceled"
    assert window.graph.mapToGlobal(window.centre("move")) == place
    until_enabled(window, "Stop", "Resume", "Step")
    assert "PAUSED" in window.headline.text() and window.message.isHidden()
    assert "PAUSED\ninterrupted by the pause" in window.sidebar.node.toPlainText()

    window.press("Resume")
    window.until_state("RUNNING")
    server.finish(server.wait_goal(1, "executing"))
    until_enabled(window, "Start", "Stop")
    assert [text for _, text in window.sidebar.interventions.rows] == ["resumed", "paused"]


def test_shows_a_goal_that_a_pause_did_not_end(window, executor, action_server):
    server = action_server("move", on_cancel="refuse")
    node = executor(work("move"), {"halt_timeout": 0.3})
    node.start()
    server.wait_goal(0, "executing")
    window.press("Pause")
    window.until_reply("Pause failed: paused, but /Main/move on /move is stuck")
    window.until(lambda: "stuck" in window.message.text(), "the goal to be named")
    assert window.replies.refusal.isVisible()
    window.press("Resume")
    assert window.replies.refusal.isHidden()


def test_says_when_the_executor_dies_before_it_answers(window, executor, action_server):
    server = action_server("move", on_cancel="refuse")
    node = executor(work("move"), {"halt_timeout": 600.0}, lease=3)
    node.start()
    server.wait_goal(0, "executing")
    window.press("Pause")
    window.until_state("PAUSING")
    node.kill()
    window.until_reply("Pause failed: /bt_exec/pause went away without answering")
    window.replies.refusal.dismiss.click()
    assert window.replies.refusal.isHidden()


def test_a_breakpoint_set_before_the_start_is_on_one_node_and_comes_into_view(window, executor):
    executor(stations(60))
    window.until_state("IDLE")
    graph, station = window.graph, window.index("station50")
    careful = station + 3
    graph.go_to(careful)
    window.press("Breakpoint")
    window.until(lambda: graph.frame.breakpoints == {careful}, "the marker")
    graph.go_to(0)
    window.until(lambda: graph.marks.hidden_breakpoints == {station}, "the marker on the fold")

    window.press("Start")
    window.until_state("PAUSED before careful in station50")
    assert not window.commands["Follow"].isChecked()
    assert graph.rect().contains(graph.view.on_screen(careful).center().toPoint())
    assert window.message.isHidden()
    window.press("Step")
    window.until_state("PAUSED before quick in station51")
    graph.go_to(careful)
    assert window.commands["Breakpoint"].isChecked()
    window.press("Breakpoint")
    window.until(lambda: not graph.frame.breakpoints, "the marker to go")


def test_forces_the_leaf_that_was_right_clicked(window, executor, action_server):
    server = action_server("move")
    node = executor(f"<Fallback>{work('move')}{FOREVER}</Fallback>")
    node.start()
    goal = server.wait_goal(0, "executing")
    window.until_state("RUNNING")
    spot = window.centre("move")
    click = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, spot, window.graph.mapToGlobal(spot))
    QApplication.sendEvent(window.graph, click)
    assert window.controls.menu.isVisible()
    window.controls.menu.close()
    window.press("Force failure")
    window.until(lambda: window.status("rest") == "r", "the next branch")
    assert goal.state == "canceled"
    window.click("rest")
    window.press("Force success")
    window.until_state("SUCCESS")


def test_reads_and_edits_an_entry_in_its_type(window, executor):
    script = '<Script code="at := pose(1, 2, 0); tiny := 0.0000001"/>'
    node = executor(f"<Sequence>{script}{FOREVER}</Sequence>", {"blackboard.label": LONG})
    node.start()
    assert open_entry(window, "label", "string") == json.dumps(LONG)
    assert window.entry.notice.textFormat() == Qt.TextFormat.PlainText
    write(window, '"a\u00a0b"', "Written")
    assert entry(node, "label") == "a\u00a0b"
    assert float(open_entry(window, "tiny", "real number")) == 1e-7

    text = open_entry(window, "at", "geometry_msgs/msg/Pose")
    assert "\n  position: {x: 1.0, y: 2.0, z: 0.0},\n" in text
    write(window, text.replace("x: 1.0", "x: far"), "Not written")
    assert "x: far" in window.entry.editor.toPlainText()
    write(window, text.replace("x: 1.0", "x: -3"), "Written. geometry_msgs/msg/Pose")
    assert entry(node, "at.position") == {"x": -3.0, "y": 2.0, "z": 0.0}
    window.entry.key.setText("at.position.y")
    window.entry.read.click()
    until_about(window, "real number")
    assert window.entry.editor.toPlainText() == "2.0"


def test_gives_a_forced_leaf_its_result_and_follows_an_entry_from_step_to_step(window, executor):
    ask = work("nobody", name="ask", **{"result.error_code": "{code}"})
    executor(f'<Sequence>{ask}<Script code="code += 1"/>{FOREVER}</Sequence>')
    command("break", "ask")
    window.press("Start")
    window.until_state("PAUSED before ask")
    open_entry(window, "code", "no entry `code` has a value")
    write(window, "4", "Written")
    window.press("Force success")
    window.until_reply("Force success succeeded")
    for following in ("Script", "rest"):
        window.press("Step")
        window.until_state(f"PAUSED before {following}")
    window.until(lambda: window.entry.editor.toPlainText() == "5", "the new value")


def test_shows_calls_values_and_interventions_live_and_in_the_recording(
    window, executor, action_server, tmp_path
):
    server = action_server("move", result={"error_code": 7})
    leaf = f'<RosAction name="move" action="move" type="{WORK}" goal.label="{{label}}"/>'
    params = {"blackboard.label": LONG, "record": str(tmp_path / "runs")}
    node = executor(f"<Sequence>{leaf}{FOREVER}</Sequence>", params)
    window.until_state("IDLE")
    node.start()
    server.wait_goal(0, "executing")
    assert node.call("pause").success
    command("set", "label", json.dumps(LONG + "new"))
    assert node.call("resume").success
    server.finish(server.wait_goal(1, "executing"), "aborted")
    window.until_state("FAILURE")

    for is_live in (True, False):
        if not is_live:
            open_recording(window, node, tmp_path / "runs")
        window.click("move")
        window.sidebar.node_tabs.setCurrentWidget(window.sidebar.calls)
        aborted, second, cancelled, first = window.sidebar.calls.toPlainText().split("\n\n")
        assert json.dumps(LONG + "new") in second and json.dumps(LONG) in first
        assert "result: aborted" in aborted and "error_code: 7" in aborted
        assert "result: cancelled" in cancelled

        window.sidebar.run_tabs.setCurrentWidget(window.sidebar.interventions)
        assert window.sidebar.interventions.rows[1][1].startswith("set label to ")
        window.click_row(window.sidebar.interventions, 2)
        assert "aborted" not in window.sidebar.calls.toPlainText()
        assert open_entry(window, "label", "As it was") == json.dumps(LONG)
        window.click_row(window.sidebar.interventions, 0)
        assert window.entry.editor.toPlainText() == json.dumps(LONG + "new")
        assert not window.entry.write.isEnabled()
    until_enabled(window)


def test_lists_a_served_goal_and_why_its_run_was_stopped(window, navigator, world, tmp_path):
    node = navigator(TREE, {"record": str(tmp_path / "runs")})
    navigation = node.send(1)
    world.driving_to(1)
    navigation.cancel()
    navigation.wait()
    open_recording(window, node, tmp_path / "runs")
    assert [text for _, text in window.sidebar.interventions.rows] == [
        "served result: cancelled",
        "stopped, since its goal was cancelled",
        "served goal: navigate_to_pose",
    ]


def test_shows_the_goals_of_a_rehearsal(window, tmp_path):
    leaf = f'<RosAction name="move" action="move" type="{WORK}" goal.label="shelf"/>'
    (tmp_path / "outcomes.yaml").write_text("move: succeeded")
    arguments = [document(leaf), "--outcomes", "outcomes.yaml", "--record", "run"]
    sim = Process([binary(), "sim", *arguments], tmp_path, cwd=tmp_path)
    assert sim.wait_exit() == 0
    window.open_recording(tmp_path / "run")
    window.click("move")
    window.sidebar.node_tabs.setCurrentWidget(window.sidebar.calls)
    result, goal = window.sidebar.calls.toPlainText().split("\n\n")
    assert "goal to move" in goal and '"shelf"' in goal and "result: succeeded" in result


def test_in_the_past_only_stop_is_left_and_it_returns_to_the_present(window, executor):
    executor(FOREVER, {"blackboard.n": 1}).start()
    window.until_state("RUNNING")
    window.click("rest")
    open_entry(window, "n", "integer")
    window.until(window.entry.write.isEnabled, "Write to be enabled")
    window.press("Latest")
    assert not window.entry.write.isEnabled()
    assert not any(action.isEnabled() for action in window.controls.menu.actions())
    until_enabled(window, "Stop")
    window.press("Stop")
    assert window.session.is_present
    window.until_state("STOPPED")


def test_offers_no_overrides_while_the_executor_refuses_them(window, executor):
    node = executor(FOREVER, {"no_overrides": True, "blackboard.n": 1})
    node.start()
    window.until_state("RUNNING")
    window.click("rest")
    window.until(lambda: "no_overrides" in window.commands["Force success"].toolTip(), "the tip")
    until_enabled(window, "Stop", "Pause", "Step", "Breakpoint")
    open_entry(window, "n", "integer")
    window.entry.show_session(window.session)
    assert not window.entry.write.isEnabled() and "no_overrides" in window.entry.write.toolTip()

    node.signal(2)
    node.wait_exit()
    executor(FOREVER, {"blackboard.n": 1}).start()
    window.until(window.entry.write.isEnabled, "Write to be enabled")
    assert "no_overrides" not in window.commands["Force success"].toolTip()


def test_offers_only_a_stop_while_the_run_is_ending(window, executor, action_server):
    server = action_server("move", cancel_time=None)
    node = executor(work("move"), {"halt_timeout": 60})
    node.start()
    server.wait_goal(0, "executing")
    window.until_state("RUNNING")
    until_enabled(window, "Stop", "Pause", "Step")
    window.press("Stop")
    until_enabled(window, "Stop")
    assert window.session.frame.is_ending


def test_pauses_the_navigator(window, navigator, world):
    navigator(TREE).send(3.0)
    first = world.driving_to(3.0)
    until_enabled(window, "Pause", "Step")
    window.press("Pause")
    until_enabled(window, "Resume", "Step")
    window.until_reply("Pause succeeded")
    assert not first.live
    window.press("Resume")
    window.until(lambda: len(world.controller.goals) == 2, "the goal to be sent again")


def test_viewers_that_join_a_pause_show_it_and_count_nothing_for_it(
    graph, executor, spawn, tmp_path
):
    tree = """<Fallback><AlwaysFailure name="trip"/>
        <Sequence><AlwaysSuccess name="fine"/><AlwaysSuccess name="last"/></Sequence></Fallback>"""
    node = executor(tree, {"record": str(tmp_path / "runs")})
    command("break", "last")
    node.start()
    node.wait_status(lambda status: status.run.state == "PAUSED")
    watch = spawn(lambda folder: Process([binary(), "watch", "/bt_exec"], folder))
    watch.wait_log("PAUSED  run 1 of Main: before /Main/Fallback/Sequence/last")
    with open_window(graph) as window:
        window.until_state("PAUSED before last  ·  tick 1 ")
        assert window.graph.frame.breakpoints == {window.index("last")}
        window.press("Clear all breakpoints")
        window.until(lambda: not window.graph.frame.breakpoints, "the marker to go")
        window.press("Resume")
        window.until_state("SUCCESS  ·  tick 2 ")
        assert window.sidebar.failures.rows[0][:2] == ("trip", "1")
        watch.wait_log("SUCCESS run 1 of Main")
        assert [watch.log.count(text) for text in ("PAUSED", "/trip", "/fine")] == [1, 1, 1]
        open_recording(window, node, tmp_path / "runs")
        assert window.sidebar.failures.rows[0][:2] == ("trip", "1")
    report = reported(tmp_path / "runs", "SUCCESS at tick 2")
    assert row(report, "trip")[:3] == [1, 0, 1]
    assert row(report, "fine")[:3] == [1, 1, 0]
    assert row(report, "last")[1:3] == [1, 0]


def test_a_retry_in_the_tick_after_a_pause_is_not_shown_as_paused(window, executor):
    executor(
        '<RetryUntilSuccessful num_attempts="2"><AlwaysFailure name="a"/></RetryUntilSuccessful>'
    )
    window.until_state("IDLE")
    command("break", "a")
    window.press("Start")
    window.until_state("PAUSED before a")
    command("break", "--clear")
    window.press("Resume")
    window.until_state("FAILURE")
    assert window.sidebar.interventions.rows[-1][1] == "paused before a"
    assert window.sidebar.failures.rows[0][:2] == ("a", "2")
    assert {frame.tick for frame in window.session.run.frames if frame.paused_before} == {1}


def test_a_long_pause_adds_no_frames_or_running_time_and_repeated_failures_are_counted(
    window, tmp_path
):
    nodes = [{"name": "a", "id": "A", "kind": "Action", "file": "a.xml", "line": 1}]
    paused = {"key": True, "tick": 1, "wall": 0, "statuses": [[0, "R"]]}
    paused["summary"] = {"state": "PAUSED"}
    last = {"tick": 2, "time": 200_000, "wall": 0, "statuses": [[0, "F"]]}
    frames = [{**paused, "time": time} for time in range(0, 200_000, 1000)]
    frames.append({**last, "repeats": [{"node": 0, "failed": True, "count": 3}]})
    lines = [{"outline": {"tree": "Main", "number": 1, "nodes": nodes}}]
    lines += [{"batch": at, "frames": [frame]} for at, frame in enumerate(frames)]
    text = "".join(json.dumps({"bt_exec": 1, "run": "r", **line}) + "\n" for line in lines)
    (tmp_path / "run").write_text(text)
    window.open_recording(tmp_path / "run")
    assert [frame.moment for frame in window.session.run.frames] == [1, 2]
    assert window.sidebar.failures.rows == [("a", "4", "")]
    assert command("report", tmp_path / "run").split()[-4:] == ["0.000", "s", "0.000", "s"]


@pytest.mark.parametrize("width", [30, 50, 400])
def test_indenting_changes_no_value(width):
    awkward = ' a, {b]: "c" \\ # d\n  '
    value = {"a b": [{"text": awkward, "none": []}] * 3, "n": list(range(70)), "o": {awkward: {}}}
    text = indented(flow(value), width)
    assert yaml.safe_load(text) == value
    assert max(map(len, text.splitlines())) <= max(width, 40)
