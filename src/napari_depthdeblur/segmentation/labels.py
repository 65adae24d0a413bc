"""Between soft mattes, label images and scribbles."""

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import label as label_components

from .._utils.resampling import filter_box, limit_shape, resize, resize_labels
from ..limits import MAX_LAYERS

MIN_COMPONENT_AREA = 0.002  # As a fraction of the image.
STROKES_PER_LAYER = 3


def compute_labels(mattes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's most likely layer, in an image of `shape`."""
    labels, best = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    for layer, matte in enumerate(mattes if len(mattes) > 1 else []):
        values = resize(matte, shape)
        labels[values > best] = layer
        np.maximum(best, values, out=best)
    return labels


def remove_specks(mattes: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """Give small components without scribbles to the layer around them."""
    components = label_components(mattes.argmax(0) + 1, connectivity=1)
    areas, marks = (
        np.bincount(components.ravel(), w) for w in (None, resize_labels(scribbles, components.shape).ravel())
    )
    is_speck = ((areas < min(MIN_COMPONENT_AREA * components.size, areas.max())) & (marks == 0))[components]
    return mattes[:, *ndimage.distance_transform_edt(is_speck, return_distances=False, return_indices=True)]


def compute_guided_mattes(planes: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Soft mattes that follow the image's edges: the fast guided filter (He and Sun 2015), in colour."""
    shape, width = limit_shape(masks.shape[1:], 400_000), 7
    colors = resize(planes, shape)
    means = filter_box(colors, width)
    covariance = filter_box(colors[:, None] * colors, width) - means[:, None] * means
    inverse = np.linalg.inv(covariance.transpose(2, 3, 0, 1) + 3e-4 * np.eye(len(planes), dtype=np.float32))
    mattes = np.empty(masks.shape, np.float32)
    for matte, mask in zip(mattes, masks, strict=True):
        small = resize(mask.astype(np.float32), shape)
        mean = filter_box(small, width)
        slopes = np.einsum("yxij,jyx->iyx", inverse, filter_box(colors * small, width) - means * mean)
        slopes, offset = (
            resize(filter_box(v, width), mask.shape) for v in (slopes, mean - (slopes * means).sum(0))
        )
        matte[:] = ((slopes * planes).sum(0) + offset).clip(0, 1)
    mattes /= mattes.sum(0)
    return mattes


def draw_strokes(labels: np.ndarray) -> np.ndarray:
    """A few short, horizontal strokes for each layer, where it is widest."""
    small = resize_labels(labels, limit_shape(labels.shape, 300_000))
    strokes, size = np.zeros_like(small), max(small.shape)
    for label in np.unique(small):
        clearance = ndimage.distance_transform_edt(np.pad(small == label, 1))[1:-1, 1:-1]
        min_clearance = 0.4 * clearance.max()
        for _ in range(STROKES_PER_LAYER):
            row, column = map(int, np.unravel_index(clearance.argmax(), small.shape))
            if clearance[row, column] < min_clearance:
                break
            half_length = int(min(0.7 * clearance[row, column], size / 16))
            cv2.line(
                strokes,
                (column - half_length, row),
                (column + half_length, row),
                int(label),
                max(1, size // 130),
            )
            cv2.circle(clearance, (column, row), size // 4, 0, cv2.FILLED)
    return resize_labels(strokes, labels.shape) * (labels == resize_labels(strokes, labels.shape))


def merge_scribbles(labels: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Strokes for the automatic `labels`, around the `given` ones. A single layer needs none.

    A layer that the user has marked takes the user's label, or gets no strokes if it has several.
    """
    if np.ptp(labels) == 0:
        return given
    numbers, used = np.zeros(256, np.uint8), np.unique(given[given > 0])
    unused = iter(np.setdiff1d(np.arange(1, 256), used)[: MAX_LAYERS - len(used)])
    for label in np.unique(labels):
        votes = np.bincount(given[labels == label], minlength=256)
        votes[0] = 0
        if not votes.any():
            numbers[label] = next(unused, 0)
        elif votes.max() > 0.8 * votes.sum():
            numbers[label] = votes.argmax()
    return np.where(given > 0, given, numbers[draw_strokes(labels)])
