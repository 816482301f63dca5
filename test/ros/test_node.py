"""The node's services and its status topic."""

import os
import signal
import subprocess
from itertools import pairwise

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from harness import WORK, Status, binary, document, wait_for, work
from std_srvs.srv import Trigger

FOREVER = '<Sleep msec="3600000"/>'
OK, WARN, ERROR = 0, 1, 2


def test_the_loaded_tree_is_idle_until_it_is_started(executor, action_server):
    server = action_server("move", duration=0)
    node = executor(f"<Sequence>{work('move')}</Sequence>")
    idle = node.wait_status(lambda status: status.nodes)
    assert [(entry.name, entry.state) for entry in idle.entries] == [
        ("/Main", "IDLE"),
        ("/Main/Sequence", "IDLE"),
        ("/Main/Sequence/move", "IDLE"),
    ]
    assert not server.goals
    assert node.run().run.state == "SUCCESS"
    assert len(server.goals) == 1


def test_autostart_runs_the_tree_once(executor, action_server):
    server = action_server("move", duration=0)
    node = executor(work("move"), {"autostart": True})
    assert node.wait_end().run.state == "SUCCESS"
    assert len(server.goals) == 1


def test_a_start_during_a_run_is_refused(executor, action_server):
    server = action_server("move")
    node = executor(work("move"))
    node.start()
    goal = server.wait_goal(0, "executing")
    refusal = node.try_start()
    assert not refusal.success and "already" in refusal.message
    assert server.live == [goal] and not goal.cancels


def test_of_many_simultaneous_starts_one_runs_and_all_are_answered(executor, graph):
    executor(FOREVER)
    calls = [graph.call_async(Trigger, "/bt_exec/start") for _ in range(8)]
    assert sum(call.result(20).success for call in calls) == 1


def test_stop_cancels_the_goal_and_shows_the_leaf_as_halted(executor, action_server):
    server = action_server("move", cancel_time=0.2)
    node = executor(work("move"))
    node.start()
    goal = server.wait_goal(0, "executing")
    assert node.stop().success
    assert goal.state == "canceled"
    last = node.wait_end()
    assert last.run.state == "STOPPED"
    assert last["move"].state == "IDLE" and "halted" in last["move"].message


def test_stop_without_a_run_succeeds_and_keeps_the_last_result(executor):
    node = executor("<AlwaysFailure/>")
    assert node.stop().success
    node.run()
    assert node.stop().success
    seen = len(node.statuses)
    wait_for(lambda: len(node.statuses) > seen)
    assert node.status.run.state == "FAILURE"


def test_each_run_starts_from_a_fresh_blackboard(executor):
    tree = '<Sequence><Script code="n += 1"/><ScriptCondition code="n == 6"/></Sequence>'
    node = executor(tree, {"blackboard.n": 5})
    assert [node.run().run.state for _ in range(2)] == ["SUCCESS", "SUCCESS"]


def test_status_gives_each_node_a_unique_path_a_state_and_a_level(executor, action_server):
    action_server("refuses", reject=True)
    node = executor(
        f"""<Sequence>
          <AlwaysSuccess/><AlwaysSuccess/><AlwaysSuccess name="a/b" _skipIf="true"/>
          <Fallback>{work("refuses")}<Sleep name="nap" msec="3600000"/></Fallback>
          <AlwaysSuccess name="later"/>
        </Sequence>"""
    )
    node.start()
    status = node.wait_status(lambda status: status["nap"].state == "RUNNING")
    assert [(entry.state, entry.level) for entry in status.entries] == [
        *[("RUNNING", WARN)] * 2,
        *[("SUCCESS", OK)] * 2,
        ("SKIPPED", OK),
        ("RUNNING", WARN),
        ("FAILURE", ERROR),
        ("RUNNING", WARN),
        ("IDLE", OK),
    ]
    assert "rejected" in status["refuses"].message
    names = [entry.name for entry in status.entries]
    assert len(set(names)) == len(names)
    assert all(name.rpartition("/")[0] in names[:at] for at, name in enumerate(names) if at)
    assert status.run.values["overruns"].isdigit()


