"""Bad arguments to the public functions raise an `InputError` that names the cause."""

from dataclasses import replace

import numpy as np
import pytest
from synthetic_scenes import create_flat_scene, create_motion

from napari_depthdeblur import InputError, Settings, deblur, partition, restore, restore_again
from napari_depthdeblur.validation import validate_depth_map

IMAGE = np.zeros((40, 40))
MOTION = create_motion(shift=5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.full((40, 40), np.nan)}, "NaN"),
        ({"image": np.zeros((8, 80))}, "too small"),
        ({"image": np.zeros((3, 40, 40))}, "channels last"),
        ({"image": np.zeros((40, 40), complex)}, "integers or floats"),
        ({"image": np.broadcast_to(np.uint8(0), (20_000, 20_000))}, "limit"),
        ({"image": [[1, 2], [3]]}, "rectangular"),
        ({"image": None}, "image"),
        ({"scribbles": np.zeros((40, 41))}, "scribbles.*shape"),
        ({"scribbles": np.full((40, 40), 300)}, "0 to 255"),
        ({"scribbles": np.full((40, 40), -1)}, "0 to 255"),
        ({"scribbles": np.full((40, 40), 1.5)}, "whole numbers"),
        ({"scribbles": np.arange(1600).reshape(40, 40) % 30}, "16 layers"),
        ({"settings": {"strength": 2}}, "Settings"),
        ({"mask": np.ones((4, 4))}, "mask.*shape"),
        ({"region": (0, 0, 40)}, "four whole numbers"),
        ({"region": (0, 0, 40.0, 40)}, "four whole numbers"),
        ({"region": ((0, 0), 40, 40)}, "four whole numbers"),
        ({"region": (20, 0, 90, 40)}, "at least 32"),
        ({"trajectory": [[1, 2]]}, "two"),
        ({"trajectory": [[1, 2], [1, 2]]}, "spans 0"),
        ({"trajectory": [[0, 0], [0, 900]]}, "spans 900"),
        ({"trajectory": [[0, 0], [0, np.inf]]}, "infinite"),
        ({"depth_prior": np.arange(48).reshape(4, 4, 3)}, "in colour"),
        ({"depth_prior": np.zeros(5)}, "2-D"),
        ({"depth_prior": [[1, 2], [3]]}, "rectangular"),
    ],
)
def test_deblur_rejects_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        deblur(**{"image": IMAGE} | arguments)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shift": MOTION.shift[1:]}, "shape"),
        ({"roll": 0.0}, "shape"),
        ({"pan": np.full_like(MOTION.pan, np.nan)}, "pan.*NaN"),
        ({"weights": 0 * MOTION.weights}, "weights"),
        ({"weights": -MOTION.weights}, "weights"),
        ({"shift": 1000 * MOTION.shift}, "limit"),
        ({"focal": -1}, "focal"),
        ({"softness": np.nan}, "softness"),
        ({"softness": 1000}, "softness"),
        ({"gamma": 0}, "gamma"),
        ({"gamma": "2"}, "gamma"),
    ],
)
def test_restore_rejects_a_bad_motion(changes, message):
    with pytest.raises(InputError, match=message):
        restore(IMAGE, replace(MOTION, **changes))


@pytest.mark.parametrize(
    ("depth", "message"),
    [
        (0.0, "above 0"),
        (-2, "above 0"),
        (np.zeros((40, 40), np.float16), "above 0"),
        (np.nan, "NaN"),
        (np.ones((3, 3)), "shape"),
        (1e-4, "limit"),
        ("far", "floats"),
        ([[1, 2], [3]], "rectangular"),
    ],
)
def test_restore_rejects_a_bad_depth(depth, message):
    with pytest.raises(InputError, match=message):
        restore(IMAGE, MOTION, depth)


def test_arguments_of_another_type_or_photo_are_rejected():
    with pytest.raises(InputError, match="Motion"):
        restore(IMAGE, np.ones((3, 3)))
    with pytest.raises(InputError, match="Estimate"):
        restore_again(IMAGE, MOTION)
    with pytest.raises(InputError, match="shape"):
        restore_again(IMAGE, create_flat_scene().create_estimate())
    with pytest.raises(InputError, match="shape"):
        partition(IMAGE, np.ones((3, 3)))


@pytest.mark.parametrize(
    ("name", "value"), [("strength", 0), ("strength", np.nan), ("iterations", 2.5), ("noise_reduction", "1")]
)
def test_settings_reject_values_out_of_range(name, value):
    with pytest.raises(InputError, match=name):
        Settings(**{name: value})


@pytest.mark.parametrize("channels", [[0], [0, 1], [0, 0, 0], [0, 0, 0, 1]])
def test_a_grey_depth_map_with_gaps_is_accepted_in_any_channel_layout(channels):
    depth = np.array([[1, 2], [np.nan, 4]])
    image = np.dstack([depth, np.full((2, 2), 255)])[..., channels]
    np.testing.assert_array_equal(validate_depth_map(image), depth)
