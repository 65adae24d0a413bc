"""boundaries.onnx: each pixel's layer, from rough mattes and an inexact motion."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy import linalg, ndimage, special
from torch.nn import functional

from napari_depthdeblur.model.noise import measure_noise
from napari_depthdeblur.motion.hypothesis import Hypothesis
from napari_depthdeblur.segmentation.boundary_refinement import (
    MAX_LENGTH,
    PRIOR_WEIGHT,
    compute_features,
    create_mixing_matrix,
)
from napari_depthdeblur.segmentation.matting import solve_mattes

from .examples import join_features, split_features
from .imaging import SAMPLE_SIZE, sample_field, sample_log_uniform, sample_rectified
from .networks import SmallUNet
from .optimization import Recipe
from .simulator import render_sample
from .trajectories import sample_trajectory


def sample_scribbles(rng, masks):
    """Random walks inside each layer's mask, which leave many of its components unmarked."""
    scribbles = np.zeros(masks.shape[1:], np.uint8)
    for label, mask in enumerate(masks, 1):
        interior = ndimage.minimum_filter(mask, 9, mode="constant")
        positions, stroke = np.argwhere(interior), np.zeros_like(interior)
        for _ in range(rng.integers(2, 5) + len(positions) // 12_000 if len(positions) else 0):
            position, angle = rng.choice(positions), rng.uniform(0, 2 * np.pi)
            for _ in range(rng.integers(20, 160)):
                stroke[*position.astype(int)] = True
                proposal = position + np.array([np.sin(angle), np.cos(angle)])
                is_inside = interior[*proposal.astype(int)]
                position = proposal if is_inside else position
                angle += rng.normal() * (0.12 if is_inside else 1)
        scribbles[ndimage.maximum_filter(stroke, 5)] = label
    if rng.random() < 0.2:
        scribbles[sample_field(rng, 3, SAMPLE_SIZE) < 0.3] = 0
    return scribbles


def sample_automatic_mattes(rng, masks):
    """Coarse and noisy, as the automatic segmentation gives them."""
    logits = ndimage.gaussian_filter(np.float32(masks[:, ::8, ::8]), (0, 3, 3)) * sample_rectified(rng, -1, 3)
    logits += rng.uniform(0, 0.7) * np.stack([sample_field(rng, 5, SAMPLE_SIZE // 8) for _ in masks])
    return special.softmax(logits, axis=0)


def perturb_hypothesis(rng, hypothesis, extent):
    motion, depths = hypothesis.motion, hypothesis.inverse_depths
    shift = motion.shift + sample_trajectory(rng, motion.weights) * extent * rng.uniform(0, 0.15)
    pan = motion.pan + sample_trajectory(rng, motion.weights) * rng.random()
    return Hypothesis(replace(motion, shift=shift, pan=pan), depths + 0.02 * rng.normal(size=len(depths)))


def create_example(rng, scenes):
    layer_count, extent = rng.choice([2, 3, 3, 3, 4]), sample_log_uniform(rng, 7, MAX_LENGTH)
    sample = render_sample(rng, scenes, layer_count=layer_count, extent=extent)
    planes, indices = sample.hide_static_pixels()[0], np.arange(layer_count)[:, None, None]
    scribbles = sample_scribbles(rng, sample.labels == indices) * (rng.random() < 0.75)
    if scribbles.any():
        mattes = solve_mattes(planes, scribbles, layer_count)
    else:
        mattes = sample_automatic_mattes(rng, sample.labels == indices)
    hypothesis = perturb_hypothesis(rng, sample.hypothesis, extent)
    features = compute_features(
        planes, measure_noise(planes), hypothesis, mattes, np.float32(scribbles == indices + 1)
    )
    # A wrong label costs most where the blur changes the image.
    change = ndimage.gaussian_filter(np.abs(sample.sharp.clip(0, 1) - planes.clip(0, 1)).mean(0), 2) + 1e-6
    maps = np.stack(np.broadcast_arrays(sample.labels == indices, 0.5 + change / change.mean(), indices), 1)
    return split_features(features) | {"maps": maps}


def compute_loss(predict_outputs, buffer):
    batch = buffer.sample_batch(160, torch.cat)  # The examples' layers follow each other.
    features, (is_member, weights, indices) = join_features(batch), batch["maps"].unbind(1)
    layer_counts = np.diff([*np.flatnonzero(indices[:, 0, 0].cpu() == 0), len(indices)]).tolist()
    # Block-diagonal mixing keeps the examples of a batch apart.
    matrices = map(create_mixing_matrix, layer_counts)
    mixing = np.stack([linalg.block_diag(*blocks) for blocks in zip(*matrices, strict=True)])
    outputs = predict_outputs(features, torch.from_numpy(mixing).to(features))[0]
    logits = functional.pixel_shuffle(outputs + PRIOR_WEIGHT * features[:, 20:21], 2)[:, 0]
    log_probabilities = torch.cat([scores.log_softmax(0) for scores in logits.split(layer_counts)])
    return -(log_probabilities * is_member * weights).mean((1, 2)).sum() / len(layer_counts)


RECIPE = Recipe(
    partial(SmallUNet, 27, 4, 5, is_layered=True),
    create_example,
    compute_loss,
    3e-3,
    steps_per_example=2,
    batch_size=4,
    capacity=1000,
)
