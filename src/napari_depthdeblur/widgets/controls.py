"""Layout helpers and small controls that both docks use."""

from collections.abc import Callable
from typing import cast

from magicgui.widgets import ComboBox, Container, ProgressBar, PushButton, Widget
from qtpy.QtCore import Qt
from qtpy.QtGui import QTextDocument
from qtpy.QtWidgets import QComboBox, QPlainTextEdit, QSizePolicy, QWidget

from ..steps import Step

ACCENT_COLOR = "#1f6fd6"
PRIMARY_STYLE = f"QPushButton:enabled {{ background: {ACCENT_COLOR}; color: white; }}"
CHECKED_STYLE = f"QPushButton:checked {{ background: {ACCENT_COLOR}; color: white; }}"
STATUS_STYLE = "QPlainTextEdit { background: transparent; border: none; padding: 0; }"
ERROR_STYLE = "QPlainTextEdit { border-left: 3px solid #e5484d; padding-left: 4px; }"


def create_column(*widgets: Widget | QWidget, layout: str = "vertical") -> Container:
    container: Container = Container(layout=layout, labels=False)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    for widget in widgets:
        if isinstance(widget, QWidget):
            wrapper = create_column()
            wrapper.native.layout().addWidget(widget)
            widget = wrapper
        container.append(widget)
    return container


def create_row(*widgets: Widget, stretch: tuple[int, ...] = (), label: str = "") -> Container:
    row = create_column(*widgets, layout="horizontal")
    row.label = label
    for index, factor in enumerate(stretch):
        row.native.layout().setStretch(index, factor)
    return row


def create_form(*widgets: Widget) -> Container:
    """Create a column that shows each widget's `label`."""
    form = Container(widgets=widgets)
    form.margins = (0, 0, 0, 0)
    form.native.layout().setSpacing(4)
    # magicgui aligns the labels before napari's larger font applies.
    form.native.setStyleSheet("QLabel { min-width: 7.6em; }")
    return form


def create_combo_box(get_choices: Callable[[], list[tuple[str, object]]], tooltip: str) -> ComboBox:
    """Create a combo box that a long name does not widen."""
    box = ComboBox(choices=lambda _: get_choices(), tooltip=tooltip)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return box


def set_choice(box: ComboBox, value: object) -> None:
    """Update the choices and the value without emitting `changed`."""
    with box.changed.blocked():
        box.reset_choices()
        box.value = value


def set_checked(button: PushButton, is_checked: bool) -> None:
    with button.changed.blocked():
        button.native.setCheckable(True)
        button.native.setChecked(is_checked)
    set_style(button.native, CHECKED_STYLE)


def set_style(widget: QWidget, style: str) -> None:
    if widget.styleSheet() != style:  # Setting it repolishes the widget, which is slow.
        widget.setStyleSheet(style)


class StatusBox:
    """Plain text and a progress bar. The height is fixed, so that no button moves; long text scrolls."""

    def __init__(self, line_count: int) -> None:
        self.text_edit = QPlainTextEdit()
        self.text_edit.setReadOnly(True)
        self.text_edit.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        cast(QTextDocument, self.text_edit.document()).setDocumentMargin(0)
        self.text_edit.setFixedHeight(line_count * self.text_edit.fontMetrics().lineSpacing() + 8)
        self.progress_bar = ProgressBar(min=0, max=100)
        bar = self.progress_bar.native
        bar.setTextVisible(False)
        bar.setFixedHeight(4)
        bar.setStyleSheet(f"QProgressBar::chunk {{ background: {ACCENT_COLOR}; }}")
        policy = bar.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        bar.setSizePolicy(policy)
        self.widget = create_column(self.text_edit, self.progress_bar)
        self.widget.native.layout().setSpacing(0)

    @property
    def text(self) -> str:
        return self.text_edit.toPlainText()

    def show_step(self, step: Step) -> None:
        self._set_text(f"{step.stage}…", is_error=False)
        self.progress_bar.native.setMaximum(100 if step.fraction else 0)  # 0 makes it a busy indicator.
        self.progress_bar.native.setValue(round(100 * step.fraction))
        self.progress_bar.visible = True

    def show_message(self, message: str, is_error: bool = False) -> None:
        self._set_text(message, is_error)
        self.progress_bar.visible = False

    def _set_text(self, text: str, is_error: bool) -> None:
        if text != self.text:
            self.text_edit.setPlainText(text)
        set_style(self.text_edit, STATUS_STYLE + ERROR_STYLE * is_error)
