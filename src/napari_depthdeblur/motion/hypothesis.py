"""The unknowns of equation (3), other than the latent image: one motion, and each layer's depth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from ..model.camera_motion import Motion
from ..model.psf import compute_blur_length, splat_kernels
from .patches import PatchBatch


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """In the photo's pixels. The most blurred layer has an inverse depth of about 1.

    If `is_ordered`, the poses follow a smooth trajectory; otherwise they are a weighted set.
    """

    motion: Motion
    inverse_depths: np.ndarray
    is_ordered: bool = False

    @property
    def displacements(self) -> np.ndarray:
        """(layers, poses, 2), at the image's centre."""
        return self.motion.compute_displacements(np.zeros((len(self.inverse_depths), 2)), self.inverse_depths)

    @property
    def radius(self) -> float:
        """The largest displacement along either axis."""
        return float(np.abs(self.displacements).max())

    @property
    def lengths(self) -> np.ndarray:
        """Each layer's blur length."""
        return compute_blur_length(self.displacements, self.motion.weights)

    @property
    def has_parallax(self) -> bool:
        return self.motion.has_parallax

    def displace_patches(self, patches: PatchBatch) -> np.ndarray:
        """(patches, poses, 2), in the patches' pixels."""
        return self.motion.rescale(patches.scale).compute_displacements(
            patches.points, self.inverse_depths[patches.layers]
        )

    def compute_otf(self, patches: PatchBatch) -> np.ndarray:
        return fft.rfft2(
            splat_kernels(self.displace_patches(patches), self.motion.weights, patches.tiles.shape[1])
        )

    def reflect(self) -> Hypothesis:
        """The point reflection of the trajectory, which has the same power spectrum."""
        return replace(self, motion=self.motion.amplify(-1))

    def remove_blur(self) -> Hypothesis:
        """The delta kernel, for the same layers."""
        return replace(self, motion=Motion.from_pan(np.zeros((1, 2))))

    def orient_like(self, other: Hypothesis) -> Hypothesis:
        """Itself or its reflection, whichever correlates better with `other`."""
        scale = min(1, 14 / max(self.radius, other.radius, 1))
        own, target = (
            fft.rfft2(splat_kernels(h.displacements * scale, h.motion.weights, 48)) for h in (self, other)
        )
        direct, reflected = (fft.irfft2(otf * target).max((1, 2)).sum() for otf in (own.conj(), own))
        return self if direct >= reflected else self.reflect()

    def broadcast_layers(self, layer_count: int) -> Hypothesis:
        """A constant-depth hypothesis, for another number of layers."""
        return replace(self, inverse_depths=np.ones(layer_count))

    def convert_pan_to_shift(self) -> Hypothesis:
        """Read the pan of a constant-depth hypothesis as translation, so that depth can scale it."""
        if self.has_parallax:
            return self
        return replace(self, motion=replace(self.motion, shift=self.motion.pan, pan=self.motion.shift))

    def replace_depths(self, inverse_depths: np.ndarray) -> Hypothesis:
        """The same motion at other depths, rescaled so that the nearest is 1."""
        nearest = inverse_depths.max()
        motion = self.convert_pan_to_shift().motion.change_gauge(1 / nearest, 0)
        return replace(self, motion=motion, inverse_depths=inverse_depths / nearest)

    def measure_change(self, other: Hypothesis) -> float:
        """From 0 to 1: the mean total variation distance between the layers' kernels, at a common size."""
        scale = min(1, 16 / max(self.radius, other.radius, 1))
        first, second = (splat_kernels(h.displacements * scale, h.motion.weights, 36) for h in (self, other))
        return float(np.abs(first - second).sum((1, 2)).mean() / 2)
