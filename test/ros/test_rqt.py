"""The rqt plugin's widget, against a running node. Only the last test needs rqt."""

import os
import shutil

import pytest
from bt_exec_rqt import style
from harness import ROOT, wait_for, work
from harness.process import Process
from harness.window import LEFT, open_window
from python_qt_binding.QtCore import QEvent, QPoint, QPointF, Qt
from python_qt_binding.QtGui import QHelpEvent, QMouseEvent, QTextDocument, QWheelEvent
from python_qt_binding.QtTest import QTest
from python_qt_binding.QtWidgets import QApplication, QToolTip

FIXTURE = ROOT / "src/view/tests/version-1.bt.jsonl"
FOREVER = '<Sleep name="rest" msec="600000"/>'


@pytest.fixture
def window(graph):
    with open_window(graph) as window:
        yield window


def stations(count):
    """A tree of `count` subtrees of five nodes, then a leaf that runs on."""
    calls = "".join(f'<SubTree ID="Station" name="station{n}"/>' for n in range(count))
    return f"""<root BTCPP_format="4" main_tree_to_execute="Main">
      <BehaviorTree ID="Main"><Sequence>{calls}{FOREVER}</Sequence></BehaviorTree>
      <BehaviorTree ID="Station"><Fallback>
        <AlwaysFailure name="quick"/><AlwaysSuccess name="careful"/><AlwaysSuccess name="spare"/>
      </Fallback></BehaviorTree></root>"""


def test_finds_the_executor_and_starts_and_stops_it(window, executor, action_server):
    server = action_server("/robot/move")
    executor(work("move"), name="pilot", namespace="/robot")
    window.until(lambda: window.sources.currentText() == "/robot/pilot", "the executor")

    window.press("Start")
    window.until_reply("Start succeeded")
    window.until_state("RUNNING")
    goal = server.wait_goal(0, "executing")

    window.press("Stop")
    window.until_reply("Stop succeeded")
    assert goal.state == "canceled"
    window.until_state("STOPPED")
    assert window.status("move") == "h"


def test_offers_no_command_for_a_missing_executor(window):
    window.watch("/nobody")
    assert window.graph.placeholder == "Waiting for /nobody"
    assert not any(action.isEnabled() for action in window.controls.run_bar.actions())


def test_switches_between_executors(window, executor):
    executor('<AlwaysSuccess name="a"/>', name="first").run()
    executor('<AlwaysFailure name="b"/>', name="second").run()
    window.until(lambda: window.sources.count() == 2, "both executors")
    for name, state in (("/second", "FAILURE"), ("/first", "SUCCESS")):
        window.sources.textActivated.emit(name)
        window.until_state(state)


def test_shows_a_goal_its_feedback_the_blackboard_and_the_reason(window, executor, action_server):
    server = action_server("move", feedback={"count": 7}, feedback_period=0.05)
    leaf = work("move", **{"goal.amount": "{far}", "feedback.count": "{steps}"})
    node = executor(leaf, {"blackboard.far": 2.5})
    node.start()
    window.until_state("RUNNING")
    window.click("move")
    text = window.sidebar.node.toPlainText
    window.until(lambda: "count: 7" in text(), "the feedback")
    assert "goal.amount = {far}  →  2.5" in text()
    assert "executing" in text().lower()
    window.until(lambda: ("steps", "7") in window.sidebar.blackboard.rows, "the blackboard")

    server.finish(server.goals[0], "aborted")
    window.until(lambda: "FAILURE" in text() and "aborted" in text(), "the reason")
    assert "/Main/move" in window.message.text()


def test_shows_a_ports_value_through_remaps(window, executor):
    tree = """<root BTCPP_format="4" main_tree_to_execute="Main">
      <BehaviorTree ID="Main"><SubTree ID="Outer" _autoremap="true" own="2"/></BehaviorTree>
      <BehaviorTree ID="Outer"><SubTree ID="Inner" msec="{top}" own="{=}"/></BehaviorTree>
      <BehaviorTree ID="Inner"><Repeat name="again" num_cycles="{own}">
        <Timeout name="limit" msec="{@long}"><Sleep name="rest" msec="{=}"/></Timeout>
      </Repeat></BehaviorTree></root>"""
    executor(tree, {"blackboard.top": 600000, "blackboard.long": 700000}).start()
    window.until_state("RUNNING")
    for name, value in (("again", 2), ("limit", 700000), ("rest", 600000)):
        window.graph.go_to(window.index(name))
        assert f"→  {value}\n" in window.sidebar.node.toPlainText()


