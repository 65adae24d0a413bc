"""The M-step (12) on the spectral likelihood: smooth trajectories and depths, fitted a batch at a time."""

from dataclasses import dataclass

import numpy as np

from .._utils.lbfgs import minimize_batch
from .._utils.threads import parallel_map
from ..model.camera_motion import Motion, compute_pose_jacobian
from ..model.trajectory import compute_trajectory_basis, order_poses, resample_trajectory
from .hypothesis import Hypothesis
from .observation import Observation
from .spectral_likelihood import BATCH_SIZE, SpectralLikelihood

DEFAULT_CURVATURE = 0.14  # In units of 1 / radius squared: a lens about as long as the image is wide.


@dataclass(frozen=True, eq=False)
class TrajectoryBatch:
    """Many trajectories, on the last axis.

    `coefficients` (modes, 5, batch) weight the basis of five curves in time: the x and y of the nearest
    layer's displacement, the x and y of pan, and roll times the image's radius. `offsets` (patches, batch)
    are the patches' inverse depths above their layers'.
    """

    coefficients: np.ndarray
    inverse_depths: np.ndarray
    offsets: np.ndarray
    costs: np.ndarray

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, index: np.ndarray | slice) -> TrajectoryBatch:
        return TrajectoryBatch(*(part[..., index].copy() for part in vars(self).values()))

    @staticmethod
    def concatenate(batches: list[TrajectoryBatch]) -> TrajectoryBatch:
        return TrajectoryBatch(
            *(np.concatenate(parts, -1) for parts in zip(*(vars(b).values() for b in batches), strict=True))
        )


