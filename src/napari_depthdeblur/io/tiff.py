"""What the photo and stack readers need to know about a TIFF file's structure."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from ..limits import check_pixel_count
from .exif import DESCRIPTIVE_TAGS, EXIF_ERRORS, MICROMETRE_DESCRIPTION, NO_UNIT, set_resolution

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
RESOLUTION_TAGS = (Base.XResolution, Base.YResolution, Base.ResolutionUnit)
MAX_LOOKUP_TABLE_STEP_DEVIATION = 20 * 257


def list_series(tiff: TiffFile) -> list[TiffPageSeries]:
    """List the series that are neither thumbnails nor transparency masks."""
    primary = [
        series for series in tiff.series if not (series.keyframe.is_reduced or series.keyframe.is_mask)
    ]
    primary = primary or [tiff.series[0]]
    for series in primary:
        check_pixel_count(series.keyframe.imagelength, series.keyframe.imagewidth)
    _check_not_truncated(tiff, primary)
    return primary


def _check_not_truncated(tiff: TiffFile, primary: list[TiffPageSeries]) -> None:
    """tifffile returns what remains of a truncated file, or zeros, and only logs a warning."""
    page_count = sum(series.size // series.keyframe.size for series in primary)
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    (next_offset,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    if (
        next_offset >= tiff.filehandle.size
        or page_count < (tiff.imagej_metadata or {}).get("images", 1)
        or any(page is None for series in primary if series.kind == "ome" for page in series)
    ):
        raise EOFError("pages are missing")


def has_alpha(page: TiffPage) -> bool:
    return bool(page.extrasamples) and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED


def has_independent_channels(page: TiffPage) -> bool:
    """Whether a greyscale page has several samples that are neither grey with alpha nor three colours."""
    is_grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    return is_grey and page.samplesperpixel not in ((2,) if has_alpha(page) else (1, 3))


def has_lookup_table(page: TiffPage) -> bool:
    """Whether the palette is an ImageJ lookup table: a smooth display ramp over intensities."""
    if page.photometric != PHOTOMETRIC.PALETTE or not page.is_imagej or page.colormap is None:
        return False
    return bool(np.diff(page.colormap.astype(float)).std(axis=1).max() < MAX_LOOKUP_TABLE_STEP_DEVIATION)


def read_calibration(path: Path) -> bytes:
    """Return EXIF that holds only the resolution of a TIFF file, or nothing if it cannot be read."""
    with suppress(*EXIF_ERRORS), TiffFile(path) as tiff, path.open("rb") as file:
        tags, calibration = read_tiff_exif(file, tiff, tiff.series[0]), Image.Exif()
        calibration.update({tag: tags[tag] for tag in RESOLUTION_TAGS})
        if tags.get(Base.ImageDescription) == MICROMETRE_DESCRIPTION:
            calibration[Base.ImageDescription] = MICROMETRE_DESCRIPTION
        return calibration.tobytes()
    return b""


def read_tiff_exif(file: BinaryIO, tiff: TiffFile, series: TiffPageSeries) -> Image.Exif:
    """Read the series' tags over those of the first page, where a leading thumbnail keeps the EXIF."""
    exif, page_tags = Image.Exif(), Image.Exif()
    with suppress(*EXIF_ERRORS):
        for tags, page in ((exif, tiff.pages.first), (page_tags, series.keyframe)):
            tags.bigtiff, tags.endian = tiff.is_bigtiff, tiff.byteorder
            tags.load_from_fp(file, page.offset)
        for tag in {*DESCRIPTIVE_TAGS, Base.Orientation, IFD.Exif, IFD.GPSInfo} & set(page_tags):
            exif[tag] = page_tags[tag]
        if tiff.is_shaped or tiff.is_imagej or tiff.is_ome:
            exif.pop(Base.ImageDescription, None)  # It describes this file's layout.
        if (tiff.is_imagej or tiff.is_ome) and series.mpp:
            set_resolution(exif, tuple(1 / size for size in series.mpp), NO_UNIT)
            exif[Base.ImageDescription] = MICROMETRE_DESCRIPTION
    return exif
