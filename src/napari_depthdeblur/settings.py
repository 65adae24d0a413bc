"""Every setting, declared once. The widget, the command line and the docs are derived from this."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from .errors import InputError
from .limits import MAX_BLUR

ADJUSTMENTS = ("strength", "noise_reduction")  # They apply after solving, and no estimate depends on them.


def _setting(default: float, low: float, high: float, label: str, help: str) -> Any:
    return field(default=default, metadata={"min": low, "max": high, "label": label, "help": help})


@dataclass(frozen=True)
class Settings:
    """How to deblur. Each field's metadata holds its `min`, `max`, `label` and `help`."""

    strength: float = _setting(
        1.0, 0.1, 10.0, "Strength", "Sharpening strength. Higher gives more detail and more noise."
    )
    blur_size: int = _setting(
        0,
        0,
        MAX_BLUR,
        "Blur size",
        "The longest blur in pixels, which also asserts that there is one. 0 estimates it.",
    )
    depth_levels: int = _setting(
        24, 4, 128, "Depth levels", "How many candidate depths are weighed for each layer."
    )
    iterations: int = _setting(
        4, 1, 50, "Iterations", "The most iterations of EM, and of the edge fit at each coarse scale."
    )
    tolerance: float = _setting(
        0.04, 0.0, 1.0, "Tolerance", "Iterations stop when the kernels change by less than this fraction."
    )
    path_smoothness: float = _setting(
        1.0, 0.01, 100.0, "Path smoothness", "How strongly the camera's trajectory is kept smooth."
    )
    edge_sparsity: float = _setting(
        1.0, 0.1, 10.0, "Edge sparsity", "Higher estimates the motion from fewer, stronger edges."
    )
    focal_length: float = _setting(
        0.0, 0.0, 5000.0, "Focal length", "35 mm equivalent. 0 takes it from EXIF, or from the blur itself."
    )
    noise_reduction: float = _setting(
        1.0, 0.0, 1.0, "Noise reduction", "The fraction of the noise that is removed. 0 keeps the grain."
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, low, high = getattr(self, setting.name), setting.metadata["min"], setting.metadata["max"]
            kind, noun = (Integral, "a whole number") if setting.type is int else (Real, "a number")
            if not (isinstance(value, kind) and low <= value <= high):
                raise InputError(f"{setting.name} must be {noun} from {low:g} to {high:g}, not {value!r}.")


DEFAULT_SETTINGS = Settings()
