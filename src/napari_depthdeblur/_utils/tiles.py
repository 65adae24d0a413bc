"""Operations on stacks of square tiles (tiles, size, size), with periodic boundaries."""

from functools import cache

import numpy as np
from scipy import fft, ndimage

from .jit import jit


@jit
def compute_gradients(tiles: np.ndarray) -> np.ndarray:
    """(2, tiles, size, size): circular forward differences along x and y."""
    count, size, _ = tiles.shape
    out = np.empty((2, count, size, size), np.float32)
    for tile in range(count):
        for y in range(size):
            row, below = tiles[tile, y], tiles[tile, (y + 1) % size]
            along_x, along_y = out[0, tile, y], out[1, tile, y]
            for x in range(size - 1):
                along_x[x] = row[x + 1] - row[x]
            along_x[size - 1] = row[0] - row[size - 1]
            for x in range(size):
                along_y[x] = below[x] - row[x]
    return out


def compute_squared_gradients(tiles: np.ndarray) -> np.ndarray:
    gradients = compute_gradients(tiles)
    return np.einsum("atyx,atyx->tyx", gradients, gradients)


def compute_power(spectra: np.ndarray) -> np.ndarray:
    return np.square(np.abs(spectra))


@cache
def get_laplacian_spectrum(size: int) -> np.ndarray:
    """The power that `compute_gradients` passes at each frequency of a real FFT."""
    rows, columns = (2 - 2 * np.cos(2 * np.pi * f) for f in (fft.fftfreq(size), fft.rfftfreq(size)))
    return (rows[:, None] + columns).astype(np.float32)


def get_fft_size(minimum: float) -> int:
    """A fast, even FFT length."""
    return 2 * fft.next_fast_len(int(np.ceil(minimum / 2)), real=True)


def create_taper(size: int, start: float, width: float) -> np.ndarray:
    """A 1-D window that is zero within `start` of either end, and rises to one over `width`."""
    inward = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
    return (np.sin(np.pi / 2 * ((inward - start) / width).clip(0, 1)) ** 2).astype(np.float32)


def filter_tiles_box(tiles: np.ndarray, width: int) -> np.ndarray:
    return _filter_tiles(tiles, (1 / width,) * width)


def filter_tiles_gaussian(tiles: np.ndarray, sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-int(2.5 * sigma + 0.5), int(2.5 * sigma + 0.5) + 1) / sigma) ** 2)
    return _filter_tiles(tiles, tuple(taps / taps.sum()))


def _filter_tiles(tiles: np.ndarray, taps: tuple[float, ...]) -> np.ndarray:
    """On tiles this small, two matrix products beat a sliding window."""
    matrix = _create_filter_matrix(tiles.shape[-1], taps)
    return matrix @ (tiles.reshape(-1, len(matrix)) @ matrix.T).reshape(tiles.shape)


@cache
def _create_filter_matrix(size: int, taps: tuple[float, ...]) -> np.ndarray:
    return ndimage.correlate1d(np.eye(size, dtype=np.float32), taps, axis=0)


def crop_lags(spectra: np.ndarray, size: int) -> np.ndarray:
    """The correlations whose real FFTs are `spectra`, cut to `size` lags. Zero lag stays at [0, 0]."""
    lags = fft.fftfreq(size, 1 / size).astype(int)
    full = spectra.shape[-2]
    return fft.irfft(fft.ifft(spectra, axis=-2)[..., lags, :], full, axis=-1)[..., lags]
