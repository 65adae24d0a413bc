"""The views of a result, the live controls, and corrections."""

import time
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import QPointF
from qtpy.QtWidgets import QSlider

from napari_depthdeblur import (
    InputError,
    Result,
    Settings,
    Step,
    corrections,
    pin_depths,
    pipeline,
    restore_again,
)
from napari_depthdeblur.widgets.depth_table import BLUR, CONFIDENCE, DEPTH, LABEL, METRES
from napari_depthdeblur.widgets.plots import PLOTS


def test_each_view_shows_its_own_layer_with_the_result_in_its_metadata(deblurred, scene):
    result = scene.result
    for view, expected in [
        ("depth", result.depth),
        ("confidence", result.confidence),
        ("residual", result.residual(scene.image)),
        ("replay", result.replay()),
    ]:
        deblurred.select_view(view)
        layer = deblurred.layers[f"photo {view}"]
        assert deblurred.visible_names == {"photo", layer.name} and deblurred.checked_views == [view]
        assert layer.colorbar.visible == (view != "replay")
        np.testing.assert_array_equal(layer.data, expected)
        np.testing.assert_array_equal(layer.metadata["result"].restored, result.restored)
    assert deblurred.viewer.dims.nsteps[0] == len(expected)
    deblurred.select_view("segments")
    assert deblurred.visible_names == {"photo", "photo restored", "photo segments"}
    np.testing.assert_array_equal(deblurred.layers["photo segments"].data, result.layers)


def test_leaving_a_slow_view_cancels_it(deblurred, monkeypatch):
    def replay_steps(*_):
        while True:
            time.sleep(0.01)
            yield Step("Replaying", 0.5)

    monkeypatch.setattr(Result, "replay_steps", replay_steps)
    deblurred.click(deblurred.deblur.views.buttons["replay"], wait=False)
    deblurred.wait_until(lambda: "Replaying" in deblurred.status)
    deblurred.select_view("confidence")
    assert deblurred.visible_names == {"photo", "photo confidence"} and "trust" in deblurred.status


def test_the_blur_view_draws_a_grid_of_kernels(deblurred, scene):
    deblurred.select_view("blur")
    cells = [np.array_split(row, 9, 1) for row in np.array_split(deblurred.layers["photo blur"].data, 6)]
    assert all(cell.max() == 1 for row in cells for cell in row)
    assert cells[0][0].sum() == pytest.approx(1 / scene.result.kernel_at(8, 7).max(), rel=0.01)


@pytest.mark.parametrize("known_labels", [(), (1,)])
def test_unknown_depth_is_grey_and_explained(driver, scene, monkeypatch, known_labels):
    estimate = scene.result.estimate
    layers = tuple(replace(layer, confidence=float(layer.label in known_labels)) for layer in estimate.layers)
    steps = pipeline.restore_steps(scene.image, replace(estimate, layers=layers))
    monkeypatch.setattr(pipeline, "deblur_steps", lambda *_, **__: steps)
    driver.add_photo(scene.image)
    driver.run_deblur()
    driver.select_view("depth")
    grey, yellow = (128, 128, 128), (253, 231, 37)
    np.testing.assert_allclose(driver.read_screen_color((20, 40)), grey, atol=2)
    np.testing.assert_allclose(driver.read_screen_color((80, 40)), yellow if known_labels else grey, atol=2)
    assert ("grey is unknown" if known_labels else "depth is unknown") in driver.status
    assert driver.inspector.table.item(1, CONFIDENCE).text() == "unknown"


def test_deleted_results_come_back_on_request(deblurred):
    for view in ("restored", "depth"):
        deblurred.layers.remove(f"photo {view}")
        deblurred.wait_until_idle()
        assert f"photo {view}" not in deblurred.names and deblurred.checked_views != [view]
        deblurred.select_view(view)
        assert f"photo {view}" in deblurred.visible_names


def test_the_table_and_the_plots_show_the_estimate(deblurred, scene):
    table, plots, estimate = deblurred.inspector.table, deblurred.inspector.plots, scene.result.estimate
    texts = [[table.item(row, column).text() for column in (LABEL, BLUR, CONFIDENCE)] for row in (0, 1)]
    assert texts == [["1", "6.0 px", "90%"], ["2", "3.0 px", "60%"]]
    assert [table.cellWidget(row, DEPTH).value() for row in (0, 1)] == [1, 2]

    deblurred.select_tab("Plots")
    plot, curves = plots.plot_widget.getPlotItem(), []
    for title in reversed(PLOTS):
        plots.plot_box.value = title
        curves.append([np.transpose(item.getData()) for item in plot.listDataItems()])
        assert all(
            plot.getAxis(side).style["showValues"] and plot.getAxis(side).labelText
            for side in ("left", "bottom")
        )
        deblurred.qtbot.wait(30)
        assert plot.getAxis("left").autoSIPrefixScale == 1
    convergence, posteriors, (near, far) = curves
    np.testing.assert_allclose(convergence[0], [(1, 30), (2, 10), (3, 2)])
    np.testing.assert_allclose(posteriors[1], np.c_[estimate.layers[1].levels, estimate.layers[1].posterior])
    np.testing.assert_allclose(near, 2 * far)
    np.testing.assert_allclose(near[:, 1], (near[:, 0] / 3) ** 2 - 0.4, atol=0.25)
    assert (np.diff(near[:, 0]) >= 0).all() and np.ptp(near[:, 0]) > 4.5
    for theme in ("light", "dark"):
        deblurred.viewer.theme = theme
        assert (plot.getAxis("left").textPen().color().lightness() > 128) == (theme == "dark")


