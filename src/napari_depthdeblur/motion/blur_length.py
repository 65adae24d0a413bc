"""The apparent length of the blur across the photo: the prior that starts and bounds the search."""

from dataclasses import dataclass

import numpy as np

from .._utils.resampling import resize
from ..networks.survey import decode_length, encode_length


@dataclass(frozen=True, eq=False)
class BlurLengthMap:
    """The survey's `levels`, read at `scale` times the photo's size, and each cell's weight."""

    levels: np.ndarray
    weights: np.ndarray
    scale: float

    @property
    def typical_length(self) -> float:
        """In the photo's pixels."""
        return float(self.measure_layers(np.ones_like(self.weights)[None])[0][0])

    def measure_layers(self, mattes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each layer's apparent blur length, and its fraction of the weights."""
        weights = resize(mattes, self.weights.shape) * self.weights + 1e-12
        totals = weights.sum((1, 2))
        return decode_length((weights * self.levels).sum((1, 2)) / totals) / self.scale, totals / totals.sum()

    def compute_likelihoods(self, lengths: np.ndarray) -> np.ndarray:
        """(lengths, h, w): how well each of these blur lengths fits each cell."""
        differences = encode_length(lengths * self.scale).astype(np.float32)[:, None, None] - self.levels
        return np.exp(-((differences / 0.4) ** 2) / 2) + 0.02
