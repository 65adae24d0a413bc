"""Blur fixes inverse depth only up to scale and, if the camera panned, up to offset and sign."""

from dataclasses import replace

import numpy as np

from ..motion.hypothesis import Hypothesis

FARTHEST_INVERSE_DEPTH = 0.08


def fix_gauge(hypothesis: Hypothesis, heights: np.ndarray | None = None) -> Hypothesis:
    """The same blur with the least pan, with nearer layers blurred more, and with nothing beyond infinity.

    Where the blur hardly tells the sign, the layers' `heights` do: lower things are usually nearer.
    """
    if not hypothesis.has_parallax:
        return hypothesis
    motion = hypothesis.motion
    offset = (
        motion.weights
        @ (motion.pan * motion.shift).sum(1)
        / (motion.weights @ (motion.shift**2).sum(1) + 1e-12)
    )
    depths = hypothesis.inverse_depths + offset
    scale = 1 / depths[np.abs(depths).argmax()]
    if heights is not None:
        first, second = (values - values.mean() for values in (scale * depths, heights))
        correlation = first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9)
        scale *= -1 if 0.7 * correlation > 1 + (scale * depths).min() else 1
    lift = max(0.0, FARTHEST_INVERSE_DEPTH - float((scale * depths).min()))
    return replace(hypothesis, motion=motion.change_gauge(scale, scale * offset + lift)).replace_depths(
        scale * depths + lift
    )
