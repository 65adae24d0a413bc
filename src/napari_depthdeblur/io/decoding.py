"""Decode photos and depth maps, for the plugin, the API and the command."""

import os
import struct
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image, ImageCms, PngImagePlugin, UnidentifiedImageError
from PIL.ExifTags import IFD, Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from ..errors import InputError
from ..limits import MAX_PIXELS, check_pixel_count
from ..validation import validate_depth_map
from . import color, exif, tiff
from .filenames import RAW_SUFFIXES
from .filesystem import PathLike, translate_read_errors
from .photo import Photo

# The default of 1 MB rejects the XMP that Photoshop writes.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)

DIRECT_PHOTOMETRICS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
ORIENTATION_BY_LIBRAW_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


class StackError(InputError):
    """The file is a TIFF stack, which `read_stack` opens."""


class DecodedImage(NamedTuple):
    """Pixels in their stored orientation, with the file's metadata."""

    image: np.ndarray
    tags: Image.Exif
    icc_profile: bytes | None = None
    cicp: tuple[int, int] | None = None
    depth: np.ndarray | None = None


def read_photo(path: PathLike) -> Photo:
    """Read a photo, upright and at its full bit depth.

    Parameters
    ----------
    path : str or Path
        A JPEG, PNG, TIFF, HEIC, AVIF, WebP, BMP or camera raw file.

    Returns
    -------
    Photo
        The pixels with their EXIF, colour profile, focal length and any embedded depth map.

    Raises
    ------
    InputError
        If the file is missing, damaged, too large, or a stack.

    Examples
    --------
    >>> photo = read_photo("photo.jpg")
    >>> height, width = photo.shape[:2]
    """
    path = Path(path)
    with translate_read_errors(path, "image"), path.open("rb") as file:
        header = file.read(64)
        file.seek(0)
        # Most raw formats have a TIFF signature, so only the extension identifies them.
        if path.suffix.lower() in RAW_SUFFIXES:
            decoded = _decode_raw(file, header)
        elif header.startswith(tiff.SIGNATURES):
            decoded = _decode_tiff(file)
        elif pillow_heif.is_supported(header) and not imagecodecs.avif_check(header):
            decoded = _decode_heif(file)
        else:
            decoded = _decode_with_pillow(file)
        return create_photo(decoded, path)


def read_depth_prior(path: PathLike) -> np.ndarray:
    """Read a depth or disparity map for `deblur`.

    Parameters
    ----------
    path : str or Path
        A greyscale image of any bit depth, a NumPy ``.npy`` file, or a portrait HEIC.

    Returns
    -------
    ndarray
        The 2-D map, with the file's size and values.

    Examples
    --------
    >>> result = deblur("photo.jpg", depth_prior=read_depth_prior("disparity.png"))
    """
    path = Path(path)
    if path.suffix.lower() == ".npy":
        with translate_read_errors(path, "array"):
            values = np.load(path, mmap_mode="r").squeeze()
    else:
        photo = read_photo(path)
        values = photo.image if photo.depth_prior is None else photo.depth_prior
    with translate_read_errors(path, "depth map"):
        return validate_depth_map(values)


def create_photo(decoded: DecodedImage, path: Path) -> Photo:
    image = exif.apply_orientation(decoded.image, exif.get_orientation(decoded.tags))
    focal_length, exif_bytes = exif.get_focal_length(decoded.tags, image.shape), b""
    with suppress(*exif.EXIF_ERRORS):
        exif_bytes = exif.filter_exif(decoded.tags, image.shape, focal_length)
    profile = decoded.icc_profile or b""
    if decoded.cicp and not profile:
        profile = color.create_cicp_profile(decoded.cicp, is_grey=np.atleast_3d(image).shape[2] < 3)
    return Photo(
        image, exif_bytes, profile, focal_length, path.stem, path.absolute(), decoded.depth, decoded.cicp
    )


