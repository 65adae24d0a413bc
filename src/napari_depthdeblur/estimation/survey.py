"""The first pass over a photo: its border, its static content, and its blur's apparent length."""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.filters import apply_hysteresis_threshold

from .._utils.resampling import Window, inpaint, limit_shape, offset_window, resize, scale_shape
from .._utils.threads import map_row_blocks
from ..model.noise import measure_noise
from ..motion.blur_length import BlurLengthMap
from ..motion.observation import Observation
from ..networks.survey import compute_features, predict_blur_levels, predict_static_content
from ..segmentation.border import find_interior

PIXEL_COUNT = 320_000
MAX_LENGTH = 17  # A typical blur that is longer than this is surveyed again, at half the size.
MAX_STATIC_FRACTION = 0.2  # More than this is the scene itself, and is sharp.
MIN_DAMAGE_FRACTION = 0.01  # A print with this many certain scratches has fainter specks too.
FAINT_LOG_ODDS, LIKELY_LOG_ODDS, CERTAIN_LOG_ODDS = -3.0, -0.5, 1.5


@dataclass(frozen=True, eq=False)
class SurveyedPhoto:
    """A photo's `interior`. Pixels that did not move with the scene are not `observed`, and are inpainted.

    `small` is a reduced copy of the planes.
    """

    interior: Window
    planes: np.ndarray
    observed: np.ndarray
    noise: float
    small: np.ndarray

    def create_observation(self, focal: float, region: Window | None) -> Observation:
        """With a `region` of the whole photo, only that part counts as evidence."""
        observed = self.observed
        if region:
            observed = np.zeros_like(observed)
            inside = tuple(
                slice(max(part.start, 0), max(part.stop, 0)) for part in offset_window(region, self.interior)
            )
            observed[inside] = self.observed[inside]
        return Observation.from_planes(
            self.planes, observed, measure_blur_lengths(self.small, observed), self.noise, focal
        )


def measure_blur_lengths(small: np.ndarray, observed: np.ndarray) -> BlurLengthMap:
    """From reduced planes of the image that `observed` covers."""
    while True:
        levels = predict_blur_levels(compute_features(small, measure_noise(small)), small.shape[1:])
        grid_shape, scale = limit_shape(levels.shape, 30_000), small.shape[2] / observed.shape[1]
        edges = resize(np.hypot(*np.gradient(resize(small.mean(0), levels.shape))) ** 0.7 + 1e-6, grid_shape)
        weights = edges * (resize(observed * np.uint8(255), grid_shape) + np.float32(1e-3))
        lengths = BlurLengthMap(resize(levels, grid_shape), weights, scale)
        if lengths.typical_length * scale < MAX_LENGTH or min(small.shape[1:]) < 128:
            return lengths
        small = resize(small, scale_shape(small.shape[1:], 0.5))


def survey_photo(planes: np.ndarray, observed: np.ndarray) -> SurveyedPhoto:
    interior = find_interior(planes)
    planes, observed = planes[:, *interior], observed[interior]
    noise, shape = measure_noise(planes), limit_shape(observed.shape, PIXEL_COUNT)
    small = resize(planes, shape)
    log_odds = predict_static_content(compute_features(small, measure_noise(small)), shape)
    overlays = apply_hysteresis_threshold(log_odds, FAINT_LOG_ODDS, CERTAIN_LOG_ODDS)
    if overlays.mean() > MIN_DAMAGE_FRACTION:
        overlays = apply_hysteresis_threshold(log_odds, FAINT_LOG_ODDS, LIKELY_LOG_ODDS)
    overlays = cv2.dilate(overlays.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    static = find_hot_pixels(planes, noise) | (resize(overlays * np.uint8(255), observed.shape) > 64)
    if 0 < static.mean() < MAX_STATIC_FRACTION:
        planes = inpaint(planes, observed := observed & ~static)
        small = resize(planes, shape)
    return SurveyedPhoto(interior, planes, observed, noise, small)


def find_hot_pixels(planes: np.ndarray, noise: float) -> np.ndarray:
    """Specks of up to two pixels that are far brighter than a ring around them. A shaken scene has none."""
    ring = np.pad(np.zeros((3, 3), np.uint8), 1, constant_values=1)
    is_hot = np.empty(planes.shape[1:], bool)

    def mark_rows(rows: slice) -> None:
        top = max(rows.start - 2, 0)
        excess = np.max([plane - cv2.dilate(plane, ring) for plane in planes[:, top : rows.stop + 2]], axis=0)
        is_hot[rows] = excess[rows.start - top : rows.stop - top] > 0.12 + 4 * noise

    map_row_blocks(mark_rows, is_hot.shape)
    return is_hot
