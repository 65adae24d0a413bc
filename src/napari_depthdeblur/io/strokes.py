"""Convert a paint program's anti-aliased strokes to labels, one for each colour."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..limits import MAX_LAYERS
from ..validation import get_color_channels

COLOR_TOLERANCE = 60  # In 8-bit RGB: above JPEG's errors, below a colour picker's steps.
MIN_STROKE_AREA = 8
EIGHT_CONNECTED = np.ones((3, 3), bool)


class Stroke(NamedTuple):
    color: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    is_thin: bool


def label_strokes(drawing: np.ndarray, photo: np.ndarray | None) -> np.ndarray:
    """Label a uint8 drawing on a transparent or uniform background, or on the uint8 RGB `photo`."""
    channels = np.atleast_3d(drawing)
    rgb = np.broadcast_to(get_color_channels(drawing), (*drawing.shape[:2], 3))
    if channels.shape[2] in (2, 4) and np.mean(channels[::4, ::4, -1] < 8) > 0.2:
        background, contrast = None, channels[..., -1] * np.float32(255 / max(channels[..., -1].max(), 1))
    else:
        background = _select_background(rgb, photo)
        contrast = compute_color_distance(rgb, background)
    strokes = sorted(_find_strokes(rgb, background, contrast), key=lambda stroke: -len(stroke.rows))
    if not strokes:
        raise InputError("No strokes were found. Paint them in saturated colours, and save as PNG.")
    if background is not None and background is photo and _are_translucent(strokes, rgb, background):
        raise InputError("The photo shows through the strokes. Use a hard brush at full opacity.")
    if background is not None and background is not photo:
        strokes = list(_unblend_thin_strokes(strokes, background[0, 0]))
    return _label_by_color(strokes, contrast.shape)


def compute_match_fraction(rgb: np.ndarray, background: np.ndarray) -> float:
    return float(np.mean(compute_color_distance(rgb[::4, ::4], background[::4, ::4]) < COLOR_TOLERANCE / 3))


def compute_color_distance(colors: np.ndarray, other_colors: np.ndarray) -> np.ndarray:
    difference = np.subtract(colors, other_colors, dtype=np.float32)
    return np.sqrt(np.einsum("...c,...c", difference, difference))


def _select_background(rgb: np.ndarray, photo: np.ndarray | None) -> np.ndarray:
    uniform = np.broadcast_to(np.median(rgb[::4, ::4], axis=(0, 1)), rgb.shape)
    background = max(
        [uniform] if photo is None else [uniform, photo],
        key=lambda candidate: compute_match_fraction(rgb, candidate),
    )
    if compute_match_fraction(rgb, background) < 0.5:
        raise InputError("The strokes must lie on a transparent or uniform background, or on the photo.")
    return background


def _find_strokes(rgb: np.ndarray, background: np.ndarray | None, contrast: np.ndarray) -> Iterator[Stroke]:
    """Yield the opaque part of each connected component, by colour, since strokes may touch."""
    components, _ = ndimage.label(contrast > COLOR_TOLERANCE, EIGHT_CONNECTED)
    for index, bounds in enumerate(ndimage.find_objects(components), 1):
        window = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in bounds)
        component = components[window] == index
        if component.sum() < MIN_STROKE_AREA:
            continue
        # Edges are blended. Unblended pixels are locally constant, or local maxima of contrast.
        constant = component & (ndimage.morphological_gradient(rgb[window], (5, 5, 1)).max(-1) <= 1)
        unblended = constant | (
            component & (contrast[window] >= ndimage.maximum_filter(contrast[window], 3) - 1)
        )
        backgrounds = None if background is None else background[window][unblended].astype(np.float32)
        for color, members in _cluster_colors(
            rgb[window][unblended].astype(np.float32), constant[unblended], backgrounds
        ):
            seeds = np.zeros_like(component)
            seeds[unblended] = members
            rows, columns = np.nonzero(component & ndimage.maximum_filter(seeds, 7))
            opaque = compute_color_distance(rgb[window][rows, columns], color) < COLOR_TOLERANCE
            yield Stroke(
                color,
                rows[opaque] + window[0].start,
                columns[opaque] + window[1].start,
                not constant[seeds].any(),
            )


def _cluster_colors(
    colors: np.ndarray, constant: np.ndarray, backgrounds: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the frequent colours of unblended pixels, most frequent first, each with its mask."""
    remaining, bins = np.ones(len(colors), bool), (colors // 32).astype(int) @ [64, 8, 1]
    min_count = max(MIN_STROKE_AREA, 0.15 * np.sum(~constant))
    while remaining.any():
        modal_colors = colors[remaining & (bins == np.bincount(bins[remaining]).argmax())]
        color = modal_colors[compute_color_distance(modal_colors, np.median(modal_colors, axis=0)).argmin()]
        members = remaining & (compute_color_distance(colors, color) < COLOR_TOLERANCE)
        if remaining.all() or np.sum(members & constant) >= MIN_STROKE_AREA or members.sum() >= min_count:
            yield color, members
            if backgrounds is not None:
                remaining &= constant | (
                    _compute_blend_distance(colors, color, backgrounds) > COLOR_TOLERANCE
                )
        remaining &= ~members


def _compute_blend_distance(colors: np.ndarray, unblended: np.ndarray, backgrounds: np.ndarray) -> np.ndarray:
    direction = unblended - backgrounds
    opacity = ((colors - backgrounds) * direction).sum(1) / np.maximum((direction**2).sum(1), 1)
    return compute_color_distance(colors, backgrounds + opacity.clip(0, 1)[:, None] * direction)


def _unblend_thin_strokes(strokes: list[Stroke], background: np.ndarray) -> Iterator[Stroke]:
    """A thin stroke is blended everywhere: assign it the most contrasting colour that explains it."""
    palette = np.unique([stroke.color for stroke in strokes], axis=0)
    palette = palette[np.argsort(-compute_color_distance(palette, background))]
    for stroke in strokes:
        is_blend = _compute_blend_distance(stroke.color, palette, background) < COLOR_TOLERANCE / 3
        yield stroke._replace(color=palette[is_blend.argmax()]) if stroke.is_thin else stroke


def _are_translucent(strokes: list[Stroke], rgb: np.ndarray, photo: np.ndarray) -> bool:
    """Whether stroke colours correlate with the photo's, so that one would get several labels."""
    covariance = variance = 0.0
    for _, rows, columns, _ in strokes:
        stroke_deviation, photo_deviation = (
            image[rows, columns] - image[rows, columns].mean(0) for image in (rgb, photo)
        )
        covariance = covariance + (stroke_deviation * photo_deviation).sum()
        variance = variance + (photo_deviation**2).sum()
    return covariance > 0.2 * variance


def _label_by_color(strokes: list[Stroke], shape: tuple[int, ...]) -> np.ndarray:
    labels, palette = np.zeros(shape, np.uint8), np.empty((0, 3))
    for color, rows, columns, _ in strokes:
        if not (compute_color_distance(palette, color) < COLOR_TOLERANCE).any():
            if len(rows) < len(strokes[0].rows) / 200:
                continue  # A compression artefact.
            if len(palette) == MAX_LAYERS:
                raise InputError(f"The strokes have more colours than the limit of {MAX_LAYERS} layers.")
            palette = np.vstack([palette, color])
        labels[rows, columns] = compute_color_distance(palette, color).argmin() + 1
    return labels
