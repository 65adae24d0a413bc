"""The pose weights of equations (13) and (14), on an active set (Hu and Yang 2012).

The active set is the pixels near the nearest layer's kernel at the image's centre. Each pixel is one pose,
whose roll and pan are smooth functions of its position in that kernel.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.optimize import minimize

from ..model.camera_motion import Motion, compute_pose_jacobian
from ..model.psf import splat_centered_kernels
from .hypothesis import Hypothesis
from .normal_equations import GradientDataTerm
from .observation import Observation
from .patches import PatchBatch

MIN_WEIGHT = 0.025  # Relative to the peak. A larger cut removes true tails.
MIN_COMPONENT_MASS = 0.03
_BUMP_CENTERS = 0.8 * np.stack(np.meshgrid(np.arange(-3, 4), np.arange(-3, 4)), -1).reshape(-1, 2)


def fit_poses(
    observation: Observation,
    patches: PatchBatch,
    data_term: GradientDataTerm,
    start: Hypothesis,
    radius: int,
    smoothness: float,
) -> Hypothesis:
    """Better poses for `start`, within `radius` of the patches' pixels."""
    motion = start.motion.rescale(patches.scale)
    kernel = splat_centered_kernels((motion.shift + motion.pan)[None], motion.weights, radius)[0]
    active = ndimage.binary_dilation(kernel > 0, iterations=4)
    fields = _PoseFields(
        motion, np.argwhere(active)[:, ::-1] - float(radius), observation.radius * patches.scale
    )
    inverse_depths = start.inverse_depths[patches.layers]
    displacements = fields.create_motion(kernel[active]).compute_displacements(patches.points, inverse_depths)

    weights = _fit_weights(data_term, displacements, kernel, active, smoothness)
    if not weights.any():
        return start
    fields.select_poses(weights > 0)
    weights = weights[weights > 0]
    if min(observation.shape) * patches.scale > 150 and len(patches) > 3:  # Fewer cannot show a rotation.
        fields.fit(data_term, patches.points, inverse_depths, weights, is_focal_known=observation.focal > 0)
    return Hypothesis(
        fields.create_motion(weights).recenter().rescale(1 / patches.scale), start.inverse_depths
    )


def _fit_weights(
    data_term: GradientDataTerm,
    displacements: np.ndarray,
    kernel: np.ndarray,
    active: np.ndarray,
    smoothness: float,
) -> np.ndarray:
    """The sum is left free: predicted edges have lost contrast, and a unit sum would collapse the kernel."""
    grid = np.zeros(active.shape)

    def compute_gradient(weights: np.ndarray) -> np.ndarray:
        grid[active] = weights
        prior = smoothness * (0.003 * grid - 0.03 * ndimage.laplace(grid, mode="constant"))[active]
        return data_term.evaluate(displacements, weights)[1][0].sum(0) + prior

    grid[active] = solve_projected_cg(compute_gradient, kernel[active].astype(float), 14)
    # One bright point must not raise the cut for a faint tail.
    total, peak = grid.sum(), min(grid.max(), 4 * np.sort(grid[active])[-6] + grid.max() / 5)
    grid[grid < MIN_WEIGHT * peak] = 0
    components, _ = ndimage.label(grid > 0, np.ones((3, 3)))
    masses = np.bincount(components.ravel(), grid.ravel())
    grid[(masses < MIN_COMPONENT_MASS * masses.sum())[components]] = 0
    return grid[active] * total / (grid.sum() + 1e-30)


def solve_projected_cg(
    compute_gradient: Callable[[np.ndarray], np.ndarray], weights: np.ndarray, iteration_count: int
) -> np.ndarray:
    """Projected conjugate gradients for a quadratic cost of non-negative weights."""
    offset, gradient = compute_gradient(np.zeros_like(weights)), compute_gradient(weights)
    direction, norm = np.zeros_like(weights), np.inf
    for _ in range(iteration_count):
        is_free = (weights > 0) | (gradient < 0)
        descent = -gradient * is_free
        direction = (descent + descent @ descent / norm * direction) * is_free
        norm, product = descent @ descent + 1e-30, compute_gradient(direction) - offset
        if direction @ product <= 1e-6 * (direction @ direction):
            break  # Cutting the correlations to a few lags can make the Hessian indefinite.
        alpha = -(gradient @ direction) / (direction @ product)
        weights = weights + alpha * direction
        gradient = (
            compute_gradient(weights := weights.clip(0))
            if (weights < 0).any()
            else gradient + alpha * product
        )
    return weights


