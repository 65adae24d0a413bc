"""Encode images as PNG, TIFF or JPEG, with the colour description, resolution and EXIF of their source."""

import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import PngImagePlugin
from PIL.ExifTags import Base

from ..errors import InputError
from .conversion import composite_on_white, has_alpha, scale_to_dtype
from .decoding import read_photo
from .exif import copy_tags, get_dpi, load_exif
from .filesystem import PathLike, check_not_input, get_file_id, write_atomically
from .photo import Photo, as_photo
from .tiff import read_calibration

EXIF_PREFIX = b"Exif\0\0"
PNG_HEADER_SIZE = 33
PNG_DTYPES = (np.uint8, np.uint16)
JPEG_MAX_SIZE = 65_500  # Limits the sides, the EXIF segment and the resolution.


def write_photo(path: PathLike, image: np.ndarray | Photo, like: Photo | None = None) -> None:
    """Write an image atomically, in the format of the path's extension.

    Parameters
    ----------
    path : str or Path
        Ends in ``.png`` (8 or 16 bits), ``.tif`` (any dtype) or ``.jpg`` (8 bits).
    image : ndarray or Photo
        Grey, RGB or RGBA, with channels last.
    like : Photo, optional
        The source of `image`. Its colour profile, resolution and EXIF are copied.

    Raises
    ------
    InputError
        If `path` cannot be written, or is the original of `like`.

    Examples
    --------
    >>> photo = read_photo("photo.jpg")
    >>> write_photo("sharp.tif", deblur(photo).restored, like=photo)
    """
    path, pixels = Path(path), np.asarray(image)
    encode = ENCODERS.get(path.suffix.lower())
    if encode is None:
        raise InputError(f"{path}: The file name must end in .png, .tif or .jpg.")
    is_image = pixels.ndim in (2, 3) and np.atleast_3d(pixels).shape[2] <= 4 and pixels.dtype.kind in "uif"
    if not is_image or not pixels.size:
        raise InputError(f"{path}: A {pixels.dtype} array of shape {pixels.shape} is not an image.")
    source = like or as_photo(image)
    check_not_input([path], {get_file_id(path if _is_original(path, source, pixels) else source.path)})
    if source.path and not source.exif:  # A frame of a stack has a path, but no metadata of its own.
        source = replace(source, exif=read_calibration(source.path))
    with write_atomically(path) as file:
        encode(file, pixels, source)


def _is_original(path: Path, source: Photo, pixels: np.ndarray) -> bool:
    """Identify the source's file by its pixels when its path is unknown, as in saved work."""
    if get_file_id(source.path) or not path.is_file():
        return False
    # An earlier export of an unchanged photo has the same pixels, and may be repeated.
    if path.stem == source.name or not np.array_equal(pixels, source.image):
        with suppress(InputError):
            return np.array_equal(read_photo(path).image, source.image)
    return False


def encode_png(file: BinaryIO, image: np.ndarray, source: Photo) -> None:
    pixels = image if image.dtype in PNG_DTYPES else scale_to_dtype(image, np.uint16, source.image)
    # Several times faster than the default, at about the same size.
    strategy, row_filter = imagecodecs.PNG.STRATEGY.RLE, imagecodecs.PNG.FILTER.UP
    data = imagecodecs.png_encode(np.ascontiguousarray(pixels), 1, strategy=strategy, filter=row_filter)
    file.write(data[:PNG_HEADER_SIZE])
    if source.cicp:
        PngImagePlugin.putchunk(file, b"cICP", bytes([*source.cicp, 0, 1]))  # RGB, full range.
    if source.icc_profile:
        PngImagePlugin.putchunk(file, b"iCCP", b"ICC profile\0\0", zlib.compress(source.icc_profile))
    if (dpi := get_dpi(load_exif(source.exif))) and max(dpi) / 0.0254 < 2**31:
        PngImagePlugin.putchunk(file, b"pHYs", struct.pack(">IIB", *(round(v / 0.0254) for v in dpi), 1))
    if source.exif:
        PngImagePlugin.putchunk(file, b"eXIf", source.exif.removeprefix(EXIF_PREFIX))
    file.write(data[PNG_HEADER_SIZE:])


def encode_jpeg(file: BinaryIO, image: np.ndarray, source: Photo) -> None:
    if max(*image.shape, len(source.exif)) > JPEG_MAX_SIZE:
        raise InputError("The image or its EXIF is too large for JPEG. Save it as PNG or TIFF.")
    dpi = get_dpi(load_exif(source.exif))
    composite_on_white(image, source.image).save(
        file,
        "JPEG",
        quality=95,
        subsampling=0,
        exif=source.exif,
        icc_profile=source.icc_profile,
        dpi=dpi if dpi and max(dpi) <= JPEG_MAX_SIZE else (0, 0),
    )


def encode_tiff(file: BinaryIO, image: np.ndarray, source: Photo) -> None:
    """Write one uncompressed strip after the EXIF: Pillow lacks 16-bit colour, and tifffile lacks EXIF."""
    height, width, channel_count = np.atleast_3d(image).shape
    tags = copy_tags(load_exif(source.exif))
    tags[Base.ImageWidth], tags[Base.ImageLength], tags[Base.SamplesPerPixel] = width, height, channel_count
    tags[Base.BitsPerSample] = (8 * image.itemsize,) * channel_count
    tags[Base.SampleFormat] = ({"u": 1, "i": 2, "f": 3}[image.dtype.kind],) * channel_count
    tags[Base.Compression] = 1
    tags[Base.PhotometricInterpretation] = 2 if channel_count >= 3 else 1
    tags[Base.RowsPerStrip], tags[Base.StripByteCounts] = height, image.nbytes
    tags[Base.StripOffsets] = 0  # Pillow counts it from the end of the directory.
    if has_alpha(image):
        tags[Base.ExtraSamples] = 2  # Not premultiplied.
    if source.icc_profile:
        tags[Base.InterColorProfile] = source.icc_profile
    file.write(tags.tobytes().removeprefix(EXIF_PREFIX))
    file.write(np.ascontiguousarray(image, f"{tags.endian}{image.dtype.str[1:]}").data)


ENCODERS = {
    ".png": encode_png,
    ".tif": encode_tiff,
    ".tiff": encode_tiff,
    ".jpg": encode_jpeg,
    ".jpeg": encode_jpeg,
}
