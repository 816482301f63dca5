"""The node's footprint: its threads, and its companion node as ROS's own tools show it."""

import re
import subprocess
from pathlib import Path

from harness import WORK, wait_for, work

ROS_THREAD = r"bt_exec|dds\..*|gc|tev|dq\..*|recv(UC|MC)?"
SERVE = {"serve.action": "job", "serve.type": WORK}


def test_an_idle_node_has_at_most_8_threads_of_its_own(executor, stock_server, tmp_path):
    stock_server("move", duration=0)
    node = executor(work("move"), {**SERVE, "record": str(tmp_path / "runs")}, watch=False)
    node.start()
    node.wait_log("SUCCESS")

    def own():
        # Those of ROS have their middleware's names, or inherit the name of the main thread.
        names = Path(f"/proc/{node.process.pid}/task").glob("*/comm")
        found = [name.read_text().strip() for name in names]
        return ["main", *(n for n in found if not re.fullmatch(ROS_THREAD, n))]

    wait_for(lambda: len(own()) <= 8, "spare threads to end")
    assert {"bt_tick", "ros-control"} <= set(own())


def test_ros2_node_info_lists_the_leaves(executor, ros2):
    executor(work("move"), SERVE, namespace="/r")
    command = [ros2, "node", "info", "/r/bt_exec_leaves", "--no-daemon", "--spin-time", "4"]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    servers, clients = shown.partition("Action Servers:")[2].split("Action Clients:")
    assert f"/r/job: {WORK}" in servers and f"/r/move: {WORK}" in clients


def test_the_security_policy_has_the_leaves_and_is_the_same_at_each_start(executor, ros2, tmp_path):
    def policy(name):
        node, file = executor(work("move"), SERVE, watch=False, lease=20), tmp_path / name

        def complete():
            file.unlink(missing_ok=True)
            command = [ros2, "security", "generate_policy", file]
            subprocess.run(command, capture_output=True, timeout=60, check=False)
            text = file.read_text() if file.exists() else ""
            wanted = (
                'node="bt_exec"',
                'node="bt_exec_leaves"',
                "/move/_action/send_goal",
                "/job/_action/send_goal",
                "~/stop",
            )
            # The search for left goals is the last to add its endpoints.
            return (
                all(word in text for word in wanted)
                and text.count("/job/_action/status") == 2
                and text
            )

        text = wait_for(complete, "the node to be in the policy", 60)
        node.process.terminate()
        assert node.wait_exit() == 0
        return text

    subprocess.run([ros2, "daemon", "start"], capture_output=True, timeout=60, check=True)
    assert policy("first.xml") == policy("second.xml")
