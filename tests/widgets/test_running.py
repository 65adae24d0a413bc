"""Runs, previews, Stop, errors, and the layers that runs leave."""

import gc
import threading
import weakref

import numpy as np
import pytest
from qtpy.QtCore import QThreadPool
from synthetic_scenes import create_flat_scene

from napari_depthdeblur import InputError, Settings, deblur, pipeline
from napari_depthdeblur.pipeline import deblur_steps

RESULT_NAMES = {"photo", "photo depth", "photo partition", "photo restored", "photo scribbles"}


@pytest.fixture
def deblurred(driver, scene):
    """A driver with the scene, its scribbles and its result."""
    driver.add_photo(scene.image, scene.scribbles)
    driver.run_deblur()
    return driver


def start_run(driver):
    driver.click(driver.deblur.deblur_button, wait=False)
    driver.wait_until(lambda: "photo preview" in driver.visible_names)


def test_one_click_gives_what_the_api_gives_for_the_settings_shown(driver, monkeypatch):
    monkeypatch.setattr(pipeline, "deblur_steps", deblur_steps)
    image = create_flat_scene().photo[..., 1]
    driver.add_photo(image)
    driver.type_text(driver.boxes["iterations"].native, "2")
    driver.run_deblur()
    expected, layer = deblur(image, None, Settings(iterations=2)), driver.layers["photo restored"]
    assert np.abs(expected.restored.astype(int) - image).mean() > 1
    np.testing.assert_array_equal(layer.data, expected.restored)
    np.testing.assert_array_equal(layer.metadata["result"].depth, expected.depth)
    assert layer.metadata["result"].settings.iterations == 2
    assert expected.verdict in driver.status and driver.visible_names == {"photo", "photo restored"}


def test_previews_update_and_stop_keeps_scribbles_and_the_last_result(deblurred, scene, request):
    job = request.getfixturevalue("blocking_deblur")
    start_run(deblurred)
    first_maximum = deblurred.layers["photo preview"].data.max()
    deblurred.wait_until(lambda: deblurred.layers["photo preview"].data.max() > first_maximum)
    assert deblurred.deblur.status.progress_bar.native.value() == 50
    deblurred.click(deblurred.partition.brushes.color_buttons[3], wait=False)
    deblurred.drag((40, 20), (40, 60))
    deblurred.click(deblurred.deblur.stop_button)
    assert deblurred.status == "Stopped." and deblurred.deblur.deblur_button.enabled
    deblurred.wait_until(job.closed.is_set)
    assert deblurred.names == RESULT_NAMES
    assert deblurred.layers["photo scribbles"].data[40, 40] == 3
    np.testing.assert_array_equal(deblurred.layers["photo restored"].data, scene.result.restored)


def test_errors_are_plain_messages_and_the_window_stays_usable(driver, scene, blocking_deblur):
    driver.add_photo(scene.image, scene.scribbles)
    blocking_deblur.release.set()
    for error, text in [
        (InputError("Dark."), "Dark."),
        (RuntimeError("bug"), "bug"),
        (MemoryError(), "memory"),
    ]:
        blocking_deblur.error = error
        driver.run_deblur()
        assert text in driver.status
        assert driver.names == {"photo", "photo partition", "photo scribbles"}
    np.testing.assert_array_equal(driver.layers["photo scribbles"].data, scene.scribbles)
    blocking_deblur.error = None
    driver.run_deblur()
    assert driver.names == RESULT_NAMES


def test_reruns_reuse_their_layers_but_never_ones_the_user_changed(deblurred):
    deblurred.select_view("residual")
    deblurred.select_view("before")
    deblurred.layers["photo depth"].colormap = "gray"
    deblurred.run_deblur()
    assert deblurred.names == RESULT_NAMES and deblurred.layers["photo depth"].colormap.name == "gray"

    deblurred.select_view("segments")
    deblurred.select_view("restored")
    painted, retouched, renamed = (
        deblurred.layers[f"photo {role}"] for role in ("segments", "restored", "depth")
    )
    painted.paint((50, 50), 9)
    retouched.data[:10] = 0
    renamed.name = "first try"
    result = deblurred.session.state.run.load_result()
    assert 9 not in result.layers and result.restored[:10].any()
    for _ in range(2):
        deblurred.run_deblur()
    assert deblurred.names == RESULT_NAMES | {"first try", "photo segments", "photo restored [1]"}
    assert painted.data[50, 50] == 9 and not retouched.data[:10].any()
    assert deblurred.visible_names == {"photo", "photo restored [1]"}


@pytest.mark.parametrize("role", ["", "scribbles", "preview", "restored"])
def test_any_layer_can_be_deleted_during_a_run(deblurred, request, role):
    job = request.getfixturevalue("blocking_deblur")
    start_run(deblurred)
    deblurred.layers.remove(f"photo {role}".strip())
    job.release.set()
    deblurred.wait_until_idle()
    deblurred.wait_until(lambda: "photo preview" not in deblurred.layers)
    assert {"photo depth", "photo restored"} <= deblurred.names
    assert ("Removed a blur" if role else "photo was removed") in deblurred.status
    assert deblurred.deblur.deblur_button.enabled == bool(role)


def test_the_canvas_still_draws_after_all_layers_are_deleted_while_painting(deblurred, scene):
    deblurred.click(deblurred.partition.brushes.color_buttons[1])
    deblurred.window.repaint()
    deblurred.layers.clear()
    deblurred.add_photo(np.stack([scene.image] * 3), rgb=True)
    for _ in range(3):
        deblurred.window.repaint()
    np.testing.assert_array_equal(deblurred.read_screen_color((40, 60)), scene.image[40, 60])


def test_every_layer_can_be_renamed_during_a_run(driver, scene, blocking_deblur):
    driver.add_photo(scene.image, scene.scribbles)
    start_run(driver)
    for index, layer in enumerate(driver.layers):
        layer.name = f"layer {index}"
    blocking_deblur.release.set()
    driver.wait_until_idle()
    assert driver.visible_names == {"layer 0", "layer 0 restored"}
    assert driver.partition.photo_box.native.currentText() == "layer 0"
    assert driver.partition.scribbles_box.native.currentText() == "layer 3"


def test_repeated_runs_leak_no_threads_and_no_arrays(driver, scene, deblur_calls):
    driver.add_photo(scene.image.copy())
    arrays, thread_count = [weakref.ref(driver.layers["photo"].data)], threading.active_count()
    for index in range(4):
        driver.click(driver.deblur.deblur_button, wait=False)
        driver.click(driver.deblur.stop_button)
        driver.run_deblur()
        arrays.append(weakref.ref(driver.layers["photo restored"].metadata["result"].restored))
        driver.layers.remove(["photo restored", "photo depth"][index % 2])
    driver.layers.clear()
    deblur_calls.clear()
    driver.wait_until_idle()
    driver.wait_until(lambda: QThreadPool.globalInstance().activeThreadCount() == 0)
    driver.qtbot.wait(100)
    gc.collect()
    assert sum(array() is not None for array in arrays) <= 2  # napari's controls may keep the last layer.
    assert threading.active_count() <= thread_count + QThreadPool.globalInstance().maxThreadCount()
