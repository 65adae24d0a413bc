"""Between the caller's image and the core's form: gamma-encoded float32 planes, with white at 1."""

from dataclasses import dataclass

import cv2
import numpy as np

from ._utils.resampling import inpaint
from ._utils.threads import map_row_blocks
from .model.response import DEFAULT_GAMMA, TOE, decode_gamma, encode_gamma
from .validation import get_color_channels, validate_image

MAX_VALUE = 4.0  # The brightest encoded value that the network knows.
OUTLIER_FRACTION = 1e-3
_BLACK, _WHITE = TOE**DEFAULT_GAMMA, (1 + TOE) ** DEFAULT_GAMMA


@dataclass(frozen=True)
class ValueRange:
    """The source's black and white levels. Scene-linear data exceeds white; the core gamma-encodes it."""

    black: float
    white: float
    is_linear: bool = False

    @property
    def gamma(self) -> float:
        """The factor by which the planes' response exponent exceeds the source's."""
        return DEFAULT_GAMMA if self.is_linear else 1.0

    def normalize(self, image: np.ndarray) -> np.ndarray:
        """(1 or 3, H, W) planes."""
        color, exact = get_color_channels(image), np.result_type(image.dtype, np.float32)
        planes = np.empty((color.shape[2], *image.shape[:2]), np.float32)

        def convert(rows: slice) -> None:
            for index, plane in enumerate(planes[:, rows]):
                values = (color[rows, :, index].astype(exact) - self.black) / (self.white - self.black)
                if self.is_linear:
                    values = encode_gamma(values * (_WHITE - _BLACK) + _BLACK, DEFAULT_GAMMA)
                # Rounding gives the same planes for the same photo in any dtype.
                plane[:] = np.rint(values.clip(0, MAX_VALUE) * 65535) / 65535

        map_row_blocks(convert, image.shape)
        return planes

    def apply_change(self, source: np.ndarray, planes: np.ndarray, change: np.ndarray) -> np.ndarray:
        """`source` with a `change` of its `planes`, in its dtype. Alpha and unchanged pixels stay exact."""
        image = np.array(source)
        for index, (before, difference) in enumerate(zip(planes, change, strict=True)):
            channel, after = np.atleast_3d(image)[..., index], (before + difference).clip(0, MAX_VALUE)
            if self.is_linear:
                difference = (decode_gamma(after, DEFAULT_GAMMA) - decode_gamma(before, DEFAULT_GAMMA)) / (
                    _WHITE - _BLACK
                )
            original = channel.astype(np.result_type(image.dtype, np.float32))
            values = original + difference * (self.white - self.black)
            # A value past the range is limited only by itself.
            values = values.clip(
                np.minimum(original, self.black), None if self.is_linear else np.maximum(original, self.white)
            )
            channel[:] = (
                values
                if image.dtype.kind == "f"
                else np.rint(values).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
            )
        return image


@dataclass(frozen=True, eq=False)
class NormalizedImage:
    """`observed` (H, W) is false at transparent pixels and at isolated values far outside the range."""

    planes: np.ndarray
    observed: np.ndarray
    source: np.ndarray
    value_range: ValueRange


def normalize_image(image: np.ndarray) -> NormalizedImage:
    source = validate_image(image)
    value_range = measure_value_range(source)
    planes, observed = value_range.normalize(source), np.ones(source.shape[:2], bool)
    if source.ndim == 3 and source.shape[2] in (2, 4) and (opaque := source[..., -1].max()) > 0:
        observed = source[..., -1] > opaque / 2
    for plane in planes if planes.max() > 1.1 else ():
        observed &= plane < np.maximum(1.1, 2 * cv2.medianBlur(plane, 3))
    if not observed.all():
        planes = inpaint(planes, observed)
    return NormalizedImage(planes, observed, source, value_range)


def measure_value_range(source: np.ndarray, *, remove_offset: bool = True) -> ValueRange:
    """The smallest usual range that holds all but outliers: 12-bit data in uint16 is not a dark photo."""
    if source.dtype == np.uint8:
        return ValueRange(0.0, 255.0)
    step = max(1, int((source.shape[0] * source.shape[1] / 500_000) ** 0.5))
    sample = get_color_channels(source)[::step, ::step].astype(np.float64)
    low, bright, high = np.quantile(sample, [OUTLIER_FRACTION, 0.9, 1 - OUTLIER_FRACTION]).tolist()
    span, is_float = high - low, source.dtype.kind == "f"
    # The margins leave room for the contrast that deblurring brings back.
    if remove_offset and 0 < span < min(low, _find_white_level(high, is_float) / 6):
        return ValueRange(low - span / 2, high + span / 2)
    if low < -0.05 * span:
        return ValueRange(low - span / 8, high + span / 8) if span else ValueRange(low, 0.0)
    if is_float and bright <= 1 and cv2.medianBlur(sample.max(2).clip(0, 9).astype(np.float32), 3).max() > 2:
        return ValueRange(0.0, 1.0, is_linear=True)
    white = _find_white_level(high, is_float)
    return ValueRange(0.0, white if is_float else min(white, float(np.iinfo(source.dtype).max)))


def _find_white_level(high: float, is_float: bool) -> float:
    if is_float:
        return next(
            (white for white in (1.0, 255.0, 65535.0) if white / 16 < high <= 1.1 * white), high or 1.0
        )
    return next((2.0**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits), high)
