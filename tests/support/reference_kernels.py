"""Plain equivalents of the SIMD kernels, with the same signatures. `benchmarks/simd.py` times them too."""

import numba
import numpy as np
from scipy import sparse

from napari_depthdeblur._utils.simd import WIDTH
from napari_depthdeblur.model.sparse_psf import BLOCK_SIZE

compile_loop = numba.njit(nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"})


def compute_otf_power(base_waves, roots, n, sums, window, floor, smoothed):
    x_waves, y_waves = _compute_waves(base_waves, roots, n)
    otf = np.matmul(y_waves, x_waves.mT, out=_view_otf(sums, n))
    power = np.square(np.abs(otf)).reshape(len(otf), WIDTH, -1)
    smoothed[:] = _multiply_sparse(window, power).mT + floor[..., None]


def compute_otf_power_gradient(base_waves, roots, n, sums, window_transpose, power_gradients, gradients):
    (x_waves, y_waves), otf = _compute_waves(base_waves, roots, n), _view_otf(sums, n)
    by_otf = _multiply_sparse(window_transpose, power_gradients.mT).reshape(otf.shape) * otf.conj()
    x_indices = np.arange(n, dtype=np.float32)
    for axis, indices in enumerate([x_indices, np.r_[x_indices, -x_indices][:, None]]):
        by_phase = -2 * ((by_otf * indices) @ x_waves * y_waves).imag.sum(2)
        gradients[:, axis] = by_phase.mT.reshape(len(otf), -1)


def _compute_waves(base_waves, roots, n):
    """(groups, lanes, frequencies, poses) for x, and for positive and then negative y."""
    base = (base_waves[:, 0] + 1j * base_waves[:, 1]).reshape(len(base_waves), 2, -1, WIDTH).mT.copy()
    waves = np.empty((n, *base.shape), np.complex64)
    waves[0] = roots.reshape(-1, WIDTH).T
    for index in range(1, n):
        np.multiply(waves[index - 1], base, out=waves[index])
    x_waves, y_waves = waves.transpose(2, 1, 3, 0, 4)
    return x_waves, np.concatenate([y_waves, y_waves.conj()], 2)


def _view_otf(sums, n):
    return sums.view(np.complex64).reshape(len(sums), WIDTH, 2 * n, n)


def _multiply_sparse(matrix, vectors):
    """`matrix` times each vector along the last axis."""
    (starts, columns, values), length = matrix, vectors.shape[-1]
    matrix = sparse.csr_array((values, columns, starts), (len(starts) - 1, length))
    return (matrix @ vectors.reshape(-1, length).T).T.reshape(*vectors.shape[:-1], -1)


# Unsigned indices spare numba the check for negative ones, so that LLVM can vectorise the innermost loops.
@compile_loop
def gather_layer(blocks, layer, source, target):
    sums, offsets, weights = np.empty(BLOCK_SIZE, np.float32), blocks.tap_offsets, blocks.tap_weights
    for index in range(blocks.layer_starts[layer], blocks.layer_starts[layer + 1]):
        for row in range(BLOCK_SIZE):
            corner = blocks.corners[index] + row * blocks.stride
            gain = (index * BLOCK_SIZE + row) * BLOCK_SIZE
            sums[:] = 0
            for tap in range(blocks.tap_starts[index], blocks.tap_starts[index + 1]):
                start, weight = corner + offsets[tap], weights[tap]
                for column in range(BLOCK_SIZE):
                    sums[column] += weight * source[np.uintp(start + column)]
            for column in range(BLOCK_SIZE):
                target[np.uintp(corner + column)] += sums[column] * blocks.gains[np.uintp(gain + column)]


@compile_loop
def scatter_layer(blocks, layer, source, target):
    values, offsets, weights = np.empty(BLOCK_SIZE, np.float32), blocks.tap_offsets, blocks.tap_weights
    for index in range(blocks.layer_starts[layer], blocks.layer_starts[layer + 1]):
        for row in range(BLOCK_SIZE):
            corner = blocks.corners[index] + row * blocks.stride
            gain = (index * BLOCK_SIZE + row) * BLOCK_SIZE
            for column in range(BLOCK_SIZE):
                values[column] = source[np.uintp(corner + column)] * blocks.gains[np.uintp(gain + column)]
            for tap in range(blocks.tap_starts[index], blocks.tap_starts[index + 1]):
                start, weight = corner + offsets[tap], weights[tap]
                for column in range(BLOCK_SIZE):
                    target[np.uintp(start + column)] += weight * values[column]
