"""Photos, scribbles, depth and saved work, through the docks' dialogs and napari's own Open."""

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base
from viewer_driver import ViewerDriver

from napari_depthdeblur import (
    InputError,
    Photo,
    Settings,
    Work,
    load_work,
    pin_depths,
    read_photo,
    restore_again,
    save_work,
    write_photo,
)
from napari_depthdeblur.widgets.depth_table import DEPTH, METRES


@pytest.fixture
def rotated_jpeg(tmp_path, scene):
    """A JPEG from a camera held upright, with a 50 mm lens."""
    exif = Image.Exif()
    exif[Base.Orientation], exif[Base.Make] = 6, "Acme"
    exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 50}
    path = tmp_path / "Été <b>1.JPG"
    Image.fromarray(np.rot90(scene.image[:64, :96])).save(path, exif=exif)
    return path


def test_a_photo_opens_upright_keeps_its_exif_and_is_never_overwritten(
    driver, rotated_jpeg, deblur_calls, tmp_path
):
    driver.choose_path(driver.partition.open_photos_button, rotated_jpeg)
    np.testing.assert_array_equal(driver.layers["Été <b>1"].data, read_photo(rotated_jpeg).image)
    assert not driver.partition.reload_button.native.isVisible()
    driver.run_deblur()
    assert deblur_calls[0].image.focal_length == 50

    for name in ("sharp", "sharp.tif", "sharp.jpg"):
        driver.choose_path(driver.deblur.save_image_button, tmp_path / name)
    for name in ("sharp.png", "sharp.tif"):
        np.testing.assert_array_equal(
            read_photo(tmp_path / name).image, driver.layers["Été <b>1 restored"].data
        )
    assert read_photo(tmp_path / "sharp.jpg").focal_length == 50

    original = rotated_jpeg.read_bytes()
    driver.choose_path(driver.deblur.save_image_button, rotated_jpeg)
    assert "input" in driver.status and rotated_jpeg.read_bytes() == original


def test_a_saved_image_has_the_typed_strength_and_depth(deblurred, scene, tmp_path):
    deblurred.type_text(deblurred.boxes["strength"].native, "3")
    deblurred.choose_path(deblurred.deblur.save_image_button, tmp_path / "strong.png")
    expected = scene.result.adjust(scene.image, Settings(strength=3))
    assert not np.array_equal(expected, scene.result.restored)
    np.testing.assert_array_equal(read_photo(tmp_path / "strong.png").image, expected)

    deblurred.type_text(deblurred.inspector.table.cellWidget(1, DEPTH), "4")
    deblurred.choose_path(deblurred.deblur.save_image_button, tmp_path / "pinned.png")
    expected = restore_again(scene.image, pin_depths(scene.result.estimate, {2: 4}), Settings(strength=3))
    np.testing.assert_array_equal(read_photo(tmp_path / "pinned.png").image, expected.restored)
    np.testing.assert_array_equal(deblurred.layers["photo restored"].data, expected.restored)


def test_saved_depth_is_in_metres_once_a_distance_is_typed(deblurred, scene, tmp_path):
    deblurred.choose_path(deblurred.deblur.save_depth_button, tmp_path / "relative")
    np.testing.assert_array_equal(read_photo(tmp_path / "relative.tif").image, scene.result.depth)
    deblurred.type_text(deblurred.inspector.table.cellWidget(0, METRES), "3")
    deblurred.choose_path(deblurred.deblur.save_depth_button, tmp_path / "metres")
    np.testing.assert_allclose(read_photo(tmp_path / "metres.tif").image, 3 * scene.result.depth, rtol=1e-5)
    deblurred.choose_path(deblurred.deblur.save_depth_button, tmp_path / "lossy.jpg")
    assert ".tif" in deblurred.status and not (tmp_path / "lossy.jpg").exists()


def test_a_photo_that_napari_left_unrotated_can_be_reloaded(driver, rotated_jpeg, deblur_calls):
    driver.viewer.open(rotated_jpeg, plugin="napari")
    driver.run_deblur()
    assert deblur_calls[0].image.focal_length == 50 and "rotated" in driver.partition.status.text
    driver.click(driver.partition.reload_button)
    assert driver.session.state.photo.data.shape == (64, 96, 3) and driver.visible_names == {"Été <b>1"}
    assert not driver.partition.reload_button.native.isVisible()


