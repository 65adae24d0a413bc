"""Summary images: the overview of one result, and the contact sheet of a batch."""

import math
from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..result import Result
from .conversion import composite_on_white
from .photo import Photo

type CaptionedPanel = tuple[str, Image.Image]

BACKGROUND_COLOR, TEXT_COLOR, MARGIN, CAPTION_HEIGHT = (24, 24, 28), (235, 235, 235), 6, 28
DEPTH_CAPTION = "Depth (near is bright)"
CONTACT_SHEET_MAX_PIXELS = 40_000_000


def render_overview(photo: Photo, result: Result, side: int = 800) -> Image.Image:
    before, after = (render_panel(image, side, photo.image) for image in (photo.image, result.restored))
    depth = render_depth_panel(result.depth, side)
    trajectories, extent = _render_trajectories(result, before.size)
    return compose_sheet(
        [
            [("Before", before), ("After", after)],
            [(DEPTH_CAPTION, depth), (f"Trajectory of each layer ({extent:.1f} px)", trajectories)],
        ]
    )


def render_contact_sheet(pairs: Iterable[tuple[str, np.ndarray, np.ndarray]], pair_count: int) -> Image.Image:
    """Tile (name, before, after) triples. `pairs` is consumed lazily, so that only thumbnails are held."""
    side = min(480, math.isqrt(CONTACT_SHEET_MAX_PIXELS // (2 * pair_count)))
    panels = []
    for name, before, after in pairs:
        panels += [(name, render_panel(before, side)), ("restored", render_panel(after, side, before))]
    return compose_sheet(list(batched(panels, 2 * math.ceil(math.sqrt(pair_count / 2)), strict=False)))


def render_panel(image: np.ndarray, side: int, source: np.ndarray | None = None) -> Image.Image:
    return _resize_to_fit(composite_on_white(image, source), side).convert("RGB")


def render_depth_panel(depth: np.ndarray, side: int) -> Image.Image:
    inverse_depth = np.asarray(_resize_to_fit(Image.fromarray(1 / depth.astype(np.float32)), side))
    return Image.fromarray(_apply_colormap(inverse_depth / max(1, np.quantile(inverse_depth, 0.99))))


def compose_sheet(rows: Sequence[Sequence[CaptionedPanel]]) -> Image.Image:
    cell_width = max(panel.width for row in rows for _, panel in row) + MARGIN
    tops = np.cumsum([0, *(max(panel.height for _, panel in row) + CAPTION_HEIGHT for row in rows)])
    sheet = Image.new("RGB", (cell_width * max(map(len, rows)) + MARGIN, tops[-1] + MARGIN), BACKGROUND_COLOR)
    font = ImageFont.load_default(16)
    for top, row in zip(tops.tolist(), rows, strict=False):
        for column, (caption, panel) in enumerate(row):
            # A separate image clips a long caption to its cell.
            header = Image.new("RGB", (cell_width - MARGIN, CAPTION_HEIGHT), BACKGROUND_COLOR)
            ImageDraw.Draw(header).text((0, MARGIN), caption, TEXT_COLOR, font)
            sheet.paste(header, (MARGIN + column * cell_width, top))
            sheet.paste(panel, (MARGIN + column * cell_width, top + CAPTION_HEIGHT))
    return sheet


def _resize_to_fit(image: Image.Image, side: int) -> Image.Image:
    # Lanczos would overshoot at the discontinuities of a depth map.
    method = Image.Resampling.BILINEAR if image.mode == "F" else Image.Resampling.LANCZOS
    size = np.rint(np.multiply(image.size, side / max(image.size))).clip(1).astype(int)
    return image.resize(size.tolist(), method)


def _apply_colormap(inverse_depth: np.ndarray) -> np.ndarray:
    from vispy.color import get_colormap  # Slow to import, and only needed for an overview.

    colors = get_colormap("viridis").map(np.linspace(0, 1, 256)[:, None])[:, :3]
    return np.rint(255 * colors).astype(np.uint8)[np.rint(255 * inverse_depth.clip(0, 1)).astype(np.uint8)]


def _render_trajectories(result: Result, size: tuple[int, int]) -> tuple[Image.Image, float]:
    """Plot the displacement of the image centre at each layer's depth. Also return the extent in pixels."""
    inverse_depths = np.sort([1 / layer.depth for layer in result.estimate.layers])
    trajectories = inverse_depths[:, None, None] * result.motion.shift + result.motion.pan
    low, high = trajectories.min((0, 1)), trajectories.max((0, 1))
    extent, canvas_size = float((high - low).max()), 2 * np.array(size)  # Supersampled, for anti-aliasing.
    polylines = (trajectories - (low + high) / 2) * 0.8 * canvas_size.min() / max(extent, 1) + canvas_size / 2
    canvas = Image.new("RGB", canvas_size.tolist(), (90, 90, 96))
    for polyline, color in zip(polylines, _apply_colormap(inverse_depths).tolist(), strict=True):
        ImageDraw.Draw(canvas).line(polyline.ravel().tolist(), tuple(color), 7, "curve")
    return canvas.reduce(2), extent