def test_status_comes_once_for_every_tick_of_a_large_tree(executor):
    leaves = "<AlwaysSuccess/>" * 998
    node = executor(f"<ReactiveSequence>{leaves}{FOREVER}</ReactiveSequence>")
    node.start()
    wait_for(lambda: len(node.run_statuses) >= 100)
    node.stop()
    statuses = node.run_statuses[:100]
    assert [status.tick for status in statuses] == list(range(1, 101))
    assert len(statuses[-1].nodes) == 1000


def test_a_late_subscriber_gets_the_result_of_an_unwatched_run_again_and_again(executor, graph):
    node = executor("<Inverter><AlwaysSuccess/></Inverter>", watch=False)
    node.start()
    node.wait_log("FAILURE")
    received = graph.record(DiagnosticArray, "/bt_exec/status", raw=True)
    wait_for(lambda: len(received) >= 3)
    repeats = [Status(message) for message in received]
    assert [entry.state for entry in repeats[0].entries] == ["FAILURE", "FAILURE", "SUCCESS"]
    assert all(a.entries == b.entries for a, b in pairwise(repeats))


def test_a_subscriber_that_joins_in_mid_run_gets_every_node(executor, graph):
    node = executor(f"<Sequence><AlwaysSuccess/>{FOREVER}</Sequence>", watch=False)
    node.start()
    received = graph.record(DiagnosticArray, "/bt_exec/status", raw=True)
    first = Status(wait_for(lambda: received)[0])
    assert [entry.state for entry in first.entries] == ["RUNNING", "RUNNING", "SUCCESS", "RUNNING"]


def test_the_log_says_when_a_run_starts_and_ends_and_why_a_leaf_failed(executor, action_server):
    action_server("move", reject=True)
    node = executor(f"<Sequence>{work('move')}</Sequence>")
    assert "/Main/Sequence/move" in node.run().run.message
    for text in ("started", "FAILURE", "/Main/Sequence/move", "rejected"):
        node.wait_log(text)


def test_a_bad_tree_is_refused_with_file_line_and_cause_and_sends_no_goal(executor, action_server):
    server = action_server("move", duration=0)
    node = executor("<AlwaysSuccess/>")
    faults = {
        "<Sequnce><AlwaysSuccess/></Sequnce>": "Sequnce",
        '<Sleep msec="1" mesc="1"/>': "mesc",
        '<Sleep msec="soon"/>': "soon",
        "<Inverter></Invertor>": "Invertor",
        '<RosAction action="other" type="no_such/action/Thing"/>': "no_such",
        work("move", **{"goal.amuont": 1}): "amuont",
        work("move", **{"goal.amount": "plenty"}): "plenty",
        f'<RosAction action="not a name" type="{WORK}"/>': "not a name",
    }
    for fault, cause in faults.items():
        node.write_tree(f"<Sequence>\n{work('move')}\n{fault}\n</Sequence>")
        refusal = node.try_start()
        assert not refusal.success
        assert f"{node.tree_file}:3" in refusal.message and cause in refusal.message
        node.wait_log(cause)
    assert not server.goals
    node.write_tree(work("move"))
    assert node.run().run.state == "SUCCESS"


def test_a_tree_that_is_no_tree_is_refused(executor):
    node = executor("<AlwaysSuccess/>")
    for content in (
        b"",
        b"\0" * 100,
        b"<root><BehaviorTree><A\0B/></BehaviorTree></root>",
        b"\xff\x80",
    ):
        node.tree_file.write_bytes(content)
        refusal = node.try_start()
        assert not refusal.success and str(node.tree_file) in refusal.message


def test_a_fault_is_logged_at_start_up_and_the_node_stays_up(executor):
    node = executor("<Nonsense/>", {"autostart": True})
    node.wait_log("Nonsense")
    node.wait_status(lambda status: status.run.state == "IDLE" and "Nonsense" in status.run.message)


