"""What estimation finds: the motion, the layers and their depths."""

from dataclasses import dataclass

import numpy as np

from .camera_motion import Motion
from .scene import LayeredScene


@dataclass(frozen=True, eq=False)
class Layer:
    """One layer's depth, and its confidence.

    Attributes
    ----------
    label : int
        The user's label number.
    depth : float
        Relative depth; the nearest layer's is 1.
    confidence : float
        From 0 (unknown) to 1.
    blur : float
        The length of its blur, in pixels.
    levels, posterior : arrays of one length
        Candidate inverse depths, and the probability of each.
    relief, trust : float32 arrays of one shape
        Coarse grids that span the image: inverse depth above the layer's own, and local confidence.
    pinned : bool
        Whether the user set this depth.
    """

    label: int
    depth: float
    confidence: float
    blur: float
    levels: np.ndarray
    posterior: np.ndarray
    relief: np.ndarray
    trust: np.ndarray
    pinned: bool = False

    @property
    def inverse_depth(self) -> np.ndarray:
        """Its inverse depth across the image, on the grid of `relief`."""
        return np.maximum(1 / self.depth + self.relief, 0.3 / self.depth, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Estimate:
    """All that restoration needs beside the photo.

    Attributes
    ----------
    labels : uint8 (H, W) array
        Each pixel's layer, by label number.
    layers : tuple of Layer
        In ascending order of label.
    noise : float
        The photo's noise, as a standard deviation on a scale from 0 to 1.
    convergence : array
        The blur's relative change in each EM iteration.
    blurred : bool
        False if the photo is best left as it is.
    verdict : str
        One sentence for the user: what was found, or why nothing was changed.
    lead : float
        The expected gain of the restoration over the photo, in dB.
    metres : float
        The nearest layer's distance, or 0 if no distance was given.
    doubt : float
        From 0 to 1: the fraction of the restoration that is held back, since the blur may be wrong.
    region : (top, left, bottom, right) or None
        The rectangle that the motion was estimated from.
    mask : bool (H, W) array or None
        Where the photo is restored.
    """

    motion: Motion
    labels: np.ndarray
    layers: tuple[Layer, ...]
    noise: float
    convergence: np.ndarray
    blurred: bool
    verdict: str
    lead: float
    metres: float = 0.0
    doubt: float = 0.0
    region: tuple[int, int, int, int] | None = None
    mask: np.ndarray | None = None

    def create_scene(self) -> LayeredScene:
        """The scene for the blur operator. Layers with equal blur merge."""
        distinct = {(layer.depth, layer.relief.tobytes()): layer for layer in self.layers}
        keys = sorted(distinct, reverse=True)[: None if self.motion.shift.any() else 1]
        rank = np.zeros(256, np.uint8)
        for layer in self.layers if len(keys) > 1 else ():
            rank[layer.label] = keys.index((layer.depth, layer.relief.tobytes()))
        return LayeredScene(rank[self.labels], np.array([distinct[key].inverse_depth for key in keys]))
