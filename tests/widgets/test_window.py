"""The menu entry, the layout, the compare key, and closing."""

import os
import subprocess
import sys

import pytest
from qtpy.QtCore import QPoint, Qt, QThreadPool
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QLineEdit, QListView
from viewer_driver import ViewerDriver

from napari_depthdeblur.widgets.depth_table import DEPTH


def get_button_positions(driver):
    QApplication.processEvents()
    panels = (driver.partition, driver.deblur)
    buttons = [button for panel in panels for button in panel.native.findChildren(QAbstractButton)]
    return {button: button.mapTo(driver.window, QPoint()) for button in buttons if button.isVisible()}


def test_one_menu_entry_opens_both_docks_and_closing_during_a_run_ends_it(
    create_viewer, qtbot, scene, blocking_deblur
):
    viewer = create_viewer()
    menu = viewer.window.plugins_menu
    menu.aboutToShow.emit()
    (action,) = (action for action in menu.actions() if "Depth Deblur" in action.text())
    for is_visible in (True, False, True):
        action.trigger()
        qtbot.wait(50)
        assert [widget.native.isVisible() for widget in viewer.window.dock_widgets.values()] == [
            is_visible
        ] * 2
    driver = ViewerDriver(viewer, qtbot)
    driver.add_photo(scene.image)
    driver.click(driver.deblur.deblur_button, wait=False)
    driver.wait_until(lambda: "photo preview" in driver.layers)
    viewer.close()
    driver.wait_until(blocking_deblur.closed.is_set)
    assert QThreadPool.globalInstance().waitForDone(60_000)


@pytest.mark.parametrize("name", ["partition", "deblur"])
def test_closing_a_dock_stops_the_run_and_loses_nothing(deblurred, request, qtbot, name):
    job, names = request.getfixturevalue("blocking_deblur"), deblurred.names
    deblurred.click(deblurred.deblur.deblur_button, wait=False)
    deblurred.wait_until(lambda: "photo preview" in deblurred.layers)
    deblurred.viewer.window.remove_dock_widget(getattr(deblurred, name).native)
    deblurred.wait_until(job.closed.is_set)
    assert deblurred.names == names and not deblurred.viewer.window.dock_widgets
    reopened = ViewerDriver(deblurred.viewer, qtbot)
    assert reopened.deblur.save_image_button.enabled and reopened.inspector.table.rowCount() == 2


def test_no_button_moves_from_an_empty_window_to_a_result(driver, scene):
    qtbot, expected = driver.qtbot, get_button_positions(driver)
    assert len(expected) > 30 and not driver.deblur.deblur_button.enabled
    driver.add_photo(scene.image, scene.scribbles, name="a long name " * 20)
    driver.click(driver.deblur.deblur_button, wait=False)
    assert get_button_positions(driver) == expected
    driver.wait_until_idle()
    driver.session.set_message("A long message. " * 50, is_error=True)
    driver.session.notify_change()
    qtbot.wait(50)
    assert get_button_positions(driver) == expected


def test_the_docks_fit_a_laptop_screen(deblurred):
    assert (deblurred.window.width(), deblurred.window.height()) == (1366, 768)
    assert deblurred.window.minimumSizeHint().height() < 700  # A title bar and a task bar take the rest.
    assert deblurred.inspector.table.verticalScrollBar().maximum() == 0
    deblurred.select_tab("Expert")
    assert all(box.native.isVisible() and box.tooltip for box in deblurred.boxes.values())


def test_the_compare_key_works_wherever_the_focus_is_except_in_text(deblurred):
    deblurred.window.activateWindow()
    deblurred.wait_until(deblurred.window.isActiveWindow)
    layer_list = next(view for view in deblurred.window.findChildren(QListView) if view.isVisible())
    number_boxes = (deblurred.boxes["strength"].native, deblurred.inspector.table.cellWidget(0, DEPTH))
    for widget in (deblurred.canvas, layer_list, deblurred.partition.photo_box.native, *number_boxes):
        widget.setFocus()
        for view, names in [("before", {"photo"}), ("restored", {"photo", "photo restored"})]:
            QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_W)
            assert (deblurred.checked_views, deblurred.visible_names) == ([view], names)
    layer_list.edit(layer_list.currentIndex())
    editor = QApplication.focusWidget()
    QTest.keyClick(editor, Qt.Key.Key_W)
    assert isinstance(editor, QLineEdit) and editor.text() == "w" and deblurred.checked_views == ["restored"]
    QTest.keyClick(editor, Qt.Key.Key_Escape)


def test_closing_asks_about_unsaved_scribbles_and_results(
    create_viewer, qtbot, scene, deblur_calls, tmp_path
):
    driver = ViewerDriver(create_viewer(), qtbot)

    def try_closing(button_text):
        with driver.answer_dialogs(button_text=button_text) as messages:
            driver.window.close()
        return "".join(messages)

    driver.add_photo(scene.image, name="<b>photo")
    driver.click(driver.partition.brushes.color_buttons[1])
    assert not driver.session.state.has_unsaved_changes()
    driver.drag((40, 20), (40, 60))
    assert "<b>photo" in try_closing("Cancel") and driver.window.isVisible()
    driver.choose_path(driver.deblur.save_work_button, tmp_path / "work")
    assert not driver.session.state.has_unsaved_changes()
    driver.run_deblur()
    assert "unsaved" in try_closing("Cancel") and driver.window.isVisible()
    driver.choose_path(driver.deblur.save_image_button, tmp_path / "picture")
    assert not driver.session.state.has_unsaved_changes()
    driver.boxes["strength"].value = 2
    driver.wait_until_idle()
    assert "unsaved" in try_closing("without saving") and not driver.window.isVisible()
    driver.viewer.close()


def test_the_demo_opens_the_sample_and_quits_cleanly_during_a_run_without_loading_pymatting(tmp_path):
    script = """
import sys
import napari
from qtpy.QtCore import QTimer
from napari.qt import get_qapp
from napari_depthdeblur.widgets.deblur_widget import open_docks
from napari_depthdeblur.widgets.demo import run_demo

def advance():
    viewer = napari.current_viewer()
    deblur = open_docks(viewer)
    if deblur.status.progress_bar.native.value() > 0:
        print(viewer.layers[0].name, "pymatting" in sys.modules)
        timer.stop()
        deblur.native.window().close()
    else:
        deblur.deblur_button.native.click()

def remove_scribbles():
    return shaken_motorcycle()[0], None

from napari_depthdeblur.widgets import work_layers
shaken_motorcycle, work_layers.shaken_motorcycle = work_layers.shaken_motorcycle, remove_scribbles
app, timer = get_qapp(), QTimer(interval=100)
timer.timeout.connect(lambda: napari.current_viewer().layers and advance())
timer.start()
run_demo()
"""
    environment = os.environ | {"NAPARI_CONFIG": str(tmp_path / "settings.yaml")}
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment, timeout=600
    )
    assert (process.returncode, process.stdout) == (0, "shaken motorcycle False\n")
    assert "Traceback" not in process.stderr
