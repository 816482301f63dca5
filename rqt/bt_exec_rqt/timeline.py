"""The strip that goes back through a run's ticks."""

from bisect import bisect_left

from python_qt_binding.QtCore import QPointF, QRectF, Qt, Signal
from python_qt_binding.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QWheelEvent
from python_qt_binding.QtWidgets import QSizePolicy, QWidget

from . import style
from .qt import pointer
from .run import Run

MARGIN = 8
LANE = QRectF(0, 22, 0, 14)


class Timeline(QWidget):
    """Marks failures, interventions and lost ticks, over a lane with the status of one node."""

    moment_chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(53)
        self.setMinimumWidth(160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setToolTip(
            "Drag to go back in time; the wheel zooms.\n"
            "Crosses are failures, and triangles are interventions. The lane is the selected node."
        )
        self._run: Run | None = None
        self._tick = 0
        self._node = 0
        self._window: tuple[float, float] | None = None

    def show_run(self, run: Run | None, tick: int, node: int) -> None:
        if run is not self._run:
            self._window = None
        self._run, self._tick, self._node = run, tick, node
        if self._window is not None:
            first, last = self._window
            shift = min(tick - first, 0) + max(tick + 1 - last, 0)
            self._window = (first + shift, last + shift)
        self.update()

    def _range(self, run: Run) -> tuple[float, float]:
        return self._window or (run.frames[0].tick, run.frames[-1].tick + 1)

    def _tick_at(self, run: Run, x: float) -> float:
        first, last = self._range(run)
        return first + (last - first) * (x - MARGIN) / (self.width() - 2 * MARGIN)

    def _x(self, run: Run, tick: float) -> float:
        first, last = self._range(run)
        return MARGIN + (self.width() - 2 * MARGIN) * (tick - first) / (last - first)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, run = QPainter(self), self._run
        painter.fillRect(self.rect(), style.CANVAS)
        if run is None:
            return
        right = self.width() - MARGIN
        for x in range(MARGIN, right, 3):
            frame = run.at(self._tick_at(run, x + 1.5))
            colors = style.STRONG if frame.current(self._node) else style.PALE
            color = colors[frame.look(self._node)]
            painter.fillRect(QRectF(x, LANE.top(), 3, LANE.height()), color)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(style.STRONG["f"], 1.6))
        for mark in self._marks(run, run.failure_moments):
            painter.drawLine(QPointF(mark - 3, 3), QPointF(mark + 3, 9))
            painter.drawLine(QPointF(mark - 3, 9), QPointF(mark + 3, 3))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(style.STRONG["p"])
        for mark in self._marks(run, [moment for moment, _ in run.interventions]):
            corners = ((-5, 12), (5, 12), (0, 21))
            painter.drawPolygon(QPolygonF([QPointF(mark + x, y) for x, y in corners]))
        for mark in self._marks(run, run.gap_moments):
            painter.fillRect(QRectF(mark - 3, LANE.top(), 5, LANE.height()), style.CANVAS)

        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        painter.setPen(style.FAINT_INK)
        first, last = (f"{run.at(tick).seconds:.2f} s" for tick in self._range(run))
        labels = QRectF(MARGIN, LANE.bottom(), right - MARGIN, 16)
        painter.drawText(labels, Qt.AlignmentFlag.AlignLeft, first)
        painter.drawText(
            labels, Qt.AlignmentFlag.AlignHCenter, run.outline.nodes[self._node].name[:40]
        )
        painter.drawText(labels, Qt.AlignmentFlag.AlignRight, last)
        painter.setPen(QPen(style.INK, 2))
        cursor = self._x(run, self._tick + 0.5)
        painter.drawLine(QPointF(cursor, 1), QPointF(cursor, LANE.bottom() + 3))

    def _marks(self, run: Run, ticks: list[float]) -> list[float]:
        """The positions of `ticks`, leaving out those that would overlap."""
        found, (first, last) = [], self._range(run)
        at = bisect_left(ticks, first)
        while at < len(ticks) and ticks[at] < last:
            found.append(self._x(run, int(ticks[at]) + 0.5))
            at = max(at + 1, bisect_left(ticks, self._tick_at(run, found[-1] + 8)))
        return found

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (run := self._run) is not None:
            moment = self._tick_at(run, pointer(event).x())
            self.moment_chosen.emit(min(max(moment, run.frames[0].moment), run.frames[-1].moment))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if (run := self._run) is None:
            return
        first, last = self._range(run)
        start, end = run.frames[0].tick, run.frames[-1].tick + 1
        span = max((last - first) * 0.997 ** event.angleDelta().y(), 10)
        first = min(max(self._tick - span / 2, start), end - span)
        self._window = (first, first + span) if span < end - start else None
        self.update()
