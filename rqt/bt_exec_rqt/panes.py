"""The tables beside the graph. Item views show text as it is, never as markup."""

from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nlargest

from python_qt_binding.QtCore import QEvent, Qt
from python_qt_binding.QtGui import QHelpEvent, QKeyEvent, QKeySequence
from python_qt_binding.QtWidgets import (
    QApplication,
    QPlainTextEdit,
    QToolTip,
    QTreeWidget,
    QTreeWidgetItem,
)

from . import style
from .frame import LOOK_NAMES, Event, Frame, Outline
from .run import Run

MAX_ROWS = 100


class Table(QTreeWidget):
    """Rows of text, updated in place so that scrolling and selection survive."""

    def __init__(self, headers: list[str], widths: list[int]) -> None:
        super().__init__()
        self.setHeaderLabels(headers)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width)
        self.rows: Sequence[tuple[str, ...]] = []
        self._items: list[QTreeWidgetItem] = []

    def show_rows(self, rows: Sequence[tuple[str, ...]]) -> None:
        while len(self._items) > len(rows):
            self._items.pop()
            self.takeTopLevelItem(len(self._items))
        self._items += [QTreeWidgetItem(self) for _ in rows[len(self._items) :]]
        for at, row in enumerate(rows):
            if at >= len(self.rows) or row != self.rows[at]:
                for column, text in enumerate(row):
                    self._items[at].setText(column, text.replace("\n", " "))
        self.rows = rows

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (at := self.indexAt(event.pos()).row()) >= 0:
            QToolTip.showText(event.globalPos(), style.tooltip("\n".join(self.rows[at])), self)
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        clipboard, at = QApplication.clipboard(), self.currentIndex().row()
        if clipboard and at >= 0 and event.matches(QKeySequence.StandardKey.Copy):
            clipboard.setText("\t".join(self.rows[at]))
        else:
            super().keyPressEvent(event)


class BlackboardPane(Table):
    """The entries that have a value."""

    def __init__(self) -> None:
        super().__init__(["Blackboard", "Value (double-click to open)"], [160])
        # The full key of each row.
        self.keys: list[str] = []

    def show_frame(self, frame: Frame, first: Collection[str] = ()) -> None:
        """Lists the keys in `first` first, even if they have no value, so that they can be set."""
        entries = dict.fromkeys(first, "(no value)") | frame.blackboard
        self.keys = sorted(entries, key=lambda key: (key not in first, "/" in key, key))
        # Only the innermost subtree is named, unless that is ambiguous.
        names = ["/".join(key.split("/")[-2:]) for key in self.keys]
        uses = Counter(names)
        pairs = zip(self.keys, names, strict=True)
        self.show_rows([(name if uses[name] == 1 else key, entries[key]) for key, name in pairs])


class MomentTable(Table):
    """Each row stands for a node, if any, at a moment of the run."""

    targets: Sequence[tuple[int | None, float]] = ()


class InterventionPane(MomentTable):
    """What operators have done to the run, the latest first."""

    def __init__(self) -> None:
        super().__init__(["Time", "Intervention"], [70])

    def show_run(self, run: Run) -> None:
        latest = run.interventions[: -MAX_ROWS - 1 : -1]
        self.targets = [(event.node, moment) for moment, event in latest]
        self.show_rows([(f"{it.seconds:.2f} s", _brief(it, run.outline)) for _, it in latest])


def _brief(event: Event, outline: Outline) -> str:
    """The event's text, with its node's label for the path, file and line."""
    text = event.text if event.kind == "intervention" else f"served {event.kind}: {event.text}"
    if event.node is not None:
        node = outline.nodes[event.node]
        text = text.removesuffix(f" ({node.file}:{node.line})")
        text = text.replace(outline.path(event.node), outline.label(event.node))
    return outline.shortened(text)


class FailurePane(MomentTable):
    """The nodes that have failed in the run, the latest first."""

    def __init__(self) -> None:
        super().__init__(["Failed", "Times", "Latest reason"], [150, 48])

    def show_run(self, run: Run) -> None:
        latest = nlargest(MAX_ROWS, run.failures.items(), key=lambda it: it[1].frame.moment)
        self.targets = [(node, failures.frame.moment) for node, failures in latest]
        now = run.frames[-1].tick
        self.show_rows(
            [(run.outline.label(node), str(it.total(now)), it.reason) for node, it in latest]
        )


class NodePane(QPlainTextEdit):
    """All that is known of one node."""

    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setPlaceholderText("Click a node for its ports, goal and failures.")

    def show_node(self, run: Run, frame: Frame, index: int | None) -> None:
        text = "" if index is None else "\n".join(_describe(run, frame, index))
        bar = self.verticalScrollBar()
        # Replacing the text would drop what the user is selecting to copy.
        if (
            bar
            and text != self.toPlainText()
            and not (self.hasFocus() and self.textCursor().hasSelection())
        ):
            position = bar.value()
            self.setPlainText(text)
            bar.setValue(position)


def _describe(run: Run, frame: Frame, index: int) -> list[str]:
    node, status = run.outline.nodes[index], frame.look(index)
    earlier = "" if frame.current(index) or status in "ih" else ", from an earlier tick"
    lines = [f"{node.name} ({node.id}): {LOOK_NAMES[status]}{earlier}"]
    lines += filter(None, [frame.notes.get(index)])
    if status != "f" and (failed := run.last_failure(index, frame.moment)):
        reason = failed.notes.get(index, "no reason given")
        lines.append(f"Latest failure, at tick {failed.tick}: {reason}")
    ports = []
    for name, text in node.attributes.items():
        value = frame.blackboard.get(node.bindings.get(name, ""))
        ports.append(f"{name} = {text}" + ("" if value is None else f"  →  {value}"))
    place = [run.outline.path(index), f"{node.file}:{node.line}"]
    return [*lines, *(["", *ports] if ports else []), "", *place]
