"""The column of panes beside the graph."""

from python_qt_binding.QtCore import Qt
from python_qt_binding.QtWidgets import QSplitter, QTabWidget

from .frame import Frame
from .panes import MAX_CALLS, BlackboardPane, CallPane, FailurePane, InterventionPane, NodePane
from .run import Run


class Sidebar(QSplitter):
    """One node, its calls, the blackboard, and what has happened in the run."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.node, self.calls, self.blackboard = NodePane(), CallPane(), BlackboardPane()
        self.failures, self.interventions = FailurePane(), InterventionPane()
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        self.tabs.addTab(self.failures, "Failures")
        self.tabs.addTab(self.interventions, "Interventions")
        for pane in (self.node, self.calls, self.blackboard, self.tabs):
            self.addWidget(pane)
        self.setSizes([250, 290, 250, 210])

    def show_run(self, run: Run | None, frame: Frame, selected: int | None) -> None:
        """Without a selected node, shows the one that matters most."""
        if run is None:
            self.node.clear()
            self.calls.show_events([])
            for table in (self.blackboard, self.failures, self.interventions):
                table.show_rows([])
            return
        node = frame.focus(run.outline) if selected is None else selected
        self.node.show_node(run, frame, node)
        calls = [] if node is None else run.latest_calls(node, frame.moment, MAX_CALLS)
        self.calls.show_events(calls)
        self.blackboard.show_frame(frame)
        self.failures.show_run(run)
        self.interventions.show_run(run)
