"""The EM loop of Algorithm 1: depths by the E-step (11), then one shared motion by the M-step (12)."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..depth.gauge import fix_gauge
from ..depth.posterior import compute_layer_costs, update_depths
from ..model.response import DEFAULT_GAMMA
from ..motion.edge_fit import get_edge_scale, refine_on_edges
from ..motion.hypothesis import Hypothesis
from ..motion.objective import MotionObjective
from ..motion.spectral_likelihood import BATCH_SIZE, get_spectral_scale
from ..settings import Settings
from ..steps import Step, Steps, run_to_completion
from .candidate import Candidate
from .decisions import confirm_gamma, filter_by_blur_size, select_sharpness
from .initialization import create_fitter

logger = logging.getLogger(__name__)

MIN_IMPROVEMENT = 0.4  # Smaller differences of the objective are its own noise.


def run_em(
    candidate: Candidate, update_motion: Callable[[Hypothesis], Hypothesis], settings: Settings
) -> Steps[Candidate]:
    """Iterate until the kernels change by less than the tolerance. One layer needs only the M-step."""
    observation, hypothesis, changes = candidate.observation, candidate.hypothesis, []
    for iteration in range(settings.iterations):
        yield Step("Estimating depth and motion", iteration / settings.iterations)
        previous = hypothesis
        if len(candidate.mattes) > 1:
            costs = compute_layer_costs(observation, hypothesis, settings.depth_levels)
            # Layers that start at one depth have no depths of their own yet.
            hypothesis = update_depths(hypothesis, costs, 0.1 if hypothesis.has_parallax else 0.4)
        hypothesis = update_motion(hypothesis)
        changes.append(hypothesis.measure_change(previous))
        logger.debug("EM: change %.3f, inverse depths %s", changes[-1], hypothesis.inverse_depths)
        if changes[-1] <= settings.tolerance:
            break
    return replace(candidate, hypothesis=fix_gauge(hypothesis, observation.heights), changes=tuple(changes))


def run_edge_em(candidate: Candidate, settings: Settings) -> Steps[Candidate]:
    """The paper's M-step, which fits poses to predicted edges. Last, the kernel is thinned."""
    observation = candidate.observation

    def update_motion(hypothesis: Hypothesis) -> Hypothesis:
        return run_to_completion(
            refine_on_edges(observation, hypothesis, get_edge_scale(hypothesis), 1, settings)
        )

    candidate = yield from run_em(candidate, update_motion, settings)
    thin = _fit_strong_edges(candidate, candidate.hypothesis, settings)
    return replace(candidate, hypothesis=select_sharpness(observation, candidate.hypothesis, thin))


def run_spectral_em(candidate: Candidate, settings: Settings) -> Steps[Candidate]:
    """The M-step proposes poses fitted to the edges and a trajectory fitted to the spectra.

    It keeps the current motion unless a proposal lowers the objective.
    """
    observation, start, rng = candidate.observation, candidate.hypothesis, np.random.default_rng(1)
    objective = MotionObjective(observation, 1.0, [start], use_borders=not candidate.is_automatic)
    fitter = create_fitter(candidate, get_spectral_scale(start), settings, is_fine=True)

    def update_motion(hypothesis: Hypothesis) -> Hypothesis:
        from_edges = _fit_strong_edges(candidate, hypothesis, settings)
        fits = fitter.fit(fitter.encode([hypothesis, *[from_edges] * (BATCH_SIZE - 1)], rng), 20, 0.45)
        from_spectra = fitter.decode(fits, int(fits.costs.argmin())).orient_like(from_edges)
        proposals = [from_edges, *filter_by_blur_size([from_spectra], settings)]
        return objective.rank([hypothesis, *proposals], MIN_IMPROVEMENT)[0]

    result = yield from run_em(candidate, update_motion, settings)
    return result.replace_gamma(confirm_gamma(result, DEFAULT_GAMMA))


def _fit_strong_edges(candidate: Candidate, hypothesis: Hypothesis, settings: Settings) -> Hypothesis:
    scale = get_edge_scale(hypothesis)
    return run_to_completion(
        refine_on_edges(candidate.observation, hypothesis, scale, 2, settings, use_network=False)
    )
