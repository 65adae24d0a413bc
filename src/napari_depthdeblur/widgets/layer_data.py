"""Convert results to the contents of layers. This runs in workers and never touches the viewer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from napari.utils.colormaps import ensure_colormap

from ..result import Result
from .annotations import compute_checksum
from .transforms import Frame, Region

KERNEL_COLUMN_COUNT = 9
MIN_CONFIDENCE = 0.05  # Below it, a depth is shown as unknown.
DEPTH_COLORMAP = {
    "name": "viridis reversed",
    "colors": ensure_colormap("viridis").colors[::-1],
    "nan_color": [0.5, 0.5, 0.5, 1],
}
KERNEL_COLORMAP = {"name": "blur kernels", "colors": [[0, 0, 0, 0.6], [1, 0.9, 0.2, 1]]}
SIGNED_COLORMAP = {"name": "signed", "colors": [[0.1, 0.3, 1, 1], [0.5, 0.5, 0.5, 1], [1, 0.2, 0.1, 1]]}


@dataclass(eq=False)
class LayerSpec:
    """The contents of the output layer with this `role`.

    `data` covers `region`, by default the current frame. With `has_slider`, its first axis is an extra
    one. `title` follows the photo's name in the layer's name, and defaults to `role`.
    """

    role: str
    data: Any
    options: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    region: Region | None = None
    has_slider: bool = False
    title: str = ""

    def __post_init__(self) -> None:
        self.title = self.title or self.role
        self.checksum = compute_checksum(self.data)


def convert_for_display(image: np.ndarray, ndim: int = 2) -> np.ndarray:
    """Expand one or two channels after `ndim` axes to RGB or RGBA, or napari would show a stack."""
    channel_count = image.shape[-1] if image.ndim > ndim else 3
    return image[..., [0, 0, 0, 1][: channel_count + 2]] if channel_count < 3 else image


def build_restored(result: Result) -> LayerSpec:
    # Copied, so that editing the layer leaves the result unchanged.
    return LayerSpec("restored", convert_for_display(result.restored).copy())


def compute_known_depth(result: Result) -> np.ndarray:
    """Return the depth, in metres if a distance was given, with NaN where it is unknown."""
    depth = result.depth * np.float32(result.estimate.metres or 1)
    return np.where(result.confidence < MIN_CONFIDENCE, np.float32("nan"), depth)


def build_depth(result: Result) -> LayerSpec:
    depth = compute_known_depth(result)
    near, far = (float(np.nan_to_num(bound.reduce(depth, None), nan=1)) for bound in (np.fmin, np.fmax))
    options = {"colormap": DEPTH_COLORMAP, "contrast_limits": (near, far if far > 1.01 * near else 2 * near)}
    return LayerSpec("depth", depth, options, title="depth in metres" if result.estimate.metres else "")


def build_confidence(result: Result) -> LayerSpec:
    return LayerSpec("confidence", result.confidence.copy(), {"colormap": "magma", "contrast_limits": (0, 1)})


def build_segments(result: Result) -> LayerSpec:
    return LayerSpec("segments", result.layers.copy())


def build_residual(result: Result, image: np.ndarray) -> LayerSpec:
    limit = max(0.02, 6 * result.estimate.noise)  # Noise alone stays near grey.
    options = {"colormap": SIGNED_COLORMAP, "contrast_limits": (-limit, limit)}
    return LayerSpec("residual", result.residual(image), options)


def build_blur(result: Result) -> LayerSpec:
    """Draw the blur kernel of each cell of a grid, all at one magnification."""
    shape = np.array(result.layers.shape)
    counts = np.maximum(1, KERNEL_COLUMN_COUNT * shape // shape.max())
    centres = [np.add(cell, 0.5) / counts for cell in product(*map(range, counts))]
    kernels = [result.kernel_at(*(centre * shape).astype(int).tolist()) for centre in centres]
    cell_size = max(12, max(map(len, kernels)) + 3)
    grid = np.zeros(np.ceil(shape * cell_size / (shape / counts).min()).astype(int), np.float32)
    for centre, kernel in zip(centres, kernels, strict=True):
        top, left = (centre * grid.shape - len(kernel) / 2).astype(int)
        grid[top : top + len(kernel), left : left + len(kernel)] = kernel / kernel.max()
    return LayerSpec("blur", grid, {"colormap": KERNEL_COLORMAP, "contrast_limits": (0, 0.7)})


BUILDERS: dict[str, Callable[[Result], LayerSpec]] = {
    "restored": build_restored,
    "depth": build_depth,
    "confidence": build_confidence,
    "segments": build_segments,
    "blur": build_blur,
}


def create_lazy_stack(
    stack_shape: tuple[int, ...], example: np.ndarray, get_frame: Callable[[Frame], np.ndarray]
) -> da.Array:
    """Return a dask array whose frames, of the shape and dtype of `example`, come from `get_frame`."""
    ndim = len(stack_shape)
    return da.map_blocks(
        lambda block_id: get_frame(block_id[:ndim])[(None,) * ndim],
        chunks=(*((1,) * size for size in stack_shape), *((size,) for size in example.shape)),
        meta=np.empty((0,) * (ndim + example.ndim), example.dtype),
        dtype=example.dtype,
        name=f"frames-{uuid4().hex}",
    )
