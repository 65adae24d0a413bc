"""The draggable divider of the before/after view."""

from collections.abc import Callable

from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

RADIUS = 14


class SplitHandle(QWidget):
    """A vertical line over `canvas`. `on_drag` receives its position as a fraction of the width."""

    def __init__(self, canvas: QWidget, on_drag: Callable[[float], object]) -> None:
        super().__init__(canvas)
        self._canvas, self._on_drag = canvas, on_drag
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.setStyleSheet("background: transparent;")

    def set_fraction(self, fraction: float) -> None:
        self.setGeometry(
            round(fraction * self._canvas.width()) - RADIUS, 0, 2 * RADIUS, self._canvas.height()
        )

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawLine(RADIUS, 0, RADIUS, self.height())
            painter.setBrush(QColor("black"))
            painter.drawEllipse(QPointF(RADIUS, self.height() / 2), RADIUS - 1, RADIUS - 1)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "◂▸")

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and event.buttons():
            fraction = (self.x() + event.position().x()) / self._canvas.width()
            self._on_drag(min(max(fraction, 0.02), 0.98))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Consume the event, so that the canvas does not start panning."""

    mouseReleaseEvent = mousePressEvent
