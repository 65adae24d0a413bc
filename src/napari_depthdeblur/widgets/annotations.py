"""The layers that the user draws on: scribbles, a mask, a rectangle and a streak."""

import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes
from napari.types import FullLayerData
from napari.utils import CyclicLabelColormap

from ..errors import InputError
from .transforms import Frame, compute_overlay_transform, get_full_region

# Each annotation's role, and the napari mode that draws it.
DRAWING_MODES = {"scribbles": "paint", "mask": "paint", "rectangle": "add_rectangle", "streak": "add_path"}
BRUSH_COUNT = 6
# One for each label up to MAX_LAYERS. napari's default colours are hard to see on a photo.
COLORS = (
    *("#ff4d4d", "#3d9bff", "#ffd21f", "#2fd673", "#d966ff", "#ff9429", "#29e0e0", "#ff8fc7"),
    *("#a3e635", "#8c7bff", "#c98a5e", "#12a594", "#e0e0e0", "#c2185b", "#8a9a2b", "#5c7c99"),
)


def create_label_colormap() -> CyclicLabelColormap:
    # One entry for every uint8 label: a shorter cycle would wrap to the transparent background.
    return CyclicLabelColormap(colors=["transparent", *(COLORS * 16)[:255]])


def get_label_color(colormap: Any, label: int) -> str:
    return "#" + bytes(np.rint(255 * colormap.map(label)[:3]).astype(np.uint8)).hex()


def build_annotation_data(role: str, shape: tuple[int, ...], data: Any = None) -> FullLayerData:
    """Return napari's layer data for an annotation of a photo of `shape`; empty if `data` is None."""
    if role == "depth prior":
        return data, {}, "image"
    if DRAWING_MODES[role] == "paint":
        labels = np.zeros(shape, np.uint8) if data is None else data.astype(np.uint8)
        options = {"colormap": create_label_colormap(), "opacity": 0.9 if role == "scribbles" else 0.4}
        return labels, options, "labels"
    options = {
        "ndim": 2,
        "shape_type": "rectangle" if role == "rectangle" else "path",
        "face_color": "transparent",
        "edge_color": COLORS[2],
        "edge_width": max(shape) / 300 if role == "rectangle" else 1,
    }
    return [] if data is None else [data], options, "shapes"


def create_annotation(role: str, photo: Image) -> Layer:
    """Create an empty 2-D annotation, which applies to every frame of a stack."""
    region = get_full_region(photo)
    data, options, layer_type = build_annotation_data(role, region.shape)
    transform = compute_overlay_transform(photo, region, region.shape)
    return Layer.create(data, {"name": f"{photo.name} {role}", **options, **transform}, layer_type)


def configure_brush(layer: Labels, role: str) -> None:
    layer.brush_size = max(3, round(max(layer.data.shape[-2:]) / (70 if role == "scribbles" else 12)))
    # napari binds the digits to its tools, so that 4 would flood-fill the photo.
    for label in range(1, BRUSH_COUNT + 1) if role == "scribbles" else ():
        layer.bind_key(str(label), lambda layer, label=label: select_brush(layer, label), overwrite=True)


def select_brush(layer: Labels, label: int) -> None:
    layer.mode, layer.selected_label = "paint", label


def add_scribbles(layer: Labels, frame: Frame, scribbles: np.ndarray) -> None:
    """Copy `scribbles` to the layer's unlabelled pixels, as one undo step."""
    if layer.data.shape[-2:] != scribbles.shape:
        raise InputError(f"{layer.name} has shape {layer.data.shape[-2:]}, but the photo {scribbles.shape}.")
    rows, columns = np.nonzero((scribbles != 0) & (np.asarray(layer.data[frame]) == 0))
    layer.data_setitem((*(np.full_like(rows, i) for i in frame), rows, columns), scribbles[rows, columns])


def get_vertices(layer: Shapes | None, photo: Image) -> np.ndarray | None:
    """Return the newest shape's (row, column) vertices in the pixels of `photo`."""
    if layer is None or not layer.data:
        return None
    leading = (0,) * (photo.ndim - 2)
    world = [layer.data_to_world(vertex)[-2:] for vertex in layer.data[-1]]
    return np.array([photo.world_to_data((*leading, *point))[-2:] for point in world])


def compute_checksum(data: Any) -> Hashable:
    """Return a value that changes when `data` is edited. A lazy array is identified, not read."""
    return zlib.crc32(np.ascontiguousarray(data).data) if isinstance(data, np.ndarray) else id(data)


def compute_fingerprint(layer: Layer) -> Hashable:
    """Return a value that changes when an annotation is edited; None while it is empty."""
    if isinstance(layer, Shapes):
        return tuple(map(compute_checksum, layer.data)) or None
    is_empty = isinstance(layer.data, np.ndarray) and not layer.data.any()
    return None if is_empty else compute_checksum(layer.data)
