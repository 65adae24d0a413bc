"""The blur of a layered scene under one camera motion: equations (1) and (3), with occlusion.

    A x = sum over layers l of  G_l K_l M_l S x

`S` applies the softness, `M_l` masks layer l, and `K_l` convolves each block with its own sparse kernel. The
diagonal `G_l` composites the layer under the nearer ones, where (3) sums disjoint regions.
"""

import numpy as np
from scipy import ndimage

from .._utils.resampling import Window, crop_padded
from .camera_motion import Motion, convert_to_points
from .psf import create_gaussian_taps, splat_centered_kernels
from .scene import LayeredScene
from .sparse_psf import BLOCK_SIZE, SparsePSFBlocks, apply_adjoint, apply_forward, gather_layer

MIN_TAP = 0.003  # Relative to a kernel's largest.


class BlurOperator:
    """A linear operator on one window of the image, with an exact adjoint.

    Light enters from beyond the window, so both sides of the operator are planes on a larger `canvas`, in
    which the window is `inside`. The blurred canvas is zero except where it is `covered`.
    """

    def __init__(self, motion: Motion, scene: LayeredScene, window: Window) -> None:
        radius = scene.compute_max_displacement(motion)
        taps = create_gaussian_taps(motion.softness) if motion.softness else np.ones(1, np.float32)
        self.margin = margin = -(-(radius + len(taps) // 2) // 8) * 8
        sizes = [part.stop - part.start for part in window]
        height, width = self.shape = tuple(-(-size // BLOCK_SIZE) * BLOCK_SIZE + 2 * margin for size in sizes)
        top, left = (part.start - margin for part in window)
        self.canvas = slice(top, top + height), slice(left, left + width)
        self.inside = slice(margin, margin + sizes[0]), slice(margin, margin + sizes[1])
        order = crop_padded(scene.order, self.canvas).astype(np.uint8)

        corners, parts, self.radius = [], [], np.zeros(self.shape, np.float32)
        for layer in range(int(order.max()) + 1):
            rows, columns = _find_blocks(order == layer, margin, radius)
            points = convert_to_points(rows + top, columns + left, scene.order.shape) + (BLOCK_SIZE - 1) / 2
            displacements = motion.compute_displacements(points, scene.sample_field(layer, points))
            is_occluded = ndimage.maximum_filter(order[::4, ::4] > layer, BLOCK_SIZE // 4)
            is_occluded = is_occluded[(rows + BLOCK_SIZE // 2) // 4, (columns + BLOCK_SIZE // 2) // 4]
            corners.append(rows * width + columns)
            chunk_size = max(1, 2**20 // (2 * radius + 1) ** 2)
            for chunk in (slice(start, start + chunk_size) for start in range(0, len(rows), chunk_size)):
                parts.append(
                    _sparsify(displacements[chunk], motion.weights, is_occluded[chunk], radius, width)
                )
            if len(rows):
                self.radius[order == layer] = np.sqrt(((displacements**2).sum(2) @ motion.weights).mean())
        counts, offsets, weights = map(np.concatenate, zip(*parts, strict=True))
        self.blocks = SparsePSFBlocks(
            layer_starts=np.cumsum([0, *map(len, corners)]),
            corners=np.concatenate(corners),
            tap_starts=np.append(0, counts.cumsum()),
            tap_offsets=offsets.astype(np.int32),
            tap_weights=weights,
            gains=np.ones(len(counts) * BLOCK_SIZE**2, np.float32),
            labels=order.ravel(),
            softness_taps=taps,
            stride=width,
        )
        self._set_occlusion_gains()

    def apply(self, sharp: np.ndarray) -> np.ndarray:
        blurred = np.empty(self.shape, np.float32)
        apply_forward(self.blocks, sharp.ravel(), blurred.ravel(), np.empty((2, blurred.size), np.float32))
        return blurred

    def apply_adjoint(self, blurred: np.ndarray) -> np.ndarray:
        sharp = np.empty(self.shape, np.float32)
        apply_adjoint(self.blocks, blurred.ravel(), sharp.ravel(), np.empty((2, sharp.size), np.float32))
        return sharp

    def _set_occlusion_gains(self) -> None:
        """A layer continues behind the nearer ones, with the colour of its visible pixels nearby."""
        blocks = self.blocks
        gains = blocks.gains.reshape(-1, BLOCK_SIZE**2)
        offsets = (np.arange(BLOCK_SIZE)[:, None] * blocks.stride + np.arange(BLOCK_SIZE)).ravel()
        opacity = np.zeros(blocks.labels.size, np.float32)

        def blur_mask(mask: np.ndarray, layer: int) -> np.ndarray:
            blurred = np.zeros_like(opacity)
            gather_layer(blocks, layer, mask.astype(np.float32), blurred)
            return blurred

        for layer in reversed(range(len(blocks.layer_starts) - 1)):
            own = slice(*blocks.layer_starts[layer : layer + 2])
            pixels = blocks.corners[own, None] + offsets
            visible, behind = (
                blur_mask(m, layer)[pixels] for m in (blocks.labels == layer, blocks.labels <= layer)
            )
            gains[own] = ((1 - opacity[pixels]).clip(0) + 0.001) / (behind + 0.001)
            opacity[pixels] += gains[own] * visible
        scale = np.zeros(self.shape, np.float32)
        scale[self.inside] = 1 / opacity.reshape(self.shape)[self.inside].clip(1e-6)
        gains *= scale.ravel()[blocks.corners[:, None] + offsets]
        self.covered = scale * opacity.reshape(self.shape) > 0.99


def _sparsify(
    displacements: np.ndarray, weights: np.ndarray, is_occluded: np.ndarray, radius: int, stride: int
) -> tuple[np.ndarray, ...]:
    """Each kernel's number of taps, and all taps' flat offsets and weights."""
    kernels = splat_centered_kernels(displacements, weights, radius)
    kernels[kernels < MIN_TAP * kernels.max((1, 2), keepdims=True)] = 0
    # Faint taps in all directions extend an occluded layer's colour further than its own kernel would.
    spokes = np.exp(2j * np.pi * np.arange(8) / 8) * np.array([[0.25], [0.55], [1]]) * radius
    halo = np.rint(np.stack([spokes.real.ravel(), spokes.imag.ravel()], 1))
    kernels[is_occluded] += splat_centered_kernels(
        halo[None], np.repeat([0.6, 0.3, 0.1], 8) * 0.03 / 8, radius
    )[0]
    block, column, row = np.nonzero(kernels.mT)
    return (
        np.bincount(block, minlength=len(kernels)),
        (radius - row) * stride + radius - column,
        kernels[block, row, column],
    )


def _find_blocks(mask: np.ndarray, margin: int, radius: int) -> tuple[np.ndarray, ...]:
    """The top left corners of the blocks within `radius` of the mask."""
    cells = mask.reshape(-1, 8, mask.shape[1]).any(1).reshape(len(mask) // 8, -1, 8).any(2)
    near = ndimage.maximum_filter(cells, 2 * -(-radius // 8) + 1)[
        margin // 8 : -margin // 8, margin // 8 : -margin // 8
    ]
    return tuple(
        v * BLOCK_SIZE + margin for v in np.nonzero(near.reshape(len(near) // 2, 2, -1, 2).any((1, 3)))
    )
