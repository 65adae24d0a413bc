"""Folders: stepping through photos, Deblur all and Export all."""

import numpy as np
import pytest

from napari_depthdeblur import Settings, read_photo, write_photo
from napari_depthdeblur.widgets import open_actions


@pytest.fixture
def directory(tmp_path, scene):
    (directory := tmp_path / "photos").mkdir()
    for name, image in {"a": scene.image, "b": scene.image[::-1], "c": scene.image[:64, :80]}.items():
        write_photo(directory / f"{name}.png", image)
    write_photo(directory / "a.scribbles.png", scene.scribbles)
    (directory / "notes.txt").write_text("Not a photo.")
    return directory


def test_a_directory_is_deblurred_stopped_resumed_and_exported(
    driver, scene, directory, blocking_deblur, deblur_calls
):
    driver.choose_path(driver.partition.open_directory_button, directory)
    assert driver.visible_names == {"a", "a scribbles", "a partition"}
    blocking_deblur.free_count = 1
    driver.click(driver.deblur.deblur_all_button, wait=False)
    driver.wait_until(lambda: driver.status.startswith("b, 2 of 3: Estimating"))
    assert driver.deblur.status.progress_bar.native.value() == 50
    driver.click(driver.deblur.stop_button)
    assert driver.visible_names == {"a", "a restored"} and "b restored" not in driver.names
    np.testing.assert_array_equal(deblur_calls[0].scribbles, scene.scribbles)

    blocking_deblur.release.set()
    driver.click(driver.deblur.deblur_all_button)
    assert driver.status == "Deblurred 2 of 2." and len(deblur_calls) == 3
    for name in "bca":
        driver.click(driver.partition.next_button)
        assert driver.visible_names == {name, f"{name} restored"}

    driver.choose_path(driver.deblur.export_button, directory.parent)
    assert sorted(path.name for path in directory.parent.glob("*.*")) == [f"{n}-restored.jpg" for n in "abc"]
    for name in "abc":
        exported = read_photo(directory.parent / f"{name}-restored.jpg").image.astype(int)
        restored_error, input_error = (
            np.abs(exported - driver.layers[n].data).mean() for n in (f"{name} restored", name)
        )
        assert restored_error < input_error
    assert not any(state.has_unsaved_changes() for state in driver.session.photos)


def test_export_asks_before_replacing_and_never_replaces_an_input(deblurred, scene, tmp_path):
    path = tmp_path / "photo-restored.jpg"
    write_photo(path, scene.image[::-1])
    original = path.read_bytes()
    (message,) = deblurred.choose_path(deblurred.deblur.export_button, tmp_path, "Cancel")
    assert path.name in message and path.read_bytes() == original
    deblurred.choose_path(deblurred.partition.open_photos_button, path)
    deblurred.choose_path(deblurred.deblur.export_button, tmp_path, "Replace")
    assert "input" in deblurred.status and path.read_bytes() == original
    deblurred.layers.remove("photo-restored")
    deblurred.wait_until(lambda: deblurred.visible_names == {"photo", "photo restored"})
    deblurred.choose_path(deblurred.deblur.export_button, tmp_path, "Replace")
    assert path.read_bytes() != original


def test_each_photo_keeps_its_own_scribbles_settings_status_and_result(deblurred, scene):
    deblurred.viewer.add_labels(scene.scribbles.copy(), name="photo scribbles")
    deblurred.boxes["strength"].value = 3
    deblurred.add_photo(scene.image[::-1], name="second")
    assert deblurred.visible_names == {"second"} and deblurred.partition.scribbles_box.value is None
    assert deblurred.boxes["strength"].value == 1 and not deblurred.deblur.save_image_button.enabled
    assert "Not deblurred yet" in deblurred.status and deblurred.inspector.table.rowCount() == 0
    deblurred.click(deblurred.partition.previous_button)
    assert deblurred.visible_names == {"photo", "photo restored"} and "Removed a blur" in deblurred.status
    assert deblurred.partition.scribbles_box.value.name == "photo scribbles"
    assert deblurred.boxes["strength"].value == 3
    expected = scene.result.adjust(scene.image, Settings(strength=3))
    np.testing.assert_array_equal(deblurred.layers["photo restored"].data, expected)


def test_a_damaged_or_failing_photo_does_not_stop_the_others(driver, directory, blocking_deblur):
    (directory / "a.png").write_text("Not a PNG.")
    driver.choose_path(driver.partition.open_directory_button, directory)
    assert "a.png" in driver.status and driver.names == {"b", "c"}
    driver.layers["b"].data = np.full((64, 64, 3), np.nan)
    blocking_deblur.release.set()
    driver.click(driver.deblur.deblur_all_button)
    assert "Deblurred 1 of 2. Failed: b." in driver.status and "c restored" in driver.names
    driver.select_view("before")
    assert "NaN" in driver.status


def test_too_many_photos_are_refused_at_once(driver, directory, monkeypatch):
    monkeypatch.setattr(open_actions, "MAX_PHOTO_COUNT", 2)
    driver.choose_path(driver.partition.open_directory_button, directory)
    assert "3 photos" in driver.status and not driver.names
