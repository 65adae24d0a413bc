"""Depth within a layer, by Gaussian-process regression: constant, a plane or a smooth field."""

import numpy as np

from ..model.camera_motion import create_grid_points
from .posterior import LEVELS, DepthScan, compute_posterior

# The standard deviations of the slope and the bumps, and the nats that each model must gain over the first.
MODELS = [(0.0, 0.0, 0.0), (0.25, 0.0, 3.0), (0.2, 0.08, 5.0)]


def fit_surface(
    scan: DepthScan, layer: int, inverse_depth: float, shape: tuple[int, ...], grid_shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Grids over an image of `shape`: the inverse depth above the layer's own, and its local confidence."""
    is_member = scan.patches.layers == layer
    posteriors = compute_posterior(scan.costs[is_member] + np.log1p(((LEVELS - inverse_depth) / 0.2) ** 2))
    means = posteriors @ LEVELS
    variances = (posteriors * (LEVELS - means[:, None]) ** 2).sum(1) + 0.04**2
    points = scan.patches.points[is_member] / scan.patches.scale / (max(shape) / 2)
    nodes, center = create_grid_points(grid_shape, shape) / (max(shape) / 2), points.mean(0)

    def compute_proximity(positions: np.ndarray) -> np.ndarray:
        return np.exp(-((positions[:, None] - points) ** 2).sum(2) / (2 * 0.3**2))

    def compute_covariance(positions: np.ndarray, slope: float, bumps: float) -> np.ndarray:
        return (
            0.05**2
            + slope**2 * (positions - center) @ (points - center).T
            + bumps**2 * compute_proximity(positions)
        )

    fits = []
    for slope, bumps, penalty in MODELS:
        covariance = compute_covariance(points, slope, bumps) + np.diag(variances)
        weights = np.linalg.solve(covariance, means - inverse_depth)
        cost = (means - inverse_depth) @ weights / 2 + np.linalg.slogdet(covariance)[1] / 2 + penalty
        fits.append((cost, slope, bumps, weights * bool(slope)))
    _, slope, bumps, weights = min(fits, key=lambda fit: fit[0])
    relief, fitted = (compute_covariance(positions, slope, bumps) @ weights for positions in (nodes, points))
    # Confidence is high near patches whose own posterior agrees with the surface.
    agreement = (posteriors * (np.abs(LEVELS - inverse_depth - fitted[:, None]) < 0.15)).sum(1)
    proximity = compute_proximity(nodes)
    confidence = (proximity @ agreement + 0.1) / (proximity.sum(1) + 0.2)
    relief = relief.clip(fitted.min() - 0.1, fitted.max() + 0.1)
    return np.asarray(relief.reshape(grid_shape), np.float32), np.asarray(
        confidence.reshape(grid_shape), np.float32
    )
