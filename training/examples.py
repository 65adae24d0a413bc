"""A replay buffer of simulated examples, and augmented batches of their crops."""

from collections import deque

import numpy as np
import torch
from torch.nn import functional

from napari_depthdeblur.networks.inference import shuffle_pixels

from .imaging import SAMPLE_SIZE

PACKED_CHANNEL_COUNT = 16


class ReplayBuffer:
    """The latest `capacity` examples. Those to be cropped are dicts of square tensors, full or half size."""

    def __init__(self, rng, capacity, batch_size):
        self.rng, self.examples, self.batch_size = rng, deque(maxlen=capacity), batch_size

    def sample_examples(self):
        return [self.examples[index] for index in self.rng.integers(len(self.examples), size=self.batch_size)]

    def sample_batch(self, size, combine=torch.stack):
        """Crops of `size` full-resolution pixels, all with the same random rotation and reflection."""
        examples, batch = self.sample_examples(), {}
        corners = self.rng.integers((SAMPLE_SIZE - size) // 2 + 1, size=(len(examples), 2)).tolist()
        turn_count, flipped_axes = int(self.rng.integers(4)), [-1][: self.rng.integers(2)]
        for key, first in examples[0].items():
            scale = 2 * first.shape[-1] // SAMPLE_SIZE
            crops = [
                example[key][..., *(slice(scale * start, scale * (start + size // 2)) for start in corner)]
                for example, corner in zip(examples, corners, strict=True)
            ]
            batch[key] = combine(crops).rot90(turn_count, (-2, -1)).flip(flipped_axes).float()
        return batch


def split_features(features):
    """Undo the pixel unshuffle of the package's `pack_features`, which does not commute with a rotation."""
    fine, coarse = np.split(features, [PACKED_CHANNEL_COUNT], axis=-3)
    return {"fine": shuffle_pixels(fine), "coarse": coarse}


def join_features(example):
    return torch.cat([functional.pixel_unshuffle(example["fine"], 2), example["coarse"]], -3)


def compute_weighted_mean(values, weights, axes=None):
    return (values * weights).mean(axes) / (weights.mean(axes) + 1e-3)
