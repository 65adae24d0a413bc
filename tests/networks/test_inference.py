from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from scipy import special
from skimage import data
from synthetic_scenes import (
    convert_to_planes,
    create_motion,
    create_observation,
    create_scene,
    create_texture,
    load_portrait,
    render_photo,
)

from napari_depthdeblur.model.noise import measure_noise
from napari_depthdeblur.networks.inference import (
    compute_sigmoid,
    pack_features,
    shuffle_pixels,
)
from napari_depthdeblur.networks.survey import compute_features, predict_blur_levels, predict_static_content


def test_packing_is_arcsinh_and_the_inverse_of_pixel_shuffle():
    rng = np.random.default_rng(0)
    fine, coarse = (
        np.float32(rng.standard_cauchy((2, 3, 8, 10)).clip(-50, 50)),
        rng.random((2, 5, 4, 5), np.float32),
    )
    features = pack_features(fine, coarse)
    np.testing.assert_allclose(shuffle_pixels(features[:, :12]), np.arcsinh(fine), rtol=0.01)
    np.testing.assert_array_equal(features[:, 12:], coarse)


def test_sigmoid_matches_scipy():
    values = np.linspace(-200, 200, 1001, dtype=np.float32)
    np.testing.assert_allclose(compute_sigmoid(values), special.expit(values), atol=1e-6)


def test_concurrent_calls_with_different_shapes_do_not_share_buffers():
    shapes = [(64, 64), (64, 96), (90, 117)] * 3

    def predict_levels(shape):
        return predict_blur_levels(compute_features(convert_to_planes(create_texture(*shape)), 0.01), shape)

    expected = [predict_levels(shape).copy() for shape in shapes]
    with ThreadPoolExecutor(3) as pool:
        for actual, levels in zip(pool.map(predict_levels, shapes), expected, strict=True):
            np.testing.assert_allclose(actual, levels, atol=1e-5)


@pytest.mark.parametrize("extent", [6, 14, 28])
def test_apparent_length_is_near_the_blur_length(extent):
    scene = create_scene(data.coffee()[50:350, 100:450], create_motion(pan=extent, seed=1))
    length = create_observation(scene.photo).blur_lengths.typical_length
    assert length == pytest.approx(scene.hypothesis.lengths[0], rel=0.35)


def test_apparent_length_separates_near_from_far():
    labels = 1 + (np.indices((300, 350))[1] < 175)
    scene = create_scene(data.coffee()[50:350, 100:450], create_motion(shift=14, seed=1), labels, (0.4, 1))
    far, near = create_observation(scene.photo, scene.mattes).apparent_lengths[0]
    assert near > 1.4 * far


def test_caption_is_static_and_the_scene_is_not():
    photo = render_photo(load_portrait(), create_motion(pan=11, seed=1)).copy()
    is_text = cv2.putText(np.zeros(photo.shape[:2], np.uint8), "2019 07 14", (20, 180), 0, 0.7, 255, 2) > 127
    photo[is_text] = 255, 160, 0
    planes = convert_to_planes(photo)
    is_static = predict_static_content(compute_features(planes, measure_noise(planes)), is_text.shape) > 0
    assert is_static[is_text].mean() > 0.8 and is_static[:150].mean() < 0.005


def test_packing_is_odd_monotone_and_independent_of_memory_alignment():
    values, coarse = np.float32(np.sinh(np.linspace(-12, 12, 4096))), np.empty((0, 32, 32))
    expected = pack_features(values.reshape(1, 64, 64), coarse)
    compressed = shuffle_pixels(expected).ravel()
    assert (np.diff(compressed) > 0).all()
    np.testing.assert_allclose(compressed, -compressed[::-1], rtol=1e-5)
    for offset in range(1, 16):
        shifted = np.pad(values, (offset, 0))[offset:].reshape(1, 64, 64)
        np.testing.assert_array_equal(pack_features(shifted, coarse), expected)
