from dataclasses import replace

import numpy as np
import pytest
from synthetic_scenes import create_motion, create_observation, create_scene, create_two_layer_scene

from napari_depthdeblur.motion.evolutionary_search import search_trajectories
from napari_depthdeblur.motion.spectral_likelihood import BATCH_SIZE, SpectralLikelihood
from napari_depthdeblur.motion.trajectory_fit import TrajectoryFitter
from napari_depthdeblur.steps import run_to_completion

SCENE = create_two_layer_scene()


@pytest.fixture(scope="module")
def observation():
    return create_observation(SCENE.photo, SCENE.mattes)


@pytest.fixture
def likelihood(observation):
    return SpectralLikelihood(observation, 1.0, size=32, core=100, count=12)


@pytest.fixture
def fitter(observation, likelihood):
    return TrajectoryFitter(observation, likelihood, 1.0, 0.1, is_fine=False)


@pytest.mark.parametrize(("is_decoupled", "tolerance"), [(True, 0.01), (False, 0.15)])
def test_likelihood_gradient_matches_finite_differences(likelihood, is_decoupled, tolerance):
    if is_decoupled:
        likelihood.fix_common_scene(SCENE.hypothesis)
    rng, weights = np.random.default_rng(0), np.full((16, BATCH_SIZE), 1 / 16)
    displacements = rng.normal(0, 0.5, (len(likelihood.patches), 2, 16, BATCH_SIZE)).cumsum(2)
    step = rng.normal(0, 0.005, displacements.shape)
    after, before = (likelihood.compute_costs(displacements + s, weights).sum(0) for s in (step, -step))
    predicted = (likelihood.compute_gradients(displacements, weights)[1] * step).sum((0, 1, 2))
    assert np.linalg.norm((after - before) / 2 - predicted) < tolerance * np.linalg.norm(predicted)


def test_likelihood_prefers_the_true_blur_and_ignores_its_phase(likelihood):
    truth = SCENE.hypothesis
    alternatives = [replace(truth, motion=truth.motion.rescale(factor)) for factor in (0, 0.7, 1.4)]
    alternatives += [truth.broadcast_layers(2), replace(truth, motion=create_motion(shift=13, seed=5))]
    true_cost, reflected_cost, *costs = likelihood.compute_mean_costs([truth, truth.reflect(), *alternatives])
    assert reflected_cost == pytest.approx(true_cost, abs=1e-4) and true_cost < min(costs) - 0.02


@pytest.mark.parametrize("argument", range(3), ids=["coefficients", "inverse_depths", "offsets"])
def test_trajectory_gradient_matches_finite_differences(fitter, argument):
    fitter.likelihood.fix_common_scene(SCENE.hypothesis)
    rng = np.random.default_rng(0)
    point = [
        rng.normal(size=(len(fitter.variances), 5, BATCH_SIZE)) * fitter.variances[:, None, None] ** 0.5,
        np.array([[0.4], [0.9]]) + rng.uniform(0, 0.2, (2, BATCH_SIZE)),
        rng.normal(0, 0.05, (len(fitter.patches), BATCH_SIZE)),
    ]
    step = rng.normal(0, 0.002, point[argument].shape)
    after, before = (
        fitter.compute_gradients(*point[:argument], point[argument] + s, *point[argument + 1 :])[0]
        for s in (step, -step)
    )
    predicted = (fitter.compute_gradients(*point)[1][argument] * step).reshape(-1, BATCH_SIZE).sum(0)
    assert np.abs((after - before) / 2 - predicted).max() < 0.02 * np.abs(predicted).max()


def test_encoding_then_decoding_keeps_the_kernels(fitter):
    decoded = fitter.decode(fitter.encode([SCENE.hypothesis], np.random.default_rng(0)), 0)
    assert decoded.measure_change(SCENE.hypothesis) < 0.1


def test_search_finds_the_blur_of_each_layer_without_seeds():
    scene = create_scene(SCENE.sharp, create_motion(shift=13, seed=3), SCENE.labels, SCENE.inverse_depths)
    observation = create_observation(scene.photo, scene.mattes)
    likelihood = SpectralLikelihood(observation, 1.0, size=32, core=100, count=12)
    fitter = TrajectoryFitter(observation, likelihood, 1.0, 0.1, is_fine=False)
    best = run_to_completion(search_trajectories(fitter, [], np.random.default_rng(0), 1))[0]
    assert best.lengths == pytest.approx(scene.hypothesis.lengths, rel=0.2)


def test_smoothness_suppresses_the_high_frequency_modes(observation, likelihood):
    energies = []
    for smoothness in (0.01, 100):
        fitter = TrajectoryFitter(observation, likelihood, smoothness, 0.1, is_fine=False)
        fitted = fitter.fit(fitter.encode([SCENE.hypothesis], np.random.default_rng(0)), 30, 0.75)
        energies.append(np.square(fitted.coefficients[3:]).sum())
    assert energies[1] < 0.5 * energies[0]
