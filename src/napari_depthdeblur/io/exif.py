"""EXIF: orientation, focal length, resolution, and the tags that remain valid after restoration."""

import math
import struct
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

# The other IFD0 tags describe the stored pixels, or point to previews of the blurred image.
DESCRIPTIVE_TAGS = (
    *(Base.Make, Base.Model, Base.Software, Base.HostComputer, Base.DateTime, Base.ImageDescription),
    *(Base.Artist, Base.Copyright, Base.Rating, Base.XResolution, Base.YResolution, Base.ResolutionUnit),
    *(Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject),
)
# What malformed EXIF raises. It must not prevent the image from being read.
EXIF_ERRORS = (
    *(SyntaxError, struct.error, TypeError, ValueError, AttributeError),
    *(LookupError, ArithmeticError, OSError),
)
# These maker notes use offsets relative to themselves. Moving any other one invalidates its offsets.
RELOCATABLE_MAKER_NOTES = (b"Apple iOS", b"Nikon\0\2", b"FUJIFILM", b"OLYMPUS\0", b"OM SYSTEM", b"PENTAX \0")
MAX_MAKER_NOTE_BYTES = 56_000  # A JPEG holds 64 kB of EXIF in total.

NO_UNIT, INCH = 1, 2
MILLIMETRES_PER_UNIT = {INCH: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
# TIFF has no micrometre unit. ImageJ, Bio-Formats and tifffile read it from this ImageDescription.
MICROMETRE_DESCRIPTION = "ImageJ=1.11a\nunit=um\n"


class RawText(str):
    """Text that keeps its bytes. Pillow decodes tags as Latin-1, but encodes them as ASCII with '?'."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return super().encode("latin-1", "replace")


def load_exif(data: bytes | None) -> Image.Exif:
    exif = Image.Exif()
    with suppress(*EXIF_ERRORS):
        exif.load(data or b"")
    return exif


def get_orientation(exif: Image.Exif) -> int:
    with suppress(*EXIF_ERRORS):
        return int(exif[Base.Orientation])
    return 1


def apply_orientation(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        image = image[:, ::-1]
    if orientation in (3, 4, 7, 8):
        image = image[::-1]
    return np.require(image, requirements=["C_CONTIGUOUS", "WRITEABLE"])


def get_focal_length(exif: Image.Exif, shape: tuple[int, ...]) -> float:
    """Return the 35 mm equivalent: as recorded, or from the sensor's size, or else 0."""
    with suppress(*EXIF_ERRORS):
        tags = exif.get_ifd(IFD.Exif)
        if (recorded := float(tags.get(Base.FocalLengthIn35mmFilm, 0))) > 0:
            return recorded
        size = tags.get(Base.ExifImageHeight, shape[0]), tags.get(Base.ExifImageWidth, shape[1])
        unit = MILLIMETRES_PER_UNIT[tags.get(Base.FocalPlaneResolutionUnit, INCH)]
        sensor_diagonal = math.hypot(*size) * unit / float(tags[Base.FocalPlaneXResolution])
        # Editors resize images without updating the focal plane resolution.
        if Base.Software not in exif and 4 < sensor_diagonal < 75:
            return float(max(0, round(tags[Base.FocalLength] * FULL_FRAME_DIAGONAL_MM / sensor_diagonal)))
    return 0.0


def get_dpi(exif: Image.Exif) -> tuple[float, float] | None:
    """Return the horizontal and vertical pixels per inch, or None without a physical resolution."""
    with suppress(*EXIF_ERRORS):
        is_micrometre = exif.get(Base.ImageDescription) == MICROMETRE_DESCRIPTION
        unit = 0.001 if is_micrometre else MILLIMETRES_PER_UNIT[exif.get(Base.ResolutionUnit, INCH)]
        x, y = (float(exif[tag]) * 25.4 / unit for tag in (Base.XResolution, Base.YResolution))
        return (x, y) if x > 0 and y > 0 else None
    return None


def set_resolution(exif: Image.Exif, resolution: tuple[float, ...], unit: int) -> None:
    exif[Base.XResolution], exif[Base.YResolution], exif[Base.ResolutionUnit] = (*resolution, unit)


def copy_tags(exif: Image.Exif) -> Image.Exif:
    """Copy the descriptive tags and the EXIF and GPS directories, so that they serialise losslessly."""
    tags: dict[int, Any] = {tag: exif[tag] for tag in (*DESCRIPTIVE_TAGS, Base.Orientation) if tag in exif}
    tags |= {ifd: dict(exif.get_ifd(ifd)) for ifd in (IFD.Exif, IFD.GPSInfo) if exif.get_ifd(ifd)}
    if IFD.Interop in tags.get(IFD.Exif, ()):
        tags[IFD.Exif][IFD.Interop] = exif.get_ifd(IFD.Interop)
    copy = Image.Exif()
    copy.endian = exif.endian or "<"  # Binary tags are copied as bytes, in the camera's byte order.
    copy.update(_preserve_text(tags))
    return copy


def filter_exif(exif: Image.Exif, shape: tuple[int, ...], focal_length: float) -> bytes:
    """Serialise the tags that are valid for the upright image of `shape`, without a thumbnail."""
    tags = copy_tags(exif)
    if tags.pop(Base.Orientation, 1) in (5, 6, 7, 8) and {Base.XResolution, Base.YResolution} <= set(tags):
        tags[Base.XResolution], tags[Base.YResolution] = tags[Base.YResolution], tags[Base.XResolution]
    if not tags:
        return b""
    tags[Base.Orientation] = 1
    if camera_tags := tags.get(IFD.Exif):
        camera_tags[Base.ExifImageHeight], camera_tags[Base.ExifImageWidth] = shape[:2]
        if focal_length:  # The sensor's size cannot be derived from the updated dimensions.
            camera_tags[Base.FocalLengthIn35mmFilm] = round(focal_length)
        note = camera_tags.pop(Base.MakerNote, None)
        is_relocatable = isinstance(note, bytes) and note.startswith(RELOCATABLE_MAKER_NOTES)
        if is_relocatable and len(note) <= MAX_MAKER_NOTE_BYTES:
            camera_tags[Base.MakerNote] = note
    return tags.tobytes()


def _preserve_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {tag: _preserve_text(item) for tag, item in value.items()}
    return RawText(value) if isinstance(value, str) else value
