"""static_content.onnx: segmentation of the overlays that did not move with the scene.

Output channels 4 to 7 are the mask's logits. Channels 0 to 3 are auxiliary targets: the blur length, the
presence of shake, the defocus radius, and the scale of the length's error.
"""

from functools import partial

import numpy as np
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits

from .blur_length import describe_sample
from .examples import compute_weighted_mean, join_features
from .networks import SmallUNet
from .optimization import Recipe
from .simulator import render_sample
from .trajectories import sample_extent


def create_example(rng, scenes):
    # Sharp scene content is the hard negative, so small shakes are oversampled.
    extent = sample_extent(rng) * (rng.random() < 0.7) * min(1, rng.uniform(0.25, 1.5))
    sample = render_sample(rng, scenes, extent=extent, overlay_probability=0.15)
    defocus, radius = np.array([layer.defocus for layer in sample.layers])[sample.labels], sample.radius
    if sample.is_disc:
        defocus, radius = np.maximum(defocus, 2**0.5 * radius), 0 * radius
    maps = np.stack([radius, defocus, sample.observed])[:, ::2, ::2]
    return describe_sample(sample) | {"maps": maps, "static": sample.static[None]}


def compute_loss(predict_outputs, buffer):
    batch = buffer.sample_batch(128)
    (radius, defocus, observed), static = batch["maps"].split(1, 1), batch["static"]
    level, shake, predicted_defocus, log_scale, mask = predict_outputs(join_features(batch))[0].split(
        [1, 1, 1, 1, 4], 1
    )
    error = (level - batch["level"]).abs()
    scale = 0.03 + (log_scale - 1.3).exp()
    is_shaken = (radius > 0.6).float()
    auxiliary = 1.2 * error + 0.1 * (error.detach() / scale + scale.log())
    auxiliary += 0.25 * functional.smooth_l1_loss(2 * predicted_defocus, defocus, reduction="none", beta=0.2)
    shake_loss = binary_cross_entropy_with_logits(3 * shake, is_shaken, 2 - is_shaken, reduction="none")
    moving_logits = 4 * functional.pixel_shuffle(mask, 2) + 6
    mask_loss = binary_cross_entropy_with_logits(moving_logits, 1 - static, 1 + 2 * static, reduction="none")
    return (
        compute_weighted_mean(auxiliary, observed)
        + compute_weighted_mean(shake_loss, observed * ((radius - 0.6).abs() > 0.3))
        # Without shake, an overlay cannot be told from the scene.
        + 12
        * compute_weighted_mean(mask_loss, functional.interpolate(observed * (radius > 0.8), scale_factor=2))
    )


RECIPE = Recipe(partial(SmallUNet, 23, 8, 5), create_example, compute_loss, 1.5e-3, steps_per_example=0.75)
