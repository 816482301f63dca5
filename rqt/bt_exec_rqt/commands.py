"""The plugin's buttons and their keys."""

from collections.abc import Callable

from python_qt_binding.QtCore import QSize, Qt
from python_qt_binding.QtGui import QIcon, QKeySequence
from python_qt_binding.QtWidgets import QToolBar, QWidget

from .qt import QAction


class Commands(dict[str, QAction]):
    """The actions of a window, by name. Their keys work wherever the focus is in it."""

    def __init__(self, window: QWidget) -> None:
        super().__init__()
        self._window = window

    def add(
        self,
        bar: QToolBar | None,
        name: str,
        tip: str,
        run: Callable[[], None],
        key: str = "",
        icon: QIcon | None = None,
    ) -> QAction:
        action = self[name] = QAction(icon or QIcon(), name, self._window)
        action.setToolTip(f"{tip} ({key})" if key else tip)
        action.setShortcut(QKeySequence(key))
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(lambda: run())
        self._window.addAction(action)
        if bar is not None:
            bar.addAction(action)
        return action


def toolbar() -> QToolBar:
    bar = QToolBar()
    bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    bar.setIconSize(QSize(18, 18))
    return bar
