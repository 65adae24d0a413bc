"""Uniform borders around a photo. They were added after the exposure, so they are left unchanged."""

import numpy as np

from ..limits import MIN_SIDE


def find_interior(planes: np.ndarray) -> tuple[slice, slice]:
    """The image within any bands of one colour that run along its sides and end in a step."""
    height, width = planes.shape[1:]
    lines = [planes[:, :, :: max(1, width // 500)], planes.transpose(0, 2, 1)[:, :, :: max(1, height // 500)]]
    rows, columns = (slice(_measure_border(v), v.shape[1] - _measure_border(v[:, ::-1])) for v in lines)
    if min(rows.stop - rows.start, columns.stop - columns.start) < MIN_SIDE:
        return slice(0, height), slice(0, width)
    return rows, columns


def _measure_border(lines: np.ndarray) -> int:
    """How many of the first lines are border."""
    lines = lines[:, : lines.shape[1] // 2]
    deviation = np.abs(lines - np.median(lines[:, 0], axis=1)[:, None, None]).max(0)
    if deviation[0].mean() > 0.012:
        return 0
    end = int((deviation.mean(1) > 0.03).argmax())
    before, first, second, later = deviation.mean(1).take(end + np.array([-2, 0, 1, 5]), mode="clip")
    # The blurred outline of a plain backdrop starts as abruptly, but keeps rising.
    has_step = np.mean(deviation[end] > 0.04) > 0.4 and first > 3 * before and second > 0.6 * later
    return end if has_step else 0


def compute_window_center(window: tuple[slice, slice], shape: tuple[int, ...]) -> np.ndarray:
    """The x and y of the window's centre, from that of the whole image."""
    return (
        np.array([part.start + part.stop - length for part, length in zip(window, shape, strict=True)][::-1])
        / 2
    )
