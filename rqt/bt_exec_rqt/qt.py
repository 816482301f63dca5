"""What differs between Qt 5 and Qt 6. rqt's binding may be either."""

from python_qt_binding import QtCore, QtGui, QtWidgets

IS_QT_5 = QtCore.qVersion().startswith("5.")

QAction = QtWidgets.QAction if IS_QT_5 else QtGui.QAction


def pointer(event: QtGui.QMouseEvent) -> QtCore.QPointF:
    """Where in its widget the event happened."""
    return event.localPos() if IS_QT_5 else event.position()
