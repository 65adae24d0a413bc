"""Save pictures, depth and work as the controls show them, pending corrections included."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .. import io
from ..errors import InputError
from ..io.filesystem import check_not_input, get_file_id
from ..settings import Settings
from ..steps import Step
from . import tasks
from .deblur_actions import store_run
from .dialogs import ask_directory, ask_save_path, confirm, format_names
from .jobs import Job
from .run import Run, read_labels
from .session import Session
from .stack_files import describe_layer, write_stack
from .state import PhotoState

IMAGE_SUFFIXES = {"JPEG (*.jpg *.jpeg)": ".jpg", "PNG (*.png)": ".png", "TIFF (*.tif *.tiff)": ".tif"}


def save_image(session: Session) -> None:
    state = session.state
    default = ".tif" if state.photo.dtype.kind == "f" else ".png"
    suffixes = dict(sorted(IMAGE_SUFFIXES.items(), key=lambda item: item[1] != default))
    if path := ask_save_path(session.window, "Save the picture", f"{_get_stem(state)}-restored", suffixes):
        _start_saving(session, path, _write_image(session, state, state.runs[state.frame], path))


def save_depth(session: Session) -> None:
    state = session.state

    def write(path: Path, run: Run) -> Job[None]:
        result = (yield from _apply_pending(session, state, run, state.settings)).load_result()
        io.write_photo(path, result.depth * np.float32(result.estimate.metres or 1))

    suffixes = {"32-bit TIFF (*.tif *.tiff)": ".tif"}
    if path := ask_save_path(session.window, "Save the depth map", f"{_get_stem(state)}-depth", suffixes):
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"{path}: Depth is saved as 32-bit TIFF, so the name must end in .tif.")
        _start_saving(session, path, write(path, state.runs[state.frame]))


def save_work(session: Session) -> None:
    state = session.state
    inputs, fingerprints = state.get_inputs(state.frame), state.get_fingerprints()

    def write(path: Path, run: Run | None) -> Job[None]:
        settings, result = inputs.settings, None
        if run is not None:
            run = yield from _apply_pending(session, state, run, settings)
            result = run.adjust_result(settings)
        guides, scribbles = inputs.read_guides(), read_labels(inputs.scribbles)
        photo = replace(inputs.read_photo(), depth_prior=guides.pop("depth_prior"))
        original = run.original_estimate if run else None
        work = io.Work(photo, scribbles, settings, result, original_estimate=original, **guides)
        io.save_work(path, work)
        yield partial(state.saved_fingerprints.update, fingerprints)
        if run is not None:
            yield partial(state.mark_run_saved, run, settings)

    suffixes = {f"Saved work (*{io.WORK_SUFFIX})": io.WORK_SUFFIX}
    if path := ask_save_path(session.window, "Save the work", _get_stem(state), suffixes):
        _start_saving(session, path, write(path, state.run))


def export_all(session: Session, suffix: str) -> None:
    """Write NAME-restored for every photo with a result. A stack becomes one TIFF."""
    if (directory := ask_directory(session.window, "Export all pictures to a folder")) is None:
        return
    targets: dict[Path, PhotoState] = {}
    for state in (state for state in session.photos if state.runs):
        stem, extension = _get_stem(state), suffix if state.photo.ndim == 2 else ".tif"
        while f"{stem}-restored{extension}".casefold() in {path.name.casefold() for path in targets}:
            stem += "_"
        targets[directory / f"{stem}-restored{extension}"] = state
    existing = [path.name for path in targets if path.exists()]
    if existing and not confirm(session.window, f"These files exist:\n{format_names(existing)}", "Replace"):
        return
    jobs = {
        path: _write_stack(session, state, path)
        if state.photo.ndim > 2
        else _write_image(session, state, state.runs[()], path)
        for path, state in targets.items()
    }
    message = f"Exported {len(jobs)} of {len(session.photos)} to {directory}."
    if incomplete := [state.photo.name for state in session.photos if len(state.runs) < state.frame_count]:
        message += f" Not yet fully deblurred: {format_names(incomplete)}."
    session.start_job(_write_files(list(session.states.values()), jobs), lambda _: message)


def _start_saving(session: Session, path: Path, job: Job[None]) -> None:
    session.start_job(
        _write_files(list(session.states.values()), {path: job}), lambda _: f"Saved {path.name}."
    )


def _write_files(states: list[PhotoState], jobs: dict[Path, Job[None]]) -> Job[None]:
    images = [path for path in jobs if path.suffix.lower() != io.WORK_SUFFIX]
    check_not_input(images, {get_file_id(state.read_source().path) for state in states})
    for index, (path, job) in enumerate(jobs.items()):
        yield Step(f"Saving {path.name}", index / len(jobs))
        yield from job


def _write_image(session: Session, state: PhotoState, run: Run, path: Path) -> Job[None]:
    settings = state.settings
    run = yield from _apply_pending(session, state, run, settings)
    io.write_photo(path, run.adjust_result(settings).restored, run.inputs.read_photo())
    yield partial(state.mark_run_saved, run, settings)


def _write_stack(session: Session, state: PhotoState, path: Path) -> Job[None]:
    """Frames without a result are written unchanged."""
    like, settings, runs = describe_layer(state.photo), state.settings, dict(state.runs)

    def write() -> Job[None]:
        for frame, run in runs.items():
            runs[frame] = yield from _apply_pending(session, state, run, settings)
        frames = (
            runs[frame].adjust_result(settings).restored if frame in runs else image
            for frame, image, _ in like.iterate_frames()
        )
        yield from write_stack(path, like, state.read_source().path, frames)
        for run in runs.values():
            yield partial(state.mark_run_saved, run, settings)

    return write()


def _apply_pending(session: Session, state: PhotoState, run: Run, settings: Settings) -> Job[Run]:
    if run.has_pending_corrections:
        run = yield from tasks.apply_corrections(run, settings)
        yield partial(store_run, session, state, run)
    return run


def _get_stem(state: PhotoState) -> str:
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', " ", state.photo.name)
