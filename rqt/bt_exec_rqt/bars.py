"""Lines of text above the graph."""

from python_qt_binding.QtCore import Qt
from python_qt_binding.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QWidget

from . import style
from .run import STATUS_NAMES

MAX_NOTICE = 400


class Notice(QLabel):
    """Plain text on a status's colour. Hidden while it is empty."""

    def __init__(self, wrap: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(wrap)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self._shown = ("", "")
        self.hide()

    def say(self, text: str, status: str = "k") -> None:
        if (text, status) == self._shown:
            return
        if status != self._shown[1]:
            colors = f"color: {style.INK.name()}; background: {style.PALE[status].name()}"
            border = f"border-left: 5px solid {style.STRONG[status].name()}"
            self.setStyleSheet(f"QLabel {{ {colors}; {border}; padding: 3px }}")
        self._shown = (text, status)
        self.setText(text if len(text) <= MAX_NOTICE else text[:MAX_NOTICE] + "…")
        self.setToolTip(style.tooltip(text) if len(text) > MAX_NOTICE else "")
        self.setVisible(bool(text))


class Legend(QWidget):
    """Each status's symbol and name."""

    def __init__(self) -> None:
        super().__init__()
        row = QHBoxLayout(self)
        row.setContentsMargins(4, 0, 4, 0)
        row.setSpacing(3)
        for status in "rsfchk":
            symbol = QLabel()
            symbol.setPixmap(style.icon(status).pixmap(16, 16))
            row.addWidget(symbol)
            row.addWidget(QLabel(STATUS_NAMES[status].lower() + " "))
