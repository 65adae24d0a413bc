"""The posterior (11) over discrete inverse depths, with the latent image integrated out.

Equation (11) holds the latent image fixed, and so cannot leave the depth that the image was solved for.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline, PchipInterpolator

from .._utils.threads import parallel_map
from ..model.camera_motion import Motion
from ..motion.hypothesis import Hypothesis
from ..motion.objective import EDGE_WEIGHTS, compute_edge_terms
from ..motion.observation import Observation
from ..motion.patches import PatchBatch
from ..motion.spectral_likelihood import BATCH_SIZE, SpectralLikelihood, get_spectral_scale, pack_batch

LEVELS = np.linspace(0, 1.4, 141)
MIN_INVERSE_DEPTH = 0.02
EDGE_LEVELS = np.array([0.05, 0.17, 0.3, 0.45, 0.62, 0.8, 1, 1.25])
EDGE_NATS = 4.5
EDGE_HALF_AREA = 1500  # A layer whose patches have this many pixels counts half.
TOLERANCE = 0.1
MAX_DISSENT = 10  # A patch may belong to another layer: past this many nats, its cost grows only slowly.


@dataclass(frozen=True, eq=False)
class DepthScan:
    """`costs` (patches, LEVELS) is each patch's negative log-likelihood of each inverse depth."""

    patches: PatchBatch
    costs: np.ndarray

    def sum_layers(self, layer_count: int) -> np.ndarray:
        return (self.patches.layers == np.arange(layer_count)[:, None]) @ self.costs


def scan_depths(
    observation: Observation, hypothesis: Hypothesis, level_count: int, *, core: int, count: int
) -> DepthScan:
    """Evaluate `level_count` inverse depths in every patch, and interpolate between them."""
    hypothesis, scale = hypothesis.convert_pan_to_shift(), get_spectral_scale(hypothesis)
    size = 32 if hypothesis.broadcast_layers(1).radius * scale < 10 else 40
    likelihood = SpectralLikelihood(observation, scale, size=size, core=core, count=count)
    likelihood.fix_common_scene(hypothesis)
    motion, levels = hypothesis.motion.rescale(scale), np.linspace(0, LEVELS[-1], level_count)

    def compute_costs(batch: np.ndarray) -> np.ndarray:
        displacements = [motion.compute_displacements(likelihood.patches.points, level) for level in batch]
        return likelihood.compute_costs(*pack_batch(displacements, [motion.weights] * len(batch)))[
            :, : len(batch)
        ]

    costs = np.hstack(parallel_map(compute_costs, np.array_split(levels, -(-level_count // BATCH_SIZE))))
    costs = 2 * CubicSpline(levels, costs, axis=1)(LEVELS)  # The likelihood's weights are conservative.
    return DepthScan(
        likelihood.patches, MAX_DISSENT * np.log1p((costs - costs.min(1, keepdims=True)) / MAX_DISSENT)
    )


def compute_posterior(costs: np.ndarray) -> np.ndarray:
    return special.softmax(-costs, axis=-1)


def compute_confidences(posteriors: np.ndarray, inverse_depths: np.ndarray, motion: Motion) -> np.ndarray:
    """The probability that each layer's inverse depth is within `TOLERANCE` of the truth.

    The posteriors take the motion as given. Pan leaves an offset that the blur cannot show, in proportion.
    """
    pan, shift = (np.sqrt(motion.weights @ (part**2).sum(1)) for part in (motion.pan, motion.shift))
    spread = 0.03 + 0.3 * min(pan / (shift + 1e-9), 0.6)
    errors = (LEVELS - inverse_depths[:, None]) / inverse_depths.max()
    within = special.ndtr((TOLERANCE - errors) / spread) - special.ndtr((-TOLERANCE - errors) / spread)
    return (posteriors * within).sum(1)


def compute_layer_costs(observation: Observation, hypothesis: Hypothesis, level_count: int) -> np.ndarray:
    """(layers, LEVELS): each layer's negative log-likelihood."""
    return scan_depths(observation, hypothesis, level_count, core=100, count=24).sum_layers(
        len(observation.mattes)
    )


def compute_edge_costs(observation: Observation, hypothesis: Hypothesis, patch_count: int) -> np.ndarray:
    """(layers, LEVELS): the objective's edge terms, as nats. To the spectra, defocus is nearness."""
    hypothesis, layer_count = hypothesis.convert_pan_to_shift(), len(observation.mattes)
    patches = observation.extract_patches(min(1, 16 / max(hypothesis.radius, 1)), 56, 20, patch_count)
    hypotheses = [replace(hypothesis, inverse_depths=np.full(layer_count, level)) for level in EDGE_LEVELS]
    scores = parallel_map(lambda uniform: EDGE_WEIGHTS @ compute_edge_terms(patches, uniform), hypotheses)
    areas = (patches.layers == np.arange(layer_count)[:, None]) * (patches.masks**2).sum((1, 2))
    costs = EDGE_NATS * areas @ np.transpose(scores) / (areas.sum(1, keepdims=True) + EDGE_HALF_AREA)
    return PchipInterpolator(EDGE_LEVELS, costs, axis=1)(LEVELS.clip(EDGE_LEVELS[0], EDGE_LEVELS[-1]))


def update_depths(hypothesis: Hypothesis, costs: np.ndarray, prior_spread: float) -> Hypothesis:
    """Each layer at the mode of its posterior, under a Gaussian prior about its current inverse depth."""
    prior = ((LEVELS - hypothesis.inverse_depths[:, None]) / prior_spread) ** 2 / 2
    return hypothesis.replace_depths(LEVELS[(costs + prior).argmin(1)].clip(MIN_INVERSE_DEPTH))
