"""The likelihood (6) with the latent image integrated out: a robust Whittle likelihood of power spectra.

    log periodogram = log |OTF|^2 + scene's log power + scatter

The scene's log power is a smooth function of frequency and direction with a Gaussian prior, part of which is
common to all patches. It is eliminated in closed form. See Goldstein and Fattal (2012) for the cue.
"""

from functools import partial

import cv2
import numpy as np
from scipy import fft

from .._utils.simd import WIDTH, allocate_aligned
from .._utils.threads import parallel_map
from .._utils.tiles import (
    compute_gradients,
    compute_power,
    crop_lags,
    filter_tiles_gaussian,
    get_laplacian_spectrum,
)
from .frequency_grid import LAG_WINDOW, create_frequency_grid
from .hypothesis import Hypothesis
from .observation import Observation
from .otf import compute_otf_power, compute_otf_power_gradient
from .patches import PatchBatch

BATCH_SIZE = WIDTH  # Blurs that are evaluated together.
LEAKAGE = 0.035  # Power that reaches even the OTF's zeros, from other depths and the model's errors.
MIN_SCATTER = 0.083


def get_spectral_scale(hypothesis: Hypothesis) -> float:
    """The finest scale at which this blur fits the lag window."""
    return float(min(1, 2 ** (np.floor(3 * np.log2(16 / max(hypothesis.radius, 1))) / 3)))


