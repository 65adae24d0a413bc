"""Each decision of the estimator, on inputs from either side of it."""

import logging
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage
from synthetic_scenes import (
    create_backdrop_scene,
    create_flat_scene,
    create_motion,
    create_observation,
    create_texture,
    create_two_layer_scene,
    quantize,
)

from napari_depthdeblur import Settings
from napari_depthdeblur.estimation import decisions
from napari_depthdeblur.estimation.candidate import Candidate
from napari_depthdeblur.estimation.initialization import estimate_constant_depth
from napari_depthdeblur.estimation.verdict import format_verdict
from napari_depthdeblur.motion.hypothesis import Hypothesis
from napari_depthdeblur.steps import run_to_completion


def fit_constant(photo):
    observation = create_observation(photo)
    return Candidate(observation, run_to_completion(estimate_constant_depth(observation, None, Settings())))


@pytest.fixture(scope="module")
def shaken():
    return fit_constant(create_flat_scene().photo)


@pytest.fixture(scope="module")
def sharp():
    return fit_constant(create_texture(128, 160))


@pytest.fixture(scope="module")
def layered():
    scene = create_two_layer_scene()
    return Candidate(create_observation(scene.photo), scene.hypothesis).replace_mattes(scene.mattes)


def replace_motion(candidate, motion):
    return replace(candidate, hypothesis=replace(candidate.hypothesis, motion=motion))


def test_stripes_have_no_detail():
    assert not decisions.has_detail(create_observation(np.tile(np.uint8([0, 0, 255, 255]), (64, 16))))
    assert decisions.has_detail(create_observation(create_texture(64, 64)))


def test_shake_is_told_from_sharpness(shaken, sharp):
    assert decisions.has_shake(shaken, 0) and not decisions.has_shake(sharp, 0)


@pytest.mark.parametrize("sigmas", [(0.9, 0.9), (5, 5)], ids=["lens softness", "smooth subject"])
def test_a_smooth_blur_is_no_shake(sigmas):
    soft = ndimage.gaussian_filter(create_texture(128, 160).astype(float), sigmas, axes=(0, 1))
    assert not decisions.has_shake(fit_constant(quantize(soft)), 0)


def test_hints_raise_the_odds_of_shake(sharp):
    priors = [
        decisions.get_prior_log_odds(is_asserted, has_scribbles=has_scribbles)
        for is_asserted, has_scribbles in ((True, False), (False, True), (False, False))
    ]
    assert [decisions.may_have_shake(sharp, prior) for prior in priors] == [True, True, False]
    assert [decisions.has_shake(sharp, prior) for prior in priors] == [True, False, False]


def test_layers_are_tried_where_one_kernel_leaves_much_unexplained(shaken, layered):
    unexplained = layered.remove_parallax()
    small = replace(unexplained, observation=create_observation(create_two_layer_scene().photo[:80]))
    assert [decisions.may_have_parallax(c, 0) for c in (shaken, unexplained, small)] == [False, True, False]
    assert decisions.may_have_parallax(shaken, 2) and not decisions.may_have_parallax(unexplained, 1)


def test_layers_with_equal_blurs_are_flattened(shaken, layered):
    hypothesis = shaken.hypothesis.replace_depths(np.array([0.97, 1]))
    flat = replace(shaken.replace_mattes(layered.mattes), hypothesis=hypothesis)
    assert not decisions.select_flattened(flat).hypothesis.has_parallax
    assert decisions.select_flattened(layered) is layered


def test_blurs_of_one_length_and_different_shapes_are_not_flattened(layered, monkeypatch):
    monkeypatch.setattr(decisions, "MIN_PARALLAX", 1)
    assert decisions.select_flattened(layered) is layered


def test_criterion_prefers_the_true_model_to_wrong_ones(layered):
    motion = layered.hypothesis.motion
    wrong = [replace_motion(layered, motion.amplify(factor)) for factor in (-1, 0.7, 1.3)]
    assert max([*wrong, layered], key=decisions.compute_log_odds) is layered
    assert decisions.select_best(layered.remove_parallax(), layered, 0) is layered


def test_a_searched_hypothesis_needs_more_evidence(shaken):
    assert decisions.select_best(shaken, replace(shaken), 0) is shaken
    priors = np.array([0.5, 2]) - decisions.compute_log_odds(shaken)
    assert [decisions.select_best(None, shaken, prior) for prior in priors] == [None, shaken]


@pytest.fixture
def create_rated(monkeypatch):
    """Candidates with given log odds."""
    monkeypatch.setattr(decisions, "compute_log_odds", lambda candidate: candidate.log_odds)
    return lambda log_odds, layer_count=3: SimpleNamespace(log_odds=log_odds, mattes=[None] * layer_count)


@pytest.mark.parametrize(
    ("log_odds", "layer_count", "constant_log_odds", "expected"),
    [
        (3, 3, -2, True),
        (3, 3, 3.5, True),
        (3, 3, 5, False),
        (-1, 3, -2, False),
        (8, 3, 2, False),
        (3, 1, 2, False),
    ],
)
def test_only_competitive_but_uncertain_layers_are_searched_again(
    create_rated, log_odds, layer_count, constant_log_odds, expected
):
    layered, constant = create_rated(log_odds, layer_count), create_rated(constant_log_odds)
    assert decisions.needs_second_round(layered, constant) == expected


