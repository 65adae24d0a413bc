"""Access to napari's Qt window: its canvas, a window-wide key, and a guard against closing."""

from collections.abc import Callable
from typing import cast

from napari import Viewer
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QMainWindow,
    QOpenGLWidget,
    QWidget,
)

from .dialogs import confirm, format_names

COMPARE_KEY = "W"  # Unused by napari.


def get_main_window(viewer: Viewer) -> QMainWindow:
    return viewer.window.main_menu.window()


def get_canvas(viewer: Viewer) -> QOpenGLWidget:
    return cast(QWidget, get_main_window(viewer).centralWidget()).findChildren(QOpenGLWidget)[0]


class CompareKeyFilter(QObject):
    """Catches the compare key in whichever widget of `window` has the focus, except a text editor.

    Number boxes, menus and lists consume letter keys before napari's key bindings or a QShortcut can.
    """

    def __init__(self, window: QWidget, on_press: Callable[[], object]) -> None:
        super().__init__(window)
        self._window, self._on_press = window, on_press
        window.installEventFilter(self)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._on_focus_changed)
        self._on_focus_changed(None, window.focusWidget())

    def _on_focus_changed(self, _: QWidget | None, widget: QWidget | None) -> None:
        ancestor = widget
        while ancestor is not None and ancestor is not self._window:  # A floating dock is its own window.
            ancestor = ancestor.parentWidget()
        if widget is not None and ancestor is not None:
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress):
            return False
        if event.key() != ord(COMPARE_KEY) or event.modifiers() or QApplication.activeModalWidget():
            return False
        accepts_text = cast(QWidget, watched).testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)
        if accepts_text and not isinstance(watched, QAbstractSpinBox | QAbstractItemView):
            return False
        if not event.isAutoRepeat():
            self._on_press()
        return True


class CloseGuard(QObject):
    """Asks before `window` closes, if `list_unsaved` returns the names of any photos."""

    def __init__(self, window: QWidget, list_unsaved: Callable[[], list[str]]) -> None:
        super().__init__(window)
        self._window, self._list_unsaved = window, list_unsaved
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Close or not (names := self._list_unsaved()):
            return False
        message = f"These photos have unsaved scribbles or results:\n{format_names(names)}"
        if confirm(self._window, message, "Close without saving"):
            return False
        event.ignore()
        return True
