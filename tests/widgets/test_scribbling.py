"""The brushes, the live partition, the mattes and suggested scribbles."""

import threading

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_depthdeblur import partition, pipeline
from napari_depthdeblur.sample import shaken_motorcycle
from napari_depthdeblur.widgets import tasks


def test_the_sample_opens_from_the_menu_with_its_scribbles(driver):
    driver.viewer.open_sample("napari-depthdeblur", "motorcycle")
    image, scribbles = shaken_motorcycle()
    np.testing.assert_array_equal(driver.partition.photo_box.value.photo.data, image)
    np.testing.assert_array_equal(driver.partition.scribbles_box.value.data, scribbles)


def test_the_partition_follows_mouse_strokes_and_undo(driver, scene):
    driver.add_photo(scene.image)
    brushes = driver.partition.brushes
    driver.click(brushes.color_buttons[1])
    scribbles = driver.layers["photo scribbles"]
    assert (scribbles.data.dtype, scribbles.data.shape, scribbles.mode) == (np.uint8, (96, 128), "paint")
    driver.drag((80, 20), (80, 110))
    QTest.keyClick(driver.canvas, Qt.Key.Key_4)  # napari's own binding is the flood fill.
    driver.drag((10, 10), (10, 120))
    driver.wait_until_idle()
    assert (scribbles.data[80, 60], scribbles.data[10, 60], scribbles.data[45, 60]) == (1, 4, 0)
    expected = pipeline.preview_partition(scene.image, scribbles.data)
    np.testing.assert_array_equal(driver.layers["photo partition"].data, expected)
    assert driver.visible_names == {"photo", "photo partition", "photo scribbles"}
    assert driver.layers.selection.active is scribbles and scribbles.mode == "paint"

    driver.click(brushes.undo_button)
    assert set(np.unique(driver.layers["photo partition"].data)) == {1}
    driver.click(brushes.erase_button)
    driver.drag((80, 50), (80, 70))
    assert (scribbles.data[80, 60], scribbles.data[80, 30]) == (0, 1)
    scribbles.undo()
    scribbles.undo()
    driver.wait_until_idle()
    assert driver.names == {"photo", "photo scribbles"}


def test_mattes_are_shown_as_a_stack(driver, scene):
    driver.add_photo(scene.image, scene.scribbles)
    driver.click(driver.partition.mattes_button)
    np.testing.assert_array_equal(driver.layers["photo mattes"].data, partition(scene.image, scene.scribbles))
    assert driver.visible_names == {"photo", "photo mattes"}


def suggest(driver, monkeypatch, suggestion):
    def suggest_steps(*_):
        yield from ()
        return suggestion

    monkeypatch.setattr(pipeline, "suggest_steps", suggest_steps)
    driver.click(driver.partition.suggest_button)


def test_suggested_scribbles_keep_the_users_and_can_be_undone(driver, scene, monkeypatch):
    own = np.zeros_like(scene.scribbles)
    own[:, 60:64] = 7
    driver.add_photo(scene.image, own)
    suggest(driver, monkeypatch, scene.scribbles)
    layer = driver.layers["photo scribbles"]
    np.testing.assert_array_equal(layer.data, np.where(own, own, scene.scribbles))
    layer.undo()
    np.testing.assert_array_equal(layer.data, own)


def test_an_empty_suggestion_is_explained_and_draws_nothing(driver, scene, monkeypatch):
    driver.add_photo(scene.image)
    suggest(driver, monkeypatch, np.zeros_like(scene.scribbles))
    assert "only one depth" in driver.status and driver.names == {"photo"}


def test_the_first_matting_says_that_it_compiles_and_leaves_the_window_responsive(driver, scene, monkeypatch):
    thread_ids, compiled, preview_partition = [], threading.Event(), pipeline.preview_partition

    def compile_slowly(*arguments):
        thread_ids.append(threading.get_ident())
        compiled.wait(60)
        return preview_partition(*arguments)

    monkeypatch.setattr(tasks, "_matting_loaded", threading.Event())
    monkeypatch.setattr(pipeline, "preview_partition", compile_slowly)
    driver.add_photo(scene.image)
    driver.click(driver.partition.brushes.color_buttons[1])
    driver.run_deblur()
    assert not thread_ids
    driver.click(driver.partition.brushes.color_buttons[1])
    driver.drag((80, 20), (80, 110))
    status = driver.partition.status
    driver.wait_until(lambda: "compiles" in status.text and status.progress_bar.native.isVisible())
    driver.drag((10, 10), (10, 120))
    compiled.set()
    driver.wait_until_idle()
    assert thread_ids and threading.get_ident() not in thread_ids
    assert "photo partition" in driver.visible_names and not status.progress_bar.native.isVisible()


def test_scribbles_of_another_size_get_a_plain_message(driver, scene):
    driver.add_photo(scene.image)
    driver.partition.scribbles_box.value = driver.viewer.add_labels(
        np.ones((40, 44), np.uint8), name="<b>small"
    )
    driver.wait_until_idle()
    assert "44" in driver.partition.status.text
    assert driver.partition.scribbles_box.native.currentText() == "<b>small"
