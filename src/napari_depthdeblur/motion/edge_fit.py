"""Section 3.4: alternate between predicting sharp edges and fitting the poses to them, coarse to fine."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._utils.tiles import get_fft_size
from ..limits import MAX_BLUR
from ..model.camera_motion import Motion
from ..settings import Settings
from ..steps import PREVIEW_PIXEL_COUNT, Step, Steps, scale_progress
from .hypothesis import Hypothesis
from .normal_equations import GradientDataTerm
from .observation import Observation
from .pose_weights import fit_poses

COARSEST_SIZE = 80
MAX_RADIUS = 36  # For a larger kernel, a finer scale costs much and adds little.
MIN_BOUND = 36  # Thin streaks and faint tails look much shorter than they are.
PIXEL_BUDGET = 240_000
MAX_CONSTANT_PATCH_COUNT = 12


def get_edge_scale(hypothesis: Hypothesis) -> float:
    """The finest scale of the pyramid at which this blur is worth measuring."""
    return float(min(1, 2 ** (np.floor(2 * np.log2(MAX_RADIUS / max(hypothesis.radius, 1))) / 2)))


def estimate_from_edges(
    observation: Observation,
    settings: Settings,
    render_preview: Callable[[Hypothesis], np.ndarray] | None = None,
) -> Steps[Hypothesis]:
    """From a delta kernel at the coarsest scale upwards. With one layer, this is one blur for all depths.

    Several layers keep the depths that their apparent lengths suggest.
    A large photo gets a preview as soon as the scale is that of the preview itself.
    """
    length = observation.blur_lengths.typical_length
    reduction = min(min(observation.shape) / COARSEST_SIZE, settings.blur_size / 4 or length / 2)
    level_count = max(0, int(np.ceil(2 * np.log2(reduction))))
    # On few edges, a kernel without a bound can grow without end.
    settings = replace(
        settings, blur_size=settings.blur_size or min(round(max(3 * length + 10, MIN_BOUND)), MAX_BLUR)
    )
    cross = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]) * 2 ** (level_count / 2)
    motion = Motion(0 * cross, cross, np.zeros(5), np.array([0.4, 0.15, 0.15, 0.15, 0.15]), observation.focal)
    hypothesis = Hypothesis(motion, np.ones(len(observation.mattes)))
    if len(observation.mattes) > 1:  # Even a sharp layer seems slightly blurred, so the ratios are squared.
        lengths = observation.apparent_lengths[0]
        hypothesis = hypothesis.replace_depths((lengths / lengths.max()) ** 2)
    for level in range(level_count, -1, -1):
        scale = 2 ** (-level / 2)
        if scale > get_edge_scale(hypothesis) * 1.01 and level < level_count:
            break
        # The kernel's size is settled at coarse scales. More iterations grow false ones on smooth photos.
        count = settings.iterations if level > max(level_count - 4, 1) else -(-settings.iterations // 2)
        fractions = [
            (level_count - finished) ** 2 / (level_count + 1) ** 2 for finished in (level, level - 1)
        ]
        hypothesis = yield from scale_progress(
            refine_on_edges(observation, hypothesis, scale, count, settings), *fractions
        )
        if (
            render_preview
            and level > 2
            and PREVIEW_PIXEL_COUNT / 2 < observation.planes[0].size * scale**2 <= PREVIEW_PIXEL_COUNT
        ):
            yield Step("Fitting the motion to edges", fractions[1], render_preview(hypothesis))
    return hypothesis


def refine_on_edges(
    observation: Observation,
    hypothesis: Hypothesis,
    scale: float,
    iteration_count: int,
    settings: Settings,
    *,
    use_network: bool = True,
) -> Steps[Hypothesis]:
    """Iterate at one scale and fixed depths until the kernels converge. The result's poses are unordered."""
    limit = (settings.blur_size * 0.65 or min(observation.shape) / 7) * scale + 2
    radius = int(max(3, min(hypothesis.radius * scale * 1.15 + 4, limit)))
    size, margin = get_fft_size(4 * radius - 4), radius + 4
    core = max(
        int(100 * min(1, min(observation.shape) * scale / 370) ** 0.5), 2 * radius + 4, size - 2 * margin
    )
    count = max(4, PIXEL_BUDGET // (core + 2 * margin) ** 2)
    count = count if hypothesis.has_parallax else min(count, MAX_CONSTANT_PATCH_COUNT)
    patches = observation.extract_patches(scale, core, margin, count, by_layer=hypothesis.has_parallax)
    for iteration in range(iteration_count):
        yield Step("Fitting the motion to edges", iteration / iteration_count)
        data_term = GradientDataTerm(
            patches, hypothesis, min(size, patches.tiles.shape[-1]), settings.edge_sparsity, use_network
        )
        previous = hypothesis
        hypothesis = fit_poses(observation, patches, data_term, hypothesis, radius, settings.path_smoothness)
        if hypothesis.measure_change(previous) <= settings.tolerance:
            break
    return hypothesis
