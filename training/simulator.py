"""Simulated photos with ground truth: a layered scene, camera shake and a camera's processing.

The layers are blurred and composited with soft alphas in the Fourier domain. The package's `BlurOperator` is
not used, so that the networks learn to correct its approximations.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from napari_depthdeblur._utils.resampling import inpaint
from napari_depthdeblur.model.camera_motion import Motion
from napari_depthdeblur.model.psf import compute_blur_length, splat_kernels
from napari_depthdeblur.model.response import DEFAULT_GAMMA, encode_gamma
from napari_depthdeblur.motion.hypothesis import Hypothesis

from .camera import develop_photo
from .imaging import (
    CANVAS_SIZE,
    SAMPLE_SIZE,
    apply_otf,
    remove_margin,
    sample_field,
    sample_ramp,
    sample_rectified,
)
from .scenes import SceneLayer, sample_layers
from .trajectories import UNIFORM_WEIGHTS, UNIT_DISC, sample_extent, sample_pose_weights, sample_trajectory

NODES = np.linspace(-1, 1, 4)  # The ramp values at which kernels are computed.


@dataclass(frozen=True)
class Sample:
    """Images are `SAMPLE_SIZE` squared, except for those of the `layers`, which cover the canvas.

    A pixel's trajectory is that of its layer in `hypothesis`, plus `ramp` times the layer's `slopes`.
    If `is_disc`, the blur is a defocus disc in place of a shake.
    """

    blurry: np.ndarray
    sharp: np.ndarray
    observed: np.ndarray
    static: np.ndarray
    labels: np.ndarray
    ramp: np.ndarray
    layers: list[SceneLayer]
    hypothesis: Hypothesis
    slopes: np.ndarray
    is_disc: bool

    @property
    def weights(self):
        return self.hypothesis.motion.weights

    @property
    def radius(self):
        """Each pixel's RMS displacement."""
        return self.compute_map(lambda poses, weights: np.sqrt((poses**2).sum(-1) @ weights))

    @property
    def length(self):
        """Each pixel's blur length."""
        return self.compute_map(compute_blur_length)

    def compute_map(self, measure_kernels):
        """Per-pixel `measure_kernels(displacements, weights)`. A border has the nearer layer's blur."""
        poses = self.hypothesis.displacements[:, None] + NODES[:, None, None] * self.slopes[:, None]
        maps = [np.interp(self.ramp, NODES, values) for values in measure_kernels(poses, self.weights)]
        return np.choose(ndimage.maximum_filter(self.labels, 3), maps)

    def find_dominant_layer(self, mask):
        """The index of the layer with most detail within `mask`, and its trajectory there."""
        detail = mask * np.hypot(*np.gradient(self.sharp.clip(0, 1).mean(0))) ** 0.5 + 1e-12
        layer = np.bincount(self.labels.ravel(), detail.ravel()).argmax()
        position = np.average(self.ramp, weights=detail * (self.labels == layer))
        return layer, self.hypothesis.displacements[layer] + position * self.slopes[layer]

    def hide_static_pixels(self):
        """The planes and the observed mask, as the package's survey passes them on."""
        observed = self.observed & ~ndimage.maximum_filter(self.static, 3)
        return self.blurry if observed.all() else inpaint(self.blurry, observed), observed

    def sample_assumed_gamma(self, rng):
        """The package does not always identify the response."""
        return rng.choice([1, 1.5, DEFAULT_GAMMA]) if rng.random() < 0.15 else self.hypothesis.motion.gamma


