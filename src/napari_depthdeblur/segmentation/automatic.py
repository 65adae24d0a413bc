"""Layers without scribbles: first from the blur's apparent length, then from where each layer's blur fits."""

from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from .._utils.resampling import limit_shape, resize
from ..depth.posterior import LEVELS, compute_posterior, scan_depths
from ..model.camera_motion import create_grid_points
from ..motion.hypothesis import Hypothesis
from ..motion.observation import ONE_LAYER, Observation
from .boundary_refinement import refine_boundaries

BAND_COUNT, MAX_LAYER_COUNT = 3, 4
LAYER_COST = 0.3  # In nats per patch.
GROUND_PRIOR, GROUND_NATS = 0.8, 1.5  # Lower parts of a photo are usually nearer: for bands, and for pixels.


def initialize_layers(observation: Observation) -> np.ndarray:
    """Rough mattes of equal area. The apparent length is noisy, so its linear trend gets extra weight."""
    levels = ndimage.gaussian_filter(observation.blur_lengths.levels, 3)
    levels = (levels - levels.mean()) / (levels.std() + 1e-6)
    ramps = np.stack(np.meshgrid(*(np.linspace(-1.73, 1.73, n) for n in levels.shape), indexing="ij"))
    slope = (levels * ramps).mean((1, 2))
    field = levels + 0.5 * np.tensordot(slope / (np.hypot(*slope) + 1e-6), ramps, 1) + GROUND_PRIOR * ramps[0]
    centers = np.quantile(field, (np.arange(BAND_COUNT) + 0.5) / BAND_COUNT)
    return special.softmax(
        -np.abs(field - centers[:, None, None]) / (0.15 * field.std() + 1e-6), axis=0
    ).astype(np.float32)


def find_layers(
    observation: Observation, hypothesis: Hypothesis, level_count: int, pixel_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The inverse depths at which this motion fits the photo, ascending, and their mattes.

    Patches choose the depths, and give each pixel a prior, which the boundary network refines.
    """
    mean_depth = np.average(hypothesis.inverse_depths, weights=observation.areas)
    typical = replace(hypothesis, inverse_depths=np.array([mean_depth]))
    scan = scan_depths(observation.replace_mattes(ONE_LAYER), typical, level_count, core=48, count=80)
    levels = select_levels(scan.costs)
    if len(levels) == 1:
        return LEVELS[levels], ONE_LAYER
    hypothesis = replace(hypothesis, inverse_depths=LEVELS[levels])
    shape = limit_shape(observation.shape, 2500)
    offsets = create_grid_points(shape, observation.shape)[:, None] - scan.patches.points / scan.patches.scale
    weights = 1 / (1 + (offsets**2).sum(2) / (0.5 * np.prod(observation.shape) / len(scan.patches))) ** 3
    spectral = weights @ compute_posterior(scan.costs[:, levels]) / weights.sum(1, keepdims=True)
    prior = observation.blur_lengths.compute_likelihoods(hypothesis.lengths)
    prior *= resize(
        np.asarray(0.8 * spectral.T.reshape(-1, *shape) + 0.2 / len(levels), np.float32), prior.shape[1:]
    )
    row_offsets = np.linspace(-1, 1, prior.shape[1])[:, None]
    prior *= np.exp(GROUND_NATS * LEVELS[levels, None, None] * row_offsets)
    mattes = refine_boundaries(
        observation, hypothesis, prior / prior.sum(0), np.zeros((1, 1), np.uint8), pixel_count
    )
    present = np.unique(mattes.argmax(0))
    return LEVELS[levels[present]], mattes[present] / mattes[present].sum(0)


def select_levels(costs: np.ndarray) -> np.ndarray:
    """Greedy k-medoids on (patches, LEVELS) costs: ascending indices of the levels that repay their cost."""
    costs = costs + 1e3 * ((LEVELS < 0.045) | (LEVELS > 1.305))  # The scan's ends are not minima.
    levels: list[int] = []
    best_cost = np.inf
    while len(levels) < MAX_LAYER_COUNT:
        trial = [*levels, 0]
        for index in 2 * list(reversed(range(len(trial)))):
            others = costs[:, np.delete(trial, index)].min(1, keepdims=True, initial=np.inf)
            trial[index] = int(np.minimum(costs, others).mean(0).argmin())
        if (cost := costs[:, trial].min(1).mean()) > best_cost - LAYER_COST:
            break
        levels, best_cost = trial, cost
    return np.sort(levels)