def test_a_start_without_a_tree_names_the_parameter(executor):
    refusal = executor().try_start()
    assert not refusal.success and "`tree`" in refusal.message


def test_a_missing_tree_is_reported_by_its_full_path(executor):
    refusal = executor(params={"tree": "no/such.xml"}).try_start()
    assert not refusal.success and os.path.abspath("no/such.xml") in refusal.message


def test_the_tree_may_be_the_xml_itself(executor):
    assert executor(params={"tree": document("<AlwaysSuccess/>")}).run().run.state == "SUCCESS"


def test_control_characters_do_not_reach_the_log(executor):
    node = executor("""<Log message="a&#27;[2Jb %s%n"/>""")
    node.run()
    node.wait_log("[2Jb %s%n")
    assert "\x1b[2J" not in node.log


def test_a_console_that_nobody_reads_holds_up_neither_ticks_nor_exit(executor, action_server):
    server = action_server("move")
    flood = f'<Repeat num_cycles="200"><Log message="{"x" * 1000}"/></Repeat>'
    unread = ["bash", "-c", 'exec "$@" &> >(tail --pid=$$ -f /dev/null)', "-"]
    node = executor(f"<Sequence>{flood}{work('move')}</Sequence>", wrapper=unread)
    node.start()
    goal = server.wait_goal(0, "executing")
    node.signal(signal.SIGTERM)
    assert node.wait_exit() == 0
    assert goal.state == "canceled"


@pytest.fixture
def loading(executor, action_server, graph):
    """A node whose start is held up in reading its tree, the reply, a server and the file."""
    server = action_server("move")
    node = executor("<AlwaysSuccess/>")
    node.tree_file.unlink()
    os.mkfifo(node.tree_file)
    reply = graph.call_async(Trigger, "/bt_exec/start")
    with node.tree_file.open("w") as pipe:
        yield node, reply, server, pipe


def test_a_stop_wins_over_a_start_that_is_still_loading(loading):
    node, start, server, pipe = loading
    assert node.stop().success
    assert not start.result(20).success and "stop" in start.result().message
    pipe.write(document(work("move")))
    pipe.close()
    node.tree_file.unlink()
    node.write_tree('<Sleep msec="200"/>')
    assert node.run().run.values["run"] == "1"
    assert not server.goals


def test_a_load_that_never_ends_does_not_prevent_exit(loading):
    node = loading[0]
    node.signal(signal.SIGTERM)
    assert node.wait_exit() == 0


def test_a_stop_halts_a_leaf_that_is_still_connecting(executor):
    quiet = '<RosSubscribe name="quiet" topic="quiet" type="std_msgs/msg/Empty"/>'
    node = executor(quiet, {"discovery_time": 30})
    node.start()
    node.wait_node("quiet", "RUNNING")
    node.stop_async()
    assert node.wait_end().run.state == "STOPPED"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--no-such-flag"], "--no-such-flag"),
        (["-p"], "-p"),
        (["-p", "tree"], "tree"),
        (["-r", "__ns:=no spaces"], "no spaces"),
        (["--params-file", "/no/such.yaml"], "/no/such.yaml"),
        (["--log-level", "loud"], "loud"),
        (["-p", "tick_rate:=0"], "tick_rate"),
        (["-p", "halt_timeout:=.nan"], "halt_timeout"),
        (["-p", "autostart:=1"], "autostart"),
        (["-p", "groot2_port:=1667", "-p", "groot2_address:=nowhere"], "groot2_address"),
    ],
)
def test_a_bad_argument_is_an_error_that_names_it(arguments, cause, tmp_path):
    command = [binary(), "--ros-args", *arguments]
    env = {**os.environ, "ROS_LOG_DIR": str(tmp_path)}
    ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=20)
    assert ended.returncode == 2
    assert cause in ended.stderr and "panic" not in ended.stderr
