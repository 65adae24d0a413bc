"""A global search for the trajectory that explains the spectra: fit many, select the best, mutate them."""

import numpy as np

from ..steps import Step, Steps
from .hypothesis import Hypothesis
from .trajectory_fit import TrajectoryBatch, TrajectoryFitter

SURVIVOR_COUNT = 8
POPULATION_SIZE = 32
GENERATION_COUNT = 4
EVALUATION_COUNT = 15
MAX_STEP = 0.75
_PROBE_FREQUENCIES = np.stack(np.meshgrid(np.arange(-2, 2.1, 0.5), np.arange(0.25, 2.1, 0.5))).reshape(2, -1)


def search_trajectories(
    fitter: TrajectoryFitter, seeds: list[Hypothesis], rng: np.random.Generator, island_count: int
) -> Steps[list[Hypothesis]]:
    """The best distinct trajectories, best first.

    A population soon collapses into one basin, so several islands evolve apart, from `seeds` and the prior.
    """
    size = fitter.likelihood.size
    seeds = [seed for seed in seeds if seed.radius * fitter.patches.scale < size / 2]
    islands = []
    for island in range(island_count):
        starts = [fitter.encode(own_seeds, rng)] if (own_seeds := seeds[island::island_count]) else []
        starts.append(_sample_prior(fitter, rng, max(2, POPULATION_SIZE - len(own_seeds)), 1, size / 6.5))
        best = _select_distinct(
            fitter, fitter.fit(TrajectoryBatch.concatenate(starts), EVALUATION_COUNT, MAX_STEP)
        )
        for generation in range(GENERATION_COUNT):
            yield Step(
                "Searching for the trajectory", (island + generation / GENERATION_COUNT) / island_count
            )
            children = best[(len(best) * rng.random(POPULATION_SIZE - 2) ** 2).astype(int)]
            for index in range(len(children)):
                (_mutate_depths if rng.random() < 0.3 else _mutate_curve)(fitter, children, index, rng)
            children = fitter.fit(
                TrajectoryBatch.concatenate([best[:2], children]), EVALUATION_COUNT, MAX_STEP
            )
            best = _select_distinct(fitter, TrajectoryBatch.concatenate([best, children]))
        islands.append(best)
    best = _select_distinct(fitter, TrajectoryBatch.concatenate(islands), 2 * SURVIVOR_COUNT)
    return [fitter.decode(best, index) for index in range(len(best))]


def _sample_prior(
    fitter: TrajectoryFitter, rng: np.random.Generator, count: int, min_spread: float, max_spread: float
) -> TrajectoryBatch:
    coefficients = np.zeros((len(fitter.variances), 5, count))
    coefficients[:, :2] = rng.normal(size=coefficients[:, :2].shape) * fitter.variances[:, None, None] ** 0.5
    coefficients *= (
        min_spread * (max_spread / min_spread) ** rng.random(count) / np.sqrt((coefficients**2).sum((0, 1)))
    )
    return fitter.create_batch(coefficients, rng.uniform(0.3, 1, (fitter.layer_count, count)))


def _select_distinct(
    fitter: TrajectoryFitter, batch: TrajectoryBatch, count: int = SURVIVOR_COUNT
) -> TrajectoryBatch:
    curves = np.einsum("tm,mab->bta", fitter.modes, batch.coefficients[:, :2])
    spread = np.sqrt((curves[batch.costs.argmin()] ** 2).sum(1).mean() + 0.2)
    spectra = np.abs(np.exp(1j * (curves @ _PROBE_FREQUENCIES * 1.5 / spread)).mean(1))
    selected: list[int] = []
    for index in np.argsort(batch.costs, kind="stable"):
        if len(selected) < count and (((spectra[selected] - spectra[index]) ** 2).mean(1) > 0.05**2).all():
            selected.append(index)
    return batch[np.array(selected)]


def _mutate_depths(
    fitter: TrajectoryFitter, batch: TrajectoryBatch, index: int, rng: np.random.Generator
) -> None:
    """In place. One layer keeps its blur, because the best-textured may be the only correct one."""
    coefficients = batch.coefficients[..., index]
    depths = batch.inverse_depths[:, index]
    layer = rng.integers(fitter.layer_count)
    batch.offsets[:, index] = 0
    if rng.random() < 0.5:
        depths[layer] = min(1.9, depths[layer] * np.exp(rng.uniform(-0.6, 0.8)))
        return
    kept = coefficients[:, 2:4] + depths[layer] * (coefficients[:, :2] - coefficients[:, 2:4])
    spread, depths[:] = np.linalg.norm(kept) + 0.1, rng.uniform(0.2, 1, fitter.layer_count)
    shift = (
        kept * rng.uniform(0, 1) / depths[layer]
        + _sample_prior(fitter, rng, 1, 0.1 * spread, spread).coefficients[:, :2, 0]
    )
    coefficients[:, 2:4] = kept - depths[layer] * shift
    coefficients[:, :2] = coefficients[:, 2:4] + shift


def _mutate_curve(
    fitter: TrajectoryFitter, batch: TrajectoryBatch, index: int, rng: np.random.Generator
) -> None:
    """In place. Folding, reversing and rotating parts of the velocity keep much of the power spectrum."""
    coefficients, count = batch.coefficients[..., index], len(fitter.modes)
    spread, time = float(np.linalg.norm(coefficients[:, :2])) + 0.1, np.arange(count)
    velocity = np.diff((fitter.modes @ coefficients)[:: rng.choice([-1, 1])], axis=0)
    mutation = rng.choice(["fold", "reverse", "rotate", "trim", "equalize", "perturb", "perturb"])
    pivot = rng.integers(3, count - 4)
    if mutation == "fold":
        velocity[pivot:] *= -1
    elif mutation == "reverse":
        first, last = np.sort(rng.choice(count, 2, replace=False))
        velocity[first:last] = velocity[first:last][::-1]
    elif mutation == "rotate":
        velocity = np.roll(velocity, pivot, 0)
    curves = np.pad(velocity.cumsum(0), ((1, 0), (0, 0)))
    if mutation == "trim":
        times = np.linspace(0, count - 1 - rng.uniform(-0.3, 0.4) * count, count)
        curves = np.column_stack([np.interp(times, time, curve) for curve in curves.T])
        curves[:, :2] += np.outer((times - count + 1).clip(0), rng.normal(size=2) * 0.15 * spread)
    elif mutation == "equalize":
        distances = np.append(0, (np.hypot(*velocity[:, :2].T) + 0.02).cumsum())
        curves = np.column_stack(
            [np.interp(np.linspace(0, distances[-1], count), distances, curve) for curve in curves.T]
        )
        curves *= rng.uniform(0.8, 1.3)
    coefficients[:] = fitter.modes.T @ curves / count
    if mutation == "perturb":
        coefficients += _sample_prior(fitter, rng, 1, 0.3 * spread, 0.9 * spread).coefficients[..., 0]
    if rng.random() < 0.4:
        coefficients[:, 2:] = batch.offsets[:, index] = 0
    if rng.random() < 0.25:
        batch.inverse_depths[rng.integers(fitter.layer_count), index] = rng.uniform(0.1, 1.2)
