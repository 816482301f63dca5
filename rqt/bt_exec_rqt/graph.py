"""The tree as a graph that can be zoomed, panned, searched and folded."""

import time
from operator import attrgetter

from python_qt_binding.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from python_qt_binding.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from python_qt_binding.QtWidgets import QToolTip, QWidget

from . import style
from .frame import LOOK_NAMES, Frame, Outline
from .layout import Layout, arrange, overview
from .qt import pointer
from .scene import Marks, Scene
from .viewport import READABLE_SCALE, Viewport

# Seconds between two moves of the view that the user did not ask for.
FOLLOW_PAUSE = 0.7
# Pixels that the pointer may move in a click.
SLIP = 4
# The most pixels that the notices around the graph take from it at once.
NOTICE_HEIGHT = 80

_drawn = attrgetter("statuses", "notes", "state", "cause", "breakpoints")


class Graph(QWidget):
    """Shows one frame of a tree."""

    selection_changed = Signal()
    # The user has panned or gone to a node, so the view should no longer move by itself.
    taken_over = Signal()
    # The user wants the menu of the selected node, at this place on the screen.
    menu_wanted = Signal(QPoint)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(240, 160)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.placeholder = ""
        self.dimmed = False
        self.marks = Marks()
        self.frame = Frame()
        self.scene: Scene | None = None
        self.view = Viewport()
        self._folded: set[int] = set()
        # Folded nodes that are open for now, to show the node last revealed.
        self._peeked: set[int] = set()
        self._revealed = 0
        self._follow_due = 0.0
        # Whether the direction and scale are still ours to choose.
        self._framing = True
        self._drag: tuple[QPointF, QPointF] | None = None

    def show_tree(self, outline: Outline | None) -> None:
        """Keeps the folds, the view and the selection if the tree is the same as before."""
        if outline and self.scene and outline.nodes == self.scene.outline.nodes:
            self.scene.outline = outline
            return
        self.scene = Scene(outline) if outline else None
        self.marks, self._peeked, self._revealed = Marks(), set(), 0
        self.view.layout = Layout({}, {}, QRectF(), False)
        if outline is not None:
            self.frame = Frame(statuses=b"i" * len(outline.nodes))
            self._folded, self._framing = overview(outline, 24), True
            self._arrange(0)
        self.update()

    def show_frame(self, frame: Frame, recent: dict[int, str]) -> None:
        """`recent` holds results that no longer show. A folded node flags its hidden failures."""
        flagged = {node: recent[node] for node in recent.keys() & self.view.layout.boxes.keys()}
        flagged |= {self._stand_in(node): "f" for node in recent if recent[node] == "f"}
        hidden = set(map(self._stand_in, frame.breakpoints))
        before = (_drawn(self.frame), self.marks.recent, self.marks.hidden_breakpoints)
        if (_drawn(frame), flagged, hidden) != before:
            self.update()
        self.frame, self.marks.recent, self.marks.hidden_breakpoints = frame, flagged, hidden

    def show_condition(self, placeholder: str, dimmed: bool) -> None:
        """Sets the text shown while there is no tree, and greys out a tree that is out of date."""
        if (placeholder, dimmed) != (self.placeholder, self.dimmed):
            self.placeholder, self.dimmed = placeholder, dimmed
            self.update()

    def follow(self) -> None:
        """Brings the node that matters most into view."""
        if self.scene is not None and time.monotonic() >= self._follow_due:
            node = self.frame.focus(self.scene.outline)
            if node is not None and node != self._revealed:
                before = (self.view.layout, self.view.origin)
                self._reveal(node)
                if self.view.layout is not before[0] or self.view.origin != before[1]:
                    self._follow_due = time.monotonic() + FOLLOW_PAUSE

    def select(self, node: int | None) -> None:
        self.marks.selected = node
        self.selection_changed.emit()
        self.update()

    def go_to(self, node: int) -> None:
        """Selects a node, and keeps the view on it."""
        self.taken_over.emit()
        self.bring_into_view(node)
        self.select(node)

    def bring_into_view(self, node: int) -> None:
        """Shows a node large enough to read."""
        if self.view.scale < READABLE_SCALE:
            self.view.scale = READABLE_SCALE
            self.view.show(self.view.layout.boxes[self._stand_in(node)].center())
        self._reveal(node)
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
        self.view.layout.sideways = not self.view.layout.sideways
        self._refold(self._folded)

    def fit(self) -> None:
        self._framing = False
        self.view.scale = self.view.fitting_scale(self.view.layout)
        self.view.move(self.view.layout.bounds.center())
        self.update()

    def zoom(self, factor: float, around: QPointF | None = None) -> None:
        self._framing = False
        self.view.zoom(factor, self.view.screen.center() if around is None else around)
        self.update()

    def _reveal(self, node: int) -> None:
        if self.scene is None:
            return
        self._revealed = node
        peeked = self._folded.intersection(self.scene.outline.ancestors(node))
        if peeked != self._peeked:
            self._peeked = peeked
            self._arrange(self._stand_in(node))
        if not self.view.screen.contains(self.view.on_screen(node)):
            self.view.show(self.view.layout.boxes[node].center())
            self.update()

    def _stand_in(self, node: int) -> int:
        """The node itself, or the folded ancestor that hides it."""
        while self.scene is not None and node not in self.view.layout.boxes:
            node = self.scene.outline.nodes[node].parent or 0
        return node

    def _refold(self, folded: set[int]) -> None:
        self._folded, self._peeked, self._framing = folded, set(), False
        self._arrange(0)
        self.fit()

    def _arrange(self, anchor: int) -> None:
        """Lays the tree out again. A view that the user chose keeps `anchor` where it is."""
        if self.scene is None:
            return
        view, outline, widths = self.view, self.scene.outline, self.scene.widths
        folded = self._folded - self._peeked
        if self._framing:
            upright = not self._folded and arrange(outline, widths, folded, False)
            fits = upright and view.fitting_scale(upright) >= READABLE_SCALE
            view.layout = arrange(outline, widths, folded, not fits)
            view.scale = max(view.fitting_scale(view.layout), READABLE_SCALE)
            view.show(view.layout.boxes[self._stand_in(self._revealed)].center())
        else:
            position = view.on_screen(anchor).center()
            view.layout = arrange(outline, widths, folded, view.layout.sideways)
            view.move(view.layout.boxes[anchor].center(), position)
        self.update()

    def _node_at(self, position: QPointF) -> int | None:
        point, boxes = self.view.in_layout(position), self.view.layout.boxes
        found = (node for node in boxes if boxes[node].contains(point))
        labels = self.scene.labels_on_screen if self.scene else {}
        return next((node for node in labels if labels[node].contains(position)), next(found, None))

    def _pan_by_minimap(self, position: QPointF) -> bool:
        minimap = self.view.minimap()
        if minimap is None or not minimap[0].contains(position):
            return False
        self.view.move(minimap[1].inverted()[0].map(position))
        self._hand_over()
        return True

    def _hand_over(self) -> None:
        self._framing = False
        self.taken_over.emit()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), style.CANVAS)
        if self.scene is None:
            painter.setPen(style.FAINT_INK)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.placeholder)
            return
        self.scene.paint(painter, self.view, self.frame, self.marks)
        if self.dimmed:
            painter.fillRect(self.rect(), QColor(200, 200, 200, 140))

    def resizeEvent(self, event: QResizeEvent) -> None:
        change, self.view.screen = event.size() - event.oldSize(), QRectF(self.rect())
        # A notice that comes or goes must not move the node that the user is about to click.
        if self._framing and (change.width() or abs(change.height()) > NOTICE_HEIGHT):
            self._arrange(0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.0015 ** event.angleDelta().y(), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._pan_by_minimap(pointer(event)):
            self._drag = (pointer(event), self.view.origin)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            self._pan_by_minimap(pointer(event))
        elif (moved := pointer(event) - self._drag[0]).manhattanLength() > SLIP:
            self.view.origin = self._drag[1] + moved
            self._hand_over()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag and (pointer(event) - self._drag[0]).manhattanLength() <= SLIP:
            self.select(self._node_at(pointer(event)))
        self._drag = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (node := self._node_at(pointer(event))) is not None:
            self.toggle_fold(node)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._drag = None
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self.select(self._node_at(QPointF(event.pos())))
        if self.marks.selected is not None:
            self.menu_wanted.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.marks.selected is not None:
            self.toggle_fold(self._stand_in(self.marks.selected))
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and self.scene):
            return super().event(event)
        node = self._node_at(QPointF(event.pos()))
        if node is None:
            QToolTip.hideText()
        else:
            lines = [self.scene.outline.path(node), LOOK_NAMES[self.frame.look(node)]]
            lines += filter(None, [self.frame.notes.get(node)])
            QToolTip.showText(event.globalPos(), style.tooltip("\n".join(lines)), self)
        return True
