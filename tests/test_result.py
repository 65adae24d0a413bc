"""What a `Result` offers. Estimates are the ground truth here, so that no test depends on estimation."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage
from synthetic_scenes import (
    compute_psnr,
    create_flat_scene,
    create_motion,
    create_scene,
    create_texture,
    create_two_layer_scene,
    decode_srgb,
    encode_srgb,
)

from napari_depthdeblur import InputError, Result, Settings, pin_depths, restore_again, set_distances
from napari_depthdeblur.model.psf import compute_blur_length

SCENE = create_two_layer_scene()


@pytest.fixture(scope="module")
def result():
    return restore_again(SCENE.photo, SCENE.create_estimate())


def measure_detail(image):
    return np.diff(image.astype(float), axis=1).std()


def test_depth_and_confidence_follow_the_layers(result):
    assert result.depth.dtype == result.confidence.dtype == np.float32
    np.testing.assert_allclose(result.depth, SCENE.depth, rtol=1e-6)
    pinned = replace(result, estimate=pin_depths(result.estimate, {1: 4.0}))
    np.testing.assert_allclose(pinned.confidence, np.where(SCENE.labels == 1, 1, 0.9), rtol=1e-6)


def test_mattes_are_soft_only_at_the_boundary(result):
    mattes = result.mattes
    assert mattes.dtype == np.float32 and np.abs(mattes.sum(0) - 1).max() < 1e-5
    assert mattes[0, :, :110].min() > 0.99 and mattes[1, :, 130:].min() > 0.99
    assert np.mean(np.abs(mattes[0, :, 118:122] - 0.5) < 0.45) > 0.5


@pytest.mark.parametrize(("column", "layer"), [(50, 0), (200, 1)])
def test_kernel_has_the_length_of_its_layer(result, column, layer):
    kernel = result.kernel_at(90, column)
    assert kernel.dtype == np.float32 and kernel.sum() == pytest.approx(1) and len(kernel) % 2
    length = compute_blur_length(np.indices(kernel.shape).reshape(2, -1).T, kernel.ravel())
    assert length == pytest.approx(SCENE.hypothesis.lengths[layer], rel=0.1)


def test_kernel_blurs_the_sharp_image_into_the_photo(result):
    kernel, near = result.kernel_at(90, 200), np.s_[12:-12, 135:-12]
    linear = decode_srgb(SCENE.sharp / 255)
    direct, reflected = (
        compute_psnr(255 * encode_srgb(ndimage.convolve(linear, values[..., None])), SCENE.photo, near)
        for values in (kernel, kernel[::-1, ::-1])
    )
    assert direct > max(45, reflected + 10)


def test_residual_is_small_only_for_a_restoration_that_explains_the_photo(result):
    restored, unrestored = (
        replace(result, restored=image).residual(SCENE.photo).std()
        for image in (result.restored, SCENE.photo)
    )
    assert restored < min(0.01, 0.4 * unrestored)


def test_replay_has_parallax_and_averages_to_the_photo(result):
    frames = result.replay(24)
    assert frames.shape == (24, *SCENE.photo.shape) and frames.dtype == np.uint8
    assert compute_psnr(frames.mean(0), SCENE.photo) > compute_psnr(result.restored, SCENE.photo) + 8
    change = np.abs(np.diff(frames.astype(int), axis=0))
    assert change[:, :, 130:].mean() > 1.5 * change[:, :, :110].mean()


def test_strength_increases_the_detail(result):
    images = [result.adjust(SCENE.photo, Settings(strength=value)) for value in (0.1, 0.5, 1, 2, 10)]
    assert all(measure_detail(b) > 1.01 * measure_detail(a) for a, b in pairwise([SCENE.photo, *images]))


def test_noise_reduction_decreases_the_noise():
    sharp = create_texture(96, 160).copy()
    sharp[:, 80:] = 120
    scene = create_scene(sharp, create_motion(pan=8), noise=0.02)
    result, flat = restore_again(scene.photo, scene.create_estimate()), np.s_[10:-10, 100:-10]
    levels = [result.adjust(scene.photo, Settings(noise_reduction=v), flat).std() for v in (0, 0.5, 1)]
    assert levels[0] == pytest.approx(scene.photo[flat].std(), rel=0.2)
    assert all(lower < 0.8 * higher for higher, lower in pairwise(levels))


def test_adjusting_equals_restoring_again_even_without_the_cache():
    scene, settings = create_flat_scene(), Settings(strength=2, noise_reduction=0.5)
    expected = restore_again(scene.photo, scene.create_estimate(), settings).restored
    reloaded = Result(scene.photo, scene.create_estimate(), Settings())
    np.testing.assert_array_equal(reloaded.adjust(scene.photo, settings), expected)


@pytest.mark.parametrize("scale", [1.0, 0.6])
@pytest.mark.parametrize("has_border_and_mask", [False, True])
def test_adjusting_a_window_equals_a_crop_of_the_whole(monkeypatch, scale, has_border_and_mask):
    monkeypatch.setattr("napari_depthdeblur.restorer.get_restoration_scale", lambda *_: scale)
    scene, settings = create_flat_scene(), Settings(strength=3, noise_reduction=0.3)
    photo, estimate = scene.photo, scene.create_estimate()
    if has_border_and_mask:
        photo, labels = np.pad(photo, ((9, 14), (20, 5), (0, 0))), np.ones((151, 185), np.uint8)
        estimate = replace(estimate, labels=labels, mask=np.indices(labels.shape).sum(0) < 170)
    result = restore_again(photo, estimate)
    whole = result.adjust(photo, settings)
    assert np.std(whole - photo.astype(float)) > 5
    # Lanczos weights are rounded differently for each window.
    tolerance = 0 if scale == 1 else 1
    for window in (
        np.s_[31:97, 45:122],
        np.s_[:5, :7],
        np.s_[3:40, 150:],
        np.s_[-9:, :],
        np.s_[70:71, 80:999],
    ):
        np.testing.assert_allclose(result.adjust(photo, settings, window), whole[window], atol=tolerance)
    monkeypatch.setattr("napari_depthdeblur.restorer.BLOCK_SIZE", 50)
    np.testing.assert_allclose(result.adjust(photo, settings), whole, atol=tolerance)


def test_distances_keep_the_blur_and_pins_change_it(result):
    estimate = set_distances(result.estimate, {1: 9.0, 2: 3.0})
    assert [layer.depth * estimate.metres for layer in estimate.layers] == pytest.approx([9, 3])
    assert replace(result, estimate=estimate).kernel_at(50, 50) == pytest.approx(
        result.kernel_at(50, 50), abs=1e-5
    )
    pinned = pin_depths(result.estimate, {1: 0.5})
    assert [layer.depth for layer in pinned.layers] == [1, 2]
    assert pinned.layers[0].blur == pytest.approx(2 * pinned.layers[1].blur)
    restored = restore_again(SCENE.photo, pinned).restored
    assert compute_psnr(restored, SCENE.sharp) < compute_psnr(result.restored, SCENE.sharp) - 3


def test_one_distance_is_rejected_if_the_camera_panned(result):
    assert set_distances(result.estimate, {1: 5.0}).metres == pytest.approx(2)
    with pytest.raises(InputError, match="two layers"):
        set_distances(replace(result.estimate, motion=create_motion(shift=10, pan=10)), {1: 5.0})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.kernel_at(180, 0), "not a pixel"),
        (lambda result: result.kernel_at(1.5, 0), "not a pixel"),
        (lambda result: result.replay(0), "frames"),
        (lambda result: result.residual(SCENE.photo[1:]), "shape"),
        (lambda result: result.adjust(SCENE.photo[1:], Settings()), "shape"),
        (lambda result: result.adjust(SCENE.photo, 2), "Settings"),
        (lambda result: pin_depths(result.estimate, {9: 1.0}), "no layer 9"),
        (lambda result: pin_depths(result.estimate, {1: 0}), "above 0"),
    ],
)
def test_bad_arguments_are_rejected(result, call, message):
    with pytest.raises(InputError, match=message):
        call(result)
