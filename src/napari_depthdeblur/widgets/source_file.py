"""Read the file behind a layer that napari's own reader opened."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
from napari.layers import Image

from .. import io
from ..errors import InputError


def create_source_reader(layer: Image) -> Callable[[], io.Photo]:
    """Return a cached function that reads the layer's file, for its metadata and unconverted pixels."""
    path = layer.source.path
    return cache(partial(_read_source, Path(path) if path else None, layer.name, layer.ndim == 2))


def _read_source(path: Path | None, name: str, is_2d: bool) -> io.Photo:
    """Without a photo file, as for an array or a zarr store, the returned image is empty."""
    if path is not None and is_2d and path.suffix.lower() in io.PHOTO_SUFFIXES:
        with suppress(InputError):
            return io.read_photo(path)
    return io.Photo(np.zeros((0, 0), np.uint8), name=name, path=path)