class TrajectoryFitter:
    """Fits trajectories at one scale. `depth_spread` is the spread of inverse depth within a layer."""

    def __init__(
        self,
        observation: Observation,
        likelihood: SpectralLikelihood,
        smoothness: float,
        depth_spread: float,
        *,
        is_fine: bool,
    ) -> None:
        self.likelihood, self.patches, self.depth_spread = likelihood, likelihood.patches, depth_spread
        self.layer_count, self.radius = len(observation.mattes), observation.radius * self.patches.scale
        self.focal = observation.focal or observation.radius / DEFAULT_CURVATURE**0.5
        pose_count, mode_count = (48 if likelihood.size > 40 else 40, 14) if is_fine else (32, 10)
        modes, self.variances = compute_trajectory_basis(pose_count, mode_count)
        self.modes = np.asarray(modes, np.float32)
        self._weights = np.full((pose_count, BATCH_SIZE), 1 / pose_count, np.float32)
        jacobian = compute_pose_jacobian(
            self.patches.points / self.radius, 0, (observation.radius / self.focal) ** 2
        )
        self._rotation_jacobian = np.asarray(jacobian[:, :, 2:], np.float32).reshape(-1, 3)
        self._members = np.asarray(self.patches.layers == np.arange(self.layer_count)[:, None], np.float32)
        spreads = np.array([1, 1, 0.35, 0.35, 0.25]) * likelihood.size / 12
        prior = smoothness * 0.9 / (self.variances[:, None] * spreads**2)
        prior[:, :2] += 5 / spreads[0] ** 2
        self._prior = np.asarray(prior[..., None], np.float32)
        steps = (self.variances / self.variances[0])[:, None] ** 0.2 * [1, 1, 0.6, 0.6, 0.6]
        self._steps = np.asarray(
            [*steps.ravel(), *[0.15] * self.layer_count, *[depth_spread] * len(self.patches)], np.float32
        )[:, None]

    def encode(self, hypotheses: list[Hypothesis], rng: np.random.Generator) -> TrajectoryBatch:
        """Unordered poses are put in a random plausible order."""
        coefficients = []
        for hypothesis in hypotheses:
            motion = hypothesis.convert_pan_to_shift().motion.rescale(self.patches.scale)
            poses = resample_trajectory(
                motion if hypothesis.is_ordered else order_poses(motion, rng), len(self.modes), 0
            )
            curves = np.column_stack([poses[:, :2] + poses[:, 2:4], poses[:, 2:4], poses[:, 4] * self.radius])
            coefficients.append(self.modes.T @ curves / len(curves))
        return self.create_batch(
            np.stack(coefficients, -1), np.stack([h.inverse_depths for h in hypotheses], -1)
        )

    def create_batch(self, coefficients: np.ndarray, inverse_depths: np.ndarray) -> TrajectoryBatch:
        count = coefficients.shape[-1]
        return TrajectoryBatch(
            coefficients, inverse_depths, np.zeros((len(self.patches), count)), np.zeros(count)
        )

    def decode(self, batch: TrajectoryBatch, index: int) -> Hypothesis:
        count = 2 * len(self.modes)
        curves = (
            compute_trajectory_basis(count, len(self.variances))[0]
            @ batch.coefficients[..., index]
            / self.patches.scale
        )
        roll = curves[:, 4] * self.patches.scale / self.radius
        motion = Motion(
            curves[:, :2] - curves[:, 2:4], curves[:, 2:4], roll, np.full(count, 1 / count), self.focal
        )
        return Hypothesis(motion, batch.inverse_depths[:, index].astype(float), is_ordered=True)

    def fit(self, batch: TrajectoryBatch, evaluation_count: int, max_step: float) -> TrajectoryBatch:
        """Local minimisation from each trajectory."""
        groups = np.resize(np.arange(len(batch)), (-(-len(batch) // BATCH_SIZE), BATCH_SIZE))
        fits = parallel_map(lambda group: self._fit_group(batch[group], evaluation_count, max_step), groups)
        return TrajectoryBatch.concatenate(fits)[: len(batch)]

    def _fit_group(self, batch: TrajectoryBatch, evaluation_count: int, max_step: float) -> TrajectoryBatch:
        start = np.asarray(
            np.vstack([batch.coefficients.reshape(-1, BATCH_SIZE), batch.inverse_depths, batch.offsets]),
            np.float32,
        )
        first_depth, first_offset = self._prior.size, self._prior.size + self.layer_count

        def unpack(change: np.ndarray) -> tuple[np.ndarray, ...]:
            values = start + change * self._steps
            return (
                values[:first_depth].reshape(batch.coefficients.shape),
                values[first_depth:first_offset].clip(0.02, 2),
                values[first_offset:],
            )

        def compute_cost(change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            costs, gradients = self.compute_gradients(*unpack(change))
            return costs, np.vstack([part.reshape(-1, BATCH_SIZE) for part in gradients]) * self._steps

        change, costs = minimize_batch(compute_cost, np.zeros_like(start), evaluation_count, max_step)
        coefficients, inverse_depths, offsets = unpack(change)
        nearest = inverse_depths.max(0)
        coefficients[:, :2] = coefficients[:, 2:4] + nearest * (coefficients[:, :2] - coefficients[:, 2:4])
        return TrajectoryBatch(coefficients, inverse_depths / nearest, offsets / nearest, costs)

    def compute_gradients(
        self, coefficients: np.ndarray, inverse_depths: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The negative log posterior, and its gradient with respect to each argument."""
        curves = self.modes @ coefficients.swapaxes(0, 1)
        shift, patch_depths = curves[:2] - curves[2:4], inverse_depths[self.patches.layers] + offsets
        displacements = (self._rotation_jacobian @ curves[2:].reshape(3, -1)).reshape(-1, *shift.shape)
        displacements += patch_depths[:, None, None] * shift
        costs, by_displacement = self.likelihood.compute_gradients(displacements, self._weights)

        by_shift = np.einsum("patb,pb->atb", by_displacement, patch_depths)
        by_depth = np.einsum("patb,atb->pb", by_displacement, shift)
        by_rotation = (
            self._rotation_jacobian.T @ by_displacement.reshape(len(self._rotation_jacobian), -1)
        ).reshape(curves[2:].shape)
        by_rotation[:2] -= by_shift
        by_coefficient = (self.modes.T @ np.concatenate([by_shift, by_rotation])).swapaxes(
            0, 1
        ) + self._prior * coefficients
        spread = self.depth_spread * inverse_depths.max(0) + 1e-6
        by_layer, offset_cost = self._members @ by_depth, ((offsets / spread) ** 2).sum(0)
        by_layer[inverse_depths.argmax(0), np.arange(BATCH_SIZE)] -= offset_cost / inverse_depths.max(0)
        costs = costs.sum(0) + ((self._prior * coefficients * coefficients).sum((0, 1)) + offset_cost) / 2
        return costs, [by_coefficient, by_layer, by_depth + offsets / spread**2]
