"""The sharp edges of section 3.4, from L0 deconvolution and a network instead of bilateral and shock filters.

The network corrects the L0 gradients, says where to rely on them, and rates the kernel.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from .._utils.tiles import compute_gradients, filter_tiles_box, get_laplacian_spectrum
from ..deconvolution.l0_gradient import deconvolve_l0, taper_edges
from ..deconvolution.wiener import filter_wiener
from ..networks.inference import compute_sigmoid, pack_features, run_network, shuffle_pixels
from .patches import PatchBatch


@dataclass(frozen=True, eq=False)
class LatentPatches:
    """Patches deconvolved with their `otf`. `contrast` is at half size; `features` are the network's input.

    `log_gain` is each patch's mean log of the Wiener filter's denominator, which falls as the blur grows.
    """

    otf: np.ndarray
    latent: np.ndarray
    residual: np.ndarray
    contrast: np.ndarray
    log_gain: np.ndarray
    features: np.ndarray


def deconvolve_patches(patches: PatchBatch, otf: np.ndarray) -> LatentPatches:
    tiles, laplacian = patches.tiles, get_laplacian_spectrum(patches.tiles.shape[1])
    energy, noise_variance = patches.energy[:, None, None], patches.noise[:, None, None] ** 2
    spectra = taper_edges(tiles, patches.spectra, otf, patches.margin)
    latent, residual = deconvolve_l0(spectra, otf, 1.5 * patches.energy)
    wiener, denominator = filter_wiener(spectra, otf, noise_variance / energy)
    smooth = fft.irfft2(spectra * np.exp(-12 * laplacian), overwrite_x=True)
    detail = tiles - smooth
    variance = filter_tiles_box(detail[:, ::2, ::2] ** 2 + detail[:, 1::2, 1::2] ** 2, 9) / 2
    variance += 2 * noise_variance + 0.1 * energy
    contrast, band_weights = np.sqrt(variance), 1 / (1 + 4 * laplacian)
    log_gain = (np.log(denominator) * band_weights).sum((1, 2)) / band_weights.sum()
    fine = (
        np.stack([latent - smooth, wiener - smooth, 4 * residual, detail], 1)
        * upsample(1 / contrast)[:, None]
    )
    coarse = [
        np.log(variance / energy) / 2,
        np.log(variance / noise_variance) / 4 - 1.2,
        patches.masks[:, ::2, ::2],
        4 * contrast / (np.abs(smooth[:, ::2, ::2]) + 2 * contrast),
        log_gain[:, None, None] + 2,
    ]
    return LatentPatches(
        otf,
        latent,
        residual,
        contrast,
        log_gain,
        pack_features(fine, np.stack(np.broadcast_arrays(*coarse), 1)),
    )


def predict_edges(patches: PatchBatch, latents: LatentPatches) -> tuple[np.ndarray, np.ndarray]:
    """The sharp scene's gradients, and their weights. They find a kernel from far off, but leave it thick."""
    outputs = run_network("edges", features=latents.features)[0]
    gain, *corrections = shuffle_pixels(outputs[:, :12]).swapaxes(0, 1)
    gradients = compute_gradients(latents.latent) * (1 + gain) + upsample(latents.contrast) * np.stack(
        corrections
    )
    return gradients, patches.masks * upsample(2 * compute_sigmoid(outputs[:, 12]))


def select_strong_edges(patches: PatchBatch, latents: LatentPatches) -> tuple[np.ndarray, np.ndarray]:
    """The same from the L0 gradients alone. They give a thin kernel, but only from a good start."""
    gradients = compute_gradients(latents.latent)
    return gradients * ((gradients * gradients).sum(0) > 2 * patches.energy[:, None, None]), patches.masks


def predict_log_error(patches: PatchBatch, latents: LatentPatches) -> np.ndarray:
    """For each patch, the log of the squared error that restoring with its kernel would leave."""
    border = max(0, patches.margin - 4) // 4 * 2  # The masks are almost zero this far in.
    inner = (slice(border, latents.features.shape[-1] - border),) * 2
    weights = patches.masks[:, ::2, ::2][:, *inner] ** 2
    log_errors = run_network("edges", features=latents.features[..., *inner])[0][:, 13]
    return (log_errors * weights).sum((1, 2)) / (weights.sum((1, 2)) + 1e-20)


def upsample(tiles: np.ndarray) -> np.ndarray:
    return tiles.repeat(2, 2).repeat(2, 1)
