"""Places the visible nodes of a tree."""

from dataclasses import dataclass

from python_qt_binding.QtCore import QPointF, QRectF
from python_qt_binding.QtGui import QPolygonF

from .frame import Outline

BOX_HEIGHT = 38.0
# Gaps between siblings and between levels, by whether the tree grows sideways.
GAPS = {False: (12.0, 36.0), True: (7.0, 38.0)}


@dataclass
class Layout:
    """The boxes of the visible nodes, in pre-order."""

    boxes: dict[int, QRectF]
    # How many times its own breadth each node could take without touching another branch.
    room: dict[int, float]
    bounds: QRectF
    sideways: bool

    def outlet(self, node: int) -> QPointF:
        """Where the edges to a node's children start."""
        box = self.boxes[node]
        return (
            QPointF(box.right(), box.center().y())
            if self.sideways
            else QPointF(box.center().x(), box.bottom())
        )

    def edge(self, parent: int, child: int) -> QPolygonF:
        start, box = self.outlet(parent), self.boxes[child]
        if self.sideways:
            x, y = box.left() - 14, box.center().y()
            return QPolygonF([start, QPointF(x, start.y()), QPointF(x, y), QPointF(box.left(), y)])
        x, y = box.center().x(), box.top() - 14
        return QPolygonF([start, QPointF(start.x(), y), QPointF(x, y), QPointF(x, box.top())])


def visible(outline: Outline, folded: set[int]) -> list[int]:
    shown, index = [], 0
    while index < len(outline.nodes):
        shown.append(index)
        index = outline.nodes[index].end if index in folded else index + 1
    return shown


def arrange(outline: Outline, widths: list[float], folded: set[int], sideways: bool) -> Layout:
    """Gives each branch a band of its own, and centres each parent on its children."""
    order = visible(outline, folded)
    gap, level_gap = GAPS[sideways]
    children = {node: [] if node in folded else outline.nodes[node].children for node in order}
    breadth = {node: BOX_HEIGHT if sideways else widths[node] for node in order}

    # Bottom-up: each band's size, the node's centre within it, and where each child's band starts.
    band: dict[int, float] = {}
    centre: dict[int, float] = {}
    start = {0: 0.0}
    for node in reversed(order):
        # Some space around a group of siblings, or two groups would read as one.
        used = padding = gap if len(children[node]) > 1 else 0.0
        for child in children[node]:
            start[child] = used
            used += band[child]
        used += padding
        ends = [start[child] + centre[child] for child in children[node][:1] + children[node][-1:]]
        half = (breadth[node] + gap) / 2
        middle = sum(ends) / 2
        centre[node] = max(middle, half)
        shift = centre[node] - middle
        for child in children[node]:
            start[child] += shift
        band[node] = max(used + shift, centre[node] + half)

    boxes: dict[int, QRectF] = {}
    level = {0: 0.0}
    bounds = QRectF()
    for node in order:
        across = start[node] + centre[node] - breadth[node] / 2
        x, y = (level[node], across) if sideways else (across, level[node])
        boxes[node] = QRectF(x, y, widths[node], BOX_HEIGHT)
        bounds |= boxes[node]
        for child in children[node]:
            start[child] += start[node]
            level[child] = level[node] + (widths[node] if sideways else BOX_HEIGHT) + level_gap
    margin = {node: min(centre[node], band[node] - centre[node]) for node in order}
    room = {node: 2 * margin[node] / breadth[node] for node in order}
    return Layout(boxes, room, bounds.adjusted(-24, -24, 36, 28), sideways)


def overview(outline: Outline, room: int) -> set[int]:
    """Folds that leave about `room` leaves showing. Levels open in turn, and subtrees last."""
    nodes = outline.nodes
    rank = [(0, 0)] * len(nodes)
    levels: dict[tuple[int, int], list[int]] = {}
    for index, node in enumerate(nodes):
        subtrees, depth = (0, 0) if node.parent is None else rank[node.parent]
        rank[index] = (subtrees + (node.kind == "SubTree"), depth + 1)
        if node.children:
            levels.setdefault(rank[index], []).append(index)
    leaves, opened = 1, (0, 0)
    for level in sorted(levels):
        more = sum(len(nodes[index].children) - 1 for index in levels[level])
        if leaves > 1 and leaves + more > room:
            break
        leaves, opened = leaves + more, level
    else:
        return set()
    # Half a subtree says less than its name, so they are all shown whole or not at all.
    subtrees_left = {
        index for index, node in enumerate(nodes) if node.kind == "SubTree" and node.children
    }
    if opened[0] > 0:
        return {index for index in subtrees_left if rank[index][0] >= opened[0]}
    return subtrees_left | {index for index in levels.get((0, opened[1] + 1), [])}
