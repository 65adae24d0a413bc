"""Open a TIFF stack as layers, and write a restored stack with its axes and calibration."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image
from napari.types import FullLayerData

from .. import io
from ..errors import InputError
from ..io.filesystem import write_atomically
from ..io.stack import Series, Stack, allocate_stack, read_stack
from ..steps import Step, Steps
from .layer_data import convert_for_display
from .transforms import LazyFrame
from .work_layers import WORK_PART, WorkPart

OME_SIZE_KEYS = {"T": "TimeIncrement", "Z": "PhysicalSizeZ", "Y": "PhysicalSizeY", "X": "PhysicalSizeX"}


def read_stack_layers(path: Path) -> list[FullLayerData]:
    """Return a memory-mapped layer for each series of the file."""
    layers: list[FullLayerData] = []
    for series in read_stack(path).series:
        source = io.Photo(
            np.zeros((0, 0), np.uint8), focal_length=series.focal_length, name=path.stem, path=path
        )
        axis_labels = tuple(series.axes.removesuffix("S"))
        options = {
            "name": path.stem,
            "rgb": series.axes.endswith("S") and series.data.shape[-1] > 2,
            "axis_labels": axis_labels,
            "metadata": {WORK_PART: WorkPart(io.Work(source), "photo")},
        }
        layers.append((convert_for_display(series.data, len(axis_labels)), options, "image"))
    return layers


def describe_layer(layer: Image) -> Stack:
    """Describe `layer` as an OME stack. Leading axes that are not labelled T, Z or C become T, Z and C."""
    axes = "".join(layer.axis_labels[:-2]).upper()
    if len(set(axes) & set("TZC")) != layer.ndim - 2 or len(axes) != layer.ndim - 2:
        axes = (
            "Z"
            if layer.ndim == 3 and layer.units[0].dimensionality == "[length]"
            else "TZC"[: layer.ndim - 2]
        )
    axes = axes.rjust(layer.ndim - 2, "Q") + "YX"
    metadata: dict[str, Any] = {}
    for axis, scale, unit in zip(axes, layer.scale, layer.units, strict=True):
        if axis in OME_SIZE_KEYS:
            metadata[OME_SIZE_KEYS[axis]] = abs(float(scale))
            if unit != "pixel" or axis != "T":
                metadata[f"{OME_SIZE_KEYS[axis]}Unit"] = f"{unit:~}".replace("px", "pixel")
    color_options = {"photometric": "rgb" if layer.rgb else "minisblack"}
    series = Series(
        LazyFrame.from_layer(layer).data, axes + "S" * layer.rgb, 0, {"metadata": metadata}, color_options
    )
    return Stack((series,), is_ome="Q" not in axes)


def write_stack(
    path: Path, like: Stack, source_path: Path | None, frames: Iterable[np.ndarray]
) -> Steps[None]:
    """Write `frames` one at a time, calibrated like the stack in `source_path`, or else like `like`."""
    data = like.series[0].data
    with suppress(InputError):  # The source need not be a TIFF file.
        source = read_stack(source_path) if source_path else like
        for series in source.series:
            if (series.data.shape, series.data.dtype.name) == (data.shape, data.dtype.name):
                like = replace(source, series=(series,))
                break
    with write_atomically(path) as file:
        for index, (offset, frame) in enumerate(zip(allocate_stack(file, like), frames, strict=True)):
            yield Step(f"Saving {path.name}", index / like.frame_count)
            file.seek(offset)
            file.write(np.ascontiguousarray(frame).data)