class SpectralLikelihood:
    """Costs in nats on `count` patches of up to `core` pixels. Keeps `size` lags: twice the widest blur."""

    def __init__(self, observation: Observation, scale: float, *, size: int, core: int, count: int) -> None:
        core = max(int(core * min(1, min(observation.shape) * scale / 370)), size + 8)
        self.patches = patches = observation.extract_patches(scale, core, 4, count, for_spectra=True)
        self.size = size = min(size, patches.tiles.shape[-1])
        self._grid = grid = create_frequency_grid(size)
        periodograms = parallel_map(lambda chunk: _compute_periodograms(chunk, size), patches.chunks)
        power, sample_counts = map(np.concatenate, zip(*periodograms, strict=True))
        power = power[:, grid.y_index, grid.x_index]
        level = power[:, grid.radius < 0.1].mean(1, keepdims=True) + 1e-20
        noise_power = patches.noise[:, None] ** 2 * get_laplacian_spectrum(size)[grid.y_index, grid.x_index]
        floor = (LEAKAGE + noise_power / (level * np.exp(-0.4 * (grid.log_radius + 0.7)))).clip(0, 1e3)
        observed = np.log(np.maximum(power, level * 1e-4 + 0.3 * noise_power)) - grid.mean_log_power
        observed -= observed.mean(1, keepdims=True)

        # Neighbouring pixels are far from independent.
        sample_counts = sample_counts / (1 + sample_counts / 4000)
        sample_counts *= patches.energy / (patches.energy + 0.1 * patches.energy.mean())
        weights = (sample_counts / size**2)[:, None] / (1 + 3 * floor) * (grid.radius / 0.2) ** -0.2
        # The axes scatter most.
        weights *= 1 - 0.4 / (1 + (np.minimum(np.abs(grid.y_index), grid.x_index) / 1.5) ** 2)
        weighted, identity = grid.basis * weights[:, None], np.eye(len(grid.basis))
        inverse = np.linalg.inv(weighted @ grid.basis.T + identity)
        pooling = np.linalg.inv((identity - inverse).sum(0) + identity)
        convert = partial(np.ascontiguousarray, dtype=np.float32)
        self._basis, self._projection = convert(grid.basis.T), convert(inverse @ weighted)
        self._pooling, self._coupling = convert(pooling), convert(inverse @ pooling)
        self._observed, self._floor = convert(observed[..., None]), convert(floor)
        self._weights = convert(weights[..., None])
        self.degrees_of_freedom = 0.18 * self._weights.sum(1) + np.float32(1e-9)

    def compute_costs(self, displacements: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(patches, batch) costs of (patches, 2, poses, batch) displacements with (poses, batch) weights."""
        return self._evaluate(displacements, weights)[0]

    def compute_mean_costs(self, hypotheses: list[Hypothesis]) -> np.ndarray:
        """Each one's cost per degree of freedom: its log residual variance, independent of image size."""
        batches = [hypotheses[start : start + BATCH_SIZE] for start in range(0, len(hypotheses), BATCH_SIZE)]
        costs = [
            self.compute_costs(
                *pack_batch(
                    [h.displace_patches(self.patches) for h in batch], [h.motion.weights for h in batch]
                )
            )
            for batch in batches
        ]
        return np.hstack(costs).sum(0)[: len(hypotheses)] / self.degrees_of_freedom.sum()

    def compute_gradients(
        self, displacements: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The costs and their gradients, which omit the coupling through the common part of the scene."""
        costs, scatter, by_log_power, power, waves, _ = self._evaluate(displacements, weights)
        gradients = np.empty(displacements.shape, np.float32)
        np.divide(by_log_power, power, out=power)
        compute_otf_power_gradient(
            *waves, self._grid.window_transpose, power, gradients.reshape(len(power), 2, -1)
        )
        gradients *= (np.float32(2 * np.pi / self.size) / scatter)[:, None, None]
        return costs, gradients

    def fix_common_scene(self, hypothesis: Hypothesis) -> None:
        """Estimate the part common to the patches' scenes under this blur. Their costs then decouple."""
        coefficients = self._evaluate(
            *pack_batch([hypothesis.displace_patches(self.patches)], [hypothesis.motion.weights])
        )[-1]
        self._observed += self._basis @ self._pooling @ coefficients.sum(0)[:, :1]
        self._coupling = 0 * self._coupling

    def _evaluate(self, displacements: np.ndarray, weights: np.ndarray) -> tuple:
        count, n = len(displacements), self._grid.n
        phases = displacements.astype(np.float32, copy=False).reshape(count, 2, -1) * np.float32(
            2 * np.pi / self.size
        )
        sums = allocate_aligned(count * 4 * n * n * BATCH_SIZE).reshape(count, 4, -1)
        power = allocate_aligned(self._floor.size * BATCH_SIZE).reshape(count, -1, BATCH_SIZE)
        waves = (
            np.stack([np.cos(phases), np.sin(phases)], 1),
            np.sqrt(weights, dtype=np.float32).ravel(),
            n,
            sums,
        )
        compute_otf_power(*waves, self._grid.window, self._floor, power)
        excess = cv2.log(power.reshape(count, -1)).reshape(power.shape)  # NumPy's is slow without AVX-512.
        excess -= self._observed
        coefficients = self._projection @ excess
        residual = self._basis @ -(coefficients + self._coupling @ coefficients.sum(0))
        residual += excess
        residual *= self._weights
        # Each patch's scatter is unknown, so one that no blur fits has little weight.
        scatter = np.einsum("pfb,pfb->pb", residual, excess).clip(0) / (
            2 * self.degrees_of_freedom
        ) + np.float32(MIN_SCATTER)
        return self.degrees_of_freedom * np.log(scatter), scatter, residual, power, waves, coefficients


def pack_batch(displacements: list[np.ndarray], weights: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Up to `BATCH_SIZE` blurs, each (patches, poses, 2) with its weights, as `compute_costs` takes them."""
    pose_count = max(map(len, weights))
    packed = np.zeros((len(displacements[0]), 2, pose_count, BATCH_SIZE), np.float32)
    packed_weights = np.zeros((pose_count, BATCH_SIZE), np.float32)
    for index, (displacement, weight) in enumerate(zip(displacements, weights, strict=True)):
        packed[:, :, : len(weight), index], packed_weights[: len(weight), index] = displacement.mT, weight
    return packed, packed_weights


def _compute_periodograms(patches: PatchBatch, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed power of the masked gradients, and the effective number of pixels.

    Contrast is normalised first, or a few strong edges would dominate a patch.
    """
    gradients, support = compute_gradients(patches.tiles), (patches.masks > 0).astype(np.float32)
    energy, coverage = filter_tiles_gaussian(np.stack([(gradients * gradients).sum(0) * support, support]), 3)
    energy = energy / (coverage + 1e-3) + (10 * patches.noise[:, None, None] ** 2 + 1e-12).astype(np.float32)
    masks = patches.masks * ((patches.compute_means(energy)[:, None, None] + 1e-12) / energy) ** 0.5
    masks /= masks.max((1, 2), keepdims=True) + 1e-20
    spectra, area = fft.rfft2(gradients * masks), (masks * masks).sum((1, 2)) + 1e-9
    window = 1 - 2 * LAG_WINDOW + 2 * LAG_WINDOW * np.cos(2 * np.pi * fft.fftfreq(size))
    lags = crop_lags(compute_power(spectra).sum(0), size) * np.outer(window, window)
    sample_counts = (
        area**2 / (np.square(masks * masks).sum((1, 2)) + 1e-9) * (2 * patches.masks.max((1, 2))).clip(0, 1)
    )
    return fft.rfft2(lags).real / area[:, None, None], sample_counts
