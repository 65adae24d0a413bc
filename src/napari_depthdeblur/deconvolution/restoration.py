"""Non-blind restoration of a whole image, in overlapping windows so that memory is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched

import numpy as np
from PIL import Image

from .._utils.resampling import (
    Window,
    crop_padded,
    filter_box,
    grow_window,
    offset_window,
    resize,
    scale_shape,
    split_into_windows,
)
from .._utils.threads import get_thread_count, parallel_map
from ..model.blur_operator import BlurOperator
from ..model.camera_motion import Motion
from ..model.noise import measure_noise
from ..model.scene import LayeredScene
from ..steps import Step, Steps
from .hqs import SPARSE_ITERATION_COUNT, HQSSolver, predict_photo
from .learned_prior import apply_learned_prior

STEP_COUNT = SPARSE_ITERATION_COUNT + 1
MAX_RADIUS = 24  # With longer kernels the solver converges slowly, and the learned prior is out of range.
WINDOW_SIZE = 640
FADE = 8  # Neighbouring windows cross-fade over twice this many pixels.


@dataclass(frozen=True, eq=False)
class Deconvolution:
    """Planes at the working scale: the `change` from the photo to the latent image, and the `noise` in it.

    `expected_gain` is the PSNR over the photo's that the learned prior expects, in dB.
    """

    change: np.ndarray
    noise: np.ndarray
    expected_gain: float


def get_restoration_scale(motion: Motion, scene: LayeredScene) -> float:
    """A long blur leaves little detail to lose by downscaling, and a large photo's lens resolves little."""
    radius, size = scene.compute_max_displacement(motion), scene.order.size
    scale = min(MAX_RADIUS / radius, max(6 / radius, (3_000_000 / size) ** 0.5))
    scale = min(scale, 0.7 / max(motion.softness, 0.1))
    return 1.0 if scale > 0.85 else scale


def deconvolve(
    planes: np.ndarray, observed: np.ndarray, motion: Motion, scene: LayeredScene, scale: float
) -> Steps[Deconvolution]:
    """Solve for the latent image at `scale` times the size of `planes`. Unobserved pixels do not change."""
    shape = tuple(max(16, length) for length in scale_shape(planes.shape[1:], scale))
    planes = resize(planes, shape, Image.Resampling.LANCZOS)
    observed = resize(observed * np.uint8(255), shape) > 230
    motion, scene, noise = motion.rescale(scale), scene.resize(shape), measure_noise(planes)
    radius = scene.compute_max_displacement(motion)
    # All but tiny images get at least two windows, so that two cores can share them.
    cores = split_into_windows(shape, min(max(WINDOW_SIZE, 10 * radius), max(300, max(shape) - 1)))
    totals = np.zeros((2, *planes.shape), np.float16)
    errors: list[np.ndarray] = []

    for batch in batched(cores, get_thread_count(), strict=False):
        solvers = [_restore_window(planes, observed, motion, scene, noise, core) for core in batch]
        for iteration in range(STEP_COUNT):
            yield Step("Restoring", (len(errors) + len(batch) * iteration / STEP_COUNT) / len(cores))
            results = parallel_map(next, solvers)
        for core, (parts, error) in zip(batch, filter(None, results), strict=True):
            window = grow_window(core, FADE, shape)
            totals[..., *window] += parts * np.outer(*map(_create_fade, core, window, strict=True))
            errors.append(error)
    # The error of a posterior mean is orthogonal to its change, so the photo's error is the sum of the two.
    restored_error, change_energy = np.sum(errors, 0)
    return Deconvolution(
        totals[0], totals[1], float(10 * np.log10(1 + change_energy / (restored_error + 1e-12)))
    )


def _restore_window(
    planes: np.ndarray, observed: np.ndarray, motion: Motion, scene: LayeredScene, noise: float, core: Window
) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
    """Yield None per iteration, then the change and the noise, and the energies of error and change."""
    window = grow_window(core, 2 * FADE + scene.compute_max_displacement(motion), observed.shape)
    blur, weights = BlurOperator(motion, scene, window), observed[window]
    photo = crop_padded(planes, blur.canvas)
    solver = HQSSolver(blur, photo, crop_padded(observed, blur.canvas), motion.gamma, noise)
    yield from solver.iterate_sparse()
    restored, errors = apply_learned_prior(solver.prepare_learned())
    solver.latent[:, *blur.inside] = restored = restored[:, : len(weights), : weights.shape[1]]
    error = np.mean(errors[: len(weights) // 4, : weights.shape[1] // 4] * weights[3::4, 3::4])
    change_energy = np.mean(((restored.clip(0, 1) - planes[:, *window].clip(0, 1)) * weights) ** 2)

    residual = (photo - predict_photo(blur, solver.latent, motion.gamma))[:, *blur.inside]
    # The rest of the residual is the model's error, which would come back as ghosts.
    magnitude = np.abs(residual)
    limit = 3 * np.minimum(filter_box(magnitude.mean(0), 33), 2 * np.median(magnitude[:, ::3, ::3]))
    parts = np.stack([restored - planes[:, *window], residual.clip(-limit, limit)]) * weights
    faded = offset_window(grow_window(core, FADE, observed.shape), window)
    yield parts[..., *faded], np.array([error, change_energy])


def _create_fade(core: slice, window: slice) -> np.ndarray:
    positions = np.arange(window.start, window.stop, dtype=np.float32) + 0.5
    rising = (positions - window.start) / (2 * FADE) if window.start < core.start else np.ones_like(positions)
    falling = (window.stop - positions) / (2 * FADE) if window.stop > core.stop else 1
    return np.minimum(rising, falling).clip(0, 1)
