"""The plugin's window. It joins the parts, and keeps them up to date with the session."""

import time
from pathlib import Path

from python_qt_binding.QtCore import QSize, Qt, QTimer
from python_qt_binding.QtWidgets import (
    QApplication,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLayout,
    QSplitter,
    QToolBar,
    QVBoxLayout,
    QWidget,
)

from . import style
from .bars import Legend, Notice, Replies, headline
from .commands import Commands, toolbar
from .controls import Controls
from .entry import EntryDialog
from .frame import Frame
from .graph import Graph
from .history import HistoryBar
from .link import Link
from .panes import MomentTable
from .run import Run
from .search import SearchBox
from .session import Session
from .sidebar import Sidebar
from .stream import FormatError

POLL_MS = 25
# Seconds between refreshes of the panes and the timeline, and between looks for executors.
PANE_PERIOD = 0.1
DISCOVERY_PERIOD = 0.5


class TreeWidget(QWidget):
    """Watches the first executor that it finds, until told otherwise."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.setObjectName("BehaviorTree")
        self.setWindowTitle("Behavior Tree")
        self._link = link
        self._executor: str | None = None
        self._shown_run: Run | None = None
        self._panes_due = self._discovery_due = 0.0
        self._panes_show: object = None
        self.session = Session()

        self.commands, self.replies = Commands(self), Replies()
        self.controls = Controls(self, self.commands, link, self.replies)
        self.graph, self.sidebar, self.history = Graph(), Sidebar(), HistoryBar(self.commands)
        self.headline, self.message, self.warning = Notice(wrap=False), Notice(), Notice()
        self.sources, self.search_box = QComboBox(), SearchBox(self.graph)
        self.entry = EntryDialog(self, link)
        self._assemble()

        side = self.sidebar
        self.graph.selection_changed.connect(self._refresh_now)
        self.graph.taken_over.connect(lambda: self.commands["Follow"].setChecked(False))
        self.graph.menu_wanted.connect(lambda place: self.controls.menu.popup(place))
        self.history.moved.connect(self._refresh_now)
        side.node_tabs.currentChanged.connect(lambda: self._refresh_now())
        side.failures.pressed.connect(lambda at: self._go_to_row(side.failures, at.row()))
        side.interventions.pressed.connect(lambda at: self._go_to_row(side.interventions, at.row()))
        side.blackboard.activated.connect(
            lambda at: self.entry.open_entry(side.blackboard.keys[at.row()])
        )
        self.sources.textActivated.connect(self.watch)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(POLL_MS)
        self._refresh_now()

    def sizeHint(self) -> QSize:
        return QSize(1280, 860)

    def shut_down(self) -> None:
        """Stops every timer. One that fired while Python collected the widget would crash rqt."""
        self._timer.stop()
        self.replies.clear()
        self.entry.close()

    def watch(self, executor: str) -> None:
        """Shows the executor of this name, now or once it is up."""
        try:
            self._link.watch(executor)
        except ValueError as error:
            self._executor = None
            self.replies.refusal.say(str(error))
            return
        self._switch(executor, Session())

    def open_recording(self, path: Path) -> None:
        QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
        try:
            session = Session(path)
        except FormatError as error:
            self.replies.refusal.say(str(error))
            return
        finally:
            QApplication.restoreOverrideCursor()
        self._link.watch(None)
        self._switch(None, session)

    def _switch(self, executor: str | None, session: Session) -> None:
        self._executor, self.session = executor, session
        self.replies.clear()
        self._discover()
        self._refresh_now()

    def _assemble(self) -> None:
        sources = toolbar()
        self.sources.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        sources.addWidget(self.sources)
        self.commands.add(sources, "Open…", "Open a recording", self._choose_recording, "Ctrl+O")

        top, header, middle = QHBoxLayout(), QHBoxLayout(), QSplitter()
        top.addWidget(sources)
        top.addWidget(self.controls.run_bar)
        top.addWidget(self._view_bar(), 1)
        header.addWidget(self.headline, 1)
        header.addWidget(Legend(), 0, Qt.AlignmentFlag.AlignRight)
        left, right = QWidget(), QWidget()
        _stack(left, [self.warning, self.message, self.graph, self.replies.reply], self.graph)
        _stack(right, [self.controls.node_bar, self.sidebar], self.sidebar)
        middle.addWidget(left)
        middle.addWidget(right)
        middle.setStretchFactor(0, 1)
        middle.setSizes([820, 460])
        _stack(self, [top, self.replies.refusal, header, middle, self.history], middle)

    def _view_bar(self) -> QToolBar:
        bar, add, graph = toolbar(), self.commands.add, self.graph
        bar.addSeparator()
        add(bar, "Fit", "Show the whole tree", graph.fit, "F")
        add(bar, "+", "Zoom in", lambda: graph.zoom(1.3), "+")
        add(bar, "-", "Zoom out", lambda: graph.zoom(1 / 1.3), "-")
        add(bar, "Fold", "Fold all subtrees. A double click folds one node", graph.fold_subtrees)
        add(bar, "Unfold", "Unfold everything", graph.unfold_all)
        add(bar, "Turn", "Grow the tree downwards or sideways", graph.turn)
        follow = add(bar, "Follow", "Keep the running leaf in view", self._refresh_now)
        follow.setCheckable(True)
        follow.setChecked(True)
        bar.addWidget(self.search_box)
        bar.addWidget(self.search_box.matches)
        add(None, "Search", "", self.search_box.setFocus, "Ctrl+F")
        return bar

    def _choose_recording(self) -> None:
        name, _ = QFileDialog.getOpenFileName(
            self, "Open a recording", "", "Recordings (*.jsonl);;All files (*)"
        )
        if name:
            self.open_recording(Path(name))

    def _go_to_row(self, table: MomentTable, row: int) -> None:
        node, moment = table.targets[row]
        self.history.go_to(moment)
        if node is not None:
            self.graph.go_to(node)

    def _poll(self) -> None:
        for message in self._link.poll():
            self.session.receive(message)
        if time.monotonic() >= self._discovery_due:
            self._discover()
        self._refresh()

    def _discover(self) -> None:
        self._discovery_due = time.monotonic() + DISCOVERY_PERIOD
        names = self._link.executors()
        if names and self._executor is None and self.session.recording is None:
            problem = self.replies.refusal.text()
            self.watch(names[0])
            self.replies.refusal.say(problem)
        names = sorted({*names, *filter(None, [self._executor])})
        if names != [self.sources.itemText(at) for at in range(self.sources.count())]:
            self.sources.clear()
            self.sources.addItems(names)
        self.sources.setCurrentIndex(self.sources.findText(self._executor or ""))

    def _refresh_now(self) -> None:
        self._panes_due, self._panes_show = 0.0, None
        self._refresh()

    def _refresh(self) -> None:
        run, frame, graph = self.session.run, self.session.frame, self.graph
        if run is not self._shown_run:
            self._shown_run, self._panes_due = run, 0.0
            self.replies.outline = outline = run.outline if run else None
            graph.show_tree(outline)
            self.search_box.search()
        if run is not None:
            is_new_pause = (frame.state, frame.cause) != (graph.frame.state, graph.frame.cause)
            graph.show_frame(frame, self.session.recent_results())
            if is_new_pause and frame.paused_before is not None:
                graph.bring_into_view(frame.paused_before)
            if self.commands["Follow"].isChecked():
                graph.follow()
        if time.monotonic() >= self._panes_due:
            self._panes_due = time.monotonic() + PANE_PERIOD
            self._refresh_notices(run, frame)
            self._refresh_panes(run, frame)

    def _refresh_notices(self, run: Run | None, frame: Frame) -> None:
        session, status = self.session, style.STATE_STATUS.get(frame.state, "k")
        stale = session.silence is not None
        warnings = (
            [f"STALE: nothing from {self._executor} for {session.silence:.0f} s"] if stale else []
        )
        if session.position is not None and session.recording is None:
            warnings.append("Showing the past. Press Latest to return, and to intervene.")
        self.warning.say("\n".join(filter(None, [*warnings, session.problem])), "c")
        remark = run.outline.shortened(frame.remark) if run else ""
        # All that there is to add to a pause is the goals that have not ended.
        self.message.say(remark, "f" if frame.state == "PAUSED" else status)
        title = headline(run, frame, session.recording) if run else ""
        self.headline.say(title, "k" if stale else status)
        placeholder = (
            f"Waiting for {self._executor}" if self._executor else "Looking for executors…"
        )
        self.graph.show_condition(placeholder, dimmed=stale and session.position is None)

    def _refresh_panes(self, run: Run | None, frame: Frame) -> None:
        session, selected = self.session, self.graph.marks.selected
        self.controls.show_session(session, frame.paused_before if selected is None else selected)
        self.entry.show_session(session)
        content = (list(session.runs), run, frame, run and run.frames[-1])
        if content != self._panes_show:
            self._panes_show = content
            self.history.show_session(session, selected)
            self.sidebar.show_run(run, frame, selected)


def _stack(owner: QWidget, parts: list[QWidget | QLayout], growing: QWidget) -> None:
    column = QVBoxLayout(owner)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(2)
    for part in parts:
        if isinstance(part, QLayout):
            column.addLayout(part)
        else:
            column.addWidget(part, int(part is growing))
