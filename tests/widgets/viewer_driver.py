"""Drive the window with mouse and key events on visible controls."""

from contextlib import contextmanager

import numpy as np
from qtpy.QtCore import QEvent, QMetaObject, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

from napari_depthdeblur.widgets.deblur_widget import open_docks
from napari_depthdeblur.widgets.window import get_canvas

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
TIMEOUT_MS = 300_000  # The first use of scribbles compiles pymatting.


class ViewerDriver:
    def __init__(self, viewer, qtbot):
        self.viewer, self.layers, self.qtbot = viewer, viewer.layers, qtbot
        self.deblur = open_docks(viewer)
        self.partition, self.session = self.deblur.partition, self.deblur.session
        self.inspector, self.guides = self.deblur.inspector, self.deblur.inspector.guides
        self.boxes = self.deblur.settings_form.boxes
        self.window, self.canvas = self.session.window, get_canvas(viewer)
        self.wait_until(self.deblur.native.isVisible)

    @property
    def names(self):
        return {layer.name for layer in self.layers}

    @property
    def visible_names(self):
        return {layer.name for layer in self.layers if layer.visible}

    @property
    def status(self):
        return self.deblur.status.text

    @property
    def checked_views(self):
        return [view for view, button in self.deblur.views.buttons.items() if button.native.isChecked()]

    def add_photo(self, image, scribbles=None, name="photo", **options):
        photo = self.viewer.add_image(image, name=name, **options)
        if scribbles is not None:
            self.viewer.add_labels(scribbles.copy(), name=f"{name} scribbles", **options)
        self.wait_until_idle()
        return photo

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    def wait_until_idle(self):
        partition = self.partition
        workers = (self.session.runner, self.deblur.updater, partition.updater, partition.reader_check.runner)
        QApplication.processEvents()
        self.wait_until(lambda: not any(worker.is_busy for worker in workers))

    def click(self, button, wait=True):
        assert button.native.isVisible() and button.enabled
        QTest.mouseClick(button.native, LEFT)
        if wait:
            self.wait_until_idle()

    def run_deblur(self):
        self.click(self.deblur.deblur_button)

    def select_view(self, view):
        self.click(self.deblur.views.buttons[view])

    def select_tab(self, title):
        titles = [self.inspector.tabText(index).split()[0] for index in range(self.inspector.count())]
        tab_bar = self.inspector.tabBar()
        QTest.mouseClick(tab_bar, LEFT, pos=tab_bar.tabRect(titles.index(title)).center())

    def select_frame(self, index):
        self.viewer.dims.set_current_step(0, index)
        self.wait_until_idle()

    def type_text(self, box, text):
        box.selectAll()
        QTest.keyClicks(box, text)

    @contextmanager
    def answer_dialogs(self, path=None, button_text="Yes"):
        """Enter `path` in file dialogs, and click `button_text` in message boxes. Yields their texts."""
        messages = []

        def answer():
            dialog = QApplication.activeModalWidget()
            if isinstance(dialog, QFileDialog):
                dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
                QMetaObject.invokeMethod(dialog, "accept", Qt.ConnectionType.QueuedConnection)
            elif isinstance(dialog, QMessageBox):
                messages.append(dialog.text())
                next(button for button in dialog.buttons() if button_text in button.text()).click()

        timer = QTimer(interval=30, timeout=answer)
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        timer.start()
        try:
            yield messages
        finally:
            timer.stop()

    def choose_path(self, button, path, button_text="Yes"):
        with self.answer_dialogs(path, button_text) as messages:
            self.click(button, wait=False)
        self.wait_until_idle()
        return messages

    def drag(self, *pixels):
        """Drag through (row, column) pixels of the current photo."""
        self.drag_widget(self.canvas, *map(self.map_to_canvas, pixels))

    def drag_widget(self, widget, *positions):
        global_positions = [widget.mapToGlobal(position) for position in positions]
        events = [(QEvent.Type.MouseButtonPress, global_positions[0], LEFT, LEFT)]
        events += [(QEvent.Type.MouseMove, position, NO_BUTTON, LEFT) for position in global_positions[1:]]
        events += [(QEvent.Type.MouseButtonRelease, global_positions[-1], LEFT, NO_BUTTON)]
        for event in events:
            self.send_mouse_event(widget, *event)

    def send_mouse_event(self, widget, event_type, position, button, buttons):
        local = widget.mapFromGlobal(position)
        QApplication.sendEvent(
            widget, QMouseEvent(event_type, local, position, button, buttons, Qt.KeyboardModifier(0))
        )
        QTest.qWait(25)

    def map_to_canvas(self, pixel):
        photo, camera = self.session.state.photo, self.viewer.scene.camera
        world = photo.data_to_world((0,) * (photo.ndim - 2) + tuple(pixel))[-2:]
        y, x = np.subtract(world, camera.center[-2:]) * camera.zoom
        return QPointF(self.canvas.width() / 2 + x, self.canvas.height() / 2 + y)

    def read_screen_color(self, pixel):
        """Return the RGB colour that the canvas draws at a (row, column) pixel of the current photo."""
        position = self.map_to_canvas(pixel)
        return self.viewer.screenshot(flash=False)[int(position.y()), int(position.x()), :3]
