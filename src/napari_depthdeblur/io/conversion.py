"""Convert images of any dtype to the integer ranges that PNG, JPEG and previews need."""

import numpy as np
from PIL import Image

from ..conversion import measure_value_range


def has_alpha(image: np.ndarray) -> bool:
    return image.ndim == 3 and image.shape[2] in (2, 4)


def scale_to_dtype(
    image: np.ndarray, dtype: type[np.integer], source: np.ndarray | None = None
) -> np.ndarray:
    """Map the value range of `source`, the image that `image` was computed from, to all of `dtype`."""
    if image.dtype == dtype == np.uint8:
        return image
    reference = source if source is not None and source.dtype == image.dtype and source.size else image
    # HDR highlights are clipped, or the rest would be almost black.
    levels = measure_value_range(np.nan_to_num(reference, posinf=0, neginf=0), remove_offset=False)
    values = (image.astype(np.float32) - levels.black) / (levels.white - levels.black)
    if has_alpha(image):
        alpha = image[..., -1]
        values[..., -1] = alpha / max(1, measure_value_range(alpha.max(keepdims=True)).white)
    return np.rint(np.nan_to_num(values, copy=False).clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


def convert_to_pillow(image: np.ndarray, source: np.ndarray | None = None) -> Image.Image:
    pixels = np.atleast_3d(scale_to_dtype(image, np.uint8, source))
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def composite_on_white(image: np.ndarray, source: np.ndarray | None = None) -> Image.Image:
    """Return an 8-bit grey or RGB image without alpha."""
    foreground = convert_to_pillow(image, source)
    if not has_alpha(image):
        return foreground
    background = Image.new(foreground.mode.removesuffix("A"), foreground.size, "white")
    background.paste(foreground, mask=foreground)
    return background
