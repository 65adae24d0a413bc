"""Blind deblurring, end to end, on photos from an independent renderer."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage
from synthetic_scenes import (
    POSE_COUNT,
    compute_gain,
    create_backdrop_scene,
    create_flat_scene,
    create_motion,
    create_scene,
    create_texture,
    create_two_layer_scene,
    load_portrait,
    quantize,
    render_photo,
)

from napari_depthdeblur import Motion, Settings, deblur, deblur_steps, suggest_scribbles
from napari_depthdeblur.sample import load_motorcycle

LAYERED, FLAT = create_two_layer_scene(), create_flat_scene()
# Tests that share a slow fixture run in one process.
in_layered_group, in_flat_group = (pytest.mark.xdist_group(name) for name in ("layered", "flat"))


@pytest.fixture(scope="module")
def steps():
    return []


@pytest.fixture(scope="module")
def layered_result(steps):
    return deblur(LAYERED.photo, LAYERED.scribbles, progress=steps.append)


@pytest.fixture(scope="module")
def flat_result():
    return deblur(FLAT.photo)


def measure_depth_ratio(result, labels=LAYERED.labels):
    """The depth of label 2 over that of label 1."""
    return np.median(result.depth[labels == 2]) / np.median(result.depth[labels == 1])


@in_layered_group
def test_image_and_depths_are_recovered_with_scribbles(layered_result):
    far, near = layered_result.estimate.layers
    assert compute_gain(layered_result.restored, LAYERED) > 5.8
    assert near.depth == 1 and 1 / far.depth == pytest.approx(0.4, abs=0.1)
    assert min(far.confidence, near.confidence) > 0.7
    assert np.mean(layered_result.layers == LAYERED.labels) > 0.93


def test_a_large_photo_has_a_preview_before_the_first_fit_ends():
    photo = create_flat_scene().photo.repeat(8, 0).repeat(8, 1)
    step = next(step for step in deblur_steps(photo) if step.preview is not None)
    assert step.stage == "Fitting the motion to edges"


@in_layered_group
def test_progress_is_monotone_and_has_previews(layered_result, steps):
    fractions = [step.fraction for step in steps]
    assert (np.diff(fractions) > -1e-9).all() and fractions[0] == 0 and 0.9 < fractions[-1] <= 1
    assert sum(step.preview is not None for step in steps) >= 2


@in_layered_group
def test_result_is_independent_of_label_numbers_dtype_and_thread_count(layered_result, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    labels = np.array([0, 200, 3])
    result = deblur(LAYERED.photo / 255, labels[LAYERED.scribbles])
    assert np.abs(255 * result.restored - layered_result.restored).max() < 0.501
    np.testing.assert_array_equal(result.depth, layered_result.depth)
    np.testing.assert_array_equal(result.layers, labels[layered_result.layers])


def create_motorcycle_scene():
    image, inverse_depth = load_motorcycle()
    sharp = cv2.resize(image, (280, 210), interpolation=cv2.INTER_AREA)
    is_near = cv2.resize(np.float32(inverse_depth), (280, 210)) > 0.6
    return create_scene(sharp, LAYERED.motion, 1 + is_near, (0.4, 1))


@pytest.mark.parametrize(
    ("create", "min_gain"),
    [
        (create_motorcycle_scene, 2.5),
        (create_two_layer_scene, 5.5),
    ],
)
def test_layers_are_found_without_scribbles(create, min_gain):
    scene = create()
    result = deblur(scene.photo)
    assert compute_gain(result.restored, scene) > min_gain
    assert measure_depth_ratio(result, scene.labels) == pytest.approx(0.4, abs=0.15)


def test_textureless_backdrop_lies_behind_the_subject():
    scene = create_backdrop_scene()
    assert measure_depth_ratio(deblur(scene.photo, scene.scribbles), scene.labels) < 0.6


@in_flat_group
def test_a_pan_gives_flat_depth(flat_result):
    assert compute_gain(flat_result.restored, FLAT) > 5
    assert (
        (flat_result.depth == 1).all() and not flat_result.confidence.any() and "flat" in flat_result.verdict
    )


def create_faint_tail_scene():
    """The camera nearly rests for 70% of the exposure."""
    weights = np.where(np.arange(POSE_COUNT) < POSE_COUNT // 4, 7.0, 1.0)
    return create_scene(load_portrait(), create_motion(pan=14, seed=1, weights=weights))


def create_soft_lens_scene():
    soft = ndimage.gaussian_filter(load_portrait(), 0.9, axes=(0, 1))
    return replace(create_scene(soft, create_motion(pan=12, seed=3)), sharp=load_portrait())


def create_dark_scene():
    return create_scene(quantize(0.2 * load_portrait()), create_motion(pan=12, seed=3))


def create_correlated_noise_scene():
    return create_scene(load_portrait(), create_motion(pan=12, seed=1), noise=0.012, noise_correlation=0.7)


def create_roll_scene():
    return create_scene(create_texture(), create_motion(pan=9, roll=0.025, seed=3))


def create_defocus_scene():
    disc = np.argwhere(np.hypot(*np.mgrid[-3:4, -3:4]) < 3.3) - 3
    return create_scene(create_texture(), Motion.from_pan(disc))


@pytest.mark.parametrize(
    ("create", "min_gain"),
    [
        (create_faint_tail_scene, 3.7),
        (create_soft_lens_scene, 4.5),
        (create_dark_scene, 3.6),
        (create_correlated_noise_scene, 5.2),
        (create_roll_scene, 4.7),
        (create_defocus_scene, 1.7),
    ],
)
def test_realistic_blurs_are_removed(create, min_gain):
    scene = create()
    assert compute_gain(deblur(scene.photo).restored, scene) > min_gain


@in_flat_group
def test_border_is_kept_and_does_not_affect_the_interior(flat_result):
    padding = (9, 30), (20, 20), (0, 0)
    restored = deblur(np.pad(FLAT.photo, padding)).restored
    np.testing.assert_allclose(restored, np.pad(flat_result.restored, padding), atol=1)
    assert not restored[:9].any() and not restored[:, -20:].any()


@in_flat_group
def test_mask_limits_the_restoration(flat_result):
    mask = np.indices(FLAT.labels.shape)[1] < 80
    restored = deblur(FLAT.photo, mask=mask).restored
    np.testing.assert_array_equal(restored[~mask], FLAT.photo[~mask])
    np.testing.assert_allclose(restored[:, :70], flat_result.restored[:, :70], atol=1)


def test_caption_and_hot_pixels_are_kept_and_do_not_hide_the_blur():
    scene = create_scene(load_portrait(), create_motion(pan=11, seed=1))
    is_static = cv2.putText(np.zeros_like(scene.labels), "2019 07 14", (20, 185), 0, 0.7, 255, 2) > 127
    is_static[10:150:23, 10::31] = True
    photo = np.where(is_static[..., None], np.uint8(255), scene.photo)
    restored = deblur(photo).restored
    assert np.mean(restored[is_static] > 250) > 0.85
    restored = np.where(is_static[..., None], scene.photo, restored)
    assert compute_gain(restored, scene, np.s_[12:155, 12:-12]) > 6


def test_transparent_area_does_not_hide_the_blur():
    is_opaque = np.indices(FLAT.labels.shape)[1] < 120
    hidden = np.random.default_rng(0).integers(0, 256, FLAT.photo.shape, np.uint8)
    image = np.dstack([np.where(is_opaque[..., None], FLAT.photo, hidden), is_opaque * np.uint8(255)])
    restored = deblur(image).restored
    np.testing.assert_array_equal(restored[~is_opaque], image[~is_opaque])
    assert compute_gain(restored[..., :3], FLAT, np.s_[12:-12, 12:110]) > 5


@pytest.mark.parametrize("side", [0, 1])
def test_region_selects_which_blur_is_estimated(side):
    sharp = create_texture(128, 280)
    scenes = [create_scene(sharp, create_motion(pan=10, seed=seed)) for seed in (1, 3)]
    photo = np.hstack([scenes[0].photo[:, :140], scenes[1].photo[:, 140:]])
    restored = deblur(photo, region=(0, 140 * side, 128, 140 * (side + 1))).restored
    assert compute_gain(restored, scenes[side], np.s_[12:-12, 140 * side + 12 : 140 * side + 128]) > 4.4


def test_trajectory_gives_a_blur_that_the_image_is_too_small_to_show():
    scene = create_scene(create_texture(72, 80), create_motion(pan=17, seed=3))
    restored = deblur(scene.photo, trajectory=scene.motion.pan[::4, ::-1] + 30).restored
    assert compute_gain(restored, scene) > 1.8


@in_layered_group
def test_convergence_is_the_history_of_the_em_loop(layered_result):
    changes, settings = layered_result.estimate.convergence, layered_result.settings
    assert 0 < len(changes) <= settings.iterations and (changes[:-1] > settings.tolerance).all()
    assert changes[-1] <= settings.tolerance or len(changes) == settings.iterations


def test_blur_size_limits_the_motion():
    result = deblur(FLAT.photo, settings=Settings(blur_size=3))
    assert result.estimate.blurred
    assert result.estimate.layers[0].blur < 0.7 * FLAT.hypothesis.lengths[0]


@pytest.mark.parametrize("prior", [LAYERED.depth, 40 / LAYERED.depth[::3, ::3]], ids=["depth", "disparity"])
def test_parallax_calibrates_a_depth_prior(prior):
    prior = np.where(np.indices(prior.shape)[0] % 9 == 4, np.nan, prior)
    result = deblur(LAYERED.photo, depth_prior=prior)
    assert compute_gain(result.restored, LAYERED) > 5.5
    assert measure_depth_ratio(result) == pytest.approx(0.4, abs=0.1)


def test_depth_prior_is_followed_uncalibrated_without_parallax():
    result = deblur(FLAT.photo, depth_prior=np.linspace(9, 2, 30)[:, None] * np.ones(20))
    assert compute_gain(result.restored, FLAT) > 4
    assert np.corrcoef(1 / result.depth.mean(1), np.arange(128))[0, 1] > 0.98
    assert not result.confidence.any() and "uncalibrated" in result.verdict


@in_flat_group
def test_constant_depth_prior_has_no_effect(flat_result):
    np.testing.assert_array_equal(
        deblur(FLAT.photo, depth_prior=np.ones((4, 4))).restored, flat_result.restored
    )


def test_suggested_scribbles_are_sparse_and_separate_the_layers():
    scene = create_motorcycle_scene()
    scribbles = suggest_scribbles(scene.photo)
    near_fractions = [np.mean(scene.labels[scribbles == label] == 2) for label in np.unique(scribbles)[1:]]
    assert min(near_fractions) < 0.3 and max(near_fractions) > 0.7
    assert np.mean(scribbles > 0) < 0.02 and ndimage.label(scribbles)[1] <= 9


def test_no_scribbles_are_suggested_for_one_layer():
    assert not suggest_scribbles(FLAT.photo).any()


def create_bokeh_image():
    image = create_texture()
    return np.hstack([ndimage.gaussian_filter(image, 2.5, axes=(0, 1))[:, :120], image[:, 120:]])


@pytest.mark.parametrize(
    ("image", "verdict"),
    [
        pytest.param(np.zeros((70, 90), np.uint8), "too little detail", id="black"),
        pytest.param(np.ones((70, 90, 3)), "too little detail", id="white"),
        pytest.param(
            np.tile(np.uint8([0, 0, 0, 255, 255, 255]), (100, 20)), "too little detail", id="stripes"
        ),
        pytest.param(np.indices((100, 120)).sum(0).astype(np.uint8), "left as it is", id="ramp"),
        pytest.param(np.pad(np.full((1, 1), 255, np.uint8), 40), "left as it is", id="dot"),
        pytest.param(np.random.default_rng(0).random((80, 90)), "No camera shake", id="noise"),
        pytest.param(load_portrait(), "No camera shake", id="sharp"),
        pytest.param(ndimage.gaussian_filter(FLAT.sharp, 1.2, axes=(0, 1)), "No camera shake", id="soft"),
        pytest.param(create_bokeh_image(), "No camera shake", id="bokeh"),
    ],
)
def test_images_without_shake_are_unchanged(image, verdict):
    result = deblur(image)
    np.testing.assert_array_equal(result.restored, image, strict=True)
    assert verdict in result.verdict and (result.depth == 1).all()


@pytest.mark.parametrize(
    ("shape", "dtype", "scale", "offset", "labels"),
    [
        ((32, 32), np.uint8, 1, 0, [9, 4]),
        ((33, 131, 1), np.float16, 1 / 255, 0, []),
        ((101, 35, 2), np.uint16, 16, 0, [7]),
        ((47, 61, 3), np.int16, 100, -9000, []),
        ((64, 50, 4), ">f8", 1e-9, -1e-7, [255, 1, 30, 2, 8]),
    ],
)
def test_any_small_image_gives_a_finite_result_of_its_own_type(shape, dtype, scale, offset, labels):
    photo = render_photo(create_texture(*shape[:2]), create_motion(pan=5))
    channels = [[0], [0, 3], [0, 1, 2], [0, 1, 2, 3]][np.prod(shape[2:], dtype=int) - 1]
    image = np.dstack([photo, np.full(shape[:2], 255)])[..., channels].reshape(shape)
    image, scribbles = np.asfortranarray(image * scale + offset, dtype)[::-1], np.zeros(shape[:2], np.int64)
    scribbles[7, 3 : 3 + 5 * len(labels) : 5] = labels
    image.flags.writeable = scribbles.flags.writeable = False
    result = deblur(image, scribbles, Settings(blur_size=6, iterations=1))
    assert result.restored.shape == image.shape and result.restored.dtype == image.dtype
    change = (result.restored.astype(float) - image) / scale
    assert change.std() > 1 and abs(change.mean()) < 5
    assert np.isfinite(result.depth).all() and result.depth.min() > 0
    assert 0 <= result.confidence.min() <= result.confidence.max() <= 1
    np.testing.assert_array_equal(result.layers[scribbles > 0], labels)
