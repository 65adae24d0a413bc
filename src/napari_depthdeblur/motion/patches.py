"""Patches: the parts of layers within square tiles. Each has one kernel, like a region of equation (3)."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from .._utils.resampling import resize, sample_grid
from .._utils.tiles import compute_squared_gradients, create_taper, get_fft_size
from ..model.camera_motion import convert_to_points


@dataclass(frozen=True, eq=False)
class PatchBatch:
    """The most informative patches of an image at one `scale`.

    `tiles` and `masks` are (patches, size, size); a mask is zero in most of the `margin`. `points` are the
    centres of their edges, in this scale's pixels from the image's centre. `noise` is each one's standard
    deviation, and `energy` its mean squared gradient.
    """

    tiles: np.ndarray
    masks: np.ndarray
    layers: np.ndarray
    points: np.ndarray
    noise: np.ndarray
    energy: np.ndarray
    margin: int
    scale: float

    def __len__(self) -> int:
        return len(self.layers)

    @cached_property
    def chunks(self) -> list[PatchBatch]:
        """Batches small enough to stay in the cache, and to share between threads."""
        size = max(1, min(-(-len(self) // 2), 80_000 // self.tiles[0].size))
        arrays = {field.name: getattr(self, field.name) for field in fields(self) if field.type is np.ndarray}
        return [
            replace(self, **{name: values[start : start + size] for name, values in arrays.items()})
            for start in range(0, len(self), size)
        ]

    @cached_property
    def spectra(self) -> np.ndarray:
        return fft.rfft2(self.tiles)

    @cached_property
    def _weights(self) -> np.ndarray:
        return _normalize_masks(self.masks)

    def compute_means(self, values: np.ndarray) -> np.ndarray:
        """Each patch's mean of per-pixel values, under its mask."""
        return np.einsum("tyx,tyx->t", values, self._weights)


def select_patches(
    shape: tuple[int, ...], mattes: np.ndarray, detail: np.ndarray, core: int, margin: int, count: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Of tiles whose cores abut, the `count` patches with most detail: layers, top left corners and size.

    Half of them are shared equally between the layers, and every layer gets at least one.
    """
    # The edge network halves the size three times.
    size = 4 * get_fft_size((min(core, max(shape)) + 2 * margin) / 4)
    core = size - 2 * margin
    starts = [_space_cores(length, core, margin) for length in shape]
    rows, columns = (
        np.asarray(
            np.abs((np.arange(n) + 0.5) * length / n - start[:, None] - core / 2)
            <= max(core, length / n) / 2,
            np.float32,
        )
        for n, length, start in zip(detail.shape, shape, starts, strict=True)
    )
    mattes = resize(mattes, detail.shape)
    scores, areas = (rows @ values @ columns.T for values in (mattes * (detail + 1e-6), mattes))
    scores /= scores.max((1, 2), keepdims=True) ** 0.5 + 1e-9  # Layers of low contrast need patches too.
    scores[areas < 0.12 * np.outer(rows.sum(1), columns.sum(1))] -= scores.max() + 1e-9
    # Soft non-maximum suppression spreads the patches over a large image.
    if (spacing := int((scores[0].size / count / 1.5) ** 0.5)) > 1:
        scores[scores < ndimage.maximum_filter(scores, (1, spacing | 1, spacing | 1))] *= 0.3
    flat = scores.reshape(len(scores), -1)
    best = np.argsort(-flat, 1, kind="stable")[:, : max(1, round(count / 2 / len(flat)))]
    quota = np.take_along_axis(flat, best, 1)
    quota[:, 0] = quota[:, 0].clip(1e-9)
    np.put_along_axis(flat, best, quota + (quota > 0) * flat.max(), 1)
    order = np.argsort(-flat.ravel(), kind="stable")[: max(count, len(flat))]
    layers, row, column = np.unravel_index(order[flat.ravel()[order] >= 0], scores.shape)
    return layers, np.column_stack([starts[0][row], starts[1][column]]) - margin, size


def mask_tiles(
    tiles: np.ndarray, weights: list[np.ndarray], corners: np.ndarray, margin: int, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The masks and points of a `PatchBatch` in an image of `shape`. `weights` holds coarse maps."""
    size = tiles.shape[-1]
    width = max(3, min(2 * margin - 2, (size - 2 * margin) // 3))
    rows, columns = corners.T[:, :, None] + np.arange(size)
    row_weights, column_weights = (
        create_taper(size, margin - width / 2, width)
        * (
            (np.minimum(indices, length - 1 - indices) - min(margin, length / 6) / 3) / max(2, margin / 2)
        ).clip(0, 1)
        for indices, length in zip((rows, columns), shape, strict=True)
    )
    masks = np.asarray(row_weights, np.float32)[:, :, None] * np.asarray(column_weights, np.float32)[:, None]
    for mask, weight, y, x in zip(masks, weights, rows, columns, strict=True):
        mask *= sample_grid(weight, y, x, shape)
    edges = (np.sqrt(compute_squared_gradients(tiles)) + 1e-6) * masks**2
    centers = [
        (edges.sum(axis) * indices).sum(1) / (edges.sum((1, 2)) + 1e-30)
        for indices, axis in ((rows, 2), (columns, 1))
    ]
    return masks, convert_to_points(centers[0], centers[1], shape)


def measure_tiles(
    tiles: np.ndarray, masks: np.ndarray, noise: float, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's noise in linear intensity, and its gradient energy, shrunk towards the mean."""
    level, energy = np.einsum(
        "atyx,tyx->at", np.stack([tiles, compute_squared_gradients(tiles)]), _normalize_masks(masks)
    )
    return np.float32(noise * gamma) * level.clip(1e-3) ** np.float32(
        1 - 1 / gamma
    ), energy.mean() ** 0.2 * energy**0.8 + 1e-12


def _normalize_masks(masks: np.ndarray) -> np.ndarray:
    weights = masks * masks
    weights /= weights.sum((1, 2), keepdims=True) + 1e-20
    return weights


def _space_cores(length: int, core: int, margin: int) -> np.ndarray:
    count = int(np.ceil((length - margin) / core - 0.15))
    if count <= 1:
        return np.array([(length - core) // 2])
    return np.rint(np.linspace(margin / 2, length - margin / 2 - core, count)).astype(int)
