"""Open photos, saved work, scribbles and depth maps. Workers read the files."""

from functools import partial
from pathlib import Path

import numpy as np
from napari.layers import Layer
from napari.types import FullLayerData

from .. import io
from ..errors import InputError
from ..io.decoding import StackError
from ..io.discovery import list_sources
from ..steps import Step
from .deblur_actions import draw_scribbles
from .dialogs import ask_directory, ask_open_paths
from .jobs import Job, create_job, format_error
from .output_layers import ROLE
from .run import Inputs
from .session import Session
from .stack_files import read_stack_layers
from .state import PhotoState
from .work_layers import build_sample_layers, build_work_layers, read_work

MAX_PHOTO_COUNT = 50  # Every open photo and its result stay in memory.


def add_layers(session: Session, layers: list[FullLayerData]) -> PhotoState:
    for layer_data in layers:
        session.viewer.add_layer(Layer.create(*layer_data))
    return session.state


def open_sample(session: Session) -> None:
    job = create_job("Rendering the sample", build_sample_layers)
    session.start_job(job, lambda layers: session.select_photo(add_layers(session, layers)))


def open_photos(session: Session) -> None:
    suffixes = (*io.PHOTO_SUFFIXES, io.WORK_SUFFIX)
    if paths := ask_open_paths(session.window, "Open photos or saved work", suffixes, multiple=True):
        _open_paths(session, paths)


def open_directory(session: Session) -> None:
    if directory := ask_directory(session.window, "Open a folder of photos"):
        _open_paths(session, [directory])


def load_scribbles(session: Session) -> None:
    state = session.state
    inputs = state.get_inputs(state.frame)
    for path in ask_open_paths(session.window, "Load scribbles", io.PHOTO_SUFFIXES):
        job = create_job("Loading the scribbles", partial(_read_scribbles, path, inputs))
        session.start_job(job, partial(draw_scribbles, session, state, state.frame), state)


def load_depth_prior(session: Session) -> None:
    state = session.state

    def add_layer(depth: np.ndarray) -> None:
        name, metadata = f"{state.photo.name} depth prior", {ROLE: "depth prior"}
        layer = session.viewer.add_image(depth, name=name, metadata=metadata, visible=False)
        state.set_annotation("depth prior", layer)

    for path in ask_open_paths(session.window, "Load a depth map", (*io.PHOTO_SUFFIXES, ".npy")):
        session.start_job(
            create_job("Loading the depth map", partial(io.read_depth_prior, path)), add_layer, state
        )


def _read_layers(path: Path) -> list[FullLayerData]:
    try:
        return build_work_layers(read_work(path))
    except StackError:
        return read_stack_layers(path)


def _read_scribbles(path: Path, inputs: Inputs) -> np.ndarray:
    return io.read_scribbles(path, inputs.image.read())


def _open_paths(session: Session, paths: list[Path]) -> None:
    opened: list[PhotoState] = []

    def read_all() -> Job[list[str]]:
        files = list(list_sources(paths[0])) if paths[0].is_dir() else paths
        errors = []
        if not files:
            raise InputError(f"No photos were found in {paths[0]}.")
        if len(files) > MAX_PHOTO_COUNT:
            raise InputError(
                f"That is {len(files)} photos; the window opens up to {MAX_PHOTO_COUNT} at once. "
                "Select fewer, or use the command: depthdeblur run FOLDER --out RESULTS"
            )
        for index, path in enumerate(files):
            yield Step(f"Opening {path.name}", index / len(files))
            try:
                layers = _read_layers(path)
            except InputError as error:
                errors.append(format_error(error))
            else:
                yield partial(lambda layers: opened.append(add_layers(session, layers)), layers)
        return errors

    def select_first(errors: list[str]) -> None:
        if states := [state for state in opened if state.photo in session.states]:
            session.select_photo(states[0])
        if errors:
            raise InputError("\n".join(errors))

    session.start_job(read_all(), select_first)
