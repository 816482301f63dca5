"""The window in which one blackboard entry is read whole and edited."""

from functools import partial

from python_qt_binding.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from .bars import Notice
from .flow import indented, split_type
from .frame import Frame, Payload
from .link import OVERRIDES_ARE_OFF, Link
from .run import Run
from .session import Session
from .values import ValueEditor

# The characters that an editor takes without holding up the window.
MAX_SHOWN = 1_000_000
# The bytes after which the stream cuts an entry's text.
MAX_ENTRY_TEXT = 300


class EntryDialog(QDialog):
    """Asks the executor while the present is shown, and else shows what the stream has kept."""

    def __init__(self, window: QWidget, link: Link) -> None:
        super().__init__(window)
        self.setWindowTitle("Blackboard entry")
        self.resize(620, 480)
        self._link, self._session = link, Session()
        # The key that is shown, and the past frame that it is from, if it is from one.
        self._key = ""
        self._frame: Frame | None = None
        self._read_at = self._tick()
        self._is_editable = False
        # Counts the requests, so that only the latest one's reply is shown.
        self._requests = 0

        self.key, self.editor, self.notice = QLineEdit(), ValueEditor(), Notice()
        self.key.setPlaceholderText("A key, or a part of an entry such as found[0].pose")
        self.read, self.write, close = (
            QPushButton("Read"),
            QPushButton("Write"),
            QPushButton("Close"),
        )
        self.read.setDefault(True)
        self.read.clicked.connect(lambda: self.open_entry(self.key.text().strip()))
        self.write.clicked.connect(self._write)
        close.clicked.connect(self.close)

        top, bottom, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        top.addWidget(self.key, 1)
        top.addWidget(self.read)
        bottom.addStretch()
        bottom.addWidget(self.write)
        bottom.addWidget(close)
        column.addLayout(top)
        column.addWidget(self.editor, 1)
        column.addWidget(self.notice)
        column.addLayout(bottom)

    def show_session(self, session: Session) -> None:
        """Follows the timeline, and reads again at each pause unless that would lose an edit."""
        if session is not self._session:
            self._session = session
            self.close()
        has_moved = session.frame.state != "RUNNING" and self._tick() != self._read_at
        is_due = has_moved and not self.editor.document().isModified()
        if self.isVisible() and (is_due or self._past_frame() is not self._frame):
            self._load()
        is_on = session.is_present and session.frame.is_on and self._link.offers("set_entries")
        is_named = self.key.text().strip() == self._key
        self.write.setEnabled(is_on and is_named and self._is_editable)
        self.write.setToolTip(OVERRIDES_ARE_OFF if self._link.refuses_overrides else "")

    def open_entry(self, key: str) -> None:
        self._key = key
        self.key.setText(key)
        self.show()
        self.raise_()
        self._show("", "Reading…")
        self._load()

    def _tick(self) -> tuple[Run | None, int]:
        return self._session.run, self._session.frame.tick

    def _past_frame(self) -> Frame | None:
        session = self._session
        is_live = session.is_present and self._link.offers("get_entries")
        return None if is_live else session.frame

    def _load(self, remark: str = "") -> None:
        self._frame, self._read_at = self._past_frame(), self._tick()
        self._requests += 1
        if self._frame is None:
            self._link.call(
                "get_entries", partial(self._on_read, self._requests, remark), self._key
            )
        elif (text := self._frame.blackboard.get(self._key)) is None:
            self._show("", f"{self._key} has no value at tick {self._frame.tick}.")
        else:
            value = self._frame.values.get(
                self._key, Payload(cut=len(text.encode()) > MAX_ENTRY_TEXT)
            )
            remark = " It was not kept whole." if value.cut else ""
            self._show(value.text or text, f"As it was at tick {self._frame.tick}.{remark}")

    def _on_read(self, request: int, remark: str, success: bool, reply: str) -> None:
        if request != self._requests:
            return
        text, kind = split_type(reply)
        if not success:
            # An entry that has no value yet can be given one.
            self._show("", reply, "c", is_editable=True)
        elif len(text) > MAX_SHOWN:
            advice = "Name a part of it above, or use `bt_exec get`."
            self._show(text[:4000], f"This is the start of {len(text):,} characters. {advice}", "c")
        else:
            about = f"{remark}{kind or _kind(text)}, as read at tick {self._session.frame.tick}"
            self._show(text, about, "s" if remark else "k", is_editable=bool(self._key))

    def _show(self, text: str, about: str, status: str = "k", is_editable: bool = False) -> None:
        bar, self._is_editable = self.editor.verticalScrollBar(), is_editable
        if text.startswith(("{", "[")):
            text = indented(text, self.editor.columns())
        if text != self.editor.toPlainText():
            position = bar.value()
            self.editor.setPlainText(text)
            bar.setValue(position)
        self.editor.document().setModified(False)
        self.editor.setReadOnly(not is_editable)
        self.write.setEnabled(False)
        self.notice.say(about, status)

    def _write(self) -> None:
        self._requests += 1
        self.notice.say("Writing…")
        # Unlike `toPlainText`, this keeps no-break spaces.
        text = self.editor.document().toRawText().replace("\u2029", "\n")
        self._link.call("set_entries", partial(self._on_written, self._requests), self._key, text)

    def _on_written(self, request: int, success: bool, reply: str) -> None:
        if not success:
            self.notice.say(f"Not written: {reply}", "f")
            self.show()
        elif request == self._requests:
            self._load("Written. ")


def _kind(text: str) -> str:
    """The type of a value that is no ROS message."""
    if text in ("true", "false"):
        return "boolean"
    if text.lstrip("-").isdigit():
        return "integer"
    return {'"': "string", "[": "list", "{": "record"}.get(text[:1], "real number")
