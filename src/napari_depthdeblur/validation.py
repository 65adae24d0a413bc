"""Check the caller's arguments. Each error names the argument and its value."""

from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from .errors import InputError
from .limits import MAX_BLUR, MAX_LAYERS, MIN_SIDE, check_pixel_count
from .model.camera_motion import Motion


def check_type(name: str, value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise InputError(f"{name} must be of type {expected.__name__}, not {type(value).__name__}.")


def convert_array(
    name: str, values: object, kinds: str = "buif", *, require_finite: bool = True
) -> np.ndarray:
    """An array whose dtype is of one of these `kinds`."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {name} must be a rectangular array: {error}") from error
    if array.dtype.kind not in kinds:
        raise InputError(f"The {name} must hold integers or floats, not {array.dtype}.")
    if require_finite and array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"The {name} must not hold NaN or infinite values.")
    return array


def validate_image(image: np.ndarray) -> np.ndarray:
    # A lazy array is measured before it is read.
    shape = image.shape if hasattr(image, "shape") else convert_array("image", image).shape
    if not (len(shape) == 2 or (len(shape) == 3 and 1 <= shape[2] <= 4)):
        raise InputError(f"The image must be grey, RGB or RGBA, with channels last; its shape is {shape}.")
    check_pixel_count(*shape[:2])
    if min(shape[:2]) < MIN_SIDE:
        raise InputError(
            f"The image is too small: {shape[1]} x {shape[0]} pixels; each side needs at least {MIN_SIDE}."
        )
    return convert_array("image", image, "uif")


def validate_map(name: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    array = convert_array(name, values)
    if array.shape != shape:
        raise InputError(
            f"The {name} must have the photo's shape {shape} (rows, columns), not {array.shape}."
        )
    return array


def validate_scribbles(scribbles: np.ndarray | None, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The scribbles renumbered 1, 2, ... in raster order, and the caller's label for each number.

    Numbering by position makes the result independent of the caller's choice of labels.
    """
    if scribbles is None:
        return np.zeros(shape, np.uint8), np.zeros(0, np.uint8)
    scribbles = validate_map("scribbles", scribbles, shape)
    values, first = np.unique(scribbles[scribbles != 0], return_index=True)
    if len(invalid := np.setdiff1d(values, np.arange(256))):
        raise InputError(f"Scribble labels must be whole numbers from 0 to 255, not {invalid[0]}.")
    if len(values) > MAX_LAYERS:
        raise InputError(f"The scribbles have {len(values)} labels; the limit is {MAX_LAYERS} layers.")
    labels, numbers = values[np.argsort(first)].astype(np.uint8), np.zeros(256, np.uint8)
    numbers[labels] = np.arange(1, len(labels) + 1)
    return numbers[scribbles.astype(np.uint8, copy=False)], labels


def validate_depth(depth: np.ndarray | float, shape: tuple[int, ...]) -> np.ndarray:
    """The inverse depth of every pixel. A depth may be infinite."""
    depths = convert_array("depth map", depth, require_finite=False)
    if not (depths >= np.float64(1e-20)).all():
        raise InputError(f"Depths must be above 0 and not NaN; the smallest is {depths.min()}.")
    inverse = np.reciprocal(depths, dtype=float)
    return (
        np.full(shape, inverse, np.float32)
        if inverse.ndim == 0
        else validate_map("depth map", np.asarray(inverse, np.float32), shape)
    )


def validate_motion(motion: Motion) -> Motion:
    """The motion with float arrays, and weights that sum to one."""
    check_type("motion", motion, Motion)
    shift, pan, roll, weights = (
        convert_array(f"motion's {name}", getattr(motion, name)).astype(float)
        for name in ("shift", "pan", "roll", "weights")
    )
    if not (
        weights.ndim == 1 and shift.shape == pan.shape == (len(weights), 2) and roll.shape == weights.shape
    ):
        raise InputError(
            "A motion needs shift and pan of shape (poses, 2), and roll and weights of shape (poses,), not "
            f"{shift.shape}, {pan.shape}, {roll.shape} and {weights.shape}."
        )
    if (weights < 0).any() or not weights.any():
        raise InputError("A motion's weights must be at least 0, and not all 0.")
    for name, low, high in (("focal", 0, 1e12), ("softness", -MAX_BLUR, MAX_BLUR / 3), ("gamma", 0.2, 5)):
        if not (isinstance(value := getattr(motion, name), Real) and low <= float(value) <= high):
            raise InputError(f"A motion's {name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return replace(motion, shift=shift, pan=pan, roll=roll, weights=weights / weights.sum())


def validate_region(region: tuple[int, int, int, int], shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The part of the rectangle that lies in the image."""
    if np.array(region, object).shape != (4,) or not all(isinstance(value, Integral) for value in region):
        raise InputError(f"region must be four whole numbers (top, left, bottom, right), not {region!r}.")
    top, left, bottom, right = np.clip(region, 0, shape * 2).tolist()
    if min(bottom - top, right - left) < MIN_SIDE:
        raise InputError(
            f"region {tuple(map(int, region))} must cover at least "
            f"{MIN_SIDE} x {MIN_SIDE} pixels of the photo."
        )
    return top, left, bottom, right


def validate_trajectory(trajectory: np.ndarray) -> np.ndarray:
    points = convert_array("trajectory", trajectory).astype(float)
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 2:
        raise InputError(
            f"The trajectory must be at least two (row, column) points; its shape is {points.shape}."
        )
    if not 0 < (extent := np.ptp(points, axis=0).max()) <= MAX_BLUR:
        raise InputError(
            f"The trajectory spans {extent:g} pixels; it must span more than 0 and at most {MAX_BLUR}."
        )
    return points


def validate_depth_map(depth_map: np.ndarray) -> np.ndarray:
    """The 2-D values of a depth prior. A grey image with alpha, or saved as RGB, is accepted."""
    values = convert_array("depth_prior", depth_map, require_finite=False)
    if values.ndim not in (2, 3) or np.atleast_3d(values).shape[2] > 4 or min(values.shape[:2]) < 2:
        raise InputError(f"depth_prior must be a 2-D grey map, not an array of shape {values.shape}.")
    check_pixel_count(*values.shape[:2])
    if not np.allclose((color := get_color_channels(values))[..., 1:], color[..., :1], equal_nan=True):
        raise InputError("The depth_prior is in colour. It must be greyscale, without a colour map.")
    return np.array(color[..., 0])


def get_color_channels(image: np.ndarray) -> np.ndarray:
    """A view (H, W, 1 or 3) without any alpha."""
    channels = np.atleast_3d(image)
    return channels[..., : 3 if channels.shape[2] >= 3 else 1]
