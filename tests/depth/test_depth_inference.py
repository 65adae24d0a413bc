from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from synthetic_scenes import create_backdrop_scene, create_observation, create_two_layer_scene

from napari_depthdeblur.depth.gauge import fix_gauge
from napari_depthdeblur.depth.occlusion import compute_joint_costs, measure_texture, propagate_beliefs
from napari_depthdeblur.depth.posterior import (
    LEVELS,
    DepthScan,
    compute_layer_costs,
    compute_posterior,
    update_depths,
)
from napari_depthdeblur.depth.surface import fit_surface
from napari_depthdeblur.model.camera_motion import create_grid_points

SCENE = create_two_layer_scene()
TRUTH = SCENE.hypothesis


@pytest.fixture(scope="module")
def observation():
    return create_observation(SCENE.photo, SCENE.mattes)


@pytest.mark.parametrize("start", [[1.0, 1.0], [1.0, 0.2]])
def test_depths_converge_from_a_wrong_start(observation, start):
    hypothesis = replace(TRUTH, inverse_depths=np.array(start))
    updated = update_depths(hypothesis, compute_layer_costs(observation, hypothesis, 24), 0.5)
    assert updated.inverse_depths == pytest.approx(TRUTH.inverse_depths, abs=0.06)


def test_more_depth_levels_approximate_the_posterior_better(observation):
    coarse, default, fine = (
        compute_posterior(compute_layer_costs(observation, TRUTH, count)) for count in (4, 24, 128)
    )
    assert fine @ LEVELS == pytest.approx(TRUTH.inverse_depths, abs=0.1)
    assert np.abs(default - fine).sum() < 0.3 * np.abs(coarse - fine).sum()


def test_least_pan_undoes_a_reversed_depth_order():
    flipped = replace(
        TRUTH, motion=TRUTH.motion.change_gauge(-1, 1.5), inverse_depths=1.5 - TRUTH.inverse_depths
    )
    assert fix_gauge(flipped).inverse_depths == pytest.approx(TRUTH.inverse_depths)


def test_height_decides_the_order_only_where_the_pan_cannot():
    heights = np.array([0.2, 0.8])
    assert fix_gauge(TRUTH, heights).inverse_depths == pytest.approx(TRUTH.inverse_depths)
    orbit = replace(TRUTH, motion=replace(TRUTH.motion, pan=-0.68 * TRUTH.motion.shift))
    for values in (heights, heights[::-1]):
        fixed = fix_gauge(orbit, values)
        assert fixed.inverse_depths.argmax() == values.argmin()
        assert fixed.displacements == pytest.approx(orbit.displacements)


@pytest.mark.parametrize("start", [0.1, 1.0])
def test_borders_put_a_textureless_layer_behind_its_neighbor(start):
    scene = create_backdrop_scene()
    observation = create_observation(scene.photo, scene.mattes)
    hypothesis = replace(TRUTH, inverse_depths=np.array([start, 1]))
    spectral_costs = compute_layer_costs(observation, hypothesis, 24)
    costs = compute_joint_costs(observation, hypothesis, spectral_costs, np.array([False, True]))
    backdrop_texture, subject_texture = measure_texture(observation)
    assert backdrop_texture < 0.2 * subject_texture
    assert compute_posterior(costs[0]) @ LEVELS < 0.4


def test_beliefs_equal_the_exact_marginals_on_a_chain():
    rng, (first, second, third) = np.random.default_rng(0), np.ix_(*[np.arange(len(LEVELS))] * 3)
    layer_costs, border_costs = rng.uniform(0, 5, (3, len(LEVELS))), rng.uniform(0, 5, (2, len(LEVELS)))
    costs = layer_costs[0, first] + layer_costs[1, second] + layer_costs[2, third]
    joint = np.exp(
        -costs - border_costs[0, np.maximum(first, second)] - border_costs[1, np.maximum(second, third)]
    )
    expected = np.stack([joint.sum(axes) for axes in ((1, 2), (0, 2), (0, 1))]) / joint.sum()
    beliefs = propagate_beliefs(layer_costs, ((0, 1), (1, 2)), border_costs)
    assert compute_posterior(beliefs) == pytest.approx(expected)


@pytest.mark.parametrize("slope", [0, 0.002])
def test_surface_has_a_slope_only_if_the_patches_show_one(slope):
    shape, grid_shape = (200, 300), (10, 15)
    points = create_grid_points((6, 8), shape)
    depths = 0.7 + slope * points[:, 1] + np.random.default_rng(0).normal(0, 0.03, len(points))
    patches = SimpleNamespace(layers=np.zeros(len(points)), points=points, scale=1.0)
    scan = DepthScan(patches, ((LEVELS - depths[:, None]) / 0.03) ** 2 / 2)
    relief, confidence = fit_surface(scan, 0, 0.7, shape, grid_shape)
    expected = slope * create_grid_points(grid_shape, shape)[:, 1]
    assert relief.ravel() == pytest.approx(expected, abs=15 * slope) and confidence.min() > 0.8