def sample_shake(rng, layer_count, extent, gamma):
    """The `hypothesis` and `slopes` of a `Sample`. The slopes model roll and slanted surfaces."""
    weights, pan_fraction = sample_pose_weights(rng), sample_rectified(rng, -0.4, 0.5)
    shift, pan, roll = (sample_trajectory(rng, weights) * extent for _ in range(3))
    shift, pan = shift * (1 - 0.6 * pan_fraction), pan * pan_fraction
    inverse_depths = np.linspace(1, rng.uniform(0.05, 0.9 if layer_count < 3 else 0.55), layer_count)[::-1]
    inverse_depths[1:-1] += 0.05 * rng.normal(size=layer_count)[1:-1]
    slants = inverse_depths * rng.normal(size=layer_count) * 0.2 * (rng.random() < 0.25)
    slopes = roll * sample_rectified(rng, -0.12, 0.2) + slants[:, None, None] * shift
    return Hypothesis(Motion(shift, pan, 0 * weights, weights, gamma=gamma), inverse_depths), slopes


def apply_shake(planes, trajectory, slope, weights, ramp, sharpness):
    """`sharpness`, up to 2, removes the blur of bilinear splatting, which a real exposure lacks."""
    otfs = fft.rfft2(splat_kernels(trajectory + NODES[:, None, None] * slope, weights, CANVAS_SIZE))
    otfs /= (np.sinc(fft.fftfreq(CANVAS_SIZE))[:, None] * np.sinc(fft.rfftfreq(CANVAS_SIZE))) ** sharpness
    basis = np.float32(1 - np.abs(ramp - NODES[:, None, None]) / (NODES[1] - NODES[0])).clip(0)
    return (apply_otf(planes, otfs[:, None]) * basis[:, None]).sum(0)


def render_sample(rng, scenes, *, layer_count=None, extent=None, overlay_probability=0.04, slope_scale=1):
    """By default, one or two layers and a random `extent` of the shake, or occasionally a defocus disc."""
    gamma = 1.0 if rng.random() < 0.22 else rng.uniform(1.8, 2.4)
    is_disc = layer_count is None and rng.random() < 0.015
    layer_count = layer_count or (2 if rng.random() < 0.55 and not is_disc else 1)
    layers = sample_layers(rng, scenes, layer_count, gamma)
    hypothesis, slopes = sample_shake(
        rng, layer_count, sample_extent(rng) if extent is None else extent, gamma
    )
    slopes *= slope_scale
    if is_disc:
        motion = Motion(
            0 * UNIT_DISC, UNIT_DISC * rng.uniform(1.8, 6), 0 * UNIFORM_WEIGHTS, UNIFORM_WEIGHTS, gamma=gamma
        )
        hypothesis, slopes = Hypothesis(motion, np.ones(1)), 0 * slopes
    ramp, sharpness = sample_ramp(rng).clip(-1, 1), rng.uniform(0, 1.5) * min(1, hypothesis.radius / 3)

    blurry, sharp, labels, is_gray = 0, 0, np.zeros(ramp.shape, np.uint8), rng.random() < 0.12
    for index, (layer, trajectory) in enumerate(zip(layers, hypothesis.displacements, strict=True)):
        linear = layer.linear.mean(0, keepdims=True) if is_gray else layer.linear
        planes = np.concatenate([linear * layer.alpha, layer.alpha[None]])
        blurred = apply_shake(planes, trajectory, slopes[index], hypothesis.motion.weights, ramp, sharpness)
        blurry, sharp = blurred[:-1] + (1 - blurred[-1]) * blurry, planes[:-1] + (1 - planes[-1]) * sharp
        labels[layer.alpha > 0.5] = index
    images = develop_photo(rng, encode_gamma(blurry, gamma), encode_gamma(sharp, gamma), overlay_probability)
    blurry, sharp, static, labels, ramp = map(remove_margin, (*images, labels, ramp))

    observed = np.ones_like(static)
    if rng.random() < 0.03:  # A transparent area.
        field = sample_field(rng, 4, SAMPLE_SIZE) + 0.3 * sample_field(rng, 12, SAMPLE_SIZE)
        observed = field < max(0.5, np.median(field))
        blurry = inpaint(blurry, observed)
    return Sample(blurry, sharp, observed, static, labels, ramp, layers, hypothesis, slopes, is_disc)
