"""The stream of simulated examples. Workers simulate each from the seed and its index alone."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch


@dataclass(frozen=True)
class ExampleStream(torch.utils.data.Dataset):
    """The source images are in a file, which the workers map instead of copying."""

    create_example: Callable
    seed: int
    example_count: int
    sources_path: Path

    def __len__(self):
        return self.example_count

    def __getitem__(self, index):
        sources = np.load(self.sources_path, mmap_mode="r")
        return self.create_example(np.random.default_rng([self.seed, index]), sources)


def convert_example(example):
    """Arrays become half-precision tensors. The edge network's episodes stay as they are."""
    if not isinstance(example, dict):
        return example
    return {key: torch.from_numpy(np.array(values, np.float32)).half() for key, values in example.items()}


def move_example(example, device):
    """A copy, so that the buffer holds none of the workers' shared memory."""
    if not isinstance(example, dict):
        return example
    return {key: values.to(device, copy=True) for key, values in example.items()}
