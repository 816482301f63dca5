"""How statuses look. Each has a shape as well as a colour."""

import html
from collections.abc import Callable
from functools import cache

from python_qt_binding.QtCore import QPointF, QRectF, Qt
from python_qt_binding.QtGui import (
    QColor,
    QIcon,
    QPainter,
    QPainterPath,
    QPen,
    QPixmap,
    QPolygonF,
)

CANVAS = QColor("#f7f8fa")
INK = QColor("#1c2330")
FAINT_INK = QColor("#566070")
EDGE = QColor("#b9c0cb")
WHITE = QColor("#ffffff")
HIGHLIGHT = QColor("#ffe34d")
SELECTION = QColor("#8a2be2")
BREAKPOINT = QColor("#c2187a")

STRONG = {
    "i": QColor("#a3abb8"),
    "r": QColor("#1668dc"),
    "c": QColor("#c76a00"),
    "s": QColor("#1d8a4a"),
    "f": QColor("#d1242f"),
    "k": QColor("#7b8494"),
    "h": QColor("#7d6a55"),
    "p": QColor("#8f7300"),
}
PALE = {
    "i": WHITE,
    "r": QColor("#d6e6ff"),
    "c": QColor("#ffe6c2"),
    "s": QColor("#dcf3e4"),
    "f": QColor("#ffe0e0"),
    "k": QColor("#eceef2"),
    "h": QColor("#f0e9df"),
    "p": QColor("#fff4b8"),
}
# The status whose look a run's state borrows.
STATE_STATUS = {"RUNNING": "r", "PAUSED": "p", "SUCCESS": "s", "FAILURE": "f", "STOPPED": "h"}

_STROKES: dict[str, list[list[tuple[float, float]]]] = {
    "r": [[(-3, -4), (4, 0), (-3, 4), (-3, -4), (-1, -1), (-1, 1), (1, 0)]],
    "c": [[(-3.5, -4.5), (3.5, -4.5), (-3.5, 4.5), (3.5, 4.5), (-3.5, -4.5)]],
    "p": [[(-2.5, -4), (-2.5, 4)], [(2.5, -4), (2.5, 4)]],
    "s": [[(-4.5, 0), (-1.5, 3.5), (4.5, -4)]],
    "f": [[(-4, -4), (4, 4)], [(-4, 4), (4, -4)]],
    "k": [[(-4.5, -3.5), (-1, 0), (-4.5, 3.5)], [(1, -3.5), (4.5, 0), (1, 3.5)]],
    "h": [
        [(-3, -3), (3, -3), (3, 3), (-3, 3), (-3, -3), (-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    ],
    "i": [[(-1, 0), (1, 0)]],
    "step": [[(-4, -4), (1, 0), (-4, 4), (-4, -4)], [(4, -4), (4, 4)]],
}


@cache
def _glyph(status: str) -> QPainterPath:
    path = QPainterPath()
    for stroke in _STROKES[status]:
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in stroke]))
    return path


def draw_mark(painter: QPainter, centre: QPointF, status: str, solid: bool = True) -> None:
    """Draws the symbol of a status or a step, 20 units wide: on a disc if `solid`, else bare."""
    color = STRONG["r" if status == "step" else status]
    if solid:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color)
        painter.drawEllipse(QRectF(centre.x() - 10, centre.y() - 10, 20, 20))
    pen = QPen(WHITE if solid else color, 2.2)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    painter.strokePath(_glyph(status).translated(centre), pen)


def draw_breakpoint(painter: QPainter, centre: QPointF, solid: bool = True) -> None:
    """Draws a diamond, 18 units wide, so that it differs from every status in shape."""
    painter.setPen(QPen(BREAKPOINT, 2))
    painter.setBrush(BREAKPOINT if solid else WHITE)
    corners = ((0, -8), (8, 0), (0, 8), (-8, 0))
    painter.drawPolygon(QPolygonF([centre + QPointF(x, y) for x, y in corners]))


def icon(status: str) -> QIcon:
    return _icon(lambda painter, centre: draw_mark(painter, centre, status))


def breakpoint_icon() -> QIcon:
    return _icon(draw_breakpoint)


def _icon(draw: Callable[[QPainter, QPointF], None]) -> QIcon:
    pixmap = QPixmap(44, 44)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.scale(2, 2)
    draw(painter, QPointF(11, 11))
    painter.end()
    return QIcon(pixmap)


def tooltip(text: str) -> str:
    """Qt takes a tooltip for HTML if it looks like it, so this makes it HTML that shows `text`."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>'
