"""A trajectory's squared OTF, |sum_j w_j exp(i f . m_j)|^2, as separable matrix products, and its gradient.

Arrays have sixteen blurs on their last axis, one to a vector lane. Frequencies form a grid of
(2, n, n): x and y from zero upwards, with y positive in the first half and negative in the second.
"""

import numpy as np

from .._utils.jit import jit
from .._utils.simd import (
    REGISTER_WIDTH,
    WIDTH,
    add_pair,
    add_product,
    allocate_aligned,
    broadcast,
    load,
    load_register,
    store,
    zero_register,
    zeros,
)

CSRMatrix = tuple[np.ndarray, np.ndarray, np.ndarray]  # Row starts, columns and values.


@jit
def compute_otf_power(
    base_waves: np.ndarray,
    roots: np.ndarray,
    n: int,
    sums: np.ndarray,
    window: CSRMatrix,
    floor: np.ndarray,
    smoothed: np.ndarray,
) -> None:
    """Fill `smoothed` (groups, kept, lanes) with `window` @ power + `floor` (groups, kept).

    `sums` (groups, 4, n * n * lanes) is filled for `compute_otf_power_gradient`.
    `base_waves` (groups, cos or sin, axis, poses * lanes) holds the waves at the lowest frequency, and
    `roots` the square roots of the poses' weights. `n` is even.
    """
    waves, rows, poses, y_rows, x_rows = _allocate_workspace(base_waves.shape[-1], n)
    power = allocate_aligned(sums[0].size // 2)
    for group in range(len(base_waves)):
        _fill_waves(base_waves[group], roots, waves)
        _multiply_matrices(
            (waves[1].ravel(), rows, poses),
            (waves[0].ravel(), rows, poses),
            (sums[group].ravel(), y_rows, x_rows),
        )
        cc, cs, sc, ss = sums[group, 0], sums[group, 1], sums[group, 2], sums[group, 3]
        for half in range(2):
            out, sign = power.reshape(2, -1)[half], np.float32(1 - 2 * half)
            for i in range(len(out)):
                real, imaginary = cc[i] - sign * ss[i], sc[i] + sign * cs[i]
                out[i] = real * real + imaginary * imaginary
        out = smoothed[group].ravel()
        _multiply_sparse(window, power, out)
        for kept in range(floor.shape[1]):
            store(
                out,
                kept * WIDTH,
                add_product(load(out, kept * WIDTH), broadcast(floor[group, kept]), broadcast(1)),
            )


@jit
def compute_otf_power_gradient(
    base_waves: np.ndarray,
    roots: np.ndarray,
    n: int,
    sums: np.ndarray,
    window_transpose: CSRMatrix,
    power_gradients: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """From a cost's gradient with respect to `smoothed`, fill `gradients` (groups, axis, poses * lanes).

    It holds the gradient with respect to the phases.
    `window_transpose` is the window's transpose. The number of poses is a multiple of four.
    """
    waves, rows, poses, y_rows, x_rows = _allocate_workspace(base_waves.shape[-1], n)
    sum_gradients = allocate_aligned(sums[0].size).reshape(4, -1)
    wave_gradients = allocate_aligned(waves[0].size).reshape(2 * n, -1)
    unsmoothed = allocate_aligned(sums[0].size // 2)
    upper, lower = unsmoothed[: len(unsmoothed) // 2], unsmoothed[len(unsmoothed) // 2 :]
    for group in range(len(base_waves)):
        _fill_waves(base_waves[group], roots, waves)
        _multiply_sparse(window_transpose, power_gradients[group].ravel(), unsmoothed)
        for part in range(4):
            own, other, sum_gradient = sums[group, part], sums[group, 3 - part], sum_gradients[part]
            sign = np.float32(1 if 0 < part < 3 else -1)
            for i in range(len(sum_gradient)):
                sum_gradient[i] = (upper[i] + lower[i]) * own[i] + sign * (upper[i] - lower[i]) * other[i]
        for axis in range(2):
            kept, summed = (y_rows, x_rows) if axis else (x_rows, y_rows)
            _multiply_matrices(
                (sum_gradients.ravel(), kept, summed),
                (waves[1 - axis].ravel(), poses, rows),
                (wave_gradients.ravel(), rows, poses),
            )
            total = gradients[group, axis]
            for i in range(len(total)):
                total[i] = 0
            for u in range(1, n):
                cos, sin, factor = waves[axis, 2 * u], waves[axis, 2 * u + 1], np.float32(2 * u)
                by_cos, by_sin = wave_gradients[2 * u], wave_gradients[2 * u + 1]
                for i in range(len(total)):
                    total[i] += factor * (by_sin[i] * cos[i] - by_cos[i] * sin[i])


@jit
def _allocate_workspace(length: int, n: int) -> tuple[np.ndarray, ...]:
    """A buffer for the waves; the offsets of its rows and poses; and those of the sums' y and x rows."""
    stride, rows = length + WIDTH, np.empty((3, 2 * n), np.intp)  # The gap keeps rows out of one cache set.
    for row in range(2 * n):
        rows[0, row] = row * stride
        rows[1, row] = (row % 2 * 2 * n + row // 2) * n * WIDTH
        rows[2, row] = (row % 2 * n * n + row // 2) * WIDTH
    return (
        allocate_aligned(4 * n * stride).reshape(2, 2 * n, stride),
        rows[0],
        np.arange(0, length, WIDTH),
        rows[1],
        rows[2],
    )


@jit
def _fill_waves(base_waves: np.ndarray, roots: np.ndarray, waves: np.ndarray) -> None:
    """Fill each axis's rows with the cosine and sine of every frequency in turn."""
    for axis in range(2):
        cos1, sin1, cos, sin = base_waves[0, axis], base_waves[1, axis], waves[axis, 0], waves[axis, 1]
        for i in range(len(roots)):
            cos[i], sin[i] = roots[i], 0
        for row in range(2, waves.shape[1], 2):
            cos, sin = waves[axis, row - 2], waves[axis, row - 1]
            next_cos, next_sin = waves[axis, row], waves[axis, row + 1]
            for i in range(len(roots)):
                next_cos[i] = cos[i] * cos1[i] - sin[i] * sin1[i]
                next_sin[i] = sin[i] * cos1[i] + cos[i] * sin1[i]


@jit
def _multiply_matrices(left: tuple, right: tuple, result: tuple) -> None:
    """result = left @ right.T in every lane. A matrix is its data, row offsets and column offsets."""
    (a, a_rows, a_columns), (b, b_rows, b_columns), (c, c_rows, c_columns) = left, right, result
    for i in range(0, len(a_rows), 4):
        a0, a1, a2, a3 = a_rows[i], a_rows[i + 1], a_rows[i + 2], a_rows[i + 3]
        for j in range(0, len(b_rows), 2):
            for lane in range(0, WIDTH, REGISTER_WIDTH):
                b0, b1 = b_rows[j], b_rows[j + 1]
                s0 = s1 = s2 = s3 = (zero_register(), zero_register())
                for k in range(len(a_columns)):
                    at, bt = a_columns[k] + lane, b_columns[k] + lane
                    pair = (load_register(b, b0 + bt), load_register(b, b1 + bt))
                    s0 = add_pair(s0, load_register(a, a0 + at), pair)
                    s1 = add_pair(s1, load_register(a, a1 + at), pair)
                    s2 = add_pair(s2, load_register(a, a2 + at), pair)
                    s3 = add_pair(s3, load_register(a, a3 + at), pair)
                for p, sums in enumerate((s0, s1, s2, s3)):
                    store(c, c_rows[i + p] + c_columns[j] + lane, sums[0])
                    store(c, c_rows[i + p] + c_columns[j + 1] + lane, sums[1])


@jit
def _multiply_sparse(matrix: CSRMatrix, source: np.ndarray, target: np.ndarray) -> None:
    """target = matrix @ source, in every lane."""
    starts, columns, values = matrix
    for row in range(len(starts) - 1):
        total = zeros()
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            total = add_product(total, broadcast(values[entry]), load(source, columns[entry] * WIDTH))
        store(target, row * WIDTH, total)
