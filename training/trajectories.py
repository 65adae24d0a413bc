"""Random camera shakes, and the errors with which they are estimated. Positions are x and y, in pixels."""

import numpy as np
from scipy import special

from .imaging import sample_log_uniform, sample_rectified

POSE_COUNT = 128
MAX_EXTENT = 40
TIME = np.linspace(0, 1, POSE_COUNT)
UNIFORM_WEIGHTS = np.full(POSE_COUNT, 1 / POSE_COUNT)
_SPIRAL = np.sqrt((np.arange(POSE_COUNT) + 0.5) / POSE_COUNT) * np.exp(2.39996j * np.arange(POSE_COUNT))
UNIT_DISC = np.column_stack([_SPIRAL.real, _SPIRAL.imag])


def sample_extent(rng):
    """Up to `MAX_EXTENT`, and zero for 3% of the photos."""
    extent = (sample_log_uniform(rng, 5, MAX_EXTENT) + rng.uniform(3, MAX_EXTENT)) / 2
    return extent * rng.choice([0, 0.3, 1], p=[0.03, 0.1, 0.87])


def sample_drift(rng, knot_count):
    return np.interp(TIME, np.linspace(0, 1, knot_count), rng.normal(size=knot_count))


def sample_pose_weights(rng):
    """A hand changes speed: many kernels have one peak and a faint tail."""
    distance = np.abs(TIME - np.clip(rng.uniform(-0.6, 1.6), 0, 1)) + sample_log_uniform(rng, 0.01, 0.25)
    dwell = -np.log(distance) * np.clip(rng.uniform(-0.9, 1.2), 0, 1)
    return special.softmax(dwell + sample_drift(rng, 7) * sample_rectified(rng, -0.2, 0.6))


def sample_trajectory(rng, weights):
    """(poses, 2), centred and of at most unit extent: a linear drift plus a tremor of any amplitude."""
    harmonics = np.arange(1, 13)
    phases = np.pi * (harmonics * TIME[:, None, None] + rng.uniform(0, 2, (2, 12)))
    tremor = (np.sin(phases) * rng.normal(size=(2, 12)) / harmonics ** rng.uniform(1.3, 2.7)).sum(2)
    amplitude = sample_log_uniform(rng, *((0.3, 3) if rng.random() < 0.6 else (0.01, 0.4)))
    angle = rng.uniform(0, 2 * np.pi)
    trajectory = np.outer(TIME, [np.cos(angle), np.sin(angle)]) + amplitude * tremor
    trajectory -= weights @ trajectory
    return trajectory / max(np.ptp(trajectory, axis=0).max(), 1.75 * np.abs(trajectory).max())


def perturb_trajectories(rng, trajectories, weights, severity):
    """(layers, poses, 2) `trajectories` and their `weights`, rescaled, bent, thickened and with outliers."""
    radius = np.abs(trajectories).max((1, 2), keepdims=True)
    estimate = trajectories * (1 + 0.17 * severity * rng.normal(size=radius.shape))
    bend = sample_trajectory(rng, weights) - sample_trajectory(rng, weights)
    estimate += severity * (0.7 + 0.15 * radius) * bend
    is_outlier = rng.random((POSE_COUNT, 1)) < 0.12 * severity * (rng.random() < 0.3)
    spread = severity**0.5 * sample_rectified(rng, -0.3, 1) + 0.5 * radius * is_outlier
    estimate += rng.normal(size=estimate.shape) * spread
    weights = special.softmax(np.log(weights) + 0.7 * severity * sample_drift(rng, 10))
    return estimate - (weights @ estimate)[:, None], weights
