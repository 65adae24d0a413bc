"""The blur operator's inner loops: sparse kernels, one to each block of each layer."""

from typing import NamedTuple

import numpy as np

from .._utils.jit import jit
from .._utils.simd import WIDTH, add_product, broadcast, load, store, zeros

BLOCK_SIZE = WIDTH  # Each layer has one kernel in each block of this many pixels a side.


class SparsePSFBlocks(NamedTuple):
    """The blocks that each layer reaches, with their sparse kernels. Positions are flat indices.

    The taps of a kernel are in column-major order.
    """

    layer_starts: np.ndarray
    corners: np.ndarray
    tap_starts: np.ndarray
    tap_offsets: np.ndarray
    tap_weights: np.ndarray
    gains: np.ndarray
    labels: np.ndarray
    softness_taps: np.ndarray
    stride: int


@jit
def apply_forward(
    blocks: SparsePSFBlocks, sharp: np.ndarray, blurred: np.ndarray, scratch: np.ndarray
) -> None:
    soft, masked, labels = scratch[0], scratch[1], blocks.labels
    _apply_softness(blocks, sharp, soft)
    _fill_with_zeros(blurred)
    for layer in range(len(blocks.layer_starts) - 1):
        block_count = blocks.layer_starts[layer + 1] - blocks.layer_starts[layer]
        if block_count == len(blocks.corners):  # No other layer is within reach, so none is masked.
            gather_layer(blocks, layer, soft, blurred)
        elif block_count:
            for i in range(len(masked)):
                masked[i] = soft[i] * np.float32(labels[i] == layer)
            gather_layer(blocks, layer, masked, blurred)


@jit
def apply_adjoint(
    blocks: SparsePSFBlocks, blurred: np.ndarray, sharp: np.ndarray, scratch: np.ndarray
) -> None:
    soft, masked, labels = scratch[0], scratch[1], blocks.labels
    _fill_with_zeros(soft)
    for layer in range(len(blocks.layer_starts) - 1):
        block_count = blocks.layer_starts[layer + 1] - blocks.layer_starts[layer]
        if block_count == len(blocks.corners):
            _scatter_layer(blocks, layer, blurred, soft)
        elif block_count:
            _fill_with_zeros(masked)
            _scatter_layer(blocks, layer, blurred, masked)
            for i in range(len(masked)):
                soft[i] += masked[i] * np.float32(labels[i] == layer)
    _apply_softness(blocks, soft, sharp)


@jit
def _apply_softness(blocks: SparsePSFBlocks, source: np.ndarray, target: np.ndarray) -> None:
    """A symmetric filter with zero padding, so it is its own adjoint. Each row stays in the cache."""
    taps, width, radius = blocks.softness_taps, blocks.stride, len(blocks.softness_taps) // 2
    padded = np.zeros(width + 2 * radius, np.float32)
    row = padded[radius : radius + width]
    for start in range(0, len(source), width):
        output = target[start : start + width]
        _fill_with_zeros(row)
        for tap in range(len(taps)):
            offset = start + (tap - radius) * width
            if 0 <= offset < len(source):
                _add_scaled(row, taps[tap], source[offset:])
        _fill_with_zeros(output)
        for tap in range(len(taps)):
            _add_scaled(output, taps[tap], padded[tap:])


@jit
def _fill_with_zeros(target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = 0


@jit
def _add_scaled(target: np.ndarray, weight: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += weight * source[i]


@jit
def gather_layer(blocks: SparsePSFBlocks, layer: int, source: np.ndarray, target: np.ndarray) -> None:
    stride, offsets, weights, gains = blocks.stride, blocks.tap_offsets, blocks.tap_weights, blocks.gains
    for index in range(blocks.layer_starts[layer], blocks.layer_starts[layer + 1]):
        for row in range(0, BLOCK_SIZE, 4):
            corner = blocks.corners[index] + row * stride
            a = b = c = d = zeros()
            for tap in range(np.uintp(blocks.tap_starts[index]), np.uintp(blocks.tap_starts[index + 1])):
                position, weight = corner + offsets[tap], broadcast(weights[tap])
                a = add_product(a, weight, load(source, position))
                b = add_product(b, weight, load(source, position + stride))
                c = add_product(c, weight, load(source, position + 2 * stride))
                d = add_product(d, weight, load(source, position + 3 * stride))
            gain = (index * BLOCK_SIZE + row) * BLOCK_SIZE
            for sums in (a, b, c, d):
                store(target, corner, add_product(load(target, corner), sums, load(gains, gain)))
                corner, gain = corner + stride, gain + BLOCK_SIZE


@jit
def _scatter_layer(blocks: SparsePSFBlocks, layer: int, source: np.ndarray, target: np.ndarray) -> None:
    stride, offsets, weights, gains = blocks.stride, blocks.tap_offsets, blocks.tap_weights, blocks.gains
    block, run = np.empty(BLOCK_SIZE * BLOCK_SIZE, np.float32), np.empty(4, np.float32)
    for index in range(blocks.layer_starts[layer], blocks.layer_starts[layer + 1]):
        corner, tap, end = blocks.corners[index], blocks.tap_starts[index], blocks.tap_starts[index + 1]
        for row in range(BLOCK_SIZE):
            gain = load(gains, (index * BLOCK_SIZE + row) * BLOCK_SIZE)
            store(block, row * BLOCK_SIZE, add_product(zeros(), gain, load(source, corner + row * stride)))
        while tap < end:  # Stores are the cost here, so up to four taps of one column share theirs.
            first, count = offsets[tap], 0
            for step in range(4):
                is_adjacent = count == step and tap < end and offsets[tap] == first - step * stride
                run[step] = weights[tap] if is_adjacent else 0
                tap, count = tap + is_adjacent, count + is_adjacent
            w0, w1, w2, w3 = broadcast(run[0]), broadcast(run[1]), broadcast(run[2]), broadcast(run[3])
            b = c = d = zeros()
            for row in range(BLOCK_SIZE - 1, -count, -1):
                a = load(block, row * BLOCK_SIZE) if row >= 0 else zeros()
                position = corner + first + row * stride
                total = add_product(add_product(load(target, position), w0, a), w1, b)
                store(target, position, add_product(add_product(total, w2, c), w3, d))
                b, c, d = a, b, c
