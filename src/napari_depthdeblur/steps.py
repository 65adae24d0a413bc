"""Long jobs are generators of steps: progress bars, previews and Stop all depend on them."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

import numpy as np

from ._utils.threads import limit_blas_threads

PREVIEW_PIXEL_COUNT = 100_000


@dataclass(frozen=True)
class Step:
    """A moment in a run. `preview`, if any, shows the whole image at reduced size, from 0 to 1."""

    stage: str
    fraction: float
    preview: np.ndarray | None = None


type Steps[T] = Generator[Step, None, T]
type Progress = Callable[[Step], object]


def run_to_completion[T](steps: Steps[T], progress: Progress | None = None) -> T:
    """Run a job to its end, passing each step to `progress`."""
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        if progress is not None:
            progress(step)


def map_steps[T](steps: Steps[T], change: Callable[[Step], Step]) -> Steps[T]:
    """Pass on a job's steps, changed."""
    while True:
        try:
            with limit_blas_threads():  # Only between yields: a caller may abandon the generator.
                step = next(steps)
        except StopIteration as stop:
            return stop.value
        yield change(step)


def scale_progress[T](steps: Steps[T], start: float, end: float) -> Steps[T]:
    """Pass on a job's steps, with their fractions mapped to the range from `start` to `end`."""
    return map_steps(steps, lambda step: replace(step, fraction=start + (end - start) * step.fraction))
