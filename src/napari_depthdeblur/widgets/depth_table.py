"""Each segment's depth, blur and confidence. A typed depth pins it; a typed distance sets the scale."""

from collections.abc import Callable
from typing import Any, cast

from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QColor, QFocusEvent, QWheelEvent
from qtpy.QtWidgets import QAbstractSpinBox, QDoubleSpinBox, QHeaderView, QTableWidget, QTableWidgetItem

from .annotations import get_label_color
from .controls import ACCENT_COLOR
from .layer_data import MIN_CONFIDENCE
from .run import Run

COLUMN_TOOLTIPS = {
    "Segment": "The scribbles' colour and label number.",
    "Depth": "Relative to the nearest segment. Change it to pin it, then press Apply depths.",
    "Metres": "Type a known distance, then press Apply depths. If the camera panned, give two.",
    "Blur": "The length of this segment's blur.",
    "Confidence": "How far to trust the depth.",
}
LABEL, DEPTH, METRES, BLUR, CONFIDENCE = range(5)
WIDEST_TEXTS = ("Segment", "", "Metres", "00.0 px", "Confidence")
BOX_STYLE = "QDoubleSpinBox { min-width: 0; padding: 0; }"
EDITED_STYLE = BOX_STYLE + f"QDoubleSpinBox {{ background: {ACCENT_COLOR}; color: white; }}"


class DepthTable(QTableWidget):
    """Stores typed values in the run's pending corrections, then calls `on_edit`."""

    def __init__(self, on_edit: Callable[[], object]) -> None:
        super().__init__(0, len(COLUMN_TOOLTIPS))
        self._on_edit = on_edit
        for column, (title, tooltip) in enumerate(COLUMN_TOOLTIPS.items()):
            header_item = QTableWidgetItem(title)
            header_item.setToolTip(tooltip)
            self.setHorizontalHeaderItem(column, header_item)
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance(WIDEST_TEXTS[column]) + 10)
        columns, rows = (
            cast(QHeaderView, header) for header in (self.horizontalHeader(), self.verticalHeader())
        )
        columns.setSectionResizeMode(DEPTH, QHeaderView.ResizeMode.Stretch)
        rows.hide()
        rows.setDefaultSectionSize(26)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def set_run(self, run: Run | None, colormap: Any) -> None:
        self.setRowCount(0)
        if run is None:
            return
        estimate = run.load_result().estimate
        self.setRowCount(len(estimate.layers))
        for row, layer in enumerate(estimate.layers):
            label = layer.label
            swatch = self._set_text(row, LABEL, str(label))
            swatch.setBackground(QColor(get_label_color(colormap, label)))
            swatch.setForeground(QColor("black"))
            self._add_box(row, DEPTH, layer.depth, layer.pinned, run.pending_depths, label)
            distance = layer.depth * estimate.metres
            self._add_box(row, METRES, distance, label in run.distances, run.pending_distances, label)
            self._set_text(row, BLUR, f"{layer.blur:.1f} px")
            confidence = "unknown" if layer.confidence < MIN_CONFIDENCE else f"{layer.confidence:.0%}"
            self._set_text(row, CONFIDENCE, "pinned" if layer.pinned else confidence)

    def _set_text(self, row: int, column: int, text: str) -> QTableWidgetItem:
        item = QTableWidgetItem(text)
        item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setItem(row, column, item)
        return item

    def _add_box(
        self, row: int, column: int, value: float, is_edited: bool, pending: dict[int, float], label: int
    ) -> None:
        def on_change(new_value: float) -> None:
            pending[label] = new_value
            self._on_edit()

        box = _NumberBox()
        box.setRange(0.01 if column == DEPTH else 0, max(1e5, value))
        if column == METRES:
            box.setSpecialValueText("?")
            box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        box.setValue(pending.get(label, value))
        box.setToolTip(list(COLUMN_TOOLTIPS.values())[column])
        box.setStyleSheet(EDITED_STYLE if is_edited or label in pending else BOX_STYLE)
        box.valueChanged.connect(on_change)
        self.setCellWidget(row, column, box)


class _NumberBox(QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setSingleStep(0.1)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)
        self.valueChanged.connect(self._highlight)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Scrolling the table must not pin the depths that pass under the pointer."""
        if event is not None:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        """Select the text, so that typing replaces it."""
        super().focusInEvent(event)
        QTimer.singleShot(0, self.selectAll)

    def _highlight(self) -> None:
        self.setStyleSheet(EDITED_STYLE)
