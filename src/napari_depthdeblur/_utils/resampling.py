"""Resampling, cropping and local means of arrays whose last two axes are rows and columns."""

from itertools import pairwise

import cv2
import numpy as np
from PIL import Image

from .threads import parallel_map

type Window = tuple[slice, slice]


def resize(
    planes: np.ndarray, shape: tuple[int, ...], method: Image.Resampling = Image.Resampling.BILINEAR
) -> np.ndarray:
    """Resample the last two axes, without aliasing."""
    if planes.shape[-2:] == tuple(shape):
        return planes
    if planes.ndim > 2:
        apply = parallel_map if max(planes[0].size, shape[0] * shape[1]) > 200_000 else map
        return np.stack(list(apply(lambda plane: resize(plane, shape, method), planes)))
    factors = np.divide(planes.shape, shape)
    if method == Image.Resampling.BILINEAR and factors.max() <= 1:
        return cv2.resize(planes, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)
    # Pillow's filters do not alias, but it is slow to copy a large image, so block means come first.
    if method != Image.Resampling.NEAREST and (block_size := int(factors.min() / 1.4)) > 1:
        planes = average_blocks(planes, block_size)
    return np.array(Image.fromarray(planes).resize((shape[1], shape[0]), method))


def average_blocks(plane: np.ndarray, block_size: int) -> np.ndarray:
    return cv2.resize(plane, scale_shape(plane.shape, 1 / block_size)[::-1], interpolation=cv2.INTER_AREA)


def resize_window(
    plane: np.ndarray, shape: tuple[int, ...], window: Window, method: Image.Resampling
) -> np.ndarray:
    """A `window` of the plane resampled to `shape`, at the cost of that window. Edges repeat."""
    if plane.shape == shape:
        return crop_padded(plane, window)
    inside, factors = grow_window(window, 0, shape), np.divide(plane.shape, shape)
    reach = int(3 * max(1, *factors)) + 1  # Of the widest filter, Lanczos.
    source = grow_window(scale_window(inside, shape, plane.shape), reach, plane.shape)
    (top, bottom), (left, right) = (
        (part.start * old / new - origin.start, part.stop * old / new - origin.start)
        for part, old, new, origin in zip(inside, plane.shape, shape, source, strict=True)
    )
    size = inside[1].stop - inside[1].start, inside[0].stop - inside[0].start
    image = Image.fromarray(np.asarray(plane[source], np.float32))
    resized = np.asarray(image.resize(size, method, (left, top, right, bottom)))
    return crop_padded(resized, offset_window(window, inside))


def resize_labels(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return resize(labels, shape, Image.Resampling.NEAREST)


def scale_shape(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(4, round(shape[0] * scale)), max(4, round(shape[1] * scale))


def limit_shape(shape: tuple[int, ...], pixel_count: int) -> tuple[int, int]:
    """`shape`, reduced to about `pixel_count` pixels if it has more."""
    return scale_shape(shape, min(1.0, (pixel_count / (shape[0] * shape[1])) ** 0.5))


def crop_padded(planes: np.ndarray, window: Window, repeat_edges: bool = True) -> np.ndarray:
    """A copy of a `window` that may extend past the array, where edges repeat or the values are zero."""
    rows, columns = (slice(max(part.start, 0), part.stop) for part in window)
    padding = [(0, 0)] * (planes.ndim - 2)
    padding += [
        (max(-p.start, 0), max(p.stop - n, 0)) for p, n in zip(window, planes.shape[-2:], strict=True)
    ]
    inside = planes[..., rows, columns]
    if not any(map(any, padding)):  # np.pad is slow to start.
        return inside.copy()
    return np.pad(inside, padding, "edge" if repeat_edges else "constant")


def grow_window(window: Window, margin: int, shape: tuple[int, ...]) -> Window:
    rows, columns = (
        slice(max(0, p.start - margin), min(n, p.stop + margin)) for p, n in zip(window, shape, strict=True)
    )
    return rows, columns


def scale_window(window: Window, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Window:
    """The cells of a grid of `new_shape` that a `window` of an image of `shape` touches."""
    rows, columns = (
        slice(p.start * new // old, -(-p.stop * new // old))
        for p, old, new in zip(window, shape, new_shape, strict=True)
    )
    return rows, columns


def offset_window(window: Window, origin: Window) -> Window:
    """`window`, in the coordinates of the `origin` window."""
    rows, columns = (slice(p.start - o.start, p.stop - o.start) for p, o in zip(window, origin, strict=True))
    return rows, columns


def filter_box(planes: np.ndarray, width: int, pass_count: int = 1) -> np.ndarray:
    if planes.ndim > 2:
        return np.stack([filter_box(plane, width, pass_count) for plane in planes])
    for _ in range(pass_count):
        planes = cv2.blur(planes, (width, width), borderType=cv2.BORDER_REFLECT)
    return planes


def inpaint(planes: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """A copy whose unobserved pixels hold the mean of the observed ones nearby."""
    shape, filled = limit_shape(observed.shape, 1_000_000), planes.copy()
    rows, columns = np.divmod(np.flatnonzero(~observed), observed.shape[1])
    cells = rows * shape[0] // observed.shape[0], columns * shape[1] // observed.shape[1]

    def spread(plane: np.ndarray) -> np.ndarray:
        small = cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_AREA)
        return (filter_box(small, 5, 2) + 0.01 * filter_box(small, 19, 2) + 1e-5 * small.mean())[cells]

    filled[:, rows, columns] = 0
    coverage, *sums = parallel_map(spread, [observed.astype(np.float32), *filled])
    filled[:, rows, columns] = sums / (coverage + 1e-12)
    return filled


def sample_grid(
    grid: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """A coarse grid that spans an image of `shape`, interpolated at consecutive `rows` and `columns`."""
    y, x = np.divide(grid.shape[:2], shape)
    transform = np.array([[x, 0, (columns[0] + 0.5) * x - 0.5], [0, y, (rows[0] + 0.5) * y - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        grid, transform, (len(columns), len(rows)), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def split_into_windows(shape: tuple[int, ...], max_size: int) -> list[Window]:
    """The fewest abutting windows, of about equal size, that cover the image."""
    cuts = [np.linspace(0, length, -(-length // max_size) + 1).astype(int).tolist() for length in shape]
    return [(slice(*rows), slice(*columns)) for rows in pairwise(cuts[0]) for columns in pairwise(cuts[1])]
