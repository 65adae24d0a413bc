import io
import json
import pickle
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from numpy.lib import format as npy

from napari_depthdeblur import (
    InputError,
    Photo,
    Settings,
    Work,
    load_work,
    restore_again,
    save_work,
    write_result,
)
from napari_depthdeblur.io import schema

# Both have format 1. The second was saved after `doubt` had been added to it.
VERSION_1 = Path(__file__).with_name("version-1.depthdeblur")
VERSION_1_CORRECTED = Path(__file__).with_name("version-1-corrected.depthdeblur")

SETTINGS_KEYS = (
    "strength noise_reduction blur_size depth_levels iterations tolerance path_smoothness edge_sparsity "
    "focal_length"
)
MOTION_KEYS = "shift pan roll weights focal softness gamma"
LAYER_KEYS = "label depth confidence blur levels posterior pinned"
ESTIMATE_KEYS = "motion layers noise convergence blurred verdict lead metres doubt region"


def assert_equal(actual, expected):
    assert type(actual) is type(expected)
    if is_dataclass(actual):
        for field in fields(actual):
            assert_equal(getattr(actual, field.name), getattr(expected, field.name))
    elif isinstance(actual, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_equal(*pair)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def assert_keys(entry, expected_keys):
    assert sorted(entry) == sorted(expected_keys.split())


def replace_member(path, name, data):
    with ZipFile(VERSION_1) as original, ZipFile(path, "w", ZIP_DEFLATED) as modified:
        for member in original.namelist():
            modified.writestr(member, data if member == name else original.read(member))
    return path


def read_document(path):
    with ZipFile(path) as archive:
        return json.loads(archive.read("work.json"))


@pytest.fixture
def complete_work():
    """Work in which no optional field has its default."""
    work = load_work(VERSION_1_CORRECTED)
    photo = replace(work.photo, name="写真", depth_prior=np.eye(5, dtype=np.float32), cicp=(9, 18))
    estimate = replace(work.result.estimate, region=(1, 2, 100, 120), mask=work.scribbles > 0)
    settings = Settings(iterations=7, noise_reduction=0.25)
    result = replace(work.result, estimate=estimate, settings=settings)
    return Work(
        photo, work.scribbles, settings, result, trajectory=np.eye(2), original_estimate=work.result.estimate
    )


@pytest.mark.parametrize("path", [VERSION_1, VERSION_1_CORRECTED], ids=lambda path: path.stem)
def test_every_value_of_a_version_1_file_is_loaded(tmp_path, path):
    def assert_subset(old, new):
        if isinstance(old, dict | list):
            for key in old if isinstance(old, dict) else range(len(old)):
                assert_subset(old[key], new[key])
        else:
            assert old == new

    save_work(tmp_path / "a.depthdeblur", load_work(path))
    assert_subset(read_document(path)["work"], read_document(tmp_path / "a.depthdeblur")["work"])
    with ZipFile(path) as old, ZipFile(tmp_path / "a.depthdeblur") as new:
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["work.json"]


def test_a_version_1_estimate_restores_a_similar_image():
    work = load_work(VERSION_1_CORRECTED)
    estimate, saved = work.result.estimate, work.result.restored.astype(float)
    assert (estimate.doubt, estimate.metres, estimate.layers[0].pinned) == (0.125, 2.5, True)
    restored = restore_again(work.photo, estimate, work.settings).restored
    assert np.abs(restored - saved).mean() < 0.6 * np.abs(work.photo.image - saved).mean()


def test_work_round_trips_through_a_file_and_through_pickle(tmp_path, complete_work):
    save_work(tmp_path / "a.depthdeblur", replace(complete_work, settings=Settings(iterations=np.int64(7))))
    expected = replace(complete_work, settings=Settings(iterations=7))
    assert_equal(load_work(tmp_path / "a.depthdeblur"), expected)
    assert_equal(pickle.loads(pickle.dumps(complete_work)), complete_work)


@pytest.mark.parametrize("record", [schema.SETTINGS, schema.MOTION, schema.LAYER, schema.ESTIMATE])
def test_the_schema_covers_every_attribute(record):
    stored_attributes = {field.attribute for field in record.fields.values()}
    assert stored_attributes == {field.name for field in fields(record.constructor)}


def test_work_json_snapshot(tmp_path, complete_work):
    """A change to these keys needs a new schema version."""
    save_work(tmp_path / "a.depthdeblur", complete_work)
    document = read_document(tmp_path / "a.depthdeblur")
    work, estimate = document["work"], document["work"]["result"]["estimate"]
    assert document["version"] == 2
    assert_keys(work, "photo scribbles settings result region mask trajectory original_estimate")
    assert_keys(work["photo"], "image exif icc_profile focal_length name depth_prior cicp")
    assert_keys(work["settings"], SETTINGS_KEYS)
    assert_keys(work["result"], "restored estimate settings")
    assert_keys(estimate, f"{ESTIMATE_KEYS} labels mask")
    assert_keys(estimate["motion"], MOTION_KEYS)
    assert_keys(estimate["layers"][0], f"{LAYER_KEYS} relief trust")


def test_result_json_snapshot_is_independent_of_array_shapes(tmp_path, complete_work):
    for index, work in enumerate((complete_work, load_work(VERSION_1))):
        write_result(tmp_path / str(index), work.photo, work.result)
        document = json.loads((tmp_path / str(index) / "result.json").read_text())
        assert document["schema"] == 2
        assert_keys(
            document, f"schema version photo settings {ESTIMATE_KEYS} source stamp files retained_files"
        )
        assert_keys(document["settings"], SETTINGS_KEYS)
        assert_keys(document["motion"], MOTION_KEYS)
        assert_keys(document["layers"][0], LAYER_KEYS)


def test_an_array_is_accepted_as_the_photo(tmp_path, rgb_image):
    save_work(tmp_path / "a.depthdeblur", Work(rgb_image))
    assert_equal(load_work(tmp_path / "a.depthdeblur"), Work(Photo(rgb_image)))


def test_the_source_path_is_not_stored(tmp_path, rgb_image):
    save_work(tmp_path / "a.depthdeblur", Work(Photo(rgb_image, path=Path("/private/a.jpg"))))
    assert "private" not in str(read_document(tmp_path / "a.depthdeblur"))


def test_another_extension_is_rejected(tmp_path, rgb_image):
    with pytest.raises(InputError, match="must end in"):
        save_work(tmp_path / "a.jpg", Work(rgb_image))


def test_a_newer_format_requests_an_upgrade(tmp_path):
    document = json.dumps(read_document(VERSION_1) | {"version": 3})
    with pytest.raises(InputError, match=r"newer.*Upgrade"):
        load_work(replace_member(tmp_path / "a", "work.json", document))


def test_corruption_is_detected(tmp_path):
    data = VERSION_1.read_bytes()
    for corrupt in (b"", data[: len(data) // 2], data[:5000] + bytes(8) + data[5008:]):
        (tmp_path / "a").write_bytes(corrupt)
        with pytest.raises(InputError, match="saved work is damaged"):
            load_work(tmp_path / "a")


def test_scribbles_of_another_size_are_rejected(tmp_path):
    np.save(buffer := io.BytesIO(), np.zeros((5, 6), np.uint8))
    with pytest.raises(InputError, match="scribbles are 6 x 5 pixels"):
        load_work(replace_member(tmp_path / "a", "work/scribbles.npy", buffer.getvalue()))


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "message"),
    [
        ("photo/image", (20_000, 20_000), "u1", "limit is 120 megapixels"),
        ("photo/image", (100, 100, 10**6), "u1", "unsupported shape"),
        ("photo/image", (100, 100), "V1000000", "unsupported shape or dtype"),
        ("scribbles", (2, 2), "O", "unsupported shape or dtype"),
        ("result/estimate/motion/roll", (10**8,), "f8", "unsupported shape"),
    ],
)
def test_an_array_is_rejected_from_its_header(tmp_path, name, shape, dtype, message):
    npy.write_array_header_1_0(
        header := io.BytesIO(), {"shape": shape, "descr": dtype, "fortran_order": False}
    )
    with pytest.raises(InputError, match=message):
        load_work(replace_member(tmp_path / "a", f"work/{name}.npy", header.getvalue()))


def test_oversized_metadata_is_rejected(tmp_path):
    with pytest.raises(InputError, match="bytes; the limit is"):
        load_work(replace_member(tmp_path / "a", "work/photo/exif", bytes(2**26 + 1)))
