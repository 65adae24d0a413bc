"""From a normalised photo and the user's hints to an `Estimate`."""

from dataclasses import replace

import numpy as np

from .._utils.resampling import Window, crop_padded, limit_shape, offset_window, resize
from ..model.camera_motion import Motion
from ..model.estimate import Estimate, Layer
from ..model.trajectory import order_poses
from ..motion.observation import ONE_LAYER
from ..segmentation.border import compute_window_center
from ..segmentation.depth_prior import calibrate_prior, normalize_prior, quantize_prior
from ..segmentation.labels import compute_labels
from ..segmentation.matting import solve_mattes
from ..settings import Settings
from ..steps import Step, Steps, scale_progress
from . import decisions, verdict
from .candidate import Candidate
from .estimator import estimate_blur
from .layers import describe_layers, describe_unknown_layers
from .models import Guidance
from .survey import SurveyedPhoto

FILM_DIAGONAL = 43.27  # Millimetres.
UNCALIBRATED_RANGE = (0.25, 1)  # The inverse depths given to a depth prior when there is no parallax.


def analyze_photo(
    photo: SurveyedPhoto,
    scribbles: np.ndarray,
    labels: np.ndarray,
    settings: Settings,
    *,
    region: Window | None,
    trajectory: np.ndarray | None,
    depth_prior: np.ndarray | None,
) -> Steps[Estimate]:
    """`scribbles` and `labels` come from `validate_scribbles`. Without labels, the layers are found."""
    shape, window = scribbles.shape, photo.interior
    prior = None if depth_prior is None else normalize_prior(depth_prior, shape, window)
    mattes = ONE_LAYER if len(labels) == 1 else None
    if len(labels) > 1:
        yield Step("Partitioning into layers (the first use compiles for about a minute)", 0)
        mattes = solve_mattes(photo.planes, scribbles[window], len(labels))
    elif prior is not None and not len(labels):
        mattes = quantize_prior(prior)
    observation = photo.create_observation(
        settings.focal_length / FILM_DIAGONAL * float(np.hypot(*shape)), region
    )
    # A region gives one blur for the whole photo: the depths outside it are unknown.
    guidance = Guidance(scribbles[window], ONE_LAYER if region else mattes, trajectory)

    candidate, status = None, verdict.NO_DETAIL
    if decisions.has_detail(observation):
        candidate = yield from scale_progress(estimate_blur(observation, guidance, settings), 0.02, 0.97)
        status = verdict.NO_SHAKE
    yield Step("Measuring the depths", 0.97)
    if candidate is not None and candidate.hypothesis.has_parallax:
        mattes = candidate.mattes
    mattes = ONE_LAYER if mattes is None else mattes
    labels = labels if len(labels) else np.arange(1, len(mattes) + 1, dtype=np.uint8)
    if candidate is not None and candidate.hypothesis.has_parallax:
        layers, motion = describe_layers(candidate, labels, prior, settings), _create_motion(candidate)
    else:
        layers = describe_unknown_layers(labels, float(candidate.hypothesis.lengths[0]) if candidate else 0.0)
        layers = layers if prior is None else _follow_prior(layers, mattes, prior)
        motion = _create_motion(candidate) if candidate else Motion.from_pan(np.zeros((1, 2)))

    indices = crop_padded(
        compute_labels(mattes, photo.observed.shape), offset_window(np.s_[0 : shape[0], 0 : shape[1]], window)
    )
    return Estimate(
        motion.move_origin(-compute_window_center(window, shape)),
        labels[np.where(scribbles > 0, scribbles - 1, indices)],
        tuple(sorted(layers, key=lambda layer: layer.label)),
        observation.noise,
        np.array(candidate.changes if candidate else ()),
        blurred=candidate is not None,
        verdict=status,
        lead=0.0,
        doubt=candidate.doubt if candidate else 0.0,
    )


def _create_motion(candidate: Candidate) -> Motion:
    motion = candidate.create_motion().change_gauge(1 / candidate.hypothesis.inverse_depths.max(), 0)
    return motion if candidate.hypothesis.is_ordered else order_poses(motion, np.random.default_rng(0))


def _follow_prior(layers: list[Layer], mattes: np.ndarray, prior: np.ndarray) -> list[Layer]:
    """The prior's own depths, taking lower as nearer. They stay at zero confidence."""
    weights = resize(mattes, prior.shape) + 1e-6
    depths = np.interp((weights * prior).sum((1, 2)) / weights.sum((1, 2)), (0, 1), UNCALIBRATED_RANGE)
    reliefs = calibrate_prior(prior, mattes, depths, limit_shape(prior.shape, 10_000)) / np.float32(
        depths.max()
    )
    return [
        replace(layer, depth=float(depths.max() / depth), relief=relief, trust=np.zeros_like(relief))
        for layer, depth, relief in zip(layers, depths, reliefs, strict=True)
    ]
