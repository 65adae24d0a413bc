"""Layers from a depth or disparity map of unknown scale, offset and direction. The blur calibrates them."""

import numpy as np
from scipy import ndimage, special, stats
from skimage.filters import threshold_multiotsu

from .._utils.resampling import Window, limit_shape, resize, scale_window

LAYER_COUNT = 4


def normalize_prior(prior: np.ndarray, shape: tuple[int, ...], window: Window) -> np.ndarray | None:
    """A small map from 0 to 1 that increases downwards, for a `window` of the photo. None if it is constant.

    It is the mean of the values and their ranks, so that depth and disparity give similar layers.
    """
    prior = prior.astype(np.float32)
    if not (is_known := np.isfinite(prior)).any():
        return None
    if not is_known.all():
        prior = prior[
            tuple(ndimage.distance_transform_edt(~is_known, return_distances=False, return_indices=True))
        ]
    prior = resize(prior, limit_shape(shape, 100_000))
    prior = ndimage.median_filter(prior[scale_window(window, shape, prior.shape)], 3)
    low, high = np.quantile(prior, [0.02, 0.98])
    if high - low <= 1e-5 * max(abs(low), abs(high)):
        return None
    prior = (
        np.asarray(
            ((prior - low) / (high - low)).clip(0, 1)
            + stats.rankdata(prior).reshape(prior.shape) / prior.size,
            np.float32,
        )
        / 2
    )
    return prior if prior.mean(1) @ np.linspace(-1, 1, len(prior)) >= 0 else 1 - prior


def quantize_prior(prior: np.ndarray) -> np.ndarray:
    """Mattes for up to `LAYER_COUNT` layers, in ascending order of the normalised `prior`."""
    counts, edges = np.histogram(prior, 48)
    class_count = int(np.clip((counts > 0.005 * prior.size).sum(), 2, LAYER_COUNT))
    labels = np.digitize(prior, threshold_multiotsu(classes=class_count, hist=(counts + 1, edges[1:])))
    centers = np.asarray(ndimage.mean(prior, labels, np.unique(labels)), np.float32)
    return special.softmax(-np.abs(prior - centers[:, None, None]) / 0.03, axis=0)


def calibrate_prior(
    prior: np.ndarray, mattes: np.ndarray, inverse_depths: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Each layer's relief on a grid of `shape`: the prior's variation times the slope fitted to depths."""
    mattes = resize(mattes, prior.shape) ** 2 + 1e-6
    centers = (mattes * prior).sum((1, 2)) / mattes.sum((1, 2))
    slope = np.mean((centers - centers.mean()) * inverse_depths) / (centers.var() + 1e-3)
    deviations, weights = (
        resize(np.asarray(values, np.float32), shape)
        for values in (mattes * (prior - centers[:, None, None]), mattes)
    )
    return np.asarray(slope * deviations / (weights + 0.1), np.float32)
