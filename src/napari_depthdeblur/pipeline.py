"""The jobs that the API, the command and the widgets share. Each long one is a generator of steps."""

from dataclasses import replace

import numpy as np

from ._utils.resampling import limit_shape, resize
from .conversion import NormalizedImage, normalize_image
from .errors import InputError
from .estimation.analysis import analyze_photo
from .estimation.survey import SurveyedPhoto, survey_photo
from .estimation.verdict import format_verdict
from .model.camera_motion import Motion
from .model.estimate import Estimate
from .model.scene import LayeredScene
from .restorer import create_restorer
from .result import Result
from .segmentation.labels import compute_labels, merge_scribbles
from .segmentation.matting import solve_mattes
from .settings import DEFAULT_SETTINGS, Settings
from .steps import Progress, Step, Steps, run_to_completion, scale_progress
from .validation import (
    check_type,
    validate_depth,
    validate_depth_map,
    validate_image,
    validate_map,
    validate_motion,
    validate_region,
    validate_scribbles,
    validate_trajectory,
)


def deblur_steps(
    image: np.ndarray,
    scribbles: np.ndarray | None = None,
    settings: Settings = DEFAULT_SETTINGS,
    *,
    region: tuple[int, int, int, int] | None = None,
    mask: np.ndarray | None = None,
    trajectory: np.ndarray | None = None,
    depth_prior: np.ndarray | None = None,
) -> Steps[Result]:
    """The whole pipeline on an array or a `Photo`. The public `deblur` documents the arguments."""
    normalized = normalize_image(image)
    shape = normalized.observed.shape
    mask = None if mask is None else validate_map("mask", mask, shape) != 0
    region = None if region is None else validate_region(region, shape)
    trajectory = None if trajectory is None else validate_trajectory(trajectory)
    depth_prior = None if depth_prior is None else validate_depth_map(depth_prior)
    steps = _estimate(image, normalized, scribbles, settings, region, trajectory, depth_prior)
    photo, estimate = yield from scale_progress(steps, 0, 0.8)
    estimate = replace(estimate, region=region, mask=mask)
    if not estimate.blurred:
        return Result(np.array(normalized.source), estimate, settings)
    result = yield from scale_progress(_restore(photo, normalized, estimate, settings), 0.8, 1)
    estimate = replace(estimate, lead=result.restorers[0].deconvolution.expected_gain)
    return replace(result, estimate=replace(estimate, verdict=format_verdict(estimate)))


def restore_again(
    image: np.ndarray,
    estimate: Estimate,
    settings: Settings = DEFAULT_SETTINGS,
    progress: Progress | None = None,
) -> Result:
    """Restore with an earlier or corrected estimate.

    Parameters
    ----------
    image : array or Photo
        The photo that `estimate` was made for.
    estimate : Estimate
    settings : Settings
        Only `strength` and `noise_reduction` matter.
    progress : callable, optional
        Called with each `Step`.

    Returns
    -------
    Result

    Examples
    --------
    >>> stronger = restore_again(photo, result.estimate, Settings(strength=2))
    """
    return run_to_completion(restore_steps(image, estimate, settings), progress)


def restore_steps(
    image: np.ndarray, estimate: Estimate, settings: Settings = DEFAULT_SETTINGS
) -> Steps[Result]:
    check_type("estimate", estimate, Estimate)
    check_type("settings", settings, Settings)
    normalized = normalize_image(image)
    if normalized.observed.shape != estimate.labels.shape:
        raise InputError(
            f"The estimate is for a photo of shape {estimate.labels.shape}, not {normalized.observed.shape}."
        )
    if not estimate.blurred:
        return Result(np.array(normalized.source), estimate, settings)
    return (yield from scale_progress(_restore(None, normalized, estimate, settings), 0, 1))


def restore(
    image: np.ndarray, motion: Motion, depth: np.ndarray | float = 1.0, settings: Settings = DEFAULT_SETTINGS
) -> np.ndarray:
    """Remove a known blur.

    Parameters
    ----------
    image : array or Photo
    motion : Motion
    depth : float or (H, W) array
        In the unit in which `motion.shift` is the displacement at depth 1.
    settings : Settings
        Only `strength` and `noise_reduction` matter.

    Returns
    -------
    array
        The sharp image, in the shape, dtype and range of `image`.

    Examples
    --------
    >>> sharp = restore(photo, result.motion, result.depth)
    """
    check_type("settings", settings, Settings)
    normalized, motion = normalize_image(image), validate_motion(motion)
    scene = LayeredScene.from_inverse_depth(validate_depth(depth, normalized.observed.shape))
    steps = create_restorer(
        survey_photo(normalized.planes, normalized.observed), normalized.value_range, motion, scene
    )
    return run_to_completion(scale_progress(steps, 0, 1)).render(normalized.source, settings, None)


