"""The manifest's sample and reader."""

from collections.abc import Callable
from pathlib import Path

import napari
from napari.types import FullLayerData

from .. import io
from .work_layers import build_sample_layers, build_work_layers, read_work


def load_sample() -> list[FullLayerData]:
    _open_docks_if_in_viewer()
    return build_sample_layers()


def get_reader(path: str | list[str]) -> Callable[[str], list[FullLayerData]] | None:
    is_supported = isinstance(path, str) and path.lower().endswith((*io.PHOTO_SUFFIXES, io.WORK_SUFFIX))
    return read_layers if is_supported else None


def read_layers(path: str) -> list[FullLayerData]:
    layers = build_work_layers(read_work(Path(path)))
    if path.lower().endswith(io.WORK_SUFFIX):
        _open_docks_if_in_viewer()
    return layers


def _open_docks_if_in_viewer() -> None:
    if (viewer := napari.current_viewer()) is not None:
        from .deblur_widget import open_docks  # Needs Qt, which a script that only reads files may lack.

        open_docks(viewer)
