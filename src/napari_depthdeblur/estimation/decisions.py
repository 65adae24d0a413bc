"""Every decision of Algorithm 1, with its threshold. Each is logged at the DEBUG level."""

import json
import logging
from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np

from .._utils.resampling import resize, scale_shape
from ..model.response import DEFAULT_GAMMA
from ..motion.hypothesis import Hypothesis
from ..motion.observation import Observation
from ..motion.response_fit import measure_gamma_from_edges, measure_gamma_from_residual
from ..motion.spectral_likelihood import SpectralLikelihood
from ..settings import Settings
from .candidate import Candidate

logger = logging.getLogger(__name__)

MIN_ANISOTROPY = 0.004  # The ratio of the gradients' principal variances, below which an image is stripes.
SCRIBBLE_LOG_ODDS = 3.0
EARLY_EXIT_LOG_ODDS = -3.0
SEARCH_LOG_ODDS = 1.5  # A search fits the spectra, and so finds some evidence in any photo.
LAYERED_LOG_ODDS = 0.7  # The prior: for parallax with given layers, and against it with fitted ones.
MIN_LAYERED_SIZE = 96
MAX_UNEXPLAINED_GAIN = 1.15  # One kernel that gains more, on edges plus spectra, leaves little to parallax.
MIN_PARALLAX = 0.08  # Layers whose blur lengths differ by a smaller fraction may be at one depth.
MAX_FLATTENING_LOSS = 1.0  # In log odds.
MIN_TEXTURE = 0.13
# Between linear, compromise and gamma-encoded, by channel count: grey sensors often record linear intensity.
GAMMA_BOUNDS = {1: (1.7, 1.75), 3: (1.3, 1.75)}
MAX_DOUBT, CERTAIN_LOG_ODDS = 0.35, 6.0
# Past either, the status says that the blur was only partly removed. The gain is in dB.
MIN_CONFIDENT_GAIN, MAX_CONFIDENT_DOUBT = 1.0, 0.25


def has_detail(observation: Observation) -> bool:
    """Whether the image varies along both axes: stripes fit any motion along them."""
    scale = min(1.0, 256 / min(observation.shape))
    gray = resize(observation.get_gray(scale), scale_shape(observation.shape, scale))
    weaker, stronger = np.linalg.eigvalsh(np.cov(np.reshape(np.gradient(gray), (2, -1))))
    logger.debug("Principal gradient variances: %.2g and %.2g", weaker, stronger)
    return bool(weaker > max(1e-9, MIN_ANISOTROPY * stronger))


def get_prior_log_odds(is_asserted: bool, *, has_scribbles: bool) -> float:
    """A blur size or a trajectory asserts a shake. Few people scribble on a photo that has none."""
    return np.inf if is_asserted else SCRIBBLE_LOG_ODDS * has_scribbles


def compute_log_odds(candidate: Candidate) -> float:
    """The criterion: the log odds that the photo has this blur and not none. `training/shake.py` fits it."""
    model = _load_shake_model()
    log_odds = candidate.evidence.compute_features() @ model["weights"] + model["bias"]
    logger.debug("Log odds: %.2f, from %s", log_odds, candidate.evidence)
    return float(log_odds)


def has_shake(constant: Candidate, prior_log_odds: float) -> bool:
    return compute_log_odds(constant) + prior_log_odds > 0


def select_best(constant: Candidate | None, searched: Candidate, prior_log_odds: float) -> Candidate | None:
    """The likelier model; None is "no shake". A search needs a margin, except with given layers."""
    if constant is None:
        return searched if compute_log_odds(searched) + prior_log_odds > SEARCH_LOG_ODDS else None
    rival, margin = constant, SEARCH_LOG_ODDS
    if searched.hypothesis.has_parallax and searched.is_automatic:
        margin = LAYERED_LOG_ODDS
    elif searched.hypothesis.has_parallax:
        # Given layers favour neither model, so both are measured on the same patches.
        hypothesis = constant.hypothesis.broadcast_layers(len(searched.mattes))
        rival = replace(searched, hypothesis=hypothesis).replace_gamma(constant.observation.gamma)
        margin = -LAYERED_LOG_ODDS
    return searched if compute_log_odds(searched) > compute_log_odds(rival) + margin else constant


def may_have_shake(constant: Candidate, prior_log_odds: float) -> bool:
    """Whether to go on. A sharp background can hide a near layer's shake from the constant-depth estimate."""
    return prior_log_odds > 0 or compute_log_odds(constant) > EARLY_EXIT_LOG_ODDS


def may_be_far_blur(constant: Candidate) -> bool:
    """A kernel that is too small for a shake may be that of a far layer, which hides a near one's."""
    return compute_log_odds(constant) < 0


