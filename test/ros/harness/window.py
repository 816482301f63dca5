"""The rqt plugin's widget, in a window of its own. It needs Qt, but not rqt."""

import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from bt_exec_rqt.link import Link
from bt_exec_rqt.widget import TreeWidget
from python_qt_binding.QtCore import Qt, QTimer
from python_qt_binding.QtTest import QTest
from python_qt_binding.QtWidgets import QApplication

from .waiting import wait_for

LEFT = Qt.MouseButton.LeftButton


@cache
def _application():
    """Qt on an Xvfb of its own, or off screen where there is none."""
    server, arguments = None, ["-platform", "offscreen"]
    if shutil.which("Xvfb"):
        command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-terminate"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        arguments = ["-platform", "xcb", "-display", f":{server.stdout.readline().strip()}"]
    # Qt aborts if its display goes, so the server is left to end itself when this process does.
    return server, QApplication(["test", *arguments])


class Window(TreeWidget):
    """The widget, with the questions that a person looking at it would answer."""

    def until(self, condition, what):
        __tracebackhide__ = True
        return wait_for(lambda: QApplication.processEvents() or condition(), what)

    def until_state(self, text):
        self.until(lambda: text in self.headline.text(), f"{text} in the headline")

    def until_reply(self, start):
        shown = (self.replies.reply, self.replies.refusal)
        self.until(lambda: any(one.text().startswith(start) for one in shown), start)

    def index(self, name):
        return [node.name for node in self.graph.scene.outline.nodes].index(name)

    def status(self, name):
        return self.graph.frame.status(self.index(name))

    def centre(self, name):
        return self.graph.view.on_screen(self.index(name)).center().toPoint()

    def click(self, name):
        QTest.mouseClick(self.graph, LEFT, pos=self.centre(name))

    def click_row(self, table, row, double=False):
        spot = table.visualItemRect(table.topLevelItem(row)).center()
        QTest.mouseClick(table.viewport(), LEFT, pos=spot)
        if double:
            QTest.mouseDClick(table.viewport(), LEFT, pos=spot)

    def press(self, command):
        self.until(self.commands[command].isEnabled, f"{command} to be enabled")
        self.commands[command].trigger()


@contextmanager
def open_window(graph):
    """Raises what any slot has raised. PyQt would abort."""
    _application()
    errors, link = [], Link(graph.context)
    with patch("sys.excepthook", lambda _kind, error, _trace: errors.append(error)):
        window = Window(link)
        window.resize(1200, 800)
        window.show()
        yield window
        window.shut_down()
        window.close()
    link.close()
    assert not any(timer.isActive() for timer in window.findChildren(QTimer))
    if errors:
        raise errors[0]
