"""Convert a photo or saved work to napari's layer data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from napari.types import FullLayerData

from .. import io
from ..conversion import measure_value_range
from ..io.discovery import find_scribbles
from ..sample import shaken_motorcycle
from .annotations import build_annotation_data
from .layer_data import BUILDERS, LayerSpec, convert_for_display
from .output_layers import ROLE

WORK_PART = "depthdeblur work part"


@dataclass(frozen=True, eq=False)
class WorkPart:
    """Stays in a layer's metadata until the session takes it, so files can be opened before the docks."""

    work: io.Work
    role: str
    spec: LayerSpec | None = None


def read_work(path: Path) -> io.Work:
    """Read saved work, or a photo with the scribbles beside it."""
    if path.suffix.lower() == io.WORK_SUFFIX:
        return io.load_work(path)
    photo, scribbles_path = io.read_photo(path), find_scribbles(path)
    return io.Work(photo, io.read_scribbles(scribbles_path, photo) if scribbles_path else None)


def build_sample_layers() -> list[FullLayerData]:
    image, scribbles = shaken_motorcycle()
    return build_work_layers(io.Work(io.Photo(image, name="shaken motorcycle"), scribbles))


def build_work_layers(work: io.Work) -> list[FullLayerData]:
    image = convert_for_display(work.photo.image)
    value_range = measure_value_range(image)
    display = {"rgb": image.ndim == 3, "contrast_limits": (value_range.black, value_range.white)}
    metadata: dict[str, Any] = {WORK_PART: WorkPart(work, "photo")}
    layers: list[FullLayerData] = [
        (image, {"name": work.photo.name, "metadata": metadata, **display}, "image")
    ]
    if work.result is not None:
        for spec in (BUILDERS[role](work.result) for role in ("depth", "restored")):
            options = {
                "name": f"{work.photo.name} {spec.title}",
                "metadata": {
                    ROLE: spec.role,
                    WORK_PART: WorkPart(work, spec.role, spec),
                    "result": work.result,
                },
                "visible": spec.role == "restored",
            }
            layers.append((spec.data, options | (spec.options or display), "image"))
    for role, annotation in _get_annotations(work).items():
        if annotation is not None:
            data, options, layer_type = build_annotation_data(role, image.shape[:2], annotation)
            options |= {
                "name": f"{work.photo.name} {role}",
                "metadata": {WORK_PART: WorkPart(work, role)} | ({} if role == "scribbles" else {ROLE: role}),
                "visible": work.result is None and role == "scribbles",
            }
            layers.append((data, options, layer_type))
    return layers


def _get_annotations(work: io.Work) -> dict[str, np.ndarray | None]:
    return {
        "depth prior": work.photo.depth_prior,
        "mask": work.mask,
        "rectangle": None if work.region is None else np.reshape(work.region, (2, 2)),
        "streak": work.trajectory,
        "scribbles": work.scribbles,
    }
