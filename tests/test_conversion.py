import numpy as np
import pytest
from synthetic_scenes import create_texture, decode_srgb

from napari_depthdeblur.conversion import measure_value_range, normalize_image

IMAGE = create_texture(64, 80)
HDR_IMAGE = np.float32(decode_srgb(IMAGE / 255))
HDR_IMAGE[10:20, 10:20] = 8
ENCODINGS = {
    "uint8": IMAGE,
    "uint16": IMAGE * np.uint16(257),
    "12 bits": IMAGE * np.uint16(16),
    "offset": IMAGE + np.uint16(30_000),
    "int16": IMAGE * np.int16(100) - np.int16(12_000),
    "uint32": IMAGE * np.uint32(16_000_001),
    "float16": np.float16(IMAGE / 255),
    "float to 255": np.float32(IMAGE),
    "tiny big-endian": (IMAGE * 1e-9 - 1e-7).astype(">f8"),
    "HDR": HDR_IMAGE,
    "gray": IMAGE[..., 0],
    "gray and alpha": np.dstack([IMAGE[..., 0], np.full((64, 80), 200, np.uint8)]),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_planes_have_usable_contrast_and_a_zero_change_is_exact(name):
    image = ENCODINGS[name]
    normalized = normalize_image(image)
    planes = normalized.planes
    assert planes.dtype == np.float32 and planes.shape == (1 if "gray" in name else 3, 64, 80)
    assert 0.3 < np.median(planes) < 0.7 and planes.std() > 0.08
    restored = normalized.value_range.apply_change(image, planes, np.zeros_like(planes))
    np.testing.assert_array_equal(restored, image, strict=True)


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_change_of_the_planes_survives_the_round_trip(name):
    normalized = normalize_image(ENCODINGS[name])
    value_range, planes = normalized.value_range, normalized.planes
    change = 0.2 * (0.5 - planes)
    changed = value_range.apply_change(normalized.source, planes, change)
    assert np.quantile(np.abs(value_range.normalize(changed) - planes - change), 0.99) < 0.0021


@pytest.mark.parametrize("image", [IMAGE * np.uint16(257), IMAGE / 255, np.float32(IMAGE), np.int64(IMAGE)])
def test_one_photo_gives_the_same_planes_in_any_dtype(image):
    np.testing.assert_array_equal(normalize_image(image).planes, normalize_image(IMAGE).planes)


def test_one_outlier_pixel_is_unobserved_and_keeps_the_range():
    image = np.float32(IMAGE / 255)
    image[30, 40] = 20
    normalized = normalize_image(image)
    assert normalized.value_range == measure_value_range(IMAGE / 255) and normalized.planes.max() <= 1
    assert np.argwhere(~normalized.observed).tolist() == [[30, 40]]


def test_only_an_area_far_above_white_marks_linear_data():
    assert measure_value_range(HDR_IMAGE).is_linear and not measure_value_range(IMAGE / 200).is_linear


def test_changes_saturate_instead_of_wrapping():
    normalized = normalize_image(IMAGE)
    for change, expected in ((2, 255), (-2, 0)):
        changed = normalized.value_range.apply_change(
            IMAGE, normalized.planes, 0 * normalized.planes + change
        )
        assert (changed == expected).all()


def test_transparent_pixels_are_unobserved_unless_all_are():
    alpha = np.zeros((64, 80), np.uint8)
    assert normalize_image(np.dstack([IMAGE, alpha])).observed.all()
    alpha[:, 30:] = 255
    np.testing.assert_array_equal(normalize_image(np.dstack([IMAGE, alpha])).observed, alpha > 0)
