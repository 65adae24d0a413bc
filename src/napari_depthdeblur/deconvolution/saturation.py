"""Light streaks: accelerated Richardson-Lucy deconvolution of saturated highlights (Whyte et al. 2014)."""

import numpy as np
from scipy import ndimage

from .._utils.resampling import filter_box
from ..model.blur_operator import BlurOperator
from ..model.response import decode_gamma, encode_gamma, find_clipped

ITERATION_COUNT = 12
ACCELERATION = 1.5  # The exponent of the multiplicative update.
INITIAL_INTENSITY = 8  # Of a light, relative to white.
MIN_STREAK_AREA = 30
OFFSET = np.float32(0.01)  # Keeps the ratios finite at black.


def deconvolve_saturated(blur: BlurOperator, photo: np.ndarray, gamma: float) -> np.ndarray:
    """The initial latent image: the photo, with its streaks deconvolved.

    Multiplicative updates reach far above white in a few iterations, which least squares would not.
    """
    latent, streaks = photo.copy(), _find_streaks(photo.max(0)) & blur.covered
    if not streaks.any():
        return latent
    coverage = blur.apply_adjoint(blur.covered.astype(np.float32)).clip(0.05)
    for plane in latent:
        clipped = find_clipped(plane)
        clipped_fraction = (blur.apply_adjoint((clipped & streaks).astype(np.float32)) / coverage).clip(0, 1)
        observed = decode_gamma(plane, gamma) + OFFSET
        # A light can only be where all of its streak is clipped.
        linear = observed * np.where(clipped & streaks, 0.6 + INITIAL_INTENSITY * clipped_fraction**8, 1)
        for _ in range(ITERATION_COUNT):
            ratio = observed / blur.apply(linear).clip(1e-4)
            excess = np.where(clipped, (1.5 * ratio).clip(1), ratio).clip(0, 10) - 1
            linear *= (1 + blur.apply_adjoint(excess * blur.covered) / coverage).clip(0.1, 4) ** ACCELERATION
        plane += (8 * filter_box(clipped_fraction, 7)).clip(0, 1) * (
            encode_gamma(linear - OFFSET, gamma) - plane
        )
    return latent


def _find_streaks(plane: np.ndarray) -> np.ndarray:
    """The clipped components with steep outlines. A surface that is barely white fades out like any blur."""
    clipped = find_clipped(plane)
    if clipped.sum() < MIN_STREAK_AREA:
        return np.zeros_like(clipped)
    components, darkest = ndimage.label(clipped)[0], ndimage.minimum_filter(plane, 5)
    areas, outlines, steep_outlines = (
        np.bincount(components.ravel(), part.ravel())
        for part in (clipped, ~find_clipped(darkest), darkest < 0.6)
    )
    return ((areas >= MIN_STREAK_AREA) & (steep_outlines > 0.2 * outlines))[components]
