from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import optimize
from synthetic_scenes import (
    average_warps,
    create_flat_scene,
    create_motion,
    create_observation,
    create_scene,
    create_texture,
    create_two_layer_scene,
    load_portrait,
    quantize,
)

from napari_depthdeblur import Settings
from napari_depthdeblur._utils.resampling import crop_padded
from napari_depthdeblur._utils.tiles import compute_gradients
from napari_depthdeblur.motion import objective as objective_module
from napari_depthdeblur.motion.edge_fit import estimate_from_edges, refine_on_edges
from napari_depthdeblur.motion.edge_prediction import deconvolve_patches, predict_edges, select_strong_edges
from napari_depthdeblur.motion.normal_equations import GradientDataTerm
from napari_depthdeblur.motion.objective import MotionObjective, compute_edge_terms
from napari_depthdeblur.motion.patches import select_patches
from napari_depthdeblur.motion.pose_weights import solve_projected_cg
from napari_depthdeblur.motion.response_fit import measure_gamma_from_edges, measure_gamma_from_residual
from napari_depthdeblur.steps import run_to_completion

SCENE = create_flat_scene()


@pytest.fixture(scope="module")
def observation():
    return create_observation(SCENE.photo)


def test_projected_cg_matches_nonnegative_least_squares():
    rng = np.random.default_rng(0)
    matrix, target = rng.normal(size=(40, 12)), rng.normal(size=40)
    expected = optimize.nnls(matrix, target)[0]
    assert 0 < np.count_nonzero(expected) < 12
    actual = solve_projected_cg(lambda w: matrix.T @ (matrix @ w - target), np.full(12, 1 / 12), 60)
    assert actual == pytest.approx(expected, abs=1e-4)


def test_projected_cg_stays_bounded_on_an_indefinite_hessian():
    curvatures, start = np.array([4, 3, 2, -0.01]), np.full(4, 0.1)
    weights = solve_projected_cg(lambda w: curvatures * w - [1, 1, 1, 0.01], start, 50)
    assert weights[:3] == pytest.approx(1 / curvatures[:3], abs=0.05) and weights[3] < 1


@pytest.mark.parametrize("predict", [predict_edges, select_strong_edges])
def test_predicted_edges_resemble_the_sharp_gradients_more_than_the_photo_does(observation, predict):
    patches = observation.extract_patches(1.0, 56, 12, 4)
    corners = select_patches(observation.shape, observation.mattes, observation.detail, 56, 12, 4)[1]
    gray, size = create_observation(SCENE.sharp).get_gray(1.0), patches.tiles.shape[1]
    sharp = np.stack(
        [crop_padded(gray, np.s_[top : top + size, left : left + size]) for top, left in corners]
    )
    gradients, weights = predict(patches, deconvolve_patches(patches, SCENE.hypothesis.compute_otf(patches)))
    predicted, blurred = (
        np.corrcoef((values * weights).ravel(), (compute_gradients(sharp) * weights).ravel())[0, 1]
        for values in (gradients, compute_gradients(patches.tiles))
    )
    assert predicted > blurred + 0.15


def test_data_term_gradient_matches_finite_differences(observation):
    patches = observation.extract_patches(1.0, 56, 12, 4)
    term = GradientDataTerm(patches, SCENE.hypothesis, 32, 1.0, use_network=False)
    displacements, weights = 0.8 * SCENE.hypothesis.displace_patches(patches), SCENE.motion.weights
    step = np.random.default_rng(0).normal(0, 0.003, weights.shape)
    after, before = (term.evaluate(displacements, weights + s)[0] for s in (step, -step))
    predicted = term.evaluate(displacements, weights)[1][0].sum(0) @ step
    assert (after - before) / 2 == pytest.approx(predicted, rel=0.01)


@pytest.mark.parametrize("sparsity", [0.1, 1, 10])
def test_edges_give_the_kernel_and_its_orientation(observation, sparsity):
    estimated = run_to_completion(estimate_from_edges(observation, Settings(edge_sparsity=sparsity)))
    assert estimated.lengths == pytest.approx(SCENE.hypothesis.lengths, rel=0.2)
    assert estimated.measure_change(SCENE.hypothesis) < 0.45
    assert estimated.orient_like(SCENE.hypothesis) is estimated


