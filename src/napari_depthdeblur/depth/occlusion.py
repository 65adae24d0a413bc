"""The last E-step (11), with border ownership: a border has the blur of the nearer of its two layers.

    cost(d) = sum over layers of (interior_i(d_i) + prior(d_i)) + sum over borders of border_ij(max(d_i, d_j))

A textureless layer shows no blur of its own, and the smeared outlines of its neighbours make it seem as near
as they are, so its interior does not count. If it owns none of its borders, it lies behind its neighbours.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from .._utils.resampling import limit_shape, resize
from ..motion.hypothesis import Hypothesis
from ..motion.objective import find_border_strips
from ..motion.observation import Observation
from .posterior import LEVELS, compute_edge_costs

FAR_PRIOR = 4  # Nats per unit of inverse depth: plain and defocused surfaces are mostly background.
MAX_PAIR_COUNT = 12
_NEARER_LEVELS = np.maximum.outer(np.arange(len(LEVELS)), np.arange(len(LEVELS)))


def measure_texture(observation: Observation) -> np.ndarray:
    """The 60th percentile of each layer's band-pass amplitude, relative to the photo's 90th."""
    shape = limit_shape(observation.shape, 50_000)
    small = resize(observation.planes, shape).mean(0)
    amplitude = np.abs(ndimage.gaussian_filter(small, 1) - ndimage.gaussian_filter(small, 2))
    labels = resize(observation.mattes, shape).argmax(0)
    amplitudes = [
        np.quantile(amplitude[labels == layer], 0.6) if (labels == layer).any() else 0
        for layer in range(len(observation.mattes))
    ]
    return np.divide(amplitudes, np.quantile(amplitude, 0.9) + 1e-9)


def compute_joint_costs(
    observation: Observation, hypothesis: Hypothesis, spectral_costs: np.ndarray, is_textured: np.ndarray
) -> np.ndarray:
    """(layers, LEVELS): each layer's negative log marginal posterior."""
    interior_costs = spectral_costs + compute_edge_costs(observation, hypothesis, 6)
    pairs, strips = find_border_strips(observation, max(0.7 * hypothesis.radius, 6), MAX_PAIR_COUNT)
    border_costs = compute_edge_costs(replace(observation, mattes=strips), hypothesis, 8)
    return propagate_beliefs(is_textured[:, None] * interior_costs + FAR_PRIOR * LEVELS, pairs, border_costs)


def propagate_beliefs(
    layer_costs: np.ndarray, pairs: tuple[tuple[int, int], ...], border_costs: np.ndarray
) -> np.ndarray:
    """Loopy sum-product in the log domain. It is exact if the `pairs` of layers form no cycle."""
    beliefs, messages = layer_costs.copy(), np.zeros((len(pairs), 2, len(LEVELS)))
    for _ in range(3):
        for pair, costs, (first, second) in zip(pairs, border_costs, messages, strict=True):
            for (source, target), outgoing, incoming in ((pair, first, second), (pair[::-1], second, first)):
                message = -special.logsumexp(incoming - beliefs[source] - costs[_NEARER_LEVELS], axis=1)
                beliefs[target] += message - message.min() - outgoing
                outgoing[:] = message - message.min()
    return beliefs
