"""The tree as a graph that can be zoomed, panned, searched and folded."""

import time

from PyQt5.QtCore import QEvent, QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PyQt5.QtWidgets import QToolTip, QWidget

from . import style
from .layout import Layout, arrange, overview
from .run import STATUS_NAMES, Frame, Outline
from .scene import Marks, Scene

READABLE_SCALE = 0.7
MAX_FIT_SCALE = 1.25
# Seconds between two moves of the view that the user did not ask for.
FOLLOW_PAUSE = 0.7


class Graph(QWidget):
    """Shows one frame of a tree."""

    selection_changed = pyqtSignal()
    # The user has panned, so the view should no longer move by itself.
    taken_over = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(240, 160)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.placeholder = ""
        self.dimmed = False
        self.marks = Marks()
        self.frame = Frame()
        self.scene: Scene | None = None
        self.placed = Layout({}, QRectF(), False)
        self.scale = 1.0
        self._origin = QPointF()
        self._folded: set[int] = set()
        # Folded nodes that are open for now, to show the node being followed.
        self._peeked: set[int] = set()
        self._followed: tuple[int | None, float] = (None, 0.0)
        self._framing = True
        self._drag: tuple[QPointF, QPointF] | None = None

    def show_tree(self, outline: Outline | None) -> None:
        """Keeps the folds, the view and the selection if the tree is the same as before."""
        if (
            outline is not None
            and self.scene is not None
            and outline.nodes == self.scene.outline.nodes
        ):
            self.scene.outline = outline
            return
        self.scene = Scene(outline) if outline else None
        self.marks, self._peeked, self._followed = Marks(), set(), (None, 0.0)
        self.placed = Layout({}, QRectF(), False)
        if outline is not None:
            self.frame = Frame(statuses=b"i" * len(outline.nodes))
            self._folded, self._framing = overview(outline, 24), True
            self._frame_tree()
        self.update()

    def show_frame(self, frame: Frame, recent: dict[int, str]) -> None:
        """`recent` holds results that no longer show. A folded node flags its hidden failures."""
        flagged = {self._stand_in(node): "f" for node, status in recent.items() if status == "f"}
        flagged = {
            node: status for node, status in recent.items() if node in self.placed.boxes
        } | flagged
        old = self.frame
        if (frame.statuses, frame.notes, frame.cause, flagged) != (
            old.statuses,
            old.notes,
            old.cause,
            self.marks.recent,
        ):
            self.update()
        self.frame, self.marks.recent = frame, flagged

    def show_condition(self, placeholder: str, dimmed: bool) -> None:
        """Sets the text shown while there is no tree, and greys out a tree that is out of date."""
        if (placeholder, dimmed) != (self.placeholder, self.dimmed):
            self.placeholder, self.dimmed = placeholder, dimmed
            self.update()

    def follow(self) -> None:
        """Brings the cause of the run's failure, or else the running leaf, into view."""
        if self.scene is None or time.monotonic() - self._followed[1] < FOLLOW_PAUSE:
            return
        node = (
            self.frame.busy_leaf(self.scene.outline)
            if self.frame.cause is None
            else self.frame.cause
        )
        if node is not None and node != self._followed[0]:
            self._followed = (node, time.monotonic())
            self.reveal(node)

    def reveal(self, node: int) -> None:
        """Opens the folds above `node` until another node is revealed, and scrolls to it."""
        if self.scene is None:
            return
        peeked = self._folded.intersection(self.scene.outline.ancestors(node))
        if peeked != self._peeked:
            anchor = self._stand_in(node)
            self._peeked = peeked
            self._arrange(anchor)
        if not QRectF(self.rect()).contains(self.on_screen(node)):
            self._centre_on(self.placed.boxes[node].center())
            self._fill_view()

    def select(self, node: int | None) -> None:
        self.marks.selected = node
        self.selection_changed.emit()
        self.update()

    def search(self, text: str) -> list[int]:
        """Marks the nodes whose name, type or ports contain `text`."""
        nodes = self.scene.outline.nodes if self.scene and text else []
        texts = ("\n".join([node.name, node.id, *node.attributes.values()]) for node in nodes)
        found = [index for index, about in enumerate(texts) if text.casefold() in about.casefold()]
        self.marks.found = set(found)
        self.update()
        return found

    def toggle_fold(self, node: int) -> None:
        if self.scene is not None and self.scene.outline.nodes[node].children:
            self._folded, self._peeked = (self._folded - self._peeked) ^ {node}, set()
            self._framing = False
            self._arrange(node)

    def fold_subtrees(self) -> None:
        """Folds every subtree, or the deeper levels of a tree that has none."""
        if self.scene is not None:
            nodes = enumerate(self.scene.outline.nodes)
            subtrees = {index for index, node in nodes if node.kind == "SubTree"}
            self._refold(subtrees or overview(self.scene.outline, 8))

    def unfold_all(self) -> None:
        self._refold(set())

    def turn(self) -> None:
        """Switches between growing downwards and growing sideways."""
        self.placed.sideways = not self.placed.sideways
        self._refold(self._folded)

    def fit(self) -> None:
        self._framing = False
        self.scale = self._fitting_scale(self.placed)
        self._centre_on(self.placed.bounds.center())

    def zoom(self, factor: float, around: QPointF | None = None) -> None:
        around = QRectF(self.rect()).center() if around is None else around
        scale = min(max(self.scale * factor, min(0.2, self._fitting_scale(self.placed))), 4.0)
        point = self._transform().inverted()[0].map(around)
        self.scale, self._framing = scale, False
        self._origin += around - self._transform().map(point)
        self.update()

    def on_screen(self, node: int) -> QRectF:
        return self._transform().mapRect(self.placed.boxes[node])

    def _stand_in(self, node: int) -> int:
        """The node itself, or the folded ancestor that hides it."""
        while self.scene is not None and node not in self.placed.boxes:
            node = self.scene.outline.nodes[node].parent or 0
        return node

    def _refold(self, folded: set[int]) -> None:
        self._folded, self._peeked, self._framing = folded, set(), False
        self._arrange(0)
        self.fit()

    def _arrange(self, anchor: int) -> None:
        """Lays the tree out again, leaving `anchor` where it is on the screen."""
        if self.scene is None:
            return
        if self._framing:
            self._frame_tree()
            return
        before = self.on_screen(anchor).topLeft()
        self.placed = arrange(
            self.scene.outline, self.scene.widths, self._folded - self._peeked, self.placed.sideways
        )
        self._origin += before - self.on_screen(anchor).topLeft()
        self.update()

    def _frame_tree(self) -> None:
        """Picks the direction and scale, until the user does: as much as stays readable."""
        if self.scene is None:
            return
        outline, widths = self.scene.outline, self.scene.widths
        sideways = self._fitting_scale(arrange(outline, widths, self._folded, False)) < 0.85
        self.placed = arrange(outline, widths, self._folded - self._peeked, sideways)
        self.scale = max(self._fitting_scale(self.placed), READABLE_SCALE)
        followed = self._followed[0]
        self._centre_on(self.placed.boxes[self._stand_in(followed or 0)].center())
        self._fill_view()

    def _fitting_scale(self, layout: Layout) -> float:
        width, height = max(layout.bounds.width(), 1), max(layout.bounds.height(), 1)
        return min(self.width() / width, self.height() / height, MAX_FIT_SCALE)

    def _centre_on(self, point: QPointF) -> None:
        self._origin += QRectF(self.rect()).center() - self._transform().map(point)
        self.update()

    def _fill_view(self) -> None:
        """Pans so that no room is left empty on one side while the tree is cut off on the other."""

        def shift(low: float, high: float, room: int) -> float:
            return (
                (room - low - high) / 2
                if high - low <= room
                else min(-low, 0) + max(room - high, 0)
            )

        tree = self._transform().mapRect(self.placed.bounds)
        self._origin += QPointF(
            shift(tree.left(), tree.right(), self.width()),
            shift(tree.top(), tree.bottom(), self.height()),
        )

    def _transform(self) -> QTransform:
        return QTransform(self.scale, 0, 0, self.scale, self._origin.x(), self._origin.y())

    def _node_at(self, position: QPointF) -> int | None:
        point = self._transform().inverted()[0].map(position)
        return next((node for node, box in self.placed.boxes.items() if box.contains(point)), None)

    def _minimap(self) -> tuple[QRectF, QTransform] | None:
        """Where the map of the whole tree is drawn, while some of the tree is out of view."""
        bounds = self.placed.bounds
        if self.scene is None or QRectF(self.rect()).adjusted(-30, -30, 30, 30).contains(
            self._transform().mapRect(bounds)
        ):
            return None
        scale = min(170 / bounds.width(), 170 / bounds.height())
        width, height = max(bounds.width() * scale, 70), max(bounds.height() * scale, 50)
        area = QRectF(8, self.height() - height - 8, width, height)
        mapping = QTransform.fromTranslate(area.left(), area.top())
        return area, mapping.scale(width / bounds.width(), height / bounds.height()).translate(
            -bounds.left(), -bounds.top()
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), style.CANVAS)
        if self.scene is None:
            painter.setPen(style.FAINT_INK)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.placeholder)
            return
        in_view = self._transform().inverted()[0].mapRect(QRectF(self.rect()))
        painter.setTransform(self._transform())
        self.scene.paint(painter, in_view, self.placed, self.frame, self.marks)
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        if minimap := self._minimap():
            area, mapping = minimap
            painter.setPen(style.EDGE)
            painter.setBrush(style.WHITE)
            painter.drawRect(area)
            painter.setTransform(mapping)
            self.scene.paint_blocks(
                painter, list(self.placed.boxes), self.placed, self.frame, self.marks
            )
            painter.resetTransform()
            painter.setPen(QPen(style.INK, 1))
            painter.drawRect(mapping.mapRect(in_view) & area)
        if self.dimmed:
            painter.fillRect(self.rect(), QColor(200, 200, 200, 140))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._framing:
            self._frame_tree()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.0015 ** event.angleDelta().y(), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._pan_by_minimap(event.localPos()):
            self._drag = (event.localPos(), QPointF(self._origin))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            self._pan_by_minimap(event.localPos())
        elif (moved := event.localPos() - self._drag[0]).manhattanLength() > 4:
            self._origin, self._framing = self._drag[1] + moved, False
            self.taken_over.emit()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (
            event is not None
            and self._drag is not None
            and (event.localPos() - self._drag[0]).manhattanLength() <= 4
        ):
            self.select(self._node_at(event.localPos()))
        self._drag = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (node := self._node_at(event.localPos())) is not None:
            self.toggle_fold(node)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (
            event is not None
            and event.key() == Qt.Key.Key_Space
            and self.marks.selected in self.placed.boxes
        ):
            self.toggle_fold(self.marks.selected or 0)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and self.scene):
            return super().event(event)
        node = self._node_at(QPointF(event.pos()))
        if node is None:
            QToolTip.hideText()
        else:
            lines = [self.scene.outline.path(node), STATUS_NAMES[self.frame.status(node)]]
            lines += filter(None, [self.frame.notes.get(node)])
            QToolTip.showText(event.globalPos(), style.tooltip("\n".join(lines)), self)
        return True

    def _pan_by_minimap(self, position: QPointF) -> bool:
        minimap = self._minimap()
        if minimap is None or not minimap[0].contains(position):
            return False
        self._framing = False
        self._centre_on(minimap[1].inverted()[0].map(position))
        self.taken_over.emit()
        return True
