"""Stacks: one result for each frame, Deblur all and export."""

import gc

import dask.array as da
import numpy as np
import pytest
import tifffile

from napari_depthdeblur import Result, Settings, read_photo, restore_again


@pytest.fixture(scope="module")
def frames(scene):
    return np.stack([scene.image, scene.image[::-1], scene.image[:, ::-1]])[..., 1]


def restore(frame, scene, **settings):
    return restore_again(frame, scene.result.estimate).adjust(frame, Settings(**settings))


def test_each_frame_keeps_its_result_and_save_writes_the_displayed_one(driver, scene, frames, tmp_path):
    driver.add_photo(da.from_array(frames), rgb=False)
    for index in (0, 1):
        driver.select_frame(index)
        assert driver.checked_views != ["restored"] and not driver.deblur.save_image_button.enabled
        driver.run_deblur()
    driver.select_frame(2)
    assert driver.checked_views == ["before"] and "not deblurred yet" in driver.status
    driver.select_frame(0)
    assert driver.checked_views == ["restored"]
    driver.choose_path(driver.deblur.save_image_button, tmp_path / "frame.png")
    expected = [restore(frames[0], scene), restore(frames[1], scene), frames[2]]
    np.testing.assert_array_equal(read_photo(tmp_path / "frame.png").image, expected[0])
    np.testing.assert_array_equal(driver.layers["photo restored"].data, expected)
    assert driver.read_screen_color((40, 60))[0] == pytest.approx(expected[0][40, 60], abs=12)

    driver.select_view("residual")
    driver.select_frame(1)
    residual = restore_again(frames[1], scene.result.estimate).residual(frames[1])
    np.testing.assert_array_equal(driver.layers["photo residual"].data[0], residual)
    assert driver.layers["photo residual"].data_to_world((0, 0, 0))[0] == 1


def test_all_frames_are_deblurred_with_few_results_in_memory(driver, scene, frames):
    def count_results():
        gc.collect()
        return sum(isinstance(value, Result) for value in gc.get_objects())

    initial_count = count_results()
    options = {"scale": (5, 2, 2), "units": ("s", "um", "um"), "axis_labels": ("t", "y", "x")}
    photo = driver.add_photo(np.tile(frames, (3, 1, 1)), **options)
    driver.click(driver.deblur.deblur_all_button)
    assert driver.status == "Deblurred 9 of 9." and count_results() <= initial_count + 4
    driver.boxes["strength"].value = 2
    driver.wait_until_idle()
    for layer in (driver.layers["photo restored"], driver.layers["photo depth"]):
        assert (layer.data.shape, layer.units, layer.axis_labels) == (
            (9, 96, 128),
            photo.units,
            photo.axis_labels,
        )
        np.testing.assert_array_equal(layer.scale, photo.scale)
    expected, layer = restore(frames[2], scene, strength=2), driver.layers["photo restored"]
    np.testing.assert_array_equal(layer.data[8], expected)
    np.testing.assert_array_equal(layer.metadata["results"][8,].restored, expected)


@pytest.mark.parametrize("reader", ["plugin", "napari"])
def test_an_imagej_stack_is_exported_with_its_axes_and_calibration(driver, scene, frames, tmp_path, reader):
    frames = frames[:2] * np.uint16(257)
    metadata = {"axes": "TYX", "unit": "um", "finterval": 0.25}
    tifffile.imwrite(
        tmp_path / "series.tif", frames, imagej=True, byteorder=">", resolution=(4, 4), metadata=metadata
    )
    if reader == "napari":
        driver.viewer.open(tmp_path / "series.tif", plugin=reader)
    else:
        driver.choose_path(driver.partition.open_photos_button, tmp_path / "series.tif")
    driver.click(driver.deblur.deblur_all_button)
    driver.choose_path(driver.deblur.export_button, tmp_path)
    with tifffile.TiffFile(tmp_path / "series-restored.tif") as file:
        np.testing.assert_array_equal(file.asarray(), [restore(frame, scene) for frame in frames])
        assert file.series[0].axes == "TYX" and file.pages[0].resolution == (4, 4)
        assert (file.imagej_metadata["unit"], file.imagej_metadata["finterval"]) == ("um", 0.25)
    assert not driver.session.state.has_unsaved_changes()


def test_an_array_is_exported_with_its_layers_calibration_and_unprocessed_frames(
    driver, scene, frames, tmp_path
):
    driver.add_photo(frames, rgb=False, scale=(5, 2, 3), units=("s", "um", "um"))
    driver.select_frame(1)
    driver.run_deblur()
    driver.choose_path(driver.deblur.export_button, tmp_path)
    assert "Not yet fully deblurred: photo" in driver.status
    with tifffile.TiffFile(tmp_path / "photo-restored.tif") as file:
        np.testing.assert_array_equal(file.asarray(), [frames[0], restore(frames[1], scene), frames[2]])
        assert file.series[0].coord_scales == {"T": 5, "Y": 2, "X": 3}
        assert file.series[0].coord_units == {"T": "second", "Y": "micrometer", "X": "micrometer"}


def test_a_stack_displayed_from_the_side_gets_a_plain_message(driver, frames):
    driver.add_photo(frames, rgb=False)
    driver.viewer.dims.order = (1, 0, 2)
    driver.run_deblur()
    assert "from the side" in driver.status
    driver.viewer.dims.order = (0, 1, 2)
