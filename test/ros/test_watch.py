"""`bt_exec watch`, in a terminal and in a pipe."""

import os
import select
import signal
import subprocess
import termios

import pyte
import pytest
from harness import binary, wait_for, work
from harness.process import Process


class Terminal:
    """`bt_exec watch` on a pseudo-terminal of 24 lines, and what that shows."""

    def __init__(self):
        self._ours, self._theirs = os.openpty()
        termios.tcsetwinsize(self._theirs, (24, 100))
        self.screen = pyte.Screen(100, 24)
        self._stream = pyte.ByteStream(self.screen)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        environment = {**os.environ, "TERM": "xterm"}
        self.process = subprocess.Popen(
            [binary(), "watch"], env=environment, start_new_session=True, **streams
        )

    def text(self):
        while select.select([self._ours], [], [], 0)[0]:
            self._stream.feed(os.read(self._ours, 65536))
        return "\n".join(" ".join(line.split()) for line in self.screen.display)

    def wait(self, text):
        wait_for(lambda: text in self.text(), f"{text!r} on the screen")

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def is_raw(self):
        return not termios.tcgetattr(self._theirs)[3] & termios.ICANON

    def close(self):
        self.process.kill()
        self.process.wait()
        print(self.text())
        os.close(self._ours)
        os.close(self._theirs)


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    terminal.close()


def test_follows_the_running_leaf_of_a_large_tree(terminal, executor, action_server):
    server = action_server("move")
    done = "".join(f'<Inverter><AlwaysFailure name="f{n}"/></Inverter>' for n in range(100))
    node = executor(f"<Sequence>{done}{work('move')}</Sequence>", {"blackboard.speed": 0.5})
    node.start()
    terminal.wait(">RUNNING move")
    assert "[+]" in terminal.text()
    terminal.type("\x1b[Hjl")
    terminal.wait("FAILURE f0")
    terminal.type("b")
    terminal.wait("speed = 0.5")
    terminal.type("bf")
    server.finish(server.wait_goal(0, "executing"), "aborted")
    terminal.wait(">FAILURE move: ")
    assert "aborted" in terminal.text()

    node.freeze()
    terminal.wait("STALE: nothing from /bt_exec")
    node.thaw()
    wait_for(lambda: "STALE" not in terminal.text(), "the warning to go")


def test_shows_a_leafs_call_and_why_the_run_was_stopped(terminal, executor, action_server):
    server, node = action_server("move"), executor(work("move"))
    terminal.wait("Main: IDLE")
    node.start()
    terminal.wait("goal to /move: {")
    server.wait_goal(0, "executing")
    node.stop()
    terminal.wait("result, cancelled: {")
    terminal.wait(": stopped, since a stop was requested")


@pytest.mark.parametrize("how", ["q", "\x03", signal.SIGTERM])
def test_restores_the_terminal(terminal, executor, how):
    executor("<AlwaysSuccess/>").run()
    terminal.wait("Main: SUCCESS")
    assert terminal.is_raw()
    if isinstance(how, str):
        terminal.type(how)
    else:
        terminal.process.send_signal(how)
    wait_for(lambda: terminal.text() and terminal.process.poll() is not None, "the exit")
    terminal.text()
    assert terminal.process.returncode == 0
    assert not terminal.is_raw()
    assert not terminal.screen.cursor.hidden


def test_prints_each_change_to_a_pipe(executor, action_server, spawn):
    server = action_server("move")
    node = executor(f'<RetryUntilSuccessful num_attempts="2">{work("move")}</RetryUntilSuccessful>')
    watch = spawn(lambda folder: Process([binary(), "watch", "/bt_exec"], folder))
    node.start()
    watch.wait_log("RUNNING run 1 of Main")
    server.finish(server.wait_goal(0, "executing"), "aborted")
    server.finish(server.wait_goal(1, "executing"))
    watch.wait_log("SUCCESS run 1 of Main")
    words = [line.split()[4] for line in watch.log.splitlines() if "/move" in line]
    assert [word for word in words if word.isupper()] == [
        "RUNNING",
        "FAILURE",
        "RUNNING",
        "SUCCESS",
    ]
    rest = [word for word in words[words.index("result,") :] if word != "RUNNING"]
    assert rest == ["result,", "FAILURE", "goal", "result,", "SUCCESS"]
    assert "\x1b" not in watch.log


def test_names_its_executor_and_one_that_is_found_later(terminal, executor, spawn):
    executor("<AlwaysSuccess/>")
    piped = spawn(lambda folder: Process([binary(), "watch"], folder))
    terminal.wait("Watching /bt_exec")
    piped.wait_log("Watching /bt_exec\n")
    executor("<AlwaysSuccess/>", name="late")
    terminal.wait("Watching /bt_exec; also running: /late")
    piped.wait_log("Watching /bt_exec; also running: /late")


def test_shows_a_pause_that_began_before_it_did(executor, action_server, request):
    server, node = action_server("move"), executor(work("move"))
    node.start()
    server.wait_goal(0, "executing")
    assert node.call("pause").success
    terminal = request.getfixturevalue("terminal")
    terminal.wait("PAUSED")
    terminal.wait("interrupted by the pause")
