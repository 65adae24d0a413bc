"""Filters and random fields on the simulator's periodic canvas."""

import cv2
import numpy as np
from scipy import fft, ndimage

CANVAS_SIZE = 256
MARGIN = 16
SAMPLE_SIZE = CANVAS_SIZE - 2 * MARGIN
AXIS = np.linspace(-1, 1, CANVAS_SIZE, dtype=np.float32)


def remove_margin(planes):
    return np.ascontiguousarray(planes[..., MARGIN:-MARGIN, MARGIN:-MARGIN])


def apply_otf(planes, otf):
    return fft.irfft2(fft.rfft2(planes.astype(np.float32)) * otf).astype(np.float32)


def filter_gaussian(planes, sigma):
    """In the Fourier domain, which is accurate for a `sigma` below one pixel too."""
    size = planes.shape[-1]
    otf = ndimage.fourier_gaussian(np.ones((size, size // 2 + 1), np.float32), sigma, size)
    return apply_otf(planes, otf) if sigma else planes


def sample_log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sample_rectified(rng, low, high):
    """A uniform variable with its negative values set to zero."""
    return max(0.0, rng.uniform(low, high))


def sample_field(rng, cell_count, size=CANVAS_SIZE):
    """A smooth Gaussian field of about unit variance."""
    values = rng.standard_normal((cell_count, cell_count), np.float32)
    return cv2.resize(values, (size, size), interpolation=cv2.INTER_CUBIC)


def sample_ramp(rng):
    direction = np.exp(2j * np.pi * rng.random())
    return np.float32(direction.real * AXIS + direction.imag * AXIS[:, None])