def _decode_with_pillow(file: BinaryIO, page_index: int = 0) -> DecodedImage:
    try:
        image: Image.Image = Image.open(file)
    except UnidentifiedImageError:
        raise InputError("It is not an image in a supported format, or its header is damaged.") from None
    except Image.DecompressionBombError:
        raise InputError(f"The image is too large; the limit is {MAX_PIXELS // 10**6} megapixels.") from None
    check_pixel_count(image.height, image.width)
    # A camera's MPO holds one photo and its previews.
    if image.format not in ("MPO", "TIFF") and getattr(image, "is_animated", False):
        raise InputError("It is an animation. Save its frames as a TIFF stack, or one frame on its own.")
    image.seek(page_index)
    image.load()
    tags, profile, cicp = Image.Exif(), image.info.get("icc_profile"), None
    with suppress(*exif.EXIF_ERRORS):
        tags = image.getexif()
    # Without a JFIF unit, Pillow reports the EXIF resolution or a default of 72.
    if image.info.get("jfif_unit") or (image.format == "PNG" and "dpi" in image.info):
        dpi = image.info.get("dpi")
        if dpi and not np.allclose(dpi, exif.get_dpi(tags) or 0, rtol=0.01):
            exif.set_resolution(tags, tuple(round(value, 1) for value in dpi), exif.INCH)
    if image.format == "PNG" and not profile:
        profile = color.create_png_profile(image.info, is_grey=image.mode in ("1", "L", "LA", "I;16"))
    if image.format in ("PNG", "AVIF"):  # Pillow ignores their CICP, and reduces colour to 8 bits.
        file.seek(0)
        data = file.read()
        info = (imagecodecs.png_info if image.format == "PNG" else imagecodecs.avif_info)(data)
        cicp = color.normalize_cicp(info["primaries"], info["transfer"])
        if info["bitspersample"] > 8:
            pixels = (imagecodecs.png_decode if image.format == "PNG" else imagecodecs.avif_decode)(data)
            return DecodedImage(_expand_to_16_bits(pixels, info["bitspersample"]), tags, profile, cicp)
    if image.mode in ("CMYK", "LAB"):
        image, profile = _convert_to_srgb(image, profile), None
    elif image.mode in ("1", "L"):
        image = image.convert("LA" if image.has_transparency_data else "L")
    elif image.mode not in ("LA", "I", "I;16", "F"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return DecodedImage(np.asarray(image), tags, profile, cicp)


def _expand_to_16_bits(pixels: np.ndarray, bit_depth: int) -> np.ndarray:
    return pixels << (16 - bit_depth) | pixels >> (2 * bit_depth - 16)


def _convert_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if not profile:
        return image.convert("RGB")
    source, srgb = BytesIO(profile), ImageCms.createProfile("sRGB")
    return ImageCms.buildTransform(source, srgb, image.mode, "RGB").apply(image)


def _decode_tiff(file: BinaryIO) -> DecodedImage:
    with TiffFile(file) as tiff_file:
        series, *other_series = tiff.list_series(tiff_file)
        page = series.keyframe
        if (
            other_series
            or series.size != page.size
            or page.imagedepth > 1
            or tiff.has_independent_channels(page)
        ):
            raise StackError(
                "It is a stack of images. Use deblur_stack or the command, or open it in napari."
            )
        if not tiff.has_lookup_table(page) and (
            page.photometric not in DIRECT_PHOTOMETRICS or page.bitspersample < 8
        ):
            file.seek(0)  # tifffile does not convert palettes, CMYK and the like.
            return _decode_with_pillow(file, page.treeindex[0])
        image = page.asarray()
        if "S" in page.axes:
            # Further samples of an RGB page are an editor's saved selections.
            channel_count = 3 + tiff.has_alpha(page)
            image = np.moveaxis(image, page.axes.index("S"), -1)[..., :channel_count]
        if page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
            _unpremultiply_alpha(image)
        if page.photometric == PHOTOMETRIC.MINISWHITE and image.dtype.kind == "u":
            np.atleast_3d(image)[..., : 1 if tiff.has_alpha(page) else 3] ^= 2**page.bitspersample - 1
        return DecodedImage(image, tiff.read_tiff_exif(file, tiff_file, series), page.iccprofile)


def _unpremultiply_alpha(image: np.ndarray) -> None:
    is_integer, alpha = image.dtype.kind != "f", image[..., -1]
    opaque = np.iinfo(image.dtype).max if is_integer else 1
    translucent = (alpha > 0) & (alpha < opaque)
    straight = image[translucent, :-1] * (opaque / alpha[translucent, None])
    image[translucent, :-1] = straight.round().clip(0, opaque) if is_integer else straight


def _decode_heif(file: BinaryIO) -> DecodedImage:
    heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
    check_pixel_count(heif.size[1], heif.size[0])
    _check_heif_not_truncated(file)
    pillow_heif.set_orientation(heif.info)  # The decoder has already rotated the pixels.
    image, depth, nclx = np.array(heif), None, heif.info.get("nclx_profile", {})
    if heif.premultiplied_alpha:
        _unpremultiply_alpha(image)
    with suppress(IndexError, ValueError, RuntimeError, EOFError):  # The photo is usable without it.
        depth = np.array(heif.info["depth_images"][0])
    profile = heif.info.get("icc_profile")
    cicp = color.normalize_cicp(nclx.get("color_primaries"), nclx.get("transfer_characteristics"))
    return DecodedImage(image, exif.load_exif(heif.info.get("exif")), profile, cicp, depth)


def _check_heif_not_truncated(file: BinaryIO) -> None:
    """libheif fills the missing tiles of a truncated file with green, and reports no error."""
    offset, file_size = 0, file.seek(0, os.SEEK_END)
    while offset + 16 <= file_size:
        file.seek(offset)
        size, box_type, large_size = struct.unpack(">I4sQ", file.read(16))
        offset += max(large_size, 16) if size == 1 else size or file_size - offset
        if box_type == b"mdat" and offset > file_size:
            raise EOFError(f"{offset - file_size} bytes are missing")


def _decode_raw(file: BinaryIO, header: bytes) -> DecodedImage:
    try:
        import rawpy
    except ImportError:
        raise InputError("Camera raw needs the 'raw' extra: pip install rawpy") from None
    try:
        with rawpy.imread(file) as raw:
            sizes = raw.sizes
            check_pixel_count(sizes.height, sizes.width)
            # The sRGB transfer function, with exposure raised until 0.01% of the pixels clip.
            image = raw.postprocess(
                use_camera_wb=True, output_bps=16, gamma=(2.4, 12.92), auto_bright_thr=1e-4, user_flip=0
            )
    except rawpy.LibRawFileUnsupportedError:
        raise InputError("LibRaw cannot decode it: unsupported compression or camera model.") from None
    # LibRaw reports the default crop, relative to the sensor, but does not apply it.
    top, left = sizes.crop_top_margin - sizes.top_margin, sizes.crop_left_margin - sizes.left_margin
    cropped = image[max(top, 0) :, max(left, 0) :][: sizes.crop_height, : sizes.crop_width]
    if cropped.size and image.shape[:2] == (sizes.height, sizes.width):
        image = cropped
    tags = Image.Exif()
    if header.startswith(tiff.SIGNATURES):
        with suppress(*exif.EXIF_ERRORS):
            file.seek(0)
            tags.load_from_fp(file)
            if camera_tags := tags.get_ifd(IFD.Exif):  # Its colour space is that of the camera's preview.
                camera_tags[Base.ColorSpace] = 1
                camera_tags.pop(IFD.Interop, None)
                camera_tags.pop(Base.Gamma, None)
    tags[Base.Orientation] = ORIENTATION_BY_LIBRAW_FLIP[sizes.flip]
    return DecodedImage(image, tags)
