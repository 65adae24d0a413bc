"""Algorithm 1, with the choice between no shake, constant depth and layered depth."""

from dataclasses import replace

from ..motion.observation import Observation
from ..settings import Settings
from ..steps import Step, Steps, scale_progress
from . import decisions
from .candidate import Candidate
from .em import run_edge_em
from .models import Guidance, fit_constant_model, fit_layered_model, fit_response
from .preview import render_preview


def estimate_blur(
    observation: Observation, guidance: Guidance, settings: Settings
) -> Steps[Candidate | None]:
    """The best explanation of the photo, or None if it has no shake."""
    prior_log_odds = guidance.get_prior_log_odds(settings)

    # One kernel for all depths. Is there shake?
    constant = yield from scale_progress(fit_constant_model(observation, guidance, settings), 0, 0.2)
    if not decisions.may_have_shake(constant, prior_log_odds):
        return None
    yield Step("Testing for parallax", 0.2, render_preview(constant))
    best = None
    if decisions.has_shake(constant, prior_log_odds):
        constant = yield from scale_progress(fit_response(constant, guidance, settings), 0.2, 0.3)
        best = yield from scale_progress(run_edge_em(constant, settings), 0.3, 0.35)

    # Is there parallax? If so, search for the layers' shared trajectory, and run EM from it.
    if not decisions.may_have_parallax(constant, guidance.layer_count):
        return best
    layered = yield from scale_progress(fit_layered_model(constant, guidance, settings), 0.35, 1)
    best = decisions.select_best(best, layered, prior_log_odds)
    if best is None or not layered.hypothesis.has_parallax:
        return best
    return replace(best, doubt=decisions.compute_doubt(best))