def test_dragging_the_sliders_redraws_without_estimating(deblurred, scene, deblur_calls):
    for name, fraction in [("strength", 0.7), ("noise_reduction", 0.2)]:
        slider = deblurred.deblur.settings_form.sliders[name].native.findChild(QSlider)
        start = 8 + (slider.width() - 16) * slider.value() / slider.maximum()
        deblurred.drag_widget(
            slider, *(QPointF(x, slider.height() / 2) for x in (start, fraction * slider.width()))
        )
    deblurred.wait_until_idle()
    settings = Settings(**{name: deblurred.boxes[name].value for name in ("strength", "noise_reduction")})
    assert 2 < settings.strength < 3.5 and 0.1 < settings.noise_reduction < 0.3
    layer, expected = deblurred.layers["photo restored"], scene.result.adjust(scene.image, settings)
    assert not np.array_equal(expected, scene.result.restored) and len(deblur_calls) == 1
    np.testing.assert_array_equal(layer.data, expected)
    assert layer.metadata["result"].settings == settings


def test_when_zoomed_in_the_visible_region_is_redrawn_first(deblurred, scene, monkeypatch):
    calls, adjust, layer = [], Result.adjust, deblurred.layers["photo restored"]

    def record_adjust(result, image, settings, window=None):
        calls.append((window, layer.data.copy()))
        return adjust(result, image, settings, window)

    expected = scene.result.adjust(scene.image, Settings(strength=3))
    monkeypatch.setattr(Result, "adjust", record_adjust)
    deblurred.viewer.scene.camera.zoom *= 4
    deblurred.boxes["strength"].value = 3
    deblurred.wait_until_idle()
    (window, _), (full_window, intermediate) = calls
    assert full_window is None and 20 < window[1].stop - window[1].start < 50
    np.testing.assert_allclose(intermediate[window], expected[window], atol=1)
    np.testing.assert_array_equal(intermediate[:20], scene.result.restored[:20])
    np.testing.assert_array_equal(layer.data, expected)


def test_the_split_view_follows_its_divider_and_the_camera(deblurred, scene):
    before, after = scene.image, scene.result.restored
    row = 48
    left, right = (
        start + np.abs(before.astype(int) - after)[row, start : start + 12].sum(1).argmax()
        for start in (46, 68)
    )

    def assert_shown(left_image, right_image):
        deblurred.wait_until_idle()
        for column, image in [(left, left_image), (right, right_image)]:
            np.testing.assert_array_equal(deblurred.read_screen_color((row, column)), image[row, column])

    assert (before[row, [left, right]] != after[row, [left, right]]).any(1).all()
    deblurred.select_view("split")
    assert_shown(before, after)
    handle = deblurred.deblur.split_handle
    deblurred.drag_widget(handle, QPointF(14, 100), QPointF(14 + 0.25 * deblurred.canvas.width(), 100))
    assert_shown(before, before)
    deblurred.viewer.scene.camera.center = (48, 30)  # The divider now lies between the two columns.
    assert_shown(before, after)
    deblurred.select_view("restored")
    assert not handle.isVisible() and deblurred.visible_names == {"photo", "photo restored"}


def test_the_zoom_button_toggles_between_actual_size_and_fit(driver, scene):
    driver.add_photo(scene.image, scale=(4, 4))
    camera, button = driver.viewer.scene.camera, driver.deblur.views.zoom_button
    fitted_zoom = camera.zoom
    driver.click(button)
    assert camera.zoom == pytest.approx(0.25) and button.native.isChecked()
    driver.click(button)
    assert camera.zoom == pytest.approx(fitted_zoom) and not button.native.isChecked()


def test_a_pinned_depth_restores_without_estimating_and_can_be_undone(deblurred, scene, deblur_calls):
    inspector = deblurred.inspector
    deblurred.type_text(inspector.table.cellWidget(1, DEPTH), "4")
    deblurred.click(inspector.apply_button)
    expected = restore_again(scene.image, pin_depths(scene.result.estimate, {2: 4}))
    assert not np.array_equal(expected.restored, scene.result.restored)
    np.testing.assert_array_equal(deblurred.layers["photo restored"].data, expected.restored)
    np.testing.assert_array_equal(deblurred.layers["photo depth"].data, expected.depth)
    assert inspector.table.item(1, CONFIDENCE).text() == "pinned"

    deblurred.click(inspector.undo_button)
    np.testing.assert_array_equal(deblurred.layers["photo restored"].data, scene.result.restored)
    assert len(deblur_calls) == 1 and not inspector.undo_button.enabled


def test_distances_put_the_depth_in_metres(deblurred, monkeypatch):
    def reject(*_):
        raise InputError("The camera panned, so give two distances.")

    table, apply_button = deblurred.inspector.table, deblurred.inspector.apply_button
    deblurred.type_text(table.cellWidget(0, METRES), "2")
    with monkeypatch.context() as patch:
        patch.setattr(corrections, "set_distances", reject)
        deblurred.click(apply_button)
    assert "two distances" in deblurred.status
    deblurred.type_text(table.cellWidget(1, METRES), "5")
    deblurred.click(apply_button)
    np.testing.assert_allclose(deblurred.layers["photo depth in metres"].data[[-1, 0], 0], (2, 5), rtol=1e-5)
    assert table.cellWidget(0, METRES).value() == 2 and "photo depth" not in deblurred.names
