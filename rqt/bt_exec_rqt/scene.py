"""Draws a laid-out tree in the state of one frame."""

from dataclasses import dataclass, field
from itertools import pairwise

from python_qt_binding.QtCore import QPointF, QRectF, Qt
from python_qt_binding.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QTransform

from . import style
from .frame import Frame, Node, Outline
from .layout import Layout
from .viewport import Viewport

MAX_TEXT_WIDTH = 190.0
# Below this scale text cannot be read, and boxes are drawn as plain blocks.
TEXT_SCALE = 0.35
TEXT_FLAGS = int(Qt.AlignmentFlag.AlignVCenter) | int(Qt.TextFlag.TextSingleLine)


def _font(size: int, bold: bool) -> QFont:
    font = QFont()
    font.setPixelSize(size)
    font.setBold(bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def _subtitle(node: Node) -> str:
    """The node's type, unless its name says it, and its ports."""
    ports = [
        (name, text) for name, text in node.attributes.items() if name not in ("name", "ID", "type")
    ]
    parts = [
        text if name in ("code", "action", "service", "topic") else f"{name}={text}"
        for name, text in ports
    ]
    return " ".join(parts if node.name.startswith(node.id) else [node.id, *parts])[:200]


@dataclass
class Marks:
    """What is drawn on top of the statuses."""

    selected: int | None = None
    found: set[int] = field(default_factory=set)
    # Results that are too recent to have been seen, but no longer show.
    recent: dict[int, str] = field(default_factory=dict)
    # The folded nodes that hide a breakpoint.
    hidden_breakpoints: set[int] = field(default_factory=set)


class Scene:
    """The labels of a tree's nodes, and the painting of them."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._title_font, self._small_font = _font(13, True), _font(11, False)
        title, self._small = QFontMetricsF(self._title_font), QFontMetricsF(self._small_font)
        self._labels: list[tuple[str, str]] = []
        self.widths: list[float] = []
        # Where the nodes are that were last drawn larger than their place in the layout.
        self.labels_on_screen: dict[int, QRectF] = {}
        for node in outline.nodes:
            name = title.elidedText(node.name[:200], Qt.TextElideMode.ElideMiddle, MAX_TEXT_WIDTH)
            subtitle = _subtitle(node)
            wanted = (
                110.0
                if node.kind == "SubTree"
                else min(self._small.horizontalAdvance(subtitle) + 1, 140.0)
            )
            room = max(title.horizontalAdvance(name), wanted)
            self._labels.append(
                (name, self._small.elidedText(subtitle, Qt.TextElideMode.ElideRight, room))
            )
            self.widths.append(room + 46)

    def paint(self, painter: QPainter, view: Viewport, frame: Frame, marks: Marks) -> None:
        layout, transform = view.layout, view.transform()
        area = view.in_view().adjusted(-40, -40, 40, 40)
        shown = [node for node, box in layout.boxes.items() if area.intersects(box)]
        painter.setTransform(transform)
        self._edges(painter, area, layout, frame)

        # Zoomed out, a node keeps its full size if its branch leaves room, and is else a block.
        size = max(transform.m11(), transform.m22())
        room = {node: layout.room[node] * view.scale / size for node in shown}
        labelled = [node for node in shown if size >= TEXT_SCALE and room[node] >= 0.99]
        _blocks(painter, set(shown).difference(labelled), layout, frame, marks)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.labels_on_screen = {}
        for node in labelled:
            centre = layout.boxes[node].center()
            at = transform.map(centre)
            x, y = at.x() - size * centre.x(), at.y() - size * centre.y()
            painter.setTransform(QTransform(size, 0, 0, size, x, y))
            self._box(painter, node, layout, frame, marks)
            if size > view.scale:
                self.labels_on_screen[node] = painter.transform().mapRect(layout.boxes[node])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.resetTransform()
        _minimap(painter, view, frame, marks)

    def _edges(self, painter: QPainter, area: QRectF, layout: Layout, frame: Frame) -> None:
        busy = []
        painter.setPen(_line(style.EDGE, 1))
        for node, box in layout.boxes.items():
            parent = self.outline.nodes[node].parent
            if parent is not None and area.intersects(box | layout.boxes[parent]):
                painter.drawPolyline(layout.edge(parent, node))
                if frame.statuses[node] in b"rRcC":
                    busy.append((parent, node, frame.look(node)))
        if frame.cause is not None and not frame.is_on:
            path = [frame.cause, *self.outline.ancestors(frame.cause)]
            busy += [(up, node, "f") for node, up in pairwise(path) if node in layout.boxes]
        for parent, node, status in busy:
            painter.setPen(_line(style.STRONG[status], 3))
            painter.drawPolyline(layout.edge(parent, node))

    def _box(
        self, painter: QPainter, index: int, layout: Layout, frame: Frame, marks: Marks
    ) -> None:
        node, box, status = self.outline.nodes[index], layout.boxes[index], frame.look(index)
        current = frame.current(index)
        folded = bool(node.children) and node.children[0] not in layout.boxes
        radius = {"Condition": box.height() / 2, "Action": 7.0}.get(node.kind, 1.0)

        if index in marks.found or index == marks.selected:
            painter.setPen(
                QPen(style.SELECTION, 2.5) if index == marks.selected else QPen(Qt.PenStyle.NoPen)
            )
            painter.setBrush(style.HIGHLIGHT if index in marks.found else style.CANVAS)
            painter.drawRoundedRect(box.adjusted(-4, -4, 4, 4), radius + 3, radius + 3)
        is_next = index == frame.paused_before
        painter.setPen(QPen(style.INK, 3) if is_next else QPen(style.STRONG[status], 1 + current))
        painter.setBrush(style.HIGHLIGHT if is_next else style.PALE[status])
        painter.drawRoundedRect(box, radius, radius)
        if node.kind == "SubTree":
            painter.drawRect(box.adjusted(3, 3, -3, -3))
        style.draw_mark(painter, QPointF(box.left() + 18, box.center().y()), status, solid=current)

        title, subtitle = self._labels[index]
        text = box.adjusted(33, 3, -8, -3)
        if news := self._news(index, folded, frame):
            subtitle = self._small.elidedText(news[:200], Qt.TextElideMode.ElideRight, text.width())
        painter.setPen(style.INK)
        painter.setFont(self._title_font)
        painter.drawText(text.adjusted(0, 0, 8, -14 if subtitle else 0), TEXT_FLAGS, title)
        painter.setFont(self._small_font)
        painter.setPen(style.STRONG[status].darker(125) if news else style.FAINT_INK)
        painter.drawText(text.adjusted(0, 17, 0, 0), TEXT_FLAGS, subtitle)

        if folded:
            self._fold_badge(painter, layout, index)
        if index in frame.breakpoints or index in marks.hidden_breakpoints:
            style.draw_breakpoint(
                painter, box.topLeft() + QPointF(2, 2), index in frame.breakpoints
            )
        if recent := marks.recent.get(index):
            painter.save()
            painter.translate(box.topRight() + QPointF(-5, 3))
            painter.scale(0.8, 0.8)
            style.draw_mark(painter, QPointF(), recent)
            painter.restore()

    def _news(self, index: int, folded: bool, frame: Frame) -> str:
        """What matters more than a node's ports: why it failed or waits, or what runs inside it."""
        if folded and (leaf := frame.busy_leaf(self.outline, index)) and leaf != index:
            return f"at {self.outline.nodes[leaf].name}"
        # A box has room only for the server's own words.
        note = frame.notes.get(index, "").split("; message: ", 1)[-1]
        return note if frame.look(index) != "r" or note.startswith("waiting") else ""

    def _fold_badge(self, painter: QPainter, layout: Layout, index: int) -> None:
        label = f"+{self.outline.nodes[index].end - index - 1}"
        badge = QRectF(0, 0, self._small.horizontalAdvance(label) + 10, 16)
        offset = QPointF(badge.width() / 2 - 4, 0) if layout.sideways else QPointF(0, 6)
        badge.moveCenter(layout.outlet(index) + offset)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(style.FAINT_INK)
        painter.drawRoundedRect(badge, 8, 8)
        painter.setPen(style.WHITE)
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, label)


