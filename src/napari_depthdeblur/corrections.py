"""What the user knows about depth, applied to an estimate."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np

from .errors import InputError
from .model.estimate import Estimate
from .model.psf import compute_blur_length
from .validation import check_type

MAX_PAN_RATIO = 0.25  # A pan under this fraction of the shift leaves ratios of depth as they seem.


def pin_depths(estimate: Estimate, depths: Mapping[int, float]) -> Estimate:
    """Set layers' relative depths, by label. All depths are then rescaled so that the nearest is 1.

    Parameters
    ----------
    estimate : Estimate
    depths : mapping of int to float
        The relative depth of each layer to pin, by label.

    Returns
    -------
    Estimate
        A corrected copy, for `restore_again`.

    Examples
    --------
    >>> corrected = restore_again(photo, pin_depths(result.estimate, {1: 3.0, 2: 1.0}))
    """
    _check_depths(estimate, depths)
    layers = [
        replace(layer, depth=float(depths[layer.label]), relief=0 * layer.relief, pinned=True)
        if layer.label in depths
        else layer
        for layer in estimate.layers
    ]
    nearest = min(layer.depth for layer in layers)
    return _change_gauge(
        replace(estimate, layers=tuple(layers), metres=estimate.metres * nearest), nearest, 0
    )


def set_distances(estimate: Estimate, metres: Mapping[int, float]) -> Estimate:
    """Give known distances, by label. It takes two if the camera panned.

    Blur fixes inverse depth only up to scale, offset and sign. Distances settle those, which leaves the blur
    as it is; a layer that then disagrees with its distance is pinned to it.

    Parameters
    ----------
    estimate : Estimate
    metres : mapping of int to float
        The distance of each known layer, by label.

    Returns
    -------
    Estimate
        A copy whose `metres` times a relative depth is a distance.

    Examples
    --------
    >>> set_distances(result.estimate, {1: 6.0, 2: 2.0}).metres
    2.0
    """
    _check_depths(estimate, metres)
    if not metres:
        return estimate
    inverse_depths = {layer.label: 1 / layer.depth for layer in estimate.layers}
    estimated, known = np.array(
        [(inverse_depths[label], 1 / distance) for label, distance in metres.items()]
    ).T
    motion = estimate.motion
    pan, shift = (np.sqrt(motion.weights @ (part**2).sum(1)) for part in (motion.pan, motion.shift))
    if len(metres) == 1 and len(inverse_depths) > 1 and pan > MAX_PAN_RATIO * shift:
        raise InputError(
            "The camera panned, so one distance is not enough: give the distances of two layers."
        )
    scale, offset = known.sum() / estimated.sum(), 0.0
    if np.ptp(estimated) > 0.02 and np.ptp(known) > 0:
        scale, offset = np.polyfit(estimated, known, 1)
    if min(scale * value + offset for value in inverse_depths.values()) <= 0:
        raise InputError(
            "Those distances would put another layer beyond infinity. Check them, or pin that layer."
        )
    estimate = _change_gauge(replace(estimate, metres=1.0), scale, offset)
    conflicting = {
        v.label: metres[v.label]
        for v in estimate.layers
        if not np.isclose(metres.get(v.label, v.depth), v.depth)
    }
    return pin_depths(estimate, conflicting)


def _change_gauge(estimate: Estimate, scale: float, offset: float) -> Estimate:
    """The same blur, with each inverse depth `n` now `scale * n + offset`."""
    motion = estimate.motion.change_gauge(scale, offset)
    inverse_depths = np.array([scale / layer.depth + offset for layer in estimate.layers])
    lengths = compute_blur_length(
        motion.compute_displacements(np.zeros((len(inverse_depths), 2)), inverse_depths), motion.weights
    )
    layers = [
        replace(
            layer,
            depth=float(1 / inverse_depth),
            blur=float(length),
            levels=scale * layer.levels + offset,
            relief=np.float32(scale) * layer.relief,
        )
        for layer, inverse_depth, length in zip(estimate.layers, inverse_depths, lengths, strict=True)
    ]
    return replace(estimate, motion=motion, layers=tuple(layers))


def _check_depths(estimate: Estimate, depths: Mapping[int, float]) -> None:
    check_type("estimate", estimate, Estimate)
    check_type("depths", depths, Mapping)
    for label, depth in depths.items():
        if label not in [layer.label for layer in estimate.layers]:
            raise InputError(f"There is no layer {label}.")
        if not (isinstance(depth, Real) and 0 < float(depth) < np.inf):
            raise InputError(f"The depth of layer {label} must be above 0, not {depth}.")