def test_a_photo_reduced_to_8_bits_is_reloaded_with_its_scribbles(driver, scene, tmp_path):
    image = scene.image * np.uint16(256) + 7
    write_photo(tmp_path / "deep.png", image)
    driver.viewer.open(tmp_path / "deep.png", plugin="napari")
    scribbles = driver.viewer.add_labels(scene.scribbles.copy())
    driver.wait_until_idle()
    assert "16 bits to 8" in driver.partition.status.text
    driver.click(driver.partition.reload_button)
    np.testing.assert_array_equal(driver.session.state.photo.data, image)
    assert driver.partition.scribbles_box.value is scribbles and scribbles.visible


def test_a_photo_that_napari_read_correctly_gets_no_warning(driver, scene, tmp_path):
    write_photo(tmp_path / "plain.jpg", scene.image)
    driver.viewer.open(tmp_path / "plain.jpg", plugin="napari")
    driver.wait_until_idle()
    assert not driver.partition.reload_button.native.isVisible()


def test_grey_with_alpha_is_one_image(driver, scene, tmp_path):
    write_photo(tmp_path / "grey.png", scene.image[..., :2])
    driver.choose_path(driver.partition.open_photos_button, tmp_path / "grey.png")
    np.testing.assert_array_equal(driver.layers["grey"].data, scene.image[..., [0, 0, 0, 1]])


def test_damaged_files_get_a_plain_message(driver, tmp_path):
    for name in ("broken.png", "broken.depthdeblur"):
        (tmp_path / name).write_text("Not what it says.")
        driver.choose_path(driver.partition.open_photos_button, tmp_path / name)
        assert name in driver.status and "damaged" in driver.status
    with pytest.raises(InputError, match="damaged"):
        driver.viewer.open(tmp_path / name, plugin="napari-depthdeblur")
    assert not driver.layers


def test_scribbles_are_loaded_and_saved_before_any_run(driver, scene, tmp_path):
    write_photo(tmp_path / "scribbles.png", scene.scribbles)
    driver.add_photo(scene.image)
    driver.choose_path(driver.partition.load_button, tmp_path / "scribbles.png")
    driver.choose_path(driver.deblur.save_work_button, tmp_path / "early")
    work = load_work(tmp_path / "early.depthdeblur")
    np.testing.assert_array_equal(work.scribbles, scene.scribbles)
    assert work.result is None


def test_reopened_work_opens_the_docks_and_its_corrections_can_be_undone(
    deblurred, scene, tmp_path, create_viewer, qtbot, deblur_calls
):
    deblurred.viewer.add_labels(scene.scribbles.copy(), visible=False)
    deblurred.boxes["strength"].value = 2
    deblurred.type_text(deblurred.inspector.table.cellWidget(1, DEPTH), "3")
    deblurred.choose_path(deblurred.deblur.save_work_button, tmp_path / "work")
    viewer = create_viewer()
    viewer.open(tmp_path / "work.depthdeblur", plugin=None)
    assert len(viewer.window.dock_widgets) == 2
    driver = ViewerDriver(viewer, qtbot)
    assert driver.visible_names == {"photo", "photo restored"} and driver.boxes["strength"].value == 2
    np.testing.assert_array_equal(driver.partition.scribbles_box.value.data, scene.scribbles)
    np.testing.assert_array_equal(
        driver.layers["photo restored"].data, deblurred.layers["photo restored"].data
    )
    assert driver.inspector.table.cellWidget(1, DEPTH).value() == 3
    assert not driver.session.state.has_unsaved_changes()

    driver.click(driver.inspector.undo_button)
    expected = restore_again(scene.image, scene.result.estimate, Settings(strength=2))
    np.testing.assert_array_equal(driver.layers["photo restored"].data, expected.restored)
    assert driver.names == {"photo", "photo depth", "photo restored", "photo scribbles"}
    assert len(deblur_calls) == 1
    viewer.close()


def test_saved_work_opens_beside_another_result(deblurred, scene, tmp_path):
    work = Work(Photo(scene.image, name="other"), None, Settings(), scene.result)
    save_work(tmp_path / "other.depthdeblur", work)
    deblurred.choose_path(deblurred.partition.open_photos_button, tmp_path / "other.depthdeblur")
    deblurred.select_view("depth")
    assert deblurred.visible_names == {"other", "other depth"}
    assert deblurred.layers["other depth"].colorbar.visible
    deblurred.click(deblurred.deblur.deblur_all_button)
    assert deblurred.status == "All results are up to date."
