"""Point spread functions (PSFs, or kernels): displaced poses, splatted bilinearly onto the pixel grid."""

import cv2
import numpy as np

from .._utils.jit import jit


@jit
def splat_kernels(displacements: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """(points, size, size) periodic kernels, origin at [0, 0], from (points, poses, 2) displacements."""
    kernels = np.zeros((len(displacements), size, size), np.float32)
    for point in range(len(displacements)):
        for pose in range(len(weights)):
            top, bottom, left, right, y, x = _locate_cell(
                displacements[point, pose, 0], displacements[point, pose, 1], size
            )
            kernels[point, top, left] += weights[pose] * (1 - y) * (1 - x)
            kernels[point, top, right] += weights[pose] * (1 - y) * x
            kernels[point, bottom, left] += weights[pose] * y * (1 - x)
            kernels[point, bottom, right] += weights[pose] * y * x
    return kernels


@jit
def sample_planes(displacements: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """The adjoint of `splat_kernels`. (3, points, poses): each plane's values and x and y derivatives."""
    samples = np.empty((3, displacements.shape[0], displacements.shape[1]))
    for point in range(displacements.shape[0]):
        for pose in range(displacements.shape[1]):
            top, bottom, left, right, y, x = _locate_cell(
                displacements[point, pose, 0], displacements[point, pose, 1], planes.shape[1]
            )
            a, b = planes[point, top, left], planes[point, top, right]
            c, d = planes[point, bottom, left], planes[point, bottom, right]
            upper, lower = a + x * (b - a), c + x * (d - c)
            samples[0, point, pose] = upper + y * (lower - upper)
            samples[1, point, pose] = (1 - y) * (b - a) + y * (d - c)
            samples[2, point, pose] = lower - upper
    return samples


@jit
def _locate_cell(x: float, y: float, size: int) -> tuple[int, int, int, int, float, float]:
    x, y = x - size * np.floor(x / size), y - size * np.floor(y / size)
    left, top = min(int(x), size - 1), min(int(y), size - 1)
    bottom, right = top + 1 if top + 1 < size else 0, left + 1 if left + 1 < size else 0
    return top, bottom, left, right, y - top, x - left


def splat_centered_kernels(displacements: np.ndarray, weights: np.ndarray, radius: int) -> np.ndarray:
    """Kernels of side 2 * radius + 1, with the origin at their centre. Larger displacements are clipped."""
    return splat_kernels(displacements.clip(-radius, radius) + radius, weights, 2 * radius + 1)


def create_gaussian_taps(sigma: float) -> np.ndarray:
    """A filter that adds the variance sigma squared, even below a pixel; a negative sigma subtracts it."""
    if sigma < 0.6:
        variance = sigma * abs(sigma)
        return np.array([variance / 2, 1 - variance, variance / 2], np.float32)
    return cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma, cv2.CV_32F).ravel()


def compute_blur_length(displacements: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The length of the straight, uniform blur with the same variance along its major axis."""
    weights = weights / weights.sum()
    centered = displacements - (weights @ displacements)[..., None, :]
    return np.sqrt(12 * np.linalg.eigvalsh((centered * weights[:, None]).mT @ centered)[..., 1].clip(0))
