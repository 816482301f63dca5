"""The panes that show messages and values whole."""

from python_qt_binding.QtGui import QFontDatabase, QTextOption
from python_qt_binding.QtWidgets import QPlainTextEdit

from .flow import indented
from .frame import Event

# The most goals and results that are shown at once. The timeline leads to earlier ones.
MAX_CALLS = 12


class ValueEditor(QPlainTextEdit):
    """Plain text in a font of fixed width."""

    def __init__(self) -> None:
        super().__init__()
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.setFont(font)
        # Looking for the ends of words takes seconds in a long string that has none.
        self.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)

    def columns(self) -> int:
        """How many characters fit on a line, beside a scroll bar."""
        return max((self.width() - 32) // self.fontMetrics().horizontalAdvance("0"), 40)


class CallPane(ValueEditor):
    """A leaf's goals and requests and their answers, the latest first."""

    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setPlaceholderText("The goals and results of the selected leaf appear here.")
        self._shown: tuple[list[Event], int] = ([], 0)

    def show_events(self, events: list[Event]) -> None:
        if (events, self.columns()) != self._shown:
            self._shown = (events, self.columns())
            self.setPlainText("\n\n".join(map(self._describe, reversed(events))))

    def _describe(self, event: Event) -> str:
        joint = " to" if event.kind in ("goal", "request") else ":"
        remark = " (not kept whole)" if event.payload.cut else ""
        title = f"# {event.seconds:.2f} s, {event.kind}{joint} {event.text}{remark}"
        return f"{title}\n{indented(event.payload.text, self.columns())}".rstrip()
