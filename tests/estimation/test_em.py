"""The EM loop, from known starting points."""

from dataclasses import replace

import numpy as np
import pytest
from synthetic_scenes import create_observation, create_two_layer_scene

from napari_depthdeblur import Settings
from napari_depthdeblur.depth.posterior import LEVELS, compute_posterior
from napari_depthdeblur.estimation.candidate import Candidate
from napari_depthdeblur.estimation.em import run_edge_em, run_spectral_em
from napari_depthdeblur.estimation.layers import describe_layers, finish_layers
from napari_depthdeblur.steps import run_to_completion


def create_candidate(far_inverse_depth):
    scene = create_two_layer_scene()
    hypothesis = replace(scene.hypothesis, inverse_depths=np.array([far_inverse_depth, 1]))
    return Candidate(create_observation(scene.photo), hypothesis).replace_mattes(scene.mattes)


@pytest.mark.parametrize("run_em", [run_edge_em, run_spectral_em])
def test_em_corrects_a_wrong_depth(run_em):
    result = run_to_completion(run_em(create_candidate(0.6), Settings()))
    assert result.hypothesis.inverse_depths == pytest.approx([0.4, 1], abs=0.07)
    assert result.changes[-1] < result.changes[0] / 2


def test_the_reported_depths_are_the_means_of_the_last_posterior():
    result = finish_layers(create_candidate(0.6), create_two_layer_scene().scribbles, Settings())
    assert result.hypothesis.inverse_depths == pytest.approx([0.4, 1], abs=0.07)
    assert compute_posterior(result.costs) @ LEVELS == pytest.approx(result.hypothesis.inverse_depths)


def test_doubt_lowers_the_confidence():
    candidate = finish_layers(create_candidate(0.4), create_two_layer_scene().scribbles, Settings())
    certain, doubted = (
        [
            layer.confidence
            for layer in describe_layers(replace(candidate, doubt=doubt), [1, 2], None, Settings())
        ]
        for doubt in (0, 0.3)
    )
    assert min(certain) > 0.8 > max(doubted)


def test_a_layer_without_pixels_is_removed():
    candidate = create_candidate(0.4)
    hypothesis = replace(candidate.hypothesis, inverse_depths=np.array([0.4, 0.7, 1]))
    padded = replace(candidate.replace_mattes(np.insert(candidate.mattes, 1, 0, 0)), hypothesis=hypothesis)
    result = padded.remove_empty_layers()
    assert result.hypothesis.inverse_depths.tolist() == [0.4, 1]
    np.testing.assert_array_equal(result.mattes, candidate.mattes)


@pytest.mark.parametrize(("tolerance", "expected_count"), [(1.0, 1), (0.0, 2)])
def test_em_stops_at_the_tolerance_or_the_iteration_limit(tolerance, expected_count):
    result = run_to_completion(
        run_edge_em(create_candidate(0.6), Settings(iterations=2, tolerance=tolerance))
    )
    assert len(result.changes) == expected_count