class _PoseFields:
    """Pan and roll as smooth functions of the `positions` in the kernel. `radius` converts roll to pixels."""

    def __init__(self, motion: Motion, positions: np.ndarray, radius: float) -> None:
        previous = motion.shift + motion.pan
        self.spread = max(float(np.sqrt(motion.weights @ (previous**2).sum(1))), 1.0)
        old, new = (_compute_basis(points / self.spread) for points in (previous, positions))
        mean = motion.weights @ old
        variances, axes = np.linalg.eigh((old - mean).T @ ((old - mean) * motion.weights[:, None]))
        self.variances = variances[variances > 2e-3]
        axes = axes[:, variances > 2e-3] / np.sqrt(self.variances)
        self.basis = (new - mean) @ axes
        values = np.column_stack([motion.pan, motion.roll * radius])
        self.coefficients = ((old - mean) @ axes).T @ (motion.weights[:, None] * values)
        self.positions, self.radius, self.start, self.curvature = positions, radius, motion, motion.curvature

    def select_poses(self, is_kept: np.ndarray) -> None:
        self.positions, self.basis = self.positions[is_kept], self.basis[is_kept]

    def create_motion(self, weights: np.ndarray) -> Motion:
        values = self.basis @ self.coefficients
        pan = values[:, :2] if self.start.has_parallax else self.positions
        focal = self.curvature**-0.5 if self.curvature > 0 else 0.0
        return Motion(self.positions - pan, pan, values[:, 2] / self.radius, weights, focal)

    def fit(
        self,
        data_term: GradientDataTerm,
        points: np.ndarray,
        inverse_depths: np.ndarray,
        weights: np.ndarray,
        is_focal_known: bool,
    ) -> None:
        """A few L-BFGS steps on the fields and the focal length, scaled by the diagonal of the Hessian."""
        depth_variance = (
            data_term.patch_weights @ (inverse_depths - data_term.patch_weights @ inverse_depths) ** 2
        )
        prior = np.outer(1 / self.variances, [depth_variance + 0.01] * 2 + [0.5]) * 0.003 / self.spread**2
        hessian = 0.3 * weights @ weights
        step = 1 / np.sqrt(hessian * np.array([depth_variance + 0.003] * 2 + [0.2]) + prior)
        curvature_step = 0 if is_focal_known else 2 / (self.radius**2 * self.spread * hessian**0.5)
        coefficients = self.coefficients
        curvature = self.curvature
        outer = points[:, :, None] * points[:, None]

        def compute_cost(change: np.ndarray) -> tuple[float, np.ndarray]:
            self.coefficients = coefficients + change[:-1].reshape(coefficients.shape) * step
            self.curvature = float(np.clip(curvature + change[-1] * curvature_step, 0, 0.3 / self.radius**2))
            motion = self.create_motion(weights)
            cost, samples = data_term.evaluate(motion.compute_displacements(points, inverse_depths), weights)
            by_displacement = (samples[1:] * weights).swapaxes(0, 1)
            by_pose = (
                by_displacement.mT @ compute_pose_jacobian(points, inverse_depths, self.curvature)
            ).sum(0)
            by_pan = (by_pose[:, 2:4] - by_pose[:, :2]) * self.start.has_parallax
            gradient = (
                self.basis.T @ np.column_stack([by_pan, by_pose[:, 4] / self.radius])
                + prior * self.coefficients
            ) * step
            by_curvature = ((by_displacement @ motion.pan) * outer).sum() * curvature_step
            return cost + (prior * self.coefficients**2).sum() / 2, np.append(gradient, by_curvature)

        options = {"maxfun": 5, "maxiter": 5, "maxls": 3, "ftol": 0, "gtol": 1e-12}
        compute_cost(
            minimize(
                compute_cost, np.zeros(coefficients.size + 1), jac=True, method="L-BFGS-B", options=options
            ).x
        )


def _compute_basis(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, 0.7 * np.exp(-((points[:, None] - _BUMP_CENTERS) ** 2).sum(-1) / 0.72)])
