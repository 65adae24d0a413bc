from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from synthetic_scenes import convert_to_planes, create_observation, create_texture, create_two_layer_scene

from napari_depthdeblur import partition
from napari_depthdeblur.depth.posterior import LEVELS
from napari_depthdeblur.pipeline import preview_partition
from napari_depthdeblur.segmentation.automatic import find_layers, select_levels
from napari_depthdeblur.segmentation.border import find_interior
from napari_depthdeblur.segmentation.boundary_refinement import refine_boundaries
from napari_depthdeblur.segmentation.labels import (
    STROKES_PER_LAYER,
    compute_guided_mattes,
    merge_scribbles,
    remove_specks,
)

RADII = np.hypot(*np.mgrid[-40:40, -50:50])


def create_disc_image(alpha):
    return alpha[..., None] * [0.8, 0.3, 0.2] + (1 - alpha[..., None]) * [0.1, 0.4, 0.7]


def test_matting_recovers_soft_alpha_at_unscribbled_pixels():
    alpha = ((28 - RADII) / 8).clip(0, 1)
    image, scribbles = create_disc_image(alpha), np.zeros(RADII.shape, np.uint8)
    scribbles[2, 5:20], scribbles[40, 45:55] = 200, 3
    mattes = partition(image, scribbles)
    assert mattes.dtype == np.float32 and np.abs(mattes - [alpha, 1 - alpha]).max() < 0.1
    assert np.mean(preview_partition(image, scribbles) == np.where(alpha > 0.5, 3, 200)) > 0.99


def test_guided_mattes_are_soft_and_move_toward_the_image_edge():
    alpha, mask = ((25.5 - RADII) / 3).clip(0, 1), RADII < 22.5
    planes = convert_to_planes(255 * create_disc_image(alpha)).astype(np.float32)
    mattes = compute_guided_mattes(planes, np.stack([mask, ~mask]))
    assert np.abs(mattes.sum(0) - 1).max() < 1e-5
    unguided = ndimage.uniform_filter(np.float32(mask), 3)
    assert np.std(mattes[0] - alpha) < 0.8 * np.std(unguided - alpha)


def test_boundary_moves_to_where_the_blur_changes():
    scene = create_two_layer_scene()
    near = np.interp(np.arange(240), [85, 95, 125, 135], [0.1, 0.55, 0.6, 0.9]) * np.ones((180, 1))
    mattes = np.float32([1 - near, near])
    observation = create_observation(scene.photo, mattes)
    refined = refine_boundaries(observation, scene.hypothesis, mattes, np.zeros_like(scene.labels), 250_000)
    before, after = (np.mean(values.argmax(0) + 1 != scene.labels) for values in (mattes, refined))
    assert after < 0.5 * before


def test_layers_are_found_from_the_motion_alone():
    scene = create_two_layer_scene()
    hypothesis = replace(scene.hypothesis, inverse_depths=np.ones(1))
    depths, mattes = find_layers(create_observation(scene.photo), hypothesis, 24, 250_000)
    assert np.mean(np.abs(depths[mattes.argmax(0)] - 1 / scene.depth) < 0.1) > 0.9


@pytest.mark.parametrize("expected", [[0.6], [0.2, 1.0], [0.2, 0.55, 1.0]])
def test_as_many_levels_are_selected_as_the_patches_show(expected):
    depths = np.repeat(expected, 20) + np.random.default_rng(0).normal(0, 0.02, 20 * len(expected))
    costs = np.minimum(((LEVELS - depths[:, None]) / 0.04) ** 2 / 2, 10)
    assert LEVELS[select_levels(costs)] == pytest.approx(expected, abs=0.03)


def test_specks_are_removed_unless_scribbled():
    mask, scribbles = RADII < 20, np.zeros(RADII.shape, np.uint8)
    mask[3:5, 3:5] = mask[70:72, 3:5] = scribbles[70, 3] = 1
    expected = mask.copy()
    expected[3:5, 3:5] = False
    np.testing.assert_array_equal(remove_specks(np.float32([~mask, mask]), scribbles)[1], expected)


def test_strokes_are_few_short_and_inside_their_layers():
    labels = np.uint8(1 + (RADII < 30)).repeat(3, 0).repeat(3, 1)
    strokes = merge_scribbles(labels, np.zeros_like(labels))
    for label in (1, 2):
        components, count = ndimage.label(strokes == label)
        assert 1 <= count <= STROKES_PER_LAYER and (labels[strokes == label] == label).all()
        assert all(columns.stop - columns.start < 50 for _, columns in ndimage.find_objects(components))


def test_suggestions_keep_and_reuse_the_given_labels():
    labels, given = np.ones((80, 120), np.uint8), np.zeros((80, 120), np.uint8)
    labels[:, 60:], given[70, 70:90] = 2, 1
    merged = merge_scribbles(labels, given)
    assert (merged[given > 0] == 1).all() and (merged == 1).sum() > given.sum()
    assert set(np.unique(merged[:, :60])) == {0, 2} and set(np.unique(merged[:, 60:])) == {0, 1}


@pytest.mark.parametrize("value", [0, 1])
def test_uniform_border_is_found(value):
    planes = np.pad(
        convert_to_planes(create_texture(64, 80)), ((0, 0), (9, 20), (0, 5)), constant_values=value
    )
    assert find_interior(planes) == np.s_[9:73, 0:80]


def test_sky_that_fades_into_the_scene_is_not_a_border():
    fade = ((np.arange(128)[:, None] - 20) / 25).clip(0, 1)
    assert find_interior(1 - fade + fade * convert_to_planes(create_texture(128, 160))) == np.s_[0:128, 0:160]