def test_flags_a_retried_failure_and_goes_back_to_it(window, executor, action_server):
    server = action_server("move")
    retry = f'<RetryUntilSuccessful num_attempts="2">{work("move")}</RetryUntilSuccessful>'
    executor(retry).start()
    window.until_state("RUNNING")
    server.finish(server.wait_goal(0, "executing"), "aborted")
    move = window.index("move")
    window.until(lambda: window.graph.marks.recent.get(move) == "f", "the flag")
    assert window.status("move") == "r"
    window.click("move")
    assert "aborted" in window.sidebar.node.toPlainText()
    assert window.sidebar.failures.rows[0][:2] == ("move", "1")

    window.press("◀✕")
    assert window.status("move") == "f"
    assert "Showing the past" in window.warning.text()
    window.press("▶")
    assert window.status("move") == "r"
    window.press("Latest")
    assert window.warning.isHidden()


def test_flags_a_guard_that_failed_for_one_tick(window, executor, action_server):
    server = action_server("move", result={"error_code": 1})
    guard = '<ScriptCondition name="guard" code="code == 0" _onFailure="code = 0"/>'
    move = work("move", **{"result.error_code": "{code}"})
    tree = f"""<ReactiveSequence>
      <ForceSuccess>{guard}</ForceSuccess><Sequence>{move}{FOREVER}</Sequence></ReactiveSequence>"""
    executor(tree, {"blackboard.code": 0}).start()
    window.until_state("RUNNING")
    server.finish(server.wait_goal(0, "executing"))
    window.until(lambda: window.graph.marks.recent.get(window.index("guard")) == "f", "the flag")
    window.until(lambda: not window.graph.marks.recent, "the flag to fade")
    assert window.status("guard") == "s"
    assert [row[:2] for row in window.sidebar.failures.rows] == [("guard", "1")]


def test_says_when_stale_and_follows_a_restart_and_a_new_tree(window, executor):
    node = executor(FOREVER)
    node.start()
    window.until_state("RUNNING")
    node.kill()
    window.until(lambda: window.warning.text().startswith("STALE"), "the warning")
    assert window.graph.dimmed

    node = executor('<AlwaysSuccess name="second"/>')
    node.run()
    window.until_state("SUCCESS")
    assert window.status("second") == "s"
    assert window.warning.isHidden()
    node.write_tree('<AlwaysFailure name="third"/>')
    node.run()
    window.until_state("FAILURE")
    assert window.status("third") == "f"

    window.history.run_list.activated.emit(0)
    assert window.status("rest") == "r"


def test_shows_every_node_of_a_large_tree_to_a_late_viewer(window, executor):
    node = executor(stations(200), watch=False)
    node.start()
    window.until_state("RUNNING")
    assert "1002 nodes" in window.headline.text()
    assert window.graph.frame.statuses.lower() == b"r" + b"ssfsi" * 200 + b"r"
    window.until(lambda: window.graph.rect().contains(window.centre("rest")), "the running leaf")

    assert len(window.graph.view.layout.boxes) == 202
    window.press("Unfold")
    boxes = [window.graph.view.on_screen(index) for index in range(1002)]
    assert all(window.graph.rect().contains(box.center().toPoint()) for box in boxes)
    assert not any(a.intersects(b) for at, a in enumerate(boxes) for b in boxes[:at])
    window.graph.grab()


