"""Non-blind restoration, through the public `restore`."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from synthetic_scenes import (
    average_warps,
    compute_gain,
    compute_psnr,
    create_flat_scene,
    create_motion,
    create_scene,
    create_texture,
    create_two_layer_scene,
    decode_srgb,
    encode_srgb,
    quantize,
)

from napari_depthdeblur import restore, restore_again
from napari_depthdeblur.deconvolution import restoration

SCENE = create_flat_scene()


@pytest.fixture(scope="module")
def baseline():
    return restore(SCENE.photo, SCENE.motion)


def test_known_blur_is_removed(baseline):
    assert compute_gain(baseline, SCENE) > 6


def test_known_depth_beats_any_constant_depth():
    scene = create_two_layer_scene()
    layered, *constant = (
        compute_gain(restore(scene.photo, scene.motion, depth), scene) for depth in (scene.depth, 1.0, 2.5)
    )
    assert layered > max(6, max(constant) + 3)


def test_infinite_depth_has_no_parallax(baseline):
    motion = replace(SCENE.motion, shift=create_motion(shift=20).shift)
    np.testing.assert_array_equal(restore(SCENE.photo, motion, np.inf), baseline)


def test_windows_leave_no_seams(monkeypatch):
    scene = create_scene(create_texture(96, 240), create_motion(pan=8, roll=0.01))
    whole = restore(scene.photo, scene.motion).astype(float)
    monkeypatch.setattr(restoration, "WINDOW_SIZE", 80)
    tiled = restore(scene.photo, scene.motion).astype(float)
    assert (tiled != whole).any()
    for axes in ((0, 2), (1, 2)):
        tiled_error, whole_error = (np.square(v - scene.sharp).mean(axes) for v in (tiled, whole))
        assert (tiled_error / whole_error)[1:-1].max() < 1.4  # The outermost lines are not seams.


def test_reduced_size_restoration_removes_a_blur(monkeypatch):
    sharp = ndimage.gaussian_filter(create_texture(), 1, axes=(0, 1))
    scene = create_scene(sharp, create_motion(pan=20, seed=1))
    monkeypatch.setattr("napari_depthdeblur.restorer.get_restoration_scale", lambda *_: 0.55)
    assert compute_gain(restore(scene.photo, scene.motion), scene) > 5


def test_a_long_blur_is_solved_at_a_scale_where_the_solver_converges(monkeypatch):
    sharp = ndimage.gaussian_filter(create_texture(360, 360), 2, axes=(0, 1))
    scene = create_scene(sharp, create_motion(pan=100, seed=1))
    reduced = compute_gain(restore(scene.photo, scene.motion), scene)
    monkeypatch.setattr(restoration, "MAX_RADIUS", 100)
    assert reduced > compute_gain(restore(scene.photo, scene.motion), scene) + 0.3


def test_wrong_motion_does_little_harm_and_predicts_less_gain():
    right, wrong = (
        restore_again(SCENE.photo, SCENE.create_estimate(motion=motion))
        for motion in (SCENE.motion, create_motion(pan=16, seed=5))
    )
    assert compute_gain(right.restored, SCENE) > 6 and compute_gain(wrong.restored, SCENE) > -2.5
    right_gain, wrong_gain = (result.restorers[0].deconvolution.expected_gain for result in (right, wrong))
    assert right_gain > wrong_gain + 1


def test_doubt_holds_back_that_fraction_of_the_change():
    full, half = (
        restore_again(SCENE.photo, SCENE.create_estimate(doubt=doubt)).restored - SCENE.photo.astype(float)
        for doubt in (0.0, 0.5)
    )
    assert np.abs(full).mean() > 3 and np.abs(half - full / 2).mean() < 0.5


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (np.uint8, 1, 0),
        (np.uint16, 257, 0),
        (np.uint16, 16, 0),
        (np.uint16, 4, 30_000),
        (np.int16, 100, -9000),
        (np.float32, 1 / 255, 0),
        (">f8", 1e-9, -1e-7),
    ],
)
def test_gray_images_keep_their_dtype_and_mean_level(dtype, scale, offset):
    sharp, motion = create_texture(80, 96)[..., 1], replace(SCENE.motion, gamma=1.0)
    blurred = average_warps(sharp, motion)[..., 0].astype(float)
    image = (blurred * scale + offset + 0.5 * (np.dtype(dtype).kind != "f")).astype(dtype)
    restored = restore(image, motion)
    assert restored.dtype == image.dtype and restored.shape == image.shape
    levels = (restored.astype(float) - offset) / scale
    assert levels.mean() == pytest.approx(sharp.mean(), abs=1)
    assert compute_psnr(levels, sharp) > compute_psnr(blurred, sharp) + 5
    assert scale == 1 or len(np.unique(restored)) > 500


def test_one_outlier_pixel_changes_nothing_else(baseline):
    image = np.float32(SCENE.photo / 255)
    image[60, 70] = 20
    restored = restore(image, SCENE.motion)
    assert (restored[60, 70] == 20).all()
    restored[60, 70] = baseline[60, 70] / 255
    assert compute_gain(255 * restored, SCENE) > compute_gain(baseline, SCENE) - 0.5


def test_hot_pixels_are_kept_and_cause_no_ringing(baseline):
    photo, positions = SCENE.photo.copy(), np.s_[20:110:17, 20:140:23]
    photo[positions] = 255
    restored = restore(photo, SCENE.motion)
    assert np.mean(restored[positions] == 255) > 0.9
    restored[positions] = baseline[positions]
    assert compute_gain(restored, SCENE) > compute_gain(baseline, SCENE) - 1


def test_color_under_transparent_pixels_is_kept_and_ignored():
    restored_images, hole = [], np.s_[40:80, 50:100]
    for hidden_value in (0, 255):
        image = np.dstack([SCENE.photo, np.full(SCENE.labels.shape, 255, np.uint8)])
        image[hole] = hidden_value, hidden_value, hidden_value, 0
        restored = restore(image, SCENE.motion)
        np.testing.assert_array_equal(restored[hole], image[hole])
        np.testing.assert_array_equal(restored[..., 3], image[..., 3])
        restored[hole] = 0
        restored_images.append(restored[..., :3])
    np.testing.assert_array_equal(*restored_images)
    assert compute_gain(restored_images[0], SCENE, np.s_[12:-12, 102:-12]) > 5


def test_clipped_streaks_contract_to_lights_that_stay_white():
    linear, motion = 0.2 * decode_srgb(create_texture(128, 160) / 255), create_motion(pan=14, seed=1)
    is_light = ndimage.binary_dilation(np.pad(np.ones((1, 1), bool), ((60, 67), (80, 79))), iterations=4)
    linear[is_light] = 30
    photo = quantize(255 * encode_srgb(average_warps(linear, motion)))
    restored = restore(photo, motion)
    before, after = (np.sum(image.min(2) > 200) for image in (photo, restored))
    assert before > 3 * is_light.sum() and after < 0.6 * before
    assert restored[is_light].mean() > 240


def test_linear_hdr_keeps_its_highlights_and_its_shadows():
    sharp, motion = decode_srgb(SCENE.sharp / 255), replace(SCENE.motion, gamma=1.0)
    sharp[50:62, 30:42] = 8
    photo = average_warps(sharp, motion)
    restored = restore(photo, motion)
    assert restored[52:60, 32:40].mean() == pytest.approx(8, rel=0.15)
    assert restored.sum() == pytest.approx(photo.sum(), rel=0.03)
    assert compute_gain(255 * encode_srgb(restored), SCENE, np.s_[12:-12, 70:-12]) > 6
