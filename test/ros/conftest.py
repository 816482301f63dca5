"""Fixtures for the tests that run on real ROS 2. See docs/testing.md."""

import dataclasses
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import (
    ActionServer,
    Executor,
    Graph,
    Script,
    ServerProcess,
    ServiceServer,
    StockServer,
    build_interfaces,
)
from harness.builds import shim
from harness.navigator import Navigator, World
from harness.process import eager_profile
from isolate import isolate


def pytest_addoption(parser):
    parser.addoption(
        "--soak", action="store_true", help="run endurance tests in full, and timed ones"
    )
    parser.addoption("--seed", type=int, default=1, help="the seed of the chaos run")


def pytest_configure(config):
    # Under nohup, every node would inherit the ignoring of the signal that some tests send.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    config.add_cleanup(isolate().close)
    build_interfaces(Path(__file__).parent / "interfaces")


def _work():
    # The package exists only once pytest_configure has built it.
    from bt_exec_test_interfaces.action import Work

    return Work


def _script(script, fields):
    return script if callable(script) else dataclasses.replace(script or Script(), **fields)


@pytest.fixture(scope="session", autouse=True)
def _eager_discovery(tmp_path_factory):
    os.environ.update(eager_profile(tmp_path_factory.mktemp("profile")))


@pytest.fixture
def soak(pytestconfig):
    return pytestconfig.getoption("soak")


@pytest.fixture
def graph():
    """The test's own node. Being new, it knows nothing of what earlier tests killed."""
    graph = Graph()
    yield graph
    graph.close()


@pytest.fixture
def spawn(request, tmp_path):
    """spawn(make) gives `make` a new folder, and kills the Process it returns after the test."""
    processes = []

    def spawn(make):
        processes.append(make(Path(tempfile.mkdtemp(dir=tmp_path))))
        return processes[-1]

    yield spawn
    for process in processes:
        process.kill()
        request.node.add_report_section("teardown", process.process.args[0], process.log[-20_000:])
    crashes = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, 101}
    codes = {process.process.returncode for process in processes if not process.aborted}
    assert not crashes & codes, "a process crashed"


@pytest.fixture
def executor(request, graph, spawn):
    """executor(tree, params, ...) starts a bt_exec node. The arguments are Executor's."""
    nodes = []

    def start(*arguments, **options):
        nodes.append(spawn(lambda folder: Executor(graph, folder, *arguments, **options)))
        return nodes[-1]

    yield start
    for node in nodes:
        if node.statuses:
            request.node.add_report_section("teardown", "last status", f"{node.status!r:.5000}")


@pytest.fixture
def action_server(graph):
    """action_server(name, kind=Work, script=None, **script_fields), in the test's process."""
    servers = []

    def start(name, kind=None, script=None, **fields):
        servers.append(ActionServer(graph, name, kind or _work(), _script(script, fields)))
        return servers[-1]

    yield start
    assert not any(server.blanket_cancels for server in servers), "a cancel named no single goal"


@pytest.fixture
def server_process(spawn):
    """Like action_server, in a process of its own. `lease` is its DDS lease, in seconds.

    With a `lease` of None it has the middleware's default timing.
    """

    def start(name, kind=None, script=None, lease=20, **fields):
        arguments = (name, kind or _work(), _script(script, fields), lease)
        return spawn(lambda folder: ServerProcess(folder, *arguments))

    return start


@pytest.fixture
def stock_server(graph):
    """stock_server(name, duration=None, cancel_time=0): rclpy's own action server, of Work."""
    return lambda name, **fields: StockServer(graph, name, _work(), Script(**fields))


@pytest.fixture
def service_server(graph):
    """service_server(name, kind, response=None, delay=0), in the test's process."""
    return lambda *arguments, **options: ServiceServer(graph, *arguments, **options)


@pytest.fixture
def rcl_faults(tmp_path):
    """An `env` for a node, and the folder whose files then make rcl fail. See rcl_faults.c."""
    folder = tmp_path / "rcl_faults"
    folder.mkdir()
    return {"LD_PRELOAD": shim("rcl_faults", tmp_path), "RCL_FAULTS": str(folder)}, folder


@pytest.fixture(scope="session")
def ros2():
    """The path of the ros2 command. Skips the test where there is none."""
    path = shutil.which("ros2")
    if not path:
        pytest.skip("the ros2 command is not installed")
    yield path
    subprocess.run([path, "daemon", "stop"], check=False, capture_output=True)


@pytest.fixture
def world(graph):
    """A robot's TF and odometry, with scripted planners and a controller of Nav2's real types."""
    return World(graph)


@pytest.fixture
def navigator(graph, world, spawn):
    """navigator(tree, params, active=True, ...) starts `bt_exec navigator`. See Navigator."""

    def start(*arguments, active=True, **options):
        node = spawn(lambda folder: Navigator(graph, folder, world, *arguments, **options))
        return node.bring_up() if active else node

    return start