def test_searches_folds_zooms_and_pans(window, executor):
    executor(stations(40)).start()
    window.until_state("RUNNING")
    graph = window.graph
    QTest.keyClicks(window.search_box, "CAREFUL")
    assert window.search_box.matches.text().strip() == "40 found"
    for _ in range(2):
        QTest.keyClick(window.search_box, Qt.Key.Key_Return)
    assert "/Main/Sequence/station1/Fallback/careful" in window.sidebar.node.toPlainText()
    assert graph.rect().contains(graph.view.on_screen(graph.marks.selected).center().toPoint())

    QTest.mouseDClick(graph, LEFT, pos=window.centre("station1"))
    assert window.index("station1") + 1 not in graph.view.layout.boxes

    spot, scale, plain = (
        QPointF(window.centre("station1")),
        graph.view.scale,
        Qt.KeyboardModifier.NoModifier,
    )
    turn = QWheelEvent(
        spot, spot, QPoint(), QPoint(0, 120), LEFT, plain, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(graph, turn)
    assert graph.view.scale > scale
    assert (QPointF(window.centre("station1")) - spot).manhattanLength() <= 2

    before, to = window.centre("station1"), QPointF(650, 50)
    QTest.mousePress(graph, LEFT, pos=QPoint(600, 20))
    drag = QMouseEvent(QEvent.Type.MouseMove, to, to, Qt.MouseButton.NoButton, LEFT, plain)
    QApplication.sendEvent(graph, drag)
    assert window.centre("station1") == before + QPoint(50, 30)


def test_shows_markup_as_text(window, executor):
    executor('<AlwaysFailure name="&lt;b&gt;bold&lt;img src=x&gt;"/>').run()
    window.until_state("FAILURE")
    name = "<b>bold<img src=x>"
    assert name in window.message.text()
    assert window.message.textFormat() == Qt.TextFormat.PlainText
    window.click(name)
    assert name in window.sidebar.node.toPlainText()
    spot = window.centre(name)
    QApplication.sendEvent(window.graph, QHelpEvent(QEvent.Type.ToolTip, spot, spot))
    rendered = QTextDocument()
    rendered.setHtml(QToolTip.text())
    assert name in rendered.toPlainText()


def test_statuses_differ_in_shape_and_not_only_in_colour(window):
    def shape(status):
        image = style.icon(status).pixmap(44, 44).toImage()
        pixels = (image.pixelColor(x, y) for x in range(44) for y in range(44))
        return tuple(pixel.alpha() > 0 and pixel.lightness() > 240 for pixel in pixels)

    assert len({shape(status) for status in style.STRONG}) == 8


def test_opens_what_the_node_recorded(window, executor, tmp_path):
    tree = '<Sequence><Sleep name="nap" msec="50"/><AlwaysFailure name="trip"/></Sequence>'
    node = executor(tree, {"record": str(tmp_path / "runs")})
    last = node.run().tick
    node.signal(2)
    node.wait_exit()
    (recording,) = (tmp_path / "runs").iterdir()
    window.open_recording(recording)
    assert f"FAILURE  ·  tick {last} " in window.headline.text()
    assert window.graph.frame.cause == window.index("trip")
    assert not window.commands["Start"].isEnabled()
    QTest.mouseClick(window.history.timeline, LEFT, pos=QPoint(1, 20))
    assert (window.status("nap"), window.status("trip")) == ("r", "i")


def test_opens_a_version_1_recording_and_one_cut_short(window, tmp_path):
    window.open_recording(FIXTURE)
    assert "FAILURE" in window.headline.text()
    assert window.sidebar.failures.rows[0][:2] == ("grasp in pick", "2")

    (tmp_path / "cut").write_bytes(FIXTURE.read_bytes()[:-20])
    window.open_recording(tmp_path / "cut")
    assert "RUNNING" in window.headline.text()
    assert "ends in mid-line" in window.warning.text()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{"bt_exec":2}\n', "bad:1: format version 2 needs a newer bt_exec"),
        (b"\xff\x00junk\n", "bad:1: not a bt_exec message"),
        (b"[1]\n", "bad:1: not a bt_exec message"),
        (b"", "bad: it holds no tick"),
    ],
)
def test_refuses_a_file_that_is_no_recording(window, tmp_path, content, problem):
    (tmp_path / "bad").write_bytes(content)
    window.open_recording(tmp_path / "bad")
    assert problem in window.replies.refusal.text()


@pytest.mark.skipif(not shutil.which("rqt"), reason="rqt is not installed")
def test_rqt_finds_and_opens_the_plugin(executor, graph, spawn, tmp_path):
    share = tmp_path / "share"
    (share / "ament_index/resource_index/packages").mkdir(parents=True)
    (share / "ament_index/resource_index/packages/bt_exec").touch()
    shutil.copytree(ROOT / "rqt", share / "bt_exec/rqt")
    shutil.copy(ROOT / "package.xml", share / "bt_exec")
    environment = {
        "AMENT_PREFIX_PATH": f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}",
        "XDG_CONFIG_HOME": str(tmp_path),
        "QT_QPA_PLATFORM": "offscreen",
    }
    executor(FOREVER)
    command = ["rqt", "--force-discover", "--standalone", "bt_exec_rqt.plugin.TreePlugin"]
    rqt = spawn(lambda folder: Process(command, folder, environment))
    wait_for(lambda: graph.node.count_subscribers("/bt_exec/view/ticks"), "the plugin to watch")
    assert "Traceback" not in rqt.log
