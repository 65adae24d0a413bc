"""Start the jobs that estimate and restore: one frame, all photos and frames, or a correction."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..settings import Settings
from ..steps import Step, Steps, map_steps
from . import tasks
from .annotations import add_scribbles
from .dialogs import format_names
from .jobs import Job, capture_error
from .layer_data import LayerSpec
from .run import Inputs, Run
from .session import Session
from .state import PhotoState
from .transforms import LazyFrame


def deblur_current(session: Session) -> None:
    state = session.state
    _start_run(session, tasks.deblur_frame(state.get_inputs(state.frame)))


def correct_current(session: Session, task: Callable[[Run, Settings], Steps[Run]]) -> None:
    state = session.state
    _start_run(session, task(state.runs[state.frame], state.settings))


def deblur_all(session: Session) -> None:
    """Deblur every frame of every photo, except those whose result matches the current inputs."""
    queue = [
        (state, inputs)
        for state in session.photos
        for inputs in state.list_inputs()
        if (run := state.runs.get(inputs.image.frame)) is None or run.inputs.key != inputs.key
    ]

    def summarize(failed_names: list[str]) -> str:
        if not queue:
            return "All results are up to date."
        failures = f" Failed: {format_names(failed_names)}. Select one for the cause." if failed_names else ""
        return f"Deblurred {len(queue) - len(failed_names)} of {len(queue)}.{failures}"

    session.start_job(_deblur_queue(session, queue), summarize)


def suggest_scribbles(session: Session) -> None:
    state = session.state
    inputs = state.get_inputs(state.frame)

    def draw(scribbles: np.ndarray) -> str:
        is_new = scribbles != 0
        if inputs.scribbles is not None:
            is_new &= inputs.scribbles.read() == 0
        if not is_new.any():
            return "The blur shows only one depth, so no scribbles were added. Deblur works without them."
        draw_scribbles(session, state, inputs.image.frame, scribbles)
        return "Added the suggested scribbles. Paint over any that are wrong."

    session.start_job(tasks.suggest_scribbles(inputs), draw, state)


def draw_scribbles(
    session: Session, state: PhotoState, frame: tuple[int, ...], scribbles: np.ndarray
) -> None:
    if state is not session.current:
        session.select_photo(state)
    layer = session.start_drawing("scribbles")
    add_scribbles(layer, LazyFrame.from_layer(layer, frame).frame, scribbles)


def store_run(session: Session, state: PhotoState, run: Run) -> None:
    state.outputs.remove("preview")
    if state.photo in session.states:
        state.set_run(run)
        if state is session.current:
            session.show_view(state.requested_view)


def _start_run(session: Session, steps: Steps[Run]) -> None:
    state = session.state
    job = _add_previews(session, state, state.frame, steps)
    session.start_job(job, partial(store_run, session, state), state)


def _deblur_queue(session: Session, queue: list[tuple[PhotoState, Inputs]]) -> Job[list[str]]:
    failed_names = []
    for index, (state, inputs) in enumerate(queue):
        if state.photo not in session.states:
            continue
        frame = inputs.image.frame
        name = f"{state.photo.name} {list(frame)}" if frame else state.photo.name
        steps = _label_steps(tasks.deblur_frame(inputs), name, index, len(queue))
        run, error = yield from capture_error(_add_previews(session, state, frame, steps))
        if run is None:
            failed_names.append(name)
            yield partial(setattr, state, "error", error)
        else:
            yield partial(store_run, session, state, run)
    return failed_names


def _label_steps(steps: Steps[Run], name: str, index: int, count: int) -> Steps[Run]:
    prefix = f"{name}, {index + 1} of {count}"
    return map_steps(
        steps, lambda step: Step(f"{prefix}: {step.stage}", (index + step.fraction) / count, step.preview)
    )


def _add_previews(session: Session, state: PhotoState, frame: tuple[int, ...], steps: Steps[Run]) -> Job[Run]:
    def show_preview(preview: np.ndarray) -> None:
        if state is session.current:
            state.put_layer(LayerSpec("preview", preview, {"contrast_limits": (0, 1)}), frame)
            state.update_visibility()

    try:
        while True:
            step = next(steps)
            yield step
            if step.preview is not None:
                yield partial(show_preview, step.preview)
    except StopIteration as stop:
        return stop.value
    finally:
        steps.close()
