"""The entry point that rqt loads. No other module needs rqt."""

import argparse
from pathlib import Path
from typing import Any

from python_qt_binding.QtCore import QSize, QTimer
from rqt_gui_py.plugin import Plugin

from .link import Link
from .widget import TreeWidget

RQT_FIRST_SIZE = QSize(600, 450)


class TreePlugin(Plugin):
    """Shows a `TreeWidget` in rqt."""

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName("BehaviorTree")
        parser = argparse.ArgumentParser(prog="bt_exec")
        parser.add_argument("source", nargs="?", help="an executor's node name, or a recording")
        source = parser.parse_known_args(context.argv())[0].source

        self._link = Link(context.node.context)
        self._widget = TreeWidget(self._link)
        if context.serial_number() > 1:
            self._widget.setWindowTitle(f"{self._widget.windowTitle()} ({context.serial_number()})")
        context.add_widget(self._widget)
        QTimer.singleShot(0, self._make_room)
        if source and (source.endswith(".jsonl") or Path(source).is_file()):
            self._widget.open_recording(Path(source))
        elif source:
            self._widget.watch("/" + source.lstrip("/"))

    def shutdown_plugin(self) -> None:
        self._widget.shut_down()
        self._link.close()

    def _make_room(self) -> None:
        """Enlarges rqt's window if it still has its first size, which is too small for a tree."""
        window, screen = self._widget.window(), self._widget.screen()
        if window and screen and window.size() == RQT_FIRST_SIZE.expandedTo(window.minimumSize()):
            window.resize(
                self._widget.sizeHint().boundedTo(screen.availableSize() - QSize(100, 100))
            )
