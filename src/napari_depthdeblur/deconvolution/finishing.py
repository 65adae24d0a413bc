"""From a deconvolution to the change that the user sees: strength, noise reduction and the mask."""

import numpy as np
from PIL import Image

from .._utils.resampling import Window, filter_box, resize_window
from ..settings import Settings
from .restoration import Deconvolution

SHARPENING = 0.7  # The amount of unsharp masking per doubling of the strength above 1.


def compose_change(
    deconvolution: Deconvolution,
    planes: np.ndarray,
    window: Window,
    shape: tuple[int, ...],
    settings: Settings,
) -> np.ndarray:
    """What to add to the `planes` of a `window` of an image of `shape`.

    From a reduced deconvolution only the change is enlarged, so what was sharp keeps its finest detail.
    """
    fraction = min(settings.strength, 1) ** 0.5

    def enlarge_planes(reduced: np.ndarray) -> np.ndarray:
        return np.array(
            [resize_window(plane, shape, window, Image.Resampling.LANCZOS) for plane in reduced], np.float32
        )

    change = fraction * enlarge_planes(deconvolution.change)
    if fraction != settings.noise_reduction:
        change += (fraction - settings.noise_reduction) * enlarge_planes(deconvolution.noise)
    if settings.strength > 1:
        restored = (planes + change).clip(0, 1)
        change += SHARPENING * float(np.log2(settings.strength)) * (restored - filter_box(restored, 3, 2))
    return change


def get_feather_width(shape: tuple[int, ...]) -> int:
    return max(5, min(shape) // 100) | 1


def feather_mask(mask: np.ndarray, width: int) -> np.ndarray:
    """Weights that rise from 0 at the mask's outline to 1 about `width` pixels inside it."""
    return (2 * filter_box(mask.astype(np.float32), width, 2) - 1).clip(0, 1) * mask
