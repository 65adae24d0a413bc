"""What the product accepts. Anything past these is refused before work starts."""

from .errors import InputError

MAX_PIXELS = 120_000_000
MIN_SIDE = 32
MAX_LAYERS = 16
MAX_BLUR = 500


def check_pixel_count(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"The image is {width} x {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels."
        )


def check_displacement(displacement: int) -> None:
    if displacement > MAX_BLUR:
        raise InputError(
            f"That motion and depth move points by {displacement} pixels; the limit is {MAX_BLUR}."
        )
