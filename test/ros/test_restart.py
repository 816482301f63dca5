"""After SIGKILL, the next process of the same name cancels what the last one left running."""

import subprocess
import time

import pytest
from bt_exec_test_interfaces.action import Work
from harness import ActionClient, wait_for, work


@pytest.fixture
def started(executor):
    """started(server, tree, **options) returns a node whose goal is running on the server."""

    def start(server, tree=None, **options):
        index = len(server.goals)
        node = executor(tree or work("move"), {"autostart": True}, watch=False, **options)
        server.wait_goal(index, "executing")
        return node

    return start


@pytest.mark.parametrize("kind", ["stock_server", "action_server"])
def test_goals_left_by_a_killed_node_are_cancelled_without_a_start(
    request, executor, started, kind
):
    move, lift = (request.getfixturevalue(kind)(name) for name in ("move", "lift"))
    tree = f"<Parallel>{work('move')}{work('lift')}</Parallel>"
    killed = started(move, tree)
    lift.wait_goal(0, "executing")
    killed.kill()

    node = executor(tree)

    move.wait_goal(0, "canceled")
    lift.wait_goal(0, "canceled")
    assert node.status.run.state == "IDLE"
    node.wait_log("/move")


def test_a_left_goal_ends_before_the_new_process_sends_its_own(started, action_server):
    server = action_server("move", cancel_time=0.5)
    started(server).kill()
    started(server)
    left, new = server.goals
    assert left.state == "canceled" and left.ended < new.received


def test_a_left_goal_that_is_accepted_after_the_restart_is_cancelled(executor, action_server):
    server = action_server("move", accept_after=None)
    killed = executor(work("move"), {"autostart": True}, watch=False)
    goal = server.wait_goal()
    killed.kill()
    executor(work("move"))
    server.accept(goal)
    server.wait_goal(0, "canceled")


def test_a_left_goal_is_cancelled_when_its_server_is_found_late(executor, started, server_process):
    server = server_process("move")
    started(server).kill()
    server.cut_off()
    executor(work("move"))
    server.reconnect()
    server.wait_goal(0, "canceled")


def test_stop_does_not_report_success_while_a_left_goal_runs(executor, started, action_server):
    server = action_server("move", cancel_time=None)
    started(server).kill()
    node = executor(work("move"), {"halt_timeout": 0.5})
    goal = server.wait_goal(0, "canceling")
    assert not node.stop().success
    server.finish(goal, "canceled")
    wait_for(lambda: node.stop().success, "stop to report success")


def test_only_the_killed_nodes_goals_are_touched(executor, started, action_server, graph):
    server = action_server("move")
    client = ActionClient(graph.node, Work, "move")
    wait_for(client.server_is_ready)
    client.send_goal_async(Work.Goal())
    server.wait_goal(0, "executing")
    tree = work("/move", name="move")
    started(server, tree, name="another_name").kill()
    started(server, tree, namespace="/another_robot").kill()
    twin = started(server, tree)
    # A twin that is alive keeps its goal, even while it cannot answer.
    twin.freeze()
    started(server, tree, wait=False).kill()

    executor(tree, watch=False, wait=False)

    server.wait_goal(4, "canceled")
    assert [goal.cancels for goal in server.goals[:4]] == [[]] * 4


def test_a_stop_straight_after_the_restart_waits_for_the_left_goal(
    executor, started, action_server
):
    server = action_server("move", cancel_time=0.3)
    started(server).kill()
    reply = executor(work("move"), watch=False).stop()
    assert not (reply.success and server.live)


def test_a_signal_straight_after_the_restart_leaves_no_goal(executor, started, action_server):
    server = action_server("move", cancel_time=0.3)
    started(server).kill()
    node = executor(work("move"), watch=False)
    node.process.terminate()
    assert node.wait_exit() == 0
    assert not server.live


def test_a_left_goal_is_found_whatever_the_tree_is_by_then(executor, started, server_process):
    server = server_process("move", lease=None)
    started(server, defaults=True).kill()
    node = executor("<AlwaysSuccess/>", watch=False, defaults=True)
    assert node.stop().success
    assert server.goals[0].state == "canceled"


def test_an_exit_straight_after_the_restart_waits_for_discovery(executor, started, server_process):
    server = server_process("move")
    started(server).kill()
    server.cut_off()
    node = executor("<AlwaysSuccess/>", wait=False, watch=False, defaults=True)
    node.wait_log("is loaded")
    node.process.terminate()
    # The pause stands for slow discovery.
    time.sleep(1)
    server.reconnect()
    assert node.wait_exit() == 0
    assert server.goals[0].state == "canceled"


def test_the_status_names_a_left_goal_as_an_error_until_it_ends(executor, started, action_server):
    server = action_server("move", on_cancel="refuse")
    started(server).kill()
    node = executor(work("move"))
    assert node.wait_status(lambda status: "/move" in status.run.message).run.level == 2
    server.finish(server.goals[0])
    wait_for(lambda: (node.status.run.level, node.status.run.message) == (0, "IDLE"), "no error")


@pytest.fixture
def container():
    """A wrapper that hides a node's processes from the other nodes, as another machine would."""
    command = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*command, "true"], check=False).returncode:
        pytest.skip("PID namespaces are not available")
    return command


def test_goals_left_from_another_container_are_cancelled_unless_their_node_lives(
    executor, started, action_server, container
):
    server = action_server("move")
    started(server, wrapper=container)
    started(server, wrapper=container).kill()

    executor(work("move"), watch=False, defaults=True)

    server.wait_goal(1, "canceled")
    assert not server.goals[0].cancels
