"""The public entry points that accept paths, napari layers and stacks as well as arrays."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import io, pipeline
from .errors import InputError
from .io.filesystem import PathLike, check_writable, hash_file
from .io.manifest import Destination, Provenance
from .io.photo import Photo
from .result import Result
from .settings import DEFAULT_SETTINGS, Settings
from .steps import Progress, Step, Steps, run_to_completion


def deblur(
    image: Any,
    scribbles: Any = None,
    settings: Settings = DEFAULT_SETTINGS,
    progress: Progress | None = None,
    *,
    region: tuple[int, int, int, int] | None = None,
    mask: Any = None,
    trajectory: np.ndarray | None = None,
    depth_prior: Any = None,
) -> Result:
    """Estimate the camera motion and the depth of each layer from one blurred photo, and restore it.

    Parameters
    ----------
    image : ndarray, Photo, path or napari Image layer
        Grey, RGB or RGBA, with channels last; integers or floats.
    scribbles : (H, W) ndarray, path or napari Labels layer, optional
        One label for each depth layer; 0 is unlabelled. Without scribbles, the layers are estimated.
    settings : Settings
    progress : callable, optional
        Called with each `Step`.
    region : (top, left, bottom, right), optional
        Estimate the blur from this rectangle, and restore the whole photo.
    mask : (H, W) ndarray or napari layer, optional
        Restore only where it is nonzero, with a soft edge.
    trajectory : (N, 2) ndarray, optional
        Row and column coordinates along a blur streak, from which the estimation starts.
    depth_prior : 2-D ndarray, path or napari Image layer, optional
        Depth or disparity of any size, scale and offset. The default is ``image.depth_prior``.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        If an argument or a file cannot be used.

    References
    ----------
    .. [1] Z. Hu, L. Xu and M.-H. Yang, "Joint Depth Estimation and Camera Shake Removal from Single
           Blurry Image", CVPR 2014.

    Examples
    --------
    >>> result = deblur("photo.jpg", "strokes.png", Settings(strength=1.5))
    >>> sharp, depth = result.restored, result.depth
    """
    steps = deblur_steps(
        image, scribbles, settings, region=region, mask=mask, trajectory=trajectory, depth_prior=depth_prior
    )
    return run_to_completion(steps, progress)


def deblur_steps(
    image: Any,
    scribbles: Any = None,
    settings: Settings = DEFAULT_SETTINGS,
    *,
    region: tuple[int, int, int, int] | None = None,
    mask: Any = None,
    trajectory: np.ndarray | None = None,
    depth_prior: Any = None,
) -> Steps[Result]:
    """Run `deblur` as a generator, which takes the same arguments apart from `progress`.

    Returns
    -------
    generator
        It yields each `Step`, and returns the `Result`. Stop iterating to cancel the run.

    Examples
    --------
    >>> for step in deblur_steps("photo.jpg"):
    ...     print(step.stage, step.fraction)
    """
    photo = _load_photo(image)
    if depth_prior is None:
        depth_prior = getattr(photo, "depth_prior", None)
    return (
        yield from pipeline.deblur_steps(
            photo,
            io.read_scribbles(scribbles, photo) if _is_path(scribbles) else _get_data(scribbles),
            settings,
            region=region,
            mask=_get_data(mask),
            trajectory=trajectory,
            depth_prior=io.read_depth_prior(depth_prior) if _is_path(depth_prior) else _get_data(depth_prior),
        )
    )


def deblur_frames(
    stack: Any,
    scribbles: Any = None,
    settings: Settings = DEFAULT_SETTINGS,
    progress: Progress | None = None,
    **options: Any,
) -> Iterator[tuple[tuple[int, ...], Result]]:
    """Deblur each frame of a stack independently, with one frame in memory at a time.

    Parameters
    ----------
    stack : path of a TIFF file, napari Image layer, or NumPy, dask or zarr array
        An array has shape (..., H, W), or (..., H, W, 3 or 4) for colour.
    scribbles, settings, progress, **options
        As for `deblur`. They apply to every frame, except for scribbles that have the stack's leading axes.

    Yields
    ------
    index : tuple of int
        The frame's position along the leading axes.
    result : Result

    Examples
    --------
    >>> restored = np.empty_like(stack)
    >>> for index, result in deblur_frames(stack):
    ...     restored[index] = result.restored
    """
    stack, scribbles = _load_stack(stack), _get_data(scribbles)
    for position, (index, frame, focal_length) in enumerate(stack.iterate_frames()):
        if _is_path(scribbles):
            scribbles = io.read_scribbles(scribbles, frame)
        frame_scribbles = scribbles[index] if np.ndim(scribbles) == len(index) + 2 else scribbles
        report = progress and partial(_report_frame_step, progress, position, stack.frame_count)
        try:
            result = deblur(
                Photo(frame, focal_length=focal_length), frame_scribbles, settings, report, **options
            )
        except InputError as error:
            raise InputError(f"Frame {list(index)}: {error}") from error
        yield index, result


def deblur_stack(
    path: PathLike,
    output_directory: PathLike,
    scribbles: Any = None,
    settings: Settings = DEFAULT_SETTINGS,
    progress: Progress | None = None,
    *,
    force: bool = False,
    **options: Any,
) -> None:
    """Deblur a TIFF stack into restored.tif, depth.tif and layers.tif, with its axes and calibration.

    Parameters
    ----------
    path : str or Path
        An ImageJ, OME or plain TIFF file.
    output_directory : str or Path
    scribbles, settings, progress, **options
        As for `deblur_frames`.
    force : bool
        As for `write_result`.

    Examples
    --------
    >>> deblur_stack("series.tif", "series-result")
    """
    from .io.results import STACK_NAMES, write_stack_result

    stack, destination = _load_stack(path), Destination(Path(output_directory))
    check_writable(destination.directory)
    provenance = Provenance(hash_file(Path(path)), (Path(path),))
    results = deblur_frames(stack, scribbles, settings, progress, **options)
    write_stack_result(destination, list(STACK_NAMES), provenance, stack, results, force=force)


def _report_frame_step(progress: Progress, position: int, frame_count: int, step: Step) -> None:
    stage = f"Frame {position + 1} of {frame_count}: {step.stage}"
    progress(replace(step, stage=stage, fraction=(position + step.fraction) / frame_count))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_layer(value: Any) -> bool:
    return hasattr(value, "multiscale")  # Duck-typed, so that napari is not imported.


def _get_data(value: Any) -> Any:
    if not _is_layer(value):
        return value
    return value.data[0] if value.multiscale else value.data


def _load_photo(image: Any) -> Any:
    if _is_path(image):
        return io.read_photo(image)
    if not _is_layer(image):
        return image
    if image.ndim > 2:
        raise InputError(
            f"The layer {image.name!r} has {image.ndim} dimensions. Use deblur_frames for a stack."
        )
    data, path = _get_data(image), image.source.path
    if path and path.lower().endswith(io.PHOTO_SUFFIXES):
        with suppress(InputError):  # The file only supplies metadata, and may have been moved.
            photo = io.read_photo(path)
            depth_prior = photo.depth_prior if photo.shape[:2] == data.shape[:2] else None
            return replace(photo, image=np.asarray(data), depth_prior=depth_prior)
    return data


def _load_stack(source: Any) -> Any:
    from .io.stack import Series, Stack, read_stack

    if isinstance(source, Stack):
        return source
    if _is_path(source):
        return read_stack(source)
    data = _get_data(source)
    data = data if hasattr(data, "shape") else np.asarray(data)
    is_color = source.rgb if _is_layer(source) else data.shape[-1:] in ((3,), (4,))
    frame_axes = "YXS" if is_color else "YX"
    if len(data.shape) < len(frame_axes):
        raise InputError(f"A stack has shape (..., H, W) or (..., H, W, 3 or 4), not {data.shape}.")
    return Stack((Series(data, frame_axes.rjust(len(data.shape), "Q")),))
