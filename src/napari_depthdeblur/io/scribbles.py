"""Read scribbles: a label image, or strokes from a paint program."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError
from scipy import ndimage

from ..limits import MAX_LAYERS
from ..validation import validate_scribbles
from .conversion import composite_on_white, convert_to_pillow, has_alpha, scale_to_dtype
from .decoding import read_photo
from .filesystem import PathLike, translate_read_errors
from .photo import Photo, check_size
from .strokes import compute_color_distance, compute_match_fraction, label_strokes


def read_scribbles(path: PathLike, photo: np.ndarray | Photo | None = None) -> np.ndarray:
    """Read scribbles as labels.

    Parameters
    ----------
    path : str or Path
        A label image, which keeps its values, or painted strokes, which get one label for each colour.
    photo : ndarray or Photo, optional
        If given, the size is checked against it, and the strokes may be painted on a copy of it.

    Returns
    -------
    ndarray
        uint8 (H, W) labels, where 0 is unlabelled.

    Examples
    --------
    >>> photo = read_photo("photo.jpg")
    >>> result = deblur(photo, read_scribbles("strokes.png", photo))
    """
    drawing = read_photo(path).image
    image = None if photo is None else np.asarray(photo)
    with translate_read_errors(Path(path), "image"):
        if image is not None:
            check_size("The scribbles are", drawing.shape, image.shape)
        labels = _extract_grey_labels(drawing, image)
        if labels is None:
            labels = _extract_color_labels(drawing, path)
        if labels is None:
            background = None if image is None else _convert_to_rgb(image)
            labels = label_strokes(scale_to_dtype(drawing, np.uint8), background)
        validate_scribbles(labels, labels.shape)
        return labels.astype(np.uint8)


def _convert_to_rgb(image: np.ndarray) -> np.ndarray:
    return np.asarray(composite_on_white(image).convert("RGB"))


def _extract_grey_labels(drawing: np.ndarray, photo: np.ndarray | None) -> np.ndarray | None:
    """Return the grey values, unless they are painted strokes: anti-aliased, on white, or on the photo."""
    channels = np.atleast_3d(drawing)
    grey = channels[..., 0]
    if channels.shape[2] >= 3 and (channels[..., 1:3] != channels[..., :1]).any():
        return None
    if has_alpha(drawing) and np.ptp(alpha := channels[..., -1]) > 0:
        if not grey[alpha > 0].all() or _is_antialiased(alpha):
            return None
        grey = np.where(alpha > 0, grey, 0)
    if grey.dtype == np.uint16 and grey.max() > 255 and not (grey % 257).any():
        grey = grey // 257  # An editor expanded 8 bits to 16.
    sample = grey[::4, ::4]
    if np.median(sample) >= 240 or _is_antialiased(grey):
        return None
    may_be_photo = len(np.unique(sample)) > MAX_LAYERS + 1 and sample.max() > 64
    if may_be_photo and photo is not None:
        return None if compute_match_fraction(_convert_to_rgb(grey), _convert_to_rgb(photo)) > 0.5 else grey
    return grey


def _extract_color_labels(drawing: np.ndarray, path: PathLike) -> np.ndarray | None:
    """Return a label for each exact colour, if there are few colours and no anti-aliasing."""
    image = convert_to_pillow(drawing).convert("RGBA")
    histogram = sorted(image.getcolors(MAX_LAYERS + 1) or [], reverse=True)
    if len(histogram) < 2:
        return None
    pixels, (background, *stroke_colors) = np.asarray(image), (np.array(color) for _, color in histogram)
    if _is_antialiased(compute_color_distance(pixels, background)):
        return None
    labels = np.zeros(pixels.shape[:2], np.uint8)
    for label, color in enumerate(stroke_colors, 1):
        labels[compute_color_distance(pixels, color) == 0] = label
    with suppress(UnidentifiedImageError), Image.open(path) as stored:
        # Palette indices are the user's own labels.
        if stored.mode == "P" and np.array_equal(np.asarray(stored) > 0, labels > 0):
            return np.asarray(stored)
    return labels


def _is_antialiased(coverage: np.ndarray) -> bool:
    """Whether many boundary pixels of the strokes have lower values than their inner neighbours."""
    rows, columns = np.nonzero(((coverage > 0) & ndimage.binary_dilation(coverage == 0))[1:-1, 1:-1])
    inner = np.max([coverage[rows + y, columns + x] for y, x in ((0, 1), (2, 1), (1, 0), (1, 2))], axis=0)
    return np.sum(inner > coverage[rows + 1, columns + 1]) > 0.25 * len(rows)
