"""The latent tiles of equations (15) and (16), with an L0 gradient prior (Xu, Zheng and Jia 2013).

Half-quadratic splitting minimises ||k * x - y||^2 + sparsity * ||gradient x||_0.
"""

import numpy as np
from scipy import fft

from .._utils.jit import jit
from .._utils.tiles import compute_power, create_taper, get_laplacian_spectrum


def taper_edges(tiles: np.ndarray, spectra: np.ndarray, otf: np.ndarray, margin: int) -> np.ndarray:
    """The tiles' real FFTs, `spectra`, changed so that opposite sides meet in a blurred edge."""
    size = tiles.shape[-1]
    window = create_taper(size, 0, margin)
    wrapped = fft.irfft2(spectra * otf * (1 / (1 + get_laplacian_spectrum(size))), overwrite_x=True)
    wrapped += np.outer(window, window) * (tiles - wrapped)
    return fft.rfft2(wrapped)


def deconvolve_l0(
    observed: np.ndarray, otf: np.ndarray, sparsity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The latent tiles and their residuals, from the real FFTs of tiles and kernels.

    `sparsity` is the penalty on an edge pixel.
    """
    laplacian = get_laplacian_spectrum(observed.shape[1])
    backprojection = observed * otf.conj()
    otf_power = compute_power(otf)

    def solve_quadratic(divergence: np.ndarray, coupling: float) -> np.ndarray:
        _solve_spectra(
            divergence.view(np.float32),
            backprojection.view(np.float32),
            otf_power,
            laplacian,
            np.float32(coupling),
        )
        return divergence

    spectrum = solve_quadratic(np.zeros_like(backprojection), 0.05)
    for coupling in (0.17, 0.6, 2.2, 8):
        latent = fft.irfft2(spectrum, overwrite_x=True)
        spectrum = solve_quadratic(
            fft.rfft2(_threshold_gradients(latent, np.float32(sparsity / coupling))), coupling
        )
    residual = fft.irfft2(observed - otf * spectrum, overwrite_x=True)
    return fft.irfft2(spectrum, overwrite_x=True), residual


@jit
def _threshold_gradients(latent: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The negative divergence of the gradients whose square passes the threshold."""
    size = latent.shape[1]
    out = np.empty_like(latent)
    along_x, along_y = np.zeros((size, size + 1), np.float32), np.empty((size, size), np.float32)
    for tile in range(len(latent)):
        threshold = thresholds[tile]
        for y in range(size):
            row, below, dx, dy = latent[tile, y], latent[tile, (y + 1) % size], along_x[y, 1:], along_y[y]
            for x in range(size - 1):
                dx[x] = row[x + 1] - row[x]
            dx[size - 1] = row[0] - row[size - 1]
            for x in range(size):
                difference = below[x] - row[x]
                strong = np.float32(dx[x] * dx[x] + difference * difference > threshold)
                dx[x], dy[x] = dx[x] * strong, difference * strong
            along_x[y, 0] = dx[size - 1]
        for y in range(size):
            row, dx, dy, above = out[tile, y], along_x[y], along_y[y], along_y[y - 1]
            for x in range(size):
                row[x] = dx[x] - dx[x + 1] + above[x] - dy[x]
    return out


@jit
def _solve_spectra(
    divergence: np.ndarray,
    backprojection: np.ndarray,
    otf_power: np.ndarray,
    laplacian: np.ndarray,
    coupling: float,
) -> None:
    """divergence = (backprojection + coupling * divergence) / (otf_power + coupling * laplacian).

    The arrays hold interleaved complex values.
    """
    smooth = laplacian.ravel()
    for tile in range(len(divergence)):
        out, data, power = divergence[tile].ravel(), backprojection[tile].ravel(), otf_power[tile].ravel()
        for i in range(len(smooth)):
            scale = np.float32(1) / (power[i] + coupling * smooth[i])
            out[2 * i] = (data[2 * i] + coupling * out[2 * i]) * scale
            out[2 * i + 1] = (data[2 * i + 1] + coupling * out[2 * i + 1]) * scale
