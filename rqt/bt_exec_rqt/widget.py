"""The plugin's window: toolbars, graph, panes and timeline."""

import time
from collections.abc import Callable
from pathlib import Path

from python_qt_binding.QtCore import QDateTime, QModelIndex, QSize, Qt, QTimer
from python_qt_binding.QtGui import QKeySequence
from python_qt_binding.QtWidgets import (
    QApplication,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QSplitter,
    QToolBar,
    QVBoxLayout,
    QWidget,
)

from . import style
from .bars import Legend, Notice
from .graph import Graph
from .link import Link
from .panes import BlackboardPane, FailurePane, NodePane
from .qt import QAction
from .run import Frame, Run
from .session import Session
from .stream import FormatError
from .timeline import Timeline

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
        self._listed_runs: list[Run] = []
        self._found: list[int] = []
        self._panes_due = self._discovery_due = 0.0
        self._panes_show: object = None
        self.session = Session()

        self.graph, self.timeline = Graph(), Timeline()
        self.node_pane, self.blackboard, self.failures = NodePane(), BlackboardPane(), FailurePane()
        self.headline, self.message, self.warning, self.reply = (
            Notice(wrap=False),
            Notice(),
            Notice(),
            Notice(),
        )
        self.sources, self.run_list, self.search_box, self.matches = (
            QComboBox(),
            QComboBox(),
            QLineEdit(),
            QLabel(),
        )
        self.commands: dict[str, QAction] = {}
        self._assemble()

        self.graph.selection_changed.connect(self._refresh_now)
        self.graph.taken_over.connect(lambda: self.commands["Follow"].setChecked(False))
        self.timeline.moment_chosen.connect(self.go_to)
        self.failures.pressed.connect(self._show_failure)
        self.sources.textActivated.connect(self.watch)
        self.run_list.activated.connect(self._show_run)
        self.search_box.textChanged.connect(self._search)
        self.search_box.returnPressed.connect(self._next_match)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(POLL_MS)
        self._refresh_now()

    def sizeHint(self) -> QSize:
        return QSize(1200, 760)

    def shut_down(self) -> None:
        self._timer.stop()

    def watch(self, executor: str) -> None:
        """Shows the executor of this name, now or once it is up."""
        try:
            self._link.watch(executor)
        except ValueError as error:
            self._executor = None
            self.reply.say(str(error), "f")
            return
        self._switch(executor, Session())

    def open_recording(self, path: Path) -> None:
        QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
        try:
            session = Session(path)
        except FormatError as error:
            self.reply.say(str(error), "f")
            return
        finally:
            QApplication.restoreOverrideCursor()
        self._link.watch(None)
        self._switch(None, session)

    def go_to(self, moment: float | None) -> None:
        """Shows the current run as it was then."""
        if self.session.run is not None and moment is not None:
            self.session.position = (self.session.run, moment)
            self._refresh_now()

    def _switch(self, executor: str | None, session: Session) -> None:
        self._executor, self.session = executor, session
        self.reply.say("")
        self._discover()
        self._refresh_now()

    def _assemble(self) -> None:
        top, steps, graph = QToolBar(), QToolBar(), self.graph
        top.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        top.setIconSize(QSize(18, 18))
        for box in (self.sources, self.run_list):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        top.addWidget(self.sources)
        self._command(
            top, "Start", "Load the tree and run it", lambda: self._call("start")
        ).setIcon(style.icon("r"))
        self._command(top, "Stop", "Halt the run", lambda: self._call("stop")).setIcon(
            style.icon("h")
        )
        self._command(top, "Open…", "Open a recording", self._choose_recording, "Ctrl+O")
        top.addSeparator()
        self._command(top, "Fit", "Show the whole tree", graph.fit, "F")
        self._command(top, "+", "Zoom in", lambda: graph.zoom(1.3), "+")
        self._command(top, "-", "Zoom out", lambda: graph.zoom(1 / 1.3), "-")
        self._command(
            top, "Fold", "Fold all subtrees. A double click folds one node", graph.fold_subtrees
        )
        self._command(top, "Unfold", "Unfold everything", graph.unfold_all)
        self._command(top, "Turn", "Grow the tree downwards or sideways", graph.turn)
        follow = self._command(top, "Follow", "Keep the running leaf in view", self._refresh_now)
        follow.setCheckable(True)
        follow.setChecked(True)
        top.addSeparator()
        self.search_box.setPlaceholderText("Search names, types and ports")
        self.search_box.setClearButtonEnabled(True)
        top.addWidget(self.search_box)
        top.addWidget(self.matches)
        self._command(None, "Search", "", self.search_box.setFocus, "Ctrl+F")

        steps.addWidget(self.run_list)
        self._command(
            steps, "◀✕", "Previous failure", lambda: self._step(-1, failure=True), "Shift+Left"
        )
        self._command(
            steps,
            "◀",
            "Previous change, of the selected node if any",
            lambda: self._step(-1),
            "Left",
        )
        self._command(
            steps, "▶", "Next change, of the selected node if any", lambda: self._step(1), "Right"
        )
        self._command(
            steps, "✕▶", "Next failure", lambda: self._step(1, failure=True), "Shift+Right"
        )
        self._command(
            steps, "Latest", "Stay at the latest tick", self._toggle_latest, "End"
        ).setCheckable(True)

        side, middle = QSplitter(Qt.Orientation.Vertical), QSplitter()
        for pane in (self.node_pane, self.blackboard, self.failures):
            side.addWidget(pane)
        side.setSizes([400, 300, 300])
        left = QWidget()
        stack = QVBoxLayout(left)
        stack.setContentsMargins(0, 0, 0, 0)
        stack.setSpacing(1)
        for notice in (self.warning, self.message):
            stack.addWidget(notice)
        stack.addWidget(graph, 1)
        stack.addWidget(self.reply)
        middle.addWidget(left)
        middle.addWidget(side)
        middle.setStretchFactor(0, 1)
        middle.setSizes([840, 360])

        header, footer, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        header.addWidget(self.headline, 1)
        header.addWidget(Legend(), 0, Qt.AlignmentFlag.AlignRight)
        footer.addWidget(steps)
        footer.addWidget(self.timeline, 1)
        column.setContentsMargins(2, 2, 2, 2)
        column.setSpacing(2)
        column.addWidget(top)
        column.addLayout(header)
        column.addWidget(middle, 1)
        column.addLayout(footer)

    def _command(
        self, bar: QToolBar | None, name: str, tip: str, run: Callable[[], None], key: str = ""
    ) -> QAction:
        action = self.commands[name] = QAction(name, self)
        action.setToolTip(f"{tip} ({key})" if key else tip)
        action.setShortcut(QKeySequence(key))
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(lambda: run())
        self.addAction(action)
        if bar is not None:
            bar.addAction(action)
        return action

    def _call(self, service: str) -> None:
        def on_reply(success: bool, message: str) -> None:
            verdict = f"{service.capitalize()} {'succeeded' if success else 'failed'}"
            self.reply.say(f"{verdict}: {message}" if message else verdict, "s" if success else "f")

        self.reply.say(f"{service.capitalize()}: waiting for the reply…")
        self.session.position = None
        self._link.call(service, on_reply)

    def _choose_recording(self) -> None:
        name, _ = QFileDialog.getOpenFileName(
            self, "Open a recording", "", "Recordings (*.jsonl);;All files (*)"
        )
        if name:
            self.open_recording(Path(name))

    def _search(self, text: str) -> None:
        self._found = self.graph.search(text)
        self.matches.setText(f" {len(self._found)} found " if text else "")

    def _next_match(self) -> None:
        if self._found:
            selected = self.graph.marks.selected
            later = [node for node in self._found if selected is None or node > selected]
            self._focus((later or self._found)[0])

    def _focus(self, node: int) -> None:
        self.commands["Follow"].setChecked(False)
        self.graph.go_to(node)

    def _show_failure(self, row: QModelIndex) -> None:
        node, moment = self.failures.targets[row.row()]
        self.go_to(moment)
        self._focus(node)

    def _show_run(self, at: int) -> None:
        run = self._listed_runs[at]
        latest = run is self.session.runs[-1]
        self.session.position = None if latest else (run, run.frames[-1].moment)
        self._refresh_now()

    def _step(self, step: int, failure: bool = False) -> None:
        run, moment = self.session.run, self.session.frame.moment
        if run is not None:
            self.go_to(
                run.next_failure(moment, step)
                if failure
                else run.next_change(moment, step, self.graph.marks.selected)
            )

    def _toggle_latest(self) -> None:
        if self.session.position is None:
            self.go_to(self.session.frame.moment)
        else:
            self.session.position = None
        self._refresh_now()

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
            problem = self.reply.text()
            self.watch(names[0])
            self.reply.say(problem, "f")
        names = sorted({*names, *filter(None, [self._executor])})
        if names != [self.sources.itemText(at) for at in range(self.sources.count())]:
            self.sources.clear()
            self.sources.addItems(names)
        self.sources.setCurrentIndex(self.sources.findText(self._executor or ""))

    def _refresh_now(self) -> None:
        self._panes_due, self._panes_show = 0.0, None
        self._refresh()

    def _refresh(self) -> None:
        session = self.session
        run, frame = session.run, session.frame
        if run is not self._shown_run:
            self._shown_run, self._panes_due = run, 0.0
            self.graph.show_tree(run.outline if run else None)
            self._search(self.search_box.text())
        if run is not None:
            self.graph.show_frame(frame, session.recent_results())
            if self.commands["Follow"].isChecked():
                self.graph.follow()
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
            warnings.append("Showing the past. Press Latest to return.")
        self.warning.say("\n".join(filter(None, [*warnings, session.problem])), "c")
        self.message.say(frame.message, status)
        self.headline.say(
            _headline(run, frame, session.recording) if run else "", "k" if stale else status
        )
        placeholder = (
            f"Waiting for {self._executor}" if self._executor else "Looking for executors…"
        )
        self.graph.show_condition(placeholder, dimmed=stale and session.position is None)
        for name in ("Start", "Stop"):
            self.commands[name].setEnabled(self._executor is not None)
        self.commands["Latest"].setChecked(session.position is None)

    def _refresh_panes(self, run: Run | None, frame: Frame) -> None:
        runs = list(self.session.runs)
        content = (runs, run, frame, run and run.frames[-1])
        if content == self._panes_show:
            return
        self._panes_show = content
        if runs != self._listed_runs:
            self._listed_runs = runs
            self.run_list.clear()
            self.run_list.addItems([f"Run {run.outline.number or '-'}" for run in runs])
        self.run_list.setCurrentIndex(runs.index(run) if run in runs else -1)
        self.timeline.show_run(run, frame.tick, self.graph.marks.selected or 0)
        if run is None:
            self.node_pane.clear()
            self.blackboard.show_rows([])
            self.failures.show_rows([])
        else:
            self.node_pane.show_node(run, frame, self.graph.marks.selected)
            self.blackboard.show_frame(frame)
            self.failures.show_run(run)


def _headline(run: Run, frame: Frame, recording: Path | None) -> str:
    parts = [f"{run.outline.tree}: {frame.state}"]
    if frame.tick:
        clock = QDateTime.fromMSecsSinceEpoch(int(frame.wall * 1000))
        when = clock.toString("yyyy-MM-dd hh:mm:ss.zzz" if recording else "hh:mm:ss")
        parts += [f"tick {frame.tick}", f"{frame.seconds:.2f} s", when]
    if frame.overruns:
        parts.append(f"{frame.overruns} overruns")
    return "  ·  ".join(
        [*parts, recording.name if recording else f"{len(run.outline.nodes)} nodes"]
    )
