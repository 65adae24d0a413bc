"""Poses as a curve in time: the prior on such curves, ordering a weighted set of poses, and resampling."""

from functools import cache

import numpy as np

from .camera_motion import Motion

CLUSTER_COUNT = 20


@cache
def compute_trajectory_basis(pose_count: int, mode_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The trajectory prior: (poses, modes) eigenvectors of a centred Matérn process, and their variances."""
    time = (np.arange(pose_count) + 0.5) / pose_count
    lag = np.abs(time[:, None] - time) * 20**0.5
    covariance = (1 + lag + lag**2 / 3) * np.exp(-lag) + 0.03 * (1 + 2 * lag) * np.exp(-2 * lag)
    covariance -= covariance.mean(0)
    covariance -= covariance.mean(1, keepdims=True)
    variances, modes = (part[..., ::-1][..., :mode_count] for part in np.linalg.eigh(covariance))
    return modes * np.sign(modes[0]) * pose_count**0.5, variances / variances.sum()


def resample_trajectory(motion: Motion, count: int, smoothing: float = 0.025) -> np.ndarray:
    """(count, 5) poses at equal steps of the exposure, smoothed over this fraction of the ordered poses."""
    positions = np.linspace(0, 1, len(motion.weights))
    window = np.exp(-0.5 * ((positions[:, None] - positions) / (smoothing + 1e-9)) ** 2) * (
        motion.weights + 1e-12
    )
    smooth = window @ motion.poses / window.sum(1, keepdims=True)
    times = (np.cumsum(motion.weights) - motion.weights / 2) / motion.weights.sum()
    return np.column_stack([np.interp((np.arange(count) + 0.5) / count, times, part) for part in smooth.T])


def order_poses(motion: Motion, rng: np.random.Generator) -> Motion:
    """The same poses, sorted along a short route through their cluster centres. Each draw may differ."""
    points, weights = motion.shift + motion.pan, motion.weights / motion.weights.sum()
    centers = points[rng.choice(len(points), CLUSTER_COUNT, p=weights**0.5 / (weights**0.5).sum())]
    for _ in range(4):  # Weighted k-means, which SciPy does not have.
        members = _compute_distances(points, centers).argmin(1) == np.arange(len(centers))[:, None]
        members = members[members.any(1)] * (weights + 1e-12)
        centers = members @ points / members.sum(1, keepdims=True)
    centers = centers[_find_short_route(centers, rng)]
    headings = np.gradient(centers, axis=0) if len(centers) > 1 else centers
    nearest = _compute_distances(points, centers).argmin(1)
    return motion.select_poses(
        np.lexsort((((points - centers[nearest]) * headings[nearest]).sum(1), nearest))
    )


def _compute_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first[:, None] - second, axis=2)


def _find_short_route(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """2-opt on an open route: a dummy point, at distance zero from all, closes it."""
    costs = np.pad(_compute_distances(points, points) ** 1.3, (0, 1))
    route = np.array([len(points), *rng.permutation(len(points)), len(points)])
    while True:
        starts, ends = route[:-1], route[1:]
        legs = costs[starts, ends]
        savings = np.triu(
            legs[:, None] + legs - costs[starts[:, None], starts] - costs[ends[:, None], ends], 1
        )
        first, last = np.unravel_index(savings.argmax(), savings.shape)
        if savings[first, last] < 1e-9:
            return route[1:-1]
        route[first + 1 : last + 1] = route[first + 1 : last + 1][::-1]
