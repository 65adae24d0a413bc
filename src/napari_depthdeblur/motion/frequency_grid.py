"""The grid on which spectra are compared, and the prior on a sharp scene's log power."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from .otf import CSRMatrix

HIGHEST_FREQUENCY = 0.42
LAG_WINDOW = 0.19  # Each neighbouring bin's weight in the smoothed periodogram.
SMOOTHING = LAG_WINDOW + 0.035  # The regions' masks smooth it a little more.


@dataclass(frozen=True, eq=False)
class FrequencyGrid:
    """Half a disc of the frequency indices `y_index` and `x_index`, from the `otf` module's grid of `n`.

    `window` smooths that grid's power onto them, and `window_transpose` is its transpose.
    `mean_log_power` is a sharp scene's log power.
    `basis` spans its variation, scaled by the standard deviations.
    """

    n: int
    y_index: np.ndarray
    x_index: np.ndarray
    radius: np.ndarray
    log_radius: np.ndarray
    window: CSRMatrix
    window_transpose: CSRMatrix
    mean_log_power: np.ndarray
    basis: np.ndarray


@cache
def create_frequency_grid(size: int) -> FrequencyGrid:
    n = 2 * round(size * HIGHEST_FREQUENCY / 2 + 0.6)
    y_index, x_index = np.mgrid[-n:n, :n].reshape(2, -1)
    distances = np.hypot(y_index, x_index)
    kept = (distances <= n - 2) & (distances > 1) & ((x_index > 0) | (y_index > 0))
    y_index, x_index, radius = y_index[kept], x_index[kept], distances[kept] / size
    log_radius = np.log(radius / 0.15)

    taps, around = np.array([SMOOTHING, 1 - 2 * SMOOTHING, SMOOTHING], np.float32), np.mgrid[-1:2, -1:2]
    y, x = (centre[:, None] + step.ravel() for centre, step in zip((y_index, x_index), around, strict=True))
    columns = ((x * y < 0) * n + np.abs(y)) * n + np.abs(x)
    rows = np.arange(len(y_index)).repeat(9)
    window = sparse.csr_array(
        (np.tile(np.outer(taps, taps).ravel(), len(y_index)), (rows, columns.ravel())),
        (len(y_index), 2 * n * n),
    )
    forward, transpose = (
        (m.indptr.astype(np.intp), m.indices.astype(np.intp), m.data) for m in (window, window.T.tocsr())
    )
    return FrequencyGrid(
        n,
        y_index,
        x_index,
        radius,
        log_radius,
        forward,
        transpose,
        *_create_scene_basis(y_index, x_index, radius, log_radius),
    )


def _create_scene_basis(
    y_index: np.ndarray, x_index: np.ndarray, radius: np.ndarray, log_radius: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    angle = np.arctan2(y_index, x_index)

    def compute_ridge(distance: np.ndarray, width: float) -> np.ndarray:
        return 1 / (1 + (distance / width) ** 2)

    # Built scenes have ridges of power along both axes, which would be mistaken for a motion's tails.
    mean_log_power = (
        -0.65 * log_radius
        - 2 * radius**2
        + 1.1 * np.maximum(compute_ridge(y_index, 1.5), compute_ridge(x_index, 1.5))
    )
    ridges = [0.6 * compute_ridge(distance, width) for distance in (y_index, x_index) for width in (1, 2.5)]
    ridges += [0.3 * log_radius * compute_ridge(distance, 1.5) for distance in (y_index, x_index)]
    waves = [0.28 * (k / 2) ** -0.5 * wave(k * angle) for k in range(2, 13, 2) for wave in (np.cos, np.sin)]
    tilts = [0.22 * log_radius * wave(2 * angle) for wave in (np.cos, np.sin)]
    return mean_log_power, np.array(
        [np.full_like(radius, 10), 0.4 * log_radius, 2 * radius**2, *waves, *tilts, *ridges]
    )
