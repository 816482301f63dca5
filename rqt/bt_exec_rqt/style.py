"""How statuses look. Each has a shape as well as a colour."""

import html
from functools import cache

from python_qt_binding.QtCore import QPointF, QRectF, Qt
from python_qt_binding.QtGui import QColor, QIcon, QPainter, QPainterPath, QPen, QPixmap, QPolygonF

CANVAS = QColor("#f7f8fa")
INK = QColor("#1c2330")
FAINT_INK = QColor("#566070")
EDGE = QColor("#b9c0cb")
WHITE = QColor("#ffffff")
HIGHLIGHT = QColor("#ffe34d")
SELECTION = QColor("#8a2be2")

STRONG = {
    "i": QColor("#a3abb8"),
    "r": QColor("#1668dc"),
    "c": QColor("#c76a00"),
    "s": QColor("#1d8a4a"),
    "f": QColor("#d1242f"),
    "k": QColor("#7b8494"),
    "h": QColor("#7d6a55"),
}
PALE = {
    "i": WHITE,
    "r": QColor("#d6e6ff"),
    "c": QColor("#ffe6c2"),
    "s": QColor("#dcf3e4"),
    "f": QColor("#ffe0e0"),
    "k": QColor("#eceef2"),
    "h": QColor("#f0e9df"),
}
# The status whose look a run's state borrows.
STATE_STATUS = {"RUNNING": "r", "SUCCESS": "s", "FAILURE": "f", "STOPPED": "h"}

_STROKES: dict[str, list[list[tuple[float, float]]]] = {
    "r": [[(-3, -4), (4, 0), (-3, 4), (-3, -4), (-1, -1), (-1, 1), (1, 0)]],
    "c": [[(-2.5, -4), (-2.5, 4)], [(2.5, -4), (2.5, 4)]],
    "s": [[(-4.5, 0), (-1.5, 3.5), (4.5, -4)]],
    "f": [[(-4, -4), (4, 4)], [(-4, 4), (4, -4)]],
    "k": [[(-4.5, -3.5), (-1, 0), (-4.5, 3.5)], [(1, -3.5), (4.5, 0), (1, 3.5)]],
    "h": [
        [(-3, -3), (3, -3), (3, 3), (-3, 3), (-3, -3), (-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    ],
    "i": [[(-1, 0), (1, 0)]],
}


@cache
def _glyph(status: str) -> QPainterPath:
    path = QPainterPath()
    for stroke in _STROKES[status]:
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in stroke]))
    return path


def draw_mark(painter: QPainter, centre: QPointF, status: str, solid: bool = True) -> None:
    """Draws a status's symbol, 20 units wide: white on a disc if `solid`, else bare."""
    if solid:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(STRONG[status])
        painter.drawEllipse(QRectF(centre.x() - 10, centre.y() - 10, 20, 20))
    pen = QPen(WHITE if solid else STRONG[status], 2.2)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    painter.strokePath(_glyph(status).translated(centre), pen)


def icon(status: str) -> QIcon:
    pixmap = QPixmap(44, 44)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.scale(2, 2)
    draw_mark(painter, QPointF(11, 11), status)
    painter.end()
    return QIcon(pixmap)


def tooltip(text: str) -> str:
    """Qt takes a tooltip for HTML if it looks like it, so this makes it HTML that shows `text`."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>'
