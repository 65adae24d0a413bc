"""The noise term of equation (1), measured from the photo (after Immerkær 1996)."""

import numpy as np
from skimage.util import view_as_blocks

from .response import find_clipped

MIN_NOISE = 0.0015


def measure_noise(planes: np.ndarray, quantile: float = 0.4) -> float:
    """The standard deviation of the finest detail, in the smoother of the image's unclipped blocks."""
    blocks = view_as_blocks(
        planes[:, : planes.shape[1] // 16 * 16, : planes.shape[2] // 16 * 16], (1, 16, 16)
    )
    step = int(np.ceil((blocks[0].size / 500_000) ** 0.5))
    blocks = blocks[:, ::step, ::step].reshape(-1, 16, 16)
    blocks = blocks[~find_clipped(blocks.max((1, 2))) & (np.ptp(blocks, axis=(1, 2)) > 0)]
    if not len(blocks):
        return MIN_NOISE
    detail = np.diff(np.diff(blocks, 2, 1), 2, 2) / 6
    return max(float(np.quantile(detail.std((1, 2)), quantile)), MIN_NOISE)


def measure_coarse_noise(planes: np.ndarray) -> float:
    """The same an octave lower. Demosaicing and noise reduction leave several times more noise there."""
    corners = planes[:, :-1:2, :-1:2], planes[:, :-1:2, 1::2], planes[:, 1::2, :-1:2], planes[:, 1::2, 1::2]
    return 2 * measure_noise(np.mean(corners, axis=0), 0.15) if min(planes.shape[1:]) >= 32 else MIN_NOISE
