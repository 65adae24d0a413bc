"""Quick deconvolution of a whole image, tile by tile, as if all of it were at one depth."""

import numpy as np
from scipy import fft
from skimage.util import view_as_windows

from .._utils.tiles import compute_power, get_fft_size, get_laplacian_spectrum
from ..model.camera_motion import Motion, convert_to_points
from ..model.psf import splat_kernels
from .l0_gradient import deconvolve_l0, taper_edges


def filter_wiener(
    spectra: np.ndarray, otf: np.ndarray, noise_ratio: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The deconvolved tiles and the filter's denominator. `noise_ratio` is relative to gradient variance."""
    denominator = compute_power(otf) + (0.004 + noise_ratio) * get_laplacian_spectrum(spectra.shape[1])
    return fft.irfft2(spectra * otf.conj() * (1 / denominator), overwrite_x=True), denominator


def deconvolve_at_depth(
    gray: np.ndarray, noise: float, motion: Motion, inverse_depth: float, with_l0: bool
) -> list[np.ndarray]:
    """The Wiener estimate and, `with_l0`, also the L0 estimate and its residual."""
    margin = int(np.abs(motion.compute_displacements(np.zeros((1, 2)), inverse_depth)).max()) + 6
    size = get_fft_size(2 * margin + max(72, 2 * margin))
    core = size - 2 * margin
    counts = [-(-length // core) for length in gray.shape]
    padding = [
        (margin, count * core - length + margin) for count, length in zip(counts, gray.shape, strict=True)
    ]
    tiles = view_as_windows(np.pad(gray, padding, "edge"), size, core).reshape(-1, size, size)
    rows, columns = (np.indices(counts).reshape(2, -1) + 0.5) * core
    points = convert_to_points(rows, columns, gray.shape)
    otf = fft.rfft2(splat_kernels(motion.compute_displacements(points, inverse_depth), motion.weights, size))
    spectra = taper_edges(tiles, fft.rfft2(tiles), otf, margin)
    energy = float(np.mean(np.diff(gray, axis=0) ** 2) + np.mean(np.diff(gray, axis=1) ** 2)) + 1e-9
    parts = [filter_wiener(spectra, otf, 0.3 * noise**2 / energy)[0]]
    if with_l0:
        parts += deconvolve_l0(spectra, otf, np.full(len(tiles), 0.3 * energy + 4 * noise**2))
    cores = (part[:, margin:-margin, margin:-margin].reshape(*counts, core, core) for part in parts)
    return [part.swapaxes(1, 2).reshape(counts[0] * core, -1)[: len(gray), : gray.shape[1]] for part in cores]
