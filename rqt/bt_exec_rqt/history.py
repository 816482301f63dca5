"""The bar that goes back in time: the list of runs, its buttons and the timeline."""

from python_qt_binding.QtCore import Signal
from python_qt_binding.QtWidgets import QComboBox, QHBoxLayout, QWidget

from .commands import Commands, toolbar
from .run import Run
from .session import Session
from .timeline import Timeline


class HistoryBar(QWidget):
    """Sets the session's position."""

    moved = Signal()

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.timeline, self.run_list = Timeline(), QComboBox()
        self._session = Session()
        self._selected: int | None = None
        self._runs: list[Run] = []
        self.timeline.moment_chosen.connect(self.go_to)
        self.run_list.activated.connect(self._show_run)
        self.run_list.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)

        bar, of_node = toolbar(), "change, of the selected node if any"
        bar.addWidget(self.run_list)
        commands.add(bar, "◀✕", "Previous failure", lambda: self._to_failure(-1), "Shift+Left")
        commands.add(bar, "◀", f"Previous {of_node}", lambda: self._to_change(-1), "Left")
        commands.add(bar, "▶", f"Next {of_node}", lambda: self._to_change(1), "Right")
        commands.add(bar, "✕▶", "Next failure", lambda: self._to_failure(1), "Shift+Right")
        self._latest = commands.add(bar, "Latest", "Stay at the latest tick", self._toggle, "End")
        self._latest.setCheckable(True)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(bar)
        row.addWidget(self.timeline, 1)

    def show_session(self, session: Session, selected: int | None) -> None:
        self._session, self._selected = session, selected
        runs, run = list(session.runs), session.run
        if runs != self._runs:
            self._runs = runs
            self.run_list.clear()
            self.run_list.addItems([f"Run {run.outline.number or '-'}" for run in runs])
        self.run_list.setCurrentIndex(runs.index(run) if run in runs else -1)
        self.timeline.show_run(run, session.frame.tick, selected or 0)
        self._latest.setChecked(session.position is None)

    def go_to(self, moment: float | None) -> None:
        """Shows the current run as it was then."""
        if self._session.run is not None and moment is not None:
            self._move((self._session.run, moment))

    def _move(self, position: tuple[Run, float] | None) -> None:
        self._session.position = position
        self.moved.emit()

    def _show_run(self, at: int) -> None:
        run = self._runs[at]
        self._move(None if run is self._session.runs[-1] else (run, run.frames[-1].moment))

    def _to_change(self, step: int) -> None:
        if run := self._session.run:
            self.go_to(run.next_change(self._session.frame.moment, step, self._selected))

    def _to_failure(self, step: int) -> None:
        if run := self._session.run:
            self.go_to(run.next_failure(self._session.frame.moment, step))

    def _toggle(self) -> None:
        run, is_latest = self._session.run, self._session.position is None
        self._move((run, self._session.frame.moment) if run and is_latest else None)
