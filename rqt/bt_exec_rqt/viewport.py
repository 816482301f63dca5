"""Which part of a laid-out tree is on the screen."""

from python_qt_binding.QtCore import QPointF, QRectF
from python_qt_binding.QtGui import QTransform

from .layout import Layout

READABLE_SCALE = 0.7
MAX_FIT_SCALE = 1.25
MAX_SCALE = 4.0
MINIMAP_SIZE = 150


class Viewport:
    """Maps a layout to the screen.

    A large tree is far broader than it is deep. So when zoomed out it shrinks only in breadth, and
    its levels stay far enough apart for the larger branches to be labelled.
    """

    def __init__(self) -> None:
        self.screen = QRectF()
        self.layout = Layout({}, {}, QRectF(), False)
        self.scale = 1.0
        self.origin = QPointF()

    def transform(self) -> QTransform:
        x, y = self._fitting(self.layout)
        depth = max(self.scale, min(x if self.layout.sideways else y, READABLE_SCALE))
        x, y = (depth, self.scale) if self.layout.sideways else (self.scale, depth)
        return QTransform(x, 0, 0, y, self.origin.x(), self.origin.y())

    def in_layout(self, position: QPointF) -> QPointF:
        return self.transform().inverted()[0].map(position)

    def in_view(self) -> QRectF:
        return self.transform().inverted()[0].mapRect(self.screen)

    def on_screen(self, node: int) -> QRectF:
        return self.transform().mapRect(self.layout.boxes[node])

    def fitting_scale(self, layout: Layout) -> float:
        return min(*self._fitting(layout), MAX_FIT_SCALE)

    def move(self, point: QPointF, position: QPointF | None = None) -> None:
        """Puts a point of the layout at a position on the screen, by default in the middle."""
        target = self.screen.center() if position is None else position
        self.origin = self.origin + target - self.transform().map(point)

    def zoom(self, factor: float, around: QPointF) -> None:
        point, least = self.in_layout(around), min(self.fitting_scale(self.layout), 0.5)
        self.scale = min(max(self.scale * factor, least), MAX_SCALE)
        self.move(point, around)

    def show(self, point: QPointF) -> None:
        """Centres on `point`, short of leaving one side empty while the other is cut off."""
        self.move(point)
        tree = self.transform().mapRect(self.layout.bounds)
        x = _shift(tree.left(), tree.right(), self.screen.width())
        y = _shift(tree.top(), tree.bottom(), self.screen.height())
        self.origin = self.origin + QPointF(x, y)

    def minimap(self) -> tuple[QRectF, QTransform] | None:
        """Where a map of the whole tree goes, while some of the tree is out of view."""
        bounds = self.layout.bounds
        tree = self.transform().mapRect(bounds)
        if bounds.isEmpty() or self.screen.adjusted(-60, -60, 60, 60).contains(tree):
            return None
        scale = MINIMAP_SIZE / max(bounds.width(), bounds.height())
        width, height = max(bounds.width() * scale, 70), max(bounds.height() * scale, 50)
        area = QRectF(8, self.screen.height() - height - 8, width, height)
        mapping = QTransform.fromTranslate(area.left(), area.top())
        mapping.scale(width / bounds.width(), height / bounds.height())
        return area, mapping.translate(-bounds.left(), -bounds.top())

    def _fitting(self, layout: Layout) -> tuple[float, float]:
        width, height = max(layout.bounds.width(), 1), max(layout.bounds.height(), 1)
        return max(self.screen.width(), 1) / width, max(self.screen.height(), 1) / height


def _shift(low: float, high: float, room: float) -> float:
    if high - low <= room:
        return (room - low - high) / 2
    return min(-low, 0) + max(room - high, 0)
