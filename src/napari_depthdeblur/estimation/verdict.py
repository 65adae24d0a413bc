"""The status that the user reads: what was found, or why nothing was changed and what to try."""

from ..model.estimate import Estimate
from .decisions import MAX_CONFIDENT_DOUBT, MIN_CONFIDENT_GAIN

NO_DETAIL = "The photo has too little detail to measure a blur, so it was left as it is."
NO_SHAKE = (
    "No camera shake was found, so the photo was left as it is. "
    "If it is shaken, give the blur size, or estimate from a region with clear edges."
)


def format_verdict(estimate: Estimate) -> str:
    length = max(layer.blur for layer in estimate.layers)
    if estimate.lead < MIN_CONFIDENT_GAIN or estimate.doubt > MAX_CONFIDENT_DOUBT:
        return (
            f"A blur of about {length:.0f} pixels fits only roughly, so it was only partly removed. "
            "Try scribbles, the blur size, a region with clear edges, or a line along a streak."
        )
    if not estimate.motion.has_parallax:
        is_flat = len({layer.depth for layer in estimate.layers}) == 1
        depth = "is reported as flat" if is_flat else "follows the prior, uncalibrated"
        return (
            f"Removed a blur of about {length:.0f} pixels. "
            f"It is the same at every depth, so the depth {depth}."
        )
    depths = f", across {len(estimate.layers)} depths" if len(estimate.layers) > 1 else ""
    return f"Removed a blur of about {length:.0f} pixels at its longest{depths}."
