"""The `record` parameter and `bt_exec report`."""

import resource
import signal
import socket
import subprocess

import pytest
from harness import binary, wait_for, work

# Changes the blackboard by a few hundred bytes at each sample, for ever.
CHATTY = f"""<ReactiveSequence>
  <Script code="n += 1; a := '{"a" * 150}' .. n; b := a; c := a; d := a"/>
  <ScriptCondition name="guard" code="1"/><Sleep name="rest" msec="600000"/></ReactiveSequence>"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "runs"


def report(path):
    return subprocess.run([binary(), "report", path], capture_output=True, text=True, check=False)


def reported(folder, text):
    """The report of the folder's latest recording, once it holds `text`."""

    def latest():
        files = sorted(folder.glob("*.bt.jsonl"))
        output = report(files[-1]).stdout if files else ""
        return text in output and output

    return wait_for(latest, f"{text!r} in the report")


def row(output, name):
    """A node's ticks, successes, failures and halts."""
    (words,) = [line.split() for line in output.splitlines() if line.split()[:1] == [name]]
    return [int(word) for word in words[1:5]]


def test_reports_the_failure_and_each_nodes_counts(executor, action_server, folder):
    action_server("move", duration=0.1, outcome="aborted")
    retry = f'<RetryUntilSuccessful num_attempts="3">{work("move")}</RetryUntilSuccessful>'
    tree = f'<ReactiveSequence><AlwaysSuccess name="guard"/>{retry}</ReactiveSequence>'
    ticks = executor(tree, {"record": str(folder)}).run().tick
    output = reported(folder, f"Main, run 1: FAILURE at tick {ticks},")
    assert "3x  /Main/ReactiveSequence/RetryUntilSuccessful/move: " in output
    assert "aborted" in output
    assert row(output, "guard") == [ticks, ticks, 0, 0]
    assert row(output, "move")[1:] == [0, 3, 0]


def test_records_each_run_to_its_own_file_however_short(executor, folder):
    node = executor("<AlwaysSuccess/>", {"record": str(folder), "autostart": True})
    node.wait_end()
    for _ in range(4):
        node.run()
    reported(folder, "run 5: SUCCESS")
    firsts = [report(path).stdout.split(" at ")[0] for path in sorted(folder.iterdir())]
    assert firsts == [f"Main, run {number}: SUCCESS" for number in range(1, 6)]


def test_records_the_stop_on_a_signal(executor, folder):
    node = executor('<Sleep name="rest" msec="600000"/>', {"record": str(folder)})
    node.start()
    node.signal(signal.SIGTERM)
    assert node.wait_exit() == 0
    (recording,) = folder.iterdir()
    output = report(recording).stdout
    assert "STOPPED" in output
    assert row(output, "rest")[3] == 1


def test_an_idle_node_keeps_no_thread_for_recording_or_groot2(executor, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    plain = executor("<AlwaysSuccess/>", name="plain")
    node = executor("<AlwaysSuccess/>", {"record": str(folder), "groot2_port": port})
    plain.run()
    node.run()
    reported(folder, "SUCCESS")
    wait_for(lambda: node.usage().threads <= plain.usage().threads, "the threads to end")


def test_a_killed_run_can_be_read(executor, folder):
    node = executor(CHATTY, {"record": str(folder), "blackboard.n": 0})
    node.start()
    reported(folder, "RUNNING")
    node.kill()
    output = reported(folder, "The recording ends before the run did")
    assert "RUNNING /Main/ReactiveSequence/rest" in output


def test_a_long_run_keeps_its_end_within_the_limit(executor, folder):
    node = executor(CHATTY, {"record": str(folder), "record_run_mb": 0.01, "blackboard.n": 0})
    node.start()
    reported(folder, "The recording starts at tick")
    node.stop()
    reported(folder, f"STOPPED at tick {node.wait_end().tick},")
    (recording,) = folder.iterdir()
    assert recording.stat().st_size <= 10_500


def test_failing_writes_leave_the_run_and_the_file_intact(executor, folder):
    node = executor(CHATTY, {"record": str(folder), "blackboard.n": 0})
    # The kernel then cuts a write short and refuses the rest, as on a full disk.
    _, unlimited = resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (8000, unlimited))
    node.start()
    node.wait_log("cannot record")
    assert node.wait_ticks(150).run.state == "RUNNING"
    assert "incomplete" not in reported(folder, "RUNNING")
    assert node.log.count("cannot record") == 1

    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    node.stop()
    assert "ticks are missing" in reported(folder, "STOPPED")


def test_an_unusable_folder_is_logged_and_the_run_goes_on(executor, folder):
    folder.write_text("mine")
    node = executor("<AlwaysSuccess/>", {"record": str(folder)})
    node.wait_log("cannot record")
    assert node.run().run.state == "SUCCESS"
    assert folder.read_text() == "mine"


def test_report_names_the_file_and_line_of_a_fault(tmp_path):
    (tmp_path / "notes.txt").write_text("\nhello\n")
    result = report(tmp_path / "notes.txt")
    assert (result.returncode, result.stdout) == (1, "")
    assert "notes.txt:2: not a bt_exec message" in result.stderr
