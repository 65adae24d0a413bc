"""The training loop that all networks share."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch.optim import swa_utils
from torch.utils.data import DataLoader

from .examples import ReplayBuffer
from .export import export_network, load_weights
from .stream import ExampleStream, convert_example, move_example

REPORT_INTERVAL = 500
WARMUP_STEP_COUNT = 60
DECAY_FRACTION = 0.65
INITIAL_EXAMPLE_COUNT = 64


@dataclass(frozen=True)
class Recipe:
    """`create_example(rng, sources)` simulates one example, for `compute_loss(network, buffer)`.

    The other fields are defaults of the command's options.
    """

    create_network: Callable
    create_example: Callable
    compute_loss: Callable
    learning_rate: float
    steps_per_example: float
    batch_size: int = 8
    capacity: int = 2000


class Optimizer:
    """Muon (Jordan et al. 2024) for the hidden filters, and AdamW for the heads and the biases.

    PyTorch's Muon works in bfloat16, which most CPUs emulate: it then takes longer than the network.
    """

    def __init__(self, network):
        self.parameters = list(network.parameters())
        self.filters = [p for name, p in network.named_parameters() if p.ndim == 4 and "head" not in name]
        self.momenta = [torch.zeros_like(p) for p in self.filters]
        self.groups = {}  # Filters of one shape are orthogonalised together.
        for index, parameter in enumerate(self.filters):
            self.groups.setdefault(parameter.shape, []).append(index)
        others = [p for p in self.parameters if not any(p is other for other in self.filters)]
        self.adam = torch.optim.AdamW(others, betas=(0.9, 0.98))

    @torch.no_grad()
    def apply_gradients(self, learning_rate):
        torch.nn.utils.clip_grad_norm_(self.parameters, 2.0, error_if_nonfinite=True)
        for shape, indices in self.groups.items():
            directions = [
                self.filters[i].grad.lerp(self.momenta[i].lerp_(self.filters[i].grad, 0.05), 0.95)
                for i in indices
            ]
            updates = orthogonalize(torch.stack(directions).flatten(2))
            step_size = 0.2 * learning_rate * max(updates.shape[1:]) ** 0.5  # The RMS of an AdamW update.
            for index, update in zip(indices, updates, strict=True):
                self.filters[index].mul_(1 - 0.05 * learning_rate).sub_(update.view(shape), alpha=step_size)
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()


def orthogonalize(matrices):
    """Push the singular values towards 1, by Newton-Schulz iterations."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445
        )
    return matrices


def train_network(recipe, sources, output_path, *, seed, step_count, initial_weights, device, worker_count):
    """Return a moving average of the weights, which is exported to `output_path` at every report."""
    torch.manual_seed(seed)
    network, is_gpu = recipe.create_network(), device != "cpu"
    if initial_weights:
        load_weights(network, initial_weights)
    network.to(device, memory_format=torch.channels_last)
    average = swa_utils.AveragedModel(network, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(0.98))
    optimizer, losses, start_time = Optimizer(network), [], time.monotonic()
    buffer = ReplayBuffer(np.random.default_rng(seed), recipe.capacity, recipe.batch_size)
    example_count, received_count = math.ceil(step_count / recipe.steps_per_example), 0

    def predict_outputs(features, *inputs):
        with torch.autocast(device, torch.bfloat16, enabled=is_gpu):
            outputs = network(features.to(device, memory_format=torch.channels_last), *inputs)
        return [output.float() for output in outputs]

    with TemporaryDirectory(prefix="examples-", dir=output_path.parent) as directory:
        np.save(sources_path := Path(directory, "sources.npy"), sources)
        stream = ExampleStream(recipe.create_example, seed, example_count, sources_path)
        loader = iter(DataLoader(stream, None, num_workers=worker_count, collate_fn=convert_example))
        for step in range(1, step_count + 1):
            while received_count < min(
                example_count, INITIAL_EXAMPLE_COUNT + step / recipe.steps_per_example
            ):
                buffer.examples.append(move_example(next(loader), device))
                received_count += 1
            network.zero_grad()
            loss = recipe.compute_loss(predict_outputs, buffer)
            loss.backward()
            decay = (step_count + 1 - step) / (DECAY_FRACTION * step_count)
            optimizer.apply_gradients(recipe.learning_rate * min(step / WARMUP_STEP_COUNT, 1, decay))
            average.update_parameters(network)
            losses.append(loss.detach())
            if step % REPORT_INTERVAL == 0 or step == step_count:
                seconds, mean_loss = time.monotonic() - start_time, torch.stack(losses).mean()
                print(f"Step {step} of {step_count}, {seconds:.0f} s: loss {mean_loss:.3f}", flush=True)
                export_network(average.module, output_path)
                losses.clear()
    return average.module
