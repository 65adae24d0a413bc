"""A quick, small image of what a candidate would give."""

import numpy as np

from .._utils.resampling import limit_shape, resize
from ..deconvolution.wiener import deconvolve_at_depth
from ..steps import PREVIEW_PIXEL_COUNT
from .candidate import Candidate


def render_preview(candidate: Candidate) -> np.ndarray:
    """Channels last, from 0 to 1. Only the luminance is deconvolved."""
    observation, shape = candidate.observation, limit_shape(candidate.observation.shape, PREVIEW_PIXEL_COUNT)
    planes = resize(observation.planes, shape)
    motion = candidate.hypothesis.motion.rescale(shape[1] / observation.shape[1])
    gray, depths = planes.mean(0), candidate.hypothesis.inverse_depths
    layers = [
        deconvolve_at_depth(gray, observation.noise, motion, depth, with_l0=False)[0] for depth in depths
    ]
    sharp = np.choose(resize(candidate.mattes, shape).argmax(0), layers)
    return np.squeeze((planes + sharp - gray).clip(0, 1).transpose(1, 2, 0))