def test_objective_ranks_the_true_motion_first():
    scene = create_two_layer_scene()
    truth = scene.hypothesis
    hypotheses = [replace(truth, motion=truth.motion.rescale(factor)) for factor in (0, 0.6, 1.6)]
    hypotheses += [truth.reflect(), truth.broadcast_layers(2), truth]
    observation = create_observation(scene.photo, scene.mattes)
    assert MotionObjective(observation, 1.0, hypotheses, use_borders=True).rank(hypotheses)[0] is truth


def test_chroma_alone_distinguishes_a_trajectory_from_its_reflection():
    pattern = create_texture(128, 160).mean(2, keepdims=True) - 128
    scene = create_scene(quantize(128 + pattern * [0.7, -0.7, 0]), SCENE.motion)
    hypotheses = [scene.hypothesis, scene.hypothesis.reflect()]
    objective = MotionObjective(create_observation(scene.photo), 1.0, hypotheses, use_borders=False)
    assert objective.rank(hypotheses[::-1], min_improvement=1) == hypotheses


@pytest.mark.parametrize("seed", range(3))
def test_gamma_separates_linear_from_srgb_photos(seed):
    scene = create_scene(load_portrait(), create_motion(pan=13, seed=seed))
    linear_photo = quantize(average_warps(scene.sharp, scene.motion))
    linear, encoded = (
        measure_gamma_from_residual(create_observation(photo), scene.hypothesis)
        for photo in (linear_photo, scene.photo)
    )
    assert linear < 1.5 < encoded
    linear, encoded = (
        measure_gamma_from_edges(create_observation(photo), scene.hypothesis)
        for photo in (linear_photo, scene.photo)
    )
    assert linear < 1.3 < encoded


def test_patches_at_many_scales_keep_less_than_two_grey_copies_of_the_photo():
    observation = create_observation(SCENE.sharp)
    for scale in np.geomspace(0.1, 1, 20):
        observation.extract_patches(scale, 24, 4, 4, for_spectra=True)
    assert sum(level.size for level in observation._pyramid.values()) < 2 * np.prod(observation.shape)


def test_edge_fit_stops_when_the_kernel_converges():
    observation = create_observation(SCENE.photo)
    step_counts = [
        len(list(refine_on_edges(observation, SCENE.hypothesis, 1, 8, Settings(tolerance=tolerance))))
        for tolerance in (0, 0.04)
    ]
    assert step_counts[0] == 8 and 1 < step_counts[1] < 8


def test_edge_fit_finds_a_near_blur_before_a_sharp_background():
    layered = create_two_layer_scene()
    scene = create_scene(layered.sharp, layered.motion, layered.labels, (0.02, 1))
    fit = run_to_completion(estimate_from_edges(create_observation(scene.photo, scene.mattes), Settings()))
    assert fit.lengths[0] < 3 and fit.lengths[1] == pytest.approx(scene.hypothesis.lengths[1], rel=0.15)


def test_screening_selects_the_best_hypothesis_with_less_work(monkeypatch):
    scene = create_two_layer_scene()
    truth, observation = scene.hypothesis, create_observation(scene.photo, scene.mattes)
    hypotheses = [replace(truth, motion=truth.motion.rescale(f)) for f in (0.4, 0.7, 0.95, 1, 1.05, 1.5)]
    winners, call_counts = [], []
    for margin in (objective_module.SCREENING_MARGIN, np.inf):
        spy = Mock(wraps=compute_edge_terms)
        monkeypatch.setattr(objective_module, "compute_edge_terms", spy)
        monkeypatch.setattr(objective_module, "SCREENING_MARGIN", margin)
        winners.append(MotionObjective(observation, 1.0, hypotheses, use_borders=True).rank(hypotheses)[0])
        call_counts.append(len(spy.call_args_list))
    assert winners[0] is winners[1] and call_counts[0] < 0.7 * call_counts[1]
