"""The gradient-domain data term of equation (13): || k * predicted gradients - observed gradients ||^2."""

from functools import cache

import numpy as np
from scipy import fft, ndimage, sparse

from .._utils.threads import parallel_map
from .._utils.tiles import compute_gradients, compute_power, crop_lags
from ..model.psf import sample_planes, splat_kernels
from .edge_prediction import deconvolve_patches, predict_edges, select_strong_edges, upsample
from .hypothesis import Hypothesis
from .patches import PatchBatch


class GradientDataTerm:
    """Each patch's normal equations, cut to `size` lags, so that the fit costs the same for any photo."""

    def __init__(
        self, patches: PatchBatch, hypothesis: Hypothesis, size: int, sparsity: float, use_network: bool
    ) -> None:
        def correlate(chunk: PatchBatch) -> tuple[np.ndarray, ...]:
            latents = deconvolve_patches(chunk, hypothesis.compute_otf(chunk))
            gradients, masks = (predict_edges if use_network else select_strong_edges)(chunk, latents)
            if sparsity != 1:
                strength = upsample(latents.contrast) / np.sqrt(chunk.energy[:, None, None])
                masks = masks * strength ** float(0.4 * np.log(sparsity))
            # Mask the residual, not the photo: a mask does not commute with the blur.
            residual = (
                compute_gradients(chunk.tiles) - fft.irfft2(latents.otf * fft.rfft2(gradients))
            ) * masks
            residual_spectra, spectra = fft.rfft2(residual), fft.rfft2(gradients * masks)
            auto = compute_power(spectra).sum(0)
            cross = (residual_spectra * spectra.conj()).sum(0) + latents.otf * auto
            weights = compute_directional_weights(residual_spectra)
            variance = (residual * residual).sum((0, 2, 3)) / ((masks * masks).sum((1, 2)) + 1e-20)
            return (
                fft.rfft2(crop_lags(auto * weights, size)).real,
                fft.rfft2(crop_lags(cross * weights, size)),
                variance,
            )

        auto, cross, variance = map(
            np.concatenate, zip(*parallel_map(correlate, patches.chunks), strict=True)
        )
        weights = (variance / (variance.mean() + 1e-20) + 0.1) ** -0.8
        weights = (weights / (weights @ auto.mean((1, 2)) + 1e-12))[:, None, None]
        self.size, self._auto, self._cross = size, auto * weights, fft.irfft2(cross * weights, (size, size))
        self.patch_weights = self._auto.mean((1, 2))

    def evaluate(self, displacements: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The cost, and its gradient with respect to the kernels, as `sample_planes` gives it."""
        kernels = splat_kernels(displacements, weights, self.size)
        gradient = fft.irfft2(self._auto * fft.rfft2(kernels), kernels.shape[1:]) - self._cross
        return float((kernels * (gradient - self._cross)).sum(dtype=np.float64)) / 2, sample_planes(
            displacements, gradient
        )


def compute_directional_weights(residual_spectra: np.ndarray) -> np.ndarray:
    """Weights that are low where the residual's power exceeds its mean at that radial frequency.

    Long straight lines that were not predicted would otherwise add false tails along themselves.
    """
    power = ndimage.uniform_filter(
        compute_power(residual_spectra).sum(0), (0, 3, 3), mode=("wrap", "wrap", "mirror")
    )
    rings, averaging = _create_rings(residual_spectra.shape[-2])
    means = (averaging @ power.reshape(len(power), -1).T).T[:, rings] + 1e-20
    return (0.5 + 0.5 * power / means) ** -1.2


@cache
def _create_rings(size: int) -> tuple[np.ndarray, sparse.csr_array]:
    """The ring of each frequency of a real FFT, and the matrix that averages over each ring."""
    rings = np.rint(np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size)) * size / 2).astype(int)
    weights = (1 / np.bincount(rings.ravel())[rings.ravel()]).astype(np.float32)
    return rings, sparse.csr_array((weights, (rings.ravel(), np.arange(rings.size))))
