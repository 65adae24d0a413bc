"""The computations that workers run, as generators of progress steps."""

from collections.abc import Mapping
from dataclasses import replace
from threading import Event

import numpy as np

from .. import corrections, pipeline
from ..limits import MIN_SIDE
from ..settings import Settings
from ..steps import Step, Steps
from . import layer_data
from .layer_data import LayerSpec
from .run import Inputs, Run, StackResults, get_adjustments, read_labels, store_result
from .transforms import Frame, LazyFrame, Region

LOADING_MATTING = Step("Loading the matting library. Its first use compiles it, for a minute or two", 0)
MAX_REPLAY_BYTES = 300_000_000  # A large photo gets fewer frames.
_matting_loaded = Event()


def read_scribbles(scribbles: LazyFrame | None) -> Steps[np.ndarray | None]:
    """Read the scribbles and, only if there are any, import pymatting under a step that says so."""
    labels = read_labels(scribbles)
    if labels is not None and not _matting_loaded.is_set():
        yield LOADING_MATTING
        example = np.diag(np.arange(MIN_SIDE, dtype=np.uint8) % 3)
        pipeline.preview_partition(example, example)
        _matting_loaded.set()
    return labels


def suggest_scribbles(inputs: Inputs) -> Steps[np.ndarray]:
    scribbles = yield from read_scribbles(inputs.scribbles)
    return (yield from pipeline.suggest_steps(inputs.read_photo(), scribbles, inputs.settings))


def deblur_frame(inputs: Inputs) -> Steps[Run]:
    scribbles = yield from read_scribbles(inputs.scribbles)
    photo, guides = inputs.read_photo(), inputs.read_guides()
    result = yield from pipeline.deblur_steps(photo, scribbles, inputs.settings, **guides)
    return Run(inputs, store_result(result, inputs))


def apply_corrections(run: Run, settings: Settings) -> Steps[Run]:
    """Restore again with the pending depths and distances. A distance of 0 withdraws it."""
    depths, result = dict(run.pending_depths), run.load_result()
    earlier = {label: value for label, value in run.distances.items() if label not in depths}
    distances = {label: value for label, value in (earlier | run.pending_distances).items() if value}
    estimate = corrections.pin_depths(result.estimate, depths) if depths else result.estimate
    if distances:
        estimate = corrections.set_distances(estimate, distances)
    elif run.distances or run.pending_distances:
        estimate = replace(estimate, metres=0.0)
    settings = replace(result.settings, **get_adjustments(settings))
    corrected = yield from pipeline.restore_steps(run.inputs.image.read(), estimate, settings)
    original = run.original_estimate or result.estimate
    return Run(run.inputs, store_result(corrected, run.inputs), original, distances)


def undo_corrections(run: Run, settings: Settings) -> Steps[Run]:
    if run.original_estimate is None:
        return Run(run.inputs, run.load_result, None, run.distances)
    settings = replace(run.load_result().settings, **get_adjustments(settings))
    result = yield from pipeline.restore_steps(run.inputs.image.read(), run.original_estimate, settings)
    return Run(run.inputs, store_result(result, run.inputs))


def build_scribble_layer(role: str, image: LazyFrame, scribbles: LazyFrame | None) -> Steps[LayerSpec | None]:
    labels = yield from read_scribbles(scribbles)
    if labels is None:
        return None
    if role == "partition":
        return LayerSpec(role, pipeline.preview_partition(image.read(), labels))
    yield Step("Computing the mattes", 0)
    mattes = pipeline.partition(image.read(), labels)
    return LayerSpec(role, mattes, {"contrast_limits": (0, 1)}, has_slider=True)


def build_result_layer(role: str, run: Run, settings: Settings) -> Steps[LayerSpec]:
    if role != "restored":
        yield Step(f"Drawing the {role}", 0)
    result = run.adjust_result(settings)
    if role == "replay":
        frames = yield from result.replay_steps(min(16, max(4, MAX_REPLAY_BYTES // result.restored.nbytes)))
        spec = LayerSpec(role, layer_data.convert_for_display(frames, ndim=3), has_slider=True)
    elif role == "residual":
        spec = layer_data.build_residual(result, run.inputs.image.read())
    else:
        spec = layer_data.BUILDERS[role](result)
    spec.metadata["result"] = result
    return spec


def adjust_window(run: Run, settings: Settings, window: Region) -> Steps[np.ndarray]:
    yield from ()
    return run.load_result().adjust(run.inputs.image.read(), settings, window.slices)


def build_before_layer(image: LazyFrame, region: Region, step: int) -> Steps[LayerSpec | None]:
    """Build the left side of the split view, from every `step`-th pixel of `region`."""
    yield from ()
    pixels = image.read(*region.slices)[step // 2 :: step, step // 2 :: step].copy()
    return LayerSpec("before", pixels, region=region) if pixels.size else None


def build_stack_layer(
    role: str, runs: Mapping[Frame, Run], settings: Settings, stack_shape: tuple[int, ...]
) -> Steps[LayerSpec]:
    """Build a lazy layer of all frames. One without a result shows the input, or unknown depth."""
    run, results = next(reversed(list(runs.values()))), StackResults(runs, settings)
    example = yield from build_result_layer(role, run, settings)
    shape, data = example.data.shape, run.inputs.image.data

    def get_frame(frame: Frame) -> np.ndarray:
        if role == "restored":
            return results[frame].restored if frame in runs else LazyFrame(data, frame).read()
        if frame in runs:
            return layer_data.compute_known_depth(runs[frame].load_result())
        return np.full(shape, np.nan, np.float32)

    stack = layer_data.create_lazy_stack(stack_shape, example.data, get_frame)
    return replace(example, data=stack, metadata={"results": results}, region=Region(None, (0, 0), shape[:2]))
