"""TIFF stacks, read and written one frame at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL.ExifTags import Base
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPageSeries

from ..errors import InputError
from . import tiff
from .decoding import DIRECT_PHOTOMETRICS
from .exif import get_focal_length, get_orientation
from .filesystem import PathLike, translate_read_errors

CLASSIC_TIFF_MAX_BYTES = 2**32 - 2**25
# ImageJ and OME keys that describe intensities, and so do not apply to depth or label maps.
DISPLAY_KEYS = ("min", "max", "Ranges", "LUTs", "cf", "c0", "c1", "vunit")


@dataclass(frozen=True, eq=False)
class Series:
    """An array of frames: any leading axes, then Y and X, then S if the frames have colour or alpha.

    `data` is only indexed by frame, so it may be a memory map, or a dask or zarr array. The options are
    arguments of `tifffile.TiffWriter.write`.
    """

    data: Any
    axes: str
    focal_length: float = 0.0
    calibration_options: dict[str, Any] = field(default_factory=dict)
    color_options: dict[str, Any] = field(default_factory=dict)

    @property
    def leading_shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[: self.axes.index("Y")])

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[self.axes.index("Y") :])


@dataclass(frozen=True, eq=False)
class Stack:
    series: tuple[Series, ...]
    path: Path | None = None
    is_imagej: bool = False
    is_ome: bool = False

    @property
    def frame_count(self) -> int:
        return sum(math.prod(series.leading_shape) for series in self.series)

    def iterate_frames(self) -> Iterator[tuple[tuple[int, ...], np.ndarray, float]]:
        """Yield (index, pixels, focal length). With several series, the index starts with the series'."""
        for series_index, series in enumerate(self.series):
            for index in np.ndindex(series.leading_shape):
                frame = np.asarray(series.data[index])
                full_index = (series_index, *index) if len(self.series) > 1 else index
                yield full_index, frame.astype(frame.dtype.newbyteorder("=")), series.focal_length


def read_stack(path: PathLike) -> Stack:
    """Map a TIFF file into memory. Compressed data is first decoded into a temporary file."""
    path = Path(path)
    with translate_read_errors(path, "TIFF stack"), TiffFile(path) as tiff_file, path.open("rb") as file:
        series = tuple(_read_series(file, tiff_file, each) for each in tiff.list_series(tiff_file))
        is_ome = tiff_file.series[0].kind == "ome"
        return Stack(series, path.absolute(), tiff_file.series[0].kind == "imagej", is_ome)


def allocate_stack(file: BinaryIO, like: Stack, map_dtype: type[np.generic] | None = None) -> Iterator[int]:
    """Write an empty, uncompressed TIFF with the axes and calibration of `like`; return its frame offsets.

    With `map_dtype`, each frame is a single-channel map instead of an image.
    """
    offsets: list[range] = []
    is_large = 4 * sum(series.data.size for series in like.series) > CLASSIC_TIFF_MAX_BYTES
    bigtiff = is_large and not like.is_imagej  # ImageJ reads large contiguous stacks, but not BigTIFF.
    with tifffile.TiffWriter(file, bigtiff=bigtiff, imagej=like.is_imagej, ome=like.is_ome) as writer:
        for series in like.series:
            options: dict[str, Any] = series.calibration_options | series.color_options
            metadata, frame_shape = options["metadata"] | {"axes": series.axes}, series.frame_shape
            dtype = np.dtype(map_dtype or series.data.dtype).newbyteorder("=")
            if map_dtype:
                options = series.calibration_options | {"photometric": "minisblack"}
                frame_shape = frame_shape[:2]
                metadata = {key: value for key, value in metadata.items() if key not in DISPLAY_KEYS}
                metadata["axes"] = series.axes.removesuffix("S")
            shape = series.leading_shape + frame_shape
            extent = writer.write(
                shape=shape, dtype=dtype, returnoffset=True, **options | {"metadata": metadata}
            )
            assert extent is not None
            start, item_size = extent[0], dtype.itemsize
            offsets.append(
                range(start, start + math.prod(shape) * item_size, math.prod(frame_shape) * item_size)
            )
    return (offset for series_offsets in offsets for offset in series_offsets)


def _read_series(file: BinaryIO, tiff_file: TiffFile, series: TiffPageSeries) -> Series:
    page, axes = series.keyframe, series.axes
    photometric = page.photometric
    if photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG:
        photometric = PHOTOMETRIC.RGB  # The decoder converts it.
    color_options: dict[str, Any] = {"photometric": photometric, "iccprofile": page.iccprofile}
    if tiff.has_lookup_table(page):
        color_options["colormap"] = page.colormap
    elif photometric not in DIRECT_PHOTOMETRICS or (
        photometric == PHOTOMETRIC.RGB and page.samplesperpixel > 4
    ):
        kind = f"{PHOTOMETRIC(photometric).name} with {page.samplesperpixel} samples"
        raise InputError(f"A stack must be greyscale, RGB or RGBA, not {kind}.")
    data = series.asarray(out="memmap")
    if "S" in axes:
        is_leading = tiff.has_independent_channels(page)
        data = np.moveaxis(data, axes.index("S"), -3 if is_leading else -1)
        axes = axes.replace("S", "").replace("YX", "CYX" if is_leading else "YXS")
        if not is_leading:
            color_options |= {"planarconfig": "contig", "extrasamples": page.extrasamples or None}
    tags = tiff.read_tiff_exif(file, tiff_file, series)
    calibration_options = {
        "resolution": page.resolution,
        "resolutionunit": page.resolutionunit,
        "metadata": _read_axis_metadata(tiff_file, series),
        # Frames are processed as stored, so the output needs the same orientation.
        "extratags": [(Base.Orientation, "H", 1, get_orientation(tags), False)],
    }
    focal_length = get_focal_length(tags, (page.imagelength, page.imagewidth))
    return Series(data, axes, focal_length, calibration_options, color_options)


def _read_axis_metadata(tiff_file: TiffFile, series: TiffPageSeries) -> dict[str, Any]:
    """Return pixel sizes, frame intervals and channel names, in the form that tifffile writes."""
    if series.kind == "imagej":
        return dict(tiff_file.imagej_metadata or {})
    if series.kind == "ome":
        images = tifffile.xml2dict(tiff_file.ome_metadata or "")["OME"]["Image"]
        pixels = _as_list(images)[tiff_file.series.index(series)]["Pixels"]
        metadata = {key: pixels[key] for key in pixels if key.startswith(("PhysicalSize", "TimeIncrement"))}
        names = [channel.get("Name") for channel in _as_list(pixels.get("Channel", []))]
        if names and None not in names:
            metadata["Channel"] = {"Name": list(map(str, names))}
        return metadata
    if series.kind == "shaped":
        metadata = (tiff_file.shaped_metadata or ())[tiff_file.series.index(series)]
        return {key: value for key, value in metadata.items() if key not in ("shape", "truncated")}
    return {"coord_scales": series.coord_scales, "coord_units": series.coord_units}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
