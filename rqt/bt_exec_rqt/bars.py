"""Lines of text around the graph."""

from pathlib import Path

from python_qt_binding.QtCore import QDateTime, Qt, QTimer
from python_qt_binding.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget

from . import style
from .frame import LOOK_NAMES, Frame, Outline
from .link import OnReply
from .run import Run

MAX_NOTICE = 400
# How long the reply to a command that succeeded is shown.
REPLY_MS = 8000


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
        """An empty `status` leaves the colours as they are."""
        if (text, status) == self._shown:
            return
        if status and status != self._shown[1]:
            colors = f"color: {style.INK.name()}; background: {style.PALE[status].name()}"
            border = f"border-left: 5px solid {style.STRONG[status].name()}"
            self.setStyleSheet(f"QLabel {{ {colors}; {border}; padding: 3px }}")
        self._shown = (text, status)
        self.setText(text if len(text) <= MAX_NOTICE else text[:MAX_NOTICE] + "…")
        self.setToolTip(style.tooltip(text) if len(text) > MAX_NOTICE else "")
        self.setVisible(bool(text))


class Refusal(QWidget):
    """A loud banner that stays until it is dismissed. Hidden while it is empty."""

    def __init__(self) -> None:
        super().__init__()
        self._label, self.dismiss = Notice(), QPushButton("Dismiss")
        self.dismiss.clicked.connect(lambda: self.say(""))
        colors = f"color: white; background: {style.STRONG['f'].name()}"
        self._label.setStyleSheet(f"QLabel {{ {colors}; font-weight: bold; padding: 8px }}")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._label, 1)
        row.addWidget(self.dismiss)
        self.hide()

    def text(self) -> str:
        return self._label.text()

    def say(self, text: str) -> None:
        self._label.say(text, "")
        self.setVisible(bool(text))


class Replies:
    """What became of the user's commands. A refusal is not pushed aside by a later success."""

    def __init__(self) -> None:
        self.reply, self.refusal = Notice(wrap=False), Refusal()
        # The tree that the replies speak of.
        self.outline: Outline | None = None
        self._expiry = QTimer(self.reply)
        self._expiry.setSingleShot(True)
        self._expiry.timeout.connect(lambda: self.reply.say(""))

    def clear(self) -> None:
        self._expiry.stop()
        self.reply.say("")
        self.refusal.say("")

    def await_reply(self, command: str) -> OnReply:
        """Says that a command is under way, and gives the function that shows its reply."""

        def on_reply(success: bool, message: str) -> None:
            verdict = f"{command} {'succeeded' if success else 'failed'}"
            text = ": ".join(filter(None, [verdict, message.replace("\n", "; ")]))
            text = self.outline.shortened(text) if self.outline else text
            self.reply.say(text if success else "", "s")
            self._expiry.start(REPLY_MS)
            if not success:
                self.refusal.say(text)

        self._expiry.stop()
        self.refusal.say("")
        self.reply.say(f"{command}: waiting for the reply…")
        return on_reply


def headline(run: Run, frame: Frame, recording: Path | None) -> str:
    state = "PAUSING" if frame.is_pausing else frame.state
    if frame.paused_before is not None:
        state += f" before {run.outline.label(frame.paused_before)}"
    parts = [f"{run.outline.tree}: {state}"]
    if frame.tick:
        clock = QDateTime.fromMSecsSinceEpoch(int(frame.wall * 1000))
        when = clock.toString("yyyy-MM-dd hh:mm:ss.zzz" if recording else "hh:mm:ss")
        parts += [f"tick {frame.tick}", f"{frame.seconds:.2f} s", when]
    if frame.overruns:
        parts.append(f"{frame.overruns} overrun{'s' if frame.overruns > 1 else ''}")
    parts.append(recording.name if recording else f"{len(run.outline.nodes)} nodes")
    return "  ·  ".join(parts)


class Legend(QWidget):
    """Each status's symbol and name."""

    def __init__(self) -> None:
        super().__init__()
        row = QHBoxLayout(self)
        row.setContentsMargins(4, 0, 4, 0)
        row.setSpacing(3)
        for status in "rpsfchk":
            symbol = QLabel()
            symbol.setPixmap(style.icon(status).pixmap(16, 16))
            row.addWidget(symbol)
            row.addWidget(QLabel(LOOK_NAMES[status].lower() + " "))
