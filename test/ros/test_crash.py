"""A crash cancels the node's goals, with nobody to restart it."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from bt_exec_test_interfaces.action import Work
from harness import ActionClient, Script, binary, wait_for, work

AUTOSTART = {"autostart": True}


def watcher(node):
    (pid,) = set(node.family()) - {node.process.pid}
    return pid


def wait_all_gone(node):
    wait_for(lambda: not node.family(), "every process to end")


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["process", "group"])
def test_sigkill_cancels_the_goal_and_starts_no_mission(executor, server_process, kill):
    server = server_process("move", lease=None)
    node = executor(work("move"), AUTOSTART, watch=False, defaults=True)
    server.wait_goal(0, "executing")
    kill(node.process.pid, signal.SIGKILL)
    server.wait_goal(0, "canceled")
    wait_all_gone(node)
    assert len(server.goals) == 1


def test_an_abort_cancels_the_goal(executor, stock_server):
    server = stock_server("move")
    node = executor(work("move"), AUTOSTART)
    server.wait_goal(0, "executing")
    node.abort()
    server.wait_goal(0, "canceled")


def test_a_crash_cancels_under_any_names_and_without_its_files(executor, action_server):
    servers = [action_server("/fleet/a/move"), action_server("/elsewhere/lift")]
    tree = f"<Parallel>{work('move')}{work('lift')}</Parallel>"
    remap = ["-r", "lift:=/elsewhere/lift"]
    node = executor(tree, AUTOSTART, name="boss", namespace="/fleet/a", ros_args=remap)
    for server in servers:
        server.wait_goal(0, "executing")
    (node.folder / "params.yaml").unlink()
    node.tree_file.unlink()
    node.crash()
    for server in servers:
        server.wait_goal(0, "canceled")


def test_a_goal_that_is_accepted_after_the_crash_is_cancelled(executor, action_server, graph):
    server = action_server("move", accept_after=None)
    node = executor(work("move"), AUTOSTART)
    goal = server.wait_goal()
    node.crash()
    wait_for(lambda: graph.node.count_subscribers("move/_action/status") > 1, "the search")
    server.accept(goal)
    server.wait_goal(0, "canceled")


@pytest.mark.parametrize(("hold", "release"), [("freeze", "thaw"), ("block", "unblock")])
def test_the_watcher_stays_for_a_server_that_has_not_read_the_goal(
    executor, server_process, hold, release
):
    server = server_process("move")
    node = executor(work("move", server_timeout=60), {"server_timeout": 2})
    node.start()
    server.finish(server.wait_goal(0, "executing"))
    node.wait_end()
    getattr(server, hold)()
    node.start()
    node.wait_status(lambda status: "awaits acceptance" in repr(status), "the goal to be sent")
    node.crash()
    # A search that waits for no server would be over when this one is.
    subprocess.run([binary(), "cancel-orphans", "/nobody"], timeout=90, check=True)
    getattr(server, release)()
    server.wait_goal(1, "canceled")
    wait_all_gone(node)


def test_the_watcher_does_not_stay_for_a_server_that_left_before_the_crash(
    executor, server_process
):
    server = server_process("move")
    node = executor(work("move"), {**AUTOSTART, "server_timeout": 3})
    server.wait_goal(0, "executing")
    server.exit()
    node.wait_end()
    node.crash()
    wait_all_gone(node)


def test_a_crash_leaves_the_goals_of_others_alone(executor, action_server, graph):
    server = action_server("move")
    client = ActionClient(graph.node, Work, "move")
    wait_for(client.server_is_ready)
    client.send_goal_async(Work.Goal())
    server.wait_goal(0, "executing")
    for index, name in enumerate(["other", "bt_exec", "bt_exec"], 1):
        node = executor(work("move"), {**AUTOSTART, "server_timeout": 3}, name=name, watch=False)
        server.wait_goal(index, "executing")
    node.crash()
    server.wait_goal(3, "canceled")
    wait_all_gone(node)
    assert [goal.cancels for goal in server.goals[:3]] == [[]] * 3


def test_a_restart_during_the_search_keeps_its_own_goal(executor, action_server):
    server = action_server("move", cancel_time=0.5)
    crashed = executor(work("move"), AUTOSTART, watch=False)
    old = server.wait_goal(0, "executing")
    crashed.crash()
    executor(work("move"), AUTOSTART, watch=False, wait=False)
    new = server.wait_goal(1, "executing")
    wait_all_gone(crashed)
    assert old.ended < new.received and not new.cancels


@pytest.mark.parametrize("victim", ["inner", "outer"])
def test_a_crash_of_either_nested_executor_cancels_the_goal(executor, action_server, victim):
    server = action_server("move")
    serve = {"serve.action": "job", "serve.type": "bt_exec_test_interfaces/action/Work"}
    nodes = {
        "inner": executor(work("move"), serve, name="inner"),
        "outer": executor(work("job"), AUTOSTART, name="outer"),
    }
    server.wait_goal(0, "executing")
    nodes[victim].crash()
    server.wait_goal(0, "canceled")


@pytest.mark.parametrize(("params", "code"), [({}, 0), ({"tick_rate": -1}, 2)])
def test_an_orderly_exit_leaves_no_process_and_starts_no_search(executor, params, code):
    node = executor("<AlwaysSuccess/>", {"server_timeout": 600, **params}, wait=not code)
    if not code:
        node.process.terminate()
    assert node.wait_exit() == code
    wait_all_gone(node)


def test_the_watcher_is_small_and_keeps_none_of_the_nodes_ports(executor):
    process = Path(f"/proc/{watcher(executor('<AlwaysSuccess/>'))}")
    sizes = [line.split() for line in (process / "smaps_rollup").read_text().splitlines()]
    assert sum(int(size[1]) for size in sizes if size[0].startswith("Private_")) < 2000
    assert sorted(entry.name for entry in (process / "fd").iterdir()) == ["0", "1", "2"]


@pytest.mark.parametrize("code", [0, 1], ids=["cancels", "refuses"])
def test_the_command_says_whether_the_left_goals_have_ended(executor, action_server, code):
    server = action_server("move", script=Script(on_cancel="refuse" if code else "accept"))
    node = executor(work("move"), AUTOSTART, namespace="/r", ros_args=["-r", "move:=/move"])
    server.wait_goal(0, "executing")
    node.kill()
    command = [binary(), "cancel-orphans", "/r/bt_exec", "--server-timeout", "0.5"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=90, check=False)
    assert ended.returncode == code
    assert ("left behind" in ended.stderr, bool(server.live)) == (bool(code), bool(code))
