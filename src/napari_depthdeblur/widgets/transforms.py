"""Map between a layer's frames, the viewer's sliders and camera, and layers that overlay it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.components import Dims
from napari.layers import Layer

type Frame = tuple[int, ...]  # Indices of a stack's leading axes; empty for a 2-D layer.


@dataclass(frozen=True)
class Region:
    """A rectangle of one frame. With `frame=None`, of all frames."""

    frame: Frame | None
    corner: tuple[int, ...]
    shape: tuple[int, ...]

    @property
    def slices(self) -> tuple[slice, slice]:
        (top, left), (height, width) = self.corner, self.shape
        return slice(top, top + height), slice(left, left + width)

    def crop_to_points(self, points: np.ndarray) -> Region:
        """Return the part of this full frame inside the bounding box of (row, column) `points`."""
        start, end = np.rint([points.min(0), points.max(0)]).astype(int).clip(0, self.shape)
        return replace(self, corner=tuple(start.tolist()), shape=tuple((end - start).tolist()))


@dataclass(frozen=True, eq=False)
class LazyFrame:
    """One frame of a layer's data. A dask array is computed only by the worker that calls `read`."""

    data: Any
    frame: Frame = ()

    @classmethod
    def from_layer(cls, layer: Layer, frame: Frame = ()) -> LazyFrame:
        """Select `frame` at full resolution. A layer with fewer axes applies to every frame."""
        indices = ((0,) * layer.ndim + frame)[2 + len(frame) :]
        indices = tuple(np.minimum(indices, np.subtract(get_stack_shape(layer), 1)).astype(int).tolist())
        return cls(layer.data[0] if layer.multiscale else layer.data, indices)

    def read(self, *slices: slice) -> np.ndarray:
        pixels = np.asarray(self.data[(*self.frame, *slices)])
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)  # ImageJ files are big-endian.


def get_stack_shape(layer: Layer) -> tuple[int, ...]:
    return tuple(layer.level_shapes[0][: layer.ndim - 2].tolist())


def get_full_region(layer: Layer, frame: Frame | None = ()) -> Region:
    return Region(frame, (0, 0), tuple(layer.level_shapes[0][layer.ndim - 2 : layer.ndim].tolist()))


def get_current_frame(layer: Layer, dims: Dims) -> Frame:
    if layer.ndim == 2 or dims.ndim < layer.ndim:
        return (0,) * (layer.ndim - 2)
    position = np.rint(layer.world_to_data(dims.point)[:-2]).astype(int)
    return tuple(position.clip(0, np.subtract(get_stack_shape(layer), 1)).tolist())


def get_magnification(layer: Layer, viewer: Viewer) -> float:
    """Return the physical screen pixels per pixel of `layer`."""
    origin, neighbor = (layer.data_to_world((0,) * (layer.ndim - 1) + (column,)) for column in (0, 1))
    pixel_size = float(np.linalg.norm(np.subtract(neighbor, origin)))
    return viewer.scene.camera.zoom * pixel_size * viewer.window.main_menu.devicePixelRatioF()


def get_visible_region(layer: Layer, viewer: Viewer, width_fraction: float = 1.0) -> Region:
    """Return the bounding box of the pixels in the left `width_fraction` of the canvas."""
    camera = viewer.scene.camera
    offsets = np.array([(y, x) for y in (-0.5, 0.5) for x in (-0.5, width_fraction - 0.5)])
    world = camera.center[-2:] + offsets * viewer.canvas.size / camera.zoom
    points = np.array([layer.world_to_data((*viewer.dims.point[:-2], *point))[-2:] for point in world])
    return get_full_region(layer, get_current_frame(layer, viewer.dims)).crop_to_points(points + 0.5)


def compute_overlay_transform(photo: Layer, region: Region, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return the layer attributes that stretch the last two axes of `shape` over `region` of `photo`.

    `shape` may have fewer axes than `photo`, to show on every frame, or one more, for a slider.
    """
    zoom = np.divide(region.shape, shape[-2:])
    frame = region.frame or (0,) * (photo.ndim - 2)
    scale = photo.scale * np.r_[np.ones(len(frame)), zoom]
    translate = photo.translate + photo.scale * np.r_[frame, region.corner + (zoom - 1) / 2]
    shared = min(len(shape), photo.ndim)
    extra = len(shape) - shared
    affine = np.eye(len(shape) + 1)
    affine[extra:, extra:] = _compute_residual_affine(photo)[-shared - 1 :, -shared - 1 :]
    return {
        "scale": np.r_[np.ones(extra), scale[-shared:]],
        "translate": np.r_[np.zeros(extra), translate[-shared:]],
        "affine": affine,
        "units": ("pixel",) * extra + tuple(photo.units[-shared:]),
        "axis_labels": ("index",) * extra + tuple(photo.axis_labels[-shared:]),
    }


def _compute_residual_affine(layer: Layer) -> np.ndarray:
    """Combine a layer's rotation, shear and affine in one matrix, which can gain or lose an axis."""
    affine = layer.affine.affine_matrix
    offset = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    linear = (np.array([layer.data_to_world(axis) for axis in np.eye(layer.ndim)]) - offset).T / layer.scale
    if np.allclose(linear, affine[:-1, :-1], rtol=1e-9, atol=0):
        return affine
    return np.block([[linear, (offset - linear @ layer.translate)[:, None]], [affine[-1]]])
