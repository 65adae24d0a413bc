"""The sparse prior's proximal operator: sliding-window DCT shrinkage (Yu and Sapiro 2011)."""

import numpy as np
from scipy import fft

from .._utils.jit import jit

BLOCK_SIZE, STRIDE = 8, 4
_BASIS = np.ascontiguousarray(fft.dct(np.eye(BLOCK_SIZE), axis=0, norm="ortho"), np.float32)
_OPPONENT = np.ascontiguousarray(fft.dct(np.eye(3), axis=0, norm="ortho"), np.float32)
CHROMA_GAIN = 1.25


def denoise_dct(planes: np.ndarray, sigma: float, phase: int) -> np.ndarray:
    """Remove white noise. Blocks start at every column, and on rows `phase` plus multiples of `STRIDE`."""
    color_basis = _OPPONENT if len(planes) == 3 else np.ones((1, 1), np.float32)
    mixed = np.tensordot(color_basis, planes, 1)
    for index, plane in enumerate(mixed):
        threshold = np.float32(2.2 * sigma * (CHROMA_GAIN if index else 1))
        _shrink_blocks(plane, _BASIS, threshold, phase % STRIDE)
    return np.tensordot(color_basis.T, mixed, 1)


@jit
def _shrink_blocks(plane: np.ndarray, basis: np.ndarray, threshold: float, phase: int) -> None:
    height, width = plane.shape
    count, overlap = width - BLOCK_SIZE + 1, BLOCK_SIZE - 1
    total, weights = np.zeros((height, width), np.float32), np.zeros((height, width), np.float32)
    strip, spread = np.empty((BLOCK_SIZE, width), np.float32), np.empty(width, np.float32)
    bands = np.zeros((BLOCK_SIZE, BLOCK_SIZE, width + overlap), np.float32)
    block_weights = np.zeros(width + overlap, np.float32)
    sparsity, pixels, one = block_weights[overlap:], plane.ravel(), np.float32(1)
    threshold_power = threshold**4
    for top in range(phase, height - overlap, STRIDE):
        for x in range(count):
            sparsity[x] = 0
        for u in range(BLOCK_SIZE):
            _apply_taps(strip[u], pixels[top * width :], width, basis[u], width)
            for v in range(BLOCK_SIZE):
                band = bands[u, v, overlap:]
                _apply_taps(band, strip[u], np.intp(1), basis[v], count)
                limit = threshold_power if u + v else np.float32(0)
                for x in range(count):
                    power = band[x] * band[x] * band[x] * band[x] + np.float32(1e-24)
                    gain = power / (power + limit)
                    band[x] *= gain
                    sparsity[x] += gain * gain
        for x in range(count):
            sparsity[x] = one / sparsity[x]  # Sparse blocks ring least, so they count most.
        for u in range(BLOCK_SIZE):
            row = strip[u]
            for x in range(width):
                row[x] = 0
            for v in range(BLOCK_SIZE):
                band = bands[u, v, overlap:]
                for x in range(count):
                    band[x] *= sparsity[x]
                _apply_taps(spread, bands[u, v], np.intp(1), basis[v], width)
                sign = -one if v % 2 else one  # Odd cosines reverse their sign when mirrored.
                for x in range(width):
                    row[x] += sign * spread[x]
        for y in range(BLOCK_SIZE):
            _apply_taps(spread, strip.ravel(), width, basis[:, y].copy(), width)
            row = total[top + y]
            for x in range(width):
                row[x] += spread[x]
        _apply_taps(spread, block_weights, np.intp(1), np.ones(BLOCK_SIZE, np.float32), width)
        for y in range(BLOCK_SIZE):
            row = weights[top + y]
            for x in range(width):
                row[x] += spread[x]
    sums, counts, tiny = total.ravel(), weights.ravel(), np.float32(1e-9)
    for i in range(len(pixels)):
        pixels[i] = (sums[i] + tiny * pixels[i]) / (counts[i] + tiny)


@jit
def _apply_taps(out: np.ndarray, source: np.ndarray, step: int, taps: np.ndarray, count: int) -> None:
    """out[x] = the sum over i of taps[i] * source[x + i * step], for eight taps."""
    t0, t1, t2, t3, t4, t5, t6, t7 = taps[0], taps[1], taps[2], taps[3], taps[4], taps[5], taps[6], taps[7]
    s1, s2, s3, s4 = source[step:], source[2 * step :], source[3 * step :], source[4 * step :]
    s5, s6, s7 = source[5 * step :], source[6 * step :], source[7 * step :]
    for x in range(count):
        first = t0 * source[x] + t1 * s1[x] + t2 * s2[x] + t3 * s3[x]
        out[x] = first + t4 * s4[x] + t5 * s5[x] + t6 * s6[x] + t7 * s7[x]
