"""The two models that Algorithm 1 chooses from: constant depth, and layered depth."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion.edge_fit import estimate_from_edges
from ..motion.hypothesis import Hypothesis
from ..motion.observation import Observation
from ..motion.response_fit import REFERENCE_GAMMA
from ..segmentation.automatic import initialize_layers
from ..settings import Settings
from ..steps import Step, Steps, scale_progress
from . import decisions
from .candidate import Candidate
from .em import run_spectral_em
from .initialization import estimate_constant_depth, search_layered
from .layers import finish_layers
from .preview import render_preview


@dataclass(frozen=True, eq=False)
class Guidance:
    """What the user knows. `scribbles` numbers layers from 1; `mattes` come from them or a depth prior."""

    scribbles: np.ndarray
    mattes: np.ndarray | None = None
    trajectory: np.ndarray | None = None

    def get_prior_log_odds(self, settings: Settings) -> float:
        is_asserted = settings.blur_size > 0 or self.trajectory is not None
        return decisions.get_prior_log_odds(is_asserted, has_scribbles=bool(self.scribbles.any()))

    @property
    def layer_count(self) -> int:
        """0 if the layers are to be found."""
        return 0 if self.mattes is None else len(self.mattes)


def fit_constant_model(observation: Observation, guidance: Guidance, settings: Settings) -> Steps[Candidate]:
    hypothesis = yield from estimate_constant_depth(observation, guidance.trajectory, settings)
    return Candidate(observation, hypothesis)


def fit_response(constant: Candidate, guidance: Guidance, settings: Settings) -> Steps[Candidate]:
    """The constant-depth model under the measured camera response."""
    gamma = decisions.select_gamma(constant.observation, constant.hypothesis)
    if gamma == constant.observation.gamma:
        return constant
    if guidance.layer_count > 1:
        return constant.replace_gamma(gamma)
    # A wrong response misleads the edges from the coarsest scale on. A refit that loses the shake refutes it.
    refitted = yield from fit_constant_model(replace(constant.observation, gamma=gamma), guidance, settings)
    return refitted if decisions.has_shake(refitted, guidance.get_prior_log_odds(settings)) else constant


def fit_layered_model(constant: Candidate, guidance: Guidance, settings: Settings) -> Steps[Candidate]:
    """A global search, then EM. Uncertain automatic layers take a second round, from the first."""
    is_automatic = guidance.mattes is None
    mattes = initialize_layers(constant.observation) if guidance.mattes is None else guidance.mattes
    hypothesis = constant.hypothesis.broadcast_layers(len(mattes))
    candidate = replace(constant.replace_mattes(mattes), hypothesis=hypothesis, is_automatic=is_automatic)
    start = candidate.replace_gamma(REFERENCE_GAMMA)
    if decisions.may_be_far_blur(constant):
        hypothesis = yield from scale_progress(estimate_from_edges(start.observation, settings), 0, 0.1)
    steps = _search_and_refine(start, hypothesis, guidance, settings)
    candidate = yield from scale_progress(steps, 0.1, 0.7 if is_automatic else 1)
    if is_automatic and decisions.needs_second_round(candidate, constant):
        steps = _search_and_refine(candidate, candidate.hypothesis, guidance, settings)
        candidate = decisions.select_round(candidate, (yield from scale_progress(steps, 0.7, 1)))
    return candidate


def _search_and_refine(
    start: Candidate, edge_fit: Hypothesis, guidance: Guidance, settings: Settings
) -> Steps[Candidate]:
    candidate = yield from scale_progress(search_layered(start, edge_fit, settings), 0, 0.7)
    yield Step("Estimating depth and motion", 0.7, render_preview(candidate))
    candidate = yield from scale_progress(run_spectral_em(candidate, settings), 0.7, 1)
    return finish_layers(candidate, guidance.scribbles, settings)