def test_the_second_round_needs_a_margin(create_rated):
    first = create_rated(3)
    assert [decisions.select_round(first, create_rated(odds)).log_odds for odds in (1, 4, 5)] == [3, 3, 5]


def test_the_spectra_choose_between_a_thick_and_a_thin_kernel():
    scene = create_flat_scene()
    observation, thin = create_observation(scene.photo), scene.hypothesis
    jitter = np.random.default_rng(0).normal(0, 0.7, thin.motion.pan.shape)
    thick = replace(thin, motion=replace(thin.motion, pan=thin.motion.pan + jitter))
    assert decisions.select_sharpness(observation, thick, thin) is thin
    assert decisions.select_sharpness(observation, thin, thick) is thin


@pytest.mark.parametrize(
    ("textures", "expected"),
    [([0.02, 0.4], [False, True]), ([0.02, 0.03], [False, True]), ([0.2, 0.4], [True, True])],
)
def test_the_most_textured_layer_always_shows_its_own_blur(textures, expected):
    assert decisions.find_textured(np.array(textures)).tolist() == expected


def test_gamma_is_linear_only_for_a_linear_photo():
    scene = create_flat_scene()
    linear = quantize(255 * (scene.photo / 255) ** 2.2)
    assert [
        decisions.select_gamma(create_observation(p), scene.hypothesis) for p in (scene.photo, linear)
    ] == [2.2, 1.0]


def test_only_a_weak_fit_is_doubted(layered):
    wrong = replace_motion(layered, create_motion(shift=20, seed=5))
    assert [decisions.compute_doubt(candidate) for candidate in (layered, wrong)] == [0, decisions.MAX_DOUBT]


def test_a_wrong_kernel_does_not_measure_the_response(layered):
    linear = create_observation(quantize(255 * (create_two_layer_scene().photo / 255) ** 2.2))
    right = replace(layered, observation=linear).replace_mattes(layered.mattes).replace_gamma(1.0)
    wrong = replace_motion(right, create_motion(shift=20, seed=5))
    assert [decisions.confirm_gamma(candidate, 2.2) for candidate in (right, wrong)] == [1.0, 2.2]


def test_blur_size_excludes_longer_blurs():
    short, long = (Hypothesis(create_motion(pan=extent), np.ones(1)) for extent in (6, 30))
    assert decisions.filter_by_blur_size([short, long], Settings(blur_size=8)) == [short]
    assert decisions.filter_by_blur_size([short, long], Settings()) == [short, long]


@pytest.mark.parametrize("weakness", [{"lead": 0.3}, {"lead": 5, "doubt": 0.3}])
def test_a_partial_restoration_is_reported_with_advice(weakness):
    confident, doubtful = (
        format_verdict(create_flat_scene().create_estimate(**values)) for values in ({"lead": 5}, weakness)
    )
    assert confident.startswith("Removed a blur") and "flat" in confident
    assert "partly removed" in doubtful and "Try" in doubtful


def test_decisions_are_logged(caplog, shaken):
    with caplog.at_level(logging.DEBUG, "napari_depthdeblur"):
        log_odds = decisions.compute_log_odds(shaken)
    assert f"Log odds: {log_odds:.2f}" in caplog.text


def test_a_plain_layer_does_not_change_the_odds():
    scene = create_backdrop_scene()
    candidate = Candidate(create_observation(scene.photo), scene.hypothesis).replace_mattes(scene.mattes)
    candidate = replace(candidate, is_textured=np.array([False, True]))
    flat = replace(candidate, hypothesis=scene.hypothesis.broadcast_layers(2))
    assert decisions.compute_log_odds(candidate) == decisions.compute_log_odds(flat) > 3


@pytest.mark.parametrize(
    ("is_textured", "expected"), [([False, True, True], False), ([False, False, True], True)]
)
def test_a_plain_layer_adds_no_parallax_to_textured_layers_with_one_blur(is_textured, expected):
    scene = create_flat_scene()
    columns = np.digitize(np.indices(scene.labels.shape)[1], (20, 90))
    hypothesis = replace(scene.hypothesis.convert_pan_to_shift(), inverse_depths=np.array([0.2, 1, 1]))
    candidate = Candidate(create_observation(scene.photo), hypothesis).replace_mattes(
        np.float32(columns == np.arange(3)[:, None, None])
    )
    selected = decisions.select_flattened(replace(candidate, is_textured=np.array(is_textured)))
    assert selected.hypothesis.has_parallax == expected
    assert selected.hypothesis.lengths.max() == pytest.approx(scene.hypothesis.lengths[0])


@pytest.mark.parametrize(
    ("is_automatic", "lead", "expected"), [(1, 0.5, 0), (1, 1, 1), (0, -0.5, 1), (0, -1, 0)]
)
def test_automatic_layers_need_more_evidence_than_given_ones(
    layered, monkeypatch, is_automatic, lead, expected
):
    monkeypatch.setattr(decisions, "compute_log_odds", lambda c: 3 + lead * c.hypothesis.has_parallax)
    searched = replace(layered, is_automatic=is_automatic)
    assert (decisions.select_best(layered.remove_parallax(), searched, 0) is searched) == expected
