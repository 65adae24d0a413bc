"""blur_length.onnx: regression of each pixel's blur length, on the scale of `encode_length`."""

from functools import partial

import torch
from torch.nn import functional

from napari_depthdeblur.model.noise import measure_noise
from napari_depthdeblur.networks.survey import compute_features, encode_length

from .examples import join_features, split_features
from .imaging import sample_log_uniform
from .networks import SmallUNet
from .optimization import Recipe
from .simulator import render_sample


def describe_sample(sample):
    features = compute_features(sample.blurry, measure_noise(sample.blurry))
    return split_features(features) | {"level": encode_length(sample.length)[None, ::2, ::2]}


def create_example(rng, scenes):
    layer_count, extent = rng.choice([1, 2, 3, 3, 4]), sample_log_uniform(rng, 6, 32)
    return describe_sample(render_sample(rng, scenes, layer_count=layer_count, extent=extent))


def compute_loss(predict_outputs, buffer):
    batch = buffer.sample_batch(192)
    errors = predict_outputs(join_features(batch))[0] - batch["level"]
    # Differences within an image determine its layers, so they weigh more than its mean error.
    errors = torch.cat([errors - errors.mean((2, 3), keepdim=True), 0.5 * errors])
    return 3 * functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.1)


RECIPE = Recipe(partial(SmallUNet, 23, 1, 5), create_example, compute_loss, 3e-3, steps_per_example=1.5)
