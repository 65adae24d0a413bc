"""The edge network's examples: patches of a simulated photo, its true kernel, and an evolving estimate."""

from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from napari_depthdeblur.model.noise import measure_noise
from napari_depthdeblur.model.psf import splat_kernels
from napari_depthdeblur.motion.observation import Observation

from .imaging import filter_gaussian, sample_rectified
from .simulator import render_sample
from .trajectories import POSE_COUNT, perturb_trajectories, sample_trajectory

PATCH_COUNT = 5
SIZES = [(64, 7, 24), (80, 11, 40), (96, 16, 48)]  # Patch size, largest displacement and kernel size.
ERROR_TYPES = ["delta", "smoothed", "perturbed", "reflected", "unrelated"]


class Episode:
    """`estimate` is replaced by the network's own updates. Kernels have their origin at [0, 0]."""

    def __init__(self, rng, scenes):
        patch_size, self.radius, self.kernel_size = SIZES[rng.choice(len(SIZES), p=[0.45, 0.35, 0.2])]
        error_type = rng.choice(ERROR_TYPES, p=[0.17, 0.25, 0.4, 0.1, 0.08])
        radius = rng.uniform(0, 6) if error_type == "delta" else self.radius * rng.uniform(0.3, 1)
        radius *= rng.choice([0, 0.3, 1]) if error_type == "unrelated" else 1
        sample = render_sample(
            rng, scenes, layer_count=rng.choice([1, 2], p=[0.6, 0.4]), extent=1.75 * radius
        )
        planes, observed = sample.hide_static_pixels()
        (layer, self.trajectory), self.weights = sample.find_dominant_layer(observed), sample.weights
        # An inexact matte lets other depths, with other kernels, into the patches.
        matte = ndimage.gaussian_filter(np.float32(sample.labels == layer), 5)
        matte = ndimage.shift(matte, 5 * rng.normal(size=2), order=0, mode="nearest")[None]
        observation = Observation.from_planes(planes, observed, None, measure_noise(planes), 0)
        observation = replace(observation, gamma=sample.sample_assumed_gamma(rng)).replace_mattes(matte)
        margin = self.radius + 3
        self.patches = observation.extract_patches(1, patch_size - 2 * margin, margin, PATCH_COUNT)
        self.kernel = self.create_kernel(self.trajectory, self.weights)
        self.estimate = self.sample_estimate(rng, error_type)

    def create_kernel(self, trajectory, weights):
        centered = (trajectory - weights @ trajectory).clip(-self.radius, self.radius)
        return splat_kernels(centered[None], weights, self.kernel_size)[0]

    def sample_estimate(self, rng, error_type):
        trajectory, weights, sigma = self.trajectory, self.weights, sample_rectified(rng, -0.7, 0.7)
        if error_type == "delta":
            trajectory, sigma = 0 * trajectory, sigma * rng.integers(2)
        elif error_type == "smoothed":
            sigma = rng.uniform(0.4, 1.4)
        elif error_type == "unrelated":
            extent = max(np.ptp(trajectory, axis=0).max(), 1.75 * self.radius * rng.random())
            trajectory = sample_trajectory(rng, weights) * extent
        elif error_type == "perturbed":
            (trajectory,), weights = perturb_trajectories(rng, trajectory[None], weights, rng.uniform(0, 1.4))
        else:  # The point reflection of the trajectory, or of its end, has a similar power spectrum.
            start = rng.choice([0, rng.integers(POSE_COUNT)])
            trajectory = np.vstack(
                [trajectory[:start], trajectory[start] + trajectory[-1] - trajectory[start:]]
            )
        return filter_gaussian(self.create_kernel(trajectory, weights), sigma)

    def update_estimate(self, kernel):
        offsets = fft.fftfreq(self.kernel_size, 1 / self.kernel_size)
        self.estimate = np.roll(kernel, [-round(kernel.sum(axis) @ offsets) for axis in (1, 0)], (0, 1))
