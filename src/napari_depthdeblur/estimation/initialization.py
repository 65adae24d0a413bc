"""Starting values for EM: a constant-depth motion from edges, and a layered one from the spectra."""

from dataclasses import replace

import numpy as np

from ..depth.gauge import fix_gauge
from ..depth.posterior import compute_layer_costs, update_depths
from ..model.camera_motion import Motion
from ..motion.edge_fit import estimate_from_edges, get_edge_scale, refine_on_edges
from ..motion.evolutionary_search import search_trajectories
from ..motion.hypothesis import Hypothesis
from ..motion.objective import MotionObjective
from ..motion.observation import Observation
from ..motion.response_fit import REFERENCE_GAMMA
from ..motion.spectral_likelihood import SpectralLikelihood, get_spectral_scale
from ..motion.trajectory_fit import TrajectoryFitter
from ..segmentation.boundary_refinement import DRAFT_PIXEL_COUNT
from ..settings import Settings
from ..steps import Steps, scale_progress
from . import decisions
from .candidate import Candidate
from .layers import update_automatic_layers
from .preview import render_preview

FIRST_SEARCH_WIDTH = 250
SCALE_STEP = 1.8
ISLAND_COUNT = 3


def estimate_constant_depth(
    observation: Observation, trajectory: np.ndarray | None, settings: Settings
) -> Steps[Hypothesis]:
    """Section 3.4 alone, from a delta kernel or from the user's `trajectory` of rows and columns."""
    if trajectory is None:
        return (
            yield from estimate_from_edges(
                observation, settings, lambda h: render_preview(Candidate(observation, h))
            )
        )
    distances = np.append(0, np.linalg.norm(np.diff(trajectory, axis=0), axis=1).cumsum())
    pan = np.column_stack(
        [np.interp(np.linspace(0, distances[-1], 128), distances, axis) for axis in trajectory.T[::-1]]
    )
    hypothesis = Hypothesis(Motion.from_pan(pan, focal=observation.focal).recenter(), np.ones(1))
    for factor in (0.5, 1):  # A drawn line is a few pixels off, which the coarser scale tolerates.
        scale = max(factor * get_edge_scale(hypothesis), min(1, 80 / min(observation.shape)))
        steps = refine_on_edges(observation, hypothesis, scale, -(-settings.iterations // 2), settings)
        hypothesis = yield from scale_progress(steps, factor - 0.5, factor)
    return hypothesis


def create_fitter(
    candidate: Candidate, scale: float, settings: Settings, *, is_fine: bool
) -> TrajectoryFitter:
    size = 48 if is_fine and candidate.hypothesis.radius >= 12 else 40
    likelihood = SpectralLikelihood(
        candidate.observation, scale, size=size, core=100, count=28 if is_fine else 20
    )
    depth_spread = 0.15 if candidate.is_automatic and not is_fine else 0.05
    return TrajectoryFitter(
        candidate.observation, likelihood, settings.path_smoothness, depth_spread, is_fine=is_fine
    )


def search_layered(start: Candidate, edge_fit: Hypothesis, settings: Settings) -> Steps[Candidate]:
    """From coarse to fine, the spectra and the edges each propose motions, and the objective ranks them.

    With several depths, edges alone settle on the far layer's small blur, and the spectra alone cannot tell
    a trajectory from its point reflection. `start` holds the layers and the motion so far.
    """
    candidate, observation, rng = start, start.observation, np.random.default_rng(0)
    costs = compute_layer_costs(observation, edge_fit, settings.depth_levels)
    from_edges = [edge_fit, update_depths(edge_fit, costs, 0.4)]

    scale, fraction, is_fine = _get_first_scale(observation, settings), 0.0, False
    trajectories = previous = [start.hypothesis] if start.hypothesis.has_parallax else []
    if previous:  # The global search is done.
        scale = max(scale, get_spectral_scale(start.hypothesis) / SCALE_STEP)
    while True:
        fitter = create_fitter(candidate, scale, settings, is_fine=is_fine)
        steps = search_trajectories(
            fitter, trajectories + 3 * from_edges, rng, 1 if trajectories else ISLAND_COUNT
        )
        trajectories = yield from scale_progress(steps, fraction, fraction := (2 * fraction + 1) / 3)
        best = decisions.filter_by_blur_size(trajectories, settings)[:3]
        best += [hypothesis.reflect() for hypothesis in best] + previous or from_edges[:1]
        edge_scale = 1.0 if is_fine else min(1.0, 1.3 * scale)
        objective = MotionObjective(
            candidate.observation, edge_scale, best, use_borders=not candidate.is_automatic
        )
        previous = objective.rank(best)[:1]
        if is_fine:
            return replace(candidate, hypothesis=objective.rank(previous + from_edges[:1])[0])
        refined = yield from scale_progress(
            refine_on_edges(candidate.observation, previous[0], edge_scale, 3, settings), fraction, fraction
        )
        from_edges = objective.rank([refined, *from_edges])[:2]
        candidate = replace(candidate, hypothesis=objective.rank(previous + from_edges[:1])[0])
        candidate = candidate.replace_gamma(decisions.confirm_gamma(candidate, REFERENCE_GAMMA))
        if candidate.is_automatic:
            candidate = update_automatic_layers(
                replace(candidate, hypothesis=previous[0]), settings, DRAFT_PIXEL_COUNT
            )
            previous, depths = [candidate.hypothesis], candidate.hypothesis.inverse_depths
            trajectories, from_edges = (
                [fix_gauge(h).replace_depths(depths) for h in hypotheses]
                for hypotheses in (trajectories, from_edges)
            )
        finest_scale = get_spectral_scale(candidate.hypothesis)
        is_fine = SCALE_STEP * scale > 0.8 * finest_scale
        scale = finest_scale if is_fine else max(SCALE_STEP * scale, finest_scale / SCALE_STEP)


def _get_first_scale(observation: Observation, settings: Settings) -> float:
    """Coarser than usual for a long blur, and finer for one that would vanish."""
    length, width = settings.blur_size or observation.blur_lengths.typical_length, max(observation.shape)
    usual = max(FIRST_SEARCH_WIDTH / width, min(3 / length, 0.2))
    return float(min(1, max(min(usual, 24 / length), 110 / width, 48 / min(observation.shape))))
