"""The box that finds nodes."""

from python_qt_binding.QtWidgets import QLabel, QLineEdit

from .graph import Graph


class SearchBox(QLineEdit):
    """Marks the matches in the graph as one types. Enter goes to the next."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.setPlaceholderText("Search names, types and ports")
        self.setClearButtonEnabled(True)
        self.matches = QLabel()
        self._graph = graph
        self._found: list[int] = []
        self.textChanged.connect(lambda: self.search())
        self.returnPressed.connect(self._next_match)

    def search(self) -> None:
        self._found = self._graph.search(self.text())
        self.matches.setText(f" {len(self._found)} found " if self.text() else "")

    def _next_match(self) -> None:
        selected = self._graph.marks.selected
        later = [node for node in self._found if selected is None or node > selected]
        if self._found:
            self._graph.go_to((later or self._found)[0])