def partition(image: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """Extend scribbles to soft layers by closed-form matting.

    Parameters
    ----------
    image : array or Photo
    scribbles : (H, W) array
        One label for each depth layer; 0 is unmarked.

    Returns
    -------
    (layers, H, W) float32 array
        Mattes that sum to one, in ascending order of label.

    Examples
    --------
    >>> layer_indices = partition(photo, scribbles).argmax(0)
    """
    planes = normalize_image(image).planes
    numbers, labels = validate_scribbles(scribbles, planes.shape[1:])
    if len(labels) < 2:
        return np.ones((1, *numbers.shape), np.float32)
    mattes = resize(solve_mattes(planes, numbers, len(labels)), numbers.shape)
    mattes[:, numbers > 0] = numbers[numbers > 0] == np.arange(1, len(labels) + 1)[:, None]
    return mattes[np.argsort(labels)]


def preview_partition(image: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """Quick at any size: the most likely label of each pixel of a reduced image."""
    numbers, labels = validate_scribbles(scribbles, np.shape(image)[:2])
    step = max(1, min(numbers.shape) // 500)
    planes = normalize_image(image[::step, ::step]).planes
    mattes = solve_mattes(planes, numbers, len(labels)) if len(labels) > 1 else np.ones((1, 1, 1), np.float32)
    return np.append(labels, np.uint8(0))[compute_labels(mattes, limit_shape(numbers.shape, 600_000))]


def suggest_scribbles(
    image: np.ndarray,
    scribbles: np.ndarray | None = None,
    settings: Settings = DEFAULT_SETTINGS,
    progress: Progress | None = None,
) -> np.ndarray:
    """Find the layers from the blur, and mark each with a few short strokes.

    Parameters
    ----------
    image : array or Photo
    scribbles : (H, W) array, optional
        Strokes to keep.
    settings : Settings
    progress : callable, optional
        Called with each `Step`.

    Returns
    -------
    (H, W) uint8 array
        The scribbles. Nothing is added if the photo has one layer.

    Examples
    --------
    >>> result = deblur(photo, suggest_scribbles(photo))
    """
    return run_to_completion(suggest_steps(image, scribbles, settings), progress)


def suggest_steps(
    image: np.ndarray, scribbles: np.ndarray | None = None, settings: Settings = DEFAULT_SETTINGS
) -> Steps[np.ndarray]:
    numbers, labels = validate_scribbles(scribbles, validate_image(image).shape[:2])
    _, estimate = yield from scale_progress(_estimate(image, normalize_image(image), None, settings), 0, 1)
    return merge_scribbles(estimate.labels, np.append(np.uint8(0), labels)[numbers])


def _estimate(
    image: np.ndarray,
    normalized: NormalizedImage,
    scribbles: np.ndarray | None,
    settings: Settings,
    region: tuple[int, int, int, int] | None = None,
    trajectory: np.ndarray | None = None,
    depth_prior: np.ndarray | None = None,
) -> Steps[tuple[SurveyedPhoto, Estimate]]:
    check_type("settings", settings, Settings)
    numbers, labels = validate_scribbles(scribbles, normalized.observed.shape)
    settings = replace(
        settings, focal_length=settings.focal_length or min(getattr(image, "focal_length", 0), 5000)
    )
    yield Step("Measuring the photo", 0)
    photo = survey_photo(normalized.planes, normalized.observed)
    window = None if region is None else (slice(region[0], region[2]), slice(region[1], region[3]))
    estimate = yield from analyze_photo(
        photo, numbers, labels, settings, region=window, trajectory=trajectory, depth_prior=depth_prior
    )
    return photo, replace(
        estimate, motion=replace(estimate.motion, gamma=estimate.motion.gamma / normalized.value_range.gamma)
    )


def _restore(
    photo: SurveyedPhoto | None, normalized: NormalizedImage, estimate: Estimate, settings: Settings
) -> Steps[Result]:
    photo = photo or survey_photo(normalized.planes, normalized.observed)
    restorer = yield from create_restorer(
        photo,
        normalized.value_range,
        validate_motion(estimate.motion),
        estimate.create_scene(),
        estimate.doubt,
    )
    return Result(restorer.render(normalized.source, settings, estimate.mask), estimate, settings, [restorer])