def _line(color: QColor, pixels: int) -> QPen:
    pen = QPen(color, pixels)
    pen.setCosmetic(True)
    return pen


def _blocks(painter: QPainter, nodes: set[int], layout: Layout, frame: Frame, marks: Marks) -> None:
    """Paints nodes as blocks of colour, at least a pixel large, with the urgent ones on top."""
    groups: dict[str, list[QRectF]] = {status: [] for status in "ikhsfcrp"}
    statuses = frame.statuses.lower().decode()
    if frame.state == "PAUSED":
        statuses = statuses.replace("r", "p")
    for node in nodes:
        groups["f" if marks.recent.get(node) == "f" else statuses[node]].append(layout.boxes[node])
    for status, boxes in groups.items():
        painter.setPen(_line(style.STRONG[status], 1))
        painter.setBrush(style.STRONG[status] if status in "fcrp" else style.PALE[status])
        for box in boxes:
            painter.drawRect(box)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for color, marked in (
        (style.BREAKPOINT, frame.breakpoints | marks.hidden_breakpoints),
        (style.HIGHLIGHT, marks.found),
        (style.SELECTION, {marks.selected}),
    ):
        painter.setPen(_line(color, 2))
        for node in nodes & marked:
            painter.drawRect(layout.boxes[node])


def _minimap(painter: QPainter, view: Viewport, frame: Frame, marks: Marks) -> None:
    if minimap := view.minimap():
        area, mapping = minimap
        painter.setPen(style.EDGE)
        painter.setBrush(style.WHITE)
        painter.drawRect(area)
        painter.setTransform(mapping)
        _blocks(painter, set(view.layout.boxes), view.layout, frame, marks)
        painter.resetTransform()
        painter.setPen(style.INK)
        painter.drawRect(mapping.mapRect(view.in_view()) & area)
