"""After EM: the final partition, and each layer's depth, surface and confidence as the user sees them."""

from dataclasses import replace

import numpy as np

from .._utils.resampling import limit_shape
from ..depth.gauge import fix_gauge
from ..depth.occlusion import compute_joint_costs, measure_texture
from ..depth.posterior import (
    LEVELS,
    MIN_INVERSE_DEPTH,
    compute_confidences,
    compute_layer_costs,
    compute_posterior,
    scan_depths,
)
from ..depth.surface import fit_surface
from ..model.estimate import Layer
from ..segmentation.automatic import find_layers
from ..segmentation.boundary_refinement import PIXEL_COUNT, refine_boundaries
from ..segmentation.depth_prior import calibrate_prior
from ..segmentation.labels import remove_specks
from ..settings import Settings
from . import decisions
from .candidate import Candidate


def update_automatic_layers(candidate: Candidate, settings: Settings, pixel_count: int) -> Candidate:
    """New layers for the candidate's motion. Their number may change."""
    hypothesis = fix_gauge(candidate.hypothesis.convert_pan_to_shift(), candidate.observation.heights)
    depths, mattes = find_layers(candidate.observation, hypothesis, settings.depth_levels, pixel_count)
    return replace(candidate.replace_mattes(mattes), hypothesis=hypothesis.replace_depths(depths))


def finish_layers(candidate: Candidate, scribbles: np.ndarray, settings: Settings) -> Candidate:
    """Fit the boundaries to the final blurs, and the depths to those boundaries.

    Without parallax, the result has one layer.
    """
    if candidate.is_automatic:
        if not (candidate := decisions.select_flattened(candidate)).hypothesis.has_parallax:
            return candidate  # New layers would only follow the noise.
        candidate = update_automatic_layers(candidate, settings, PIXEL_COUNT)
        mattes = candidate.mattes
    else:
        candidate = replace(candidate, hypothesis=candidate.hypothesis.convert_pan_to_shift())
        mattes = refine_boundaries(
            candidate.observation, candidate.hypothesis, candidate.mattes, scribbles, PIXEL_COUNT
        )
    candidate = candidate.replace_mattes(remove_specks(mattes, scribbles))
    if len(mattes) > 1:
        observation, hypothesis = candidate.observation, candidate.hypothesis
        costs = compute_layer_costs(observation, hypothesis, settings.depth_levels)
        is_textured = decisions.find_textured(measure_texture(observation))
        costs = compute_joint_costs(observation, hypothesis, costs, is_textured)
        depths = (compute_posterior(costs) @ LEVELS).clip(MIN_INVERSE_DEPTH)
        hypothesis = replace(hypothesis, inverse_depths=depths)
        candidate = replace(candidate, hypothesis=hypothesis, costs=costs, is_textured=is_textured)
    return decisions.select_flattened(
        candidate.remove_empty_layers() if candidate.is_automatic else candidate
    )


def describe_unknown_layers(labels: np.ndarray, blur_length: float) -> list[Layer]:
    """Layers at one depth, of which the photo tells nothing."""
    uniform, zero = np.full(len(LEVELS), 1 / len(LEVELS)), np.zeros((1, 1), np.float32)
    return [Layer(int(label), 1.0, 0.0, blur_length, LEVELS, uniform, zero, zero) for label in labels]


def describe_layers(
    candidate: Candidate, labels: np.ndarray, prior: np.ndarray | None, settings: Settings
) -> list[Layer]:
    """The layers in the order of `labels`, with the nearest at depth 1."""
    observation, hypothesis = candidate.observation, candidate.hypothesis
    depths, grid_shape = hypothesis.inverse_depths, limit_shape(observation.shape, 400)
    scan = scan_depths(observation, hypothesis, settings.depth_levels, core=64, count=72)
    nearest = depths.max()
    surfaces = [
        fit_surface(scan, index, depth, observation.shape, grid_shape) for index, depth in enumerate(depths)
    ]
    reliefs, trusts = map(np.stack, zip(*surfaces, strict=True))
    if prior is not None:
        reliefs = calibrate_prior(prior, candidate.mattes, depths, grid_shape)
    assert candidate.costs is not None and candidate.is_textured is not None
    reliefs[~candidate.is_textured] = 0
    posteriors = compute_posterior(candidate.costs)
    # The posteriors take the motion as given, and `doubt` is about the motion.
    confidences = (1 - candidate.doubt) * compute_confidences(posteriors, depths, hypothesis.motion)
    return [
        Layer(
            int(label),
            float(nearest / depth),
            float(confidence),
            float(length),
            LEVELS / nearest,
            posterior,
            relief / np.float32(nearest),
            trust,
        )
        for label, depth, confidence, length, posterior, relief, trust in zip(
            labels, depths, confidences, hypothesis.lengths, posteriors, reliefs, trusts, strict=True
        )
    ]
