"""The column of panes beside the graph."""

import re

from python_qt_binding.QtCore import Qt
from python_qt_binding.QtWidgets import QSplitter, QTabWidget, QWidget

from .frame import Frame
from .panes import BlackboardPane, FailurePane, InterventionPane, NodePane
from .run import Run
from .values import MAX_CALLS, CallPane


class Sidebar(QSplitter):
    """One node, its calls, the blackboard, and what has happened in the run."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.node, self.calls, self.blackboard = NodePane(), CallPane(), BlackboardPane()
        self.failures, self.interventions = FailurePane(), InterventionPane()
        self.node_tabs, self.run_tabs = (
            _tabs(self.node, self.calls),
            _tabs(self.failures, self.interventions),
        )
        for part in (self.node_tabs, self.blackboard, self.run_tabs):
            part.setMinimumHeight(50)
            self.addWidget(part)
        self.setSizes([480, 300, 220])

    def show_run(self, run: Run | None, frame: Frame, selected: int | None) -> None:
        """Without a selected node, shows the one that matters most."""
        calls, name = [], "Node"
        if run is None:
            self.node.clear()
            for table in (self.blackboard, self.failures, self.interventions):
                table.show_rows([])
        else:
            node = frame.focus(run.outline) if selected is None else selected
            self.node.show_node(run, frame, node)
            if node is not None:
                calls = run.latest_calls(node, frame.moment, MAX_CALLS)
                # A tab would take an ampersand for the mark of a shortcut.
                name = run.outline.nodes[node].name[:30].replace("&", "&&")
            # Rows must not move under the pointer whenever another leaf starts.
            held = frame.paused_before if selected is None else selected
            keys = () if held is None else run.outline.nodes[held].bindings.values()
            self.blackboard.show_frame(frame, {re.sub(r"[.\[][^/]*$", "", key) for key in keys})
            self.failures.show_run(run)
            self.interventions.show_run(run)
        is_open = self.node_tabs.currentWidget() is self.calls
        self.calls.show_events(calls if is_open else [])
        for tabs, at, title, rows in (
            (self.node_tabs, 0, name, ()),
            (self.node_tabs, 1, "Goals and results", calls),
            (self.run_tabs, 0, "Failures", self.failures.rows),
            (self.run_tabs, 1, "Interventions", self.interventions.rows),
        ):
            tabs.setTabText(at, f"{title} ({len(rows)})" if rows else title)


def _tabs(*panes: QWidget) -> QTabWidget:
    tabs = QTabWidget()
    tabs.setDocumentMode(True)
    for pane in panes:
        tabs.addTab(pane, "")
    return tabs