def may_have_parallax(constant: Candidate, layer_count: int) -> bool:
    """Whether to fit the layered model: layers are given, or one kernel leaves much unexplained."""
    if layer_count:
        return layer_count > 1
    gain = constant.evidence.error_gain + constant.evidence.spectral_gain
    logger.debug("One kernel gains %.2f on edges plus spectra", gain)
    is_unexplained = gain < MAX_UNEXPLAINED_GAIN or may_be_far_blur(constant)
    return min(constant.observation.shape) >= MIN_LAYERED_SIZE and is_unexplained


def select_flattened(layered: Candidate) -> Candidate:
    """The layers at one depth, if their blurs are about equally long and one blur explains them as well.

    Several textured layers decide alone: a plain one is put behind them whether there is parallax or not.
    """
    lengths, textured = layered.hypothesis.lengths, layered.textured_layers
    logger.debug("The layers' blur lengths: %s", lengths.round(1))
    lengths = lengths[textured] if len(textured) > 1 else lengths
    if np.ptp(lengths) > MIN_PARALLAX * lengths.max():
        return layered
    # The layers are kept for the comparison, so that both are measured on the same patches.
    loss = compute_log_odds(layered) - compute_log_odds(layered.equalize_depths()) if len(lengths) > 1 else 0
    return layered.remove_parallax() if loss < MAX_FLATTENING_LOSS else layered


def needs_second_round(layered: Candidate, constant: Candidate) -> bool:
    """Whether a search on rough automatic layers competes with the other models, but is not yet certain."""
    minimum = max(0, compute_log_odds(constant) - LAYERED_LOG_ODDS)
    return len(layered.mattes) > 1 and minimum < compute_log_odds(layered) < CERTAIN_LOG_ODDS


def select_round(first: Candidate, second: Candidate) -> Candidate:
    """Like any search, the second round needs a margin: its layers were fitted to the first one's errors."""
    return second if compute_log_odds(second) > compute_log_odds(first) + SEARCH_LOG_ODDS else first


def select_sharpness(observation: Observation, thick: Hypothesis, thin: Hypothesis) -> Hypothesis:
    """Edges always favour the thinner kernel, which harms a soft photo. The spectra are a second opinion."""
    likelihood = SpectralLikelihood(
        observation, min(1, 24 / max(thick.radius, 1)), size=48, core=100, count=24
    )
    costs = likelihood.compute_mean_costs([thick, thin])
    logger.debug("Spectral costs of the thick and the thin kernel: %s", costs.round(3))
    return thin if costs[1] < costs[0] else thick


def find_textured(textures: np.ndarray) -> np.ndarray:
    """Which layers show a blur of their own. The others take their depth from their borders."""
    logger.debug("The layers' textures: %s", textures.round(2))
    return textures >= min(MIN_TEXTURE, textures.max())


def select_gamma(observation: Observation, hypothesis: Hypothesis) -> float:
    """Gamma-encoded, as most files are, unless both measurements say linear, or a compromise between."""
    low, high = GAMMA_BOUNDS[len(observation.planes)]
    gamma = measure_gamma_from_residual(observation, hypothesis)
    logger.debug("Gamma from the residual: %.2f", gamma)
    if gamma < high:
        gamma = max(gamma, measure_gamma_from_edges(observation, hypothesis))
        logger.debug("Gamma with the edges: %.2f", gamma)
    return (1.0, 1.5, DEFAULT_GAMMA)[np.digitize(gamma, (low, high))]


def confirm_gamma(candidate: Candidate, default: float) -> float:
    """A wrong kernel also makes the response seem linear, so only a well-supported one may measure it."""
    if compute_log_odds(candidate) < SEARCH_LOG_ODDS:
        return default
    return select_gamma(candidate.observation, candidate.hypothesis)


def compute_doubt(candidate: Candidate) -> float:
    """The fraction of the restoration to hold back in a scene with parallax, where weak fits often err."""
    doubt = np.interp(compute_log_odds(candidate), (SEARCH_LOG_ODDS, CERTAIN_LOG_ODDS), (MAX_DOUBT, 0))
    logger.debug("Doubt: %.2f", doubt)
    return float(doubt)


def filter_by_blur_size(hypotheses: list[Hypothesis], settings: Settings) -> list[Hypothesis]:
    """Those within the blur size that the user gave, if any. A trajectory's mean need not be its middle."""
    return [h for h in hypotheses if not settings.blur_size or h.radius <= 0.65 * settings.blur_size + 2]


@cache
def _load_shake_model() -> dict:
    return json.loads(files("napari_depthdeblur.networks").joinpath("shake.json").read_text())
